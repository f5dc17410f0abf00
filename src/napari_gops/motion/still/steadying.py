"""Take the outline's flicker out of an object's path, by its features."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from napari_gops.arrays import offsets_of
from napari_gops.motion.detections import Detections

SETTLING = 4  # frames, as a Gaussian's σ; over longer times the outline has the last word


def steadied(detections: Detections, keys: np.ndarray, steps: np.ndarray) -> Detections:
    """`steps` are those of features into the motions and frames that `keys` name.

    Features are exact from one frame to the next but drift, and a centroid is the reverse. Where features
    give the smoother path, an object takes their steps and the slow part of its centroid's.
    """
    if not len(detections):
        return detections
    order = np.argsort(detections.keys())
    own_keys, position = detections.keys()[order], detections.position.astype(float)
    step = _medians(own_keys.searchsorted(keys), steps, len(order))
    followed = np.r_[False, np.diff(own_keys) == 1] & np.isfinite(step[:, 0])
    starts = np.flatnonzero(~followed)
    for start, stop in zip(starts, np.r_[starts[1:], len(order)], strict=True):
        rows = order[start:stop]
        if len(rows) > SETTLING:
            course = np.cumsum(np.r_[np.zeros((1, 2)), step[start + 1 : stop]], axis=0)
            if _roughness(course) < _roughness(position[rows]):
                position[rows] = course + gaussian_filter1d(position[rows] - course, SETTLING, axis=0)
    return replace(detections, position=position.astype(np.float32))


def _medians(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) Of the values that belong to each row, axis by axis. NaN where there are none."""
    medians, offsets = (
        np.full((count, values.shape[1]), np.nan),
        offsets_of(np.bincount(rows, minlength=count)),
    )
    (some,) = np.diff(offsets).nonzero()
    middles = offsets[some] + offsets[some + 1]
    stride = 2 * float(np.abs(values).max(initial=0)) + 1  # one plain sort then orders by row and by value
    for axis, column in enumerate(values.T):
        column = np.sort(rows * stride + column)
        medians[some, axis] = (column[(middles - 1) // 2] + column[middles // 2]) / 2 - some * stride
    return medians


def _roughness(path: np.ndarray) -> float:
    return float(np.abs(np.diff(path, 2, axis=0)).mean())
