"""One job on a background thread. The GUI polls it, so the thread never touches a widget that may be gone."""

import atexit
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from napari_gops.progress import Progress

POLL_MILLISECONDS = 30
# Any change to a widget redraws napari's whole window while holding the GIL, which without a GPU starves the
# job. So a bar changes seldom, and is never animated.
REDRAW_SECONDS = 0.5


class Worker(threading.Thread):
    """Runs `job(progress)`, once the cancelled worker that it comes `after` has wound down."""

    def __init__(
        self, job: Callable[[Progress], Any], after: "Worker | None" = None, *, with_partials: bool = False
    ) -> None:
        super().__init__(name="napari-gops worker", daemon=True)
        # The progress must not refer to the worker: in that cycle, a large outcome would outlive its use.
        self._stages = stages = deque([("Starting", 0, 0)], maxlen=1)
        self.partials: deque[Any] = deque(maxlen=1)
        """The job's newest result so far, until it is taken."""
        self.progress = Progress(
            lambda name, done, total: stages.append((name, done, total)),
            on_partial=self.partials.append if with_partials else None,
        )
        self.outcome: Future[Any] = Future()
        self._work = [(job, after)]  # popped, so that a finished worker holds on to neither

    def run(self) -> None:
        job, after = self._work.pop()
        if after is not None:
            after.join()
        try:
            self.progress.check()
            self.outcome.set_result(job(self.progress))
        except Exception as error:
            self.outcome.set_exception(error)

    @property
    def stage(self) -> tuple[str, int, int]:
        """What the job last reported: the stage's name, the steps done and their total."""
        return self._stages[-1]


@atexit.register
def _stop_workers() -> None:
    """Python must neither wait for a long job nor tear down a library under one."""
    for thread in threading.enumerate():
        if isinstance(thread, Worker):
            thread.progress.cancel()
            thread.join()
