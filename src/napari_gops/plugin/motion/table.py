"""The table of motions: each one's colour, name and summary."""

import csv
import io
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QAction, QColor, QGuiApplication, QKeySequence
from qtpy.QtWidgets import QAbstractItemView, QTableView

from napari_gops.analysis.titles import title_of
from napari_gops.io.colours import label_hex
from napari_gops.io.exports.tables import rows_of
from napari_gops.io.tables import as_text
from napari_gops.objects.labelling import UNASSIGNED
from napari_gops.plugin.motion.measured import Measured
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

ROW_HEIGHT, VISIBLE_ROWS, NAME_WIDTH, PADDING = 21, 4, 108, 16
FIRST = ("name", "distance", "mean_speed")
NOT_SHOWN = (
    "motion",
    "length_unit",
    "time_unit",
    "drift_removed_by",
    "ground_residual",
)  # the same in every row
Role = Qt.ItemDataRole


class MotionTable(QTableView):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._following = False
        self._focus: int | None = None
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setToolTip(
            "Click a row to choose that object, and a heading to sort. Double-click a name to change it. "
            "Ctrl+C copies the table."
        )
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        side, header = self.verticalHeader(), self.horizontalHeader()
        assert side is not None and header is not None
        side.hide()
        side.setMinimumSectionSize(ROW_HEIGHT)
        side.setDefaultSectionSize(ROW_HEIGHT)
        header.setHighlightSections(False)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.give_way(0)
        copy = QAction("Copy the table", self)
        copy.triggered.connect(self.copy)
        self.addAction(copy)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.rows.modelReset.connect(self._after_reset)

    def give_way(self, height: int) -> None:
        """Leave so many pixels to another control, so that the dock still fits a laptop's screen."""
        self.setFixedHeight(ROW_HEIGHT * (VISIBLE_ROWS + 2) - height)

    def show_result(self, result: "MotionResult | None", focus: int | None) -> None:
        self._focus = focus
        self.rows.show_result(result)
        self._show_focus()

    def copy(self) -> None:
        """As a spreadsheet takes it, in the order on screen."""
        text, table = io.StringIO(), self.rows.table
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
        self.edit(self.rows.index(self.rows.motions.index(motion), 0))

    def _after_reset(self) -> None:
        for column, title in enumerate(self.rows.titles):
            self.setColumnWidth(
                column, self.fontMetrics().horizontalAdvance(title) + PADDING if column else NAME_WIDTH
            )
        self._show_focus()

    def _show_focus(self) -> None:
        self._following = True
        if self._focus in self.rows.motions:
            self.selectRow(self.rows.motions.index(self._focus))
        else:
            self.clearSelection()
        self._following = False


class _Rows(QAbstractTableModel):
    """Cells are made as they come into view, since a long clip can hold thousands of motions."""

    renamed = Signal(int, str)

    def __init__(self, table: MotionTable) -> None:
        super().__init__(table)
        self.table = self._motions = self._summary = pd.DataFrame({"motion": np.empty(0, int)})
        self.motions: list[int] = []
        self.titles: list[str] = []
        self._columns: list[str] = []
        self._units: dict[str, str] = {}
        self._order = "motion", True
        self._result: MotionResult | None = None

    def show_result(self, result: "MotionResult | None") -> None:
        if result is not self._result and result is not None:
            counts = np.bincount(result.labels, minlength=max(result.motions, default=0) + 1)
            motions = result.motions + [UNASSIGNED] * bool(counts[UNASSIGNED])
            names = [result.name(motion) for motion in motions]
            self._motions = pd.DataFrame({"motion": motions, "name": names, "tracks": counts[motions]})
            self.show_measured(None)
        self._result = result

    def show_measured(self, measured: Measured | None) -> None:
        """Without one, the columns stay and are blank: numbers that are out of date must not be read."""
        self._summary = self._summary[:0] if measured is None else measured.summary.drop(columns="name")
        if measured is not None:
            self._units = {name: measured.unit_of(name) for name in self._summary}
            places = [
                c
                for c in self._summary
                if c.startswith(("time_in_", "entries_", "latency_", "forward_", "backward_"))
            ]
            known = [c for c in self._summary if c not in NOT_SHOWN and self._summary[c].notna().any()]
            self._columns = [*FIRST, *places, *known]
        self._arrange()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if column >= 0:  # by label, which puts Motion 10 after Motion 9
            self._order = self._columns[column] if column else "motion", order == Qt.SortOrder.AscendingOrder
            self._arrange()

    def _arrange(self) -> None:
        whole_numbers = dict.fromkeys(self._summary.select_dtypes(["integer", "bool"]).columns[1:], "Int64")
        table = self._motions.merge(self._summary.astype(whole_numbers), "left", "motion")
        if self._order != ("motion", True) and self._order[0] in table:
            table = table.sort_values(self._order[0], ascending=self._order[1], kind="stable")
        self._columns = [name for name in dict.fromkeys(["name", *self._columns, "tracks"]) if name in table]
        titles = [title_of(name, self._units.get(name, "")) for name in self._columns]
        motions = table["motion"].tolist()
        if (motions, titles) == (self.motions, self.titles):  # so that a name that is being typed is not lost
            self.table = table
            self.dataChanged.emit(self.index(0, 1), self.index(len(motions) - 1, len(titles) - 1))
            return
        self.beginResetModel()
        self.table, self.motions, self.titles = table, motions, titles
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.motions)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return (
            self.titles[section]
            if (orientation, role) == (Qt.Orientation.Horizontal, Role.DisplayRole)
            else None
        )

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        row, column = index.row(), index.column()
        if role in (Role.DisplayRole, Role.EditRole):
            return _text(self.table[self._columns[column]].iat[row])
        if role == Role.DecorationRole and column == 0:
            return QColor(label_hex(self.motions[row]))
        return Qt.AlignmentFlag.AlignCenter if role == Role.TextAlignmentRole and column else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        nameable = index.column() == 0 and self.motions[index.row()] != UNASSIGNED
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if nameable else Qt.ItemFlag.NoItemFlags)

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        if value != self.data(index):
            self.renamed.emit(self.motions[index.row()], value)
        return True


def _text(value: Any) -> str:
    if isinstance(value, str) or pd.isna(value):
        return value if isinstance(value, str) else ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
