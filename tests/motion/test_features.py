import cv2
import numpy as np
import pytest

from napari_gops.motion.features import BAND, CORNER_PATCH, cornerness_of


@pytest.mark.parametrize("height", [1, 5, BAND, BAND + 1, 2 * BAND + 3, 480])
def test_bands_leave_no_seam_in_the_cornerness(height):
    grey = np.random.default_rng(0).integers(256, size=(height, 50), dtype=np.uint8)
    np.testing.assert_allclose(cornerness_of(grey), cv2.cornerMinEigenVal(grey, CORNER_PATCH), atol=1e-7)
