"""The bodies that stand out from the floors of arenas in one picture, whether or not they ever move."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.arrays import MAD_TO_SIGMA
from napari_gops.detection.background.foreground import BlobParameters
from napari_gops.detection.background.model import NEIGHBOURS
from napari_gops.objects.layout import Layout

CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
THICKEST = 0.25  # of an arena's width, the most that half a body's width can be
N_SIBLINGS = 4  # arenas of one size, from which what nearly all of them show is scenery
SAME_SIZE = 0.1  # the share by which the sides of such arenas may differ
CLEAR = 6  # standard deviations of the floor's own pattern, which a body must reach
N_DECOYS = 6  # specks and bubbles that may stand out more than an arena's animals
THIN = 0.5  # of a body's half width; thinner parts are a tail, or a line of the floor that it lies on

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


def elongation_of(covariance: np.ndarray) -> np.ndarray:
    """The long axis over the short one. Blur leaves no body thinner than a pixel or two."""
    variances = np.linalg.eigvalsh(covariance) + 1
    return np.sqrt(variances[..., 1] / variances[..., 0])


def _crops(layout: Layout, margin: float) -> list[Crop]:
    """Round each arena, with a `margin` as a share of its width."""
    crops = []
    for polygon, width in zip(layout.polygons, layout.widths, strict=True):
        left, top = np.rint(polygon.min(0) - margin * width).astype(int).clip(0, np.subtract(layout.size, 1))
        right, bottom = np.rint(polygon.max(0) + margin * width).astype(int).clip(min=0) + 1
        crops.append((slice(top, bottom), slice(left, right)))
    return crops


def find_bodies(grey: np.ndarray, layout: Layout, least: float) -> dict[int, list[Body]]:
    """For each arena the darker and the brighter ones, of at least this contrast."""
    crops = _crops(layout, THICKEST)
    is_inside = layout.map.distance == 0
    floors = [
        cv2.erode(((layout.map.nearest[crop] == index) & is_inside[crop]).view(np.uint8), CROSS) > 0
        for index, crop in enumerate(crops)
    ]
    bodies: dict[int, list[Body]] = {index: [] for index in range(len(crops))}
    for sign, picture in ((-1, grey), (1, ~grey)):
        reliefs = [
            _relief(picture[crop], floor, THICKEST * width)
            for crop, floor, width in zip(crops, floors, layout.widths, strict=True)
        ]
        commons = _common(reliefs)
        for index in (index for index in bodies if floors[index].any()):
            usual = np.median(reliefs[index][floors[index]])
            pattern = MAD_TO_SIGMA * np.median(np.abs(reliefs[index][floors[index]] - usual))
            relief = cv2.subtract(reliefs[index], np.maximum(commons[index], np.uint8(usual)))
            shade = np.median(picture[crops[index]][floors[index]])
            count = (layout.per_arena or 1) + N_DECOYS
            for mask in _hills(relief, count, max(least, CLEAR * pattern)):
                look = Look.of(mask, relief)
                # The strip between a wall and a body of the other sign stands out too, and is mere floor.
                if shade - np.median(picture[crops[index]][mask]) > look.contrast / 2:
                    look = look._replace(contrast=sign * look.contrast)
                    bodies[index].append(Body(look, crops[index], mask, relief))
    return bodies


def _relief(picture: np.ndarray, floor: np.ndarray, radius: float) -> np.ndarray:
    """By how much dark things that are thinner than a disc lie below the floor.

    A thick wall is no such thing in the whole picture, and a corner is none within the floor alone.
    """
    whole = _spread(cv2.erode, _spread(cv2.dilate, picture, radius), radius)
    own = _spread(cv2.erode, _spread(cv2.dilate, picture * floor, radius) | np.uint8(255) * ~floor, radius)
    return cv2.subtract(np.minimum(whole, own), picture) * floor


def _spread(operation: Callable[..., np.ndarray], picture: np.ndarray, radius: float) -> np.ndarray:
    """With an octagon, which costs a small part of what a disc does."""
    half = max(round(radius / 2), 1)
    return operation(operation(picture, CROSS, iterations=half), NEIGHBOURS, iterations=half)


def _common(reliefs: list[np.ndarray]) -> list[np.ndarray]:
    """For each arena, what three quarters of those of the usual size show at the same place."""
    shapes = np.array([relief.shape for relief in reliefs])
    usual = np.median(shapes, axis=0).astype(int)
    is_usual = np.abs(shapes / usual - 1).max(1) < SAME_SIZE
    if is_usual.sum() < N_SIBLINGS:
        return [np.zeros_like(relief) for relief in reliefs]
    stack = [cv2.resize(reliefs[index], usual[::-1].tolist()) for index in np.flatnonzero(is_usual)]
    common = cv2.dilate(np.sort(stack, axis=0)[(len(stack) - 1) // 4], NEIGHBOURS)
    return [cv2.resize(common, own.shape[::-1]) * fits for own, fits in zip(reliefs, is_usual, strict=True)]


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
