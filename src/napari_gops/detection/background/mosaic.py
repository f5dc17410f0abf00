"""The busy parts of some frames in one small picture, so that an empty floor costs almost nothing."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_gops.arrays import ranges
from napari_gops.compiled import compiled
from napari_gops.detection.background.run_lengths import Foreground, copy_runs

STRONG = 2  # the grade of a pixel, where a weak one has 1; a stretch is kept if it holds a strong one


class Graded(NamedTuple):
    """(H, W) uint8 each. A pixel's grade is the number of thresholds that its residual exceeds."""

    residual: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Mosaic:
    """Bands of rows, one below the other, each without its idle columns.

    Pixels keep their order, and all that lies within `margin` of a busy pixel stays beside it. The rest is 0.
    """

    def __init__(self, frames: Sequence[Graded], margin: int) -> None:
        tiles = [_busy_tiles(*frame, margin).reshape(-1, 4) for frame in frames]
        self._frame = np.repeat(np.arange(len(frames)), [len(own) for own in tiles])
        self._top, bottom, self._left, right = np.concatenate(tiles).T
        opens = (np.diff(self._frame, prepend=-1) != 0) | (np.diff(self._top, prepend=-1) != 0)
        band = opens.cumsum() - 1
        heights = (bottom - self._top) * opens
        widths = right - self._left
        self._row = (heights.cumsum() - heights)[opens][band] + 2 * margin * self._frame
        self._column = (before := widths.cumsum() - widths) - before[opens][band]
        width = (self._column + widths).max(initial=0) + margin + 1
        shape = heights.sum() + 2 * margin * len(frames), width
        tile = np.repeat(np.arange(len(widths)), bottom - self._top)  # of each run that is copied
        y = ranges(self._top, bottom - self._top)
        lengths = widths[tile]
        starts = y * frames[0].residual.shape[1] + self._left[tile]
        places = (y + (self._row - self._top)[tile]) * width + self._column[tile]
        firsts = np.searchsorted(self._frame[tile], np.arange(len(frames) + 1)).tolist()
        self.residual, low, high = layers = np.zeros((3, *shape), np.uint8)
        for frame, (a, b) in zip(frames, pairwise(firsts), strict=True):
            for picture, layer in zip(frame, layers, strict=True):
                copy_runs(picture.ravel(), starts[a:b], layer.ravel(), places[a:b], lengths[a:b])
        self.grade = (self.residual > low).view(np.uint8) + (self.residual > high).view(np.uint8)
        self._band_row = np.zeros(shape[0], np.int64)
        self._band_row[self._row] = self._row
        np.maximum.accumulate(self._band_row, out=self._band_row)

    def in_frames(self, runs: Foreground) -> Foreground:
        """Where runs of the mosaic lie in their frames."""
        keys = (self._row << 32) + self._column
        wanted = (self._band_row[runs.y] << 32) + runs.left
        tile = np.searchsorted(keys, wanted, "right") - 1
        y = runs.y + (self._top - self._row)[tile]
        left = runs.left + (self._left - self._column)[tile]
        return Foreground(self._frame[tile], y, left, runs.length, runs.blob)


@compiled
def _busy_tiles(residual: np.ndarray, low: np.ndarray, high: np.ndarray, margin: int) -> np.ndarray:
    """The top, bottom, left and right of each, end to end."""
    height, width = residual.shape
    of_rows = np.empty(height, np.uint8)
    of_columns = np.empty(width, np.uint8)
    for y in range(height):
        weak = strong = False
        for x in range(width):
            weak |= residual[y, x] > low[y, x]
        if weak:
            for x in range(width):
                strong |= residual[y, x] > high[y, x]
        of_rows[y] = weak + strong
    bands = _busy_stretches(of_rows, margin)
    count = 0
    tiles = np.empty(len(bands) * 2 * (width // (2 * margin) + 1), np.int64)
    for band in range(0, len(bands), 2):
        for x in range(width):
            of_columns[x] = 0
        for y in range(bands[band], bands[band + 1]):
            values = residual[y]
            lows = low[y]
            highs = high[y]
            for x in range(width):
                grade = np.uint8((values[x] > lows[x]) + (values[x] > highs[x]))
                of_columns[x] = grade if grade > of_columns[x] else of_columns[x]
        sides = _busy_stretches(of_columns, margin)
        for side in range(0, len(sides), 2):
            tiles[count] = bands[band]
            tiles[count + 1] = bands[band + 1]
            tiles[count + 2] = sides[side]
            tiles[count + 3] = sides[side + 1]
            count += 4
    return tiles[:count]


@compiled
def _busy_stretches(grades: np.ndarray, margin: int) -> np.ndarray:
    """The start and stop of each, end to end."""
    size = len(grades)
    count = 0
    ends = np.empty(size + 2, np.int64)
    first = -1
    last = -1
    is_strong = False
    for place in range(size + 2 * margin + 1):
        if first >= 0 and place - last > 2 * margin:
            if is_strong:
                ends[count] = first - margin if first > margin else 0
                ends[count + 1] = last + 1 + margin if last + margin < size else size
                count += 2
            first = -1
            is_strong = False
        if place < size and grades[place]:
            first = place if first < 0 else first
            last = place
            is_strong |= grades[place] == STRONG
    return ends[:count]
