"""Telling a path from its jitter. Paths lie end to end, and `linked` says which rows lead to the next."""

from dataclasses import dataclass
from functools import cache
from math import dist

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import median_filter

MAD_TO_SIGMA = 1.4826
WIDTHS = (1, 2, 3, 5, 8, 12, 20, 30)  # frames; the smoothings that are tried
BRIDGING = 1e-6  # a penalty that moves no trusted row, and yet outweighs one that is not
_FREQUENCIES = np.linspace(0, np.pi, 4096)


@dataclass(frozen=True)
class JitterRules:
    sigmas: float = 8
    """A move counts once it is this many σ of the jitter long. Jitter then lengthens it by under 2%."""
    body_share: float = 0.05
    """And this share of the body's size, since an outline wobbles as an animal breathes or grooms."""
    pixels: float = 0.75
    """And this many pixels, since one more row of pixels moves a centre by half of one."""
    brisk: int = 10
    """Frames. An object that gets so far within this many is under way, and its lesser turns count too."""
    prior_rows: int = 200
    """What the other objects' jitter counts for, in judging the kind of one object's."""
    outlier: float = 3
    """In σ. A bend that is sharper is taken for a real one."""
    memory: int = 21
    """Frames, over which an outline's usual area and height are taken."""
    amiss: float = 0.1
    """An outline is not amiss unless its area is off by this share."""


def estimate_jitter(
    paths: np.ndarray, linked: np.ndarray, firsts: np.ndarray, rules: JitterRules
) -> np.ndarray:
    """Each object's σ along one axis. `firsts` are the rows at which objects begin.

    Jitter shows in a path's bends, but so does a cell's random walk, which is real. They differ in how
    one bend follows another: the correlation is −2/3 for jitter and −1/2 for a walk.
    """
    sigmas, products, powers, counts, is_bounded = np.zeros((5, len(firsts)))
    for index, (path, link) in enumerate(
        zip(*(np.split(a, firsts[1:]) for a in (paths, linked)), strict=True)
    ):
        steps = np.where(link[:-1, None], np.diff(path, axis=0), np.nan)
        bends = np.diff(steps, axis=0)
        if not np.isfinite(pairs := bends[1:] + bends[:-1]).any():
            continue
        spread = MAD_TO_SIGMA * np.nanmedian(np.abs(bends))
        if spread == 0:
            continue
        bends = np.where(np.abs(bends) <= 2 * rules.outlier * spread, bends / spread, np.nan)
        pairs = bends[1:] * bends[:-1]
        sigmas[index], counts[index] = spread / np.sqrt(6), np.isfinite(pairs).sum()
        products[index] = np.nansum(pairs)
        powers[index] = np.nansum((bends[1:] ** 2 + bends[:-1] ** 2) / 2 + 0 * pairs)
        # Steps that undo each other go nowhere, which a short path shows better than its bends.
        is_bounded[index] = np.nansum(steps[1:] * steps[:-1]) < -np.nansum(steps**2) / 4
    prior = min(1, rules.prior_rows / max(counts.sum(), 1))
    correlation = (products + prior * products.sum()) / np.maximum(powers + prior * powers.sum(), 1e-12)
    return sigmas * ((correlation < -(2 / 3 + 1 / 2) / 2) | (is_bounded > 0))


def outline_jitter(area: np.ndarray, rules: JitterRules) -> tuple[float, np.ndarray]:
    """The σ that one object's wavering outline gives its centre, and the rows in which the outline is amiss.

    A piece that is gained or lost at the rim moves the centre by its share of the area, times the radius.
    """
    usual = median_filter(np.nan_to_num(area), rules.memory, mode="mirror")
    shares = np.nan_to_num(np.abs(area - usual) / np.maximum(usual, 1))
    spread = MAD_TO_SIGMA * np.median(shares)
    is_amiss = shares > max(rules.outlier * spread, rules.amiss)
    return float(spread * np.sqrt(np.median(usual) / np.pi / 2)), is_amiss


def smooth(
    paths: np.ndarray, linked: np.ndarray, trusted: np.ndarray, widths: np.ndarray | int
) -> np.ndarray:
    """Whittaker's smoother, which keeps a steady course, and bridges rows that are not `trusted`."""
    if len(paths) < 3:
        return paths
    penalty = (_penalty(widths) + BRIDGING * np.ones(len(paths)))[:-2]
    penalty = penalty * (linked[:-2] & linked[1:-1])
    weights, bands = np.where(trusted, 1, BRIDGING**2), np.zeros((3, len(paths)))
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


def waypoints(path: np.ndarray, jitter: float, wobble: float, rules: JitterRules) -> np.ndarray:
    """The rows between which an object is taken to go straight. None if it never leaves its place.

    A move must be longer than the `jitter` and, unless the object is under way, than its outline's `wobble`.
    """
    stops = _spaced_by(path, max(jitter, wobble))
    if wobble <= jitter or not len(stops):
        return stops
    turns = _spaced_by(path, jitter)[:-1]
    is_brisk = np.diff(stops) <= rules.brisk
    return np.union1d(stops, turns[is_brisk[np.searchsorted(stops, turns, "right") - 1]])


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
