"""Label the background and each moving body of a clip of any length."""

import numpy as np

from napari_gops.motion.bodies.departure import departure
from napari_gops.motion.bodies.foreground import moving_log_odds
from napari_gops.motion.bodies.identity import find_bodies
from napari_gops.motion.bodies.linkage import Contacts
from napari_gops.motion.bodies.paths import Paths
from napari_gops.motion.bodies.survey import Movers, views, windows
from napari_gops.motion.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED, Labelling
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

STRICTNESS_RANGE = 3  # thresholds are this many times higher at sensitivity 0, and lower at 1
STRAY_EVIDENCE = 1.5  # a track that moves this clearly and is part of no body is drifting
SURE = 6  # log-odds; the sweeps count neighbours' evidence more than once, so this is no certainty yet

# A body must last, and hold some tracks: a few at a time, or a share of them where they are sparse.
MIN_KEYS, MIN_TRACKS, MIN_SHARE = 4, 4, 0.02
MINOR_BODY = 0.05  # of the sightings that the largest body has during its life


def segment_bodies(tracks: Trajectories, sensitivity: float, progress: Progress) -> Labelling:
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
        drifts = (seen.track_means(departing.evidence) > STRAY_EVIDENCE) & ~beside_body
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
        min_tracks = min(MIN_TRACKS * strictness, MIN_SHARE * n_sightings / n_keys)
        min_keys = min(MIN_KEYS * strictness, n_keys / 2)
        labels[moves] = _number(Paths.of(moved, body), min_tracks, min_keys, MINOR_BODY * strictness**2)[body]
    confidence = np.tanh(np.abs(log_odds) / SURE) * (labels != UNASSIGNED)
    return Labelling(labels, confidence.astype(np.float32))


def _number(paths: Paths, min_tracks: float, min_keys: float, minor: float) -> np.ndarray:
    """Each group's label. Fleeting and slight groups are unassigned."""
    mass, n_keys = paths.masses(), np.bincount(paths.group)
    largest = np.zeros(paths.frame.max() + 1)
    np.maximum.at(largest, paths.frame, paths.count)
    matters = (n_keys >= min_keys) & (mass >= min_tracks * n_keys)
    matters &= mass >= minor * np.bincount(paths.group, largest[paths.frame])
    ranked = np.argsort(-mass * matters, kind="stable")[: min(matters.sum(), MAX_LABEL - BACKGROUND)]
    labels = np.full(len(mass), UNASSIGNED)
    labels[ranked] = BACKGROUND + 1 + np.arange(len(ranked))
    return labels
