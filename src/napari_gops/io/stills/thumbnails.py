"""Still images of any size, depth and colour, brought to one form."""

import cv2
import numpy as np

from napari_gops.io.clips.pixels import without_gaps

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def as_float(image: np.ndarray) -> np.ndarray:
    """float32 without NaNs, in which 8-bit and 16-bit white are both 1."""
    white = np.iinfo(image.dtype).max if image.dtype.kind == "u" and image.itemsize <= 2 else 1
    return without_gaps(image.astype(np.float32) / white)


def grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else image[..., :3] @ LUMA


def scaled(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """At this width and height, averaged where it shrinks."""
    shrinks = size[0] < image.shape[1] or size[1] < image.shape[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def fitted(height: float, width: float, side: int) -> tuple[int, int]:
    """The width and height with these proportions whose longer is `side`."""
    scale = side / max(height, width)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def thumbnail(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """RGB uint8 of this width and height. What is not 8-bit already is shown at its own full contrast."""
    small = scaled(as_float(image), size)
    small = small[..., :3] if small.ndim == 3 else np.dstack([small] * 3)
    if image.dtype != np.uint8:
        small = small - min(small.min(), 0)
        small = small / (small.max() or 1)
    return (small * 255).round().astype(np.uint8)


def squared(mask: np.ndarray, side: int) -> np.ndarray:
    """A uint8 square with the whole mask in its middle, and a margin."""
    inner = scaled(mask.astype(np.uint8) * 255, fitted(mask.shape[0], mask.shape[1], round(0.9 * side)))
    return np.pad(inner, [((side - length) // 2, (side - length + 1) // 2) for length in inner.shape])


def letterboxed(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A thumbnail of this width and height that keeps the image's proportions, from its top left corner."""
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    small = thumbnail(image, (max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)))
    return np.pad(small, [(0, size[1] - small.shape[0]), (0, size[0] - small.shape[1]), (0, 0)])
