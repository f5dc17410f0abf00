"""Taking the jitter out of paths, which lie end to end. `linked` says which rows lead to the next."""

from functools import cache

import numpy as np

from napari_gops.analysis.jitter import JitterRules
from napari_gops.arrays import norms
from napari_gops.compiled import compiled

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
    penalty = np.zeros(len(paths))
    penalty[:-2] = linked[:-2] & linked[1:-1]
    penalty *= _penalty(widths) + BRIDGING
    weights = np.where(pinned, 1 / BRIDGING, np.where(trusted, 1, BRIDGING**2))
    smoothed = np.array(paths, float, order="C")
    _solve(smoothed, weights, penalty, np.empty((len(paths), 2)))
    return smoothed


@compiled
def _solve(paths: np.ndarray, weights: np.ndarray, penalty: np.ndarray, lower: np.ndarray) -> None:
    """In place, by L D Lᵀ of the five bands, on which LAPACK would spend ten times as long.

    Each `penalty` is that of the bend which begins at its row. `lower` is room for the two bands of L.
    """
    n_rows, n_axes = paths.shape
    last = earlier = last_pivot = earlier_pivot = last_near = last_far = earlier_far = 0.0
    for row in range(n_rows):
        own = penalty[row]
        pivot = weights[row] + own + 4 * last + earlier
        pivot -= last_near * last_near * last_pivot + earlier_far * earlier_far * earlier_pivot
        near = (-2 * (own + last) - last_near * last_far * last_pivot) / pivot
        for axis in range(n_axes):
            value = paths[row, axis] * weights[row]
            if row > 0:
                value -= last_near * last_pivot * paths[row - 1, axis]
            if row > 1:
                value -= earlier_far * earlier_pivot * paths[row - 2, axis]
            paths[row, axis] = value / pivot
        earlier, earlier_pivot, earlier_far = last, last_pivot, last_far
        last, last_pivot, last_near, last_far = own, pivot, near, own / pivot
        lower[row, 0] = last_near
        lower[row, 1] = last_far
    for row in range(n_rows - 2, -1, -1):
        for axis in range(n_axes):
            paths[row, axis] -= lower[row, 0] * paths[row + 1, axis]
            if row < n_rows - 2:
                paths[row, axis] -= lower[row, 1] * paths[row + 2, axis]


def best_widths(
    paths: np.ndarray, linked: np.ndarray, trusted: np.ndarray, firsts: np.ndarray, sigmas: np.ndarray
) -> np.ndarray:
    """For each object, that with the least expected error, by Mallows's Cp."""
    if not sigmas.any():
        return np.ones(len(firsts), int)
    risks = []
    for width in WIDTHS:
        errors = smooth(paths, linked, trusted, width) - paths
        misses = np.einsum("ij,ij->i", errors, errors)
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
    if norms(path - path.mean(0)).max() <= rules.outlier * sigma:
        return np.empty(0, int)
    jitter = jitter_left(width) * sigma
    stops = _spaced_by(path, max(rules.sigmas * jitter, wobble))
    if not len(stops):
        return stops
    turns = _spaced_by(path, rules.turn_sigmas * jitter)[:-1]
    is_brisk = np.diff(stops) <= rules.brisk
    is_stop = np.zeros(len(path), bool)
    is_stop[turns] = np.repeat(is_brisk, np.diff(stops))[turns]
    is_stop[stops] = True
    return np.flatnonzero(is_stop)


def winding(path: np.ndarray, short_leg: float, long_leg: float) -> float:
    """The path's length in short straight legs over that in long ones. 1 if it never gets so far."""
    short, long = (_length(path.take(_spaced_by(path, leg), axis=0)) for leg in (short_leg, long_leg))
    return max(short / long, 1.0) if long else 1.0


def _length(path: np.ndarray) -> float:
    return float(norms(np.diff(path, axis=0)).sum())


def _spaced_by(path: np.ndarray, radius: float) -> np.ndarray:
    """The first row, each that lies more than `radius` from the last such, and the last; or none."""
    is_stop = np.zeros(len(path), bool)
    _mark_stops(path, float(radius), is_stop)
    is_stop[[0, -1]] = is_stop.any()
    return np.flatnonzero(is_stop)


@compiled
def _mark_stops(path: np.ndarray, radius: float, is_stop: np.ndarray) -> None:
    last = 0
    for row in range(len(path)):
        square = 0.0
        for axis in range(path.shape[1]):
            square += (path[row, axis] - path[last, axis]) ** 2
        if np.sqrt(square) > radius:
            is_stop[row] = True
            last = row


def _penalty(width: np.ndarray | float) -> np.ndarray:
    """With this, a point has about the weight in its own smoothed value that it has in a mean of `width`."""
    return (width / np.sqrt(8)) ** 4 * np.greater(width, 1)


def _response(width: float) -> np.ndarray:
    return 1 / (1 + _penalty(width) * (2 - 2 * np.cos(_FREQUENCIES)) ** 2)
