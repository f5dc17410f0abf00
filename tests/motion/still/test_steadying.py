"""A path from a flickering centroid and features that lag."""

import numpy as np
import pytest

from napari_gops.motion.detections import Detection, Detections
from napari_gops.motion.still.steadying import steadied


def steadied_path(path, share_followed):
    flicker = np.random.default_rng(0).normal(0, 0.15, path.shape)
    outlines = Detections.of(
        Detection(frame, 2, centre, (0, 0, 1, 1), np.ones((1, 1), bool))
        for frame, centre in enumerate(path + flicker)
    )
    steps = share_followed * np.diff(path, axis=0)
    return steadied(outlines, outlines.keys()[1:], steps, np.ones(len(steps))).position


def step_lengths(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1)


@pytest.mark.parametrize("share_followed", [0.7, 0.85, 1])
def test_a_winding_path_keeps_its_length(share_followed):
    heading = np.random.default_rng(1).normal(0, 0.8, 200).cumsum()
    path = 0.4 * np.c_[np.cos(heading), np.sin(heading)].cumsum(0)
    assert step_lengths(steadied_path(path, share_followed)).mean() == pytest.approx(0.4, rel=0.02)


def test_a_body_whose_features_stay_behind_keeps_its_speed_to_both_ends():
    """A crawling worm lies in its own track, so only its ends are seen to move."""
    path = np.outer(np.arange(60), (2, 0))
    assert step_lengths(steadied_path(path, 0.1)) == pytest.approx(2, rel=0.05)
