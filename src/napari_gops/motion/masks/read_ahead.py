"""Make the next frames on other threads, once frames are asked for in order."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

DEPTH = 3  # frames
N_KEPT = 8  # napari asks for the same frame several times

_WORKERS = ThreadPoolExecutor(2, "napari-gops masks")


class ReadAhead:
    """Stands in for `make`, a function of the frame alone. Safe to call from several threads."""

    def __init__(self, make: Callable[[int], np.ndarray], n_frames: int) -> None:
        self._make, self._n_frames, self._lock = make, n_frames, threading.Lock()
        self._made: dict[int, Future[np.ndarray]] = {}
        self._last: int | None = None

    def __call__(self, index: int) -> np.ndarray:
        with self._lock:
            way = 0 if self._last is None or abs(index - self._last) != 1 else index - self._last
            self._last = index
            wanted = self._start(index)
            for ahead in (index + way * distance for distance in range(1, DEPTH + 1)):
                if 0 <= ahead < self._n_frames:
                    self._start(ahead)
        if wanted.exception() is not None:  # a file that is back, say, deserves another try
            with self._lock:
                self._made.clear()
        return wanted.result()

    def _start(self, index: int) -> Future[np.ndarray]:
        self._made[index] = (
            self._made.pop(index) if index in self._made else _WORKERS.submit(self._make, index)
        )
        if len(self._made) > N_KEPT:
            del self._made[next(iter(self._made))]
        return self._made[index]
