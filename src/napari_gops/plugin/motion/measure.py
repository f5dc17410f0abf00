"""Plots of each object over time, the figures, the heat map and the stabilised view."""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from html import escape
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox
from napari.components import ViewerModel
from napari.layers import Image
from napari.utils.colormaps import Colormap, ensure_colormap
from napari.utils.theme import get_theme
from psygnal import Signal
from qtpy.QtWidgets import QMenu

from napari_gops.analysis.occupancy import hottest
from napari_gops.analysis.titles import title_of
from napari_gops.io.clips.hyperstack import PlaneStack
from napari_gops.io.extensions import FIGURE_EXTENSIONS
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.plugin.dialogs import ask_to_save
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layout import (
    add_action,
    button,
    column,
    footer,
    menu_button,
    menu_text,
    paragraph,
    row,
    wrapped,
)
from napari_gops.plugin.motion.measured import FROM_TRACKS, GROUP_OF, Measured
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.session import KEY, Session
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.plugin.motion.figure_window import FigureWindow
    from napari_gops.plugin.motion.plot import Plot

PLOT_HEIGHT, STATEMENT_HEIGHT = 116, 36  # pixels


class MeasurePanel(Panel):
    measured_changed = Signal(object)

    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.statement = paragraph()
        statement = footer(self.statement)  # it has a count for each line, and must not push the buttons down
        statement.native.setFixedHeight(STATEMENT_HEIGHT)
        self.quantity = ComboBox(tooltip=wrapped("What to plot."))
        self.remove_drift = CheckBox(
            text="Remove drift",
            tooltip=wrapped("Measure against the background, as if the stage or the camera had stood still."),
        )
        self.views = menu_button(
            "Show",
            "Add a heat map or a stabilised view, or open a figure such as the lineage tree.",
            self._list_views,
        )
        self.save_plot = button("Save plot…", "As PNG, SVG or PDF.", self._save_plot)
        self.measuring = Latest()
        self.measured: Measured | None = None
        self.plot: Plot | None = None
        self.figures: dict[str, FigureWindow] = {}
        """The windows of the session on show, by the name of their export."""
        self._plot_place = column()
        self._plot_place.native.setFixedHeight(PLOT_HEIGHT)
        self._is_open = False
        self._asked: tuple[object, bool] = (None, False)
        super().__init__(
            viewer,
            run,
            *(statement, row(self.quantity, self.remove_drift), self._plot_place),
            row(self.views, self.save_plot),
        )
        self.quantity.changed.connect(self._on_quantity)
        self.remove_drift.changed.connect(self._set_drift)
        viewer.events.theme.connect(self._draw)

    def set_open(self, is_open: bool) -> None:
        """Nothing is plotted while the panel is out of sight."""
        self._is_open = is_open
        self._update()

    def show_session(self, session: Session | None) -> None:
        if self._session is not None:
            self._session.frame_changed.disconnect(self._mark)
        if session is not self._session and self.plot is not None:
            self.plot.hide()  # or another clip's curves would stand while this one is measured
        if session is not self._session:
            self.close_figures()
        super().show_session(session)
        if session is not None:
            session.frame_changed.connect(self._mark)
            with self.remove_drift.changed.blocked():
                self.remove_drift.value = session.result.settings.analysis.remove_drift
        self._update()

    @property
    def _plots_tracks(self) -> bool:
        """The background has no outline, and so no row among the objects."""
        return self._is_open and (self.quantity.value in FROM_TRACKS or self.session.focus == BACKGROUND)

    def _on_quantity(self, name: str) -> None:
        """A quantity of a group of measures brings that group."""
        analysis = self.session.result.settings.analysis
        if (group := GROUP_OF.get(name)) is not None and group not in analysis.measures:
            self.session.set_up(analysis.changed(measures=(*analysis.measures, group)))
        self._update()

    def _update(self) -> None:
        if self._session is None or not self.session.is_surveyed:
            self.measuring.cancel()
            self._asked = (None, False)
            self._keep(None)
            return
        result, with_tracks = self.session.result, self._plots_tracks
        if self._asked[0] is result and self._asked[1] >= with_tracks:
            self._draw()
            return

        def measure(progress: Progress) -> Measured:
            import_module("napari_gops.plugin.motion.plot")  # matplotlib is slow to load
            return Measured.of(result, with_tracks, progress)

        self._asked = result, with_tracks
        self._keep(None)
        self.measuring.start(measure, self._on_measured)

    def _on_measured(self, outcome: Future[Measured]) -> None:
        self.statement.value = "It could not be measured."
        with self._run.reporting_errors():
            self._keep(outcome.result())

    def _keep(self, measured: Measured | None) -> None:
        self.measured = measured
        self.views.enabled = self.save_plot.enabled = measured is not None
        self.statement.value = "Measuring…" if measured is None else measured.statement()
        self.statement.tooltip = wrapped(escape(self.statement.value))
        if measured is not None:
            with self.quantity.changed.blocked():
                self.quantity.choices = [(title_of(name), name) for name in measured.quantities()]
                if self.quantity.value in GROUP_OF and self.quantity.value not in measured.frames:
                    self.quantity.value = "speed"  # its group was put away, or this is another clip
        for window in self.figures.values():
            if window.isVisible():
                window.show_measured(measured)
        self.measured_changed.emit(measured)
        self._draw()

    def _draw(self) -> None:
        if (measured := self.measured) is None or not self._is_open:
            return
        from napari_gops.plugin.motion.plot import Plot

        if self.plot is None:
            self.plot = Plot()
            self.plot.time_picked.connect(self._go_to)
            self._plot_place.native.layout().addWidget(self.plot)
        name, clock = self.quantity.value, measured.clock
        curves, unit = measured.curves(name, self.session.chosen, from_tracks=self._plots_tracks)
        titles = "Frame" if measured.tables.calibration.times is None else "Time (s)", title_of(name, unit)
        tracks = measured.result.trajectories
        first, last = (tracks.frames.min(), tracks.frames.max()) if len(tracks.frames) else (0, -1)
        self.plot.show()
        self.plot.show_curves(curves, (clock[first], clock[last]), titles, get_theme(self._viewer.theme))
        self._mark(self.session.frame)

    def _mark(self, frame: int) -> None:
        if self.plot is not None and self.measured is not None:
            self.plot.mark(self.measured.clock[frame])

    def _go_to(self, time: float) -> None:
        if self.measured is not None:
            self.session.go_to(int(np.abs(self.measured.clock - time).argmin()))

    def _set_drift(self, remove: bool) -> None:
        self.session.set_up(self.session.result.settings.analysis.changed(remove_drift=remove))

    def _save_plot(self) -> None:
        from napari_gops.io.exports.figures import write_figure

        name = f"{self.session.name} {self.quantity.value}"
        with self._run.reporting_errors():
            if self.plot is not None and (
                path := ask_to_save(self.native, "Save plot", name, *FIGURE_EXTENSIONS)
            ):
                write_figure(path, self.plot.for_print())
                self._run.say(f"Wrote {path}")

    def _list_views(self, menu: QMenu) -> None:
        from napari_gops.runs.exports import EXPORTS
        from napari_gops.runs.figures import FIGURES

        session, motion = self.session, self.session.focus or BACKGROUND
        name = menu_text(session.result.name(motion))
        title = "Heat map" if motion == BACKGROUND else f"Heat map of {name}"
        add_action(menu, title, partial(self._add_heat_map, motion), session.result.why_not("heatmap"))
        paths: Any = menu.addAction("Whole paths", self._toggle_paths)
        paths.setCheckable(True)
        paths.setChecked(session.layers.objects.shows_whole_paths)
        title = "The clip without its drift" if motion == BACKGROUND else f"The clip stabilised on {name}"
        add_action(menu, title, partial(self._add_stabilised, motion), session.result.why_not("stabilise"))
        menu.addSeparator()
        for what in FIGURES:
            menu.addAction(f"{EXPORTS[what].title}…", partial(self._open_figure, what))

    def _open_figure(self, what: str) -> None:
        from napari_gops.plugin.motion.figure_window import FigureWindow

        if what not in self.figures:
            self.figures[what] = FigureWindow(self.native, self._run, self.session, what)
        self.figures[what].show_measured(self.measured)
        self.figures[what].show()
        self.figures[what].raise_()

    def close_figures(self) -> None:
        while self.figures:
            _, window = self.figures.popitem()
            window.drawing.cancel()
            window.deleteLater()

    def _toggle_paths(self) -> None:
        objects = self.session.layers.objects
        objects.shows_whole_paths = not objects.shows_whole_paths

    def _add_heat_map(self, motion: int) -> None:
        assert self.measured is not None
        canvas = self.session.layers.canvas
        with self._run.reporting_errors():
            size = self.session.result.size
            time, cell = self.measured.tables.occupancy(
                size, None if motion == BACKGROUND else motion, self.measured.pixels
            )
            picture = time.astype(np.float32).repeat(cell, 0).repeat(cell, 1)
            style = {"colormap": _heat_colours(), "contrast_limits": (0, hottest(time))}
            self._add_view(Image(picture, **style, **canvas.flat_arguments("heat map")))

    def _add_stabilised(self, motion: int) -> None:
        session = self.session
        assert session.source is not None
        video = next(iter(session.source.videos), session.source)
        title = f"stabilised on {session.result.name(motion)}"
        look = {name: getattr(video.layer, name) for name in ("rgb", "colormap", "contrast_limits", "gamma")}

        def stabilise(progress: Progress) -> Image:
            view: Any = session.result.stabilised(motion, progress)
            if view.shape != video.data.shape and session.result.frames is not None:  # the layer is one plane
                view = PlaneStack(replace(session.result.frames.whole, data=view))
            return Image(view, multiscale=False, **look, **session.layers.canvas.arguments(title))

        self._run.start(stabilise, partial(self._add_view, on_top=True))

    def _add_view(self, layer: Image, on_top: bool = False) -> None:
        """In place of an earlier one. A stabilised clip covers the result, which does not move with it."""
        layers, own = self._viewer.layers, list(self.session.layers)
        layer.metadata = {KEY: None}  # ours, so the dock does not turn to it, but no picture of the result
        if layer.name in layers and KEY in layers[layer.name].metadata:
            layers.remove(layer.name)
        lowest = min((layers.index(each) for each in own if each in layers), default=len(layers))
        layers.insert(len(layers) if on_top else lowest, layer)


def _heat_colours() -> Colormap:
    """Clear where nothing has been, so that the picture shows."""
    levels = np.linspace(0, 1, 64)
    colours = ensure_colormap("inferno").map(levels)
    colours[:, 3] = 0.8 * np.sqrt(levels)
    return Colormap(colours, name="occupancy")
