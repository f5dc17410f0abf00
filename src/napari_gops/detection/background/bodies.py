"""The bodies that stand out from the floors of arenas in one picture, whether or not they ever move."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.arrays import MAD_TO_SIGMA
from napari_gops.detection.arenas.shapes import is_regular, traced
from napari_gops.detection.background.foreground import BlobParameters
from napari_gops.detection.background.model import NEIGHBOURS
from napari_gops.objects.layout import FRACTION_BITS, Layout

CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
THICKEST = 0.25  # of an arena's width, the most that half a body's width can be
WALL = 10  # grey levels across three pixels; a gentler slope is the floor's own shading
LOPSIDED = 20  # grey levels between the sides of a floor's rim, from which one may lie on the wall
LOOSE = 0.3, 0.88  # the least and the most of a loosely drawn arena that its true floor fills
ASIDE = 0.15  # of its width, the most by which that floor lies off its centre
SQUARE = 0.93  # of the rectangle round a floor, from which it is that rectangle
CLEAR = 6  # standard deviations of the floor's own pattern, which a body must reach
N_DECOYS = 6  # specks and bubbles that may stand out more than an arena's animals
THIN = 0.5  # of a body's half width; thinner parts are a tail, or a line of the floor that it lies on
NOTCH = 2.5  # a body that blends into its wall stands out by up to so many times what a top-hat shows
N_SECTORS = 10  # of a floor; three are more than twice as long as an animal, and see one side of the wall

Crop = tuple[slice, slice]


class Look(NamedTuple):
    area: float
    contrast: float
    """In grey levels, negative if darker than the floor."""
    elongation: float

    @classmethod
    def of(cls, mask: np.ndarray, difference: np.ndarray) -> "Look":
        moments = cv2.moments(mask.view(np.uint8), True)
        covariance = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
        values = difference[mask].astype(float)
        return cls(
            len(values),
            values @ values / max(values.sum(), 1),
            float(elongation_of(covariance / len(values))),
        )

    @property
    def mass(self) -> float:
        return self.area * self.contrast**2


class Body(NamedTuple):
    look: Look
    crop: Crop
    """Round its arena."""
    mask: np.ndarray
    relief: np.ndarray
    """By how much each pixel of the crop stands out from the floor, on the body's side of it."""
    is_at_wall: bool


def elongation_of(covariance: np.ndarray) -> np.ndarray:
    """The long axis over the short one. Blur leaves no body thinner than a pixel or two."""
    variances = np.linalg.eigvalsh(covariance) + 1
    return np.sqrt(variances[..., 1] / variances[..., 0])


def find_bodies(grey: np.ndarray, layout: Layout, arena: int, least: float) -> list[Body]:
    """The darker and the brighter ones in one arena, of at least this contrast."""
    radius = THICKEST * layout.widths[arena]
    polygon = layout.polygons[arena]
    left, top = np.rint(polygon.min(0) - radius).astype(int).clip(0, np.subtract(layout.size, 1))
    right, bottom = np.rint(polygon.max(0) + radius).astype(int).clip(min=0) + 1
    crop = slice(top, bottom), slice(left, right)
    inside = (layout.map.nearest[crop] == arena) & (layout.map.distance[crop] == 0)
    floor = cv2.erode(inside.view(np.uint8), CROSS) > 0
    if not floor.any():
        return []
    grey = grey[crop]
    count = (layout.per_arena or 1) + N_DECOYS
    floor = _true_floor(grey, floor, polygon - (left, top))
    rim = floor & (cv2.erode(floor.view(np.uint8), NEIGHBOURS) == 0)
    ring = _rings(floor)
    sector = _sectors(floor)
    is_outer = floor & (ring < ring.max())
    bodies = []
    for sign, picture in ((-1, grey), (1, ~grey)):
        relief = _relief(picture, floor, radius)
        usual = _medians(relief, ring)
        pattern = MAD_TO_SIGMA * np.median(cv2.absdiff(relief, usual)[floor])
        below = cv2.subtract(_medians(picture, ring, sector), picture) * is_outer
        relief = _deepened(cv2.subtract(relief, usual), below)
        for mask in _hills(relief, count, max(least, CLEAR * pattern)):
            look = Look.of(mask, relief)
            bodies.append(
                Body(look._replace(contrast=sign * look.contrast), crop, mask, relief, bool(rim[mask].any()))
            )
    return bodies


def _rings(floor: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the edge, since a wall or a meniscus shades the floor all round."""
    depth = cv2.distanceTransform(np.pad(floor, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    # The middle is taken as one, since a body could fill its innermost rings.
    return np.rint(depth.clip(max=depth.max() / 2)).astype(int)


def _sectors(floor: np.ndarray) -> np.ndarray:
    """Each pixel's direction from the floor's centre, from 0 to `N_SECTORS` − 1."""
    offsets = np.indices(floor.shape) - np.argwhere(floor).mean(0)[:, None, None]
    turns = np.arctan2(offsets[0], offsets[1]) / (2 * np.pi)
    return np.floor(turns * N_SECTORS).astype(int) % N_SECTORS


def _medians(picture: np.ndarray, ring: np.ndarray, sector: np.ndarray | int = 0) -> np.ndarray:
    """For each pixel, the median of its ring, in its own sector and in the one to each side."""
    shape = ring.max() + 1, np.max(sector) + 1, 256
    cells = (ring * shape[1] + sector) * 256 + picture
    below = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape).cumsum(2)
    below = below + np.roll(below, 1, axis=1) + np.roll(below, -1, axis=1)
    return np.argmax(2 * below >= below[..., -1:], axis=2).astype(np.uint8)[ring, sector]


def _true_floor(grey: np.ndarray, floor: np.ndarray, polygon: np.ndarray) -> np.ndarray:
    """An arena that is drawn loosely or aside takes in some of its wall, which would pass for a body."""
    inner = _within_walls(grey, floor)
    if inner is not floor:
        polygon = cv2.convexHull(cv2.findNonZero(inner.view(np.uint8)))[:, 0]
    else:
        rim = _rings(floor) == 1
        if not rim.any() or np.ptp(_medians(grey, rim.astype(int), _sectors(floor))[rim]) < LOPSIDED:
            return floor
    # A clean shape restores what a body at the wall has cut from the plain part of the floor.
    if len(polygon) < 3 or not is_regular(edge := traced(grey.astype(np.float32), polygon)):
        return inner
    corners = np.rint(edge * 2**FRACTION_BITS).astype(np.int32)
    inside = cv2.erode(cv2.fillPoly(np.zeros_like(grey), [corners], [1], shift=FRACTION_BITS), CROSS) > 0
    return inside if inside.any() else inner


def _within_walls(grey: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The plain part of a floor that takes in its walls all round, as a grid's does. Else `floor` itself."""
    slope = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURS)
    level = max(cv2.threshold(slope[floor], 0, 1, cv2.THRESH_OTSU)[0], WALL)
    plain = (floor & (slope <= level)).view(np.uint8)
    count, patches, stats, centres = cv2.connectedComponentsWithStats(plain, connectivity=4)
    if count < 2:
        return floor
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    hull = cv2.convexHull(cv2.findNonZero((patches == largest).view(np.uint8)))
    box = cv2.boxPoints(cv2.minAreaRect(hull))
    if cv2.contourArea(hull) > SQUARE * cv2.contourArea(box):  # an animal may fill a corner
        hull = np.rint(box).astype(np.int32)
    inner = floor & (cv2.dilate(cv2.fillConvexPoly(np.zeros_like(plain), hull, [1]), CROSS) > 0)
    # The light half of a box is enclosed too, but lies to one side.
    aside = np.linalg.norm(centres[largest] - np.argwhere(floor).mean(0)[::-1]) / np.sqrt(floor.sum())
    return inner if LOOSE[0] < inner.sum() / floor.sum() < LOOSE[1] and aside < ASIDE else floor


def _relief(picture: np.ndarray, floor: np.ndarray, radius: float) -> np.ndarray:
    """By how much dark things that are thinner than a disc lie below the floor.

    A thick wall is no such thing in the whole picture, and a corner is none within the floor alone. The
    strip between a bright body and a bright wall is none, since it has the floor's usual shade.
    """
    whole = _spread(cv2.erode, _spread(cv2.dilate, picture, radius), radius)
    own = _spread(cv2.erode, _spread(cv2.dilate, picture * floor, radius) | np.uint8(255) * ~floor, radius)
    below = cv2.subtract(np.full_like(picture, np.median(picture[floor])), picture)
    return np.minimum(cv2.subtract(np.minimum(whole, own), picture), cv2.add(below, below)) * floor


def _deepened(relief: np.ndarray, below: np.ndarray) -> np.ndarray:
    """A disc reaches far into the notch that a body makes in its wall, and so leaves it little relief.

    What has some is therefore measured by how far it lies `below` the floor along the wall beside it.
    """
    most = cv2.convertScaleAbs(cv2.dilate(relief, NEIGHBOURS), alpha=NOTCH)
    return np.maximum(relief, np.minimum(below, most))


def _spread(operation: Callable[..., np.ndarray], picture: np.ndarray, radius: float) -> np.ndarray:
    """With an octagon, which costs a small part of what a disc does."""
    half = max(round(radius / 2), 1)
    return operation(operation(picture, CROSS, iterations=half), NEIGHBOURS, iterations=half)


def _hills(relief: np.ndarray, count: int, least: float) -> list[np.ndarray]:
    """The masks round the highest points, outlined as subtraction would."""
    rest = cv2.morphologyEx(relief, cv2.MORPH_OPEN, CROSS)
    masks = []
    for _ in range(count):
        y, x = np.unravel_index(rest.argmax(), rest.shape)
        if rest[y, x] < least:
            break
        patches = cv2.connectedComponents((rest > BlobParameters.outline * rest[y, x]).view(np.uint8))[1]
        hill = (patches == patches[y, x]).view(np.uint8)
        depth = cv2.distanceTransform(hill, cv2.DIST_L2, 3).max()
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * int(THIN * depth) + 1,) * 2)
        masks.append(cv2.morphologyEx(hill, cv2.MORPH_OPEN, disc) > 0)
        rest[cv2.dilate(hill, NEIGHBOURS, iterations=2) > 0] = 0
    return [mask for mask in masks if mask.any()]
