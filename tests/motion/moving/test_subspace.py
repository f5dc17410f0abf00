"""Tracks on a grid, seen by a camera that steps sideways unevenly past ground, a trunk and a body."""

import numpy as np
import pytest

import napari_gops as gops
from napari_gops.motion.moving.parameters import MovingParameters, SubspaceParameters
from napari_gops.motion.moving.segmentation import SCENERY_NOTE, segment_footage

X, Y = 12.0 * np.indices((66, 38)).reshape(2, -1)
TIMES = np.arange(24)
TRUNK = abs(X - 620) < 40
BODY = (abs(X - 300) < 70) & (abs(Y - 200) < 50)
ROCKS = Y > 390 - X / 12
BARGE = (abs(X - 400) < 120) & (Y > 330)


def labels_of(body_path, **changes):
    """The camera turns to keep the middle distance still, so the trunk goes against the far wall."""
    travel = 0.8 * TIMES + 1.5 * np.sin(TIMES / 2.5)
    nearness = np.where(TRUNK, 3.5, np.maximum(Y - 220, 0) / 300)
    places = np.dstack([X[:, None] + np.outer(1 - nearness, travel), np.tile(Y[:, None], len(TIMES))])
    places[BODY] = np.c_[X, Y][BODY, None] + body_path(travel)
    places += np.random.default_rng(0).normal(0, 0.015, places.shape).cumsum(1)
    tuned = MovingParameters(subspace=SubspaceParameters(**changes))
    return segment_footage(gops.Trajectories.from_array(places), 0.5, gops.Progress(), tuned).labels


def before_a_flat_slope(near, pan, parallax, body):
    """The same with something `near` at the foot of the picture, before a slope that shows no depth."""
    travel = 0.8 * TIMES + 1.5 * np.sin(TIMES / 2.5)
    places = np.c_[X, Y][:, None] + (pan + np.outer(near, parallax))[:, None] * travel[:, None]
    places[body] += walking(travel)
    places += np.random.default_rng(0).normal(0, 0.015, places.shape).cumsum(1)
    return segment_footage(gops.Trajectories.from_array(places), 0.5, gops.Progress())


def walking(_):
    return np.c_[-1.5 * TIMES, 2 * np.sin(TIMES / 2)]


def test_a_near_trunk_is_background_and_a_body_is_not():
    assert np.mean(labels_of(walking) == 1 + BODY) > 0.995


def test_without_the_subspace_that_trunk_is_a_body():
    assert np.mean(labels_of(walking, min_parallax=np.inf)[TRUNK] > 1) > 0.5


def test_a_body_that_moves_just_as_scenery_would_is_found_if_it_stands_on_nothing():
    assert np.mean(labels_of(lambda travel: np.c_[-2.5 * travel, 0 * travel]) == 1 + BODY) > 0.995


@pytest.mark.parametrize("parallax", [(1, 3), (2, -2)])
def test_rocks_before_a_flat_slope_are_background_and_a_note_says_so(parallax):
    labels, _, notes = before_a_flat_slope(ROCKS, (3, 0), parallax, BODY)
    assert np.mean(labels == 1 + BODY) > 0.99
    assert notes == [SCENERY_NOTE]


@pytest.mark.parametrize(
    ("pan", "course"), [((0, 0), (3, 0)), ((3, 0), (-2.5, 0))], ids=["fixed", "following"]
)
def test_a_barge_that_runs_off_the_picture_is_no_scenery(pan, course):
    labels, _, notes = before_a_flat_slope(BARGE, pan, course, body=[])
    assert np.mean((labels > 1) == BARGE) > 0.99
    assert not notes
