"""Long work for napari's readers and writers, which must return their answer to the GUI thread."""

import threading
from collections.abc import Callable
from typing import TypeVar

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QProgressDialog

from napari_gops.plugin.worker import POLL_MILLISECONDS, REDRAW_SECONDS, Worker
from napari_gops.progress import Progress

T = TypeVar("T")

BRIEF_SECONDS = 0.15  # a job that ends within this gets no dialog


def run_modal(title: str, job: Callable[[Progress], T]) -> T:
    """Wait for `job` behind a progress dialog, while the window stays live. Cancel raises `Cancelled`."""
    if QApplication.instance() is None or threading.current_thread() is not threading.main_thread():
        return job(Progress())
    worker = Worker(job)
    worker.start()
    try:
        worker.join(BRIEF_SECONDS)
        if worker.is_alive():
            _watch(title, worker)
    finally:
        worker.progress.cancel()
        worker.join()
    return worker.outcome.result()


def _watch(title: str, worker: Worker) -> None:
    dialog = QProgressDialog(f"{title}…", "Cancel", 0, 1, QApplication.activeWindow())
    dialog.setWindowTitle(title)
    dialog.setAutoReset(False)  # a stage's last step is not the job's

    def redraw() -> None:
        _, done, total = worker.stage
        dialog.setMaximum(total or 1)
        dialog.setValue(done if total else 0)

    slow, fast = QTimer(dialog), QTimer(dialog)
    slow.timeout.connect(redraw)
    fast.timeout.connect(lambda: None if worker.is_alive() else dialog.accept())
    slow.start(round(1000 * REDRAW_SECONDS))
    fast.start(POLL_MILLISECONDS)
    dialog.exec()
    slow.stop()
    fast.stop()
    dialog.reset()  # or it would show itself again
    dialog.deleteLater()
