"""Whether a filter's spots are things of their own. It also finds some in any texture, and along a wall."""

import cv2
import numpy as np

from napari_gops.detection.sightings import Sighting
from napari_gops.detection.spots.finder import EVEN
from napari_gops.objects.detections import Detections
from napari_gops.objects.sizes import fullness_of

# A quarter of the ground may stand out by this share of the spots' contrast. A crowd sheds its glow on it.
BUSIEST_GROUND = {10: 0.15, 100: 0.3}  # by the number of spots
MOST_ELONGATED = 8  # length over width; rods and spindles have less, and walls and edges more
GROUND_WIDTH = 4  # each side of the picture has so many parts, in each of which the ground has one shade


def stand_out(sighting: Sighting, grey: np.ndarray, width: float, allowed: np.ndarray) -> bool:
    """Whether those of one frame are compact, and the ground between them is plain."""
    spots = sighting.detections
    is_clear = spots.score >= EVEN
    if not is_clear.any():
        return False
    axes = np.linalg.eigvalsh(spots.covariance[is_clear])
    elongation = np.sqrt(axes[:, 1] / axes[:, 0])
    if np.quantile(elongation, 0.5, weights=spots.area[is_clear], method="inverted_cdf") > MOST_ELONGATED:
        return False
    is_spot = sighting.mask(is_clear, grey.shape)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), max(width / 8, 1))
    is_ground = ~is_spot & (allowed > 0)
    busiest = np.interp(is_clear.sum(), list(BUSIEST_GROUND), list(BUSIEST_GROUND.values()))
    relief = np.abs(smooth - _ground(smooth, is_ground))
    return bool(
        is_ground.any() and np.quantile(relief[is_ground], 0.75) < busiest * np.median(relief[is_spot])
    )


def roundness(spots: Detections) -> float:
    """The share of its ellipse that the usual clear spot fills. Gaps and halos fill less than bodies do."""
    spots = spots.select(spots.score >= EVEN)
    fullness = fullness_of(spots.area, np.linalg.det(spots.covariance), 2)
    # Each frame counts alike, or the last ones of a growing colony would decide.
    weights = spots.area / np.bincount(spots.frame, spots.area)[spots.frame]
    return float(fullness @ weights / max(weights.sum(), 1))


def _ground(picture: np.ndarray, is_ground: np.ndarray) -> np.ndarray:
    coarse = np.full((GROUND_WIDTH, GROUND_WIDTH), np.nan, np.float32)
    rows, columns = (np.linspace(0, side, GROUND_WIDTH + 1).astype(int) for side in picture.shape)
    for y, x in np.ndindex(coarse.shape):
        part = np.s_[rows[y] : rows[y + 1] : 2, columns[x] : columns[x + 1] : 2]
        if is_ground[part].any():
            coarse[y, x] = np.median(picture[part][is_ground[part]])
    return cv2.resize(np.nan_to_num(coarse, nan=float(np.median(picture))), picture.shape[::-1])
