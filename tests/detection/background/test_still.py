"""Rendered recordings, whose truth is known."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import napari_gops as gops
from napari_gops.motion.synthetic import Camera, Poses, Recording, arena, cells

pytestmark = pytest.mark.slow

SIZE = 256, 192
SAMPLES = Path(__file__).parents[3] / "sample_videos"


def idf1(result, recording):
    """An object is found where a position lies within its long radius."""
    objects, (centre, _, radii) = result.objects.select(result.objects.motion > 1), recording.poses
    hits = (
        np.linalg.norm(centre[objects.frame] - objects.position[:, None], axis=2)
        <= radii[objects.frame, :, 0]
    )
    together = np.zeros((objects.motion.max() + 1, centre.shape[1]))
    np.add.at(together, objects.motion, hits)
    return (
        2
        * together[linear_sum_assignment(-together)].sum()
        / (len(objects) + np.isfinite(centre[..., 0]).sum())
    )


def walkers(*paths, radii=(12, 7), shades=None, camera=Camera(SIZE)):  # noqa: B008
    centre = np.stack(paths, axis=1).astype(float)
    poses = Poses(centre, np.zeros(centre.shape[:2]), np.broadcast_to(radii, centre.shape).astype(float))
    return Recording(poses, np.array(shades or [-120] * len(paths)), camera, 0)


RECORDINGS = {
    "plain floor": lambda: arena(4, 50, Camera(SIZE, texture=0)),
    "crossing": lambda: arena(6, 80, Camera(SIZE), crossing=True, seed=1),
    "resting for most of the clip": lambda: arena(3, 100, Camera(SIZE, texture=15), resting=0.85, seed=8),
    "flicker, drift and shake": lambda: arena(
        4, 50, Camera(SIZE, texture=20, drift=(6, -4), shake=0.7, flicker=0.08)
    ),
    "shadows": lambda: arena(4, 50, Camera(SIZE, shadow=0.25)),
    "faint in noise": lambda: arena(4, 50, Camera(SIZE, noise=6), contrast=-18),
    "three pixels wide": lambda: arena(8, 50, Camera(SIZE), radii=(1.7, 1.5), speed=1.5),
    "a body length a frame": lambda: arena(2, 50, Camera((384, 288)), speed=18, seed=2),
    "fast, among others": lambda: arena(8, 120, speed=12, seed=5),
    "large": lambda: arena(2, 60, Camera(SIZE), radii=(36, 17), seed=4),
    "more than 64": lambda: arena(100, 30, radii=(7, 4), speed=1.5),
    "cells that barely move": lambda: cells(10, 40, Camera(SIZE, 12, 1, 3), speed=0.15, n_divisions=0),
    "cells that bleach": lambda: cells(10, 40, Camera(SIZE, 12, 1, 3, fade=0.6), n_divisions=0),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_object_is_found_and_keeps_its_name(name):
    recording = RECORDINGS[name]()
    result = gops.segment_video(recording)
    assert result.scene == "still"
    assert result.n_motions == 1 + recording.poses.centre.shape[1]
    assert idf1(result, recording) > 0.97


def test_masks_positions_and_tracks_agree_with_the_truth_and_each_other():
    recording = RECORDINGS["crossing"]()
    result = gops.segment_video(recording)
    seen = result.objects.select((result.objects.motion > 1) & ~result.objects.inferred)
    masks, truth = result.masks[:], np.array([recording.masks(index) for index in range(len(recording))])
    assert ((masks > 0) & (truth > 0)).sum() / ((masks > 0) | (truth > 0)).sum() > 0.85
    x, y = np.rint(seen.position).astype(int).T
    np.testing.assert_array_equal(masks[seen.frame, y, x], seen.motion)
    tracks = result.trajectories
    x, y = np.rint(tracks.points).astype(int).T
    assert np.mean(np.maximum(masks[tracks.frames, y, x], 1) == result.labels[tracks.track_of_rows()]) > 0.98


def test_the_cameras_and_the_backgrounds_corners_carry_the_drift():
    recording = RECORDINGS["flicker, drift and shake"]()
    result = gops.segment_video(recording)
    middle = result.cameras @ (*np.divide(SIZE, 2), 1)
    np.testing.assert_allclose(middle - middle[0], recording.shift - recording.shift[0], atol=0.2)
    points = result.trajectories.select(result.labels == 1).to_array()
    drift = np.nanmedian(points - points[:, :1], axis=0)
    np.testing.assert_allclose(drift, recording.shift - recording.shift[0], atol=0.2)


def test_a_plain_floor_has_no_tracks_and_no_cameras():
    result = gops.segment_video(RECORDINGS["plain floor"]())
    assert (result.found_by, result.cameras, result.labels.min(), result.motions[0]) == (
        "background",
        None,
        2,
        1,
    )


@pytest.mark.parametrize(
    "convert", [lambda f: f.astype(np.uint16) * 40 + 100, lambda f: 255 - f, lambda f: f / 255]
)
def test_depth_and_polarity_do_not_matter(convert):
    recording = RECORDINGS["plain floor"]()
    assert idf1(gops.segment_video(convert(recording[:])), recording) > 0.99


def test_an_object_of_the_grounds_own_brightness_is_found_by_its_hue():
    recording = walkers(np.linspace((30, 60), (220, 120), 30))
    frames = np.repeat(recording[:][..., None], 3, axis=3) * 0 + np.uint8(120)
    frames[np.array([recording.masks(index) for index in range(30)]) > 0] = 200, 80, 120
    assert idf1(gops.segment_video(frames), recording) > 0.99


@pytest.mark.parametrize(("texture", "noise"), [(0, 0), (0, 8), (25, 2)])
def test_nothing_moving_gives_no_objects_and_says_so(texture, noise):
    nobody = np.full((40, 2), np.nan)
    result = gops.segment_video(walkers(nobody, camera=Camera(SIZE, 120, texture, noise, flicker=0.03)))
    assert result.motions == [1]
    assert not result.masks[20].any()
    assert "Nothing was seen to move" in result.warning


def test_a_visitor_that_the_survey_never_saw_is_found():
    path = np.full((640, 2), np.nan)
    path[23:39] = np.linspace((0, 30), (95, 40), 16)
    result = gops.segment_video(walkers(path, radii=(8, 6), camera=Camera((96, 64))))
    assert result.objects.frame[result.objects.motion == 2].tolist() == list(range(23, 39))


def test_a_step_in_the_light_changes_nothing_but_is_noted():
    recording = RECORDINGS["plain floor"]()
    result = gops.segment_video((recording[:] * np.repeat([1, 0.3], 25)[:, None, None]).astype(np.uint8))
    assert idf1(result, recording) > 0.99
    assert re.search("light changes sharply .*25", result.notes[0])


def test_objects_exist_only_between_entering_and_leaving():
    one, other = np.linspace((-40, 50), (560, 50), 80), np.linspace((560, 140), (-40, 140), 80)
    result = gops.segment_video(walkers(one, other))
    assert result.motions == [1, 2, 3]
    for motion, path in ((2, one), (3, other)):
        frames = result.objects.frame[result.objects.motion == motion]
        inside = np.flatnonzero((path[:, 0] > 0) & (path[:, 0] < SIZE[0]))
        np.testing.assert_allclose(frames[[0, -1]], inside[[0, -1]], atol=2)


def test_a_hidden_object_keeps_its_name_and_its_place_is_marked_as_inferred():
    recording = walkers(np.linspace((20, 90), (236, 90), 60))
    frames = recording[:]
    frames[:, :, 100:150] = 230
    objects = gops.segment_video(frames).objects
    walker = objects.select(objects.motion > 1)
    assert (set(walker.motion), len(walker)) == ({2}, 60)
    assert walker.inferred[29]
    assert not walker.inferred[:20].any()


@pytest.mark.parametrize("n_frames", [5, 12, 20, 40])
def test_a_coat_on_a_textured_floor_is_one_object_at_its_true_speed_however_short_the_clip(n_frames):
    path = np.c_[40 + 3 * np.arange(n_frames), np.full(n_frames, 90)]
    result = gops.segment_video(walkers(path, radii=(20, 14), shades=[-90], camera=Camera(SIZE, 160, 28, 1)))
    assert result.motions == [1, 2]
    # Until it has moved by its own length of 40 pixels, some of the floor beneath it is a guess.
    tolerance = 0.02 if 3 * n_frames > 40 else 0.05
    assert np.nanmedian(result.measure().of(2)["speed"]) == pytest.approx(3, rel=tolerance)


def test_looks_settle_a_contact_that_courses_cannot():
    """A dark and a pale animal meet, lie one on the other, and each goes back the way that it came."""
    away = np.r_[np.linspace(100, 0, 40), np.zeros(10), np.linspace(0, 100, 40)]
    recording = walkers(*(np.c_[128 + side * away, np.full(90, 96)] for side in (-1, 1)), shades=[-150, -90])
    result = gops.segment_video(recording)
    assert idf1(result, recording) > 0.97


@pytest.mark.parametrize("n_motions", [2, 4, 5])
def test_a_given_count_is_the_number_of_identities(n_motions):
    frames = arena(4, 90, Camera(SIZE), seed=3)[:]
    frames[30:60, :, :128] = 190  # half the arena is out of sight for a second
    result = gops.segment_video(frames, n_motions)
    assert result.motions == list(range(1, n_motions + 1))
    assert any("asked for" in note for note in result.notes) == (n_motions < 5)


def test_a_small_mover_among_large_ones_is_found_or_if_faint_is_noted():
    paths = [np.linspace((30, y), (226, y), 60) for y in (40, 100, 160)]
    clear, faint = (
        walkers(*paths, radii=[(24, 14), (24, 14), (5, 4)], shades=[-120, -120, s]) for s in (-120, -60)
    )
    assert idf1(gops.segment_video(clear), clear) > 0.99
    assert "Something moves that has no object" in gops.segment_video(faint).notes[0]
    assert idf1(gops.segment_video(faint, settings=gops.MotionSettings(sensitivity=1)), faint) > 0.99
    assert idf1(gops.segment_video(faint, 4), faint) > 0.99


def test_a_region_and_a_range_of_frames_limit_the_search():
    recording = walkers(*(np.linspace((30, y), (226, y), 60) for y in (40, 150)))
    settings = gops.MotionSettings(tracker=gops.TrackerSettings(first_frame=10, last_frame=49))
    result = gops.segment_video(recording, settings=settings, region=np.indices(SIZE[::-1])[0] > 96)
    walker = result.objects.select(result.objects.motion > 1)
    assert walker.frame.tolist() == list(range(10, 50))
    np.testing.assert_allclose(walker.position, recording.poses.centre[10:50, 1], atol=1)


def test_tracks_from_elsewhere_are_labelled_by_the_outlines():
    recording = RECORDINGS["plain floor"]()
    given = gops.Trajectories.from_array(np.r_[recording.poses.centre.swapaxes(0, 1), np.ones((1, 50, 2))])
    result = gops.segment_video(recording, tracks=given)
    assert result.trajectories is given
    assert (sorted(result.labels[:4]), result.labels[4]) == ([2, 3, 4, 5], 1)


def test_people_side_by_side_are_two_and_grow_towards_the_camera():
    y = np.linspace(45, 140, 60)
    paths = [np.c_[x + side * 0.06 * (y + 40), y] for x, side in ((80, -1), (80, 1), (190, 0))]
    centre = np.stack(paths, axis=1)
    radii = (centre[..., 1:] + 40) * (0.22, 0.065)
    recording = Recording(
        Poses(centre, np.full((60, 3), np.pi / 2), radii), np.full(3, -120), Camera(SIZE), 0
    )
    result = gops.segment_video(recording)
    assert result.n_motions == 4
    assert idf1(result, recording) > 0.95


@pytest.mark.parametrize(("name", "n_divisions"), [("arena", 0), ("cells", 3)])
def test_each_object_of_a_sample_has_one_label_and_daughters_know_their_mother(name, n_divisions):
    result, truth = gops.segment_video(SAMPLES / f"{name}.mp4"), np.load(SAMPLES / f"{name}.npz")["masks"]
    seen = result.objects.select(result.objects.motion > 1)
    x, y = np.rint(seen.position).astype(int).T
    votes = np.zeros((seen.motion.max() + 1, truth.max() + 1))
    np.add.at(votes, (seen.motion, truth[seen.frame, y, x]), 1)
    true_label = votes.argmax(1)
    assert sorted(true_label[2:]) == list(range(2, truth.max() + 1))
    assert votes.max(1).sum() / votes.sum() > 0.97
    lineage = {true_label[child]: true_label[parent] for child, parent in result.parents.items()}
    assert lineage == {26 + daughter: 2 + daughter // 2 for daughter in range(2 * n_divisions)}
