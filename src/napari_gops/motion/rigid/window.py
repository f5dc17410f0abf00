"""The tracks of one window, checked and in standard units."""

import numpy as np

from napari_gops.objects.labelling import UNASSIGNED, Labelling

MAX_LINKED = 1200  # tracks beyond this many do not shape the bodies, but join the one that suits them


class Window:
    """The tracks that are seen twice, shuffled, centred and of unit spread. Those in `first` lead."""

    def __init__(self, positions: np.ndarray, first: np.ndarray | None = None) -> None:
        positions = np.asarray(positions, float)
        if positions.ndim != 3 or positions.shape[2] not in (2, 3):
            raise ValueError(f"Expected positions of shape (tracks, frames, 2 or 3), not {positions.shape}.")
        if np.isinf(positions).any():
            raise ValueError("Some positions are infinite. Use NaN where a track is unseen.")
        self.n_given, n_frames, dim = positions.shape
        # Sums over the short last axis are slow in numpy, and products with ones are not.
        unseen = np.isnan(positions.reshape(-1, dim) @ np.ones(dim)).reshape(self.n_given, n_frames)
        lengths = n_frames - np.count_nonzero(unseen, axis=1)
        rows = np.flatnonzero(lengths >= 2)
        if not len(rows):
            raise ValueError("No track is seen in two frames, so there is no motion to segment.")
        positions, unseen, lengths = positions[rows], unseen[rows], lengths[rows]
        positions[unseen] = 0
        places = np.ones(n_frames) @ positions / lengths[:, None]
        centre = places.mean(0)
        places -= centre
        positions -= np.tile(centre, (n_frames, 1))
        positions[unseen] = 0
        spread = np.sqrt(np.vdot(positions, positions) / (dim * lengths.sum())) or 1
        positions /= spread
        positions[unseen] = np.nan
        # Sorting before the shuffle makes the result independent of the order that the tracks came in.
        order = np.argsort(np.vecdot(places, places), kind="stable")
        order = np.random.default_rng(0).permutation(order)
        if first is not None:
            order = order[np.argsort(~first[rows[order]], kind="stable")]
        self.rows, self.positions, self.places = rows[order], positions[order], places[order] / spread

    def labelling(self, labels: np.ndarray, confidence: np.ndarray) -> Labelling:
        """Back in the order given, with the tracks that were never seen twice unassigned."""
        result = Labelling(np.full(self.n_given, UNASSIGNED, np.int32), np.zeros(self.n_given, np.float32))
        result.labels[self.rows] = labels
        result.confidence[self.rows] = np.where(labels == UNASSIGNED, 0, confidence)
        return result
