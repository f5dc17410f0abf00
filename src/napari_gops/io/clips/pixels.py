"""Small operations on one frame."""

from typing import NamedTuple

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


class Orientation(NamedTuple):
    """One of the eight ways in which stored pixels are turned or mirrored to be shown."""

    transposed: bool = False
    """Rows become columns, before any mirroring."""
    mirrored_x: bool = False
    mirrored_y: bool = False

    @classmethod
    def from_exif(cls, tag: int | None) -> "Orientation":
        tag = tag if tag is not None and tag in range(1, 9) else 1
        return cls(tag > 4, tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))

    @classmethod
    def from_matrix(cls, a: float, b: float, c: float, d: float) -> "Orientation":
        """The nearest to a display matrix, which shows (x, y) at (ax + cy, bx + dy) (ISO/IEC 14496-12)."""
        if abs(b) + abs(c) > abs(a) + abs(d):
            return cls(True, c < 0, b < 0)
        return cls(False, a < 0, d < 0)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """From stored to shown."""
        return self._mirrored(cv2.transpose(image) if self.transposed else image)

    def undo(self, image: np.ndarray) -> np.ndarray:
        """From shown to stored."""
        return cv2.transpose(self._mirrored(image)) if self.transposed else self._mirrored(image)

    def _mirrored(self, image: np.ndarray) -> np.ndarray:
        if self.mirrored_x and self.mirrored_y:
            return cv2.flip(image, -1)
        return cv2.flip(image, int(self.mirrored_x)) if self.mirrored_x or self.mirrored_y else image
