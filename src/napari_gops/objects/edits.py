"""Corrections of who is who, applied to tracks and stored outlines alike."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED
from napari_gops.objects.outlines import Outlines, keys_of
from napari_gops.objects.trajectories import Trajectories

FRAMES_APART = 1e5  # pixels from one frame to the next, so that nearness in time comes before that in space


class Relabelled(NamedTuple):
    tracks: Trajectories
    origin: np.ndarray
    """The earlier track that each one is, or is a part of."""
    labels: np.ndarray
    outlines: Outlines


def relabel_from(
    tracks: Trajectories, labels: np.ndarray, outlines: Outlines, changes: Mapping[int, int], frame: int
) -> Relabelled:
    """Change labels from `frame` on. A track has one label, so those that run through it are cut there."""
    tracks, origin = tracks.cut(np.isin(labels, list(changes)), frame)
    labels = _changed(labels[origin], changes, tracks.spans[:, 0] >= frame)
    motion = _changed(outlines.motion, changes, outlines.frame >= frame)
    return Relabelled(tracks, origin, labels, outlines.with_motions(motion))


def _changed(labels: np.ndarray, changes: Mapping[int, int], where: np.ndarray) -> np.ndarray:
    changed = labels.copy()
    for old, new in changes.items():
        changed[where & (labels == old)] = new
    return changed


def without_unseen(
    tracks: Trajectories, labels: np.ndarray, outlines: Outlines
) -> tuple[np.ndarray, Outlines]:
    """The labels and outlines, with any object that is erased or hidden in all its frames made background."""
    is_seen = (outlines.area > 0) & ~outlines.inferred
    is_suspect = (np.bincount(outlines.motion) > 0) & (np.bincount(outlines.motion, is_seen) == 0)
    suspects = np.setdiff1d(np.flatnonzero(is_suspect), [UNASSIGNED, BACKGROUND])
    if not len(suspects):
        return labels, outlines
    own = np.isin(labels, suspects)
    theirs = tracks.select(own)
    owners = np.repeat(labels[own], theirs.lengths)
    unseen = np.setdiff1d(suspects, owners[~np.isin(keys_of(owners, theirs.frames), outlines.keys())])
    if not len(unseen):
        return labels, outlines
    motion = np.where(np.isin(outlines.motion, unseen), BACKGROUND, outlines.motion)
    return np.where(np.isin(labels, unseen), np.int32(BACKGROUND), labels), outlines.with_motions(motion)


def whole_outlines_following(
    outlines: Outlines, tracks: Trajectories, before: np.ndarray, after: np.ndarray
) -> Outlines:
    """When tracks change their labels, each outline goes undivided with the nearest track of its object."""
    motion = outlines.motion.copy()
    for label in np.unique(before[before != after]):
        rows = outlines.motion == label
        own = tracks.select(before == label)
        tree = KDTree(np.c_[own.points, own.frames * FRAMES_APART])
        nearest = tree.query(np.c_[outlines.position[rows], outlines.frame[rows] * FRAMES_APART])[1]
        motion[rows] = np.repeat(after[before == label], own.lengths)[nearest]
    return outlines.with_motions(motion)


def outlines_following(
    outlines: Outlines, tracks: Trajectories, before: np.ndarray, after: np.ndarray
) -> Outlines:
    """When tracks change their labels, each stored pixel goes with the nearest track of its object."""
    moved = tracks.select((before != after) & (before > BACKGROUND))
    touched = keys_of(
        np.repeat(before[(before != after) & (before > BACKGROUND)], moved.lengths), moved.frames
    )
    rows = np.flatnonzero(np.isin(outlines.keys(), touched) & (outlines.area > 0))
    motion, divided, parts = outlines.motion.copy(), np.zeros(len(outlines), bool), []
    for row in rows.tolist():
        frame, corner = int(outlines.frame[row]), outlines.box[row, :2].tolist()
        seen, points = tracks.at(frame)
        own = before[seen] == outlines.motion[row]
        heirs = after[seen[own]]
        if np.all(heirs == heirs[0]):
            motion[row] = heirs[0]
            continue
        mask = outlines.mask(row)
        owner = np.full(mask.shape, -1)
        owner[mask] = heirs[KDTree(points[own] - corner).query(np.argwhere(mask)[:, ::-1])[1]]
        parts += [outlines.part(row, owner == heir)._replace(motion=heir) for heir in np.unique(owner[mask])]
        divided[row] = True
    # Outlines without tracks, such as inferred ones, go where most of a motion that is left with none went.
    for emptied in np.setdiff1d(before[before > BACKGROUND], after):
        motion[motion == emptied] = np.bincount(after[before == emptied]).argmax()
    outlines = outlines.with_motions(motion)
    return Outlines.joined([outlines.select(~divided), Outlines.of(parts)]) if parts else outlines
