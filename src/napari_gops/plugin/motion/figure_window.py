"""A result's figure in a window of its own, which follows corrections and the set-up."""

from concurrent.futures import Future
from functools import partial
from typing import Any

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from napari_gops.io.errors import explain
from napari_gops.io.exports.lineage_tree import LineageTree
from napari_gops.io.extensions import FIGURE_EXTENSIONS
from napari_gops.plugin.dialogs import ask_to_save
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layout import button, paragraph, row
from napari_gops.plugin.motion.measured import Measured
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress
from napari_gops.runs.exports import EXPORTS
from napari_gops.runs.figures import FIGURES
from napari_gops.runs.measuring import tables_of
from napari_gops.runs.result import MotionResult

SCREEN_DPI = 90
TALLEST = 600  # pixels, which a laptop's screen holds; a taller figure scrolls
TREE_HINT = "Click a cell's line to go to that cell and frame."


class FigureWindow(QWidget):
    def __init__(self, parent: QWidget, run: RunControls, session: Session, what: str) -> None:
        """`what` is the name of the figure's export."""
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle(f"{EXPORTS[what].title}: {session.name}")
        self.canvas: FigureCanvasQTAgg | None = None
        self.drawing = Latest()
        self.message = paragraph()
        self.save = button("Save…", "As PNG, SVG or PDF.", self._save)
        self.save.max_width = 90
        self._run = run
        self._session = session
        self._what = what
        self._tree: LineageTree | None = None
        self._area = QScrollArea()
        self._area.setWidgetResizable(True)
        layout = QVBoxLayout(self)
        layout.addWidget(self._area)
        layout.addWidget(row(self.message, self.save).native)

    def show_measured(self, measured: Measured | None) -> None:
        """Without one it is blank: a figure that is out of date must not be read."""
        self.message.value = "Drawing…"
        self._area.setVisible(False)
        self.drawing.cancel()
        if measured is not None:
            self._tree = LineageTree(measured.tables) if self._what == "lineage" else None
            self.drawing.start(partial(self._draw, measured.result), self._show)

    def _draw(self, result: MotionResult, progress: Progress) -> Figure:
        return FIGURES[self._what](result, tables_of(result, result.settings.analysis, progress))

    def _show(self, outcome: Future[Figure]) -> None:
        try:
            figure = outcome.result()
        except (ValueError, OSError) as error:
            self.message.value = explain(error)
            return
        figure.set_dpi(SCREEN_DPI)
        width, height = (SCREEN_DPI * figure.get_size_inches()).astype(int).tolist()
        if self.canvas is None:
            self.resize(width + 40, min(height, TALLEST) + 70)
        self.canvas = FigureCanvasQTAgg(figure)
        self.canvas.setMinimumHeight(height if height > TALLEST else 0)
        self.canvas.mpl_connect("button_press_event", self._on_click)
        self.canvas.mpl_connect("scroll_event", self._on_scroll)
        self._area.setWidget(self.canvas)
        self._area.setVisible(True)
        self.message.value = "" if self._tree is None else TREE_HINT

    def _on_click(self, event: Any) -> None:
        if self._tree is None or event.xdata is None:
            return
        if (picked := self._tree.pick(event.xdata, event.ydata)) is not None:
            self._session.choose(picked[0])
            self._session.go_to_object(*picked)
            self.message.value = f"{self._session.result.name(picked[0])}, frame {picked[1]}."

    def _on_scroll(self, event: Any) -> None:
        """The canvas takes the wheel for itself."""
        if (bar := self._area.verticalScrollBar()) is not None:
            bar.setValue(bar.value() - round(3 * bar.singleStep() * event.step))

    def _save(self) -> None:
        result = self._session.result
        kind = EXPORTS[self._what]
        if path := ask_to_save(self, kind.title, self._session.name, kind.ending, *FIGURE_EXTENSIONS[1:]):
            self._run.start(
                partial(result.export, path, self._what), lambda _: self._run.say(f"Wrote {path}")
            )
