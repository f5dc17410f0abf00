import cv2
import numpy as np
import pytest

from napari_gops.motion.tracking.lucas_kanade import MAX_STEPS, SETTLED, lucas_kanade, pyramid_of

SHIFT = 1.6, -0.7
NOISE = np.random.default_rng(0).integers(256, size=(100, 120), dtype=np.uint8)
SCENE = cv2.normalize(cv2.GaussianBlur(NOISE, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)
BEFORE = SCENE[10:-10, 10:-10].copy()
AFTER = cv2.warpAffine(SCENE, np.c_[np.eye(2), SHIFT], SCENE.shape[::-1])[10:-10, 10:-10].copy()


def followed(before, after, points, guess, window=8):
    points, guess = np.array([points, guess], np.float32)
    return lucas_kanade(pyramid_of(before, window), pyramid_of(after, window), points, guess, window)


@pytest.mark.parametrize("window", [5, 8, 21, 51])
def test_it_agrees_with_opencv_out_to_the_edges(window):
    points = np.random.default_rng(1).uniform(2, [96, 77], (300, 2)).astype(np.float32)
    moved, change = followed(BEFORE, AFTER, points, points, window)
    theirs, _, their_change = cv2.calcOpticalFlowPyrLK(
        BEFORE, AFTER, points, None, winSize=(window, window), maxLevel=1, criteria=(3, MAX_STEPS, SETTLED)
    )
    assert np.percentile(np.abs(moved - theirs), 95) < 0.05
    assert np.median(np.abs(change - their_change.ravel())) < 0.2
    assert np.median(moved - points, axis=0) == pytest.approx(SHIFT, abs=0.1)


def test_a_patch_with_only_a_straight_edge_is_lost():
    edge = np.zeros((40, 40), np.uint8)
    edge[:, 20:] = 200
    assert np.isinf(followed(edge, edge, [[20, 20]], [[20, 20]])[1]).all()


@pytest.mark.parametrize("place", [(-50, 20), (20, 1e9), (np.nan, 20), (20, np.inf)])
def test_a_patch_or_a_guess_outside_the_picture_is_lost(place):
    assert np.isinf(followed(BEFORE, AFTER, [place, (30, 30)], [(30, 30), place])[1]).all()
