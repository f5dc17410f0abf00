"""Grouping by shared modes, the last line of Algorithm 1."""

import numpy as np
from scipy.linalg import eigh, get_lapack_funcs, qr
from scipy.spatial.distance import squareform

from napari_gops.subspace import grassmann

# Two modes are the same if no more than one of their directions differs, by about 45 degrees.
SAME_MODE = 0.5
FAINT = 1e-12  # leaves no observation without a link
SPARE_VECTORS = 6
FILTER_DEGREE = 11  # any higher, and single precision loses the weaker eigenvectors


def merge_modes(modes: np.ndarray, n_clusters: int | None) -> np.ndarray:
    """A label for each converged mode: Ward's linkage down to the count, or else the modes that coincide."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(modes) == 1:
        return np.zeros(1, int)
    apart = np.concatenate([grassmann.squared_distances(mode[None], modes) for mode in modes])
    apart = squareform(apart, checks=False)
    if n_clusters is None:
        return fcluster(linkage(apart, "average"), SAME_MODE, "distance") - 1
    return fcluster(linkage(np.sqrt(apart), "ward"), n_clusters, "maxclust") - 1


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """True at the `count` smallest values of each row, and at any that tie with them."""
    count = min(max(count, 1), values.shape[1])
    return values <= np.sort(values, axis=1)[:, count - 1, None]


def shared_modes(residual: np.ndarray, share: float) -> np.ndarray:
    """(N, N) How many modes two observations share, if each keeps its best `share` of the (N, S) fits."""
    kept = smallest(residual, round(share * residual.shape[1])).astype(np.float32)
    return kept @ kept.T


def strongest_links(affinity: np.ndarray, count: int) -> np.ndarray:
    """Keep each observation's `count` strongest links, since the many weak ones add up to join clusters."""
    links = affinity * smallest(-affinity, count + 1)
    return links + links.T


def spectrum(links: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` smallest eigenvalues of the normalised Laplacian, and their (N, count) eigenvectors."""
    scale = 1 / np.sqrt(links.sum(1))
    last = len(links) - 1
    values, vectors = eigh(links * scale * scale[:, None], subset_by_index=(max(last + 1 - count, 0), last))
    return 1 - values[::-1], vectors[:, ::-1]


def rough_spectrum(links: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`spectrum` in a third of the time, and exact for the small eigenvalues, which decide a cut."""
    if len(links) < 4 * (count + SPARE_VECTORS):
        return spectrum(links, count)
    scale = 1 / np.sqrt(links.sum(1))
    walk = links * scale * scale[:, None]
    # A Chebyshev polynomial of the walk damps its eigenvalues in [−0.4, 0.6] and magnifies those above.
    previous = np.random.default_rng(0).standard_normal((len(links), count + SPARE_VECTORS), np.float32)
    block = 2 * (walk @ previous - 0.1 * previous)
    for _ in range(FILTER_DEGREE - 1):
        previous, block = block, 4 * (walk @ block - 0.1 * block) - previous
    basis = qr(block, mode="economic", check_finite=False)[0]
    values, vectors = np.linalg.eigh(basis.T @ (walk @ basis))
    return 1 - values[: -count - 1 : -1], basis @ vectors[:, : -count - 1 : -1]


def bipartite_spectrum(links: np.ndarray, count: int) -> np.ndarray:
    """(N, count) The eigenvectors of `spectrum` for the graph that (S, N) links to S landmarks imply.

    That (N, N) graph is never formed, so the work grows only with N.
    """
    links = links + FAINT
    links /= links.sum(0)
    links /= np.sqrt(links.sum(1, keepdims=True))
    values, vectors = np.linalg.eigh(links @ links.T)
    return links.T @ (vectors / np.sqrt(np.maximum(values, FAINT)))[:, : -count - 1 : -1]


def cut(vectors: np.ndarray) -> np.ndarray:
    """One cluster for each eigenvector, by pivoted QR (Damle, Minden and Ying), which needs no seed."""
    # LAPACK is called directly, and counts from 1: SciPy's `qr` takes several times as long as the work.
    pivots = get_lapack_funcs("geqp3", [vectors])(vectors.T)[1][: vectors.shape[1]] - 1
    left, _, right = np.linalg.svd(vectors[pivots].T)
    return np.abs(vectors @ (left @ right)).argmax(1)
