"""Calibrating, and drawing zones and lines."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np
from magicgui.widgets import ComboBox, Label, LineEdit
from napari.components import ViewerModel
from napari.layers import Shapes
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QMenu

from napari_gops.motion.analysis_settings import MIN_GROUND_POINTS, AnalysisSettings, Unit
from napari_gops.plugin.dialogs import ask_to_fill
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import add_action, button, column, menu_button, row
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.zones import (
    OPEN_SHAPES,
    draw_places,
    name_shapes,
    points_of,
    read_places,
    unused,
    zones_layer,
)
from napari_gops.plugin.run_controls import RunControls

HINTS = {
    "rectangle": "Drag over the zone.",
    "ellipse": "Drag over the zone. Hold Shift for a circle.",
    "polygon": "Click each corner, and double-click the last.",
    "line": "Drag from one end of the line to the other.",
}


class SetUpPanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.scale = menu_button("Scale", "Measure in real lengths and times.", self._list_scales)
        self.draw = menu_button("Zones", "Draw a zone, or a line to count crossings of.", self._list_shapes)
        self.more = button("Options…", "Smoothing, rest, time bins and more.", self._ask_for_options)
        super().__init__(viewer, run, row(self.scale, self.draw, self.more))
        self.margins = (0, 0, 0, 0)
        self._purpose: Callable[[np.ndarray], None] | None = None
        """What the shape that is being drawn is for, if it is no zone or line."""
        self._is_writing = False
        self._after_drawing = QTimer(self.native)  # a dialog must wait until napari has seen the mouse go up
        self._after_drawing.setSingleShot(True)
        self._after_drawing.timeout.connect(self._read_layer)

    def show_session(self, session: Session | None) -> None:
        if session is not self._session:
            self._purpose = None
        super().show_session(session)
        if session is None or self._after_drawing.isActive() or self._is_writing:
            return
        analysis = session.result.settings.analysis
        if session.zones is not None:
            self._write(draw_places, self._watched(session.zones), analysis)
        elif (analysis.zones or analysis.lines) and session.layers.objects.names in self._viewer.layers:
            with self._run.reporting_errors():
                self._layer()

    def _list_scales(self, menu: QMenu) -> None:
        menu.addAction("Draw a line of known length", partial(self._start, "line", self._ask_for_length))
        mark = partial(self._start, "polygon", self._ask_for_ground)
        why_not = None if self.session.layers.plane.is_flat else "The ground calibrates only a 2D picture."
        add_action(menu, "Mark four points on the ground", mark, why_not)
        ask = partial(self._ask_for, "Scale", ["pixel_size", "unit", "frame_interval"])
        menu.addAction("Type the pixel size or frame interval…", ask)
        unset = dict.fromkeys(["pixel_size", "unit", "frame_interval", "ground"])
        menu.addAction("As the file says", partial(self._change, **unset))

    def _list_shapes(self, menu: QMenu) -> None:
        for kind in HINTS:
            title = "Line to count at" if kind in OPEN_SHAPES else kind.capitalize()
            menu.addAction(title, partial(self._start, kind, None))
        menu.addSeparator()
        menu.addAction("Move or delete", self._start_editing)
        rename: Any = menu.addAction("Rename the selected one…", self._rename)
        rename.setEnabled(self.session.zones is not None and len(self.session.zones.selected_data) == 1)

    def _layer(self) -> Shapes:
        session = self.session
        if session.zones is None:
            result = session.result
            size = max(result.size) if result.size else result.trajectories.points.max(initial=1)
            session.zones = self._watched(zones_layer(session.layers.canvas, size))
            self._write(draw_places, session.zones, result.settings.analysis)
        if session.zones not in self._viewer.layers:
            self._viewer.add_layer(session.zones)
        return session.zones

    def _watched(self, layer: Shapes) -> Shapes:
        layer.events.data.connect(self._on_edit)
        layer.events.features.connect(self._on_edit)
        return layer

    def _start(self, kind: str, purpose: Callable[[np.ndarray], None] | None) -> None:
        self._use_tool(f"add_{kind}", HINTS[kind])
        self._purpose = purpose

    def _start_editing(self) -> None:
        self._use_tool("select", "Click a shape, then drag it or press Delete.")

    def _use_tool(self, mode: str, hint: str) -> None:
        with self._run.reporting_errors():
            self._viewer.layers.selection.active = layer = self._layer()
            layer.visible, layer.mode, self._purpose = True, mode, None
            self._write(setattr, layer, "selected_data", set())
            self._run.say(hint)

    def _on_edit(self, event: Any) -> None:
        if not self._is_writing and getattr(event, "action", "changed") in ("added", "changed", "removed"):
            self._after_drawing.start(0)

    def _read_layer(self) -> None:
        if self._session is None or (layer := self.session.zones) is None:
            return
        names = [name if isinstance(name, str) else "" for name in layer.features["name"]]
        with self._run.reporting_errors():
            self._write(self._take_new_shapes, layer, names)
            self._change(**read_places(layer))

    def _take_new_shapes(self, layer: Shapes, names: list[str]) -> None:
        """Name each that has no name, or use it for its purpose. Any that stays nameless is deleted."""
        purpose, new = self._purpose, [index for index, name in enumerate(names) if not name]
        if not new:
            return
        self._purpose, layer.mode = None, "pan_zoom"
        self._run.say("")
        try:
            for index in new:
                kind = layer.shape_type[index]
                if purpose is not None:
                    purpose(points_of(layer.data[index], kind))
                else:
                    names[index] = self._ask_for_name(
                        unused("line" if kind in OPEN_SHAPES else "zone", names)
                    )
        finally:
            name_shapes(layer, names)
            layer.selected_data = {index for index in new if not names[index]}
            layer.remove_selected()

    def _write(self, action: Callable[..., object], *arguments: Any) -> None:
        """Change the layer without taking that for the user's edit."""
        was_writing, self._is_writing = self._is_writing, True
        try:
            action(*arguments)
        finally:
            self._is_writing = was_writing

    def _rename(self) -> None:
        layer = self._layer()
        names, (index,) = list(layer.features["name"]), layer.selected_data
        names[index] = self._ask_for_name(names[index]) or names[index]
        name_shapes(layer, names)

    def _ask_for_name(self, suggestion: str) -> str:
        name = LineEdit(value=suggestion)
        name.native.selectAll()
        return (name.value.strip() or suggestion) if ask_to_fill(self.native, "Its name", name) else ""

    def _ask_for_length(self, points: np.ndarray) -> None:
        result, length, unit = self.session.result, LineEdit(), self._unit_choice("cm")
        if ask_to_fill(self.native, "The length of the line", row(length, unit)):
            # What it measures if a pixel is 1 high, whatever the pixel's proportions.
            ends = result.calibrated(1, unit.value).calibration.places(points[[0, -1]])
            if not (drawn := float(np.linalg.norm(ends[1] - ends[0]))):
                raise ValueError(f"The line has no length. {HINTS['line']}")
            self._change(pixel_size=_number(length.value) / drawn, unit=unit.value, ground=None)

    def _ask_for_ground(self, points: np.ndarray) -> None:
        if len(points) < MIN_GROUND_POINTS:
            raise ValueError(f"The ground needs four points. {HINTS['polygon']}")
        places, unit = [(LineEdit(), LineEdit()) for _ in points], self._unit_choice("m")
        heading = Label(value="The true x and y of each point, in the order in which you clicked:")
        rows = [row(*pair, label=f"Point {number}") for number, pair in enumerate(places, 1)]
        if ask_to_fill(self.native, "Places on the ground", heading, column(*rows, unit, labels=True)):
            true = [[_number(field.value) for field in pair] for pair in places]
            self._change(ground=(points.tolist(), true), unit=unit.value, pixel_size=None)

    def _unit_choice(self, usual: str) -> ComboBox:
        return ComboBox(
            choices=get_args(Unit), value=self.session.result.settings.analysis.unit or usual, label="Unit"
        )

    def _ask_for_options(self) -> None:
        self._ask_for(
            "Options", ["smoothing", "rest_speed", "time_bin", "anchor", "intensity", "drift_model"]
        )

    def _ask_for(self, title: str, names: list[str]) -> None:
        form = SettingsForm(AnalysisSettings)
        form.settings = self.session.result.settings.analysis
        if ask_to_fill(self.native, title, column(*form.take(*names), labels=True)):
            if form.controls["pixel_size"].value is not None:
                form.kept["ground"] = None
            with self._run.reporting_errors():
                self.session.set_up(form.settings)

    def _change(self, **changes: Any) -> None:
        self.session.set_up(self.session.result.settings.analysis.changed(**changes))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(
            f"“{text}” is not a number. Type one such as 12.5, and choose its unit beside it."
        ) from None
