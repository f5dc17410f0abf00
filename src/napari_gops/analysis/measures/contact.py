"""Which objects touch, by the gap between their outlines."""

from functools import lru_cache

import cv2
import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from napari_gops.analysis.posture.silhouettes import Silhouettes
from napari_gops.analysis.rows import Rows

CONTACT_SHARE = 0.1  # of the smaller object's size; an outline is no surer than that
ADJACENT = 1.5  # pixels between the centres of two that share a side or a corner


def touching_rows(rows: Rows, group: np.ndarray) -> np.ndarray:
    """(P, 2) pairs of rows of one group that are in contact, the earlier row first.

    An object that is hidden, or has no outline, counts as its box.
    """
    objects = rows.objects
    silhouettes = rows.bodies.silhouettes
    pixel = np.linalg.norm(rows.calibration.pixel_sides(objects.position)[:, :, 1], axis=1)
    spacing = rows.calibration.spacing
    proportions = np.ones(objects.position.shape[1]) if spacing is None else spacing / spacing[1]
    low, high = objects.box.reshape(-1, 2, 2).swapaxes(0, 1) * proportions[:2]
    if rows.settings.contact_distance is None:
        reach = CONTACT_SHARE * np.sqrt((high - low).prod(1))
    else:
        reach = np.nan_to_num(rows.settings.contact_distance / pixel)
    pairs = _with_boxes_near(low, high, reach, group)
    silhouette_of = rows.bodies.by_row(np.arange(len(silhouettes)))[rows.kept]

    @lru_cache(maxsize=int(np.bincount(group).max(initial=1)))
    def rim(row: int) -> KDTree:
        return KDTree(_rim(silhouettes, int(silhouette_of[row])) * proportions)

    depths = objects.position[pairs, 2:] * proportions[2:]
    touches = np.abs(depths[:, 0] - depths[:, 1]).sum(1) <= (high - low).max(1)[pairs].mean(1)
    (outlined,) = np.nonzero(np.isfinite(silhouette_of[pairs]).all(axis=1))
    for done, index in enumerate(outlined[np.argsort(group[pairs[outlined, 0]])].tolist()):
        rows.progress.report("Measuring contacts", done, len(outlined))
        one, other = pairs[index].tolist()
        widest = min(reach[one], reach[other]) + ADJACENT * proportions.max()
        touches[index] = rim(one).count_neighbors(rim(other), widest) > 0
    return pairs[touches]


def _with_boxes_near(low: np.ndarray, high: np.ndarray, reach: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Sweeps along x: once a box is too far to the right of another, so are all that follow it."""
    order = np.lexsort((low[:, 0], group))
    places = np.arange(len(order))
    pairs = [np.empty((0, 2), int)]
    for ahead in range(1, len(order)):
        places = places[places + ahead < len(order)]
        one = order[places]
        other = order[places + ahead]
        goes_on = (group[one] == group[other]) & (low[other, 0] - high[one, 0] <= reach[one])
        if not goes_on.any():
            break
        places = places[goes_on]
        one = one[goes_on]
        other = other[goes_on]
        gaps = np.maximum(low[one] - high[other], low[other] - high[one]).clip(min=0)
        is_near = np.linalg.norm(gaps, axis=1) <= np.minimum(reach[one], reach[other])
        pairs.append(np.c_[one, other][is_near])
    return np.sort(np.concatenate(pairs), axis=1)


def _rim(silhouettes: Silhouettes, index: int) -> np.ndarray:
    """(P, 2 or 3) the pixels at the edge of a silhouette."""
    mask = silhouettes.mask(index)
    if mask.ndim == 2:
        contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        points = np.concatenate([np.empty((0, 1, 2)), *contours])[:, 0]
    else:
        points = np.argwhere(mask & ~binary_erosion(mask))[:, ::-1]
    return points + silhouettes.box[index, : mask.ndim]
