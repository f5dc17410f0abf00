"""Background work that keeps a display up to date, and of which only the newest matters."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from qtpy.QtCore import QTimer

from napari_gops.plugin.worker import POLL_MILLISECONDS, Worker
from napari_gops.progress import Progress


class Latest:
    """It disables no control. Use it on the GUI thread."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._on_done: Callable[[Future[Any]], object] | None = None
        self._timer: QTimer | None = None

    @property
    def busy(self) -> bool:
        return self._on_done is not None

    def start(self, job: Callable[[Progress], Any], on_done: Callable[[Future[Any]], object]) -> None:
        """Run `job` in place of any earlier one. `on_done` gets its outcome on the GUI thread."""
        self.cancel()
        self._worker, self._on_done = Worker(job, after=self._worker), on_done
        self._worker.start()
        if self._timer is None:
            self._timer = QTimer()
            self._timer.timeout.connect(self._poll)
        self._timer.start(POLL_MILLISECONDS)

    def cancel(self) -> None:
        self._on_done = None
        if self._worker is not None and self._timer is not None:
            self._worker.progress.cancel()
            self._timer.stop()

    def _poll(self) -> None:
        worker, on_done = self._worker, self._on_done
        if worker is not None and on_done is not None and not worker.is_alive():
            self.cancel()
            self._worker = None
            on_done(worker.outcome)
