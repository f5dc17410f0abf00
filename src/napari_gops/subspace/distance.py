"""The GOPS distance (Eq. 2–5), which adapts because its fit term is measured against the current mode."""

import numpy as np

from napari_gops.subspace import grassmann
from napari_gops.subspace.points import GOPSPoints

FIT_WEIGHT = 0.9  # the paper's λ: c₂ = λ and c₁ = 1 − λ


def residuals(observations: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """(S, N) Eq. 4 for single observations: the squared distance of each from each subspace."""
    coordinates = (grassmann.columns(bases) @ observations.T).reshape(len(bases), -1, len(observations))
    outside = np.vecdot(observations, observations) - np.einsum("spn,spn->sn", coordinates, coordinates)
    return np.maximum(outside, 0, out=outside)


def fit_measure(points: GOPSPoints, modes: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    """(S, N) Eq. 5 from each mode, which holds the observations marked in `subsets`, to each point."""
    residual = residuals(points.observations, modes)
    own = (residual * subsets).sum(1, keepdims=True)
    size = subsets.sum(1, keepdims=True) + points.members.shape[1]
    return (own + residual[:, points.members].sum(2)) / size**2


def scale_free_fit(points: GOPSPoints, modes: np.ndarray) -> np.ndarray:
    """(S, N) In place of Eq. 5: the mean residual of each point's members, in units of that point's noise."""
    residual = residuals(points.observations, modes)
    return residual.T[points.members.T].mean(0).T / points.noise


def gops_distances(
    points: GOPSPoints, modes: np.ndarray, fit: np.ndarray, fit_weight: float = FIT_WEIGHT
) -> np.ndarray:
    """(S, N) Eq. 2, squared, given either measure of fit."""
    return (1 - fit_weight) * grassmann.squared_distances(modes, points.bases) + fit_weight * fit
