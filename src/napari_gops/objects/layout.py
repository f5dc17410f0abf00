"""A clip's arenas in the pixels of some picture of it, and how many animals each holds.

OpenCV is imported where it is used, since labels without arenas are tracked without it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

FRACTION_BITS = 4  # of a corner's place, as OpenCV takes it


class ArenaMap(NamedTuple):
    nearest: np.ndarray
    """(H, W) the index of the arena that holds each pixel, or else of the nearest."""
    distance: np.ndarray
    """(H, W) pixels to that arena. 0 inside."""

    def at(self, points: np.ndarray) -> Self:
        """Both values for (N, 2 or 3) points."""
        x, y = np.rint(points[:, :2]).astype(int).clip(0, np.subtract(self.nearest.shape[::-1], 1)).T
        return type(self)(self.nearest[y, x], self.distance[y, x])


@dataclass(frozen=True, eq=False)
class Layout:
    names: tuple[str, ...]
    polygons: tuple[np.ndarray, ...]
    size: tuple[int, int]
    """Of the picture."""
    per_arena: int | None

    def moved(self, transform: np.ndarray, size: tuple[int, int] | None = None) -> Self:
        """Under a (2, 3) transform, perhaps into a picture of another size."""
        polygons = tuple(polygon @ transform[:, :2].T + transform[:, 2] for polygon in self.polygons)
        return replace(self, polygons=polygons, size=size or self.size)

    def resized(self, size: tuple[int, int]) -> Self:
        zoom = np.divide(size, self.size)
        return self.moved(np.c_[np.diag(zoom), (zoom - 1) / 2], size)

    @cached_property
    def widths(self) -> np.ndarray:
        """Four areas over a perimeter: a circle's diameter, a square's side, or twice a tube's width."""
        import cv2

        outlines = [polygon.astype(np.float32) for polygon in self.polygons]
        return np.array([4 * cv2.contourArea(each) / cv2.arcLength(each, True) for each in outlines])

    @cached_property
    def map(self) -> ArenaMap:
        import cv2

        painted = np.zeros(self.size[::-1], np.int32)
        for number, polygon in enumerate(self.polygons, 1):
            corners = np.rint(polygon * 2**FRACTION_BITS).astype(np.int32)
            cv2.fillPoly(painted, [corners], [number], shift=FRACTION_BITS)
        is_outside = painted == 0
        distance, pixel = cv2.distanceTransformWithLabels(
            is_outside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
        )
        # The labels count the pixels inside, from 1 and in the order of reading.
        return ArenaMap(np.r_[0, painted[~is_outside] - 1][pixel], distance)
