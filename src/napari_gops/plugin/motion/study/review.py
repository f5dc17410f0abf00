"""The review list: each file of a study, with its set-up, its paths and its warning."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import PushButton
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtGui import QColor, QIcon, QImage, QPixmap
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from napari_gops.io.errors import explain
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layout import counted, paragraph, row, wrapped
from napari_gops.progress import Progress
from napari_gops.runs.batch.ledger import Summary
from napari_gops.runs.batch.remeasuring import as_measured
from napari_gops.runs.batch.study import Entry, Study
from napari_gops.runs.registering import MOVED
from napari_gops.runs.thumbnails import thumbnail

WINDOW = 650, 660  # pixels; it leaves the dock in view on a laptop
PICTURE = QSize(272, 190)
CARD = QSize(288, 272)
LONGEST_TEXT = 150  # letters that fit under a picture; the tooltip has the rest
FLAG = QColor("#8a4b00")  # as the dock's warning box
LOOK_MILLISECONDS = 100
Stamp = tuple[Path, int]


class ReviewWindow(QWidget):
    def __init__(self, parent: QWidget, open_run: Callable[[Path], None], *buttons: PushButton) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.entries: list[Entry] = []
        """One for each card."""
        self.drawing = Latest()
        self.destroyed.connect(self.drawing.cancel)
        self.heading = paragraph()
        self.cards: Any = QListWidget()
        self.cards.setViewMode(QListView.ViewMode.IconMode)
        self.cards.setMovement(QListView.Movement.Static)
        self.cards.setResizeMode(QListView.ResizeMode.Adjust)
        self.cards.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.cards.setIconSize(PICTURE)
        self.cards.setSpacing(3)
        self.cards.setWordWrap(True)
        self.cards.itemClicked.connect(self._on_click)
        self._open_run = open_run
        self._pictures: dict[Stamp, QIcon] = {}
        self._lacking: dict[int, Stamp] = {}
        """The cards that have no picture yet."""
        self._looking = QTimer(self)
        self._looking.timeout.connect(self._draw_next)
        layout = QVBoxLayout(self)
        layout.addWidget(self.heading.native)
        layout.addWidget(self.cards, stretch=1)
        layout.addWidget(row(*buttons).native)
        self.resize(*WINDOW)

    def show_study(self, study: Study) -> None:
        self.setWindowTitle(f"Review: {study.folder}")
        failed = [
            Entry(title, Path(), Summary(0, 0, 0, (), f"It failed. {error}"))
            for title, error in study.failed.items()
        ]
        self.entries = failed + [entry for entry in study.entries() if entry.title not in study.failed]
        n_flagged = sum(entry.warning is not None for entry in self.entries)
        self.heading.value = (
            f"{counted(len(self.entries), 'file')}, {n_flagged or 'none'} with a warning. Arenas are blue "
            "and zones pink. Click a file to open it; saving it then updates the tables."
        )
        bar = self.cards.verticalScrollBar()
        scrolled = bar.value()
        self.drawing.cancel()
        self.cards.clear()
        self._lacking.clear()
        blank = _icon(np.zeros((1, 1, 3), np.uint8))
        for place, entry in enumerate(self.entries):
            card = _card(entry)
            card.setIcon(blank)
            self.cards.addItem(card)
            if entry.run.is_file():
                self._lacking[place] = entry.run, entry.modified
        self.cards.doItemsLayout()
        bar.setValue(scrolled)
        self._looking.start(LOOK_MILLISECONDS)

    def _on_click(self, card: QListWidgetItem) -> None:
        entry = self.entries[self.cards.row(card)]
        if entry.run.is_file():
            self._open_run(entry.run)
        else:
            self.heading.value = f"{entry.title} has no saved run to open. {entry.warning or ''}"

    def _draw_next(self) -> None:
        """One at a time, and only for the cards in view."""
        if not self._lacking:
            self._looking.stop()
        if self.drawing.busy or not self.isVisible():
            return
        for place, stamp in list(self._lacking.items()):
            card = self.cards.item(place)
            if stamp in self._pictures:
                card.setIcon(self._pictures[self._lacking.pop(place)])
            elif self.cards.visualItemRect(card).intersects(self.cards.rect()):
                self.drawing.start(partial(_picture_of, stamp[0]), partial(self._take, card, place))
                return

    def _take(self, card: QListWidgetItem, place: int, outcome: Future[np.ndarray]) -> None:
        stamp = self._lacking.pop(place)
        try:
            self._pictures[stamp] = _icon(outcome.result())
            card.setIcon(self._pictures[stamp])
        except (ValueError, OSError) as error:
            card.setText(f"{self.entries[place].title}\n{explain(error)}")
        self._draw_next()


def _picture_of(path: Path, _: Progress) -> np.ndarray:
    return thumbnail(as_measured(path), 2 * PICTURE.width())


def _card(entry: Entry) -> QListWidgetItem:
    summary = entry.summary
    trial = [] if summary is None else [text for _, text in summary.trial]
    remarks = [] if summary is None else summary.remarks
    text = entry.warning or next((remark for remark in remarks if remark.startswith(MOVED)), "")
    if summary is not None and not text:
        text = f"{counted(max(summary.n_motions - 1, 0), 'object')}."
    text = text[:LONGEST_TEXT] + "…" * (len(text) > LONGEST_TEXT)
    card = QListWidgetItem(f"{' · '.join([entry.title, *trial])}\n{text}")
    card.setSizeHint(CARD)
    card.setToolTip("".join(wrapped(escape(line)) for line in (entry.title, *remarks)))
    if entry.warning is not None:
        card.setBackground(FLAG)
        card.setForeground(QColor("white"))
    return card


def _icon(picture: np.ndarray) -> QIcon:
    height, width, _ = picture.shape
    image = QImage(picture.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()
    pixmap = QPixmap.fromImage(image)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # which Qt would tint
    return icon
