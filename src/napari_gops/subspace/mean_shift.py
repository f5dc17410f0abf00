"""GOPS MS behind one interface: observations in, modes out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from napari_gops.progress import Progress
from napari_gops.settings import Method
from napari_gops.subspace import grassmann, modes, rivals
from napari_gops.subspace.distance import FIT_WEIGHT
from napari_gops.subspace.points import GOPSPoints, gops_points, nearest_neighbours

ALL = slice(None)


class Modes(NamedTuple):
    bases: np.ndarray
    """(S, m, p) An orthonormal basis of each mode."""
    n_iter: int
    """The most temporary modes that any start went through."""


@dataclass(frozen=True)
class MeanShift:
    """Seeks the subspaces near which the rows of an (N, m) matrix lie (Algorithm 1).

    In each method `anchors` are the observations that get a GOPS point, and `starts` index those points.
    """

    subspace_dim: int
    n_neighbours: int
    """The observations that each GOPS point is fitted to."""
    bandwidth: float
    """The share of the GOPS points inside the kernel."""
    max_shifts: int = modes.MAX_SHIFTS
    """With 0, the starts are the modes."""
    by_angle: bool = False
    """Take neighbours by angle and not by distance. The rows must then be of unit length."""
    fit_weight: float = FIT_WEIGHT
    """λ of Eq. 2. At 0 the distance no longer adapts."""
    method: Method = "default"

    def points(self, observations: np.ndarray, anchors: np.ndarray | slice = ALL) -> GOPSPoints:
        members = nearest_neighbours(observations, self.n_neighbours, of=anchors, by_angle=self.by_angle)
        return gops_points(observations, members, self.subspace_dim)

    def final_modes(
        self,
        observations: np.ndarray,
        *,
        anchors: np.ndarray | slice = ALL,
        starts: np.ndarray | slice = ALL,
        progress: Progress | None = None,
    ) -> Modes:
        """Where each start ends."""
        ends, n_iter = [], 0
        for path in self._paths(self.points(observations, anchors), starts, progress or Progress()):
            ends.append(path[-1])
            n_iter = max(n_iter, len(path))
        return Modes(np.concatenate(ends), n_iter)

    def temporary_modes(
        self,
        observations: np.ndarray,
        *,
        anchors: np.ndarray | slice = ALL,
        starts: np.ndarray | slice = ALL,
        progress: Progress | None = None,
    ) -> Modes:
        """The starts and every mode on their way. Early ones differ most, so they are best to group by."""
        paths = list(self._paths(self.points(observations, anchors), starts, progress or Progress()))
        return Modes(np.concatenate([bases for path in paths for bases in path]), max(map(len, paths)))

    def _paths(
        self, points: GOPSPoints, starts: np.ndarray | slice, progress: Progress
    ) -> Iterator[list[np.ndarray]]:
        """The modes after each shift, in batches of starts that bound memory and the wait to cancel."""
        count, size, dim = points.bases.shape
        starts = np.arange(count)[starts]
        batch_size = max(grassmann.BLOCK // (count * max(size, dim * dim)), 1)
        for done in range(0, len(starts), batch_size):
            path = []
            for step in islice(self._seek(points, starts[done : done + batch_size]), self.max_shifts + 1):
                progress.report("Seeking modes", done, len(starts))
                path.append(step.modes)
            yield path

    def _seek(self, points: GOPSPoints, starts: np.ndarray) -> Iterator[modes.Step]:
        match self.method:
            case "default":
                return modes.seek_modes(points, starts, self.bandwidth, self.fit_weight)
            case "paper":
                return modes.seek_modes_as_written(points, starts, self.bandwidth, self.fit_weight)
            case "intrinsic":
                return rivals.intrinsic_mean_shift(points, starts, self.bandwidth)
            case "nonlinear":
                return rivals.nonlinear_mean_shift(points, starts, self.bandwidth)
