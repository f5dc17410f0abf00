"""The Scale menu: from pixels and frames to real lengths and times."""

from functools import partial
from typing import Any, get_args

import numpy as np
from magicgui.widgets import ComboBox, Label, LineEdit
from qtpy.QtWidgets import QMenu

from napari_gops.motion.analysis_settings import MIN_GROUND_POINTS, SCALES, AnalysisSettings, Unit
from napari_gops.plugin.dialogs import ask_to_fill
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import add_action, column, menu_button, row
from napari_gops.plugin.motion.set_up.chosen import ChosenClip
from napari_gops.plugin.motion.set_up.shapes import Place
from napari_gops.plugin.motion.set_up.sheet import Sheet
from napari_gops.plugin.motion.set_up.zones import LINE_HINT
from napari_gops.plugin.run_controls import RunControls

GROUND_HINT = "Click each point, and double-click the last."
NO_SCALE = dict.fromkeys(SCALES)


class ScaleMenu:
    def __init__(self, chosen: ChosenClip, run: RunControls, sheet: Sheet) -> None:
        """Its lines and points are drawn on the `sheet`, and do not stay there."""
        self._chosen = chosen
        self._run = run
        self._sheet = sheet
        self.button = menu_button("Scale", "Measure in real lengths and times.", self._list)

    def _list(self, menu: QMenu) -> None:
        no_arenas = None if self._chosen.arenas else "Find or draw the arenas first."
        add_action(menu, "From the arena's size…", self._ask_for_arena_size, no_arenas)
        start = self._sheet.start
        menu.addAction("Draw a line of known length", partial(start, "line", LINE_HINT, self._ask_for_length))
        why_not = None if self._chosen.canvas.plane.is_flat else "The ground calibrates only a 2D picture."
        mark = partial(start, "polygon", GROUND_HINT, self._ask_for_ground)
        add_action(menu, "Mark four points on the ground", mark, why_not)
        menu.addAction("Type the pixel size or frame interval…", self._ask_for_pixel_size)
        menu.addAction("As the file says", partial(self._take, unit=None, frame_interval=None))

    def _ask_for_arena_size(self) -> None:
        known = self._chosen.analysis.arena_size
        size = LineEdit(value="" if known is None else f"{known:g}")
        unit = self._unit_choice("mm" if len(self._chosen.arenas) > 1 else "cm")
        heading = Label(value="A round arena's diameter, or another's long side:")
        if ask_to_fill(self.button.native, "The size of an arena", heading, row(size, unit)):
            with self._run.reporting_errors():
                self._take(arena_size=_number(size.value), unit=unit.value)

    def _ask_for_length(self, line: Place) -> None:
        if not (drawn := self._in_pixel_heights(np.array(line.points)[[0, -1]])):
            raise ValueError(f"The line has no length. {LINE_HINT}")
        length = LineEdit()
        unit = self._unit_choice("cm")
        if ask_to_fill(self.button.native, "The length of the line", row(length, unit)):
            self._take(pixel_size=_number(length.value) / drawn, unit=unit.value)

    def _in_pixel_heights(self, ends: np.ndarray) -> float:
        """The distance between two points, whatever a pixel's proportions."""
        if (session := self._chosen.session) is not None:
            ends = session.result.calibrated(1, "cm").calibration.places(ends)
        elif (source := self._chosen.canvas.source) is not None:
            width, height, *_ = source.scale()[0]
            ends = ends * (width / height, 1)
        return float(np.linalg.norm(ends[1] - ends[0]))

    def _ask_for_ground(self, polygon: Place) -> None:
        from napari_gops.analysis.ground import fit_ground  # OpenCV is slow to load

        if len(polygon.points) < MIN_GROUND_POINTS:
            raise ValueError(f"The ground needs four points. {GROUND_HINT}")
        places = [(LineEdit(), LineEdit()) for _ in polygon.points]
        unit = self._unit_choice("m")
        heading = Label(value="The true x and y of each point, in the order in which you clicked:")
        rows = [row(*pair, label=f"Point {number}") for number, pair in enumerate(places, 1)]
        if ask_to_fill(self.button.native, "Places on the ground", heading, column(*rows, unit, labels=True)):
            true = [[_number(field.value) for field in pair] for pair in places]
            fit_ground(np.array(polygon.points), np.array(true))  # refuses points that fix no plane
            self._take(ground=(polygon.points, true), unit=unit.value, drawn_on=self._chosen.size)

    def _ask_for_pixel_size(self) -> None:
        form = SettingsForm(AnalysisSettings)
        form.settings = self._chosen.analysis
        names = "pixel_size", "unit", "frame_interval"
        form.controls["frame_interval"].label += " (s)"
        if ask_to_fill(self.button.native, "Scale", column(*form.take(*names), labels=True)):
            typed = {name: form.controls[name].value for name in names}
            with self._run.reporting_errors():
                self._chosen.change(**(NO_SCALE if typed["pixel_size"] else {}) | typed)
                self._run.say(scale_in_words(self._chosen.analysis))

    def _unit_choice(self, usual: str) -> ComboBox:
        return ComboBox(choices=get_args(Unit), value=self._chosen.analysis.unit or usual, label="Unit")

    def _take(self, **changes: Any) -> None:
        """One scale takes the place of any other."""
        self._chosen.change(**NO_SCALE | changes)
        self._run.say(scale_in_words(self._chosen.analysis))


def scale_in_words(analysis: AnalysisSettings) -> str:
    if analysis.pixel_size is not None:
        return f"1 pixel = {analysis.pixel_size:.3g} {analysis.unit}."
    if analysis.arena_size is not None:
        return f"An arena is {analysis.arena_size:g} {analysis.unit} across."
    if analysis.ground is not None:
        return f"Lengths are in {analysis.unit} on the ground."
    return "Lengths are as the layer or the file says."


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(
            f"“{text}” is not a number. Type one such as 12.5, and choose its unit beside it."
        ) from None
