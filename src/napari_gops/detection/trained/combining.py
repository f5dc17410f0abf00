"""Subtraction's objects, less those that a trained model rejects and with those that only it sees.

Where subtraction sees the objects, its outlines are finer and it keeps them apart better in contacts.
"""

import numpy as np

from napari_gops.detection.background.assembly import joined_tracks
from napari_gops.detection.background.segmentation import Found
from napari_gops.detection.trained.finder import SURE
from napari_gops.linking.matching import N_CANDIDATES, NONE, FrameIndex, cheapest_matching
from napari_gops.motion.outlines.claims import behind
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL, Labelling
from napari_gops.objects.outlines import Outlines

SAME_PLACE = 0.75  # body lengths between two sightings of one object
SELDOM = 0.2  # the share of its frames below which an object is one that the other method does not see
COMPLETE = 0.98  # of the model's sure sightings, which subtraction must have too
CLEAN = 0.8  # of subtraction's outlines, which the model must have too; it misses more in contacts

AGREED = "Background subtraction agrees with the detector, and its finer outlines are used."


def combined(
    plain: Found, taught: Found, scores: np.ndarray, n_objects: int | None, in_arenas: bool = False
) -> Found | None:
    """None unless the two agree on the objects that both see. There is a score for each `taught` outline."""
    if not (len(plain.outlines) and len(taught.outlines)):
        return None
    is_confirmed, is_shared = _matched(plain.outlines, taught.outlines, scores)
    kept = _means(plain.outlines, is_confirmed) >= SELDOM
    added = (_means(taught.outlines, is_shared) < SELDOM) & (_means(taught.outlines, scores) >= SURE)
    is_sure = (scores >= SURE) & ~added[taught.outlines.motion]
    is_kept = kept[plain.outlines.motion]
    total = kept.sum() + added.sum()
    if (
        added.sum() > kept.sum()
        or not is_sure.any()
        or is_shared[is_sure].mean() < COMPLETE
        or is_confirmed[is_kept].sum() < CLEAN * is_kept.sum()
        or total != (n_objects or min(total, MAX_LABEL - BACKGROUND))
    ):
        return None
    n_dropped = len(np.unique(plain.outlines.motion)) - kept.sum()
    notes = [AGREED]
    if in_arenas:  # a mixture would upset the arenas' counts and order
        return None if n_dropped or added.any() else plain._replace(notes=notes + plain.notes)
    if n_dropped:
        notes.append(f"Moving things that are unlike the examples were left out: {n_dropped}.")
    if added.any():
        notes.append(f"Objects that only the detector sees, and outlines, were added: {added.sum()}.")
    # Subtraction's notes name objects by labels that change here.
    notes += taught.notes if n_dropped or added.any() else plain.notes
    return _union(plain, kept, taught, added)._replace(notes=notes)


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


def _means(outlines: Outlines, values: np.ndarray) -> np.ndarray:
    """By label, over the frames in which the object is seen. NaN for a label without any."""
    seen = ~outlines.inferred
    with np.errstate(invalid="ignore"):
        return np.bincount(outlines.motion, values * seen) / np.bincount(outlines.motion, seen)


def _union(plain: Found, kept: np.ndarray, taught: Found, added: np.ndarray) -> Found:
    """The objects that are `kept` and `added`, numbered afresh as they appear."""
    sources = (plain, kept), (taught, added)
    firsts = [found.outlines.frame[_first_rows(found.outlines)[chosen]] for found, chosen in sources]
    numbers = BACKGROUND + 1 + np.argsort(np.argsort(np.concatenate(firsts), kind="stable"))
    outlines = []
    tracks = []
    labellings = []
    parents: dict[int, int] = {}
    for (found, chosen), own in zip(sources, np.split(numbers, [kept.sum()]), strict=True):
        label = np.zeros(max(len(chosen), found.labelling.labels.max(initial=0) + 1), np.int32)
        label[np.flatnonzero(chosen)] = own
        label[BACKGROUND] = BACKGROUND
        renamed = found.outlines.with_motions(label[found.outlines.motion])
        outlines.append(renamed.select(renamed.motion > BACKGROUND).compacted())
        labels = label[found.labelling.labels]
        tracks.append(found.tracks.select(labels > 0))
        labellings.append((labels[labels > 0], found.labelling.confidence[labels > 0]))
        pairs = label[np.array(list(found.parents.items()), int).reshape(-1, 2)]
        parents |= dict(pairs[pairs.all(1)].tolist())
    visible = outlines[0].select(~outlines[0].inferred)
    return plain._replace(
        outlines=Outlines.joined([outlines[0], behind(outlines[1], visible)]),
        tracks=joined_tracks(*tracks),
        labelling=Labelling(*map(np.concatenate, zip(*labellings, strict=True))),
        parents=parents,
    )


def _first_rows(outlines: Outlines) -> np.ndarray:
    """By label."""
    rows = np.zeros(outlines.motion.max() + 1, int)
    labels, firsts = np.unique(outlines.motion, return_index=True)
    rows[labels] = firsts
    return rows
