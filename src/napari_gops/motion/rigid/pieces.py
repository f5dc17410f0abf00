"""Cutting the graph of links into pieces, each small enough to hold one motion."""

import numpy as np

from napari_gops.subspace import grouping

N_PIECES = 14
PIECES_PER_MOTION = 3
TRACKS_PER_PIECE = 12
MOST_PIECES = 56
DETACHED = 1e-4  # an eigenvalue this small marks a part of the graph with no link to the rest
CLEAN_GAP = 3.0  # the ratio of neighbouring eigenvalues at which a count stands out
NEARLY_DETACHED = 0.03


class Cuts:
    """The graph's spectral clusterings."""

    def __init__(self, graph: np.ndarray, n_motions: int | None) -> None:
        room = len(graph) // TRACKS_PER_PIECE
        count = min(max(N_PIECES, PIECES_PER_MOTION * (n_motions or 0)), room)
        count = max(count, (n_motions or 2) + 1)
        self._values, self._vectors = grouping.rough_spectrum(graph, count)
        # If most pieces are detached parts, there may be more parts than pieces.
        while 2 * count <= min(room, MOST_PIECES) and self._values[2 * count // 3] < NEARLY_DETACHED:
            count *= 2
            self._values, self._vectors = grouping.rough_spectrum(graph, count)

    def falls_into(self, count: int) -> bool:
        """Whether `count` parts of the graph stand out."""
        values = self._values + DETACHED
        return count < len(values) and bool(values[count] > CLEAN_GAP * values[count - 1])

    def pieces(self, count: int | None = None) -> np.ndarray:
        """A label from 0 for each track."""
        return np.unique(grouping.cut(self._vectors[:, :count]), return_inverse=True)[1]
