"""Motion as evidence for single pixels: does the background's motion explain one, or the object's?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

UNSEEN = 1e4  # the error of a pixel that leaves the picture
N_FITTED = 150  # points; plenty for a homography


@dataclass(frozen=True)
class PhotometricParameters:
    ratio_weight: float = 1.9
    """Log odds for each e-fold by which the object's motion explains a pixel better than the background's."""
    residual_weight: float = 0.65
    """And by which the background's explains it worse than it does the background, beyond a factor of 2."""
    noise: float = 1
    """CIELAB units, added to every error."""
    constancy: float = 0.3
    """The weight of the object's worse match, against its better. Smoke and spray do not keep their look."""


def warp_error(lab: np.ndarray, other: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """How far each pixel's surroundings differ from those in another picture where (H, W, 2) `flow` leads."""
    return _error(lab, cv2.remap(other, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP))


def homography_error(lab: np.ndarray, other: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """As `warp_error`, where a homography gives the flow."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return _error(lab, cv2.warpPerspective(other, matrix, lab.shape[1::-1], flags=flags))


def _error(lab: np.ndarray, found: np.ndarray) -> np.ndarray:
    error = cv2.transform(cv2.absdiff(found, lab).astype(np.float32), np.ones((1, 3)))
    error[found[..., 1] == 0] = UNSEEN  # no real colour lies there, so this is the border's fill
    return cv2.blur(error, (3, 3))


def motion_log_odds(
    by_background: Sequence[np.ndarray],
    by_object: Sequence[np.ndarray],
    background: np.ndarray,
    tuned: PhotometricParameters,
) -> np.ndarray | float:
    """From each motion's `warp_error` to one frame or more. `background` marks some pixels that are such.

    The least error counts, since what is hidden in the next frame was seen in the last.
    """
    if not by_background or not by_object:
        return 0.0
    errors = [reduce(np.minimum, errors) for errors in (by_background, by_object)]
    seen = np.maximum(*errors) < UNSEEN / 9
    static, moving = (np.log(error + tuned.noise) for error in errors)
    if len(by_object) > 1:
        worst = reduce(np.maximum, by_object)
        moving += tuned.constancy * (np.log(worst + tuned.noise) - moving) * (worst < UNSEEN / 9)
    log_odds = tuned.ratio_weight * (static - moving)
    if (known := background & seen).any():
        log_odds += tuned.residual_weight * (static - np.median(static[known]) - np.float32(np.log(2)))
    return log_odds * seen


def homography(starts: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
    """The robust fit to the background's steps, or None if they are too few."""
    stride = 1 + len(starts) // N_FITTED
    if len(starts) < 8:
        return None
    return cv2.findHomography(starts[::stride], ends[::stride], cv2.RANSAC, 0.5, maxIters=50)[0]


def pixel_grid(shape: Sequence[int]) -> np.ndarray:
    """(H, W, 2) each pixel's x and y."""
    grid = np.empty((*shape[:2], 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(shape[1]), np.arange(shape[0])[:, None]
    return grid
