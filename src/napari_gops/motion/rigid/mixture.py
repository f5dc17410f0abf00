"""Each motion's whole tracks as a Student's t distribution.

Under an affine camera the tracks of a rigid body fill three dimensions. Perspective and a tracker's habits
add a few thin ones, which a full covariance takes in without a model of either.
"""

from typing import NamedTuple

import numpy as np

BODY_DIM = 3
FREEDOM = 4.0  # degrees of freedom: the usual choice for a robust fit
# No direction is thinner than this share of the mean outside the body's three, however few the tracks are.
SHRINKAGE = 0.3
LEAST_VARIANCE = 1e-10  # for exact tracks: below any tracker's noise, and above rounding
MOST_LEVERAGE = 0.98  # a track that has a direction to itself is far, but not infinitely so


class Mixture(NamedTuple):
    centres: np.ndarray
    """(K, m, 1)"""
    axes: np.ndarray
    """(K, m, m) The principal axes as rows, the thinnest first."""
    variances: np.ndarray
    """(K, m) Along each axis."""

    @classmethod
    def fit(cls, tracks: np.ndarray, shares: np.ndarray) -> "Mixture":
        """To (m, N) tracks, given (K, N) weights that add up to 1 in each row."""
        centres = (shares @ tracks.T)[..., None]
        variances, axes = np.linalg.eigh((tracks * shares[:, None]) @ tracks.T - centres * centres.mT)
        floor = SHRINKAGE * variances[:, :-BODY_DIM].mean(1, keepdims=True) + LEAST_VARIANCE
        return cls(centres, axes.mT, variances + floor)

    def distances(self, tracks: np.ndarray, shares: np.ndarray | float = 0) -> np.ndarray:
        """(K, N) Squared Mahalanobis distances, as if each track had had none of its `shares` in the fit."""
        whitening = self.axes / np.sqrt(self.variances)[..., None]
        whitened = whitening @ tracks
        whitened -= whitening @ self.centres
        distances = np.einsum("kmn,kmn->kn", whitened, whitened)
        return distances / (1 - np.minimum(distances * shares, MOST_LEVERAGE))

    def costs(self, distances: np.ndarray) -> np.ndarray:
        """(K, N) Negative log likelihoods, scaled so that a cost of 1 is a factor of e in the distance."""
        volumes = np.log(self.variances).sum(1, keepdims=True) / (FREEDOM + self.variances.shape[1])
        return np.log(FREEDOM + distances) + volumes

    def weights(self, distances: np.ndarray) -> np.ndarray:
        """Those of the EM algorithm, capped at 1, under which a stray track cannot stretch a fit."""
        return np.minimum((FREEDOM + self.variances.shape[1]) / (FREEDOM + distances), 1)

    def residuals(self, tracks: np.ndarray) -> np.ndarray:
        """(K, N) The mean squared error outside each body's three dimensions."""
        thin = self.axes[:, :-BODY_DIM]
        errors = thin @ tracks
        errors -= thin @ self.centres
        return np.einsum("kmn,kmn->kn", errors, errors) / thin.shape[1] + LEAST_VARIANCE
