"""Crossings of lines and stays in zones.

Both need an object to get clear of the border, so that dithering on it counts once. The time is still
that at which it crossed.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from napari_gops.analysis.paths import Paths


@dataclass(frozen=True)
class LineRules:
    clear: float = 0.5
    """Body sizes, the root of its box's area, from the line. So far over, an object has crossed."""
    settled: float = 0.15
    """So far over it has crossed too, if it stays on that side."""
    stay: float = 2.0
    """Seconds. Whoever dithers is back sooner."""


def find_crossings(
    paths: Paths, sizes: np.ndarray, seconds: np.ndarray, line: np.ndarray, rules: LineRules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each crossing: the row whose step makes it, how far along that step, and its direction.

    The direction is 1 from left to right, as seen on screen from the line's start, and −1 the other way.
    `sizes` and `seconds` are each row's body size and duration.
    """
    points, goes_on, tolerance = paths.pixels[:, :2], paths.goes_on, paths.tolerance
    rows, shares, signs = _intersections(points, goes_on, line)
    changes = ~goes_on
    changes[rows] = True
    stay = np.cumsum(changes) - changes
    margin = sizes * np.where(np.bincount(stay, seconds)[stay] >= rules.stay, rules.settled, rules.clear)
    margin = np.maximum(margin, tolerance)
    is_end = ~goes_on | ~np.roll(goes_on, 1)
    clear = np.flatnonzero(
        is_end | ~shapely.dwithin(shapely.LineString(line), shapely.points(points), margin)
    )
    stretch = np.searchsorted(clear, rows, side="right") - 1
    net = np.sign(np.bincount(stretch, signs, len(clear)))
    # An object that never gets clear must still move by more than its jitter.
    net[:-1] *= np.linalg.norm(np.diff(points[clear], axis=0), axis=1) > 2 * tolerance[clear[:-1]]
    agreeing = np.flatnonzero(signs == net[stretch])
    last = agreeing[np.diff(stretch[agreeing], append=-1) != 0]
    return rows[last], shares[last], signs[last]


def find_inside(
    points: np.ndarray, goes_on: np.ndarray, zone: np.ndarray, tolerance: np.ndarray
) -> np.ndarray:
    """Whether each row is in the zone. Within `tolerance` of its edge, sides change at most once."""
    polygon = shapely.make_valid(shapely.Polygon(zone))
    reach = tolerance.max(initial=0)
    nearby = np.flatnonzero(
        (points[:, 0] >= zone[:, 0].min() - reach) & (points[:, 0] <= zone[:, 0].max() + reach)
    )
    nearby = nearby[
        (points[nearby, 1] >= zone[:, 1].min() - reach) & (points[nearby, 1] <= zone[:, 1].max() + reach)
    ]
    inside, is_near = np.zeros((2, len(points)), bool)
    inside[nearby] = shapely.contains_xy(polygon, *points[nearby].T)
    is_near[nearby] = shapely.dwithin(
        shapely.LinearRing(zone), shapely.points(points[nearby]), tolerance[nearby]
    )
    clear = np.flatnonzero(~(is_near & goes_on & np.roll(goes_on, 1)))
    for gap in np.flatnonzero(np.diff(clear) > 1):
        before, after = clear[gap], clear[gap + 1]
        # As many frames as it was found on the side that it came from stay on that side.
        switch = before + np.count_nonzero(inside[before:after] == inside[before])
        inside[before:switch], inside[switch:after] = inside[before], inside[after]
    return inside


def entering(inside: np.ndarray, goes_on: np.ndarray) -> np.ndarray:
    """The rows at which a stay begins."""
    return inside & ~np.roll(inside & goes_on, 1)


def _intersections(
    points: np.ndarray, goes_on: np.ndarray, line: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    found = []
    for start, end in pairwise(line):
        along, offsets = end - start, points - start
        side = along[0] * offsets[:, 1] - along[1] * offsets[:, 0]
        rows = np.flatnonzero(goes_on & ((side > 0) != (np.roll(side, -1) > 0)))
        shares = side[rows] / (side[rows] - side[rows + 1])
        reach = (offsets[rows] + shares[:, None] * (offsets[rows + 1] - offsets[rows])) @ along
        on_it = (reach >= 0) & (reach < along @ along)
        found.append((rows[on_it], shares[on_it], np.where(side[rows + 1] > 0, 1, -1)[on_it]))
    rows, shares, signs = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((shares, rows))
    return rows[order], shares[order], signs[order]
