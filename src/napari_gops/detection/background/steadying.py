"""Take the outline's flicker out of an object's path, by its features."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from napari_gops.arrays import N_FITS, medians_by
from napari_gops.objects.outlines import Outlines

SETTLING = 4  # frames, as a Gaussian's σ; over longer times the outline has the last word
FEWEST_FOR_TREND = 4 * SETTLING  # frames, the filter's width; within that, a trend may be mere flicker
SPOILT = 3  # times the best mismatch on its object; such a feature has been caught by the outline's flicker
STRAY = 2  # times the median miss, at which a feature's step counts half


def steadied(outlines: Outlines, keys: np.ndarray, steps: np.ndarray, mismatches: np.ndarray) -> Outlines:
    """`steps` and `mismatches` are those of features, into the motions and frames that `keys` name.

    Features are exact from one frame to the next but drift, and a centroid is the reverse. Where features
    give the smoother path, an object takes their steps and the slow part of its centroid's.
    """
    if outlines.inferred.all():
        return outlines
    order = np.argsort(outlines.keys())
    own_keys = outlines.keys()[order]
    position = outlines.position.astype(float)
    step = _common_steps(own_keys.searchsorted(keys), steps, mismatches, len(order))
    followed = np.r_[False, np.diff(own_keys) == 1] & np.isfinite(step[:, 0])
    # A slip by more than the object's size, as when a hand lets go of it, is no flicker to be spread out.
    slips = np.linalg.norm(np.diff(position[order], axis=0) - step[1:], axis=1)
    area = outlines.area[order]
    followed[1:] &= slips**2 < np.minimum(area[1:], area[:-1])
    starts = np.flatnonzero(~followed)
    for start, stop in zip(starts, np.r_[starts[1:], len(order)], strict=True):
        rows = order[start:stop]
        if len(rows) > SETTLING:
            course = np.cumsum(np.r_[np.zeros((1, 2)), step[start + 1 : stop]], axis=0)
            if _roughness(course) < _roughness(position[rows]):
                position[rows] = course + _slow_part(position[rows] - course)
    # An inferred row lies between two that were seen, so it moves with them, or the path would step back.
    is_inferred = outlines.inferred[order]
    for axis, shift in enumerate((position - outlines.position)[order[~is_inferred]].T):
        between = np.interp(own_keys[is_inferred], own_keys[~is_inferred], shift)
        position[order[is_inferred], axis] += between
    return replace(outlines, position=position.astype(np.float32))


def _common_steps(rows: np.ndarray, steps: np.ndarray, mismatches: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) The mean of each row's steps, with Cauchy weights. NaN where there are none."""
    best = np.full(count, np.inf, mismatches.dtype)
    np.minimum.at(best, rows, mismatches)
    is_clean = mismatches <= SPOILT * best[rows]
    rows = rows[is_clean]
    steps = steps[is_clean]
    common = np.column_stack([medians_by(rows, axis, count) for axis in steps.T])
    for _ in range(N_FITS):
        squares = np.square(steps - common[rows]).sum(1)
        weights = 1 / (1 + squares / (STRAY**2 * medians_by(rows, squares, count)[rows] + 1e-6))
        totals = np.bincount(rows, weights, count)
        totals[totals == 0] = np.nan
        common = np.column_stack([np.bincount(rows, weights * axis, count) / totals for axis in steps.T])
    return common


def _slow_part(offsets: np.ndarray) -> np.ndarray:
    """Their trend is kept apart, since the filter would flatten it at both ends."""
    if len(offsets) < FEWEST_FOR_TREND:
        return gaussian_filter1d(offsets, SETTLING, axis=0)
    time = np.arange(len(offsets)) - (len(offsets) - 1) / 2
    trend = np.outer(time, time @ offsets / (time @ time))
    return trend + gaussian_filter1d(offsets - trend, SETTLING, axis=0)


def _roughness(path: np.ndarray) -> float:
    return float(np.abs(np.diff(path, 2, axis=0)).mean())
