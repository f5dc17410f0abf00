"""Adaptive mode seeking (Algorithm 1, Eq. 6–8), for all starts at once.

Each seeker yields one `Step` for the starts and one for each shift, until the modes stop moving.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from napari_gops.subspace import distance, grassmann
from napari_gops.subspace.distance import FIT_WEIGHT
from napari_gops.subspace.points import GOPSPoints
from napari_gops.subspace.subsets import select_subsets

MAX_SHIFTS = 20
SETTLED = 1e-6  # a squared Grassmann distance: a turn of a twentieth of a degree


@dataclass(frozen=True, eq=False)
class Step:
    modes: np.ndarray
    """(S, m, p) The temporary modes."""
    measure: Callable[[np.ndarray], np.ndarray]

    @cached_property
    def distances(self) -> np.ndarray:
        """(S, N) Squared, from each mode to every GOPS point. Those of the last step are seldom wanted."""
        return self.measure(self.modes)


def bandwidths(distances: np.ndarray, share: float | np.ndarray) -> np.ndarray:
    """(S, 1) For each start, the squared bandwidth that takes in `share` of the points."""
    last = distances.shape[1] - 1
    rank = np.broadcast_to(np.minimum(np.ceil(share * last), last).astype(int), len(distances))
    return np.take_along_axis(np.sort(distances, axis=1), rank[:, None], 1)


def kernel_weights(distances: np.ndarray, bandwidth: np.ndarray) -> np.ndarray:
    """ψ of the Epanechnikov kernel, which is flat. The nearest point always counts."""
    # The margin keeps points that tie at the edge from being parted by rounding.
    edge = np.maximum(bandwidth, distances.min(1, keepdims=True))
    return (distances <= edge * (1 + 1e-9) + 1e-12).astype(float)


def have_moved(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return before.shape[2] - np.square(before.mT @ after).sum((1, 2)) > SETTLED


def shift(
    points: GOPSPoints, weights: np.ndarray, observation_weights: np.ndarray, fit_weight: float = FIT_WEIGHT
) -> np.ndarray:
    """Eq. 7 and 8: the subspaces nearest to the weighted points and to the weighted observations."""
    subspaces = grassmann.weighted_moments(weights, points.bases)
    observed = grassmann.weighted_moments(observation_weights, points.observations[..., None])
    moments = (1 - fit_weight) * subspaces + fit_weight * observed
    return grassmann.leading_basis(moments, points.bases.shape[2])


def membership(points: GOPSPoints) -> np.ndarray:
    """(N, N) 1 where the point of that row holds the observation of that column."""
    held = np.zeros((len(points.members), len(points.observations)))
    np.put_along_axis(held, points.members, 1, axis=1)
    return held


def seek_modes(
    points: GOPSPoints, starts: np.ndarray, share: float | np.ndarray, fit_weight: float = FIT_WEIGHT
) -> Iterator[Step]:
    """The default: the fit is in units of noise, and the kernel always holds `share` of the points."""

    def measure(modes: np.ndarray) -> np.ndarray:
        return distance.gops_distances(points, modes, distance.scale_free_fit(points, modes), fit_weight)

    influence = membership(points) / (points.members.shape[1] * points.noise[:, None])
    modes = points.bases[starts]
    for _ in range(MAX_SHIFTS):
        yield (step := Step(modes, measure))
        weights = kernel_weights(step.distances, bandwidths(step.distances, share))
        before, modes = modes, shift(points, weights, weights @ influence, fit_weight)
        if not have_moved(before, modes).any():
            return


def seek_modes_as_written(
    points: GOPSPoints, starts: np.ndarray, share: float, fit_weight: float = FIT_WEIGHT
) -> Iterator[Step]:
    """The paper's Algorithm 1. Each start keeps the bandwidth that held `share` of the points at first."""
    held = membership(points)
    modes, subsets = points.bases[starts], held[starts] > 0
    bandwidth = None
    for _ in range(MAX_SHIFTS):
        fit = distance.fit_measure(points, modes, subsets)
        yield (step := Step(modes, partial(distance.gops_distances, points, fit=fit, fit_weight=fit_weight)))
        distances = step.distances
        bandwidth = bandwidths(distances, share) if bandwidth is None else bandwidth
        weights = kernel_weights(distances, bandwidth)
        # Eq. 8 omits the divisor of Eq. 5, without which Eq. 7 would not minimise Eq. 6.
        divisor = (subsets.sum(1, keepdims=True) + points.members.shape[1]) ** 2
        observation_weights = (weights @ held + weights.sum(1, keepdims=True) * subsets) / divisor
        moved = shift(points, weights, observation_weights, fit_weight)
        chosen = cheaper_subsets(points, moved, weights, (weights * distances).sum(1), fit_weight)
        chosen = np.where(chosen.any(1, keepdims=True), chosen, subsets)
        if not have_moved(modes, moved).any() and np.array_equal(chosen, subsets):
            return
        modes, subsets = moved, chosen


def cheaper_subsets(
    points: GOPSPoints, modes: np.ndarray, weights: np.ndarray, cost: np.ndarray, fit_weight: float
) -> np.ndarray:
    """(S, N) The most observations that pass Algorithm 2, best first, without Eq. 6 rising above `cost`."""
    residual = distance.residuals(points.observations, modes)
    passed = np.where(select_subsets(points.observations, modes), residual, np.inf)
    order = np.argsort(passed, axis=1)
    sizes = np.arange(1, order.shape[1] + 1)
    own = np.take_along_axis(passed, order, 1).cumsum(1) * weights.sum(1, keepdims=True)
    others = (weights * residual[:, points.members].sum(2)).sum(1, keepdims=True)
    fit = (own + others) / (sizes + points.members.shape[1]) ** 2
    apart = (weights * grassmann.squared_distances(modes, points.bases)).sum(1, keepdims=True)
    falls = (1 - fit_weight) * apart + fit_weight * fit <= cost[:, None] * (1 + 1e-9)
    return np.argsort(order, axis=1) < (falls * sizes).max(1, keepdims=True)
