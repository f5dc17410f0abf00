"""The button, progress bar, Cancel and message line that every dock widget has."""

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
from qtpy.QtWidgets import QDockWidget, QWidget

from napari_gops.io.errors import explain
from napari_gops.plugin.layout import paragraph, row
from napari_gops.plugin.worker import POLL_MILLISECONDS, REDRAW_SECONDS, Worker
from napari_gops.progress import Progress

T = TypeVar("T")

ERROR_STYLE = "color: #e8705f;"  # legible on napari's dark and light themes


class RunControls(Container):
    """Connect `button.clicked` to a method that calls `start`."""

    busy_changed = Signal(bool)

    def __init__(self, viewer: ViewerModel, verb: str, tooltip: str = "") -> None:
        self.button = PushButton(text=verb, tooltip=tooltip)
        self.bar = ProgressBar()
        self.cancel_button = PushButton(text="Cancel", tooltip="Stop, and keep everything as it was.")
        self.message = paragraph()
        super().__init__(widgets=[row(self.button, self.bar, self.cancel_button), self.message], labels=False)
        self.margins = (0, 0, 0, 0)
        self.button.native.setStyleSheet("font-weight: bold; padding: 6px;")
        self.cancel_button.clicked.connect(self.cancel)

        self._viewer = viewer
        self._worker: Worker | None = None
        self._on_done: Callable[[Any], object] | None = None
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
        self, job: Callable[[Progress], T], on_done: Callable[[T], object], needs: Iterable[Layer | None] = ()
    ) -> None:
        """Run `job` in the background, in place of any other, then `on_done` on the GUI thread.

        Deleting a layer that the job `needs`, or closing the dock, cancels it. An error becomes a message.
        If `on_done` is a generator, the window handles its events at each `yield`.
        """
        self._stop()
        self._worker = Worker(job, after=self._worker)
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
            if time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
                self._show_stage(*worker.stage)
        else:
            self._forget_job()
            self._worker, self._last_steps = None, self._finish(worker, on_done)
            self._take_step()

    def _finish(self, worker: Worker, on_done: Callable[[Any], object]) -> Generator[None, None, None]:
        self.say("")
        with self.reporting_errors():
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
        self._on_done, self._needs = None, []

    def _show_stage(self, stage: str, done: int, total: int) -> None:
        self._drawn_at = time.monotonic()
        self.bar.native.setRange(0, total or 1)
        self.bar.native.setValue(done if total else 0)
        self.bar.native.setFormat("%p%" if total else f"{self._drawn_at - self._started_at:.0f} s")
        self.say(f"{stage}…")

    def _show_busy(self, busy: bool) -> None:
        self.button.visible = not busy
        self.bar.visible = self.cancel_button.visible = busy
        self.busy_changed.emit(busy)


def _is_docked(widget: QWidget | None) -> bool:
    while widget is not None and not isinstance(widget, QDockWidget):
        widget = widget.parentWidget()
    return widget is not None
