"""The list of clusters: number and colour, name, size and confidence."""

from functools import partial

from magicgui.widgets import Table
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableWidgetItem

from napari_gops.io.colours import label_hex
from napari_gops.plugin.layout import wrapped
from napari_gops.runs.clusters import ClusterResult

HEIGHT, ROW_HEIGHT = 150, 22  # pixels
NAME = 1  # the column


class ClusterTable(Table):
    chosen = Signal(int)
    renamed = Signal(int, str)

    def __init__(self) -> None:
        super().__init__(tooltip=wrapped("Click a cluster to go to it. Double-click its name to rename it."))
        self._result: ClusterResult | None = None
        self._clusters: list[int] = []
        self._following = False
        view = self.native
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        view.horizontalHeader().setHighlightSections(False)
        view.setFixedHeight(HEIGHT)
        view.itemSelectionChanged.connect(self._on_selection)
        view.itemChanged.disconnect()  # magicgui would read a name as a Python literal
        view.itemChanged.connect(self._on_edit)

    def show_result(self, result: ClusterResult, focus: int | None) -> None:
        self._following = True
        if result is not self._result:
            self._result, self._clusters = result, result.clusters + [0] * bool(result.unassigned)
            self._fill(result)
        if focus is None:
            self.native.clearSelection()
        else:
            self.native.selectRow(self._clusters.index(focus))
        self._following = False

    def edit_name(self, cluster: int) -> None:
        self.native.editItem(self.native.item(self._clusters.index(cluster), NAME))

    def _fill(self, result: ClusterResult) -> None:
        members = [result.members(cluster) for cluster in self._clusters]
        self.value = {
            "Cluster": self._clusters,
            "Name": list(map(result.name, self._clusters)),
            "Members": list(map(len, members)),
            "Confidence": [f"{result.confidence[indices].mean():.0%}" for indices in members],
        }
        view = self.native
        for row, cluster in enumerate(self._clusters):
            view.item(row, 0).setData(Qt.ItemDataRole.DecorationRole, QColor(label_hex(cluster)))
            for column in range(view.columnCount()):
                if column != NAME or not cluster:
                    view.item(row, column).setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
        view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        view.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)

    def _on_selection(self) -> None:
        if not self._following and (cells := self.native.selectedIndexes()):
            self.chosen.emit(self._clusters[cells[0].row()])

    def _on_edit(self, item: QTableWidgetItem) -> None:
        if not self._following and item.column() == NAME:
            self._result = None  # so that a name which is refused is taken back
            # Later, since renaming replaces the cell that is being edited.
            QTimer.singleShot(0, partial(self.renamed.emit, self._clusters[item.row()], item.text()))
