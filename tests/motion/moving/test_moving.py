"""From pixels to labels, on scenes that each pose one difficulty."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import QUICK, Thing, film, overlap, rippled, steady, true_labels, worst_recall

import napari_gops as gops
from napari_gops.motion.moving.parameters import MovingParameters
from napari_gops.motion.moving.segmentation import segment_footage

pytestmark = pytest.mark.slow

RED, BLUE = (1, 0.5, 0.5), (0.5, 0.5, 1)


def segmented(things, n_frames=30, pan=(0, 0)):
    frames, masks = film(things, n_frames, pan)
    return gops.segment_video(frames, settings=QUICK.model_copy(update={"find_by": "feature tracks"})), masks


def assert_finds(things, n_frames=30, pan=(0, 0), recall=0.85):
    result, masks = segmented(things, n_frames, pan)
    assert result.n_motions == masks.max()
    assert worst_recall(result, masks) > recall


@pytest.mark.parametrize("pan", [(0, 0), (0.3, 0.1), (-6, 1)])
def test_a_still_scene_is_one_motion(pan):
    result, _ = segmented([], 20, pan)
    assert result.n_motions == 1
    assert (result.labels == 1).mean() > 0.99
    assert not result.masks[10].any()


def test_near_scenery_that_outruns_the_backdrop_is_not_motion():
    trunks = [Thing(0, (30, 200), steady(x, -10, -speed)) for x, speed in [(120, 2.5), (290, 4)]]
    assert segmented(trunks, 25, (-1, 0))[0].n_motions == 1


def test_a_body_is_found_among_such_scenery():
    trunk = Thing(0, (30, 200), steady(300, -10, -3))
    assert_finds([Thing(2, (50, 40), steady(30, 70, 1.5), RED), trunk], 25, (-1, 0))


@pytest.mark.parametrize("pan", [(0, 0), (-3, 0.5)])
def test_a_small_body_is_found_against_a_large_background(pan):
    assert_finds([Thing(2, (26, 26), steady(60, 70, 2, 0.5))], pan=pan, recall=0.75)


def test_a_body_that_holds_most_of_the_tracks_is_not_the_background():
    assert_finds([Thing(2, (240, 135), steady(20, 22, 1.5), RED)], 20)


def test_a_body_that_comes_to_fill_a_fast_pan_is_not_the_background():
    body = Thing(2, (260, 180), lambda frame: (max(320 - 6 * frame, 50), 0), RED)
    result, masks = segmented([body], 70, (-14, 0))
    assert overlap(result.labels > 1, true_labels(result.trajectories, masks) > 1) > 0.85


@pytest.mark.parametrize("waves", [1.2, 1.8])
def test_a_body_is_found_on_water_that_moves_nearly_as_fast(waves):
    frames, masks = film([Thing(2, (70, 50), steady(60, 60, 2), RED)], 40)
    result = gops.segment_video(np.array(list(rippled(frames, masks, waves))), settings=QUICK)
    assert result.n_motions == 2
    assert overlap(result.masks[20] > 0, masks[20] > 0) > 0.8


@pytest.mark.parametrize("second", [steady(230, 85, -3), steady(20, 125, 4), steady(150, 125, 0, -0.7)])
def test_two_bodies_that_move_differently_are_two(second):
    assert_finds([Thing(2, (60, 50), steady(30, 50, 2)), Thing(3, (50, 45), second)], 50)


def test_a_walker_is_one_body():
    def leg(phase):
        return lambda frame: (55 + 2 * frame + 14 * np.sin(frame / 3 + phase), 100)

    legs = [Thing(2, (18, 50), leg(phase), BLUE) for phase in (0, np.pi)]
    assert_finds([*legs, Thing(2, (45, 65), steady(42, 40, 2), RED)], 45, recall=0.8)


def test_a_body_keeps_its_label_while_it_rests():
    path = lambda frame: (40 + 3 * (min(frame, 15) + max(frame - 65, 0)), 60)  # noqa: E731
    result, masks = segmented([Thing(2, (60, 50), path, RED)], 80)
    labels = segment_footage(result.trajectories, 0.5, gops.Progress(), MovingParameters(window=20)).labels
    assert labels.max() == 2
    assert worst_recall(replace(result, labels=labels), masks) > 0.85


def test_a_caption_is_not_a_body():
    frames, masks = film([Thing(2, (60, 50), steady(40, 30, 1), RED)], 30, (-2, 0))
    for frame in frames:
        cv2.rectangle(frame, (60, 125), (260, 160), (20, 20, 90), -1)
        cv2.putText(frame, "Day 3, pen B", (66, 152), cv2.FONT_HERSHEY_DUPLEX, 0.9, (255, 255, 255), 2)
    result = gops.segment_video(frames, settings=QUICK)
    assert result.n_motions == 2
    assert overlap(result.masks[15] > 0, masks[15] > 0) > 0.85


def test_a_body_keeps_its_label_when_it_has_been_hidden():
    wall = Thing(0, (80, 180), steady(120, 0, 0))
    result, masks = segmented([Thing(2, (45, 45), steady(10, 70, 4), RED), wall], 62)
    assert not masks[31].any()
    assert result.n_motions == 2
    assert worst_recall(result, masks) > 0.85


def test_bodies_that_pass_one_after_the_other_have_labels_of_their_own():
    early, late = Thing(2, (50, 45), steady(150, 30, 7), RED), Thing(3, (50, 45), steady(-230, 100, 7), BLUE)
    assert_finds([early, late], 60)


def test_repeated_frames_do_no_harm():
    frames, masks = film([Thing(2, (60, 50), steady(40, 60, 3))], 15, (-2, 0))
    result = gops.segment_video(frames.repeat(3, axis=0), settings=QUICK)
    assert result.n_motions == 2
    assert worst_recall(result, masks.repeat(3, axis=0)) > 0.85


@pytest.fixture(scope="module")
def unequal():
    """A large, fast body and a small, slow one."""
    return segmented(
        [Thing(2, (80, 70), steady(20, 20, 3), RED), Thing(3, (34, 34), steady(250, 130, -0.4), BLUE)]
    )


def test_the_count_rises_with_the_sensitivity(unequal):
    tracks = unequal[0].trajectories
    counts = [
        gops.segment_trajectories(tracks, settings=gops.MotionSettings(sensitivity=s)).n_motions
        for s in (0, 0.5, 1)
    ]
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (2, 3)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_given_count_is_kept(unequal, count):
    result = gops.segment_trajectories(unequal[0].trajectories, count)
    assert result.motions == list(range(1, count + 1))
    if count == 3:
        assert worst_recall(result, unequal[1]) > 0.75


def test_units_and_origin_do_not_matter(unequal):
    tracks = unequal[0].trajectories
    moved = gops.segment_trajectories(replace(tracks, points=tracks.points / 1024 - 3))
    assert (moved.labels == unequal[0].labels).mean() > 0.99


def test_a_drifting_track_is_unassigned():
    result, _ = segmented([], 20, (1, 0))
    tracks = result.trajectories
    drifter = np.flatnonzero(tracks.lengths == 20)[400]
    points = tracks.points.copy()
    points[tracks.track_of_rows() == drifter, 1] += 0.8 * np.arange(20)
    again = gops.segment_trajectories(replace(tracks, points=points))
    assert (again.n_motions, again.labels[drifter], again.confidence[drifter]) == (1, 0, 0)
