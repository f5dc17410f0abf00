"""The tracks of one window, checked and in standard units, and the way from bodies back to all of them."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from napari_gops.motion.labelling import UNASSIGNED, Labelling
from napari_gops.motion.rigid.bodies import Bodies, mean_places, with_votes
from napari_gops.motion.rigid.steps import Steps

MAX_LINKED = 1200  # tracks beyond this many do not shape the bodies, but join the one that suits them
N_VOTERS = 8
BATCH = 5000
# An outlier's squared error is this many times its body's usual one, and this share of its squared step.
OUTLIER_RATIO = 1000.0
OUTLIER_SHARE = 0.05


class Window:
    """The tracks that are seen twice, shuffled, centred and of unit spread. Those in `first` lead."""

    def __init__(self, positions: np.ndarray, first: np.ndarray | None = None) -> None:
        positions = np.asarray(positions, float)
        if positions.ndim != 3 or positions.shape[2] not in (2, 3):
            raise ValueError(f"Expected positions of shape (tracks, frames, 2 or 3), not {positions.shape}.")
        if np.isinf(positions).any():
            raise ValueError("Some positions are infinite. Use NaN where a track is unseen.")
        unseen = np.isnan(np.einsum("nfd->nf", positions))
        self.n_given = len(positions)
        rows = np.flatnonzero((~unseen).sum(1) >= 2)
        if not len(rows):
            raise ValueError("No track is seen in two frames, so there is no motion to segment.")
        positions = np.where(unseen[rows, :, None], np.nan, positions[rows])
        places = mean_places(positions)
        positions -= places.mean(0)
        # Sorting before the shuffle makes the result independent of the order that the tracks came in.
        order = np.argsort(np.square(places - places.mean(0)).sum(1), kind="stable")
        order = np.random.default_rng(0).permutation(order)
        if first is not None:
            order = order[np.argsort(~first[rows[order]], kind="stable")]
        self.rows = rows[order]
        self.positions = positions[order] / (np.sqrt(np.nanmean(np.square(positions))) or 1)

    def label_all(self, bodies: Bodies) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each track's body, the confidence in that, and whether the track fits no body at all."""
        costs = np.zeros((len(self.rows), len(bodies)), np.float32)
        residual, speeds = np.zeros_like(costs), np.zeros(len(costs))
        linked = bodies.links.tracks
        costs[linked], residual[linked], speeds[linked] = (
            bodies.costs(),
            bodies.evidence.residual.T,
            bodies.speeds,
        )
        others = np.delete(np.arange(len(costs)), linked)
        for start in range(0, len(others), BATCH):
            batch = others[start : start + BATCH]
            steps = Steps.between(self.positions[batch], bodies.keys)
            evidence = bodies.evidence_for(steps)
            voters = KDTree(bodies.places).query(
                mean_places(self.positions[batch]), min(N_VOTERS, len(linked))
            )[1]
            misfits = bodies.misfits(evidence) * (steps.counts.T > 0)
            costs[batch] = with_votes(misfits, bodies.membership()[voters].sum(1))
            residual[batch], speeds[batch] = evidence.residual.T, steps.squared_speeds()[0]
        labels = costs.argmin(1)
        labels[linked] = bodies.labels
        own = np.arange(len(labels)), labels
        allowed = OUTLIER_RATIO * bodies.typical_residuals()[labels, 0] + OUTLIER_SHARE * speeds
        misfit = residual[own] / allowed
        return labels, softmax(-costs, axis=1)[own] / (1 + misfit), misfit > 1

    def labelling(self, labels: np.ndarray, confidence: np.ndarray) -> Labelling:
        """Back in the order given, with the tracks that were never seen twice unassigned."""
        result = Labelling(np.full(self.n_given, UNASSIGNED, np.int32), np.zeros(self.n_given, np.float32))
        result.labels[self.rows] = labels
        result.confidence[self.rows] = np.where(labels == UNASSIGNED, 0, confidence)
        return result
