"""Keeping a task on a Dask worker to its share of the machine, for no longer than it runs."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import cv2

from napari_gops.threads import usable_cores

_CORE_LIMIT = "LOKY_MAX_CPU_COUNT"  # which `usable_cores` heeds; Dask itself limits BLAS and OpenMP

_lock = threading.Lock()
_limit = ExitStack()
_n_running = 0


@contextmanager
def sharing_cores(n_in_process: int, n_on_machine: int) -> Iterator[None]:
    """For one of so many tasks that may run at once.

    The limit is the whole process's, and the worker serves other clients too. So the first task to begin
    sets it, and the last to end lifts it.
    """
    global _n_running
    with _lock:
        if not _n_running:
            # A worker that is confined to some cores does not share them with the machine's other workers.
            share = min(usable_cores() // n_in_process, (os.cpu_count() or 1) // n_on_machine)
            _limit.enter_context(_limited_to(max(1, share)))
        _n_running += 1
    try:
        yield
    finally:
        with _lock:
            _n_running -= 1
            if not _n_running:
                _limit.close()


@contextmanager
def _limited_to(n_cores: int) -> Iterator[None]:
    earlier_limit = os.environ.get(_CORE_LIMIT)
    earlier_threads = cv2.getNumThreads()
    os.environ[_CORE_LIMIT] = str(n_cores)
    cv2.setNumThreads(n_cores)
    try:
        yield
    finally:
        cv2.setNumThreads(earlier_threads)
        if earlier_limit is None:
            del os.environ[_CORE_LIMIT]
        else:
            os.environ[_CORE_LIMIT] = earlier_limit
