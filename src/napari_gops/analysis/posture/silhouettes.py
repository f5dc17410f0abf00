"""Each object's pixels in each frame, however many outlines hold them, and a memory of what they measure."""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines

N_REMEMBERED = 8  # measurements; every kind for the result on show, and for the one that Undo brings back
_remembered: dict[Hashable, tuple[np.ndarray, list[weakref.ref[Any]]]] = {}


@dataclass(frozen=True, eq=False)
class Silhouettes:
    """One for each object and frame in which it is seen and outlined, sorted by motion and then by frame."""

    outlines: Outlines
    keys: np.ndarray
    pieces: np.ndarray
    """Rows of the outlines. Silhouette `i` has `pieces[offsets[i] : offsets[i + 1]]`."""
    offsets: np.ndarray

    @classmethod
    def of(cls, outlines: Outlines) -> Self:
        (pieces,) = np.nonzero((outlines.motion > BACKGROUND) & (outlines.area > 0) & ~outlines.inferred)
        pieces = pieces[np.argsort(outlines.motion[pieces], kind="stable")]
        keys = outlines.keys()[pieces]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        return cls(outlines, keys[firsts], pieces, np.r_[firsts, len(pieces)])

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def motion(self) -> np.ndarray:
        return self.outlines.motion[self.pieces[self.offsets[:-1]]]

    @property
    def frame(self) -> np.ndarray:
        return self.outlines.frame[self.pieces[self.offsets[:-1]]]

    @cached_property
    def area(self) -> np.ndarray:
        return np.add.reduceat(self.outlines.area[self.pieces], self.offsets[:-1])

    @cached_property
    def box(self) -> np.ndarray:
        """As that of `Outlines`, round all the pieces."""
        boxes = self.outlines.box.take(self.pieces, axis=0)
        if len(boxes) == len(self):
            return boxes
        low, high = np.split(boxes, 2, axis=1)
        return np.c_[
            np.minimum.reduceat(low, self.offsets[:-1]), np.maximum.reduceat(high, self.offsets[:-1])
        ]

    def mask(self, index: int) -> np.ndarray:
        """The booleans of its box, at full size."""
        pieces = self.pieces[self.offsets[index] : self.offsets[index + 1]].tolist()
        if len(pieces) == 1:
            return self.outlines.mask(pieces[0])
        corner, end = self.box[index].reshape(2, -1)
        mask = np.zeros((end - corner)[::-1], bool)
        for piece in pieces:
            low, high = (self.outlines.box[piece].reshape(2, -1) - corner)[:, ::-1].tolist()
            mask[tuple(map(slice, low, high))] |= self.outlines.mask(piece)
        return mask

    def remembered(self, kind: Hashable, measure: Callable[[], np.ndarray], *sources: object) -> np.ndarray:
        """What `measure` gives, or gave before for the same pixels and `sources`. It keeps neither alive.

        Each change of a zone or a setting makes the tables afresh, which must not read every pixel again.
        """
        outlines = self.outlines
        sources = (*sources, outlines.motion, outlines.frame, outlines.inferred, outlines.box, outlines.bits)
        key = kind, *map(id, sources)
        entry = _remembered.pop(key, None)
        if entry is None:
            values = measure()
            values.flags.writeable = False
            entry = values, [weakref.ref(source, lambda _: _remembered.pop(key, None)) for source in sources]
        _remembered[key] = entry
        for oldest in list(_remembered)[:-N_REMEMBERED]:
            _remembered.pop(oldest, None)
        return entry[0]
