"""Carry labels from some tracks to the rest, through the tracks that are near and move alike."""

import numpy as np
from scipy.spatial import KDTree

from napari_gops.objects.labelling import UNASSIGNED, Labelling
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress

BASELINES = 16, 2, 1  # frames; long ones tell motions apart best, and short ones reach every track
N_VOTERS = 3


def spread(tracks: Trajectories, known: Labelling, waiting: np.ndarray, progress: Progress) -> Labelling:
    """Label the `waiting` tracks, sweeping forwards and backwards so that labels outlive their tracks."""
    labels, confidence, waiting = known.labels.copy(), known.confidence.copy(), waiting & (tracks.lengths > 1)
    used = np.flatnonzero(np.bincount(tracks.frames))
    for baseline in BASELINES:
        stride = max(1, baseline // 4)
        pairs = list(zip(used[:-baseline:stride].tolist(), used[baseline::stride].tolist(), strict=True))
        for done, (first, last) in enumerate(pairs + pairs[::-1]):
            if not waiting.any():
                break
            progress.report("Labelling the other tracks", done, 2 * len(pairs))
            ids, features = _motion_features(tracks, first, last)
            asking, telling = waiting[ids], labels[ids] != UNASSIGNED
            if asking.any() and telling.sum() >= N_VOTERS:
                voters = ids[telling][_nearest_alike(features[telling], features[asking])]
                # Of three voters, the nearest wins unless the other two agree.
                votes = labels[voters]
                winner = np.where(votes[:, 1] == votes[:, 2], votes[:, 1], votes[:, 0])
                labels[ids[asking]] = winner
                confidence[ids[asking]] = (confidence[voters] * (votes == winner[:, None])).mean(1)
                waiting[ids[asking]] = False
    return Labelling(labels, confidence)


def _motion_features(tracks: Trajectories, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    """The tracks seen in both frames, and (n, 2, D) their positions and displacements."""
    (before, start), (after, end) = tracks.at(first), tracks.at(last)
    ids, a, b = np.intersect1d(before, after, assume_unique=True, return_indices=True)
    return ids, np.stack([start[a], end[b] - start[a]], axis=1)


def _nearest_alike(known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Displacement is scaled so that between neighbours it usually differs as much as position does."""
    neighbour = KDTree(known[:, 0]).query(known[:, 0], [2])[1][:, 0]
    usual = np.median(np.linalg.norm(known - known[neighbour], axis=2), axis=0)
    scale = np.array([[1], [usual[0] / (usual[1] + usual[0] / 100 + 1e-9)]])
    known, asked = ((features * scale).reshape(len(features), -1) for features in (known, asked))
    return KDTree(known).query(asked, N_VOTERS)[1]
