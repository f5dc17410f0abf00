"""How right a moving scene's labels are likely to be, by their own confidence."""

import numpy as np

from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.objects.trajectories import Trajectories


def expected_overlap(tracks: Trajectories, labelling: Labelling) -> float:
    """Of the tracks that are labelled as moving with those that move, in the mean frame that has any.

    It is low where much only just counts as moving, or only just does not: water, smoke, blur and crowds.
    """
    labels, confidence = labelling
    moves = labels > BACKGROUND
    chance = np.where(labels == UNASSIGNED, 1, 1 + np.where(moves, confidence, -confidence)) / 2

    def by_frame(weights: np.ndarray) -> np.ndarray:
        seen = tracks.lengths > 0
        first, last = tracks.spans[seen].T
        begun, ended = (np.bincount(at, weights[seen], tracks.n_frames + 1) for at in (first, last + 1))
        return np.cumsum(begun - ended)

    shown = by_frame(moves) > 0
    return float(np.mean(by_frame(chance * moves)[shown] / by_frame(np.where(moves, 1, chance))[shown]))
