"""A path from a flickering centroid and features that lag."""

from dataclasses import replace

import numpy as np
import pytest

from napari_gops.detection.background.steadying import steadied
from napari_gops.objects.outlines import Outline, Outlines


def steadied_path(path, steps):
    flicker = np.random.default_rng(0).normal(0, 0.15, path.shape)
    outlines = Outlines.of(
        Outline(frame, 2, centre, (0, 0, 9, 9), np.ones((1, 1), bool))
        for frame, centre in enumerate(path + flicker)
    )
    return steadied(outlines, outlines.keys()[1:], steps, np.ones(len(steps))).position


def step_lengths(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1)


def test_a_winding_path_keeps_its_length():
    heading = np.random.default_rng(1).normal(0, 0.8, 200).cumsum()
    path = 0.4 * np.c_[np.cos(heading), np.sin(heading)].cumsum(0)
    assert step_lengths(steadied_path(path, np.diff(path, axis=0))).mean() == pytest.approx(0.4, rel=0.02)


def test_an_outline_that_leaps_to_another_place_is_not_spread_over_the_frames_beside():
    path = np.outer(np.arange(40) >= 20, (0, 80))
    assert steadied_path(path, np.zeros((39, 2))) == pytest.approx(path, abs=0.3)


def test_a_body_whose_features_stay_behind_keeps_its_speed_to_both_ends():
    """A crawling worm lies in its own track, so only its ends are seen to move."""
    path = np.outer(np.arange(60), (2, 0))
    assert step_lengths(steadied_path(path, 0.1 * np.diff(path, axis=0))) == pytest.approx(2, rel=0.05)


def test_a_bridged_gap_stays_between_its_ends_when_those_are_steadied():
    frames = np.arange(50)
    is_hidden = (frames >= 20) & (frames < 30)
    path = np.outer(frames, (1.0, 0))
    path[19, 0] -= 4  # flicker, just where the bridge begins
    path[is_hidden, 0] = np.interp(frames[is_hidden], frames[~is_hidden], path[~is_hidden, 0])
    outlines = Outlines.of(
        Outline(frame, 2, centre, (0, 0, 9, 9), np.ones((9, 9), bool)) for frame, centre in enumerate(path)
    )
    outlines = replace(outlines, inferred=is_hidden)
    keys = outlines.keys()[1:][~is_hidden[1:] & ~is_hidden[:-1]]
    position = steadied(outlines, keys, np.tile((1.0, 0), (len(keys), 1)), np.ones(len(keys))).position
    assert np.diff(position[:, 0]) == pytest.approx(1, abs=0.2)
