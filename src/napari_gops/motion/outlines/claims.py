"""A followed object takes over the tracks and the stored outlines that lie on it."""

import cv2
import numpy as np

from napari_gops.motion.points import pixels_of
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.trajectories import Trajectories

SAME_OBJECT = 0.7  # a motion that loses this share of itself was the object
FRINGE = 0.1  # of the object's long side; tracks so near an outline were dragged along by it


def claim(
    tracks: Trajectories,
    labels: np.ndarray,
    stored: Outlines,
    outlines: Outlines,
    unused: int,
    known: int | None,
) -> tuple[np.ndarray, Outlines, int]:
    """The tracks' labels and all stored outlines, once `outlines` are one object's, and that object's label.

    It keeps the label of the largest motion that it replaces, and otherwise has the label `unused`.
    A motion that is `known` to be the object is replaced whatever else it holds, and gives the label.
    """
    inside, beside = np.zeros((2, len(tracks)))
    covered, rests = np.zeros(len(stored)), {}
    for row in np.flatnonzero(outlines.area > 0).tolist():
        frame, mask, corner = int(outlines.frame[row]), outlines.mask(row), outlines.box[row, :2]
        ids, points = tracks.at(frame)
        reach = 1 + round(FRINGE * max(mask.shape))
        grown = cv2.dilate(np.pad(mask, reach).view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
        inside[ids] += _at(mask, points[:, :2] - corner)
        beside[ids] += _at(grown.view(bool), points[:, :2] - corner + reach)
        for other in _rows_meeting(stored, frame, outlines.box[row]):
            theirs = stored.mask(other)
            taken = _at(mask, np.argwhere(theirs)[:, ::-1] + stored.box[other, :2] - corner)
            if taken.any():
                covered[other], rest = taken.mean(), theirs.copy()
                rest[theirs] = ~taken
                rests[other] = stored.part(other, rest)

    on_it, near_it = inside > tracks.lengths / 2, beside > tracks.lengths / 2
    shown, size = stored.area > 0, 1 + max(unused, labels.max(initial=0), stored.motion.max(initial=0))
    whole, lost = (
        np.bincount(labels, tracks.lengths * of_tracks, size) + np.bincount(stored.motion, of_rows, size)
        for of_tracks, of_rows in ((1, shown), (near_it, covered > 0.5))
    )
    replaced = (lost > SAME_OBJECT * whole) & (np.arange(size) > BACKGROUND)
    motion = int(np.argmax(lost * replaced)) if replaced.any() else unused
    if known is not None:
        motion = known
        replaced[known] = True

    # Where the object could not be followed, what it replaces stays and takes its label.
    found = np.zeros(tracks.n_frames + 1, int)
    found[outlines.frame[outlines.area > 0] + 1] = 1
    first, last = tracks.spans.T
    meets = found.cumsum()[last + 1] > found.cumsum()[first]
    trimmed = (np.bincount(labels, on_it, size) > 0) & ~np.isin(np.arange(size), stored.motion[shown])
    dropped = (labels > BACKGROUND) & np.where(replaced[labels], meets, near_it & trimmed[labels])
    labels = np.where(on_it | (replaced[labels] & ~meets), motion, np.where(dropped, BACKGROUND, labels))

    own = replaced[stored.motion]
    others = ~own & ~stored.painted
    kept = np.where(own, stored.painted | (found[stored.frame + 1] == 0), ~others | (covered == 0))
    old = stored.with_motions(np.where(own, motion, stored.motion)).select(kept)
    new = outlines.with_motions(np.full(len(outlines), motion))
    new = behind(new.select((new.area > 0) & ~np.isin(new.keys(), old.keys())), old.select(old.painted))
    left = Outlines.of(rest for row, rest in rests.items() if others[row] and covered[row] < SAME_OBJECT)
    return labels.astype(np.int32), Outlines.joined([left, new, old]), motion


def behind(outlines: Outlines, front: Outlines) -> Outlines:
    """Without the pixels of those in `front`. One that is wholly covered is inferred."""
    parts = []
    for row in np.flatnonzero(np.isin(outlines.frame, front.frame)).tolist():
        if not (others := _rows_meeting(front, int(outlines.frame[row]), outlines.box[row])):
            continue
        mask = outlines.mask(row)
        pixels = np.argwhere(mask)[:, ::-1] + outlines.box[row, :2]
        rest = mask.copy()
        for other in others:
            rest[mask] &= ~_at(front.mask(other), pixels - front.box[other, :2])
        parts.append(
            outlines.part(row, rest) if rest.any() else outlines.part(row, mask)._replace(inferred=True)
        )
    return outlines.replacing(Outlines.of(parts))


def _rows_meeting(stored: Outlines, frame: int, box: np.ndarray) -> list[int]:
    rows = np.array(stored.rows_at(frame), int)
    meet = (stored.box[rows, :2] < box[2:]).all(1) & (stored.box[rows, 2:] > box[:2]).all(1)
    return rows[meet & (stored.area[rows] > 0) & (stored.motion[rows] > BACKGROUND)].tolist()


def _at(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    y, x = pixels_of(points)
    within = (x >= 0) & (y >= 0) & (x < mask.shape[1]) & (y < mask.shape[0])
    within[within] = mask[y[within], x[within]]
    return within
