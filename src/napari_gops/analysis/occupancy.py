"""Where objects spend their time."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

CELLS = 160  # along the picture's long side
BLUR = 2  # cells, as a Gaussian's σ
HOTTEST = 99.5  # the percentile that is white, so that one long rest does not blacken all else


class Occupancy(NamedTuple):
    time: np.ndarray
    """(rows, columns) the time spent in each cell. It sums to the objects' whole time."""
    cell: int
    """A cell's side in pixels. The first begins at the picture's corner."""


def occupancy(pixels: np.ndarray, durations: np.ndarray, size: tuple[int, int]) -> Occupancy:
    cell = -(-max(size) // CELLS)
    columns, rows = (-(-side // cell) for side in size)
    x, y = ((pixels[:, :2] + 0.5) // cell).clip(0, (columns - 1, rows - 1)).astype(int).T
    time = np.bincount(y * columns + x, durations, rows * columns).reshape(rows, columns)
    return Occupancy(gaussian_filter(time.astype(float), BLUR), cell)


def hottest(time: np.ndarray) -> float:
    return float(np.percentile(time[time > 0], HOTTEST)) if time.any() else 1.0
