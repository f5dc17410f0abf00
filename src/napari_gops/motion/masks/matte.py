"""A mask with a soft edge that follows the picture's own."""

import cv2
import numpy as np

from napari_gops.motion.masks.guided_filter import guided_filter

EDGE_SHARE = 1 / 320  # of the long side: masks are right to about this, and the soft edge reaches as far
FLATNESS = 100  # squared grey levels; less variance than this is no edge


def soft_matte(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """From 0 to 255, by guided feathering (He, Sun and Tang, 2010). Only a band along the outline is soft."""
    matte = mask * np.uint8(255)
    if not mask.any():
        return matte
    reach = max(round(EDGE_SHARE * max(mask.shape)), 1)
    x, y, width, height = cv2.boundingRect(matte)
    box = np.s_[max(y - 2 * reach, 0) : y + height + 2 * reach, max(x - 2 * reach, 0) : x + width + 2 * reach]
    soft = guided_filter(picture[box].astype(np.float32), matte[box], 2 * reach + 1, FLATNESS)
    band = cv2.morphologyEx(matte[box], cv2.MORPH_GRADIENT, np.ones((2 * reach + 1,) * 2, np.uint8)) > 0
    matte[box][band] = soft[band].clip(0, 255).round()
    return matte
