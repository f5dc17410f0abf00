"""Overlap the stages of a stream."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

DEPTH = 4  # items; enough to even out slow ones
Item = TypeVar("Item")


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
