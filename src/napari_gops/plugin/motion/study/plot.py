"""A measure by group, in a window of its own."""

import re
from concurrent.futures import Future
from functools import partial

import pandas as pd
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from napari_gops.analysis.groups import groupings, measures_in
from napari_gops.io.errors import explain
from napari_gops.io.exports.figures import write_figure
from napari_gops.io.exports.group_plots import group_figure, measure_title
from napari_gops.io.extensions import FIGURE_EXTENSIONS
from napari_gops.plugin.dialogs import ask_to_save
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layout import button, paragraph, row
from napari_gops.progress import Progress
from napari_gops.runs.batch.study import Study
from napari_gops.runs.measuring import tables_of
from napari_gops.runs.result import MotionResult

WINDOW = 760, 540  # pixels
ALL_FILES = "All files"
THIS_RUN = "This run"
BEHIND = "The open run has changes that this plot lacks. Press Apply to a folder to bring them in."
Source = Study | MotionResult


class GroupPlotWindow(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Plot by group")
        self.measure = QComboBox()
        self.by = QComboBox()
        self.over_time = QCheckBox("Over time")
        self.over_time.setToolTip("In the time bins that are set under Options.")
        self.source = QComboBox()
        self.message = paragraph()
        self.save = button("Save…", "As PNG, SVG or PDF.", self._save)
        self.save.max_width = 90
        self.canvas: FigureCanvasQTAgg | None = None
        self.reading = Latest()
        self.destroyed.connect(self.reading.cancel)
        self._sources: dict[str, Source] = {}
        self._table: pd.DataFrame | None = None
        self._is_behind = False
        self._area = QScrollArea()
        self._area.setWidgetResizable(True)
        choices = QHBoxLayout()
        for widget in (self.measure, QLabel("by"), self.by, self.over_time, self.source):
            choices.addWidget(widget, stretch=2 * (widget is self.measure) + (widget is self.by))
        layout = QVBoxLayout(self)
        layout.addLayout(choices)
        layout.addWidget(self._area, stretch=1)
        layout.addWidget(row(self.message, self.save).native)
        self.resize(*WINDOW)
        self.measure.currentIndexChanged.connect(self._draw)
        self.by.currentIndexChanged.connect(self._draw)
        self.over_time.toggled.connect(self._read)
        self.source.currentIndexChanged.connect(self._read)

    def offer(
        self, study: Study | None, result: MotionResult | None, *, afresh: bool, is_behind: bool
    ) -> None:
        """The tables are read again if the chosen source is another, or `afresh`.

        The study `is_behind` if it lacks changes to the result.
        """
        self._is_behind = is_behind
        before = self._sources.get(self.source.currentText())
        sources = {ALL_FILES: study, THIS_RUN: result}
        self._sources = {title: source for title, source in sources.items() if source is not None}
        _fill(self.source, {title: title for title in self._sources}, keep=not afresh)
        self.source.setVisible(len(self._sources) > 1)
        if afresh or self._sources.get(self.source.currentText()) is not before:
            self._read()
        elif self.canvas is not None:
            self.message.value = self._caveat

    def _read(self) -> None:
        """Meanwhile it is blank: a figure that is out of date must not be read."""
        self.reading.cancel()
        self._table = None
        source = self._sources.get(self.source.currentText())
        self._show(None, "There is no result." if source is None else "Measuring…")
        if source is not None:
            self.reading.start(partial(_table_of, source, self.over_time.isChecked()), self._take)

    def _take(self, outcome: Future[pd.DataFrame]) -> None:
        try:
            self._table = table = outcome.result()
        except (ValueError, OSError) as error:
            self._show(None, explain(error))
            return
        keys = groupings(table)
        had_trials = self.by.count() > 0 and self.by.itemData(0) == keys[0]
        _fill(self.measure, {measure: measure_title(measure) for measure in measures_in(table)})
        _fill(self.by, {key: key for key in keys}, keep=had_trials)
        self._draw()

    def _draw(self) -> None:
        if self._table is not None:
            try:
                self._show(self._figure(), self._caveat)
            except ValueError as error:
                self._show(None, explain(error))

    @property
    def _caveat(self) -> str:
        return BEHIND if self._is_behind and self.source.currentText() == ALL_FILES else ""

    def _figure(self) -> Figure:
        return group_figure(self._table, self.measure.currentData(), self.by.currentData())

    def _show(self, figure: Figure | None, message: str) -> None:
        self.canvas = None if figure is None else FigureCanvasQTAgg(figure)
        self._area.setWidget(self.canvas or QWidget())
        self.save.enabled = figure is not None
        self.message.value = message

    def _save(self) -> None:
        name = re.sub(r"[^\w .-]", "_", f"{self.measure.currentData()} by {self.by.currentData()}")
        name += " over time" * self.over_time.isChecked()
        if path := ask_to_save(
            self, "Save the plot", name, f".plot{FIGURE_EXTENSIONS[0]}", *FIGURE_EXTENSIONS[1:]
        ):
            try:
                write_figure(path, self._figure())  # at its own size, and not the window's
                self.message.value = f"Wrote {path}"
            except (ValueError, OSError) as error:
                self.message.value = explain(error)


def _table_of(source: Source, over_time: bool, progress: Progress) -> pd.DataFrame:
    if isinstance(source, Study):
        return source.bins() if over_time else source.summary()
    analysis = source.settings.analysis
    table = tables_of(source, analysis, progress).summary(analysis.time_bin if over_time else None)
    table.insert(0, "warning", source.warning)
    return table


def _fill(box: QComboBox, titles: dict[str, str], *, keep: bool = True) -> None:
    """Without a signal. It can `keep` its choice, if that is still on offer."""
    chosen = box.currentData()
    box.blockSignals(True)
    box.clear()
    for value, title in titles.items():
        box.addItem(title, value)
    box.setCurrentIndex(max(box.findData(chosen), 0) if keep else 0)
    box.blockSignals(False)
