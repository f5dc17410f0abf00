"""A small spreadsheet of text."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QApplication, QTableWidget, QTableWidgetItem

from napari_gops.io.trial_tables import is_heading_row

ROW_HEIGHT = 24  # pixels
NARROWEST = 90


class Grid(QTableWidget):
    edited = Signal()
    """Once for each edit, however many cells it changed."""

    def __init__(self) -> None:
        super().__init__()
        header: Any = self.horizontalHeader()
        numbers: Any = self.verticalHeader()
        header.setMinimumSectionSize(NARROWEST)
        numbers.setDefaultSectionSize(ROW_HEIGHT)
        self.itemChanged.connect(self.edited)

    @property
    def headings(self) -> list[str]:
        return [_text(self.horizontalHeaderItem(column)) for column in range(self.columnCount())]

    def cells(self) -> list[list[str]]:
        """The headings, and then each row."""
        columns = range(self.columnCount())
        rows = ([_text(self.item(row, column)) for column in columns] for row in range(self.rowCount()))
        return [self.headings, *rows]

    def show_cells(self, cells: Sequence[Sequence[str]]) -> None:
        headings, *rows = cells
        self.setRowCount(0)
        self.setColumnCount(max(map(len, cells)))
        self.setHorizontalHeaderLabels([*headings, *[""] * self.columnCount()])
        self._put({(row, column): text for row, line in enumerate(rows) for column, text in enumerate(line)})
        self.resizeColumnsToContents()

    def add_column(self, heading: str, place: int) -> None:
        self.insertColumn(place)
        self.setHorizontalHeaderItem(place, QTableWidgetItem(heading))
        self.setCurrentCell(0, place)
        self.edited.emit()

    def fill_down(self) -> None:
        """In each column, give the selected cells the text of the topmost."""
        tops: dict[int, str] = {}
        chosen = self._chosen()
        self._put({cell: tops.setdefault(cell[1], _text(self.item(*cell))) for cell in chosen})

    def paste(self) -> None:
        """One value fills the selection, and a whole table with its headings replaces this one."""
        clipboard: Any = QApplication.clipboard()
        rows = list(csv.reader(io.StringIO(clipboard.text()), delimiter="\t"))
        chosen = self._chosen() or [(0, 0)]
        top, left = chosen[0]
        if len(rows) > 1 and is_heading_row(rows[0]):
            self.show_cells(rows)
        elif len(rows) == 1 and len(rows[0]) == 1:
            self._put(dict.fromkeys(chosen, rows[0][0]))
        else:
            lines = enumerate(rows, top)
            self._put({(row, column): text for row, line in lines for column, text in enumerate(line, left)})

    def remove_rows(self) -> None:
        for row in sorted({row for row, _ in self._chosen()}, reverse=True):
            self.removeRow(row)
        self.edited.emit()

    def keyPressEvent(self, event: Any) -> None:
        is_plain = event.modifiers() == Qt.KeyboardModifier.NoModifier
        if event.matches(QKeySequence.StandardKey.Paste):
            self.paste()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        elif event.key() == Qt.Key.Key_D and event.modifiers() == Qt.KeyboardModifier.ControlModifier:
            self.fill_down()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and is_plain:
            self._put(dict.fromkeys(self._chosen(), ""))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):  # as in a spreadsheet, and not OK
            self.setCurrentCell(min(self.currentRow() + 1, self.rowCount() - 1), self.currentColumn())
        else:
            super().keyPressEvent(event)

    def _copy(self) -> None:
        lines: dict[int, list[str]] = {}
        for row, column in self._chosen():
            lines.setdefault(row, []).append(_text(self.item(row, column)))
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines.values())
        clipboard: Any = QApplication.clipboard()
        clipboard.setText(text.getvalue())

    def _chosen(self) -> list[tuple[int, int]]:
        return sorted((index.row(), index.column()) for index in self.selectedIndexes())

    def _put(self, texts: dict[tuple[int, int], str]) -> None:
        """It grows to hold them."""
        self.setRowCount(max([self.rowCount(), *(row + 1 for row, _ in texts)]))
        self.setColumnCount(max([self.columnCount(), *(column + 1 for _, column in texts)]))
        self.blockSignals(True)
        for (row, column), text in texts.items():
            self.setItem(row, column, QTableWidgetItem(text))
        self.blockSignals(False)
        self.edited.emit()


def _text(item: QTableWidgetItem | None) -> str:
    return "" if item is None else item.text()
