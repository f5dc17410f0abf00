"""Settle the tracks at a body's outline by their place and colour.

Motion cannot: a patch that overlaps a body, or the edge of its shadow, goes along with it, though its centre
lies on the background.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from napari_gops.motion import appearance
from napari_gops.motion.features import spacing_of
from napari_gops.motion.footage.sightings import KEY_STRIDE
from napari_gops.motion.footage.survey import windows
from napari_gops.motion.labelling import BACKGROUND, Labelling
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

N_CLOSE = 7  # a body's track and those that touch it may change sides
N_NEARBY = 24  # the two rings around a track on a grid bear witness
NEAR, FAR = 0.8, 2.5  # in units of the distance between tracks: where place counts, and where colour does
EMPTINESS, LAST_CHANCE = 0.1, 0.01  # with no track near, the background is likelier
LOCAL_WEIGHT = 2  # the colours on either side of this outline count more than those of the whole scene
RARE = 0.03  # the share of a side below which a colour tells nothing
UNSEEN = 0.5  # tracks' worth of some other colour on each side, so that one track does not speak for a side
MOTION_WEIGHT, MAX_MOTION = 0.1, 0.5  # of a belief from −1 to 1; at an outline, motion is a poor witness
N_ROUNDS = 6
AFAR = 1  # sightings' worth for every track; at outlines alone, a half-found limb's colour is on both sides
MIN_KEPT = 0.5  # a body that would keep less than this share is too slight to have an inside
MAX_CONFIDENCE = 0.25  # of a track whose motion and looks disagree


class _Pairs(NamedTuple):
    """For each sighting near a body, its track and each of the nearest ones, itself included."""

    mine: np.ndarray
    theirs: np.ndarray
    distance: np.ndarray


def outlined(tracks: Trajectories, labelling: Labelling, progress: Progress) -> Labelling:
    """Tracks pass between the background and the bodies; no body comes or goes."""
    labels, confidence = labelling
    moving = labels > BACKGROUND
    if tracks.colours is None or not moving.any():
        return labelling
    sureness = MOTION_WEIGHT * np.arctanh(confidence.clip(max=np.tanh(MAX_MOTION / MOTION_WEIGHT)))
    by_motion = np.where(moving, sureness, -sureness)
    votes, body = np.zeros(len(tracks)), labels.copy()
    chosen = windows(tracks)
    for done, window in enumerate(chosen):
        progress.report("Settling outlines", done, len(chosen))
        ids, excerpt = tracks.during(window.core.start, window.core.stop)
        moves = moving[ids]
        if (pairs := _pairs(excerpt, moves, progress)) is None:
            continue
        belief = _beliefs(pairs, moves, by_motion[ids], appearance.to_lab(tracks.colours[ids]))
        votes[ids] += belief * np.bincount(pairs.mine, minlength=len(ids))
        outward = np.flatnonzero(~moves[pairs.mine] & moves[pairs.theirs])
        outward = outward[np.argsort(-pairs.distance[outward])]  # so that the nearest is written last
        body[ids[pairs.mine[outward]]] = labels[ids[pairs.theirs[outward]]]

    leaves = moving & (votes < 0)
    leaves &= (np.bincount(labels, leaves) <= (1 - MIN_KEPT) * np.bincount(labels))[labels]
    settled = np.where(leaves, BACKGROUND, np.where(votes > 0, body, labels)).astype(labels.dtype)
    return Labelling(settled, np.where(settled == labels, confidence, MAX_CONFIDENCE * (1 - confidence)))


def _pairs(tracks: Trajectories, moving: np.ndarray, progress: Progress) -> _Pairs | None:
    found = []
    for frame in range(1, tracks.n_frames, KEY_STRIDE):
        progress.check()
        here, points = tracks.at(frame)
        if len(here) < N_NEARBY or not moving[here].any():
            continue
        tree = KDTree(points, balanced_tree=False)
        close = np.unique(tree.query(points[moving[here]], N_CLOSE, workers=-1)[1])
        distance, index = tree.query(points[close], N_NEARBY, workers=-1)
        spacing = spacing_of(distance[:, 4])
        if spacing > 0:
            found.append((here[close].repeat(N_NEARBY), here[index].ravel(), distance.ravel() / spacing))
    return _Pairs(*map(np.concatenate, zip(*found, strict=True))) if found else None


def _beliefs(pairs: _Pairs, moving: np.ndarray, by_motion: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """For each track in `pairs.mine`: above 0 if it lies on a body."""
    mine, theirs, distance = pairs
    counts = np.bincount(mine, minlength=len(moving)) / N_NEARBY

    def within(reach: float, chosen: np.ndarray | bool = True) -> csr_array:
        weights = chosen * np.exp(-((distance / reach) ** 2) / 2) / counts[mine]
        return csr_array((weights, (mine, theirs)), (len(moving),) * 2)

    near, far = within(NEAR), within(FAR, mine != theirs)
    alike = far.copy()
    alike.data *= appearance.likeness(lab, *far.tocoo().coords)
    by_place = np.log((near @ moving + LAST_CHANCE) / (near @ ~moving + EMPTINESS))
    bins, inside = appearance.colour_bins(lab), moving
    weights = counts + AFAR
    for _ in range(N_ROUNDS):
        sides = inside, ~inside
        on_body, beside = ((alike @ side) / (far @ side + UNSEEN) + RARE for side in sides)
        shares = appearance.shares(*(np.bincount(bins, weights * side, appearance.N_BINS) for side in sides))
        by_colour = LOCAL_WEIGHT * np.log(on_body / beside) + appearance.log_odds(*shares)[bins]
        belief = np.where(counts > 0, np.tanh((by_place + by_colour) / 2), np.where(moving, 1, -1))
        belief = (alike @ belief + belief) / (alike.sum(1) + 1) + by_motion
        inside = belief > 0
    return belief
