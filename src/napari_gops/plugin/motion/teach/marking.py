"""The canvas while Teach is on: it follows the slider, and turns the mouse into marks."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_gops.objects.examples import Box
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.motion.marks import ClipMarks, FrameMarks, Mark, box_round, contains, shared_area
from napari_gops.plugin.motion.session import PLACEMENT_EVENTS, session_for, sessions_in
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.motion.teach import view
from napari_gops.plugin.motion.teach.drawing import Drawing, outlines
from napari_gops.plugin.motion.teach.editing import Editor, usual_size
from napari_gops.plugin.motion.teach.finding import found_by_detector, found_in_result
from napari_gops.plugin.motion.teach.gestures import Gestures, Position
from napari_gops.plugin.motion.teach.trainer import Trainer, why_not_teach
from napari_gops.plugin.motion.teaching import Teaching
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

REACH = 5  # screen pixels from its centre within which a click hits even the smallest mark
LEAST_SIDE = 3  # screen pixels; a thinner box is a slip of the hand
Found = tuple[tuple[Mark, ...], np.ndarray]
"""Objects, and the segments of their outlines if a detector found them."""
NOTHING: Found = (), np.empty((0, 2, 2))


class Marking:
    """For one layer, from `open` to `close`. `on_screen` gives the plane that the sliders have picked."""

    changed = Signal()

    def __init__(
        self,
        viewer: ViewerModel,
        run: RunControls,
        trainer: Trainer,
        teaching: Teaching,
        on_screen: Callable[[], Source],
    ) -> None:
        self._viewer = viewer
        self._run = run
        self._trainer = trainer
        self._on_screen = on_screen
        self.teaching = teaching
        self.footage = teaching.footage(on_screen())
        self.frame = self.footage.source.frame_on_screen(viewer.dims)
        self.finding = Latest()
        self.starts_from_result = True
        """Whether a result's objects are proposed, for as long as there is no detector."""
        self._drawing = Drawing(self.footage.source)
        self.layer = self._drawing.layer
        self._found = NOTHING
        self._finder: object = None
        """The detector or the result that was last asked about this frame."""
        self._dragged_size: tuple[float, float] | None = None
        self._hidden: list[Layer] = []
        self._why_not_teach = why_not_teach()
        source = self.footage.source.layer
        self._connections = [
            (viewer.dims.events.point, self._on_slider),
            (viewer.dims.events.order, self._on_slider),
            (viewer.scene.camera.events.zoom, self._fit_lines),
            (teaching.changed, self.refresh),
            (trainer.changed, self.refresh),
            *((getattr(source.events, name), self._line_up) for name in PLACEMENT_EVENTS),
        ]

    def open(self) -> None:
        """A result's layers would hide the marks, and another clip would be marked in place of this one."""
        layers = self._viewer.layers
        source = self.footage.source.layer
        above = [layer for layer in layers[layers.index(source) + 1 :] if isinstance(layer, type(source))]
        covering = [layer for layer in above if layer.blending != "additive" and layer.opacity == 1]
        results = [layer for session in sessions_in(self._viewer) for layer in session.layers]
        self._hidden = [layer for layer in (*covering, *results) if layer.visible]
        for layer in self._hidden:
            layer.visible = False
        source.visible = True
        Gestures(self._viewer, self._on_click, self._on_drag, self._on_drop).attach(self.layer)
        self.layer.bind_key("Control-Z", lambda _: self.undo(), overwrite=True)
        self.layer.bind_key("Control-Shift-Z", lambda _: self.redo(), overwrite=True)
        self._viewer.add_layer(self.layer)
        for signal, slot in self._connections:
            signal.connect(slot)
        self._fit_lines()
        self.refresh()

    def close(self) -> None:
        for signal, slot in self._connections:
            signal.disconnect(slot)
        self.finding.cancel()
        if self.footage.source.layer in self._viewer.layers:
            self._remove_layer()
        else:  # napari may be in the middle of deleting several layers, this one among them
            QTimer.singleShot(0, partial(Marking._remove_layer, self))
        while self._hidden:
            self._hidden.pop().visible = True

    @property
    def marks(self) -> FrameMarks:
        return self.teaching.result.marks.get(self.footage, {}).get(self.frame, FrameMarks())

    @property
    def found(self) -> tuple[Mark, ...]:
        return self._found[0]

    @property
    def result(self) -> "MotionResult | None":
        """That of the plane on screen."""
        session = session_for(self._viewer, self.footage.source.layer)
        return session.result if session and self.footage.source.is_same(session.source) else None

    @property
    def is_correcting(self) -> bool:
        return self._trainer.newest(self.teaching) is not None

    @property
    def click_size(self) -> tuple[float, float] | None:
        """That of the box last dragged, or else of the usual object."""
        marked = [mark for marks in self.teaching.result.frames for mark in marks.objects]
        return self._dragged_size or usual_size(marked or self.found)

    def view(self) -> Box:
        source = self.footage.source
        if not view.shows_picture(self._viewer, source):
            raise ValueError("Marks are made on the flat picture. Go back to the 2D view of y and x.")
        if (box := view.in_view(self._viewer, source, self.footage.picture)) is None:
            raise ValueError("The picture is out of view.")
        return box

    def editor(self) -> Editor:
        if self.finding.busy and self._found is NOTHING:  # they would be taught as background
            raise ValueError("This frame's objects are still being found. Try again in a moment.")
        return Editor(self.marks, self.found, self.view(), self.is_correcting)

    def take(self, frames: ClipMarks) -> None:
        """Put these in place of the marks that their frames have."""
        if self._why_not_teach:
            raise ValueError(self._why_not_teach)
        before = self.teaching.result
        self.teaching.mark(self.footage, frames)
        if self.teaching.result is not before:
            self._trainer.follow_marks(self.teaching)

    def undo(self) -> None:
        self.teaching.undo()
        self._after_history()

    def redo(self) -> None:
        self.teaching.redo()
        self._after_history()

    def refresh(self) -> None:
        self._find()
        self._draw()
        self.changed.emit()

    def _remove_layer(self) -> None:
        if self.layer in self._viewer.layers:
            self._viewer.layers.remove(self.layer)

    def _on_slider(self) -> None:
        layer = self.footage.source.layer
        if layer not in self._viewer.layers or (source := self._on_screen()).layer is not layer:
            return  # the dock is about to close this
        place = self.teaching.footage(source), source.frame_on_screen(self._viewer.dims)
        if place != (self.footage, self.frame):
            self.footage, self.frame = place
            self._finder = None
            self._found = NOTHING
            self.finding.cancel()
            self.refresh()

    def _after_history(self) -> None:
        self._trainer.follow_marks(self.teaching)
        self._say("")

    def _find(self) -> None:
        footage = self.footage
        frame = self.frame
        detector = self._trainer.newest(self.teaching)
        result = self.result if self.starts_from_result else None
        finder = detector or result
        if finder is self._finder:
            return
        if type(finder) is not type(self._finder):
            self._found = NOTHING
        self._finder = finder

        def find(_: Progress) -> Found:
            if detector is None:
                return (found_in_result(result, frame) if result else ()), NOTHING[1]
            found = () if self._why_not_teach else found_by_detector(detector, footage, frame)
            return found, outlines(found)

        self.finding.start(find, self._take_found)

    def _take_found(self, outcome: Future[Found]) -> None:
        self._found = NOTHING
        with self._run.reporting_errors():
            self._found = outcome.result()
        self._draw()
        self.changed.emit()

    def _draw(self, dragged: Box | None = None) -> None:
        editor = Editor(self.marks, self.found, self.footage.picture, self.is_correcting)
        proposed = [] if self.is_correcting else editor.unmarked
        self._drawing.show(self.footage.source, self.frame, self.marks, self._found[1], proposed, dragged)

    def _fit_lines(self) -> None:
        if view.shows_picture(self._viewer, self.footage.source):
            self._drawing.fit_lines(self._screen_pixel)

    def _line_up(self) -> None:
        self._drawing.line_up()
        self._fit_lines()

    @property
    def _screen_pixel(self) -> float:
        return view.screen_pixel(self._viewer, self.footage.source)

    def _on_click(self, position: Position, always_adds: bool) -> None:
        with self._run.reporting_errors():
            editor = self.editor()
            point = view.point_at(self._viewer, self.footage.source, position)
            if not always_adds and (removed := editor.removed(point, REACH * self._screen_pixel)):
                marks, said = removed
            elif not contains(self.footage.picture, point):
                return
            elif (size := self.click_size) is None:
                raise ValueError("Drag a box round the first object. That gives the size for a click.")
            else:
                marks = editor.added(box_round(point, size), is_dragged=False)
                said = "Marked a missed object." * editor.is_correcting
            self.take({self.frame: marks})
            self._say(said)

    def _on_drag(self, start: Position, end: Position) -> None:
        if view.shows_picture(self._viewer, self.footage.source):
            self._draw(self._box_between(start, end))

    def _on_drop(self, start: Position, end: Position) -> None:
        self._draw()
        with self._run.reporting_errors():
            editor = self.editor()
            mark = Mark(self._box_between(start, end))
            if min(mark.size) < LEAST_SIDE * self._screen_pixel:
                raise ValueError("That box is too thin. Drag from one corner of the object to the opposite.")
            if not shared_area(mark.box, self.footage.picture):
                raise ValueError("That box lies wholly off the picture.")
            self.take({self.frame: editor.added(mark.box, is_dragged=True)})
            self._dragged_size = mark.size
            self._say("")

    def _box_between(self, start: Position, end: Position) -> Box:
        at = partial(view.point_at, self._viewer, self.footage.source)
        (x0, y0), (x1, y1) = np.sort([at(start), at(end)], axis=0).tolist()
        return x0, y0, x1, y1

    def _say(self, text: str) -> None:
        if not self._run.busy:
            self._run.say(text)
