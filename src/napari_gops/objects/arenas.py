"""Wells, chambers and fields: their names, their sizes and what lies in each."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_gops.objects.table import Objects
from napari_gops.objects.transforms import moved

Arenas = Mapping[str, ArrayLike]
"""Polygons by name, as x and y in pixels."""
OUTSIDE = -1
ELLIPSE_CORNERS = 96  # the polygon's area is then within 0.1% of the ellipse's
GRID = 0.75  # the share of a grid's places, or of its directions, that arenas must keep to
MOST_TURN = np.radians(25)  # arenas on a steeper line are staggered, and not a turned row
SEAM = 0.02  # pixels between arenas that touch, so that rounding their corners makes no overlap
N_VOTES = 64  # rows, spread over an object's life, that decide which arena is its own


def arena_at(points: np.ndarray, arenas: Arenas, reach: float = 0.0) -> np.ndarray:
    """For each point, the index of the arena that holds it, or of the nearest within `reach` pixels."""
    tree = shapely.STRtree([shapely.make_valid(shapely.Polygon(polygon)) for polygon in arenas.values()])
    found, nearest = tree.query_nearest(
        shapely.points(points[:, :2]), max(reach, np.finfo(np.float32).eps), all_matches=False
    )
    index = np.full(len(points), OUTSIDE)
    index[found] = nearest
    return index


def arenas_of_objects(objects: Objects, arenas: Arenas, poses: np.ndarray | None = None) -> dict[int, str]:
    """The arena in which each object spends most of its time. One that leans on a wall is still inside.

    After a knock, the (F, 3, 3) `poses` take the arenas to each frame.
    """
    objects = objects.without_background()
    firsts = np.flatnonzero(np.diff(objects.motion, prepend=-1))
    motions, counts = objects.motion[firsts], np.diff(firsts, append=len(objects))
    if not len(motions):
        return {}
    rows = (firsts[:, None] + np.linspace(0, counts - 1, N_VOTES, axis=1).astype(int)).ravel()
    reach = float(np.median(objects.box[rows, 2:] - objects.box[rows, :2]))
    places = objects.position[rows]
    if poses is not None:
        places = moved(np.linalg.inv(poses[objects.frame[rows]]), places)
    votes = arena_at(places, arenas, reach).reshape(len(motions), N_VOTES)
    names = list(arenas)
    return {
        motion: names[np.bincount(own[own != OUTSIDE]).argmax()]
        for motion, own in zip(motions.tolist(), votes, strict=True)
        if np.any(own != OUTSIDE)
    }


def long_side(polygon: np.ndarray) -> float:
    """That of the smallest rectangle round it, at any angle. For a circle it is the diameter."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.MultiPoint(polygon)))
    return float(np.linalg.norm(np.diff(corners, axis=0), axis=1).max(initial=0))


def home_of(points: ArrayLike, arenas: Arenas) -> str:
    """The arena that a zone or line was drawn in, or else the nearest."""
    points = np.asarray(points, float)
    middle = (points.min(0) + points.max(0)) / 2
    return list(arenas)[arena_at(middle[None], arenas, np.inf)[0]]


def carried(points: ArrayLike, source: ArrayLike, target: ArrayLike) -> np.ndarray:
    """From their place within the box of one arena to the same place within another's."""
    source = np.asarray(source, float)
    target = np.asarray(target, float)
    shares = (np.asarray(points, float) - source.min(0)) / np.ptp(source, axis=0)
    return target.min(0) + shares * np.ptp(target, axis=0)


def repeated_in(arenas: Arenas, points: ArrayLike) -> dict[str, np.ndarray]:
    """A zone or line that was drawn in one arena, in each."""
    home = arenas[home_of(points, arenas)]
    return {name: carried(points, home, polygon) for name, polygon in arenas.items()}


def ellipse(centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """As a polygon. The rows of `axes` are its two half axes."""
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)
    return centre + np.c_[np.cos(angles), np.sin(angles)] @ axes


def kept_apart(polygons: Sequence[np.ndarray], picture: shapely.Polygon) -> list[np.ndarray]:
    """Each within the picture, and without what an earlier one covers."""
    shapes = [shapely.Polygon(polygon).buffer(0) for polygon in polygons]
    tree = shapely.STRtree(shapes)
    kept = []
    for index, (polygon, shape) in enumerate(zip(polygons, shapes, strict=True)):
        earlier = [shapes[other] for other in tree.query(shape, "intersects") if other < index]
        if earlier or not picture.covers(shape) or not shapely.Polygon(polygon).is_valid:
            parts = shapely.get_parts((shape & picture) - shapely.union_all(earlier).buffer(SEAM))
            if not shapely.area(parts).any():
                continue
            polygon = shapely.get_coordinates(parts[shapely.area(parts).argmax()].exterior)[:-1]
        kept.append(polygon.round(2))
    return kept


def in_reading_order(polygons: Sequence[ArrayLike]) -> dict[str, np.ndarray]:
    """With a letter for each row from the top, and a number for each column from the left.

    The rows may be turned. Where they share their columns, a missing arena leaves its name unused.
    """
    shapes = [np.asarray(polygon, float) for polygon in polygons]
    if not shapes:
        return {}
    turn = _upright(np.array([(shape.min(0) + shape.max(0)) / 2 for shape in shapes]))
    low, high = np.array([((shape @ turn).min(0), (shape @ turn).max(0)) for shape in shapes]).swapaxes(0, 1)
    x, y = (low + high).T / 2
    width, height = np.median(high - low, axis=0)
    rows = _bands(y, height / 2)
    columns = _bands(x, width / 2)
    is_grid = columns.max() + 1 == np.bincount(rows).max() or len(x) >= GRID * (rows.max() + 1) * (
        columns.max() + 1
    )
    if not is_grid or len(set(zip(rows, columns, strict=True))) < len(shapes):
        for row in range(rows.max() + 1):
            columns[rows == row] = np.argsort(np.argsort(x[rows == row]))
    return {arena_name(rows[index], columns[index]): shapes[index] for index in np.lexsort((columns, rows))}


def _upright(centres: np.ndarray) -> np.ndarray:
    """The (2, 2) turn that levels the rows, if the ways to the nearest neighbours agree on one."""
    ways = (centres[None] - centres[:, None]) @ (1, 1j)
    ways = np.take_along_axis(ways, np.argsort(np.abs(ways), axis=1)[:, 1:2], axis=1)
    # Four times the angle is the same along rows and columns, either way.
    common = np.exp(4j * np.angle(ways)).sum() / len(centres)
    angle = np.angle(common) / 4 if abs(common) > GRID else 0.0
    angle = angle if abs(angle) < MOST_TURN else 0.0
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _bands(values: np.ndarray, gap: float) -> np.ndarray:
    """For each value, the number of its group, counting up wherever they lie more than `gap` apart."""
    order = np.argsort(values)
    return np.r_[0, np.cumsum(np.diff(values[order]) > gap)][np.argsort(order)]


def arena_name(row: int, column: int) -> str:
    """As on a plate. Both count from 0, and row Z is followed by AA."""
    letters = chr(ord("A") + row // 26 - 1) * int(row >= 26) + chr(ord("A") + row % 26)
    return f"{letters}{column + 1}"


def arena_grid(
    box: Sequence[float], n_rows: int, n_columns: int, *, is_round: bool = False
) -> dict[str, np.ndarray]:
    """Equal arenas that fill a box, by name.

    Parameters
    ----------
    box : four numbers
        The left, top, right and bottom edges of the whole grid, in pixels.
    n_rows, n_columns : int
    is_round : bool, optional
        Whether each arena is the ellipse inside its rectangle.
    """
    left, top, right, bottom = box
    if min(n_rows, n_columns) < 1 or right <= left or bottom <= top:
        raise ValueError("A grid needs a row, a column and a box as left, top, right and bottom.")
    sides = np.array([(right - left) / n_columns, (bottom - top) / n_rows])
    shape = ellipse(np.zeros(2), np.eye(2)) if is_round else np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return {
        arena_name(row, column): ((left, top) + sides * ((column + 0.5, row + 0.5) + shape / 2)).round(2)
        for row in range(n_rows)
        for column in range(n_columns)
    }
