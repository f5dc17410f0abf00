"""GOPS MS as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from napari_gops.settings import Method
from napari_gops.subspace.clustering import cluster_subspaces
from napari_gops.subspace.distance import residuals


class GOPSMeanShift(ClusterMixin, BaseEstimator):
    """Cluster observations that lie near a union of linear subspaces, by mode seeking.

    Parameters
    ----------
    n_clusters : int or None
        How many subspaces there are. None finds the count.
    subspace_dim : int
        Their dimension. It is lowered if the data have too few features or samples for it.
    method : {"default", "paper", "intrinsic", "nonlinear"}
        GOPS MS made scale-free, GOPS MS as its paper wrote it, or one of the paper's two rivals.
    bandwidth : float or None
        The share of the GOPS points inside the kernel. None: a tenth, or less if there are many clusters.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each observation, from 0, the largest first.
    confidence_ : ndarray of shape (n_samples,)
        From 0, where another subspace fits as well, to 1.
    bases_ : ndarray of shape (n_clusters_, n_features, subspace_dim)
        An orthonormal basis for each cluster's mode.
    n_clusters_ : int
        The number of clusters found.
    n_iter_ : int
        The most temporary modes that any start went through.

    Examples
    --------
    Sixty points on one plane and forty on another, in ten dimensions:

    >>> import numpy as np
    >>> from napari_gops import GOPSMeanShift
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(size=(n, 2)) @ rng.normal(size=(2, 10)) for n in (60, 40)])
    >>> np.bincount(GOPSMeanShift(subspace_dim=2).fit_predict(X)).tolist()
    [60, 40]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        subspace_dim: int = 4,
        *,
        method: Method = "default",
        bandwidth: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.subspace_dim = subspace_dim
        self.method = method
        self.bandwidth = bandwidth

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster the rows of `X`."""
        self.labels_, self.confidence_, self.bases_, self.n_iter_ = cluster_subspaces(
            validate_data(self, X, dtype=float),
            self.n_clusters,
            self.subspace_dim,
            method=self.method,
            bandwidth=self.bandwidth,
        )
        self.n_clusters_ = len(self.bases_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster whose subspace is nearest to each row of `X`."""
        check_is_fitted(self)
        return residuals(validate_data(self, X, dtype=float, reset=False), self.bases_).argmin(0)
