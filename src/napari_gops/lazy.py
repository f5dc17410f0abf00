"""A stack of frames that are made only when they are asked for."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from math import prod
from numbers import Number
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

    def __eq__(self, other: object) -> np.ndarray:  # type: ignore[override]
        return self._compared(np.equal, other)

    def __ne__(self, other: object) -> np.ndarray:  # type: ignore[override]
        return self._compared(np.not_equal, other)

    def __lt__(self, other: Any) -> np.ndarray:
        return self._compared(np.less, other)

    def __le__(self, other: Any) -> np.ndarray:
        return self._compared(np.less_equal, other)

    def __gt__(self, other: Any) -> np.ndarray:
        return self._compared(np.greater, other)

    def __ge__(self, other: Any) -> np.ndarray:
        return self._compared(np.greater_equal, other)

    __hash__ = object.__hash__

    def _compared(self, compare: np.ufunc, other: Any) -> Any:
        """Element by element, as an array would be."""
        if not isinstance(other, Number | np.generic | np.ndarray | LazyStack):
            return NotImplemented
        answer = np.empty(self.shape, bool)
        others = other if isinstance(other, LazyStack) else np.broadcast_to(other, self.shape)  # type: ignore[arg-type]
        for index, (frame, rival) in enumerate(zip(self, others, strict=True)):
            compare(frame, rival, out=answer[index])
        return answer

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
