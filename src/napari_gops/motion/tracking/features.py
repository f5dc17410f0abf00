"""Where to start new tracks: one in each cell of a grid that has lost its own."""

import cv2
import numpy as np

from napari_gops.motion.frames import Size
from napari_gops.motion.points import pixels_of

MIN_CELL = 4  # pixels; closer features would share nearly all of their patch
MOST_PER_CELL = 2  # tracks pile up at the edge of an object that covers them
# The smaller eigenvalue of the gradients, in OpenCV's units: a slope of about a grey level a pixel.
# It is low on purpose, since smooth and blurred objects need tracks most.
MIN_CORNERNESS = 2e-5
AMPLE_CORNERNESS = 2e-3  # more than this tracks no better
CORNER_PATCH = 7
SOBEL_GAIN = 4 * 255  # by which OpenCV divides gradients, for those units
FAINT_EDGE = 10  # grey levels
BLACK = 24  # the brightest grey level of a black bar after compression


class FeatureGrid:
    """Keeps about `n_features` points spread evenly over frames of one size."""

    def __init__(self, size: Size, n_features: int) -> None:
        width, height = size
        self._cell = min(max(MIN_CELL, round(np.sqrt(width * height / n_features))), width, height)
        self._shape = height // self._cell, width // self._cell

    def crowded(self, points: np.ndarray) -> np.ndarray:
        """Which points, given oldest first, share their cell with enough older ones."""
        cells = self._cells(points)
        order = np.argsort(cells.astype(np.min_scalar_type(cells.max(initial=0))), kind="stable")  # by radix
        ranked = cells[order]
        crowded = np.zeros(len(points), bool)
        crowded[order[MOST_PER_CELL:]] = ranked[MOST_PER_CELL:] == ranked[:-MOST_PER_CELL]
        return crowded

    def replenish(self, grey: np.ndarray, points: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """A new point for each empty cell that has texture, away from `points` and where `allowed` is 1.

        It lies near a corner but on no edge: a point on an outline would belong to neither side.
        """
        cell, (n_rows, n_columns) = self._cell, self._shape
        empty = np.bincount(self._cells(points), minlength=n_rows * n_columns) == 0
        rows, columns = np.divmod(np.flatnonzero(empty), n_columns)
        taken = np.zeros(grey.shape, np.uint8)
        taken[pixels_of(points)] = 1
        free = allowed > cv2.dilate(taken, np.ones((cell | 1, cell | 1), np.uint8))
        return best_corners(grey, free, np.column_stack([columns, rows]) * cell, cell)

    def _cells(self, points: np.ndarray) -> np.ndarray:
        y, x = pixels_of(points)
        n_rows, n_columns = self._shape
        return np.minimum(y // self._cell, n_rows - 1) * n_columns + np.minimum(
            x // self._cell, n_columns - 1
        )


def best_corners(grey: np.ndarray, free: np.ndarray, cells: np.ndarray, side: int) -> np.ndarray:
    """The x and y of the best `free` pixel in each square that has one. `cells` are their first pixels."""
    down, across = np.divmod(np.arange(side * side), side)
    pixels = (cells[:, 1:] + down) * grey.shape[1] + cells[:, :1] + across
    cornerness = _cornerness(grey, pixels)
    edge = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).take(pixels)
    merit = np.sqrt(np.sqrt(cornerness.clip(0, AMPLE_CORNERNESS))) / (edge + np.float32(FAINT_EDGE))
    merit *= free.take(pixels) & (cornerness > MIN_CORNERNESS)
    best = merit.argmax(1)
    corners = cells + np.column_stack([across[best], down[best]])
    return corners[merit.any(1)].astype(np.float32)


def _cornerness(grey: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """`cv2.cornerMinEigenVal` at these flat indices. Sums of integers take a quarter of its time."""
    dx, dy = (cv2.Sobel(grey, cv2.CV_16S, *order).astype(np.int32) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (
        cv2.boxFilter(product, -1, (CORNER_PATCH,) * 2, normalize=False).take(pixels).astype(np.float32)
        for product in (dx * dx, dx * dy, dy * dy)
    )
    return (xx + yy - np.sqrt((xx - yy) ** 2 + 4 * xy**2)) / (2 * (SOBEL_GAIN * CORNER_PATCH) ** 2)


def picture_area(grey: np.ndarray, margin: int) -> np.ndarray:
    """1 where a patch lies inside the frame and clear of black bars, whose edges seem to stand still."""
    top, bottom = _between_bars(grey)
    left, right = _between_bars(grey.T)
    area = np.zeros_like(grey)
    area[top + margin : max(bottom - margin, 0), left + margin : max(right - margin, 0)] = 1
    return area


def _between_bars(grey: np.ndarray) -> tuple[int, int]:
    """The range of rows between two bars. Bars end in a straight edge, and a dark backdrop does not."""
    if grey[0].max() > BLACK:
        return 0, len(grey)
    lit = np.flatnonzero(grey.max(axis=1) > BLACK)
    if lit.size < 3 or (grey[[lit[1], lit[-2]]] > BLACK).mean() < 0.5:
        return 0, len(grey)
    return int(lit[0]), int(lit[-1]) + 1
