"""How long work reports its progress and its result so far, and learns that it should stop."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any, Self

FIRST_PARTIAL = 0.3  # seconds of reading, which give a few dozen frames
REST_AFTER_PARTIAL = 6  # times as long as it took to make, so that partial results cost a run little
LEAST_REST = 2.0  # seconds; the eye needs no more


class Cancelled(Exception):
    """The work stopped because `Progress.cancel` was called."""


class Progress:
    """Pass one to a long job. Both callbacks are called on the job's thread.

    Parameters
    ----------
    listener : callable, optional
        Called as `listener(stage, done, total)`.
    on_partial : callable, optional
        Called now and then, while a clip is read, with the result for the frames so far. Its labels may
        differ from the final ones.
    """

    def __init__(
        self,
        listener: Callable[[str, int, int], None] | None = None,
        *,
        on_partial: Callable[[Any], None] | None = None,
    ) -> None:
        self._listener, self._on_partial = listener, on_partial
        self._cancelled, self._finishing = threading.Event(), threading.Event()
        self._partial_due: float | None = None
        self._completed: Callable[[Any], Any] = lambda partial: partial

    def cancel(self) -> None:
        """Ask the job to stop. Safe from any thread."""
        self._cancelled.set()

    def finish_early(self) -> None:
        """Ask the job to read no more frames, and give its result for those so far. Safe from any thread."""
        self._finishing.set()

    @property
    def is_finishing(self) -> bool:
        return self._finishing.is_set()

    def check(self) -> None:
        """Raise `Cancelled` if the job was asked to stop."""
        if self._cancelled.is_set():
            raise Cancelled

    def report(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Check for cancellation, then tell the listener. A total of 0 means unknown."""
        self.check()
        if self._listener is not None:
            self._listener(stage, done, total)

    def offer(self, so_far: Callable[[], Any]) -> None:
        """Make a partial result and hand it on, if one is wanted now."""
        if self._on_partial is None:
            return
        start = time.monotonic()
        if self._partial_due is None:
            self._partial_due = start + FIRST_PARTIAL
        if start >= self._partial_due:
            partial = None
            with suppress(ValueError):  # too little so far; the whole run says so, if it still holds
                partial = self._completed(so_far())
            if partial is not None:
                self._on_partial(partial)
            end = time.monotonic()
            self._partial_due = end + max(REST_AFTER_PARTIAL * (end - start), LEAST_REST)

    def without_partials(self) -> Self:
        """For a step of the job whose partial results are not worth showing."""
        quiet = copy(self)
        quiet._on_partial = None
        return quiet

    def to_the_end(self) -> Self:
        """For a step that is needed whole, even by a job that is finishing early. It can be cancelled."""
        whole = self.without_partials()
        whole._finishing = threading.Event()
        return whole

    def unheard(self) -> Self:
        """For a trial, which is needed whole and whose stages would only confuse. It can be cancelled."""
        trial = self.to_the_end()
        trial._listener = None
        return trial

    def before(self, later_steps: Callable[[Any, Self], Any]) -> Self:
        """For an early step of the job, whose partial results must go through the `later_steps`."""
        early, silent = copy(self), copy(self)
        silent._listener = silent._on_partial = None
        early._completed = lambda partial: self._completed(later_steps(partial, silent))
        return early
