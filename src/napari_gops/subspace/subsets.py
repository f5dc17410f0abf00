"""Subset selection: which observations lie in a subspace (§3.3)."""

import numpy as np
from scipy.special import stdtrit

from napari_gops.subspace.points import ROUNDING

SIGNIFICANCE = 0.05
REFERENCE_SHARE = 0.1  # W = 0.1 N


def studentized_residuals(observations: np.ndarray, bases: np.ndarray, n_reference: int) -> np.ndarray:
    """(S, N, m) Eq. 9, with each dimension's variance taken from the `n_reference` best observations."""
    coordinates = observations @ bases
    errors = observations - coordinates @ bases.mT
    best = np.argsort(np.square(errors).sum(2), axis=1)[:, :n_reference, None]
    freedom = n_reference - bases.shape[2]
    variance = np.square(np.take_along_axis(errors, best, 1)).sum(1, keepdims=True) / freedom
    variance += ROUNDING * (np.square(observations).mean() or 1)
    inverse = np.linalg.pinv(coordinates.mT @ coordinates, hermitian=True)
    leverage = (coordinates @ inverse * coordinates).sum(2, keepdims=True)
    return errors / np.sqrt(variance * np.maximum(1 - leverage, ROUNDING))


def select_subsets(observations: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """(S, N) Algorithm 2: true where an observation passes the t test in every dimension."""
    dim = bases.shape[2]
    n_reference = max(round(REFERENCE_SHARE * len(observations)), dim + 2)
    limit = stdtrit(n_reference - dim - 1, 1 - SIGNIFICANCE / 2)
    return (np.abs(studentized_residuals(observations, bases, n_reference)) <= limit).all(2)
