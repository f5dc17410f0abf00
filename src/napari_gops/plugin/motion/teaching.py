"""A detector with the marks that teach it, on one clip or several, and their history.

The clips' own layers hold it in their metadata, so it outlives the dock and every result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from napari.layers import Layer
from qtpy.QtWidgets import QWidget

from napari_gops.io.extensions import DETECTOR_EXTENSION
from napari_gops.objects.examples import Box, Example
from napari_gops.plugin.modal import run_modal
from napari_gops.plugin.motion.lesson_files import holds, may_replace
from napari_gops.plugin.motion.marks import ClipMarks, FrameMarks, examples_of, marks_of
from napari_gops.plugin.motion.marks_copy import MARKS_EXTENSION, ClipCopy, MarksCopy, path_of
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.work import Work
from napari_gops.progress import Cancelled, Progress

if TYPE_CHECKING:
    from napari_gops.io.clips.frames import Clip
    from napari_gops.io.saved.detector_file import Lesson, TrainedDetector
    from napari_gops.runs.result import MotionResult

TEACHING = "gops teaching"  # in the metadata of a clip's layer


@dataclass(frozen=True, eq=False)
class Footage:
    """One plane of one layer."""

    source: Source
    visited: set[int] = field(default_factory=set)
    """The frames that Next frame has left, which it need not propose again."""

    @cached_property
    def clip(self) -> "Clip":
        """Always the same object, since the detector caches its preparation of the clip there."""
        from napari_gops.io.clips.frames import as_frames

        return as_frames(self.source.clip())

    @property
    def picture(self) -> Box:
        _, height, width = (self.source.data.shape[axis] for axis in self.source.plane.axes)
        return 0.0, 0.0, float(width), float(height)


Marks = Mapping[Footage, ClipMarks]
"""Only the clips that have any."""


class Saved(NamedTuple):
    """Marks that are safe for as long as a file holds these lessons."""

    path: Path | None
    """None for a result that a script has shown."""
    lessons: tuple["Lesson", ...]
    marks: Marks


@dataclass(frozen=True, eq=False)
class Taught:
    """One state of a `Teaching`. It never changes, so a background job can read it."""

    marks: Marks = field(default_factory=dict)
    detector: "TrainedDetector | None" = None
    learned: Marks = field(default_factory=dict)
    """The marks that the detector was trained on, as far as their clips are at hand."""

    def __bool__(self) -> bool:
        return bool(self.marks) or self.detector is not None

    @property
    def frames(self) -> list[FrameMarks]:
        return [marks for clip in self.marks.values() for marks in clip.values()]

    @property
    def needs_training(self) -> bool:
        return self.marks != self.learned

    @property
    def is_used_as_it_is(self) -> bool:
        """Whether the marks have changed but cannot train, so that the detector serves without them."""
        return self.detector is not None and self.needs_training and self.why_not_train() is not None

    @property
    def trains_first(self) -> bool:
        return self.needs_training and not self.is_used_as_it_is

    @property
    def n_absent_clips(self) -> int:
        """Those that taught the detector and are not at hand, so that training again leaves them out."""
        return 0 if self.detector is None else max(len(self.detector.lessons) - len(self.learned), 0)

    def examples(self, footage: Footage) -> list[Example]:
        return examples_of(self.marks.get(footage, {}), footage.picture)

    @cached_property
    def copy_of_marks(self) -> MarksCopy | None:
        clips = [ClipCopy.of(each.source, self.examples(each)) for each in self.marks if path_of(each.source)]
        return MarksCopy(clips=clips) if clips else None

    def why_not_train(self) -> str | None:
        """Marks that stand alone show next to no background, so a detector would find objects everywhere."""
        if any(marks.is_in_area(mark) for marks in self.frames for mark in marks.objects):
            return None
        if not self:
            return "Nothing is marked. Under Teach, drag a box round one object and click the others."
        return (
            "Training needs one complete area with objects in it. Under Teach, see that every object in view "
            "is marked or outlined, and press All marked."
        )

    def trained(self, progress: Progress, *, afresh: bool = False) -> "TrainedDetector":
        from napari_gops.runs.teaching import train_detector

        if reason := self.why_not_train():
            raise ValueError(reason)
        return train_detector(
            [footage.clip for footage in self.marks],
            [self.examples(footage) for footage in self.marks],
            start=None if afresh else self.detector,
            progress=progress,
        )

    def with_marks(self, footage: Footage, marks: ClipMarks) -> Self:
        kept = {frame: each for frame, each in marks.items() if each}
        return replace(self, marks={clip: own for clip, own in {**self.marks, footage: kept}.items() if own})


class Teaching(Work):
    extension = DETECTOR_EXTENSION
    what = "marks on"
    is_part_of_run = True
    result: Taught

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.name = layer.name
        self.result = Taught()
        self.is_used = True
        """Whether Segment and Preview use the detector."""
        self._saved: list[Saved] = []
        self._footage: list[Footage] = []
        self._layers: list[Layer] = []
        self.take_in(layer)

    def is_shown_by(self, layer: Layer) -> bool:
        return layer in self._layers

    def all_layers(self) -> list[Layer]:
        return list(self._layers)

    @property
    def recovery_extension(self) -> str:
        return MARKS_EXTENSION

    @property
    def recoverable(self) -> MarksCopy | None:
        """Not a detector's file, which would take a training after every click."""
        return self.result.copy_of_marks

    @property
    def is_unsaved(self) -> bool:
        return any(marks not in self._saved_on(footage) for footage, marks in self.result.marks.items())

    def write(self, path: Path, parent: QWidget) -> None:
        """A detector's file holds its marks, so any that it has not learned are trained on first."""
        taught = self.result
        detector = taught.detector
        if detector is None or taught.needs_training:
            detector = run_modal("Training", taught.trained)
            self.take_trained(detector, taught.marks)
        if not may_replace(parent, path, detector):
            raise Cancelled
        run_modal(f"Writing {path.name}", lambda _: detector.save(path))
        self.mark_detector_saved(detector, path)

    def mark_saved(self, result: Taught | None) -> None:
        self._saved = [] if result is None else [Saved(None, (), result.marks)]
        self.changed.emit()

    def mark_detector_saved(self, detector: "TrainedDetector | None", path: Path | None) -> None:
        """Say that a file now holds this detector, and with it the marks that it learned."""
        # A file whose name is not known may be the one that was written over.
        self._saved = [saved for saved in self._saved if saved.path is not None]
        if detector is not None and detector is self.result.detector:
            self._note_saved(detector, self.result.learned, path)
        self.changed.emit()

    def footage(self, source: Source) -> Footage:
        for footage in self._footage:
            if footage.source.is_same(source):
                return footage
        self._footage.append(Footage(source))
        return self._footage[-1]

    def take_in(self, layer: Layer) -> None:
        layer.metadata[TEACHING] = self
        self._layers.append(layer)

    def absorb(self, other: "Teaching") -> None:
        """Take over its clips and marks. The histories end, since neither knows the other's marks."""
        for layer in other._layers:
            self.take_in(layer)
        self._footage += other._footage
        self._saved += other._saved
        marks = {**self.result.marks, **other.result.marks}
        other._layers = []
        other._show(Taught())
        self._end_history()
        self._show(replace(self.result, marks=marks))

    def change(self, taught: Taught) -> None:
        self._begin_step()
        self.is_used = True
        self._show(taught)

    def mark(self, footage: Footage, frames: ClipMarks) -> None:
        """In place of what these frames had."""
        taught = self.result.with_marks(footage, {**self.result.marks.get(footage, {}), **frames})
        if taught.marks != self.result.marks:
            self.change(taught)

    def take_trained(self, detector: "TrainedDetector", learned: Marks) -> None:
        self._show(replace(self.result, detector=detector, learned=learned))

    def take_saved(self, detector: "TrainedDetector", learned: Marks, path: Path | None) -> None:
        """A detector from a file, with its marks. Unsaved marks stay, and prevail where frames are shared."""
        marks = dict(learned)
        for footage, own in self.result.marks.items():
            saved = self._saved_on(footage)
            if unsaved := {at: each for at, each in own.items() if all(each != s.get(at) for s in saved)}:
                marks[footage] = {**learned.get(footage, {}), **unsaved}
        self._note_saved(detector, learned, path)
        self.change(Taught(marks, detector, learned))

    def take_learned(self, learned: Marks) -> None:
        """Marks that the detector holds, on clips that have only now come to hand."""
        taught = self.result
        lessons = None if taught.detector is None else taught.detector.lessons
        self._saved += [saved._replace(marks=learned) for saved in self._saved if saved.lessons == lessons]
        marks = {clip: {**own, **taught.marks.get(clip, {})} for clip, own in learned.items()}
        self._show(replace(taught, marks={**taught.marks, **marks}, learned={**taught.learned, **learned}))

    def use(self, is_used: bool) -> None:
        self.is_used = is_used
        self.changed.emit()

    def _note_saved(self, detector: "TrainedDetector", marks: Marks, path: Path | None) -> None:
        self._saved.append(Saved(path and path.absolute(), detector.lessons, marks))

    def _saved_on(self, footage: Footage) -> list[ClipMarks]:
        """The files are asked, since another clip's run or another program may have written over them."""
        return [
            marks[footage]
            for path, lessons, marks in self._saved
            if footage in marks and (path is None or holds(path, lessons))
        ]

    def _return_to(self, taught: Taught) -> None:
        """Marks from before the first training keep today's detector, from which training is quick."""
        is_untrained = taught.detector is None and bool(taught.marks)
        self._show(replace(self.result, marks=taught.marks) if is_untrained else taught)

    def _show(self, taught: Taught) -> None:
        self.result = taught
        self.changed.emit()


def teaching_of(layer: Layer | None) -> Teaching | None:
    teaching = None if layer is None else layer.metadata.get(TEACHING)
    return teaching if isinstance(teaching, Teaching) and teaching.is_shown_by(layer) else None


def teaching_for(layer: Layer) -> Teaching:
    """Begun at the first call."""
    return teaching_of(layer) or Teaching(layer)


def restore_teaching(result: "MotionResult", source: Source | None, path: Path | None) -> None:
    """Give a clip the detector and marks of its result, unless it has been taught already."""
    if result.detector is None or source is None or not source.is_video:
        return
    teaching = teaching_for(source.layer)
    if not teaching.result and not teaching.past:
        footage = teaching.footage(source)
        marks = marks_of(result.examples, footage.picture)
        teaching.take_saved(result.detector, {footage: marks} if marks else {}, path)
        teaching.past.clear()
