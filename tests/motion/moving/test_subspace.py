"""Tracks on a grid, seen by a camera that steps sideways unevenly past ground, a trunk and a body."""

import numpy as np

import napari_gops as gops
from napari_gops.motion.moving.parameters import MovingParameters, SubspaceParameters
from napari_gops.motion.moving.segmentation import segment_footage

X, Y = 12.0 * np.indices((66, 38)).reshape(2, -1)
TIMES = np.arange(24)
TRUNK = abs(X - 620) < 40
BODY = (abs(X - 300) < 70) & (abs(Y - 200) < 50)


def labels_of(body_path, **changes):
    """The camera turns to keep the middle distance still, so the trunk goes against the far wall."""
    travel = 0.8 * TIMES + 1.5 * np.sin(TIMES / 2.5)
    nearness = np.where(TRUNK, 3.5, np.maximum(Y - 220, 0) / 300)
    places = np.dstack([X[:, None] + np.outer(1 - nearness, travel), np.tile(Y[:, None], len(TIMES))])
    places[BODY] = np.c_[X, Y][BODY, None] + body_path(travel)
    places += np.random.default_rng(0).normal(0, 0.015, places.shape).cumsum(1)
    tuned = MovingParameters(subspace=SubspaceParameters(**changes))
    return segment_footage(gops.Trajectories.from_array(places), 0.5, gops.Progress(), tuned).labels


def walking(_):
    return np.c_[-1.5 * TIMES, 2 * np.sin(TIMES / 2)]


def test_a_near_trunk_is_background_and_a_body_is_not():
    assert np.mean(labels_of(walking) == 1 + BODY) > 0.995


def test_without_the_subspace_that_trunk_is_a_body():
    assert np.mean(labels_of(walking, min_parallax=np.inf)[TRUNK] > 1) > 0.5


def test_a_body_that_moves_just_as_scenery_would_is_found_if_it_stands_on_nothing():
    assert np.mean(labels_of(lambda travel: np.c_[-2.5 * travel, 0 * travel]) == 1 + BODY) > 0.995
