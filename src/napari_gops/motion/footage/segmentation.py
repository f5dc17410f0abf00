"""Label the background and each moving body of a clip of any length."""

import numpy as np

from napari_gops.motion.footage.departure import departure
from napari_gops.motion.footage.foreground import moving_log_odds
from napari_gops.motion.footage.identity import find_bodies
from napari_gops.motion.footage.linkage import Contacts
from napari_gops.motion.footage.outlines import outlined
from napari_gops.motion.footage.paths import Paths
from napari_gops.motion.footage.survey import Movers, views, windows
from napari_gops.motion.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED, Labelling
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

STRICTNESS_RANGE = 3  # thresholds are this many times higher at sensitivity 0, and lower at 1
STRAY_EVIDENCE = 2.5  # a track that moves this clearly for this long, and is near no body, is drifting
SURE = 6  # log-odds; the sweeps count neighbours' evidence more than once, so this is no certainty yet

# A body must last, and hold some tracks: a few at a time, or a share of them where they are sparse.
MIN_KEYS, MIN_TRACKS, MIN_SHARE = 3, 4, 0.02
MIN_LOG_ODDS = 6  # of its tracks on average; noise in a blank sky moves too, but never surely
MINOR_BODY = 0.05  # of the sightings that the largest body has during its life


def segment_footage(tracks: Trajectories, sensitivity: float, progress: Progress) -> Labelling:
    """Bodies are numbered from 2, the one with the most sightings first."""
    strictness = STRICTNESS_RANGE ** (1 - 2 * sensitivity)
    log_odds, stray = np.full(len(tracks), -np.inf), np.zeros(len(tracks), bool)
    movers, contacts, n_keys, n_sightings = [], [], 0, 0
    for view in views(tracks, windows(tracks), "Finding what moves", progress):
        seen, departing, core = view.seen, departure(view.seen, strictness), view.in_core()
        odds = moving_log_odds(seen, departing, view.colours, strictness, progress)
        judged = np.unique(seen.track[core])
        # A track that moves in any window moves, though it may rest in others.
        log_odds[view.ids[judged]] = np.maximum(log_odds[view.ids[judged]], odds[judged])
        beside_body = seen.track_means((odds > 0)[seen.track][seen.neighbours].any(1)) > 0
        drifts = (seen.track_means(departing.evidence) * seen.weights > STRAY_EVIDENCE) & ~beside_body
        stray[view.ids[judged]] = drifts[judged]
        moving = core & (odds > 0)[seen.track]
        movers.append(Movers.of(view, moving))
        contacts.append(view.contacts(moving, departing.threshold))
        n_keys, n_sightings = n_keys + len(np.unique(seen.key[core])), n_sightings + core.sum()

    labels = np.where(stray | np.isinf(log_odds), UNASSIGNED, BACKGROUND).astype(np.int32)
    moves = log_odds > 0
    if moves.any():
        rank = np.cumsum(moves, dtype=np.int32) - 1
        moved = Movers.joined(movers)
        moved = moved._replace(track=rank[moved.track])
        colours = None if tracks.colours is None else tracks.colours[moves]
        body = find_bodies(
            moved, Contacts.joined(contacts).between(rank), colours, tracks.cuts, strictness, progress
        )
        paths = Paths.of(moved, body)
        sure = np.bincount(body[moved.track], log_odds[moves][moved.track]) / paths.masses()
        matters = (sure >= MIN_LOG_ODDS * min(strictness, 1)) & _substantial(
            paths, n_keys, n_sightings, strictness
        )
        labels[moves] = _number(paths.masses() * matters)[body]
    confidence = np.tanh(np.abs(log_odds) / SURE) * (labels != UNASSIGNED)
    return outlined(tracks, Labelling(labels, confidence.astype(np.float32)), progress)


def _substantial(paths: Paths, n_keys: int, n_sightings: int, strictness: float) -> np.ndarray:
    """Which groups are neither fleeting nor slight, in a clip with so many key frames and sightings."""
    mass, life = paths.masses(), np.bincount(paths.group)
    largest = np.zeros(paths.frame.max() + 1)
    np.maximum.at(largest, paths.frame, paths.n_tracks)
    return (
        (life >= min(MIN_KEYS * strictness, n_keys / 2))
        & (mass >= life * min(MIN_TRACKS * strictness, MIN_SHARE * n_sightings / n_keys))
        & (mass >= MINOR_BODY * strictness**2 * np.bincount(paths.group, largest[paths.frame]))
    )


def _number(mass: np.ndarray) -> np.ndarray:
    """Each group's label, the heaviest first. Those of no mass are unassigned."""
    ranked = np.argsort(-mass, kind="stable")[: min(np.count_nonzero(mass), MAX_LABEL - BACKGROUND)]
    labels = np.full(len(mass), UNASSIGNED)
    labels[ranked] = BACKGROUND + 1 + np.arange(len(ranked))
    return labels
