"""How many cores there are to use, overlapping the stages of a stream, and keeping BLAS off their cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

DEPTH = 4  # items; enough to even out slow ones
_LIMITS = (
    "LOKY_MAX_CPU_COUNT",  # which joblib's count heeds
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "TIFFFILE_NUM_THREADS",
)
Item = TypeVar("Item")


def usable_cores() -> int:
    """Those that the process's affinity, its container's quota and any `keep_to_cores` allow."""
    from joblib import cpu_count  # slow to load

    return cpu_count()


def keep_to_cores(count: int) -> None:
    """Take only this share of them, in libraries that are loaded and in those that load later."""
    os.environ.update(dict.fromkeys(_LIMITS, str(count)))
    threadpool_limits(count)


def made_ahead(items: Generator[Item, None, None], depth: int = DEPTH) -> Generator[Item, None, None]:
    """The same items, made on another thread while the caller works on earlier ones."""
    maker = ThreadPoolExecutor(1, "napari-gops stream")
    try:
        coming = deque(maker.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(maker.submit(next, items, None))
            yield item
    finally:
        maker.shutdown(cancel_futures=True)
        items.close()


def on_all_cores(function: Callable[..., Item], *arguments: Iterable[Any]) -> list[Item]:
    """As `map`, for work that is mostly OpenCV's and numpy's."""
    with ThreadPoolExecutor(usable_cores(), "napari-gops worker") as workers:
        return list(workers.map(function, *arguments))


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The matrices are small, so BLAS's threads would only spin.

    The limit is the whole process's, and only the thread that set it can lift it. So one job owns it.
    """
    with ExitStack() as owned:
        if _limit_owner.acquire(blocking=False):
            owned.callback(_limit_owner.release)
            owned.enter_context(_controller().limit(limits=1, user_api="blas"))
        yield


_limit_owner = threading.Lock()
_controller = cache(ThreadpoolController)  # finding the libraries takes longer than a small job
on_one_blas_thread = _one_blas_thread()  # a decorator
