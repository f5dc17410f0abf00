"""Running tasks side by side: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from multiprocessing.synchronize import Event

import cv2
from threadpoolctl import threadpool_limits

from napari_gops.io.errors import explain
from napari_gops.progress import Progress
from napari_gops.runs.batch.tasks import Outcome, Task, attempt

HEARTBEAT = 0.25  # seconds between reports of progress
CONNECT_TIMEOUT = 10  # seconds

_progress = Progress()  # of a worker process


def in_processes(tasks: list[Task], jobs: int, progress: Progress) -> Generator[Outcome, None, None]:
    """Each process is a pool of its own, so that a crash or a lack of memory fails one file only."""
    context = multiprocessing.get_context("spawn")  # a fork would copy the locks of OpenCV's threads
    stop, threads = context.Event(), max(1, (os.cpu_count() or 1) // jobs)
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


def on_cluster(tasks: list[Task], scheduler: str, progress: Progress) -> Generator[Outcome, None, None]:
    """The workers need napari-gops, and must see the files under the same paths."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("A cluster needs Dask. Install napari-gops[cluster].") from error
    progress.report("Connecting")
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {scheduler} ({error}). Check the address.") from error
    with client:
        executor = client.get_executor(pure=False)
        running = {executor.submit(_attempt_in_worker, task): task for task in tasks}
        while running:
            progress.report("Files", len(tasks) - len(running), len(tasks))
            for future in wait(running, HEARTBEAT, FIRST_COMPLETED).done:
                yield _outcome(future, running.pop(future))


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
        return future.result()
    except Exception as error:
        return Outcome(task, "failed", error=f"Its worker stopped, perhaps short of memory. {explain(error)}")


def _start_worker(stop: Event, threads: int) -> None:
    global _progress
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it through `stop`, without a traceback
    cv2.setNumThreads(threads)
    threadpool_limits(threads)
    _progress = Progress(lambda *_: _progress.cancel() if stop.is_set() else None)


def _attempt_in_worker(task: Task) -> Outcome:
    return attempt(task, _progress)
