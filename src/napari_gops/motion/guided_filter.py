"""The guided filter (He, Sun and Tang, 2010): smoothing that stops at a colour image's edges."""

from collections.abc import Sequence

import cv2
import numpy as np


class GuidedFilter:
    """Fits its input, window by window, as a linear function of the guide's colour."""

    def __init__(self, guide: np.ndarray, width: int, flatness: float) -> None:
        """`guide` is (H, W, 3) float32. Colour variance below `flatness` is no edge."""
        self._window = width, width
        self._channels = cv2.split(guide)
        self._means = [self._mean(channel) for channel in self._channels]
        (a, b, c), (d, e), (f,) = (self._covariances(self._channels[i], self._means[i], i) for i in range(3))
        a, d, f = a + flatness, d + flatness, f + flatness
        first = d * f - e * e, c * e - b * f, b * e - c * d
        second = first[1], a * f - c * c, b * c - a * e
        self._adjugate = first, second, (first[2], second[2], a * d - b * b)
        self._determinant = a * first[0] + b * first[1] + c * first[2]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        mean = self._mean(image)
        covariances = [covariance / self._determinant for covariance in self._covariances(image, mean)]
        slopes = [_dot(row, covariances) for row in self._adjugate]
        offset = self._mean(mean - _dot(slopes, self._means))
        return offset + _dot([self._mean(slope) for slope in slopes], self._channels)

    def _mean(self, image: np.ndarray) -> np.ndarray:
        return cv2.blur(image, self._window)

    def _covariances(self, image: np.ndarray, mean: np.ndarray, start: int = 0) -> list[np.ndarray]:
        return [self._mean(image * self._channels[i]) - mean * self._means[i] for i in range(start, 3)]


def _dot(left: Sequence[np.ndarray], right: Sequence[np.ndarray]) -> np.ndarray:
    return left[0] * right[0] + left[1] * right[1] + left[2] * right[2]
