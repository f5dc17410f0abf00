"""A stack of frames that are made only when they are asked for."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


class LazyStack(ABC):
    """Enough of numpy's interface for scripts and for napari. A subclass supplies `_frame`."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)

    @abstractmethod
    def _frame(self, index: int) -> np.ndarray:
        """The frame at an index from 0 to `len(self) - 1`."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._frame, range(len(self)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape} {self.dtype}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        if not key or key[0] is Ellipsis:
            key = (slice(None), *key)
        when, within = key[0], key[1:]
        if isinstance(when, slice):
            return self._gather(range(len(self))[when], within)
        if np.ndim(when):
            return self._gather(np.arange(len(self))[when].tolist(), within)
        if not -len(self) <= when < len(self):
            raise IndexError(f"There is no frame {when} in a stack of {len(self)}.")
        return self._frame(operator.index(when) % len(self))[within]

    def _gather(self, indices: range | list[int], within: tuple[Any, ...]) -> np.ndarray:
        shape = np.broadcast_to(0, self.shape[1:])[within].shape
        stack = np.empty((len(indices), *shape), self.dtype)
        for row, index in enumerate(indices):
            stack[row] = self._frame(index)[within]
        return stack
