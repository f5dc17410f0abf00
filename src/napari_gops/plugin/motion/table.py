"""The list of motions: colour, name, track count and frames."""

from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_gops.io.colours import label_hex
from napari_gops.motion.labelling import UNASSIGNED

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

COLUMNS = ("Motion", "Tracks", "Frames")
ROW_HEIGHT, VISIBLE_ROWS = 21, 5
Role = Qt.ItemDataRole


class MotionTable(QTableView):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._following = False
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setToolTip("Click a motion to show it alone. Double-click its name to rename it.")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        side, header = self.verticalHeader(), self.horizontalHeader()
        assert side is not None and header is not None
        side.hide()
        side.setMinimumSectionSize(ROW_HEIGHT)
        side.setDefaultSectionSize(ROW_HEIGHT)
        header.setHighlightSections(False)
        header.setDefaultSectionSize(84)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setFixedHeight(ROW_HEIGHT * (VISIBLE_ROWS + 1) + 8)

    def show_result(self, result: "MotionResult | None", focus: int | None) -> None:
        self._following = True
        self.rows.show_result(result)
        if focus is None:
            self.clearSelection()
        else:
            self.selectRow(self.rows.motions.index(focus))
        self._following = False

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if not self._following and selected.indexes():
            self.chosen.emit(self.rows.motions[selected.indexes()[0].row()])

    def edit_name(self, motion: int) -> None:
        self.edit(self.rows.index(self.rows.motions.index(motion), 0))


class _Rows(QAbstractTableModel):
    """Cells are made as they come into view, since a long clip can hold thousands of motions."""

    renamed = Signal(int, str)

    def __init__(self, table: MotionTable) -> None:
        super().__init__(table)
        self.motions: list[int] = []
        self._result: MotionResult | None = None

    def show_result(self, result: "MotionResult | None") -> None:
        if result is not self._result:
            self.beginResetModel()
            self._result, self.motions = result, []
            if result is not None:
                self._summarise(result)
            self.endResetModel()

    def _summarise(self, result: "MotionResult") -> None:
        self._counts = np.bincount(result.labels)
        self.motions = result.motions + [UNASSIGNED] * bool(self._counts[UNASSIGNED])
        seen = result.trajectories.lengths > 0
        first, last = result.trajectories.spans[seen].T
        self._first = np.full(len(self._counts), result.trajectories.n_frames, first.dtype)
        self._last = np.full(len(self._counts), -1, last.dtype)
        np.minimum.at(self._first, result.labels[seen], first)
        np.maximum.at(self._last, result.labels[seen], last)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.motions)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return (
            COLUMNS[section] if (orientation, role) == (Qt.Orientation.Horizontal, Role.DisplayRole) else None
        )

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        motion, column = self.motions[index.row()], index.column()
        if role in (Role.DisplayRole, Role.EditRole) and self._result is not None:
            frames = f"{self._first[motion]}–{self._last[motion]}" if self._last[motion] >= 0 else ""
            return (self._result.name(motion), f"{self._counts[motion]:,}", frames)[column]
        if role == Role.DecorationRole and column == 0:
            return QColor(label_hex(motion))
        return Qt.AlignmentFlag.AlignCenter if role == Role.TextAlignmentRole and column else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        nameable = index.column() == 0 and self.motions[index.row()] != UNASSIGNED
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if nameable else Qt.ItemFlag.NoItemFlags)

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        if value != self.data(index):
            self.renamed.emit(self.motions[index.row()], value)
        return True
