"""Cutting the graph of links into pieces, each small enough to hold one motion."""

import numpy as np

from napari_gops.subspace import grouping

N_PIECES = 14
PIECES_PER_MOTION = 3
TRACKS_PER_PIECE = 12
MOST_PIECES = 56
NEARLY_DETACHED = 0.03  # an eigenvalue this small marks a part of the graph with hardly a link to the rest


def cut_into_pieces(graph: np.ndarray, n_motions: int | None) -> np.ndarray:
    """A label from 0 for each track, by spectral clustering."""
    room = len(graph) // TRACKS_PER_PIECE
    count = min(max(N_PIECES, PIECES_PER_MOTION * (n_motions or 0)), room)
    count = max(count, (n_motions or 2) + 1)
    values, vectors = grouping.spectrum(graph, count)
    # If most pieces are detached parts, there may be more parts than pieces.
    while 2 * count <= min(room, MOST_PIECES) and values[2 * count // 3] < NEARLY_DETACHED:
        count *= 2
        values, vectors = grouping.spectrum(graph, count)
    return np.unique(grouping.cut(vectors), return_inverse=True)[1]
