"""Sets of x, y points on a picture."""

import numpy as np


def pixels_of(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of (n, 2) x, y points."""
    x, y = np.rint(points).astype(np.intp).T
    return y, x


def spacing_of(fourth: np.ndarray) -> float:
    """The side of the square that a point has to itself, from points' distances to their fourth neighbours.

    A disc out to the fourth neighbour holds four points.
    """
    return float(np.median(fourth) * np.sqrt(np.pi / 4))
