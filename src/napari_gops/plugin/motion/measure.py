"""Plots of each motion over time, and the stabilised view."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox
from napari.components import ViewerModel
from napari.utils.theme import get_theme

from napari_gops.io.colours import label_hex
from napari_gops.motion.labelling import BACKGROUND
from napari_gops.plugin.layout import button, column, menu_text, row, wrapped
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.motion.measurements import Measurements
    from napari_gops.plugin.motion.plot import Plot
    from napari_gops.runs.result import MotionResult

QUANTITIES = {
    "speed": "Speed",
    "rotation": "Rotation",
    "scale": "Scale",
    **{a: f"Centroid {a}" for a in "xyz"},
}
MAX_CURVES = 12  # the largest motions; any other can be shown alone


class MeasurePanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.quantity = ComboBox(tooltip=wrapped("What to plot, in the layer's units."))
        self.relative = CheckBox(
            text="Relative to background", tooltip=wrapped("Take the camera's own movement out.")
        )
        self.stabilise = button(
            "Stabilise on the chosen motion",
            "Add a view in which the chosen motion, or else the background, stands still.",
            self._toggle_stabilised,
        )
        # Measuring has controls of its own, so that it never holds up a correction.
        self.measuring = RunControls(viewer, "Measure")
        self.plot: Plot | None = None
        self._plot_place = column()
        self._is_open = False
        self._measured: tuple[MotionResult, Measurements] | None = None
        super().__init__(
            viewer, run, row(self.quantity, self.relative), self._plot_place, self.measuring, self.stabilise
        )
        self.quantity.changed.connect(self._draw)
        self.relative.changed.connect(self._draw)
        self.measuring.button.clicked.connect(self._update)
        viewer.events.theme.connect(self._draw)
        viewer.layers.events.removed.connect(self._name_button)

    def set_open(self, is_open: bool) -> None:
        """Nothing is measured while the panel is out of sight."""
        self._is_open = is_open
        self._update()

    def show_session(self, session: Session | None) -> None:
        if self._session is not None:
            self._session.frame_changed.disconnect(self._mark)
        super().show_session(session)
        if session is None:
            self._measured = None
            self.measuring.cancel()
            return
        session.frame_changed.connect(self._mark)
        flat = session.result.trajectories.points.shape[1] == 2
        self.quantity.choices = [
            (title, name) for name, title in QUANTITIES.items() if name != "z" or not flat
        ]
        self._name_button()
        self._update()

    def _update(self) -> None:
        if self._session is None or not self._is_open:
            return
        result = self.session.result
        if self._measured is not None and self._measured[0] is result:
            self.measuring.cancel()
            self._keep(self._measured)
            return

        def measure(progress: Progress) -> tuple["MotionResult", "Measurements"]:
            import_module("napari_gops.plugin.motion.plot")  # matplotlib is slow to load
            return result, result.measure(progress)

        self.measuring.visible = True
        self.measuring.start(measure, self._keep)

    def _keep(self, measured: tuple["MotionResult", "Measurements"]) -> None:
        from napari_gops.plugin.motion.plot import Plot

        self._measured, self.measuring.visible = measured, False
        if self.plot is None:
            self.plot = Plot()
            self.plot.time_picked.connect(self._go_to)
            self._plot_place.native.layout().addWidget(self.plot)
        self._draw()

    def _draw(self) -> None:
        if self.plot is None or self._measured is None or self._session is None:
            return
        (result, table), focus, clock = self._measured, self.session.focus, self._clock()
        name = "relative_" * self.relative.value + self.quantity.value
        largest = np.argsort(-np.bincount(table.columns["motion"]), kind="stable")[:MAX_CURVES]
        curves = []
        for motion in np.sort(largest) if focus is None else [focus]:
            rows = table.columns["motion"] == motion
            if rows.any() and name in table.columns:
                values = np.full(len(clock), np.nan)  # a gap where the motion is not seen
                values[table.columns["frame"][rows]] = table.columns[name][rows]
                curves.append((clock, values, label_hex(int(motion))))
        unit = f" ({table.units[name]})" if name in table.units else ""
        titles = "Frame" if result.times is None else "Time (s)", QUANTITIES[self.quantity.value] + unit
        self.plot.show_curves(curves, (clock[0], clock[-1]), titles, get_theme(self._viewer.theme))
        self._mark(self.session.frame)

    def _clock(self) -> np.ndarray:
        result = self.session.result
        return np.arange(result.trajectories.n_frames) if result.times is None else result.times

    def _mark(self, frame: int) -> None:
        if self.plot is not None:
            self.plot.mark(self._clock()[frame])

    def _go_to(self, time: float) -> None:
        self.session.go_to(int(np.abs(self._clock() - time).argmin()))

    def _name_button(self) -> None:
        if self._session is not None:
            self.stabilise.enabled = self.session.layers.masks is not None
            name = menu_text(self.session.result.name(self.session.focus or BACKGROUND))
            self.stabilise.text = (
                "Leave the stabilised view" if self._is_stabilised else f"Stabilise on {name}"
            )

    @property
    def _is_stabilised(self) -> bool:
        return self.session.stabilised is not None and self.session.stabilised in self._viewer.layers

    def _toggle_stabilised(self) -> None:
        session, motion = self.session, self.session.focus or BACKGROUND
        if self._is_stabilised:
            self._viewer.layers.remove(session.stabilised)
            return

        def add(view: Any) -> None:
            name = f"stabilised on {session.result.name(motion)}"
            session.stabilised = self._viewer.add_layer(session.layers.picture(view, name))
            self._name_button()

        self._run.start(lambda progress: session.result.stabilised(motion, progress), add)
