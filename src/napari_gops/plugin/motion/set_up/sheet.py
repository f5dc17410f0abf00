"""A layer that shows part of the chosen clip's set-up, and on which the user draws."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Shapes
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_gops.plugin.motion.canvas import EDGES_ACROSS
from napari_gops.plugin.motion.session import KEY
from napari_gops.plugin.motion.set_up.chosen import ChosenClip
from napari_gops.plugin.motion.set_up.shapes import Place, draw_places, read_places, shapes_layer
from napari_gops.plugin.run_controls import RunControls

FEW_ARENAS = 12
FEW_SHAPES = 24
TEXT_SIZE = 10  # points
SMALL_TEXT = 8  # points, among more arenas or shapes than those
COMES_BACK = "That layer shows the set-up. Hide it with its eye, or choose Clear under Arenas or Zones."
SHAPE_HINTS = {
    "rectangle": "Drag over the {}.",
    "ellipse": "Drag over the {}. Hold Shift for a circle.",
    "polygon": "Click each corner of the {}, and double-click the last.",
}


class Sheet:
    """The layer only pictures the set-up. It is made when it is needed, and goes when the dock turns away."""

    settled = Signal()
    """An edit has been read, whether or not it was taken."""

    def __init__(
        self,
        viewer: ViewerModel,
        chosen: ChosenClip,
        run: RunControls,
        kind: str,
        ink: str,
        anchor: str,
        on_edit: Callable[[list[Place]], None] | None = None,
        text_size: int = TEXT_SIZE,
    ) -> None:
        """`on_edit` gets all the shapes that the user has left. Without it they cannot be edited."""
        self._viewer = viewer
        self._chosen = chosen
        self._run = run
        self._kind = kind
        self._ink = ink
        self._anchor = anchor
        self._on_edit = on_edit
        self._text_size = text_size
        self.layer: Shapes | None = None
        self._places: list[Place] = []
        """What was last drawn."""
        self._purpose: Callable[[Place], None] | None = None
        """What the shape that is being drawn is for, if it is not to stay."""
        self._is_writing = False
        self._is_edited = False
        self._after_drawing = QTimer(run.native)  # a dialog must wait until napari has seen the mouse go up
        self._after_drawing.setSingleShot(True)
        self._after_drawing.timeout.connect(self._read)

    @property
    def selected(self) -> str | None:
        """The name of the one shape that is selected."""
        indices = list(self.layer.selected_data) if self.layer is not None else []
        return self._places[indices[0]].name if len(indices) == 1 and indices[0] < len(self._places) else None

    def show(self, places: Sequence[Place]) -> None:
        if self._after_drawing.isActive():
            return
        if self.layer is not None and self.layer not in self._viewer.layers:
            self.close()
            if places:
                self._run.say(COMES_BACK)
        if self.layer is None and not places:
            return
        layer = self._open()
        if list(places) != self._places or self._is_edited:
            self._places = list(places)
            self._is_edited = False
            with self._writing():
                draw_places(layer, places)
        is_crowded = len(self._chosen.arenas) > FEW_ARENAS or len(places) > FEW_SHAPES
        layer.text.size = SMALL_TEXT if is_crowded else self._text_size

    def line_up(self) -> None:
        if self.layer is not None:
            self._chosen.canvas.line_up(self.layer)

    def close(self) -> None:
        layer = self.layer
        self.layer = self._purpose = None
        self._places = []
        self._after_drawing.stop()
        if layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def start(self, kind: str, hint: str, purpose: Callable[[Place], None] | None = None) -> None:
        """Let the user draw one shape of this kind."""
        self._use_tool(f"add_{kind}", hint)
        self._purpose = purpose

    def start_editing(self) -> None:
        self._use_tool("select", "Click a shape, then drag it or press Delete.")

    def _use_tool(self, mode: str, hint: str) -> None:
        with self._run.reporting_errors():
            layer = self._open()
            self._viewer.layers.selection.active = layer
            self._purpose = None
            layer.visible = True
            layer.mode = mode
            with self._writing():
                layer.selected_data = set()
            self._run.say(hint)

    def _open(self) -> Shapes:
        if self.layer is None:
            canvas = self._chosen.canvas
            arguments = canvas.flat_arguments(self._kind) | {"metadata": {KEY: None}}
            self.layer = shapes_layer(self._ink, self._edge_width(), self._anchor, arguments)
            self.layer.editable = self._on_edit is not None
            self.layer.events.data.connect(self._on_event)
            self.layer.events.features.connect(self._on_event)
        if self.layer not in self._viewer.layers:
            active = self._viewer.layers.selection.active
            self._viewer.add_layer(self.layer)
            self._viewer.layers.selection.active = active
        return self.layer

    def _edge_width(self) -> float:
        chosen = self._chosen
        if chosen.size is not None:
            return max(1, max(chosen.size) / EDGES_ACROSS)
        assert chosen.layer is not None
        return (
            float(np.nan_to_num(np.ptp(chosen.layer.extent.data[:, -2:], axis=0)).max()) / EDGES_ACROSS or 1
        )

    def _on_event(self, event: Any) -> None:
        if not self._is_writing and getattr(event, "action", "changed") in ("added", "changed", "removed"):
            self._after_drawing.start(0)

    def _read(self) -> None:
        if self.layer is None:
            return
        places = read_places(self.layer, self._places)
        new = [place for place in places if not place.name]
        purpose = self._purpose
        self._is_edited = True
        if new:
            self._purpose = None
            with self._writing():
                self.layer.mode = "pan_zoom"
            self._run.say("")
        with self._run.reporting_errors():
            if new and purpose is not None:
                purpose(new[-1])
            elif self._on_edit is not None and places != self._places:
                self._on_edit(places)
        self.settled.emit()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Change the layer without taking that for the user's edit."""
        was_writing = self._is_writing
        self._is_writing = True
        try:
            yield
        finally:
            self._is_writing = was_writing
