"""Ellipses, or ellipsoids, that share one detection's pixels."""

from typing import NamedTuple

import numpy as np

from napari_gops.compiled import compiled

STIFFNESS = 0.2  # the weight of an ellipse's last heading, which holds it where its pixels show none


class Ellipses(NamedTuple):
    centres: np.ndarray
    covariances: np.ndarray

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(K, N) squared Mahalanobis distances. A uniform ellipse ends at 4, and an ellipsoid at 5."""
        squares = np.zeros((len(self.centres), len(points)))
        _add_squares(self.centres, np.linalg.inv(self.covariances), np.ascontiguousarray(points), squares)
        return squares

    def settled(self, pixels: np.ndarray, turns: bool) -> "Ellipses":
        """Each moved to the pixels that it covers and those that no other does. It keeps its size."""
        squares = self.distances(pixels)
        rim = pixels.shape[1] + 2
        # An ellipse that has no pixel goes to the nearest ones.
        weights = np.where(squares <= np.maximum(squares.min(0), rim), 1, 1e-9 / (1 + squares) ** 4)
        weights /= weights.sum(1, keepdims=True)
        centres = weights @ pixels
        if not turns:
            return Ellipses(centres, self.covariances)
        offsets = pixels - centres[:, None]
        scatter = (offsets.mT * weights[:, None]) @ offsets + STIFFNESS * self.covariances
        (_, variances), (axes, _) = np.linalg.eigh(np.array([scatter, self.covariances]))
        return Ellipses(centres, (axes * variances[:, None]) @ axes.mT)


@compiled
def _add_squares(
    centres: np.ndarray, precisions: np.ndarray, points: np.ndarray, squares: np.ndarray
) -> None:
    for one in range(len(centres)):
        for i in range(points.shape[1]):
            for j in range(points.shape[1]):
                for point in range(len(points)):
                    offsets = (points[point, i] - centres[one, i]) * (points[point, j] - centres[one, j])
                    squares[one, point] += precisions[one, i, j] * offsets
