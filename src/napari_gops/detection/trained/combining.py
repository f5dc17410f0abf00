"""Subtraction's objects, less those that a trained model rejects and with those that only it sees.

Where subtraction sees the objects, its outlines are finer and it keeps them apart better in contacts.
"""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.detection.background.assembly import joined_tracks
from napari_gops.detection.background.finishing import Found
from napari_gops.detection.trained.finder import SURE
from napari_gops.linking.matching import N_CANDIDATES, NONE, FrameIndex, cheapest_matching
from napari_gops.motion.outlines.claims import behind
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, Labelling
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.regions import GrowingRegions, side_by_side
from napari_gops.progress import Progress
from napari_gops.spool import release

SAME_PLACE = 0.75  # body lengths between two sightings of one object
SELDOM = 0.2  # the share of its frames below which an object is one that the other method does not see
COMPLETE = 0.98  # of the model's sure sightings, which subtraction must have too
CLEAN = 0.8  # of subtraction's outlines, which the model must have too; it misses more in contacts

AGREED = "Background subtraction agrees with the detector, and its finer outlines are used."


class _Sums(NamedTuple):
    """By label, over one method's rows. A row is shared if the other method has one of its own there."""

    rows: np.ndarray
    shared: np.ndarray
    seen: np.ndarray
    seen_shared: np.ndarray
    seen_score: np.ndarray
    sure: np.ndarray
    sure_shared: np.ndarray

    @classmethod
    def of(cls, outlines: Outlines, is_shared: np.ndarray, scores: np.ndarray, n_labels: int) -> Self:
        seen = ~outlines.inferred
        sure = scores >= SURE
        values = None, is_shared, seen, seen & is_shared, seen * scores, sure, sure & is_shared
        return cls(*(np.bincount(outlines.motion, each, n_labels) for each in values))


def combined(
    plain: Found, taught: Found, n_objects: int | None, in_arenas: bool, progress: Progress
) -> Found | None:
    """None unless the two agree on the objects that both see."""
    if not (len(plain.outlines) and len(taught.outlines)):
        return None
    moving, known = _compared(plain, taught, progress)
    kept = (moving.seen > 0) & (moving.seen_shared >= SELDOM * moving.seen)
    added = (known.seen_shared < SELDOM * known.seen) & (known.seen_score >= SURE * known.seen)
    n_sure = known.sure[~added].sum()
    total = kept.sum() + added.sum()
    if (
        added.sum() > kept.sum()
        or not n_sure
        or known.sure_shared[~added].sum() < COMPLETE * n_sure
        or moving.shared[kept].sum() < CLEAN * moving.rows[kept].sum()
        or total != (n_objects or min(total, MAX_LABEL - BACKGROUND))
    ):
        return None
    n_dropped = np.count_nonzero(moving.rows) - kept.sum()
    notes = [AGREED]
    if in_arenas:  # a mixture would upset the arenas' counts and order
        return None if n_dropped or added.any() else plain._replace(notes=notes + plain.notes)
    if n_dropped:
        notes.append(f"Moving things that are unlike the examples were left out: {n_dropped}.")
    if added.any():
        notes.append(f"Objects that only the detector sees, and outlines, were added: {added.sum()}.")
    # Subtraction's notes name objects by labels that change here.
    notes += taught.notes if n_dropped or added.any() else plain.notes
    return _union(plain, kept, taught, added, progress)._replace(notes=notes)


def _compared(plain: Found, taught: Found, progress: Progress) -> tuple[_Sums, _Sums]:
    n_plain, n_taught = (len(found.outlines.lifetimes()[0]) for found in (plain, taught))
    moving = np.zeros((len(_Sums._fields), n_plain))
    known = np.zeros((len(_Sums._fields), n_taught))
    n_before = 0
    for one, other in side_by_side(plain.outlines, taught.outlines):
        progress.check()
        scores = taught.scores[n_before:][: len(other)]
        n_before += len(other)
        is_confirmed, is_shared = _matched(one, other, scores)
        moving += _Sums.of(one, is_confirmed, np.zeros(len(one)), n_plain)
        known += _Sums.of(other, is_shared, scores, n_taught)
        release(scores)
    return _Sums(*moving), _Sums(*known)


def _matched(plain: Outlines, taught: Outlines, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the rows of each, whether the other has one of its own there. The higher score comes first."""
    nearest = FrameIndex(plain.frame, plain.position).nearest(taught.frame, taught.position, N_CANDIDATES)
    own, column = np.nonzero(nearest != NONE)
    other = nearest[own, column]
    lengths = [(box[:, 2:] - box[:, :2]).max(1) for box in (taught.box[own], plain.box[other])]
    apart = np.linalg.norm(taught.position[own] - plain.position[other], axis=1) / np.mean(lengths, axis=0)
    costs = np.where(apart < SAME_PLACE, apart - 1 - scores[own], 0)
    chosen = cheapest_matching(own, other, costs)
    return np.isin(np.arange(len(plain)), other[chosen]), np.isin(np.arange(len(taught)), own[chosen])


def _union(plain: Found, kept: np.ndarray, taught: Found, added: np.ndarray, progress: Progress) -> Found:
    """The objects that are `kept` and `added`, numbered afresh as they appear."""
    sources = (plain, kept), (taught, added)
    firsts = [found.outlines.frame[found.outlines.lifetimes()[0][chosen]] for found, chosen in sources]
    numbers = BACKGROUND + 1 + np.argsort(np.argsort(np.concatenate(firsts), kind="stable"))
    renamings = []
    tracks = []
    labellings = []
    parents: dict[int, int] = {}
    for (found, chosen), own in zip(sources, np.split(numbers, [kept.sum()]), strict=True):
        label = np.zeros(max(len(chosen), found.labelling.labels.max(initial=0) + 1), np.int32)
        label[np.flatnonzero(chosen)] = own
        label[BACKGROUND] = BACKGROUND
        renamings.append(label)
        labels = label[found.labelling.labels]
        tracks.append(found.tracks.select(labels > 0))
        labellings.append((labels[labels > 0], found.labelling.confidence[labels > 0]))
        pairs = label[np.array(list(found.parents.items()), int).reshape(-1, 2)]
        parents |= dict(pairs[pairs.all(1)].tolist())
    outlines = GrowingRegions(Outlines)
    for blocks in side_by_side(plain.outlines, taught.outlines):
        progress.check()
        front, back = map(_renamed, blocks, renamings)
        outlines.append(Outlines.joined([front, behind(back, front.select(~front.inferred))]))
    return plain._replace(
        outlines=outlines.joined(progress),
        scores=np.empty(0),
        tracks=joined_tracks(*tracks),
        labelling=Labelling(*map(np.concatenate, zip(*labellings, strict=True))),
        parents=parents,
    )


def _renamed(outlines: Outlines, label: np.ndarray) -> Outlines:
    """Only those that get an object's label."""
    renamed = outlines.with_motions(label[outlines.motion])
    return renamed.select(renamed.motion > BACKGROUND).compacted()
