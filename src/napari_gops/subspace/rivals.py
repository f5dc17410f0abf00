"""The paper's rivals. Both use a fixed distance, and the subspaces without their observations."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from napari_gops.subspace import grassmann
from napari_gops.subspace.modes import MAX_SHIFTS, Step, bandwidths, have_moved, kernel_weights
from napari_gops.subspace.points import GOPSPoints


def intrinsic_mean_shift(points: GOPSPoints, starts: np.ndarray, share: float) -> Iterator[Step]:
    """Çetingül and Vidal: multiply the mode by the kernel-weighted sum of projectors, then QR."""

    def move(modes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.linalg.qr(grassmann.weighted_moments(weights, points.bases) @ modes)[0]

    return _mean_shift(points, starts, share, move)


def nonlinear_mean_shift(points: GOPSPoints, starts: np.ndarray, share: float) -> Iterator[Step]:
    """Subbarao and Meer: average the points in the mode's tangent space, and follow that geodesic."""

    def move(modes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        mode, point = np.nonzero(weights)
        tangents = grassmann.log(modes[mode], points.bases[point])
        sums = np.add.reduceat(tangents, np.searchsorted(mode, np.arange(len(modes))))
        return grassmann.exp(modes, sums / weights.sum(1)[:, None, None])

    return _mean_shift(points, starts, share, move)


def _mean_shift(
    points: GOPSPoints, starts: np.ndarray, share: float, move: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Iterator[Step]:
    modes, moving, bandwidth = points.bases[starts], np.ones(len(starts), bool), None
    for _ in range(MAX_SHIFTS):
        yield (step := Step(modes, partial(grassmann.squared_distances, b=points.bases)))
        distances = step.distances
        bandwidth = bandwidths(distances, share) if bandwidth is None else bandwidth
        before, modes = modes, modes.copy()
        modes[moving] = move(before[moving], kernel_weights(distances, bandwidth)[moving])
        moving = have_moved(before, modes)
        if not moving.any():
            return
