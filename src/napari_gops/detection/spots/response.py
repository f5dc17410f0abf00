"""The Laplacian of Gaussian, which answers most to a spot of its own size (Lindeberg, 1998)."""

from math import pi, sqrt

import cv2
import numpy as np

from napari_gops.arrays import MAD_TO_SIGMA

EDGE = cv2.BORDER_REFLECT
GRAIN = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6  # it cancels slopes, and keeps noise as it is


def shade_of(picture: np.ndarray) -> np.ndarray:
    """(H, W) uint8 from RGB. The channels count alike, since a blue stain matters as much as a green one."""
    return cv2.transform(picture, np.full((1, 3), 1 / 3, np.float32))


def response_to(grey: np.ndarray, sigma: float) -> np.ndarray:
    """(H, W) float32 in grey levels, and positive on bright spots. A disc gives 0.74 of its contrast."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma, borderType=EDGE)
    return cv2.Laplacian(smooth, -1, scale=-(sigma**2), borderType=EDGE)


def pixel_noise(grey: np.ndarray) -> float:
    """The standard deviation of the noise that differs from one pixel to the next."""
    grain = cv2.filter2D(grey.astype(np.float32), -1, GRAIN, borderType=EDGE)
    return MAD_TO_SIGMA * float(np.median(np.abs(grain[::3, ::3])))


def response_noise(noise: float, sigma: float) -> float:
    """What such `noise` gives in the response."""
    return noise / (sigma * sqrt(2 * pi))
