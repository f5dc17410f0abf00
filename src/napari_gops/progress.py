"""How long work reports its progress and learns that it should stop."""

import threading
from collections.abc import Callable


class Cancelled(Exception):
    """The work stopped because `Progress.cancel` was called."""


class Progress:
    """Pass one to a long job. `listener(stage, done, total)` is called on the job's thread."""

    def __init__(self, listener: Callable[[str, int, int], None] | None = None) -> None:
        self._listener = listener
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        """Ask the job to stop. Safe from any thread."""
        self._cancelled.set()

    def check(self) -> None:
        """Raise `Cancelled` if the job was asked to stop."""
        if self._cancelled.is_set():
            raise Cancelled

    def report(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Check for cancellation, then tell the listener. A total of 0 means unknown."""
        self.check()
        if self._listener is not None:
            self._listener(stage, done, total)
