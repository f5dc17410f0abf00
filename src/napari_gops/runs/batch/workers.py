"""Running tasks side by side in processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from multiprocessing.synchronize import Event

import cv2

from napari_gops.io.errors import explain
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.batch.tasks import Outcome, attempt
from napari_gops.threads import keep_to_cores, usable_cores

HEARTBEAT = 0.25  # seconds between reports of progress
GRACE = 3  # seconds for a worker whose batch was killed to remove what it has half written

_progress, _is_busy = Progress(), threading.Lock()  # of a worker process


class StoppedBy(Progress):
    """The progress of a job that is stopped from another process."""

    def __init__(self, should_stop: Callable[[], bool]) -> None:
        super().__init__()
        self._should_stop = should_stop

    def check(self) -> None:
        super().check()
        if self._should_stop():
            raise Cancelled


def in_processes(tasks: list[Task], jobs: int, progress: Progress) -> Generator[Outcome, None, None]:
    """Each process is a pool of its own, so that a crash or a lack of memory fails one file only."""
    context = multiprocessing.get_context("spawn")  # a fork would copy the locks of OpenCV's threads
    stop = context.Event()
    cores = usable_cores()
    jobs = max(1, min(jobs, cores, len(tasks)))  # more would take more memory, and end no sooner
    threads = cores // jobs
    waiting = tasks[::-1]
    running: dict[Future[Outcome], Task] = {}
    pools: dict[Future[Outcome], ProcessPoolExecutor] = {}
    idle: list[ProcessPoolExecutor] = []
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                pool = idle.pop() if idle else ProcessPoolExecutor(1, context, _start_worker, (stop, threads))
                with _ctrl_c_held():
                    future = pool.submit(_attempt_in_worker, waiting[-1])
                    running[future], pools[future] = waiting.pop(), pool
            progress.report("Files", len(tasks) - len(waiting) - len(running), len(tasks))
            for future in wait(running, HEARTBEAT, FIRST_COMPLETED).done:
                pool = pools.pop(future)
                if future.exception() is None:
                    idle.append(pool)
                else:
                    pool.shutdown()
                yield _outcome(future, running.pop(future))
    finally:
        stop.set()
        for pool in (*idle, *pools.values()):
            pool.shutdown()


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A process that starts now inherits this, and prints no traceback for a Ctrl-C during its imports."""
    if sys.platform == "win32":
        yield
        return
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def _outcome(future: Future[Outcome], task: Task) -> Outcome:
    try:
        return future.result()._replace(task=task)  # the worker's copy holds a copy of the detector
    except Exception as error:
        return lost(task, error)


def lost(task: Task, error: Exception) -> Outcome:
    return Outcome(task, "failed", error=f"Its worker stopped, perhaps short of memory. {explain(error)}")


def _start_worker(stop: Event, threads: int) -> None:
    global _progress
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it through `stop`, without a traceback
    cv2.setNumThreads(threads)
    keep_to_cores(threads)
    _progress = StoppedBy(stop.is_set)
    threading.Thread(target=_end_with_the_batch, daemon=True).start()


def _end_with_the_batch() -> None:
    """A batch that is killed cannot tell its workers, which would wait for their next task for ever."""
    batch = multiprocessing.parent_process()
    assert batch is not None
    batch.join()
    _progress.cancel()
    _is_busy.acquire(timeout=GRACE)
    os._exit(1)


def _attempt_in_worker(task: Task) -> Outcome:
    with _is_busy:
        return attempt(task, _progress)
