"""Observations to clusters, by any of the four methods."""

from typing import NamedTuple, get_args

import numpy as np

from napari_gops.progress import Progress
from napari_gops.settings import Method
from napari_gops.subspace import grassmann, grouping
from napari_gops.subspace.distance import residuals
from napari_gops.subspace.mean_shift import MeanShift
from napari_gops.subspace.points import ROUNDING

# Modes are sought among at most this many observations. The rest join the subspace that fits them best.
MAX_SAMPLE = 2000
MAX_STARTS = 300
MAX_FOUND = 50  # the most clusters that are looked for when the count is not given
ROOM = 8  # observations for each dimension of a cluster that is comfortably large
EARLY_SHIFTS = 2  # converged modes are too few and too alike to group by
BANDWIDTH = 0.1  # the share of the points that the kernel holds
KEPT_MODES = 0.2  # the share of the modes that an observation keeps
SCALES = (0.2, 0.1, 0.03, 0.01)  # when the count is unknown, link by each share and take the cleanest cut
MAX_REFITS = 20
# Eigenvalues of the Laplacian below this are all as good as zero.
CLEAN_CUT = 0.02
CLEAR_GAP = 0.8  # unless the logarithm of the eigenvalues jumps by this much, there is one cluster


class Clustering(NamedTuple):
    labels: np.ndarray
    """(N,) From 0, the largest cluster first."""
    confidence: np.ndarray
    """(N,) 0 where another cluster's subspace fits as well, 1 where only its own does."""
    bases: np.ndarray
    """(K, m, p) The orthonormal basis of each cluster's subspace."""
    n_iter: int
    """The most temporary modes that any start went through."""


def cluster_subspaces(
    observations: np.ndarray,
    n_clusters: int | None = None,
    subspace_dim: int = 4,
    *,
    method: Method = "default",
    bandwidth: float | None = None,
    progress: Progress | None = None,
) -> Clustering:
    """Cluster the rows of (N, m) by the linear subspace that each lies near.

    `bandwidth` is the share of the GOPS points inside the kernel. The comparison methods may return
    fewer clusters than asked, if they find fewer modes.
    """
    observations = np.asarray(observations, float)
    _check(observations, n_clusters, subspace_dim, method, bandwidth)
    progress = progress or Progress()
    if method == "default":
        observations = unit_rows(observations)
    sample = _sample(observations, max(MAX_SAMPLE, n_clusters or 0))
    dim = max(min(subspace_dim, observations.shape[1] - 1, len(sample)), 1)
    progress.report("Fitting local subspaces")
    # Unless told the count, allow for as many clusters as there is room for.
    most = n_clusters or min(len(sample) / (ROOM * dim), MAX_FOUND)
    share = bandwidth or min(BANDWIDTH, 0.5 / most)
    group = _group_by_temporary_modes if method == "default" else _group_by_final_modes
    found, n_iter = group(observations[sample], n_clusters, mean_shift_for(dim, share, method), progress)

    bases = fit_bases(observations[sample], found, dim)
    labels = residuals(observations, bases).argmin(0)
    labels[sample] = found
    if method == "default":
        labels, bases = _refit(observations, labels, dim, progress)
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    labels, bases = np.argsort(by_size)[labels], bases[by_size]
    return Clustering(labels, _confidence(observations, labels, bases), bases, n_iter)


def unit_rows(observations: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(observations, axis=1, keepdims=True)
    return observations / np.where(lengths > 0, lengths, 1)


def mean_shift_for(dim: int, bandwidth: float, method: Method = "default") -> MeanShift:
    """The paper fits p neighbours, noise and all. The default takes twice as many, of unit rows, by angle."""
    if method == "default":
        return MeanShift(dim, 2 * dim, bandwidth, EARLY_SHIFTS, by_angle=True)
    return MeanShift(dim, dim, bandwidth, method=method)


def fit_bases(observations: np.ndarray, labels: np.ndarray, dim: int) -> np.ndarray:
    groups = (observations[labels == label] for label in range(labels.max() + 1))
    return grassmann.leading_basis(np.array([group.T @ group for group in groups]), dim)


def _check(
    observations: np.ndarray, n_clusters: int | None, dim: int, method: str, share: float | None
) -> None:
    if observations.ndim != 2 or not observations.size:
        raise ValueError(f"Expected one observation in each row of a matrix, not shape {observations.shape}.")
    if not np.isfinite(observations).all():
        raise ValueError("The observations hold NaN or infinity. Remove or fill those rows.")
    if n_clusters is not None and not 1 <= n_clusters <= len(observations):
        raise ValueError(
            f"Cannot make {n_clusters} clusters from n_samples={len(observations)}. "
            f"Ask for 1 to {len(observations)}, or leave the count to be found."
        )
    if dim < 1:
        raise ValueError(f"A subspace needs at least one dimension, not {dim}.")
    if method not in get_args(Method):
        raise ValueError(f"Unknown method {method!r}. Choose one of {', '.join(get_args(Method))}.")
    if share is not None and not 0 < share <= 1:
        raise ValueError(f"The bandwidth is a share of the points, above 0 and at most 1, not {share}.")


def _sample(observations: np.ndarray, size: int) -> np.ndarray:
    """Rows in an order that depends on neither their given order nor the axes, evenly thinned to `size`."""
    order = np.argsort((observations @ (observations.T @ observations) * observations).sum(1), kind="stable")
    return order[evenly(len(order), size)]


def evenly(total: int, count: int) -> np.ndarray:
    """At most `count` indices, spread over `total`."""
    return np.linspace(0, total - 1, min(count, total)).round().astype(int)


def _group_by_final_modes(
    observations: np.ndarray, n_clusters: int | None, mean_shift: MeanShift, progress: Progress
) -> tuple[np.ndarray, int]:
    """Algorithm 1: every point climbs to a mode, and goes with it."""
    modes = mean_shift.final_modes(observations, progress=progress)
    progress.report("Grouping")
    return grouping.merge_modes(modes.bases, n_clusters), modes.n_iter


def _group_by_temporary_modes(
    observations: np.ndarray, n_clusters: int | None, mean_shift: MeanShift, progress: Progress
) -> tuple[np.ndarray, int]:
    """Observations go together if the same temporary modes fit them best."""
    count, share = len(observations), mean_shift.bandwidth
    modes, n_iter = mean_shift.temporary_modes(
        observations, starts=evenly(count, MAX_STARTS), progress=progress
    )
    residual = np.maximum(residuals(observations, modes).T, ROUNDING)
    fewest = min(mean_shift.n_neighbours, count)
    n_values = n_clusters or min(MAX_FOUND, count // fewest) + 1
    best_gap, best_vectors = CLEAR_GAP, np.ones((count, 1))
    for scale in [share] if n_clusters else [s for s in SCALES if s == SCALES[0] or s * count > fewest]:
        progress.report("Grouping")
        affinity = grouping.shared_modes(residual, min(KEPT_MODES, 2 * scale))
        links = grouping.strongest_links(affinity, max(round(scale * count), fewest))
        values, vectors = grouping.spectrum(links, n_values)
        gaps = np.diff(np.log(values[1:] + CLEAN_CUT))
        if n_clusters:
            best_vectors = vectors
        elif gaps.max(initial=0) > best_gap:
            best_gap, best_vectors = gaps.max(), vectors[:, : gaps.argmax() + 2]
    return np.unique(grouping.cut(best_vectors), return_inverse=True)[1], n_iter


def _refit(
    observations: np.ndarray, labels: np.ndarray, dim: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each cluster's subspace and reassign, for as long as that changes something and empties nothing."""
    bases = fit_bases(observations, labels, dim)
    for _ in range(MAX_REFITS):
        progress.report("Refining")
        nearest = residuals(observations, bases).argmin(0)
        if np.array_equal(nearest, labels) or len(np.unique(nearest)) < len(bases):
            break
        labels, bases = nearest, fit_bases(observations, nearest, dim)
    return labels, bases


def _confidence(observations: np.ndarray, labels: np.ndarray, bases: np.ndarray) -> np.ndarray:
    residual = residuals(unit_rows(observations), bases) + ROUNDING
    own = np.arange(len(bases))[:, None] == labels
    rival = np.where(own, 1 + ROUNDING, residual).min(0)
    return np.clip(1 - residual.T[own.T] / rival, 0, 1).astype(np.float32)
