"""Rocks, trunks and fences that stand nearer than the background, and so move against it.

They lie in one subspace with the background. So does a boat on a steady course, but scenery stands on
something: if it jumps against the background all round, its foot is out of the picture.
"""

import numpy as np

from napari_gops.motion.identity.linkage import components
from napari_gops.motion.moving.observations import SLIP_SHARE, Observations
from napari_gops.motion.moving.parameters import SubspaceParameters
from napari_gops.motion.moving.subspace import subspace_misfit

MIN_ANCHORED = 0.3  # of a track's life, or its neighbours; what passes scenery often parts it from the border
DOUBTFUL = 0.5  # of the threshold of speed; slower tracks are background in any case


def near_scenery(
    seen: Observations,
    static: np.ndarray,
    ratio: np.ndarray,
    threshold: np.ndarray,
    tuned: SubspaceParameters,
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each observation is such scenery, and its `subspace_misfit`.

    `static` marks the known background, and `ratio` is the residual to that over `threshold`.
    """
    linked = seen.slip < np.hypot(threshold, SLIP_SHARE * seen.speed)[:, None]
    # A far background is flat and shows no parallax, so the subspace is sought with what may stand before it.
    weights = np.where(static, 1, tuned.near_weight * _may_be_scenery(seen, ~static, linked, tuned))
    misfit = subspace_misfit(seen, weights, tuned)
    inlier = (misfit < 1) & (ratio > DOUBTFUL)
    anchored = inlier & _runs_off(seen, seen.patches(inlier, linked))
    # Tracks that slip on such scenery fit less well, but still move with their neighbours.
    anchored |= (anchored[seen.neighbours] & linked).mean(1) > MIN_ANCHORED
    return (seen.track_means(anchored) > MIN_ANCHORED)[seen.track], misfit


def _may_be_scenery(
    seen: Observations, moving: np.ndarray, linked: np.ndarray, tuned: SubspaceParameters
) -> np.ndarray:
    """The patches that run off the picture for life, while the camera moves without keeping up with them."""
    patch = seen.patches(moving, linked)
    n_nodes = len(seen) + len(seen.lengths)
    through_time = components(patch[moving], len(seen) + seen.track[moving], n_nodes)[patch]

    def total(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(through_time, values)

    along = np.vecdot(seen.velocity, seen.camera_velocity) / (seen.speed * seen.camera_speed + 1e-6)
    is_likely = (
        (total(_runs_off(seen, patch)) > tuned.lifelong * total(None))
        & (total(seen.speed) < tuned.max_parallax * total(seen.camera_speed))
        & (total(along) > -tuned.max_lag * total(None))
    )
    return is_likely[through_time]


def _runs_off(seen: Observations, patch: np.ndarray) -> np.ndarray:
    return (np.bincount(patch, seen.at_border) > 0)[patch]
