"""The table's rows: each motion's colour, name and summary."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, Signal
from qtpy.QtGui import QColor

from napari_gops.analysis.titles import title_of, unit_of
from napari_gops.io.colours import label_hex
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED
from napari_gops.plugin.motion.measured import Measured
from napari_gops.plugin.motion.table.columns import shown_columns

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

Role = Qt.ItemDataRole
EMPTY_ARENA = "Nothing was found in this arena."


class MotionRows(QAbstractTableModel):
    """Cells are made as they come into view, since a long clip can hold thousands of motions."""

    renamed = Signal(int, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.table = self._summary = pd.DataFrame({"motion": pd.array([], "Int64")})
        self._motions = self.table.assign(name="", tracks=0)
        self.motions: list[int | None] = []
        """None for an arena in which nothing was found."""
        self.columns: list[str] = ["name"]
        self.titles: list[str] = []
        self.views: set[str] = set()
        """The groups of columns that are shown besides the short table."""
        self._units: dict[str, str] = {}
        self._order: tuple[str | None, bool] = None, True
        self._result: MotionResult | None = None
        self.is_filled = False

    def show_result(self, result: "MotionResult | None") -> None:
        if result is self._result:
            return
        self._result = result
        if result is None:
            self._motions = self._motions[:0]
        else:
            counts = np.bincount(result.labels, minlength=max(result.motions, default=0) + 1)
            motions = result.motions + [UNASSIGNED] * bool(counts[UNASSIGNED])
            names = [result.name(motion) for motion in motions]
            self._motions = pd.DataFrame(
                {"motion": pd.array(motions, "Int64"), "name": names, "tracks": counts[motions]}
            )
        self.show_measured(None)

    def show_measured(self, measured: Measured | None) -> None:
        """Without one, the result's own summary stands in, if it is known from its file or before an Undo.

        Otherwise the columns stay and are blank: numbers that are out of date must not be read.
        """
        summary = None if measured is None else measured.summary
        result = self._result if measured is None else measured.result
        if summary is None and result is not None:
            from napari_gops.runs.known_summaries import known_summary

            summary = known_summary(result)
        self.is_filled = summary is not None
        self._summary = self._summary[:0] if summary is None else summary
        if summary is not None and result is not None:
            scale = result.calibration
            self._units = {name: unit_of(name, scale.unit, scale.time_unit) for name in summary}
        self._arrange()

    def show_view(self, title: str, is_shown: bool) -> None:
        self.views = self.views | {title} if is_shown else self.views - {title}
        self._arrange()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if column >= 0:  # names go in the usual order, which puts Motion 10 after Motion 9
            self._order = self.columns[column] if column else None, order == Qt.SortOrder.AscendingOrder
            self._arrange()

    def _arrange(self) -> None:
        table = self._joined()
        by, is_ascending = self._order
        if by in table:
            table = table.sort_values(by, ascending=is_ascending, kind="stable")
        elif not is_ascending:
            table = table[::-1]
        if self.is_filled:
            self.columns = shown_columns(table, self.views)
        titles = [title_of(name, self._units.get(name, "")) for name in self.columns]
        motions = [None if motion is pd.NA else motion for motion in table["motion"].tolist()]
        if (motions, titles) == (self.motions, self.titles):  # so that a name that is being typed is not lost
            self.table = table
            if motions and len(titles) > 1:
                self.dataChanged.emit(self.index(0, 1), self.index(len(motions) - 1, len(titles) - 1))
            return
        self.beginResetModel()
        self.table = table
        self.motions = motions
        self.titles = titles
        self.endResetModel()

    def _joined(self) -> pd.DataFrame:
        """By arena. The background comes first only where it is a group of tracks like the others."""
        summary = self._summary
        summary = summary.astype(dict.fromkeys(summary.select_dtypes(["integer", "bool"]), "Int64"))
        is_empty = summary["motion"].isna()
        table = self._motions.merge(
            summary[~is_empty].drop(columns="name", errors="ignore"), "left", "motion"
        )
        if is_empty.any():
            table = pd.concat([table.astype({"tracks": "Int64"}), summary[is_empty]], ignore_index=True)
        if (result := self._result) is None:
            return table
        places: dict[str | None, int] = {name: place for place, name in enumerate(result.settings.arenas)}
        arenas = [
            name if motion is pd.NA else result.arena_of.get(motion)
            for motion, name in zip(table["motion"], table["name"], strict=True)
        ]
        ranks = np.array([places.get(arena, len(places)) for arena in arenas])
        is_rest = (table["motion"] <= BACKGROUND).to_numpy(bool, na_value=False)
        if places or result.found_by != "feature tracks":
            ranks[is_rest] = len(places) + 1
        return table.iloc[np.argsort(ranks, kind="stable")]

    def largest(self, column: int) -> str:
        """The text of its largest number, or nothing."""
        values = self.table.get(self.columns[column])
        return _text(values.abs().max()) if values is not None and values.dtype.kind in "if" else ""

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.motions)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return self.data(self.index(section, 0), role) if section < len(self.motions) else None
        return _on_two_lines(self.titles[section]) if role == Role.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        column = index.column()
        motion = self.motions[index.row()]
        if role in (Role.DisplayRole, Role.EditRole):
            return _text(self.table[self.columns[column]].iat[index.row()])
        if role == Role.DecorationRole and column == 0:
            return QColor(Qt.GlobalColor.transparent) if motion is None else QColor(label_hex(motion))
        if role == Role.ToolTipRole and motion is None:
            return EMPTY_ARENA
        return Qt.AlignmentFlag.AlignCenter if role == Role.TextAlignmentRole and column else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        if self.motions[index.row()] is None:
            return Qt.ItemFlag.ItemIsEnabled
        nameable = index.column() == 0 and self.motions[index.row()] != UNASSIGNED
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if nameable else Qt.ItemFlag.NoItemFlags)

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        if value != self.data(index):
            self.renamed.emit(self.motions[index.row()], value)
        return True


def _on_two_lines(title: str) -> str:
    """Broken at the space nearest to its middle, so that its column can be narrow."""
    spaces = [place for place, letter in enumerate(title) if letter == " "]
    if not spaces:
        return title
    place = min(spaces, key=lambda place: abs(2 * place + 1 - len(title)))
    return f"{title[:place]}\n{title[place + 1 :]}"


def _text(value: Any) -> str:
    if isinstance(value, str) or pd.isna(value):
        return value if isinstance(value, str) else ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
