"""Following one object of a run, from a box, a click or a mask, and from the frames painted on it."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames
from napari_gops.motion.masks.from_tracks import Masks
from napari_gops.motion.moving.segmentation import segment_footage
from napari_gops.motion.outlines.boxes import box_fit, outline_in_box
from napari_gops.motion.outlines.claims import claim
from napari_gops.motion.outlines.flow import overlap, parts_touching
from napari_gops.motion.outlines.following import SAME, exact_outline, follow
from napari_gops.motion.outlines.key_frames import remembered_outlines
from napari_gops.motion.outlines.object_model import Lesson, ObjectModel
from napari_gops.motion.outlines.outliners import Box, box_of
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.progress import Progress
from napari_gops.runs.outlining import Footage
from napari_gops.runs.wording import asks_for_box

MIN_BOX = 3  # pixels a side
GOOD_FIT = 0.7  # the `box_fit` from which the result's own masks are not doubted
UNTOUCHED = 0.95  # the overlap from which the user's outline is the one that was found
CONTEXT = 60  # frames on each side, from which the motion in a box is judged
OTHERS_UNSURE = "The objects that were not followed are unsure. Follow a box round each, or remove them."
LOST = (
    "The object followed from frame {} was last seen in frame {}, away from the edge. If it comes back, "
    "follow it again from there."
)


def first_outline(
    footage: Footage, frame: int, box: ArrayLike | None, point: ArrayLike | None, progress: Progress
) -> np.ndarray:
    """The mask, in one frame, of the object in the box or under the point."""
    if (box is None) == (point is None):
        raise ValueError("Give either box=(x0, y0, x1, y1) or point=(x, y).")
    frames, ways = footage.frames, footage.ways_from(frame)
    place = _checked_box(box, frames) if box is not None else _checked_point(point, frames)
    outliner = footage.outliner(progress)[0]
    picture = frames.colour(frame, frames.size)
    nearby = [frames.colour(way[1], frames.size) for way in ways if len(way) > 1] or [picture]
    if len(place) == 4:
        span = range(max(frame - CONTEXT, ways[1][-1]), min(frame + CONTEXT, ways[0].stop))
        masks, are_exact = _support(footage, frame, place, span, progress)
        mask = outliner.in_box(picture, place, outline_in_box(picture, nearby, masks[frame], place))
        mask = exact_outline(mask, masks[frame]) if are_exact and outliner.is_rough else mask
    elif label := (labels := footage.masks[frame])[place[::-1]]:
        click = np.zeros(labels.shape, bool)
        click[place[::-1]] = True
        mask = parts_touching(labels == label, click)
    else:
        mask = outliner.at_point(picture, nearby[0], place)
    if not mask.any():
        raise ValueError("Nothing stands out there. Draw a box round the object, or paint it.")
    return mask


def followed(
    footage: Footage, frame: int, first: np.ndarray, within: range, unused: int, progress: Progress
) -> tuple[dict[str, Any], int]:
    """The fields that change when the object with the outline `first` is followed, and its label.

    It is followed no farther than the frames `within`. Every frame that was painted on it teaches its looks,
    and each other frame is followed from the nearest of those.
    """
    if not first.any():
        raise ValueError("The mask is empty, so there is nothing to follow.")
    run, frames = footage.run, footage.frames
    outliner, notes = footage.outliner(progress)
    forwards, backwards = footage.ways_from(frame)
    span = range(max(backwards[-1], within.start), min(forwards.stop, within.stop))
    painted_label, painted = _painted_frames(footage, frame, first, span)
    masks, are_exact = _support(footage, frame, box_of(first), span, progress)
    if outliner.is_rough and (painted_label or _corrects(first, masks[frame])):
        are_exact = False
        if masks is footage.masks and run.found_by == "feature tracks":  # to learn what the strokes undid
            masks = Masks(frames, run.trajectories, run.labels, run.region)

    def lesson_at(index: int) -> Lesson:
        progress.check()
        mask = first if index == frame else footage.masks[index] == painted_label
        return Lesson(frames.colour(index, frames.size), masks[index], mask, index in painted)

    model = ObjectModel(lesson_at(frame), (lesson_at(index) for index in painted if index != frame))
    rows = []
    for start, ways in _ways_from_nearest(sorted({frame, *painted}), span):
        mask = lesson_at(start).mask
        rows.append(Outline.from_mask(start, unused, mask))
        for way in (way for way in ways if len(way) > 1):
            rough = follow(frames, masks, way, mask, model, are_exact)
            for index, outline in remembered_outlines(frames, start, mask, rough, outliner, progress):
                progress.report("Following the object", len(rows), len(span))
                rows.append(Outline.from_mask(index, unused, outline))
    outlines = Outlines.of(rows)
    labels, stored, motion = claim(
        run.trajectories, run.labels, run.outlines, outlines, unused, painted_label
    )
    notes += tuple(LOST.format(frame, index) for index in _lost_in_the_open(outlines, span, frames))
    changes: dict[str, Any] = {}
    if asks_for_box(run.warning):
        changes["warning"] = None
        notes += (OTHERS_UNSURE,) if np.any((labels > BACKGROUND) & (labels != motion)) else ()
    changes |= {
        "labels": labels,
        "confidence": np.where(labels != run.labels, np.float32(1), run.confidence),
        "outlines": stored,
        "notes": tuple(dict.fromkeys(run.notes + notes)),
    }
    return changes, motion


def _support(
    footage: Footage, frame: int, box: Box, span: range, progress: Progress
) -> tuple[LazyStack, bool]:
    """The masks that best bear out a box, and whether their outlines are finer than following makes them.

    Settings and corrections can lose an object, or join it to scenery. Its tracks then still tell its motion.
    """
    run = footage.run
    are_exact = run.found_by != "feature tracks" or run.settings.outlines == "sam"
    fit = box_fit(footage.masks[frame], box)
    if run.found_by != "feature tracks" or fit >= GOOD_FIT:
        return footage.masks, are_exact
    ids, excerpt = run.trajectories.during(span.start, span.stop)
    labels = np.zeros(len(run.trajectories), np.int32)
    if (excerpt.lengths >= 2).any():
        labels[ids] = segment_footage(excerpt, MotionSettings().sensitivity, progress).labels
    afresh = Masks(footage.frames, run.trajectories, labels, run.region)
    return (afresh, False) if box_fit(afresh[frame], box) > fit else (footage.masks, are_exact)


def _painted_frames(
    footage: Footage, frame: int, first: np.ndarray, span: range
) -> tuple[int | None, list[int]]:
    """The label that most of `first` has, if that was painted anywhere, and the frames where it was."""
    label, stored = int(np.bincount(footage.masks[frame][first]).argmax()), footage.run.outlines
    frames = stored.frame[stored.painted & (stored.motion == label) & (stored.area > 0)].tolist()
    frames = [index for index in frames if index in span]
    if not frames or (frame in frames and overlap(first, footage.masks[frame] == label) < SAME):
        return None, []
    return label, frames


def _corrects(first: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the user's outline is nearly one that was found, but not quite."""
    return overlap(first, exact_outline(first, labels)) < UNTOUCHED


def _ways_from_nearest(starts: list[int], span: range) -> Iterator[tuple[int, tuple[range, range]]]:
    """Each start, and the frames forwards and backwards to which it is the nearest."""
    halfway = np.convolve(starts, [0.5, 0.5], "full")[1:-1]
    for rank, nearest in groupby(span, halfway.searchsorted):
        start, own = starts[rank], list(nearest)
        yield start, (range(start, own[-1] + 1), range(start, own[0] - 1, -1))


def _lost_in_the_open(outlines: Outlines, span: range, frames: Frames) -> list[int]:
    """The first and last frames that show the object, unless the span or the picture ends there."""
    shown = outlines.select(outlines.area > 0)
    low, high = shown.box[:, :2], shown.box[:, 2:]
    is_in_open = np.minimum(low, frames.size - high).min(1) > (high - low).min(1) / 2
    ends = ((0, span[0]), (-1, span[-1]))
    return sorted({int(shown.frame[row]) for row, end in ends if shown.frame[row] != end and is_in_open[row]})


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
