"""From a rough outline to a clean polygon on the floor's edge: a circle, a rectangle or a few corners."""

import cv2
import numpy as np
import shapely
from scipy.ndimage import map_coordinates

from napari_gops.arrays import N_FITS
from napari_gops.objects.arenas import ELLIPSE_CORNERS, ellipse

N_RAYS = 240  # across the outline, along each of which the edge is looked for
STEP = 0.25  # pixels along a ray
REACH = 4, 0.05  # to each side of the outline: in pixels, or as a share of the floor's width if that is more
FIRST_EDGE = 0.5  # of the steepest slope; the innermost edge with this much is the foot of the wall
TOLERANCE = 0.8, 0.006  # by which an edge may miss its shape: in pixels, or as a share of the floor's width
MOSTLY = 0.8  # of the edge, which must fit; the rest may be glare, or an animal at the wall


def slopes_across(grey: np.ndarray, polygon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rays, steps) outward slopes across a polygon and their places. NaN where a ray leaves the picture."""
    shape = shapely.Polygon(polygon)
    ring = shape.exterior
    points = shapely.get_coordinates(ring.interpolate(np.arange(N_RAYS) / N_RAYS, normalized=True))
    along = np.roll(points, -2, axis=0) - np.roll(points, 2, axis=0)
    outward = along[:, ::-1] * ((1, -1) if ring.is_ccw else (-1, 1))
    outward /= np.linalg.norm(outward, axis=1, keepdims=True).clip(min=STEP)
    reach = max(REACH[0], REACH[1] * _width(shape))
    places = points[:, None] + np.arange(-reach, reach + STEP, STEP)[:, None] * outward[:, None]
    ahead, behind = (
        map_coordinates(grey, (places + side * outward[:, None]).T[::-1], order=1, cval=np.nan).T
        for side in (0.5, -0.5)
    )
    return ahead - behind, places


def traced(grey: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """The clean polygon of the floor that a rough `outline` goes round."""
    slopes, places = slopes_across(grey, outline)
    is_seen = np.isfinite(slopes).all(1)
    edge = places[:, places.shape[1] // 2].copy()
    if is_seen.any():
        edge[is_seen] = places[is_seen, _foot_of_wall(slopes[is_seen])]
    tolerance = max(TOLERANCE[0], TOLERANCE[1] * np.sqrt(shapely.Polygon(outline).area))
    seen = edge[is_seen] if is_seen.mean() > 1 - MOSTLY else edge
    fits = [_circle(seen), _rectangle(edge), _ellipse(seen)]
    for polygon, points in zip(fits, (seen, edge, seen), strict=True):
        misses = shapely.distance(shapely.LinearRing(polygon), shapely.points(points))
        if np.quantile(misses, MOSTLY) < tolerance:
            return polygon
    return _cornered(edge, 2 * tolerance)


def is_regular(polygon: np.ndarray) -> bool:
    """Whether what `traced` gave is round or has four sides."""
    return len(polygon) in (4, ELLIPSE_CORNERS)


def _width(shape: shapely.Polygon) -> float:
    """A circle's diameter, a square's side, and twice the width of a tube or of a maze's arm."""
    return 4 * shape.area / shape.length


def _foot_of_wall(slopes: np.ndarray) -> np.ndarray:
    """The step of each ray at which the floor ends. A thin wall has a second edge beyond that."""
    usual = np.median(slopes, axis=0)
    size = np.abs(usual)
    is_peak = (size >= np.r_[np.inf, size[:-1]]) & (size >= np.r_[size[1:], 0])
    is_edge = is_peak & (size >= FIRST_EDGE * size.max())
    first = int(np.argmax(is_edge) if is_edge.any() else np.argmax(size))
    nearness = np.exp(-0.5 * np.square((np.arange(len(usual)) - first) * STEP / REACH[0]))
    return np.argmax(slopes * np.sign(usual[first]) * nearness, axis=1)


def _circle(points: np.ndarray) -> np.ndarray:
    """By least squares, again and again on the points that fit best."""
    near = points
    for _ in range(N_FITS):
        centre = np.linalg.lstsq(np.c_[2 * near, np.ones(len(near))], np.square(near).sum(1))[0][:2]
        radii = np.linalg.norm(points - centre, axis=1)
        misses = np.abs(radii - np.median(radii))
        near = points[misses <= np.quantile(misses, MOSTLY)]
    return ellipse(centre, np.median(radii) * np.eye(2))


def _ellipse(points: np.ndarray) -> np.ndarray:
    centre, sides, angle = cv2.fitEllipseDirect(points.astype(np.float32))
    return ellipse(np.array(centre), np.array(sides)[:, None] / 2 * _axes(np.radians(angle)))


def _axes(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _rectangle(points: np.ndarray) -> np.ndarray:
    """Each side lies at the median of the points that are nearest to it."""
    angle = np.radians(cv2.minAreaRect(points.astype(np.float32))[2])
    for _ in range(N_FITS):
        axes = _axes(angle)
        turned = points @ axes.T
        both = np.tile(turned, 2)
        side = np.abs(both - np.r_[turned.min(0), turned.max(0)]).argmin(1)
        limits = np.array([np.median(both[side == each, each]) if each in side else 0 for each in range(4)])
        misses = both[np.arange(len(side)), side] - limits[side]
        centred = turned - turned.mean(0)
        levers = np.where(side % 2, centred[:, 0], -centred[:, 1])
        weights = levers / (1 + np.square(misses / TOLERANCE[0]))
        angle += weights @ misses / (weights @ levers)
    return limits[[[0, 1], [2, 1], [2, 3], [0, 3]]] @ axes


def _cornered(points: np.ndarray, tolerance: float) -> np.ndarray:
    """Few corners. Blur rounds them off, so each is put where the lines through its two sides meet."""
    points = points.astype(np.float32)
    corners = cv2.approxPolyDP(points, tolerance, True)[:, 0]
    rows = np.sort([np.linalg.norm(points - corner, axis=1).argmin() for corner in corners])
    lines = []
    for start, stop in zip(rows, np.r_[rows[1:], rows[0] + len(points)], strict=True):
        side = points.take(range(start, stop + 1), axis=0, mode="wrap")
        dx, dy, x, y = cv2.fitLine(side[1:-1] if len(side) > 4 else side, cv2.DIST_HUBER, 0, 0.01, 0.01)[:, 0]
        lines.append((dy, -dx, dx * y - dy * x))
    meetings = np.cross(np.roll(lines, 1, axis=0), lines)
    with np.errstate(divide="ignore", invalid="ignore"):
        sharp = meetings[:, :2] / meetings[:, 2:]
    spacing = shapely.LinearRing(points).length / len(points)
    is_near = np.linalg.norm(sharp - points[rows], axis=1) < 2 * max(tolerance, spacing)
    return np.where(is_near[:, None], sharp, points[rows]).astype(float)
