"""Motion segmentation as the paper does it (§4.2), by GOPS MS as written or by one of its rivals."""

import numpy as np

from napari_gops.progress import Progress
from napari_gops.settings import Method
from napari_gops.subspace.clustering import cluster_subspaces

MOTION_DIM = 4  # of one rigid motion's trajectories under an affine camera
KEPT_COMPONENTS = 12  # these hold all but the noise, and make the rivals' many decompositions affordable
BANDWIDTHS = {"paper": 0.2, "intrinsic": 0.025, "nonlinear": 0.025}


def cluster_trajectories(
    positions: np.ndarray,
    n_motions: int | None,
    method: Method,
    progress: Progress,
    bandwidth: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 0 and confidence, for positions in their own units, to which the paper's λ is sensitive."""
    rows = without_gaps(positions).reshape(len(positions), -1)
    rows = rows @ np.linalg.svd(rows, full_matrices=False)[2][:KEPT_COMPONENTS].T
    found = cluster_subspaces(
        rows,
        n_motions,
        MOTION_DIM,
        method=method,
        bandwidth=bandwidth or BANDWIDTHS[method],
        progress=progress,
    )
    return found.labels, found.confidence


def without_gaps(positions: np.ndarray) -> np.ndarray:
    """Interpolate across gaps, and hold each track still before it starts and after it ends."""
    filled = np.array(positions, float)
    frames = np.arange(filled.shape[1])
    unseen = np.isnan(filled).any(2)
    for track in np.flatnonzero(unseen.any(1)):
        seen = ~unseen[track]
        filled[track] = np.transpose(
            [np.interp(frames, frames[seen], axis[seen]) for axis in filled[track].T]
        )
    return filled
