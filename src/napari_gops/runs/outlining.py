"""Stored outlines for a run: painted or learned."""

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
from napari_gops.motion.outlines import painting, sam
from napari_gops.motion.outlines.key_frames import mended_outlines
from napari_gops.motion.outlines.outliners import FastOutliner, Outliner
from napari_gops.objects.labelling import BACKGROUND, MAX_LABEL
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.progress import Progress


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
