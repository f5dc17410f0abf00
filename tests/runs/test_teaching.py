"""Teaching from end to end, on scenes whose truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from taught import COAT, HALF_AXES, N_FRAMES, QUICK, boxes, panned, poses, scene, taught_scene

import napari_gops as gops
from napari_gops.detection import single_frames
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.journal import Journal
from napari_gops.runs import teaching
from napari_gops.runs.motion import segment_clip
from napari_gops.runs.teaching import next_frame_to_mark, objects_in, train_with

pytestmark = pytest.mark.slow

BRIEF = replace(QUICK, n_steps=6, n_first_steps=3)


def trained(video, examples, recipe=QUICK, start=None, progress=None):
    pytest.importorskip("torch")
    return train_with(recipe, video, examples, start, progress or gops.Progress())


def assert_follows(result, paths, tolerance=2):
    """`paths` is (F, N, 2). Each has one object all through, and there is no other."""
    objects = result.objects
    found = [objects.position[objects.rows_of(motion)] for motion in result.motions[1:]]
    assert [len(path) for path in found] == [len(paths)] * paths.shape[1]
    misses = np.linalg.norm(np.array(found)[:, :, None] - paths, axis=3).max(1)
    assert np.all(misses.min(0) < tolerance), misses


def true_paths():
    return np.array([poses(frame) for frame in range(N_FRAMES)])[..., :2]


def test_subtraction_gains_the_beetle_that_rests_and_loses_the_leaf():
    clip, examples, detector = taught_scene()
    assert gops.segment_video(clip).n_motions == 4  # the leaf, and two of the beetles
    result = gops.segment_video(clip, detector=detector)
    assert_follows(result, true_paths())
    assert (result.found_by, result.scene, result.warning) == ("background", "still", None)
    assert (result.detector, result.examples, result.edited) == (detector, tuple(examples), False)
    assert "left out: 1" in " ".join(result.notes)


def test_on_another_clip_under_a_moving_camera_it_gives_outlines_areas_and_orientations():
    _, _, detector = taught_scene()
    clip = panned()
    result = gops.segment_video(clip, detector=detector)
    assert (result.found_by, result.scene, result.examples) == ("trained", "moving", ())
    assert_follows(result, true_paths())
    truth = np.all(clip[5] == COAT, axis=2)
    assert (truth & (result.masks[5] > 0)).sum() / (truth | (result.masks[5] > 0)).sum() > 0.8
    tilted = np.argwhere(result.masks[5] == result.masks[5][92, 40])[:, ::-1]
    x, y = np.linalg.eigh(np.cov(tilted.T))[1][:, 1]
    assert np.degrees(np.arctan(y / x)) == pytest.approx(30, abs=8)
    table = result.measure().columns
    assert np.nanmedian(table["speed"][table["motion"] == 1]) == pytest.approx(5, abs=0.3)


def test_a_run_that_finishes_early_follows_the_camera_as_far_as_the_objects():
    _, _, detector = taught_scene()
    progress = gops.Progress(
        lambda stage, done, _: stage == "Finding objects" and done and progress.finish_early()
    )
    result = gops.segment_video(panned(), detector=detector, progress=progress)
    assert result.outlines.frame.max() == result.trajectories.frames.max() == 15


def test_without_its_video_a_run_takes_no_common_step_of_the_objects_for_drift():
    clip, _, detector = taught_scene()
    settings = gops.MotionSettings(analysis=gops.AnalysisSettings(remove_drift=True))
    result = gops.segment_video(clip, detector=detector, settings=settings)
    with pytest.raises(ValueError, match="drift needs the video"):
        replace(result, found_by="trained", cameras=None, frames=None).summary()


def test_it_finds_objects_that_differ_fivefold_in_size():
    def places(frame):
        return [(30 + 2 * frame, 14, 5), (200 - 2 * frame, 48, 11), (60 + 3 * frame, 110, 25)]

    clip = np.random.default_rng(0).normal(170, 4, (20, 150, 230)).astype(np.uint8)
    for frame, picture in enumerate(clip):
        for x, y, radius in places(frame):
            cv2.circle(picture, (x, y), radius, 60, -1)
    examples = [
        gops.Example(t, [(x - r, y - r, x + r + 1, y + r + 1) for x, y, r in places(t)]) for t in (2, 15)
    ]
    detector = trained(clip, examples, replace(QUICK, n_steps=300))
    found = objects_in(detector, as_frames(clip), 9)
    order = np.argsort(found.area)
    np.testing.assert_allclose(found.position[order], np.array(places(9))[:, :2], atol=2)
    np.testing.assert_allclose(np.sqrt(found.area[order] / np.pi), (5, 11, 25), rtol=0.15)


def test_a_click_on_a_miss_and_one_on_a_false_object_are_learned():
    clip, examples, detector = taught_scene()
    clip = clip.copy()
    for picture in clip[20:24]:
        cv2.ellipse(picture, (130, 15), HALF_AXES, 0, 0, 360, (40, 190, 60), -1)
        cv2.circle(picture, (20, 15), 7, COAT, -1)
    frames = as_frames(clip)

    def at_the_top(one):
        return [round(x, -1) for x, y in objects_in(one, frames, 22).position.tolist() if y < 25]

    assert at_the_top(detector) == [20]
    miss = (120, 7, 141, 24)
    clicks = [gops.Example(21, [miss], within=miss), gops.Example(21, [], within=(10, 7, 31, 24))]
    mended = trained(frames, examples + clicks, Recipe(), start=detector)
    assert at_the_top(mended) == [130]
    assert len(objects_in(mended, frames, 22)) == 4


@pytest.mark.parametrize("change", [np.invert, lambda clip: clip[..., [1, 1, 1]], np.zeros_like])
def test_footage_unlike_the_examples_is_warned_of(change):
    clip, _, detector = taught_scene()
    assert "unlike what it was taught on" in gops.segment_video(change(clip), detector=detector).warning


def test_the_region_the_frames_and_blank_frames_hold_as_for_any_run():
    clip, _, detector = taught_scene()
    clip = clip.copy()
    clip[12] = 0
    region = np.zeros(clip.shape[1:3], bool)
    region[70:] = True
    settings = gops.MotionSettings(tracker=gops.TrackerSettings(first_frame=5, last_frame=20))
    result = gops.segment_video(clip, detector=detector, region=region, settings=settings)
    assert (result.motions, result.bad_frames) == ([1, 2], (12,))
    assert result.outlines.frame.tolist() == [frame for frame in range(5, 21) if frame != 12]
    np.testing.assert_allclose(result.outlines.position, [(40, 92)] * 15, atol=1.5)


def test_a_killed_run_carries_on_to_the_same_result(monkeypatch):
    class Kept(Journal):
        def __init__(self, windows):
            self.windows = windows

        def kept(self, step):
            return iter(self.windows[:] if step == "sightings" else ())

        def keep(self, step, window):
            self.windows += [window] * (step == "sightings")

    clip, _, detector = taught_scene()
    monkeypatch.setattr(single_frames, "WINDOW", 16)
    journal = Kept([])
    arguments = as_frames(clip), gops.MotionSettings(), None, gops.Progress(), journal
    whole, resumed = (segment_clip(*arguments, detector=detector) for _ in range(2))
    assert len(journal.windows) == 1
    np.testing.assert_array_equal(whole.outlines.position, resumed.outlines.position)


def test_the_same_examples_give_the_same_detector_on_any_number_of_threads():
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    detectors = []
    for count in (1, 3):
        torch.set_num_threads(count)
        detectors.append(trained(scene(), [gops.Example(3, boxes(3))], BRIEF))
        assert torch.get_num_threads() == count
    torch.set_num_threads(before)
    assert detectors[0] == detectors[1]


def test_tiles_give_what_the_whole_picture_does(monkeypatch):
    _, _, detector = taught_scene()
    from napari_gops.detection.trained import network

    planes = np.random.default_rng(0).normal(size=(203, 171, 6)).astype(np.float32)
    whole = network.Predictor(detector.model.weights)(planes)
    monkeypatch.setattr(network, "TILE", 64)
    np.testing.assert_allclose(network.Predictor(detector.model.weights)(planes), whole, atol=1e-3)


def test_several_clips_teach_one_detector_that_knows_each_by_its_pixels():
    clips = [scene(0), scene(1)]
    examples = [[gops.Example(3, boxes(3))], [gops.Example(9, boxes(9))]]
    detector = trained(clips, examples, BRIEF)
    assert [list(teaching.examples_on(detector, as_frames(clip.copy()))) for clip in clips] == examples


def test_training_can_be_cancelled():
    progress = gops.Progress(lambda stage, done, _: stage == "Learning" and done == 2 and progress.cancel())
    with pytest.raises(gops.Cancelled):
        trained(scene(), [gops.Example(3, boxes(3))], progress=progress)


def test_the_next_frame_is_far_from_those_that_are_marked():
    clip, examples, detector = taught_scene()
    for known in (None, detector):
        frame = next_frame_to_mark(as_frames(clip), examples, known, gops.Progress())
        assert min(abs(frame - example.frame) for example in examples) >= 2


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "no object is marked"),
        ([gops.Example(3, [])], "no object is marked"),
        ([gops.Example(3, [(160, 5, 180, 20)])], r"box \(160, 5, 180, 20\) in frame 3 lies wholly off"),
        ([gops.Example(3, boxes(3), within=(-20, 0, 0, 50))], "marked area .* wholly off"),
        ([gops.Example(N_FRAMES, boxes(3))], "the clip ends at frame 29"),
        ([(3, boxes(3)), 4], "must be an Example"),
        ([[gops.Example(3, boxes(3))]] * 2, "a list of clips and a list for each"),
    ],
)
def test_bad_examples_are_refused_with_their_cause(examples, message):
    with pytest.raises(ValueError, match=message):
        gops.train_detector(scene(), examples)


def test_what_is_no_detector_or_one_clip_too_many_is_refused():
    with pytest.raises(ValueError, match="is no list"):
        gops.segment_video(scene(), detector=[gops.Example(3, boxes(3))])
    with pytest.raises(ValueError, match="a list of examples for each"):
        gops.train_detector([scene(), scene()], np.array([gops.Example(3, boxes(3))] * 2))


def test_without_pytorch_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(teaching, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install.*torch"):
        gops.train_detector(scene(), [gops.Example(3, boxes(3))])
