"""How the scenery has moved between two pictures, by its edges, which any light shows in the same places."""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.motion.frames import fit_within

COARSE = 128  # pixels on the long side, at which a shift is searched for
FINE = 512  # and at which it is refined
REACH = 0.3  # of the long side: the largest shift
TURNS = 0, -3, 3, -6, 6  # degrees that are tried; the refinement finds those between
DARK = 16  # grey levels that are added before the logarithm, to calm the noise in the dark
SURROUNDINGS = 6  # pixels, as σ, against which an edge stands out
TURN_GAIN = 0.9  # of the mismatch, the most that a turn may leave; a round dish fits any turn as well


class Alignment(NamedTuple):
    transform: np.ndarray
    """(2, 3) from the one picture to the other."""
    likeness: float
    """The correlation of their edges under it."""
    unmoved: float
    """The same as they lie."""


def edges_of(grey: np.ndarray, side: int = COARSE) -> np.ndarray:
    """Float32 with a mean of 0, at most this large."""
    small = cv2.resize(grey, fit_within(grey.shape[::-1], side), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(np.log(small.astype(np.float32) + DARK), (0, 0), 0.7)
    strength = np.sqrt(cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)))
    return cv2.GaussianBlur(strength, (0, 0), 0.7) - cv2.GaussianBlur(strength, (0, 0), SURROUNDINGS)


def likeliest_shift(one: np.ndarray, other: np.ndarray, side: int) -> np.ndarray:
    """(2, 3) between two pictures of edges, in the pixels of a picture with this long side."""
    return _scaled(_best_shift(one, other, 0)[1], side / max(one.shape))


def align(one: np.ndarray, other: np.ndarray, changed: np.ndarray) -> Alignment:
    """Of two grey pictures, by the parts of them that have `changed`, a uint8 mask of any size."""
    for side in (COARSE, 2 * COARSE, FINE):
        first = edges_of(one, side)
        second = edges_of(other, side)
        mask = cv2.resize(changed, first.shape[::-1], interpolation=cv2.INTER_NEAREST)
        scale = max(one.shape) / max(first.shape)
        if side == COARSE:
            tries = [_best_shift(first * mask, second * mask, turn) for turn in TURNS]
            transform = _scaled(max(tries, key=lambda found: found[0])[1], scale)
            shift = _scaled(tries[0][1], scale)
        turned, transform = _refined(first, second, mask, transform, scale, cv2.MOTION_EUCLIDEAN)
        shifted, shift = _refined(first, second, mask, shift, scale, cv2.MOTION_TRANSLATION)
    unmoved = _correlation(first, second, mask, np.eye(2, 3))
    if 1 - turned < TURN_GAIN * (1 - shifted):
        return Alignment(transform, turned, unmoved)
    return Alignment(shift, shifted, unmoved)


def _best_shift(one: np.ndarray, other: np.ndarray, turn: float) -> tuple[float, np.ndarray]:
    """The highest product of the two after this turn, and the transform that gives it."""
    height, width = one.shape
    transform = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1)
    reach = round(REACH * max(one.shape))
    padded = cv2.copyMakeBorder(other, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    products = cv2.matchTemplate(padded, cv2.warpAffine(one, transform, (width, height)), cv2.TM_CCORR)
    _, highest, _, place = cv2.minMaxLoc(products)
    transform[:, 2] += np.subtract(place, reach)
    return highest, transform


def _refined(
    one: np.ndarray, other: np.ndarray, mask: np.ndarray, transform: np.ndarray, scale: float, model: int
) -> tuple[float, np.ndarray]:
    """The correlation and the transform, which is for pictures `scale` times as large as these."""
    guess = _scaled(transform, 1 / scale)
    tries = [guess]
    with suppress(cv2.error):  # it does not converge on pictures that are unlike
        until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4
        tries.append(cv2.findTransformECC(one, other, guess.copy(), model, until, mask, 1)[1])
    likeness, best = max(((_correlation(one, other, mask, each), each) for each in tries), key=lambda x: x[0])
    return likeness, _scaled(best, scale)


def _correlation(one: np.ndarray, other: np.ndarray, mask: np.ndarray, transform: np.ndarray) -> float:
    carried, is_shared = (cv2.warpAffine(image, transform, one.shape[::-1]) for image in (one, mask))
    first, second = (image[(is_shared & mask) > 0] for image in (carried, other))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))


def _scaled(transform: np.ndarray, scale: float) -> np.ndarray:
    linear = transform[:, :2]
    corner = (np.eye(2) - linear).sum(1) * (scale - 1) / 2  # pixels' centres do not scale with their indices
    return np.c_[linear, scale * transform[:, 2] + corner].astype(np.float32)
