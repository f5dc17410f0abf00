"""The moments at which an identity may be wrong, worst first."""

from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QAbstractListModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QListView

if TYPE_CHECKING:
    from napari_gops.linking.doubts import Doubt
    from napari_gops.plugin.motion.session import Session

HEIGHT = 104  # pixels; six rows
WORDING = {
    "contact": ("{} touches {}", "If they exchange names, press Swap."),
    "gap": ("{} is found again", "If it is another object, press Cut."),
    "jump": ("{} jumps", "If it is another object, press Cut or Swap."),
    "appears": (
        "{} appears",
        "If it was there under another name, press Join. If it is born, press Division.",
    ),
    "vanishes": (
        "{} vanishes",
        "If it goes on under another name, press Join. If it divides, press Division.",
    ),
    "division": ("{} divides into {}", "Confirm it or remove it, under Division."),
    "missed": ("{} has no label", "The gap is bridged. If another object comes out of it, press Cut there."),
    "fused": ("{} shares a label with {}", "If they come out under each other's names, press Swap there."),
    "split": (
        "{} has several labels",
        "They count as one. If it does divide here, press Division where they part.",
    ),
}
"""For each kind of doubt: what happens to the first object and the others, and how to mend it."""


class DoubtList(QListView):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.rows = _Rows(self)
        self.setModel(self.rows)
        self.setUniformItemSizes(True)
        self.setFixedHeight(HEIGHT)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setToolTip("Where an identity may be wrong, worst first. Those that you have seen are grey.")

    def show_session(self, session: "Session | None") -> None:
        doubts = session.overview.doubts if session and session.overview else []
        if doubts is not self.rows.doubts:
            self.rows.beginResetModel()
            self.rows.session, self.rows.doubts = session, doubts
            self.rows.endResetModel()

    def pick_next(self) -> bool:
        """Go to the worst that has not been seen, if there is one."""
        unseen = (row for row in range(len(self.rows.doubts)) if not self.rows.is_seen(row))
        if (row := next(unseen, None)) is not None:
            self.setCurrentIndex(self.rows.index(row))
        return row is not None

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if selected.indexes() and self.rows.session is not None:
            doubt = self.rows.doubts[selected.indexes()[0].row()]
            self.rows.session.seen_doubts.add(_key(doubt))
            self.picked.emit(doubt)


class _Rows(QAbstractListModel):
    def __init__(self, view: DoubtList) -> None:
        super().__init__(view)
        self.session: Session | None = None
        self.doubts: list[Doubt] = []

    def is_seen(self, row: int) -> bool:
        return self.session is not None and _key(self.doubts[row]) in self.session.seen_doubts

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.doubts)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and self.session is not None:
            doubt = self.doubts[index.row()]
            first, *others = map(self.session.result.name, doubt.motions)
            event = WORDING[doubt.kind][0].format(first, " and ".join(others) or "another")
            return f"Frame {doubt.frame}: {event}"
        is_grey = role == Qt.ItemDataRole.ForegroundRole and self.is_seen(index.row())
        return QColor("grey") if is_grey else None


def _key(doubt: "Doubt") -> tuple[int, frozenset[int]]:
    return doubt.frame, frozenset(doubt.motions)
