"""Following one object of a run, from a box, a click or a mask, and from the frames painted on it."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.io.saved.run_file import Run
from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames
from napari_gops.motion.masks.from_tracks import Masks
from napari_gops.motion.moving.segmentation import segment_footage
from napari_gops.motion.outlines.boxes import box_fit, outline_in_box
from napari_gops.motion.outlines.claims import claim
from napari_gops.motion.outlines.flow import overlap, parts_touching, share_of
from napari_gops.motion.outlines.following import SAME, exact_outline, follow
from napari_gops.motion.outlines.key_frames import remembered_outlines
from napari_gops.motion.outlines.object_model import Lesson, ObjectModel
from napari_gops.motion.outlines.outliners import Box, box_of
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.progress import Progress
from napari_gops.runs.following_notes import OTHERS_UNSURE, notes_on_ends, shown
from napari_gops.runs.outlining import Footage
from napari_gops.runs.wording import asks_for_box

MIN_BOX = 3  # pixels a side
GOOD_FIT = 0.7  # the `box_fit` from which the result's own masks are not doubted
UNTOUCHED = 0.95  # the overlap from which the user's outline is the one that was found
CONTEXT = 60  # frames on each side, from which the motion in a box is judged
ALL_PAINTED = (
    "That lies within another object's outlines, which were painted or given as labels, and so are kept. "
    "Paint it as a new object, or remove the other first."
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
    painted_label, painted = _painted_frames(footage, frame, first, span, progress)
    masks, are_exact = _support(footage, frame, box_of(first), span, progress)
    if outliner.is_rough and (painted_label or _corrects(first, masks[frame])):
        are_exact = False
        if masks is footage.masks and not _is_linked(run):  # to learn what the strokes undid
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
            rough = follow(frames, masks, way, mask, model, are_exact, are_linked=_is_linked(run))
            for index, outline in remembered_outlines(frames, start, mask, rough, outliner, progress):
                progress.report("Following the object", len(rows), len(span))
                rows.append(Outline.from_mask(index, unused, outline))
    outlines = Outlines.of(rows)
    labels, stored, motion = claim(
        run.trajectories, run.labels, run.outlines, outlines, unused, painted_label
    )
    own = shown(stored.select(stored.motion == motion))
    if not len(own):
        raise ValueError(ALL_PAINTED)
    notes = run.notes + notes + notes_on_ends(own, span, frames.size)
    changes: dict[str, Any] = {
        "labels": labels,
        "confidence": np.where((labels != run.labels) | (labels == motion), np.float32(1), run.confidence),
        "outlines": stored,
    }
    if asks_for_box(run.warning):
        changes["warning"] = None
        notes += (OTHERS_UNSURE,)
    return changes | {"notes": tuple(dict.fromkeys(notes))}, motion


def _is_linked(run: Run) -> bool:
    """Whether its objects were detected in each frame, and then linked."""
    return run.found_by != "feature tracks"


def _support(
    footage: Footage, frame: int, box: Box, span: range, progress: Progress
) -> tuple[LazyStack, bool]:
    """The masks that best bear out a box, and whether their outlines are finer than following makes them.

    Settings and corrections can lose an object, or join it to scenery. Its tracks then still tell its motion.
    """
    run = footage.run
    are_exact = _is_linked(run) or run.settings.outlines == "sam"
    fit = box_fit(footage.masks[frame], box)
    if _is_linked(run) or fit >= GOOD_FIT:
        return footage.masks, are_exact
    ids, excerpt = run.trajectories.during(span.start, span.stop)
    labels = np.zeros(len(run.trajectories), np.int32)
    if (excerpt.lengths >= 2).any():
        labels[ids] = segment_footage(excerpt, MotionSettings().sensitivity, progress).labels
    afresh = Masks(footage.frames, run.trajectories, labels, run.region)
    return (afresh, False) if box_fit(afresh[frame], box) > fit else (footage.masks, are_exact)


def _painted_frames(
    footage: Footage, frame: int, first: np.ndarray, span: range, progress: Progress
) -> tuple[int | None, list[int]]:
    """The label that most of `first` has, if that was painted anywhere, and the frames where it was."""
    label, stored = int(np.bincount(footage.masks[frame][first]).argmax()), footage.run.outlines
    frames = stored.frame[stored.painted & (stored.motion == label) & (stored.area > 0)].tolist()
    frames = [index for index in frames if index in span]
    if not frames:
        return None, []
    whole = footage.masks[frame] == label
    nearest = min(frames, key=lambda index: abs(index - frame))
    if nearest == frame:
        is_its_own = overlap(first, whole) >= SAME
    elif share_of(whole, parts_touching(whole, first)) < SAME:  # two objects may share the label
        painting = footage.masks[nearest] == label
        arrived = _carried_to(footage, frame, first, nearest, progress)
        is_its_own = not arrived.any() or share_of(painting, parts_touching(painting, arrived)) >= SAME
    else:
        is_its_own = True
    return (label, frames) if is_its_own else (None, [])


def _carried_to(footage: Footage, frame: int, first: np.ndarray, goal: int, progress: Progress) -> np.ndarray:
    """The mask in the frame `goal`, by what the outline `first` alone teaches."""
    frames, masks = footage.frames, footage.masks
    way = range(frame, goal + 1) if goal > frame else range(frame, goal - 1, -1)
    model = ObjectModel(Lesson(frames.colour(frame, frames.size), masks[frame], first), [])
    for index, mask in follow(frames, masks, way, first, model, False, are_linked=_is_linked(footage.run)):
        progress.report("Finding the painted frames", way.index(index), len(way))
        arrived = mask
    return arrived


def _corrects(first: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the user's outline is nearly one that was found, but not quite."""
    return overlap(first, exact_outline(first, labels)) < UNTOUCHED


def _ways_from_nearest(starts: list[int], span: range) -> Iterator[tuple[int, tuple[range, range]]]:
    """Each start, and the frames forwards and backwards to which it is the nearest."""
    halfway = np.convolve(starts, [0.5, 0.5], "full")[1:-1]
    for rank, nearest in groupby(span, halfway.searchsorted):
        start, own = starts[rank], list(nearest)
        yield start, (range(start, own[-1] + 1), range(start, own[0] - 1, -1))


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
