"""Asking before unsaved work is lost with its layers or with the window."""

from functools import partial
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QMessageBox, QWidget

from napari_gops.io.errors import explain
from napari_gops.plugin.dialogs import ask_to_save
from napari_gops.plugin.recovery import RecoveryFile
from napari_gops.plugin.work import Work
from napari_gops.progress import Cancelled

Button = QMessageBox.StandardButton


class Guard(QObject):
    """One for each window. It stays when the dock is closed."""

    def __init__(self, viewer: ViewerModel, window: QWidget) -> None:
        super().__init__(window)
        self._viewer = viewer
        self.copies: dict[Work, RecoveryFile] = {}
        # A timer of its own never fires in a window that a script has closed, which empties it first.
        self._after_deletion = QTimer(self)
        self._after_deletion.setSingleShot(True)
        self._after_deletion.timeout.connect(self._ask_about_deleted)
        viewer.layers.events.inserted.connect(self.watch)
        viewer.layers.events.removed.connect(self._on_removed)
        window.installEventFilter(self)
        self.watch()

    @property
    def _window(self) -> Any:
        """Not kept, or a closed window would never be freed."""
        return self.parent()

    @property
    def _on_show(self) -> set[Work]:
        return {work for layer in self._viewer.layers for work in _works_of(layer)}

    def adopt(self, work: Work, copy: RecoveryFile) -> None:
        self.copies[work] = copy
        work.changed.connect(self._update_copies, unique=True)

    def notes_on(self, work: Work) -> list[str]:
        error = self.copies[work].error if work in self.copies else None
        return [f"No recovery copy is kept, so save often. {error}"] if error else []

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() != QEvent.Type.Close:
            return False
        self._after_deletion.stop()
        for work in sorted(self._on_show, key=lambda work: work.is_part_of_run):
            if work.is_unsaved and not self._settle(work, self._question(work, "close").exec()):
                event.ignore()
                return True
        for work in set(self.copies) - self._on_show:
            self.copies.pop(work).release()
        return False

    def watch(self) -> None:
        """Call it when a layer that is on show already has come to hold work."""
        for work in self._on_show - set(self.copies):
            self.adopt(work, RecoveryFile.new(work.recovery_extension))
        self._update_copies()

    def _update_copies(self) -> None:
        for work, copy in self.copies.items():
            if work.is_unsaved and work.recoverable is not None:
                copy.keep(work.recoverable)
            else:
                copy.discard()

    def _on_removed(self, event: Any) -> None:
        if _works_of(event.value):
            self._after_deletion.start(0)

    def _ask_about_deleted(self) -> None:
        for work in set(self.copies) - self._on_show:
            if work.is_unsaved:
                question = self._question(work, "delete its layers")
                question.finished.connect(partial(self._on_answer, work))
                question.open()
            else:
                self.copies.pop(work).discard()

    def _on_answer(self, work: Work, answer: int) -> None:
        """napari cannot be kept from deleting layers, so Cancel puts them back."""
        if self._settle(work, answer):
            if work in self.copies:
                self.copies.pop(work).discard()
            return
        for layer in work.all_layers():
            if layer not in self._viewer.layers:
                self._viewer.add_layer(layer)

    def _question(self, work: Work, action: str) -> QMessageBox:
        text = f"Your {work.what} “{work.name}” are not saved. Save them before you {action}?"
        buttons = Button.Save | Button.Discard | Button.Cancel
        question = QMessageBox(QMessageBox.Icon.Warning, "Save your changes?", text, buttons, self._window)
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setDefaultButton(Button.Save)
        question.finished.connect(question.deleteLater)
        return question

    def _settle(self, work: Work, answer: int) -> bool:
        """Act on the answer. Returns whether the result may now go."""
        if answer == Button.Discard:
            if work in self.copies:
                self.copies[work].discard()
            return True
        if answer != Button.Save or not (
            path := ask_to_save(self._window, "Save", work.name, work.extension)
        ):
            return False
        try:
            work.write(path, self._window)
        except Cancelled:
            return False
        except (ValueError, OSError) as error:
            QMessageBox.critical(self._window, "Not saved", explain(error))
            return False
        return True


def _works_of(layer: Layer) -> list[Work]:
    """A clip's layer can hold both its marks and its set-up."""
    return [work for work in layer.metadata.values() if isinstance(work, Work) and work.is_shown_by(layer)]


def guard_of(viewer: ViewerModel) -> Guard | None:
    """Made at the first call. None for a viewer without a window."""
    if not hasattr(viewer, "window"):
        return None
    window = viewer.window._qt_window  # napari has no public way to learn that it is closing
    return window.findChild(Guard) or Guard(viewer, window)
