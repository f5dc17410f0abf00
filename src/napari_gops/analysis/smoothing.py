"""Taking the jitter out of paths, which lie end to end. `linked` says which rows lead to the next."""

from functools import cache
from math import dist

import numpy as np
from scipy.linalg import solveh_banded

from napari_gops.analysis.jitter import JitterRules

WIDTHS = (1, 2, 3, 5, 8, 12, 20, 30)  # frames; the smoothings that are tried
BRIDGING = 1e-6  # a penalty that moves no trusted row, and yet outweighs one that is not
_FREQUENCIES = np.linspace(0, np.pi, 4096)


def smooth(
    paths: np.ndarray,
    linked: np.ndarray,
    trusted: np.ndarray,
    widths: np.ndarray | int,
    pinned: np.ndarray | bool = False,
) -> np.ndarray:
    """Whittaker's smoother, which keeps a steady course, and bridges rows that are not `trusted`.

    Rows that are `pinned` stay where they are.
    """
    if len(paths) < 3:
        return paths
    penalty = (_penalty(widths) + BRIDGING * np.ones(len(paths)))[:-2]
    penalty = penalty * (linked[:-2] & linked[1:-1])
    weights = np.where(pinned, 1 / BRIDGING, np.where(trusted, 1, BRIDGING**2))
    bands = np.zeros((3, len(paths)))
    bands[0] = weights + np.convolve(penalty, [1, 4, 1])
    bands[1, :-1], bands[2, :-2] = np.convolve(penalty, [-2, -2]), penalty
    return solveh_banded(bands, paths * weights[:, None], lower=True)


def best_widths(
    paths: np.ndarray, linked: np.ndarray, trusted: np.ndarray, firsts: np.ndarray, sigmas: np.ndarray
) -> np.ndarray:
    """For each object, that with the least expected error, by Mallows's Cp."""
    risks = []
    for width in WIDTHS:
        misses = np.square(smooth(paths, linked, trusted, width) - paths).sum(1)
        noise = paths.shape[1] * np.square(sigmas) * _response(width).mean()
        risks.append(np.add.reduceat((misses + 2 * noise) * trusted, firsts))
    return np.where(sigmas[firsts] > 0, np.take(WIDTHS, np.argmin(risks, axis=0)), 1)


@cache
def jitter_left(width: float) -> float:
    """The share of σ that smoothing leaves."""
    return float(np.sqrt(np.square(_response(width)).mean()))


def waypoints(path: np.ndarray, sigma: float, width: int, wobble: float, rules: JitterRules) -> np.ndarray:
    """The rows between which an object is taken to go straight. None if it never leaves its place.

    A move must be well beyond its outline's `wobble`, and beyond the jitter that smoothing by `width` leaves
    of `sigma`, unless the object is under way.
    """
    # The ends of a smoothed path keep more jitter than its middle.
    if np.linalg.norm(path - path.mean(0), axis=1).max() <= rules.outlier * sigma:
        return np.empty(0, int)
    jitter = jitter_left(width) * sigma
    stops = _spaced_by(path, max(rules.sigmas * jitter, wobble))
    if not len(stops):
        return stops
    turns = _spaced_by(path, rules.turn_sigmas * jitter)[:-1]
    is_brisk = np.diff(stops) <= rules.brisk
    return np.union1d(stops, turns[is_brisk[np.searchsorted(stops, turns, "right") - 1]])


def winding(path: np.ndarray, short_leg: float, long_leg: float) -> float:
    """The path's length in short straight legs over that in long ones. 1 if it never gets so far."""
    short, long = (_length(path[_spaced_by(path, leg)]) for leg in (short_leg, long_leg))
    return max(short / long, 1.0) if long else 1.0


def _length(path: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def _spaced_by(path: np.ndarray, radius: float) -> np.ndarray:
    """The first row, each that lies more than `radius` from the last such, and the last; or none."""
    points, rows = path.tolist(), [0]
    last = points[0]
    for row, point in enumerate(points):
        if dist(point, last) > radius:
            rows.append(row)
            last = point
    return np.unique([*rows, len(points) - 1]) if len(rows) > 1 else np.empty(0, int)


def _penalty(width: np.ndarray | float) -> np.ndarray:
    """With this, a point has about the weight in its own smoothed value that it has in a mean of `width`."""
    return (width / np.sqrt(8)) ** 4 * np.greater(width, 1)


def _response(width: float) -> np.ndarray:
    return 1 / (1 + _penalty(width) * (2 - 2 * np.cos(_FREQUENCIES)) ** 2)
