"""Mend each object's outline on key frames, and carry the outlines to the frames between."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np

from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames
from napari_gops.motion.masks.refinement import RefinementParameters
from napari_gops.motion.outlines.flow import CloseUpFlow, overlap
from napari_gops.motion.outlines.outliners import Mender, Outliner
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.progress import Progress


@dataclass(frozen=True)
class KeyFrameParameters:
    stride: int = 6
    """Frames. Limbs move too far for flow to carry them much longer."""
    agreement: float = 0.8
    """Outlines that are carried in from both sides and overlap less call for another key frame,"""
    least_stride: int = 3
    """unless the key frames are already this close."""
    carried_weight: float = 3
    """Log odds, shared between the key frames on either side by their nearness."""
    found_weight: float = 1.5
    """Log odds from the frame's own rough mask, which knows what has come into view."""
    refinement: RefinementParameters = field(
        default_factory=lambda: RefinementParameters(0.4, 0.4, edge_window=1, n_rounds=1)
    )


KEY_FRAMES = KeyFrameParameters()


def mended_outlines(
    frames: Frames,
    masks: LazyStack,
    span: range,
    outliner: Outliner,
    progress: Progress,
    tuned: KeyFrameParameters = KEY_FRAMES,
) -> Outlines:
    """An outline in place of each object's mask, in each frame of `span`."""
    keys = (
        np.linspace(span[0], span[-1], 1 + -(-(len(span) - 1) // tuned.stride)).round().astype(int).tolist()
    )
    parts, at_start = [Outlines.of()], dict[int, Outline]()
    for start, stop in pairwise(keys):
        pictures, labels = zip(
            *((frames.colour(index, frames.size), masks[index]) for index in range(start, stop + 1)),
            strict=True,
        )
        rows, at_stop = [], {}
        for motion in np.unique(np.concatenate([plane[plane > 0] for plane in labels])).tolist():
            progress.report("Outlining key frames", start - span[0], len(span))
            rough = [plane == motion for plane in labels]
            first = (
                _pasted(at_start[motion], rough[0])
                if motion in at_start
                else _mended(pictures, rough, 0, outliner.mended)
            )
            last = _mended(pictures, rough, -1, outliner.mended)
            outlines = [first, *_between(pictures, rough, first, last, outliner.mended, tuned), last]
            at_stop[motion] = Outline.from_mask(stop, motion, last)
            kept = range(start > span[0], len(rough))
            rows += [Outline.from_mask(start + i, motion, outlines[i]) for i in kept if rough[i].any()]
        parts.append(Outlines.of(rows))
        at_start = at_stop
    return Outlines.joined(parts)


def remembered_outlines(
    frames: Frames,
    start: int,
    first: np.ndarray,
    later: Iterator[tuple[int, np.ndarray]],
    outliner: Outliner,
    progress: Progress,
    tuned: KeyFrameParameters = KEY_FRAMES,
) -> Iterator[tuple[int, np.ndarray]]:
    """The `later` frames and rough masks of one object, mended by the memory of its `first` outline."""
    recall = outliner.remembering(frames.colour(start, frames.size), first)
    if recall is None:
        yield from later
        return

    def mend(picture: np.ndarray, rough: np.ndarray) -> np.ndarray:
        progress.check()
        return recall(picture, rough)

    key = start, first
    while stretch := list(islice(later, tuned.stride)):
        indices, rough = map(list, zip(key, *stretch, strict=True))
        pictures = tuple(frames.colour(index, frames.size) for index in indices)
        last = _mended(pictures, rough, -1, mend)
        yield from zip(indices[1:], [*_between(pictures, rough, first, last, mend, tuned), last], strict=True)
        key, first = stretch[-1], last


def _mended(
    pictures: tuple[np.ndarray, ...], rough: list[np.ndarray], index: int, mend: Mender
) -> np.ndarray:
    return mend(pictures[index], rough[index]) if rough[index].any() else rough[index]


def _pasted(row: Outline, like: np.ndarray) -> np.ndarray:
    mask = np.zeros_like(like)
    mask[row.box[1] : row.box[3], row.box[0] : row.box[2]] = row.bitmap
    return mask


def _between(
    pictures: tuple[np.ndarray, ...],
    rough: list[np.ndarray],
    first: np.ndarray,
    last: np.ndarray,
    mend: Mender,
    tuned: KeyFrameParameters,
) -> list[np.ndarray]:
    """The outlines between two key frames. Where those disagree halfway, that frame becomes a key frame."""
    forwards = list(_carried(pictures[:-1], rough[:-1], first))
    backwards = [mask for _, mask in _carried(pictures[:0:-1], rough[:0:-1], last)][::-1]

    def blended(index: int) -> np.ndarray:
        (flow, early), late = forwards[index - 1], backwards[index - 1]
        if flow is None:
            return rough[index]
        way, belief = index / (len(rough) - 1), flow.close_up.belief
        carried = (1 - way) * belief(early) + way * belief(late)
        log_odds = tuned.carried_weight * carried + tuned.found_weight * belief(rough[index])
        return flow.outline(log_odds, tuned.refinement)

    half = len(rough) // 2
    if (
        len(rough) - 1 > tuned.least_stride
        and rough[half].any()
        and overlap(forwards[half - 1][1], backwards[half - 1]) < tuned.agreement
    ):
        middle = mend(pictures[half], rough[half])
        return [
            *_between(pictures[: half + 1], rough[: half + 1], first, middle, mend, tuned),
            middle,
            *_between(pictures[half:], rough[half:], middle, last, mend, tuned),
        ]
    return [blended(index) for index in range(1, len(rough) - 1)]


def _carried(
    pictures: tuple[np.ndarray, ...], rough: list[np.ndarray], mask: np.ndarray
) -> Iterator[tuple[CloseUpFlow | None, np.ndarray]]:
    """In each picture after the first. Where there is nothing to carry, the rough mask takes over."""
    for (before, after), found in zip(pairwise(pictures), rough[1:], strict=True):
        flow = CloseUpFlow(before, after, mask | found) if mask.any() and found.any() else None
        mask = found if flow is None else flow.close_up.mask(flow.carried(mask), mask.shape)
        yield flow, mask
