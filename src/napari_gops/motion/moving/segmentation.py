"""Label the background and each moving body of a clip of any length."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_gops.motion.identity.grouping import find_bodies
from napari_gops.motion.identity.linkage import Contacts
from napari_gops.motion.identity.paths import KEY_STRIDE, GroupPaths, Movers
from napari_gops.motion.moving.foreground import moving_log_odds
from napari_gops.motion.moving.parameters import MOVING, BodyParameters, MovingParameters
from napari_gops.motion.moving.residuals import background_residuals
from napari_gops.motion.moving.windows import views, windows
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, UNASSIGNED
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress

STRICTNESS_RANGE = 3  # thresholds are this many times higher at sensitivity 0, and lower at 1
STRAY_EVIDENCE = 2.5  # a track that moves this clearly for this long, and is near no body, is drifting
SURE = 6  # log odds; the sweeps count neighbours' evidence more than once, so this is no certainty yet
NOTABLE = 0.05  # of the picture; less near scenery is in most clips
SCENERY_NOTE = (
    "Something that runs off the picture moves just as near scenery would, and was taken for that. If it is "
    "an object, draw a box round it and follow it."
)
CHURNING_NOTE = (
    "Something that churns in one place, as water, leaves or a crowd do, was left out. If it is an object, "
    "raise the sensitivity, or draw a box round it and follow it."
)


class Labelled(NamedTuple):
    """A `Labelling`, and what was guessed on the way."""

    labels: np.ndarray
    confidence: np.ndarray
    notes: list[str]


def segment_footage(
    tracks: Trajectories, sensitivity: float, progress: Progress, tuned: MovingParameters = MOVING
) -> Labelled:
    """Bodies are numbered from 2, the one with the most observations first."""
    strictness = STRICTNESS_RANGE ** (1 - 2 * sensitivity)
    log_odds, stray = np.full(len(tracks), -np.inf), np.zeros(len(tracks), bool)
    movers, contacts, n_keys, n_observations = [], [], 0, 0
    n_excused = 0
    for view in views(tracks, windows(tracks, tuned.window), tuned, "Finding what moves", progress):
        seen, residuals, core = view.seen, background_residuals(view.seen, strictness, tuned), view.in_core()
        odds = moving_log_odds(seen, residuals, view.colours, strictness, tuned.foreground, progress)
        judged = np.unique(seen.track[core])
        # A track that moves in any window moves, though it may rest in others.
        log_odds[view.ids[judged]] = np.maximum(log_odds[view.ids[judged]], odds[judged])
        beside_body = seen.track_means((odds > 0)[seen.track][seen.neighbours].any(1)) > 0
        drifts = (seen.track_means(residuals.evidence) * seen.weights > STRAY_EVIDENCE) & ~beside_body
        stray[view.ids[judged]] = drifts[judged]
        n_excused += int(np.count_nonzero(core & residuals.is_excused & (odds < 0)[seen.track]))
        moving = core & (odds > 0)[seen.track]
        movers.append(view.movers(moving))
        contacts.append(view.contacts(moving, residuals.threshold))
        n_keys, n_observations = n_keys + len(np.unique(seen.key[core])), n_observations + core.sum()

    labels = np.where(stray | np.isinf(log_odds), UNASSIGNED, BACKGROUND).astype(np.int32)
    notes = [SCENERY_NOTE] if n_excused > NOTABLE * n_observations else []
    moves = log_odds > 0
    if moves.any():
        rank = np.cumsum(moves, dtype=np.int32) - 1
        moved = Movers.joined(movers)
        moved = moved._replace(track=rank[moved.track])
        colours = None if tracks.colours is None else tracks.colours[moves]
        body = find_bodies(
            moved,
            Contacts.joined(contacts).between(rank),
            colours,
            tracks.cuts,
            strictness,
            tuned.grouping,
            progress,
        )
        paths = GroupPaths.of(moved, body)
        sure = np.bincount(body[moved.track], log_odds[moves][moved.track]) / paths.masses()
        matters = (sure >= tuned.bodies.min_log_odds * min(strictness, 1)) & _substantial(
            paths, n_keys, n_observations, strictness, tuned.bodies
        )
        churns = matters & _churning(moved, body, paths, matters, strictness, tuned.bodies)
        notes += [CHURNING_NOTE] if churns.any() else []
        labels[moves] = _number(paths.masses() * (matters & ~churns))[body]
    confidence = np.tanh(np.abs(log_odds) / SURE) * (labels != UNASSIGNED)
    return Labelled(labels, confidence.astype(np.float32), notes)


def _substantial(
    paths: GroupPaths, n_keys: int, n_observations: int, strictness: float, tuned: BodyParameters
) -> np.ndarray:
    """Which groups are neither fleeting nor slight, in a clip with so many key frames and observations."""
    mass, life = paths.masses(), np.bincount(paths.group)
    largest = np.zeros(paths.frame.max() + 1)
    np.maximum.at(largest, paths.frame, paths.n_tracks)
    return (
        (life >= min(tuned.min_keys * strictness, n_keys / 2))
        & (mass >= life * min(tuned.min_tracks * strictness, tuned.min_share * n_observations / n_keys))
        & (mass >= tuned.minor_share * strictness**2 * np.bincount(paths.group, largest[paths.frame]))
    )


def _churning(
    movers: Movers,
    body: np.ndarray,
    paths: GroupPaths,
    matters: np.ndarray,
    strictness: float,
    tuned: BodyParameters,
) -> np.ndarray:
    """Which groups keep neither shape nor tracks and go nowhere, while one that `matters` is far faster."""
    group, groups = body[movers.track], np.arange(len(matters))
    speeds = np.linalg.norm(movers.velocity, axis=1)
    speed = ndimage.median(speeds, group, groups)
    slip = ndimage.median(movers.slip / (speeds + 1e-6), group, groups)
    travel = KEY_STRIDE * np.linalg.norm(
        [np.bincount(paths.group, axis) for axis in paths.velocity.T], axis=0
    )
    radius = np.bincount(paths.group, paths.radius * paths.n_tracks) / paths.masses()
    return (
        (slip > tuned.churning)
        & (ndimage.median(movers.lifetime, group, groups) < tuned.fleeting)
        & (travel < tuned.min_travel * radius)
        & (speed < tuned.min_vigour * min(strictness, 1) * speed[matters].max(initial=0))
    )


def _number(mass: np.ndarray) -> np.ndarray:
    """Each group's label, the heaviest first. Those of no mass are unassigned."""
    ranked = np.argsort(-mass, kind="stable")[: min(np.count_nonzero(mass), MAX_LABEL - BACKGROUND)]
    labels = np.full(len(mass), UNASSIGNED)
    labels[ranked] = BACKGROUND + 1 + np.arange(len(ranked))
    return labels
