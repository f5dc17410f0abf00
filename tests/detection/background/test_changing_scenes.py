"""Light that differs or changes, and an arena or a camera that is knocked."""

from functools import cache

import cv2
import numpy as np
import pytest

import napari_gops as gops
from napari_gops.detection.background import batches, scan
from napari_gops.detection.background.grouping import group_samples
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import sample_scene
from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.journal import NO_JOURNAL, Journal
from napari_gops.motion.knocks import find_knocks

pytestmark = pytest.mark.slow

SIZE = 240, 180
N_FRAMES = 96
TIME = np.arange(N_FRAMES)
ROWS, COLUMNS = np.indices(SIZE[::-1], np.float32)
LAMP = 0.3 + 0.7 * np.exp(-(np.square(COLUMNS - 100) + np.square(ROWS - 80)) / 8000)
PATHS = np.array(
    [
        np.c_[120 + 60 * np.sin(TIME / 16), 65 + 8 * np.cos(TIME / 16)],
        np.c_[120 + 60 * np.cos(TIME / 19), 115 + 8 * np.sin(TIME / 19)],
    ]
)
BY_BACKGROUND = gops.MotionSettings(find_by="background")
RIGHT_HALF = [(120, 0), (240, 0), (240, 180), (120, 180)]


def mottled(seed, grey, depth):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=SIZE[::-1]), (0, 0), 2)
    return (grey + depth * noise / noise.std()).astype(np.float32)


def still(frame):
    return np.eye(2, 3)


def knock(start, shift, turn=0, length=1):
    def pose(frame):
        done = np.clip((frame - start + 1) / length, 0, 1)
        return cv2.getRotationMatrix2D((120, 90), done * turn, 1) + np.c_[np.zeros((2, 2)), shift] * done

    return pose


def film(light=lambda frame, picture: picture, camera=still, arena=still, paths=PATHS, floor=180, coat=50):
    """Two animals in a walled box on a bench, and (2, F, 2) their places in the frames."""
    rng = np.random.default_rng(0)
    bench = mottled(1, 120, 12)
    box = mottled(2, 100, 6)
    box[35:145, 40:200] = mottled(3, floor, 5)[35:145, 40:200]
    is_box = np.pad(np.ones((130, 180), np.float32), ((25, 25), (30, 30)))
    frames = []
    places = []
    for frame in TIME:
        inside = box.copy()
        for x, y in paths[:, frame]:
            inside += (coat - inside) * np.clip(6 - np.hypot((COLUMNS - x) * 0.6, ROWS - y), 0, 1)
        cover = cv2.warpAffine(is_box, arena(frame), SIZE)
        picture = bench + (cv2.warpAffine(inside, arena(frame), SIZE) - bench) * cover
        picture = light(frame, cv2.warpAffine(picture, camera(frame), SIZE, borderMode=cv2.BORDER_REFLECT))
        frames.append((picture + rng.normal(0, 1.5, picture.shape)).clip(0, 255).astype(np.uint8))
        places.append(cv2.transform(cv2.transform(paths[None, :, frame], arena(frame)), camera(frame))[0])
    return np.array(frames), np.swapaxes(places, 0, 1)


def assert_followed(result, places, paths=PATHS):
    """Each animal keeps one name, is where the frames show it, and is measured on the floor."""
    result = result.with_analysis(zones={"right": RIGHT_HALF})
    rows = result.to_dataframe()
    summary = result.summary().set_index("motion")
    assert len(summary) == len(paths)
    for motion, own in rows.groupby("motion"):
        misses = np.linalg.norm(places[:, own.frame] - own[["x", "y"]].to_numpy(), axis=2)
        animal = misses.mean(1).argmin()
        assert np.sum(misses[animal] < 3) > 0.95 * N_FRAMES
        walked = np.linalg.norm(np.diff(paths[animal], axis=0), axis=1).sum()
        assert summary.distance[motion] == pytest.approx(walked, rel=0.05)
        assert summary.time_in_right[motion] == pytest.approx(np.sum(paths[animal, :, 0] > 120), abs=3)


def lamp_in(frames):
    return lambda frame, picture: picture * LAMP if frame in frames else picture


def shadow(start, speed):
    def light(frame, picture):
        return picture * (0.75 - 0.25 * np.tanh((COLUMNS + 0.3 * ROWS - start - speed * frame) / 2))

    return light


def to_infrared(frame, picture):
    """A red mat is dark by day, and bright in infrared."""
    mat = (abs(COLUMNS - 160) < 20) & (abs(ROWS - 90) < 10)
    if frame < 60:
        return picture[..., None] * np.where(mat[..., None], (0.9, 0.3, 0.3), (1, 0.9, 0.7))
    return np.dstack([picture * LAMP * np.where(mat, 1.3, 1)] * 3)


LIGHTS = {
    "a dark half": {"light": lambda _, picture: picture * np.where(COLUMNS > 110, 0.17, 1)},
    "white coats in a dark half": {
        "light": lambda _, picture: picture * np.where(COLUMNS < 130, 0.2, 1),
        "floor": 90,
        "coat": 230,
    },
    "a lamp from early on": {"light": lamp_in(range(6, N_FRAMES))},
    "a lamp at the very end": {"light": lamp_in(range(88, N_FRAMES))},
    "a lamp for a while": {"light": lamp_in(range(30, 60))},
    "a lamp between two samples": {"light": lamp_in(range(41, 43))},
    "colour to infrared": {"light": to_infrared},
    "a shadow that sweeps": {"light": shadow(80, 1.4)},
    "a shadow that creeps": {"light": shadow(140, 0.2)},
}
KNOCKS = {
    "a fifth of the picture, with a turn": {"camera": knock(40, (-45, 18), 3)},
    "slight": {"camera": knock(40, (3, 1))},
    "early": {"camera": knock(5, (15, -10), length=2)},
    "late": {"camera": knock(89, (15, 12), length=2)},
    "the arena": {"arena": knock(40, (9, 4), length=4)},
    "the arena, with a turn": {"arena": knock(70, (-8, 6), 3, length=3)},
}


@pytest.mark.parametrize("name", LIGHTS)
def test_animals_are_followed_in_any_light(name):
    frames, places = film(**LIGHTS[name])
    result = gops.segment_video(frames)
    assert_followed(result, places)
    assert not any("shifts" in note for note in result.notes)


@pytest.mark.parametrize("name", KNOCKS)
def test_zones_stay_on_the_floor_and_distances_leave_a_knock_out(name):
    frames, places = film(**KNOCKS[name])
    result = gops.segment_video(frames)
    assert_followed(result, places)
    (note,) = result.notes
    assert "The camera or the arena shifts at frame" in note


@pytest.mark.parametrize("change", [{"camera": knock(60, (20, 8))}, {"light": lamp_in(range(60, N_FRAMES))}])
def test_an_animal_that_sleeps_from_before_a_change_to_the_end_is_still_seen(change):
    paths = np.array([PATHS[0], PATHS[1, TIME.clip(max=55)]])
    frames, places = film(paths=paths, **change)
    assert_followed(gops.segment_video(frames), places, paths)


@pytest.mark.parametrize("seed", [3, 4])
def test_a_camera_that_shakes_widely_is_steadied(seed):
    shifts = np.random.default_rng(seed).normal(0, 3.5, (N_FRAMES, 2))
    frames, places = film(camera=lambda frame: np.c_[np.eye(2), shifts[frame]])
    result = gops.segment_video(frames, settings=BY_BACKGROUND)
    assert result.n_motions == 3
    assert result.cameras is not None
    assert not any("light changes" in note for note in result.notes)
    for _, own in result.to_dataframe().groupby("motion"):
        misses = np.linalg.norm(places[:, own.frame] - own[["x", "y"]].to_numpy(), axis=2)
        assert np.sum(misses < 3, axis=1).max() > 0.9 * N_FRAMES


@pytest.mark.parametrize("half_length", [15, 26])
def test_a_sleeve_that_comes_and_goes_is_no_state_of_the_scene(half_length):
    samples = np.full((32, *SIZE[::-1], 3), 180, np.uint8)
    for time, sample in enumerate(samples):
        cv2.ellipse(sample, (int(120 + 80 * np.sin(time / 3)), 40), (half_length, 6), 0, 0, 360, [50] * 3, -1)
        reach = 30 * max(np.sin(time / 1.5), 0)
        cv2.ellipse(sample, (int(255 - reach), 120), (20, 40), 0, 0, 360, [240] * 3, -1)
    assert set(group_samples(dict(enumerate(samples)), range(32), lambda *_: None).values()) == {0}


def test_a_saved_run_still_allows_for_its_knock(tmp_path):
    frames, places = film(**KNOCKS["the arena"])
    gops.segment_video(frames).save(tmp_path / "run.gops")
    assert_followed(gops.load(tmp_path / "run.gops"), places)


@pytest.mark.parametrize(
    ("shifts", "knocks"),
    [
        (20.0 * (TIME >= 30), [range(30, 31)]),
        (np.clip(TIME - 30, 0, 4) * 5.0 - 9 * (TIME >= 70), [range(31, 35), range(70, 71)]),
        (2.0 * TIME, []),
        (2.0 * np.clip(TIME - 20, 0, 50), []),
        (np.random.default_rng(0).normal(0, 2, N_FRAMES), []),
        (6.0 * (TIME == 30), []),
    ],
    ids=["one", "two", "a pan", "a pan between rests", "shake", "a glitch"],
)
def test_only_a_brief_move_that_lasts_is_a_knock(shifts, knocks):
    cameras = np.tile(np.eye(2, 3), (N_FRAMES, 1, 1))
    cameras[:, 0, 2] = shifts
    assert find_knocks(cameras, SIZE) == knocks


@cache
def eventful():
    frames, places = film(light=lamp_in(range(70, N_FRAMES)), camera=knock(30, (20, -12)))
    clip = as_frames(frames)
    return (
        clip,
        places,
        sample_scene(clip, range(N_FRAMES), 640, None, StillParameters().sampling, gops.Progress()),
    )


def detections(span, journal=NO_JOURNAL):
    clip, _, sampled = eventful()
    detector = scan.BackgroundDetector(clip, sampled._replace(span=span), None, StillParameters(), journal)
    return detector.detect(gops.Progress())


@pytest.mark.parametrize("first", [5, 45, 80])
def test_a_scan_can_start_in_any_state(first):
    found = detections(range(first, first + 10))
    assert np.bincount(found.frame)[first:].tolist() == [2] * 10
    misses = np.linalg.norm(eventful()[1][:, found.frame] - found.position, axis=2)
    assert misses.min(0).max() < 1.5


def test_a_scan_carries_on_from_its_journal_with_the_same_result(monkeypatch):
    class Memory(Journal):
        def __init__(self, windows):
            self.windows = windows

        def kept(self, step):
            return iter(self.windows.copy())

        def keep(self, step, window):
            self.windows.append(window)

    monkeypatch.setattr(scan, "WINDOW", 40)
    monkeypatch.setattr(batches, "WINDOW", 40)
    journal = Memory([])
    whole = detections(range(N_FRAMES), journal)
    for n_kept in (1, 2):
        resumed = detections(range(N_FRAMES), Memory(journal.windows[:n_kept]))
        np.testing.assert_array_equal(resumed.position, whole.position)
        np.testing.assert_array_equal(resumed.score, whole.score)


def test_a_pan_is_one_state_and_draws_no_note_of_a_knock_or_of_the_light():
    strip = np.hstack([mottled(seed, 128, 35) for seed in range(3)]).clip(0, 255).astype(np.uint8)
    clip = as_frames(np.array([strip[:, 4 * frame : 4 * frame + SIZE[0]] for frame in TIME]))
    sampled = sample_scene(clip, range(N_FRAMES), 640, None, StillParameters().sampling, gops.Progress())
    assert len(sampled.states) == 1
    notes = gops.segment_video(clip, settings=gops.MotionSettings(scene="still")).notes
    assert not any("shifts" in note or "light changes" in note for note in notes)
