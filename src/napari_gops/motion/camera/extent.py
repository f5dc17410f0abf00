"""The extent of the tracks, which makes everything else independent of the tracks' units."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.objects.trajectories import Trajectories

SAMPLE = 200_000  # points; enough to find the extent of a long clip
STRAYS = 0.1  # the percentage of points at each end that may lie outside it


class Extent(NamedTuple):
    centre: np.ndarray
    half_sides: np.ndarray

    @classmethod
    def of(cls, tracks: Trajectories) -> Self:
        points = tracks.points[:: 1 + len(tracks.points) // SAMPLE]
        low, high = np.percentile(points, [STRAYS, 100 - STRAYS], axis=0).astype(np.float32)
        least = max((high - low).max() / 100, 1e-6)  # for tracks that lie in a line
        return cls((low + high) / 2, np.maximum((high - low) / 2, least))

    @property
    def pixel(self) -> float:
        """A thousandth of the diagonal: about a pixel of a 480p frame. Lengths in this package use it."""
        return float(np.linalg.norm(self.half_sides)) / 500

    def relative(self, points: np.ndarray) -> np.ndarray:
        """Positions from −1 to 1 along each axis, stored by column since numpy is slow on short rows."""
        return (np.asfortranarray(points) - self.centre) / self.half_sides
