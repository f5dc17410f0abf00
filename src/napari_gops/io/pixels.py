"""Small operations on one frame."""

import cv2
import numpy as np

from napari_gops.motion.frames import Size


def resized(image: np.ndarray, size: Size) -> np.ndarray:
    """A contiguous image of this size. Halving, then interpolating, is much faster than one area filter."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = image.shape[1] // 2, image.shape[0] // 2
        exact = image.shape[0] % 2 == image.shape[1] % 2 == 0
        image = cv2.resize(image, half, interpolation=cv2.INTER_AREA if exact else cv2.INTER_LINEAR)
    if image.shape[1::-1] == size:
        return np.ascontiguousarray(image)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def deinterlaced(image: np.ndarray) -> np.ndarray:
    """The top field alone: the other was exposed at another time, and would comb every moving edge."""
    image = image.copy()
    if len(image) > 2:
        image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
    return image


def without_gaps(image: np.ndarray) -> np.ndarray:
    """A float32 image with NaNs and infinities filled from around them, so that they make no corners."""
    known = np.isfinite(image)
    if known.all():
        return image
    image = np.where(known, image, np.float32(0))
    weight = cv2.blur(known.astype(np.float32), (5, 5))
    nearby = cv2.blur(image, (5, 5)) / np.maximum(weight, 1e-3)
    overall = np.float32(image.sum(dtype=float) / max(known.sum(), 1))
    return np.where(known, image, np.where(weight > 1e-3, nearby, overall))


def turned(image: np.ndarray, quarters: int) -> np.ndarray:
    """Turned anticlockwise by 0 to 3 right angles."""
    codes = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
    return cv2.rotate(image, codes[quarters]) if quarters else image
