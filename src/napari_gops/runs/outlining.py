"""Stored outlines for a run: followed from a click or a box, painted, or learned."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.io.saved.run_file import Run
from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames
from napari_gops.motion.outlines import following, painting, sam
from napari_gops.motion.outlines.claims import claim
from napari_gops.motion.outlines.flow import parts_touching
from napari_gops.motion.outlines.key_frames import mended_outlines, remembered_outlines
from napari_gops.motion.outlines.outliners import Box, FastOutliner, Outliner
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.progress import Progress

MIN_BOX = 3  # pixels a side


class Footage(NamedTuple):
    """A run, with the clip and the masks that it has now."""

    run: Run
    frames: Frames
    masks: LazyStack

    def ways_from(self, frame: int) -> tuple[range, range]:
        """Forwards and backwards, as far as a cut or the end of the frames that were segmented."""
        span = self.span()
        if operator.index(frame) not in span:
            raise ValueError(f"Frame {frame} was not segmented. Choose one from {span[0]} to {span[-1]}.")
        cuts = self.run.trajectories.cuts
        start = max((cut for cut in cuts if cut <= frame), default=span.start)
        stop = min((cut for cut in cuts if cut > frame), default=span.stop)
        return range(frame, stop), range(frame, start - 1, -1)

    def span(self) -> range:
        chosen, count = self.run.settings.tracker, min(len(self.frames), self.run.trajectories.n_frames)
        return range(count)[chosen.first_frame : None if chosen.last_frame is None else chosen.last_frame + 1]

    def outliner(self, progress: Progress) -> tuple[Outliner, tuple[str, ...]]:
        """The one that the settings ask for or, with a note that says why, the fast one."""
        if self.run.settings.outlines == "sam":
            try:
                return sam.load(self.run.settings.sam_model, progress), ()
            except sam.Unavailable as error:
                return FastOutliner(), (f"The fast outlines were used. {error}",)
        return FastOutliner(), ()


def learned(footage: Footage, progress: Progress) -> dict[str, Any]:
    """The fields that change when the model outlines every object."""
    outliner, notes = footage.outliner(progress)
    run, span = footage.run, footage.span()
    if notes:
        return {"notes": run.notes + notes}
    shots = [footage.ways_from(start)[0] for start in (span.start, *run.trajectories.cuts)]
    parts = [mended_outlines(footage.frames, footage.masks, shot, outliner, progress) for shot in shots]
    return {"outlines": run.outlines.replacing(_with_confidence(Outlines.joined(parts), run.outlines))}


def first_outline(
    footage: Footage, frame: int, box: ArrayLike | None, point: ArrayLike | None, progress: Progress
) -> np.ndarray:
    """The mask, in one frame, of the object in the box or under the point."""
    if (box is None) == (point is None):
        raise ValueError("Give either box=(x0, y0, x1, y1) or point=(x, y).")
    nearby, frames = max(footage.ways_from(frame), key=len)[:2][-1], footage.frames
    place = _checked_box(box, frames) if box is not None else _checked_point(point, frames)
    outliner, picture, labels = (
        footage.outliner(progress)[0],
        frames.colour(frame, frames.size),
        footage.masks[frame],
    )
    if len(place) == 4:
        mask = following.outline_in_box(picture, labels, place, outliner)
    elif label := labels[place[::-1]]:
        click = np.zeros(labels.shape, bool)
        click[place[::-1]] = True
        mask = parts_touching(labels == label, click)
    else:
        mask = outliner.at_point(picture, frames.colour(nearby, frames.size), place)
    if not mask.any():
        raise ValueError("Nothing stands out there. Draw a box round the object, or paint it.")
    return mask


def followed(
    footage: Footage, frame: int, first: np.ndarray, within: range, unused: int, progress: Progress
) -> tuple[dict[str, Any], int]:
    """The fields that change when the object with the outline `first` is followed, and its label.

    It is followed no farther than the frames `within`.
    """
    if not first.any():
        raise ValueError("The mask is empty, so there is nothing to follow.")
    outliner, notes = footage.outliner(progress)
    run = footage.run
    ways = [way[: sum(index in within for index in way)] for way in footage.ways_from(frame)]
    rows, total = [Outline.from_mask(frame, unused, first)], sum(map(len, ways)) - 1
    for way in (way for way in ways if len(way) > 1):
        rough = following.follow(footage.frames, footage.masks, way, first, outliner)
        for index, mask in remembered_outlines(footage.frames, frame, first, rough, outliner, progress):
            progress.report("Following the object", len(rows), total)
            rows.append(Outline.from_mask(index, unused, mask))
    outlines = Outlines.of(rows)
    labels, detections, motion = claim(run.trajectories, run.labels, run.outlines, outlines, unused)
    moved = labels != run.labels
    changes = {
        "labels": labels,
        "confidence": np.where(moved, np.float32(1), run.confidence),
        "outlines": detections,
        "notes": tuple(dict.fromkeys(run.notes + notes)),
    }
    return changes, motion


def painted(
    footage: Footage, frame: int, motion: int, mask: ArrayLike, nearby: bool, progress: Progress
) -> Outlines:
    """The outlines once `mask` is the motion's in this frame, and the frames nearby have followed."""
    if not BACKGROUND < operator.index(motion) <= MAX_LABEL:
        raise ValueError(
            f"Paint a motion from 2 to {MAX_LABEL:,}. Motion 1 is the background, which has no mask."
        )
    ways, before, mask = footage.ways_from(frame), footage.run.outlines, checked_mask(mask, footage.frames)
    kept = set(before.keys()[before.painted].tolist())

    def is_free(index: int, label: int = motion) -> bool:
        return label << 32 | index not in kept

    def rows_for(index: int, new: np.ndarray) -> Iterator[Outline]:
        """The motion's outline, and what is left of any that it now covers."""
        labels = footage.masks[index]
        for other in np.unique(labels[new & (labels != motion) & (labels > BACKGROUND)]).tolist():
            if index == frame or is_free(index, other):
                rest = Outline.from_mask(index, other, (labels == other) & ~new)
                yield rest._replace(painted=not is_free(index, other))
            else:
                new = new & (labels != other)
        yield Outline.from_mask(index, motion, new)._replace(painted=index == frame)

    rows = list(rows_for(frame, mask))
    is_touched_up = bool((footage.masks[frame] == motion).any())

    def takes_strokes(index: int) -> bool:
        """A touch-up does not lengthen an object's life, as past its division."""
        return is_free(index) and not (is_touched_up and not (footage.masks[index] == motion).any())

    for way in ways if nearby else ():
        way = way[: 1 + len(list(takewhile(takes_strokes, way[1 : 1 + painting.REACH])))]
        for index, new in painting.carry_strokes(
            footage.frames, lambda at: footage.masks[at] == motion, way, mask
        ):
            progress.report("Carrying the strokes")
            rows += rows_for(index, new)
    return before.replacing(_with_confidence(Outlines.of(rows), before))


def stored_for_merging(footage: Footage, motions: tuple[int, int], frame: int) -> Outlines:
    """The outlines, with both motions' stored from `frame` on wherever one's is.

    A stored outline stands for the whole motion, and would hide the mask that the other has from its tracks.
    """
    run = footage.run
    rows = []
    for motion, other in permutations(motions):
        frames = np.setdiff1d(*(run.outlines.frame[run.outlines.motion == m] for m in (other, motion)))
        tracked = run.trajectories.select(run.labels == motion).frames
        for index in np.intersect1d(frames[frames >= frame], tracked).tolist():
            rows.append(Outline.from_mask(index, motion, footage.masks[index] == motion))
    return run.outlines.replacing(Outlines.of(rows)) if rows else run.outlines


def _with_confidence(new: Outlines, old: Outlines) -> Outlines:
    """A better outline says nothing of who is who, so a doubt stays."""
    _, mine, theirs = np.intersect1d(new.keys(), old.keys(), return_indices=True)
    confidence = new.confidence.copy()
    confidence[mine] = old.confidence[theirs]
    return replace(new, confidence=confidence)


def checked_mask(mask: ArrayLike, frames: Frames) -> np.ndarray:
    mask = np.ascontiguousarray(np.asarray(mask) != 0)
    if mask.shape != frames.size[::-1]:
        raise ValueError(f"The mask has the shape {mask.shape}. It must match a frame, {frames.size[::-1]}.")
    return mask


def _checked_box(box: ArrayLike, frames: Frames) -> Box:
    corners = np.asarray(box, float)
    if corners.size != 4 or not np.isfinite(corners).all():
        raise ValueError("A box is four numbers, in pixels: x0, y0, x1 and y1.")
    low, high = np.sort(corners.reshape(2, 2), axis=0).round().clip(0, frames.size).astype(int)
    if (high - low).min() < MIN_BOX:
        raise ValueError(
            f"The box holds too little of the {_sides(frames)} picture. Draw it round the object."
        )
    return int(low[0]), int(low[1]), int(high[0]), int(high[1])


def _checked_point(point: ArrayLike | None, frames: Frames) -> tuple[int, int]:
    place = np.asarray(point, float).round()
    if place.shape != (2,) or not ((place >= 0) & (place < frames.size)).all():
        raise ValueError(f"A point is x and y, in pixels, inside the {_sides(frames)} picture.")
    return int(place[0]), int(place[1])


def _sides(frames: Frames) -> str:
    return f"{frames.size[0]} × {frames.size[1]}"
