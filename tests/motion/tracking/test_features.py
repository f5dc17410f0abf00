import cv2
import numpy as np
import pytest

from napari_gops.motion.tracking.features import (
    AMPLE_CORNERNESS,
    CORNER_PATCH,
    FAINT_EDGE,
    best_corners,
)


@pytest.mark.parametrize("side", [4, 9])
def test_each_cell_gets_the_free_pixel_that_opencvs_cornerness_favours(side):
    rng = np.random.default_rng(0)
    grey = cv2.GaussianBlur(rng.integers(256, size=(60, 70), dtype=np.uint8), (0, 0), 1.5)
    free, cells = rng.random(grey.shape) < 0.7, rng.integers(4, 45, (20, 2))
    edge = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).astype(float)
    merit = (
        free
        * cv2.cornerMinEigenVal(grey, CORNER_PATCH).clip(0, AMPLE_CORNERNESS) ** 0.25
        / (edge + FAINT_EDGE)
    )
    found = best_corners(grey, free, cells, side).astype(int)
    assert ((found >= cells) & (found < cells + side)).all()
    best = [merit[y : y + side, x : x + side].max() for x, y in cells]
    np.testing.assert_allclose(merit[found[:, 1], found[:, 0]], best, rtol=1e-4)


def test_a_cell_that_is_plain_or_taken_gets_no_corner():
    grey = np.random.default_rng(0).integers(256, size=(10, 40), dtype=np.uint8)
    free = np.ones(grey.shape, bool)
    grey[:, :15], free[:, 20:30] = 100, False
    ((x, _),) = best_corners(grey, free, np.array([[0, 0], [20, 0], [30, 0]]), 10)
    assert x >= 30
