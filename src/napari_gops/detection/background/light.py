"""How much brighter or dimmer a frame is than the background model: flicker, a lamp, or bleaching."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.arrays import N_FITS
from napari_gops.motion.exposure import BLANK

N_PROBES = 1500  # values; a gain and an offset need no more
DARK = 16  # grey levels; the ratio of two darker values says little about the gain
RECOGNISED = 0.5  # the correlation with the scene, which noise or a title does not reach
MIN_GAIN = 0.05  # a frame with less of the scene's contrast is blank


class Light(NamedTuple):
    gain: float
    offset: float
    field: np.ndarray | None = None
    """(H, W, C) float32: the gain at each pixel, if it differs from place to place."""
    doubt: np.ndarray | None = None
    """(H, W) uint8: the residual that may come from the errors of that field."""


def fit_light(picture: np.ndarray, scene: np.ndarray) -> Light:
    """`picture` ≈ gain × `scene` + offset, for most pixels. Objects are the outliers."""
    seen, usual = (probes_of(image, N_PROBES / scene.shape[2]).ravel() for image in (picture, scene))
    # On a plain floor, the fit would take a black or a white frame for the scene with an offset.
    if is_blank(seen, usual):
        return Light(MIN_GAIN, float(seen.mean() - MIN_GAIN * usual.mean()))
    gain = first_gain = middle((seen + DARK) / (usual + DARK))
    offset = middle(seen - gain * usual)
    for _ in range(N_FITS):
        squares = np.square(seen - gain * usual - offset)
        weights = 1 / np.square(1 + squares / (9 * middle(squares) + 1))
        weights /= weights.sum()
        centred = usual - (mean := weights @ usual)
        # A plain floor cannot tell gain from offset, and there the ratio decides.
        gain = float(
            (weights @ (centred * seen) + DARK * first_gain) / (weights @ (centred * centred) + DARK)
        )
        offset = float(weights @ seen - gain * mean)
    return Light(max(gain, MIN_GAIN), offset)


def probes_of(picture: np.ndarray, count: float) -> np.ndarray:
    """A float32 grid of about so many of its pixels."""
    stride = max(int(np.sqrt(picture.shape[0] * picture.shape[1] / count)), 1)
    return picture[stride // 2 :: stride, stride // 2 :: stride].astype(np.float32)


def shrunk(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(H, W, C) means over areas. Halving first is several times quicker, and nearly the same."""
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA).reshape(size[1], size[0], -1)


def is_blank(seen: np.ndarray, usual: np.ndarray) -> bool:
    """From the same values of a frame and of the scene."""
    is_black = middle(seen) < BLANK * (middle(usual) - DARK) and not _shows(seen, usual)
    return bool(is_black or seen.max() < MIN_GAIN * usual.max() or np.ptp(seen) < MIN_GAIN * np.ptp(usual))


def _shows(seen: np.ndarray, usual: np.ndarray) -> bool:
    """Whether the scene can be made out in a dim frame."""
    return bool((seen - seen.mean()) @ usual > RECOGNISED * seen.std() * usual.std() * len(seen))


def middle(values: np.ndarray) -> float:
    """The median, without the cost of numpy's checks."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
