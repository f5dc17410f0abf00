"""Lazy masks that napari's brush can write to."""

from copy import copy
from typing import Any, Self

import numpy as np

from napari_gops.lazy import LazyStack
from napari_gops.plugin.motion.plane import Plane


class _Drafted(LazyStack):
    """Deep enough for any label that the brush may hold."""

    def __init__(self, masks: LazyStack, drafts: dict[int, np.ndarray]) -> None:
        super().__init__(masks.shape, np.uint16)
        self._masks, self._drafts = masks, drafts

    def _frame(self, index: int) -> np.ndarray:
        draft = self._drafts.get(index)
        return (self._masks[index] if draft is None else draft).astype(self.dtype)


class Paintable:
    """Data for a Labels layer of this shape, with `masks` in the plane. Strokes off it are ignored."""

    def __init__(self, masks: LazyStack, plane: Plane, shape: tuple[int, ...]) -> None:
        self.drafts: dict[int, np.ndarray] = {}
        """The frames that have been painted on."""
        self._masks, self._plane, self._stack = masks, plane, _Drafted(masks, self.drafts)
        self._embedded = plane.embed(self._stack, shape)
        self.shape, self.dtype = self._embedded.shape, self._stack.dtype
        self.ndim, self.size = self._embedded.ndim, self._embedded.size

    def __deepcopy__(self, memo: dict) -> Self:
        """A duplicate of the layer has strokes of its own."""
        twin = type(self)(self._masks, self._plane, self.shape)
        twin.drafts.update({index: copy(draft) for index, draft in self.drafts.items()})
        return twin

    def __len__(self) -> int:
        return int(self.shape[0])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._embedded, dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        if not _lists_pixels(key):
            return self._embedded[key]
        places = np.broadcast_arrays(*key)
        values = np.zeros(places[0].shape, self.dtype)
        for index, here, pixels in self._by_frame(places):
            values[here] = self._stack[index][pixels]
        return values

    def __setitem__(self, key: Any, values: Any) -> None:
        if not _lists_pixels(key):
            key = (
                *(key := key if isinstance(key, tuple) else (key,)),
                *[slice(None)] * (self.ndim - len(key)),
            )
            wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
            key = np.ix_(*map(np.atleast_1d, wanted))
            values = np.broadcast_to(values, [len(indices) for indices in wanted if np.ndim(indices)])
            values = values.reshape([indices.size for indices in key])
        *places, values = np.broadcast_arrays(*key, values)
        for index, here, pixels in self._by_frame(places):
            if index not in self.drafts:
                self.drafts[index] = self._stack[index]
            self.drafts[index][pixels] = values[here]

    def _by_frame(self, places: Any) -> list[tuple[int, np.ndarray, tuple[np.ndarray, ...]]]:
        """Each frame, which of the places lie in it, and their indices within it."""
        axes, in_plane = self._plane.axes, np.ones(places[0].shape, bool)
        for axis in set(range(self.ndim)) - set(axes):
            in_plane &= places[axis] == self._plane.position[axis]
        time, *space = (places[axis] for axis in axes)
        chosen = ((index, in_plane & (time == index)) for index in np.unique(time[in_plane]).tolist())
        return [(index, here, tuple(along[here] for along in space)) for index, here in chosen]


def _lists_pixels(key: Any) -> bool:
    return isinstance(key, tuple) and any(map(np.ndim, key)) and not any(isinstance(k, slice) for k in key)
