"""The menus of the Teach panel: the complete area, the marks, and the detector."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QMenu

from napari_gops.io.extensions import DETECTOR_EXTENSION
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.layout import add_action, counted, menu_text
from napari_gops.plugin.motion.marks import ClipMarks, FrameMarks
from napari_gops.plugin.motion.session import KEY
from napari_gops.plugin.motion.teach import sharing
from napari_gops.plugin.motion.teach.editing import Editor
from napari_gops.plugin.motion.teach.finding import found_in_result, labels_reader
from napari_gops.plugin.motion.teach.marking import Marking
from napari_gops.plugin.motion.teach.trainer import Trainer, why_not_teach
from napari_gops.plugin.motion.teaching import Taught, Teaching, teaching_of
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

WAIT = "Wait for the bar to end, or press Cancel."


class Menus:
    def __init__(self, viewer: ViewerModel, run: RunControls, trainer: Trainer, marking: Marking) -> None:
        self._viewer = viewer
        self._run = run
        self._trainer = trainer
        self._marking = marking

    def list_areas(self, menu: QMenu) -> None:
        marking = self._marking
        picture = marking.footage.picture
        choices: dict[str, Callable[[], FrameMarks]] = {
            "Only the view is complete": lambda: marking.editor().completed(marking.view(), alone=True),
            "The whole picture is complete": lambda: marking.editor().completed(picture),
            "Nothing is complete": lambda: replace(marking.marks, areas=()),
        }
        for text, marks in choices.items():
            self._add(menu, text, partial(self._take, marks), why_not_teach())

    def list_marks(self, menu: QMenu) -> None:
        marking = self._marking
        source = marking.footage.source
        why_not = why_not_teach() or self._why_wait
        for frame, marks in sorted(marking.teaching.result.marks.get(marking.footage, {}).items()):
            text = f"Go to frame {frame:,}: {counted(len(marks.objects) + len(marks.false), 'mark')}"
            self._add(menu, text, partial(source.bring_on_screen, self._viewer.dims, frame))
        menu.addSeparator()
        if marking.result is not None:
            self._add(menu, "Take the result's objects in view", self._take_result, why_not)
        layers = [layer for layer in self._viewer.layers if isinstance(layer, Labels)]
        layers = [layer for layer in layers if KEY not in layer.metadata]
        for layer in layers:
            name = menu_text(layer.name)
            self._add(menu, f"Take “{name}” in view", partial(self._take_labels, layer, False), why_not)
            every = f"Take “{name}” in its labelled frames, each as complete"
            self._add(menu, every, partial(self._take_labels, layer, True), why_not)
        if not layers:
            add_action(menu, "Take a Labels layer", bool, "Add a Labels layer with masks of your objects.")
        menu.addSeparator()
        why_not = why_not_teach() or (None if marking.marks else "It has no marks.")
        self._add(menu, "Clear this frame", partial(self._take, FrameMarks), why_not)

    def list_detectors(self, menu: QMenu) -> None:
        teaching = self._marking.teaching
        layer = self._marking.footage.source.layer
        wait = self._why_wait
        why_empty = None if teaching.result else "Nothing is taught yet."
        self._add(menu, "Save…", self._save, wait or why_empty)
        self._add(menu, "Load…", self._load, wait)
        menu.addSeparator()
        for clip in sharing.other_clips(self._viewer, teaching):
            name = menu_text(clip.name)
            if teaching.result:
                self._add(menu, f"Share with “{name}”", partial(self._share, teaching, clip), wait)
            if (other := teaching_of(clip)) is not None and other.result:
                self._add(menu, f"Use that of “{name}”", partial(self._share, other, layer), wait)
        menu.addSeparator()
        afresh = partial(self._trainer.train, teaching, afresh=True)
        self._add(menu, "Train from scratch", afresh, wait or why_not_teach() or why_empty)
        self._add(menu, "Forget it and all marks", partial(teaching.change, Taught()), wait or why_empty)

    @property
    def _why_wait(self) -> str | None:
        return WAIT if self._run.busy else None

    def _add(self, menu: QMenu, text: str, act: Callable[[], object], why_not: str | None = None) -> None:
        def act_or_report() -> None:
            with self._run.reporting_errors():
                act()

        add_action(menu, text, act_or_report, why_not)

    def _take(self, marks: Callable[[], FrameMarks]) -> None:
        self._marking.take({self._marking.frame: marks()})

    def _take_result(self) -> None:
        marking = self._marking
        result = marking.result
        assert result is not None
        frame = marking.frame
        view = marking.view()

        def read(_: Progress) -> ClipMarks:
            marks = Editor(FrameMarks(), found_in_result(result, frame), view, False).completed(view)
            if not marks.objects:
                raise ValueError(f"The result has no objects in view in frame {frame:,}.")
            return {frame: marks}

        self._read(read)

    def _take_labels(self, layer: Labels, in_every_frame: bool) -> None:
        marking = self._marking
        footage = marking.footage
        n_frames = footage.source.data.shape[footage.source.plane.axes[0]]
        frames = range(n_frames) if in_every_frame else [marking.frame]
        area = footage.picture if in_every_frame else marking.view()
        self._read(labels_reader(layer, footage, self._viewer.dims, frames, area))

    def _read(self, job: Callable[[Progress], ClipMarks]) -> None:
        teaching = self._marking.teaching
        footage = self._marking.footage

        def finish(frames: ClipMarks) -> None:
            n_replaced = len(frames.keys() & teaching.result.marks.get(footage, {}).keys())
            teaching.mark(footage, frames)
            self._trainer.follow_marks(teaching)
            n_objects = sum(len(marks.objects) for marks in frames.values())
            said = f"Took {counted(n_objects, 'object')} in {counted(len(frames), 'frame')}."
            undo = f" They replace the marks of {counted(n_replaced, 'frame')}, which Undo brings back."
            self._run.say(said + undo * bool(n_replaced))

        self._run.start(job, finish)

    def _save(self) -> None:
        teaching = self._marking.teaching
        if path := ask_to_save(self._run.native, "Save the detector", teaching.name, DETECTOR_EXTENSION):
            sharing.save_detector(self._run, self._trainer, teaching, path)

    def _load(self) -> None:
        if path := ask_to_open(self._run.native, "Load a detector", (DETECTOR_EXTENSION,)):
            sharing.load_detector(self._run, self._marking.footage.source, path)

    def _share(self, teaching: Teaching, layer: object) -> None:
        sharing.share(self._viewer, self._run, teaching, layer)
