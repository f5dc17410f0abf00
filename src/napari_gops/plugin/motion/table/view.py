"""The table on screen: choosing a row, sorting, scrolling and copying."""

import csv
import io
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QSize, Qt, Signal
from qtpy.QtGui import QAction, QGuiApplication, QKeySequence
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_gops.io.exports.tables import rows_of
from napari_gops.io.tables import as_text
from napari_gops.plugin.motion.table.rows import MotionRows
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

ROW_HEIGHT = 19  # pixels, as are the next four
LEAST_HEIGHT = 90  # the headings, two rows and the scroll bar
NAME_WIDTH = 104
LEAST_WIDTH = 52
PADDING = 14


class MotionTable(QTableView):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._following = False
        self._focus: int | None = None
        self._columns_before: list[str] | None = None
        """Those from before a group was asked for, until its own have come."""
        self.rows = MotionRows(self)
        self.setModel(self.rows)
        self.setToolTip(
            "Click a row to choose that object, and a heading to sort. Double-click a name to change it. "
            "Ctrl+C copies the table, with all its columns."
        )
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setMinimumHeight(LEAST_HEIGHT)
        side = self.verticalHeader()
        header = self.horizontalHeader()
        across = self.horizontalScrollBar()
        assert side is not None and header is not None and across is not None
        self._across = across
        side.hide()
        side.setMinimumSectionSize(ROW_HEIGHT)
        side.setDefaultSectionSize(ROW_HEIGHT)
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setFixedWidth(NAME_WIDTH)
        # Once the names have scrolled away, the headings of the rows stand in for them.
        across.valueChanged.connect(lambda n_hidden: side.setVisible(n_hidden > 0))
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        copy = QAction("Copy the table", self)
        copy.triggered.connect(self.copy)
        self.addAction(copy)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.rows.modelReset.connect(self._after_reset)
        self.rows.dataChanged.connect(self._widen)

    def sizeHint(self) -> QSize:
        """It asks for little, and takes whatever height is free."""
        return QSize(NAME_WIDTH, LEAST_HEIGHT)

    def show_result(self, result: "MotionResult | None", focus: int | None) -> None:
        self._focus = focus
        self.rows.show_result(result)
        self._show_focus()

    def reveal_new_columns(self) -> None:
        """Scroll to the next that are added."""
        self._columns_before = self.rows.columns

    def copy(self) -> None:
        """As a spreadsheet takes it, in the order on screen."""
        text = io.StringIO()
        table = self.rows.table
        lines = [table.columns, *rows_of(table, Progress())]
        csv.writer(text, "excel-tab").writerows(
            [as_text(c) if isinstance(c, str) else c for c in line] for line in lines
        )
        if (clipboard := QGuiApplication.clipboard()) is not None:
            clipboard.setText(text.getvalue())

    def keyPressEvent(self, event: Any) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str | None) -> None:
        """Letters are left for the window's own keys."""

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if not self._following and selected.indexes():
            self.chosen.emit(self.rows.motions[selected.indexes()[0].row()])

    def edit_name(self, motion: int) -> None:
        self._across.setValue(0)
        self.edit(self.rows.index(self.rows.motions.index(motion), 0))

    def _after_reset(self) -> None:
        for column in range(self.rows.columnCount()):
            lines = self.rows.headerData(column, Qt.Orientation.Horizontal).splitlines()
            width = max(map(self.fontMetrics().horizontalAdvance, lines), default=0) + PADDING
            self.setColumnWidth(column, max(width, LEAST_WIDTH) if column else NAME_WIDTH)
        self._widen()
        self._show_focus()
        before = self._columns_before
        if before is not None and (new := [name for name in self.rows.columns if name not in before]):
            self._columns_before = None
            for _ in range(2):  # the headings of the rows appear, and so leave room to scroll farther
                self.updateGeometries()
                self._across.setValue(self.rows.columns.index(new[0]))

    def _widen(self) -> None:
        """A day's distance has more digits than its heading has letters."""
        for column in range(1, self.rows.columnCount()):
            width = self.fontMetrics().horizontalAdvance(self.rows.largest(column)) + PADDING
            self.setColumnWidth(column, max(width, self.columnWidth(column)))

    def _show_focus(self) -> None:
        self._following = True
        scrolled = self._across.value()
        if self._focus is not None and self._focus in self.rows.motions:
            self.selectRow(self.rows.motions.index(self._focus))
        else:
            self.clearSelection()
        self._across.setValue(scrolled)
        self._following = False
