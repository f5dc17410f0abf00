"""The button, progress bar, Cancel and message line that every dock widget has."""

import gc
import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from magicgui.widgets import Container, ProgressBar, PushButton
from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QDockWidget, QMessageBox, QWidget

from napari_gops.io.errors import explain
from napari_gops.plugin.layout import paragraph, row
from napari_gops.plugin.worker import POLL_MILLISECONDS, REDRAW_SECONDS, Worker
from napari_gops.progress import Progress

T = TypeVar("T")

ERROR_STYLE = "color: #e8705f;"  # legible on napari's dark and light themes
KEEP_OR_NOT = "Keep the frames that are done as the result, or discard them and leave everything as it was?"
BUTTON_HEIGHT = 30  # pixels, busy or not


class RunControls(Container):
    """Connect `button.clicked` to a method that calls `start`."""

    busy_changed = Signal(bool)
    cancelled = Signal()

    def __init__(
        self, viewer: ViewerModel, verb: str, tooltip: str = "", *, with_message: bool = True
    ) -> None:
        """Unless `with_message`, the caller places `message`, where its growth moves no button."""
        self.button = PushButton(text=verb, tooltip=tooltip)
        self.bar = ProgressBar()
        self.cancel_button = PushButton(text="Cancel", tooltip="Stop. Nothing changes without your word.")
        self.message = paragraph()
        self.buttons = buttons = row(self.button, self.bar, self.cancel_button)
        super().__init__(widgets=[buttons, self.message] if with_message else [buttons], labels=False)
        self.margins = (0, 0, 0, 0)
        self.button.native.setStyleSheet("font-weight: bold; padding: 6px;")
        buttons.native.setFixedHeight(BUTTON_HEIGHT)
        self.cancel_button.clicked.connect(self._offer_to_keep)

        self._viewer = viewer
        self._worker: Worker | None = None
        self._on_done: Callable[[Any], object] | None = None
        self._on_partial: Callable[[Any], str] | None = None
        self._done_so_far = ""
        self._keep_or_not = KEEP_OR_NOT
        self.question: QMessageBox | None = None
        """Whether to keep what is done, while that is being asked."""
        self._last_steps: Generator[None, None, None] | None = None
        self._needs: list[Layer] = []
        self._was_docked = False
        self._started_at = self._drawn_at = 0.0
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._poll)
        self._show_busy(False)
        self.say("")

    @property
    def busy(self) -> bool:
        return self._on_done is not None or self._last_steps is not None

    def start(
        self,
        job: Callable[[Progress], T],
        on_done: Callable[[T], object],
        needs: Iterable[Layer | None] = (),
        on_partial: Callable[[Any], str] | None = None,
        keep_or_not: str = KEEP_OR_NOT,
    ) -> None:
        """Run `job` in the background, in place of any other, then `on_done` on the GUI thread.

        Deleting a layer that the job `needs`, or closing the dock, cancels it. An error becomes a message.
        If `on_done` is a generator, the window handles its events at each `yield`. `on_partial` shows a
        result so far, and returns a sentence on it. Cancel then offers to keep that, in the words
        of `keep_or_not`.
        """
        self._stop()
        self._worker = Worker(job, after=self._worker, with_partials=on_partial is not None)
        self._on_partial = on_partial
        self._keep_or_not = keep_or_not
        self._on_done, self._needs = on_done, [layer for layer in needs if layer is not None]
        self._was_docked = _is_docked(self.native)
        self.native.destroyed.connect(self._worker.progress.cancel)
        self._started_at = time.monotonic()
        self._worker.start()
        self._timer.start(POLL_MILLISECONDS)
        self._show_stage(*self._worker.stage)
        self._show_busy(True)

    def cancel(self) -> None:
        if self._on_done is not None:
            self._stop()
            self.say("Cancelled.")
            self.cancelled.emit()

    def say(self, text: str, *, error: bool = False) -> None:
        self.message.value = text
        self.message.visible = bool(text)
        self.message.native.setStyleSheet(ERROR_STYLE if error else "")

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Turn an error within the block into a message."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, ValueError | OSError):
                logging.getLogger(__name__).exception("Unexpected failure")
            self.say(explain(error), error=True)

    def _offer_to_keep(self) -> None:
        if not self._done_so_far:
            self.cancel()
            return
        buttons, roles = QMessageBox.StandardButton, QMessageBox.ButtonRole
        self.question = question = QMessageBox(
            QMessageBox.Icon.Question, "Keep what is done?", self._keep_or_not, buttons.Discard, self.native
        )
        question.setDefaultButton(question.addButton("Keep", roles.AcceptRole))
        question.addButton("Carry on", roles.RejectRole)
        question.buttonClicked.connect(lambda button: self._on_answer(question.buttonRole(button)))
        question.finished.connect(self._forget_question)
        question.open()  # the job goes on meanwhile, and withdraws the question if it ends

    def _on_answer(self, role: QMessageBox.ButtonRole) -> None:
        if role == QMessageBox.ButtonRole.DestructiveRole:
            self.cancel()
        elif role == QMessageBox.ButtonRole.AcceptRole and self._worker is not None:
            self._worker.progress.finish_early()

    def _forget_question(self) -> None:
        question, self.question = self.question, None
        if question is not None:
            question.hide()
            question.deleteLater()

    def _poll(self) -> None:
        worker, on_done = self._worker, self._on_done
        if worker is None or on_done is None:
            self._take_step()
        elif deleted := [layer.name for layer in self._needs if layer not in self._viewer.layers]:
            self._stop()
            self.say(f"Stopped, because the layer “{deleted[0]}” was deleted.")
        elif self._was_docked and not _is_docked(self.native):
            self.cancel()
        elif worker.is_alive():
            if worker.partials and self._on_partial is not None:
                self._done_so_far = self._on_partial(worker.partials.pop())
                self._show_stage(*worker.stage)
            elif time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
                self._show_stage(*worker.stage)
        else:
            self._forget_job()
            self._worker, self._last_steps = None, self._finish(worker, on_done)
            self._take_step()

    def _finish(self, worker: Worker, on_done: Callable[[Any], object]) -> Generator[None, None, None]:
        self.say("")
        with self.reporting_errors(), _short_collections():
            steps = on_done(worker.outcome.result())
            yield from steps if isinstance(steps, Generator) else ()

    def _take_step(self) -> None:
        steps, self._last_steps = self._last_steps, None  # a step may start the next job
        if steps is not None and next(steps, "done") is None:
            self._last_steps = steps
            self._timer.start(POLL_MILLISECONDS)  # afresh, so that the window is drawn between steps
        elif not self.busy:
            self._stop()

    def _stop(self) -> None:
        """Free the widget at once; the thread ends at its next report."""
        self._forget_job()
        self._timer.stop()
        self._show_busy(False)

    def _forget_job(self) -> None:
        if self._worker is not None and self._on_done is not None:
            self._worker.progress.cancel()
            self.native.destroyed.disconnect(self._worker.progress.cancel)
        self._on_done, self._on_partial, self._needs, self._done_so_far = None, None, [], ""
        self._forget_question()

    def _show_stage(self, stage: str, done: int, total: int) -> None:
        self._drawn_at = time.monotonic()
        self.bar.native.setRange(0, total or 1)
        self.bar.native.setValue(done if total else 0)
        self.bar.native.setFormat("%p%" if total else f"{self._drawn_at - self._started_at:.0f} s")
        self.say(f"{stage}… {self._done_so_far}".strip())

    def _show_busy(self, busy: bool) -> None:
        self.button.visible = not busy
        self.bar.visible = self.cancel_button.visible = busy
        self.busy_changed.emit(busy)


@contextmanager
def _short_collections() -> Iterator[None]:
    """Adding layers sets off a full garbage collection, which in napari takes longer than the adding.

    Within the block, it looks only at what is new.
    """
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _is_docked(widget: QWidget | None) -> bool:
    while widget is not None and not isinstance(widget, QDockWidget):
        widget = widget.parentWidget()
    return widget is not None
