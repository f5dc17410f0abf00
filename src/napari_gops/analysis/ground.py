"""The homography from the picture to a flat ground, and whether the points that were given fix one."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.motion.analysis_settings import MIN_GROUND_POINTS

CLICK_ERROR = 4  # pixels by which two clicks on one spot may differ
THIN = 0.01  # points lie on a line if they stray from it by this share of the odd one's distance,
NEARLY_THIN = 0.1  # or by this share both in the picture and on the ground, since perspective thins only one
LENS_ERROR = 0.015  # of the points' extent, by which a lens may bend the picture from a plane's view
MOST_PAIRED = 30  # points; with more, trying every exchange of two takes too long


class GroundFit(NamedTuple):
    matrix: np.ndarray
    """(3, 3) from pixels to the ground, signed so that the ground has positive depth."""
    residuals: np.ndarray
    """How far it puts each point from its true place, in the ground's unit."""


def fit_ground(seen: np.ndarray, true: np.ndarray) -> GroundFit:
    """From (N, 2) points of the picture and their true places. Raises `ValueError` if they fix no plane."""
    if line := _all_but_one_in_line(seen, true):
        raise ValueError(
            f"The ground's points {_listed(line)} lie on one line, or nearly, "
            "so they fix no plane. Give four of which no three do, such as the corners of a rectangle."
        )
    tolerance = max(CLICK_ERROR, LENS_ERROR * float(np.linalg.norm(np.ptp(seen, axis=0))))
    view = _view(seen, true)
    if view is None or _misses(view, seen, true).max() > tolerance:
        raise ValueError(f"No view of a plane fits the ground's points. {_culprit(seen, true, tolerance)}")
    matrix = np.linalg.inv(view)
    matrix /= (seen @ matrix[2, :2] + matrix[2, 2]).mean()
    return GroundFit(matrix, _misses(matrix, true, seen))


def _all_but_one_in_line(seen: np.ndarray, true: np.ndarray) -> list[int]:
    """Those in line, if only one spot lies off it. Otherwise some four have no three in line."""
    for odd in range(len(seen)):
        is_apart = (np.linalg.norm(seen - seen[odd], axis=1) > CLICK_ERROR) & (true != true[odd]).any(1)
        others = np.flatnonzero(is_apart)
        if len(others) < MIN_GROUND_POINTS - 1:
            return list(range(len(seen)))
        width, distance = _across_line(seen[others], seen[odd])
        true_width, true_distance = _across_line(true[others], true[odd])
        is_nearly = width <= NEARLY_THIN * distance and true_width <= NEARLY_THIN * true_distance
        is_thin = width <= CLICK_ERROR or true_width <= THIN * true_distance or is_nearly
        # Points that fix a plane by themselves are only thin beside a far one.
        if is_thin and _all_but_one_in_line(seen[others], true[others]):
            return others.tolist()
    return []


def _across_line(points: np.ndarray, odd: np.ndarray) -> tuple[float, float]:
    """The points' width across the line that fits them best, and the odd point's distance from it."""
    centre = points.mean(0)
    across = np.linalg.svd(points - centre, full_matrices=False).Vh[1]
    return float(np.ptp((points - centre) @ across)), float(abs((odd - centre) @ across))


def _view(seen: np.ndarray, true: np.ndarray) -> np.ndarray | None:
    """The homography from the ground to the picture. None if it puts some points behind the camera."""
    centre = true.mean(0)
    matrix = cv2.findHomography(true - centre, seen)[0]  # centred, since OpenCV fits in float32
    if matrix is None:
        return None
    matrix[:, 2] -= matrix[:, :2] @ centre
    depths = true @ matrix[2, :2] + matrix[2, 2]
    return matrix if np.all(depths > 0) or np.all(depths < 0) else None


def _misses(matrix: np.ndarray, targets: np.ndarray, sources: np.ndarray) -> np.ndarray:
    mapped = np.c_[sources, np.ones(len(sources))] @ matrix.T
    return np.linalg.norm(mapped[:, :2] / mapped[:, 2:] - targets, axis=1)


def _worst_miss(seen: np.ndarray, true: np.ndarray) -> float:
    view = _view(seen, true)
    return np.inf if view is None else float(_misses(view, seen, true).max())


def _culprit(seen: np.ndarray, true: np.ndarray, tolerance: float) -> str:
    """The smallest change that makes the rest agree, as advice."""
    indices = np.arange(len(seen))
    exchanges = {}
    for pair in combinations(indices[:MOST_PAIRED].tolist(), 2):
        order = indices.copy()
        order[list(pair)] = pair[::-1]
        exchanges[pair] = _worst_miss(seen, true[order])
    if mending := [pair for pair, miss in exchanges.items() if miss <= tolerance]:
        pairs = ", or those of ".join(map(_listed, mending))
        return (
            "Unless one is mistyped, their true places are not in the order of the points: "
            f"exchange those of {pairs}."
        )
    if len(seen) > MIN_GROUND_POINTS + 1:  # any four fit, so five cannot outvote one
        without = [_worst_miss(seen[indices != index], true[indices != index]) for index in indices]
        if min(without) <= tolerance:
            index = int(np.argmin(without))
            x, y = seen[index]
            return (
                f"Point {index + 1}, at pixel ({x:.0f}, {y:.0f}), disagrees with the rest. Check its place."
            )
    if (view := _view(seen, true)) is None:
        return f"Check each of the points {_listed(indices)} against its true place."
    misses = _misses(view, seen, true)
    return (
        f"Point {misses.argmax() + 1} is the worst, {misses.max():.0f} pixels out. Check each against its "
        "true place, and that all lie on one flat ground."
    )


def _listed(indices: Iterable[int]) -> str:
    """Counted from 1, as the dock numbers them."""
    *others, last = (str(index + 1) for index in indices)
    return f"{', '.join(others)} and {last}"
