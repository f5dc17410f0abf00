"""Saving a detector, loading one, and sharing one among the open clips."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.layers import Image

from napari_gops.plugin.layout import counted
from napari_gops.plugin.motion.axes import likely_time_axis
from napari_gops.plugin.motion.lesson_files import may_replace
from napari_gops.plugin.motion.marks import marks_of
from napari_gops.plugin.motion.source import Source, can_be_source
from napari_gops.plugin.motion.teach import wording
from napari_gops.plugin.motion.teach.trainer import Trainer
from napari_gops.plugin.motion.teaching import Footage, Marks, Teaching, teaching_for, teaching_of
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.io.saved.detector_file import TrainedDetector


def save_detector(run: RunControls, trainer: Trainer, teaching: Teaching, path: Path) -> None:
    def write() -> None:
        detector = teaching.result.detector
        assert detector is not None
        if not may_replace(run.native, path, detector):
            run.say(f"Cancelled. {path.name} is as it was.")
            return
        remark = wording.as_it_is(teaching.result)

        def finish(_: object) -> None:
            teaching.mark_detector_saved(detector, path)
            run.say(f"Wrote {path}\n{remark}".strip())

        run.start(lambda _: detector.save(path), finish)

    trainer.when_trained(teaching, write)


def load_detector(run: RunControls, source: Source, path: Path) -> None:
    """For this clip and those that share its detector. Its marks come back where they were made."""
    teaching = teaching_for(source.layer)
    clips = {teaching.footage(source), *teaching.result.marks}

    def read(progress: Progress) -> tuple["TrainedDetector", Marks]:
        from napari_gops.io.saved import detector_file

        progress.report(f"Opening {path.name}")
        detector = detector_file.load_detector(path)
        return detector, _marks_on(detector, clips, progress)

    def finish(loaded: tuple["TrainedDetector", Marks]) -> None:
        teaching.take_saved(*loaded, path)
        said = f"Segment will use {path.name} on “{source.layer.name}”."
        if teaching.result.trains_first:
            said += " It is first trained on your own marks too."
        run.say(said)

    run.start(read, finish, [source.layer])


def share(viewer: ViewerModel, run: RunControls, teaching: Teaching, layer: Image) -> None:
    """From now on the layer uses this detector, and its marks help to train it."""
    other = teaching_for(layer)
    source = Source.on_screen(layer, viewer.dims, likely_time_axis(layer, viewer.dims))
    clips = {other.footage(source), *other.result.marks}
    detector = teaching.result.detector

    def finish(learned: Marks) -> None:
        teaching.absorb(other)
        teaching.take_learned(learned)
        n_clips = len(teaching.all_layers())
        run.say(f"{counted(n_clips, 'clip')} now share one detector, with {wording.extent(teaching.result)}.")

    run.start(partial(_marks_on, detector, clips), finish, [layer])


def other_clips(viewer: ViewerModel, teaching: Teaching) -> list[Image]:
    """The open ones that do not share this detector."""
    clips = (layer for layer in viewer.layers if isinstance(layer, Image) and can_be_source(layer))
    return [layer for layer in clips if teaching_of(layer) is not teaching]


def _marks_on(detector: "TrainedDetector | None", clips: Iterable[Footage], progress: Progress) -> Marks:
    from napari_gops.runs.teaching import examples_on

    marks = {}
    for footage in clips:
        progress.check()
        if detector is not None and (examples := examples_on(detector, footage.clip)):
            marks[footage] = marks_of(examples, footage.picture)
    return marks
