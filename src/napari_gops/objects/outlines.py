"""Outlines that are stored, frame by frame, and not made from the tracks on demand.

OpenCV is imported where it is used: every result has `Outlines`, but one from tracks alone has no outline.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.regions import Regions


class Repair(IntEnum):
    """A fault of the user's labels that the linker bridged."""

    NONE = 0
    MISSED = 1
    """The object has no label in this frame."""
    FUSED = 2
    """One label covers this object and another."""
    SPLIT = 3
    """The object has several labels."""


class Outline(NamedTuple):
    """One object in one frame. The fields are those of `Outlines`."""

    frame: int
    motion: int
    position: Sequence[float]
    box: Sequence[int]
    bitmap: np.ndarray
    """Booleans, at any resolution, that are stretched to fill the box."""
    confidence: float = 1.0
    inferred: bool = False
    painted: bool = False

    @classmethod
    def from_mask(cls, frame: int, motion: int, mask: np.ndarray, origin: Sequence[int] = (0, 0)) -> Self:
        """Keep a 2D mask, or a crop at `origin`, exactly. An empty one says that nothing is there."""
        import cv2

        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        bitmap = mask[y : y + height, x : x + width].astype(bool)
        x += origin[0]
        y += origin[1]
        position = np.add(_centroid_of(bitmap), (x, y)) if bitmap.size else np.zeros(2)
        return cls(frame, motion, position.tolist(), (x, y, x + width, y + height), bitmap)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outlines(Regions):
    """A row for each outline, with the object that it belongs to.

    Where a motion has rows in a frame, they are its mask there. Elsewhere its mask comes from its tracks.
    """

    motion: np.ndarray
    """(R,) int32. A correction changes only this. Rows of the background or of no motion are not shown."""
    confidence: np.ndarray
    """(R,) float32 from 0 to 1: that this is the same object as in its row before, or its mother's child."""
    inferred: np.ndarray
    """(R,) whether the object was hidden, so that its place is a guess."""
    painted: np.ndarray
    """(R,) whether a person drew it, so that nothing else may change it."""
    repair: np.ndarray
    """(R,) uint8: a `Repair`."""
    head: np.ndarray
    """(R,) float32 degrees, clockwise from +x in pixels: towards the end that a person said is the head.
    NaN where nobody has."""

    @classmethod
    def of(cls, rows: Iterable[Outline] = (), n_axes: int = 2) -> Self:
        rows = sorted(rows, key=lambda row: row.frame)
        packed = [np.packbits(row.bitmap) for row in rows]
        box = np.array([row.box for row in rows], np.int32).reshape(-1, 2 * n_axes)
        filled = np.array([np.count_nonzero(row.bitmap) / max(row.bitmap.size, 1) for row in rows])
        return cls(
            frame=np.array([row.frame for row in rows], np.int32),
            position=np.array([row.position for row in rows], np.float32).reshape(-1, n_axes),
            box=box,
            area=(filled * (box[:, n_axes:] - box[:, :n_axes]).prod(1)).astype(np.float32),
            bitmap_shape=np.array([row.bitmap.shape for row in rows], np.int32).reshape(-1, n_axes),
            bitmap_start=offsets_of(np.array([len(bits) for bits in packed], int))[:-1],
            bits=np.concatenate([np.empty(0, np.uint8), *packed]),
            motion=np.array([row.motion for row in rows], np.int32),
            confidence=np.array([row.confidence for row in rows], np.float32),
            inferred=np.array([row.inferred for row in rows], bool),
            painted=np.array([row.painted for row in rows], bool),
            repair=np.zeros(len(rows), np.uint8),
            head=np.full(len(rows), np.nan, np.float32),
        )

    @classmethod
    def of_regions(cls, regions: Regions, motion: np.ndarray) -> Self:
        return cls(
            **regions.geometry(),
            motion=motion.astype(np.int32),
            confidence=np.ones(len(regions), np.float32),
            inferred=np.zeros(len(regions), bool),
            painted=np.zeros(len(regions), bool),
            repair=np.zeros(len(regions), np.uint8),
            head=np.full(len(regions), np.nan, np.float32),
        )

    def with_motions(self, motion: np.ndarray) -> Self:
        return replace(self, motion=motion.astype(np.int32, copy=False))

    def replacing(self, new: Self) -> Self:
        """With `new` in place of what its motions had in its frames."""
        return self.joined([self.select(~np.isin(self.keys(), new.keys())), new])

    def heads_at(self, keys: np.ndarray) -> np.ndarray:
        """The `head` of each of these motions and frames."""
        (chosen,) = np.nonzero(np.isfinite(self.head))
        if not len(chosen):
            return np.full(len(keys), np.nan, np.float32)
        known, firsts = np.unique(self.keys()[chosen], return_index=True)
        nearest = np.searchsorted(known, keys).clip(max=len(known) - 1)
        return np.where(known[nearest] == keys, self.head[chosen[firsts[nearest]]], np.float32(np.nan))

    def with_heads_of(self, earlier: Self) -> Self:
        """An outline that was drawn again keeps the head that a person chose for it."""
        return replace(self, head=earlier.heads_at(self.keys()))

    def keys(self) -> np.ndarray:
        return keys_of(self.motion, self.frame)

    def lifetimes(self) -> tuple[np.ndarray, np.ndarray]:
        """By label, its first row and its last. −1 for a label that has no row with any area."""
        n_labels = 1 + max(block.motion.max(initial=0) for block in self.blocks())
        first = np.full(n_labels, len(self))
        last = np.full(n_labels, -1)
        n_before = 0
        for block in self.blocks():
            (rows,) = np.nonzero(block.area > 0)
            np.minimum.at(first, block.motion[rows], n_before + rows)
            np.maximum.at(last, block.motion[rows], n_before + rows)
            n_before += len(block)
        return np.minimum(first, last), last

    def fusions(self) -> np.ndarray:
        """For each row, a number for the one label that it shares with another object, or else −1."""
        (rows,) = np.nonzero((self.repair == Repair.FUSED) & (self.motion > BACKGROUND))
        # All that one label holds have its box. A correction may since have made them one object.
        label = np.unique(np.c_[self.frame[rows], self.box[rows]], axis=0, return_inverse=True)[1].ravel()
        n_objects = np.bincount(np.unique(keys_of(label, self.motion[rows])) >> 32)
        fusion = np.full(len(self), -1)
        fusion[rows] = np.where(n_objects[label] > 1, label, -1)
        return fusion

    def mask(self, row: int) -> np.ndarray:
        """The booleans of the row's box, at full size."""
        bitmap = self.bitmap(row)
        sides = tuple((self.box[row, self.n_axes :] - self.box[row, : self.n_axes]).tolist())
        if bitmap.shape == sides[::-1]:
            return bitmap.view(bool)
        import cv2

        return cv2.resize(bitmap * np.uint8(255), sides) > 127

    def centroid(self, row: int) -> np.ndarray:
        """The mean place of the row's pixels."""
        bitmap = self.bitmap(row)
        low, high = self.box[row].reshape(2, -1)
        return low + (_centroid_of(bitmap) + 0.5) / bitmap.shape[::-1] * (high - low) - 0.5

    def part(self, row: int, mask: np.ndarray) -> Outline:
        """The row with only these pixels of its box. It is as sure as it was, and as much a person's work."""
        part = Outline.from_mask(
            int(self.frame[row]), int(self.motion[row]), mask, self.box[row, :2].tolist()
        )
        return part._replace(
            confidence=self.confidence[row], inferred=self.inferred[row], painted=self.painted[row]
        )

    def paint(self, frame: int, picture: np.ndarray) -> np.ndarray:
        """Write the label of each object that is seen in this frame onto a full-size picture or volume."""
        for row in self.rows_at(frame):
            if self.motion[row] > BACKGROUND and not self.inferred[row]:
                low, high = self.box[row].reshape(2, -1)[:, ::-1].tolist()
                crop = picture[tuple(map(slice, low, high))]
                crop[self.mask(row)[tuple(map(slice, crop.shape))]] = self.motion[row]
        return picture


def keys_of(motion: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """One number for each pair, which sorts by motion and then by frame."""
    return motion.astype(np.int64) << 32 | frame


def _centroid_of(bitmap: np.ndarray) -> np.ndarray:
    """With x first."""
    axes = range(bitmap.ndim)
    profiles = [bitmap.sum(tuple(other for other in axes if other != axis)) for axis in reversed(axes)]
    return np.array([profile @ np.arange(len(profile)) / profile.sum() for profile in profiles])
