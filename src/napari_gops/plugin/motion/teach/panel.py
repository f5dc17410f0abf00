"""The Teach button, its panel, and the box that says whether Segment uses a detector."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox, Container, PushButton
from napari.components import ViewerModel
from napari.layers import Image
from psygnal import Signal
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QMenu, QSizePolicy

from napari_gops.objects.examples import Example
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layout import allow, button, menu_button, paragraph, row, wrapped
from napari_gops.plugin.motion.check import NEXT_KEY
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.session import session_of
from napari_gops.plugin.motion.teach import sharing, wording
from napari_gops.plugin.motion.teach.marking import Marking
from napari_gops.plugin.motion.teach.menus import Menus
from napari_gops.plugin.motion.teach.trainer import Trainer, why_not_teach
from napari_gops.plugin.motion.teaching import Teaching, teaching_for, teaching_of
from napari_gops.plugin.motion.warm_up import warm_up_torch
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

SWITCH_STYLE = "QPushButton { padding: 6px; } QPushButton:checked { background: #2f7d45; color: white; }"
NEEDS_VIDEO = "A detector works on a video. Choose an Image layer with a time axis under Layer."


class TeachPanel(Container):
    """The dock places `switch` and `use` itself."""

    state_changed = Signal()
    """It opened or closed, or Segment would now use another detector."""

    def __init__(self, viewer: ViewerModel, inputs: Inputs, run: RunControls) -> None:
        self.switch = PushButton(
            text="Teach", tooltip=wrapped("Mark a few objects, and a detector learns to find the rest.")
        )
        self.switch.native.setCheckable(True)
        self.switch.native.setStyleSheet(SWITCH_STYLE)
        self.use = CheckBox()
        self.use.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.train = self._button("Train", "Learn from the marks. You can go on meanwhile.", self._train)
        self.train.native.setStyleSheet("font-weight: bold;")
        self.next = self._button(
            "Next frame", f"Go to the frame that is most worth marking. Key: {NEXT_KEY}", self._go_on
        )
        self.undo = self._button("Undo", "Take back the last mark. Key: Ctrl+Z", Marking.undo)
        self.redo = self._button("Redo", "Make it again. Key: Ctrl+Shift+Z", Marking.redo)
        self.complete = self._button(
            "All marked",
            "Say that every object in view is marked or outlined, and nothing else is. The view is then "
            "complete, and its outlines become marks.",
            lambda marking: marking.take({marking.frame: marking.editor().completed(marking.view())}),
        )
        self.areas = self._menu("Area", "Choose what is complete in this frame.", Menus.list_areas)
        self.marks = self._menu("Marks", "Visit or clear marks, or take a Labels layer.", Menus.list_marks)
        self.detectors = self._menu(
            "Detector", "Save it, load one, or share it with another clip.", Menus.list_detectors
        )
        self.from_result = CheckBox(
            text="Start from the result's objects",
            tooltip=wrapped("If most of them are wrong, untick this and mark your own."),
        )
        self.step = paragraph()
        self.step.native.setStyleSheet("font-weight: bold;")
        self.completeness = paragraph()
        self.remarks = paragraph()
        super().__init__(
            widgets=[
                row(self.train, self.next, self.complete),
                row(self.areas, self.marks, self.detectors),
                row(self.undo, self.redo),
                *(self.from_result, self.step, self.completeness, self.remarks),
            ],
            labels=False,
        )
        self.margins = (0, 4, 0, 4)
        self.native.layout().setSpacing(4)
        self._viewer = viewer
        self._inputs = inputs
        self._run = run
        self.trainer = Trainer(run)
        self.marking: Marking | None = None
        """The canvas's side of it, while the panel is open."""
        self.looking = Latest()
        """For the next frame to mark."""
        self._watched: Teaching | None = None
        self._after_deletion = QTimer(self.native)  # napari is not done with its list when it tells of one
        self._after_deletion.setSingleShot(True)
        self._after_deletion.timeout.connect(self.end)

        self.switch.native.clicked.connect(lambda is_on: self.begin() if is_on else self.end())
        self.use.native.clicked.connect(self._on_use)
        self.from_result.native.clicked.connect(self._on_from_result)
        inputs.layer.changed.connect(self._on_layer)
        inputs.time_axis.changed.connect(self._on_layer)
        run.busy_changed.connect(self.update_state)
        self.trainer.changed.connect(self._show)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.layers.selection.events.active.connect(self._show)

    @property
    def teaching(self) -> Teaching | None:
        """That of the chosen clip, or of the clip behind the chosen result."""
        layer = self._inputs.layer.value
        session = session_of(layer)
        return teaching_of(session.source.layer if session and session.source else layer)

    @property
    def in_use(self) -> Teaching | None:
        """The teaching whose detector Segment and Preview are to use."""
        teaching = self.teaching
        return teaching if teaching is not None and teaching.result and teaching.is_used else None

    def begin(self) -> None:
        """Without PyTorch, it opens only to show the marks that a file brought."""
        with self._run.reporting_errors():
            self._choose_video()
            source = self._inputs.source()
            teaching = teaching_for(source.layer)
            if (reason := why_not_teach()) and not teaching.result:
                raise ValueError(reason)
            self.end()
            self.marking = Marking(self._viewer, self._run, self.trainer, teaching, self._inputs.source)
            self.marking.changed.connect(self._show)
            self.update_state()  # which ends any preview, before its layers are taken for the result's
            self.marking.open()
            if reason is None:
                warm_up_torch()
            if not self._run.busy:
                self._run.say("")
        self.update_state()

    def end(self) -> None:
        marking, self.marking = self.marking, None
        if marking is not None:
            self.looking.cancel()
            marking.close()
            self.update_state()

    def load(self, path: Path) -> None:
        with self._run.reporting_errors():
            if self._inputs.layer.value is None:
                raise ValueError(f"Open the clip first, and then {path.name}.")
            self._choose_video()
            sharing.load_detector(self._run, self._inputs.source(), path)

    def update_state(self) -> None:
        teaching = self.teaching
        if teaching is not self._watched:
            if self._watched is not None:
                self._watched.changed.disconnect(self.update_state)
            self._watched = teaching
            if teaching is not None:
                teaching.changed.connect(self.update_state)
                if guard := guard_of(self._viewer):
                    guard.watch()
        if (marking := self.marking) is not None and marking.teaching is not teaching:
            is_same_clip = marking.footage.source.layer is self._inputs.layer.value
            self.end()
            if is_same_clip:  # it has come to share another clip's detector
                self.begin()
            return
        self._show()
        self.state_changed.emit()

    def _choose_video(self) -> None:
        """The dock turns to labels as they are added, but it is their video that is taught."""
        source = self._inputs.source()
        if source.videos:
            self._inputs.layer.value = source.videos[0].layer
        if not isinstance(self._inputs.layer.value, Image):
            raise ValueError(NEEDS_VIDEO)

    def _on_layer(self) -> None:
        """Teach stays on among the clips that share a detector."""
        stays = self.marking is not None and self.marking.teaching is self.teaching
        self.end()
        if stays and isinstance(self._inputs.layer.value, Image):
            self.begin()
        self.update_state()

    def _on_removed(self) -> None:
        if self.marking is not None and self.marking.layer not in self._viewer.layers:
            self._after_deletion.start(0)

    def _on_use(self, is_used: bool) -> None:
        if self.teaching is not None:
            self.teaching.use(is_used)

    def _on_from_result(self, is_on: bool) -> None:
        if self.marking is not None:
            self.marking.starts_from_result = is_on
            self.marking.refresh()

    def _show(self) -> None:
        teaching = self.teaching
        marking = self.marking
        busy = self._run.busy
        self.visible = marking is not None
        self.switch.native.setChecked(marking is not None)
        self.switch.enabled = not busy or marking is not None or self.trainer.in_training is not None
        self.use.visible = teaching is not None and (bool(teaching.result) or marking is not None)
        self.use.enabled = teaching is not None and bool(teaching.result) and not busy
        if teaching is None:
            return
        taught = teaching.result
        self.use.native.setChecked(self.in_use is not None)
        self.use.text = wording.use(taught, teaching.is_used)
        marks = f"It has {wording.extent(taught)}. " * bool(taught.marks)
        self.use.tooltip = wrapped(f"{marks}Untick this to find objects by their motion alone.")
        if marking is None:
            return
        why_not = why_not_teach()
        is_learned = taught.detector is not None and not taught.needs_training
        allow(self.train, why_not or ("It has learned every mark." if is_learned else None), not busy)
        allow(self.next, why_not, not self.looking.busy)
        allow(self.complete, why_not)
        self.undo.enabled = bool(teaching.past)
        self.redo.enabled = bool(teaching.future)
        self.from_result.visible = marking.result is not None and not marking.is_correcting
        self.from_result.native.setChecked(marking.starts_from_result)
        self._show_words(marking, why_not)

    def _show_words(self, marking: Marking, why_not: str | None) -> None:
        step = wording.next_step(
            marking.marks,
            is_correcting=marking.is_correcting,
            has_proposals=bool(marking.found),
            has_size=marking.click_size is not None,
            can_train=marking.teaching.result.why_not_train() is None,
        )
        if self._viewer.layers.selection.active is not marking.layer:
            step = f"To go on marking, select the layer “{marking.layer.name}”."
        self.step.value = why_not or step
        self.completeness.value = wording.completeness(
            marking.frame, marking.marks, marking.footage.picture, is_correcting=marking.is_correcting
        )
        self.remarks.value = f"{wording.absent_clips(marking.teaching.result)} {wording.MOUSE}".strip()

    def _button(self, text: str, tooltip: str, act: Callable[[Marking], object]) -> PushButton:
        def on_click() -> None:
            if self.marking is not None:
                self._viewer.layers.selection.active = self.marking.layer
                with self._run.reporting_errors():
                    act(self.marking)

        return button(text, tooltip, on_click)

    def _menu(self, text: str, tooltip: str, fill: Callable[[Menus, QMenu], None]) -> PushButton:
        def on_open(menu: QMenu) -> None:
            if self.marking is not None:
                fill(Menus(self._viewer, self._run, self.trainer, self.marking), menu)

        return menu_button(text, tooltip, on_open)

    def _train(self, marking: Marking) -> None:
        """With no marks at all, the result's objects that are on show are what is meant."""
        if not marking.teaching.result and marking.found:
            marking.take({marking.frame: marking.editor().completed(marking.view())})
        self.trainer.train(marking.teaching)

    def _go_on(self, marking: Marking) -> None:
        footage = marking.footage
        footage.visited.add(marking.frame)
        # Only the frames of these count. None of them is trained on.
        examples = marking.teaching.result.examples(footage) + [Example(at, []) for at in footage.visited]
        detector = self.trainer.newest(marking.teaching)

        def look(progress: Progress) -> int:
            from napari_gops.runs.teaching import next_frame_to_mark

            return next_frame_to_mark(footage.clip, examples, detector, progress)

        self.looking.start(look, partial(self._go_to, marking))
        if not self._run.busy:
            self._run.say("Looking for a frame to mark…")
        self._show()

    def _go_to(self, marking: Marking, outcome: Future[int]) -> None:
        with self._run.reporting_errors():
            frame = outcome.result()
            marking.footage.source.bring_on_screen(self._viewer.dims, frame)
            if not self._run.busy:
                self._run.say(f"Frame {frame:,} is the most worth marking.")
        self._show()
