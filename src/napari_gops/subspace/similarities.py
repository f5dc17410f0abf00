"""Mode seeking on a graph of affinities.

The nodes are embedded as unit vectors, so that each kind lies near a subspace. Each is then described by
how well each temporary mode fits it.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import squareform

from napari_gops.progress import Progress
from napari_gops.subspace import clustering, grouping
from napari_gops.subspace.distance import residuals

PAPER_DIMENSIONS = 25  # §4.3 and §4.4
# A tight kind is embedded on one line. A second axis would have nothing to fit but another kind.
MODE_DIM = 1
STARTS_PER_KERNEL = 2  # so that no cluster is left without one
PERSISTENCE = 0.7  # the chance that a random walk takes one more step, so it takes about three


def embed(graph: np.ndarray, dimensions: int, progress: Progress) -> np.ndarray:
    """(A, dimensions) Unit rows, whose products say how far short random walks from two nodes overlap."""
    progress.report("Embedding")
    values, vectors = grouping.spectrum(graph, dimensions)
    step = PERSISTENCE * (1 - values).clip(0)
    return clustering.unit_rows(vectors * step / (1 - step))


def mode_profiles(observations: np.ndarray, share: float, n_shifts: int, progress: Progress) -> np.ndarray:
    """(A, S) How much of each observation lies in each temporary mode, as unit rows."""
    count = len(observations)
    mean_shift = replace(clustering.mean_shift_for(MODE_DIM, share), max_shifts=n_shifts)
    # Ordered by a property of their own, the starts do not depend on the order of the input.
    order = np.argsort(observations @ observations.sum(0))
    starts = order[clustering.evenly(count, max(clustering.MAX_STARTS, int(STARTS_PER_KERNEL / share)))]
    modes = mean_shift.temporary_modes(observations, starts=starts, progress=progress)
    return clustering.unit_rows(1 - residuals(observations, modes.bases).T)


def cosine_distances(profiles: np.ndarray) -> np.ndarray:
    """Between unit rows, in the condensed form of `pdist`, which takes many times as long."""
    return squareform(1 - profiles @ profiles.T, checks=False).clip(0)


def principal_components(rows: np.ndarray) -> np.ndarray:
    """The paper's reduction to 25 dimensions. The mean stays in, so that subspaces stay linear."""
    if len(rows) < rows.shape[1]:
        values, vectors = np.linalg.eigh((rows @ rows.T).astype(float))
        return (vectors * np.sqrt(values.clip(0)))[:, -PAPER_DIMENSIONS:]
    return rows @ np.linalg.eigh((rows.T @ rows).astype(float))[1][:, -PAPER_DIMENSIONS:]
