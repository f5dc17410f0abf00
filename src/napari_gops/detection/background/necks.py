"""Part a blob by its shape. Cells, or friends out walking, may touch for a whole clip."""

from itertools import pairwise

import cv2
import numpy as np
from scipy.signal import find_peaks

from napari_gops.objects.sizes import Sizes

NECK = 0.7  # a neck is thinner than this share of the usual object
SMALLEST_PART = 0.4  # of the usual area
# Of a person's height: the least distance between two, and the least dip in the columns between them.
SHOULDERS = 0.2
DIP = 0.15
SMOOTHING = 0.02  # of that height, which hides the ragged edge of an outline


def parts_at_necks(inside: np.ndarray, sizes: Sizes) -> np.ndarray | None:
    """For each pixel of a blob's box, the label of the nearest thick core. None if there is one core."""
    solid = cv2.copyMakeBorder(inside.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    outlines = cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    holes = [outline for outline in outlines if cv2.contourArea(outline) < sizes.area / 3]  # such as nucleoli
    if holes:
        cv2.drawContours(solid, holes, -1, 1, cv2.FILLED)
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)[1:-1, 1:-1]
    outside_cores = (depth <= NECK * min(sizes.minor_axis / 2, depth.max())).view(np.uint8)
    _, nearest = cv2.distanceTransformWithLabels(outside_cores, cv2.DIST_L2, 3)
    too_small = np.bincount(nearest[inside]) < SMALLEST_PART * sizes.area
    n_parts = len(too_small) - np.count_nonzero(too_small)
    if n_parts < 2 or n_parts == len(too_small) - 1:  # the labels begin at 1
        return None if n_parts < 2 else nearest
    return cv2.distanceTransformWithLabels(
        outside_cores | too_small.take(nearest.astype(int)), cv2.DIST_L2, 3
    )[1]


def parts_side_by_side(inside: np.ndarray, top: int, sizes: Sizes) -> np.ndarray | None:
    """The same for people: each is a peak in the heights of the columns."""
    height = min(1.5 * sizes.height_at(top + len(inside) / 2), len(inside))
    sigma = height * SMOOTHING
    kernel = np.exp(-0.5 * np.square(np.arange(-(reach := int(3 * sigma) + 1), reach + 1) / sigma))
    columns = np.convolve(inside.sum(0), kernel / kernel.sum())
    # Between two people the columns fall and then rise. Most blobs are one person, and this is quicker.
    valleys = np.minimum(np.maximum.accumulate(columns), np.maximum.accumulate(columns[::-1])[::-1]) - columns
    if valleys.max() < DIP * height:
        return None
    peaks, _ = find_peaks(columns, height / 3, distance=max(SHOULDERS * height, 1), prominence=DIP * height)
    if len(peaks) < 2:
        return None
    dips = [left + columns[left:right].argmin() for left, right in pairwise(peaks)]
    return np.broadcast_to(1 + np.searchsorted(dips, reach + np.arange(inside.shape[1])), inside.shape)
