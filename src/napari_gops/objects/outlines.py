"""Outlines that are stored, frame by frame, and not made from the tracks on demand.

OpenCV is imported where it is used: every result has `Outlines`, but one from tracks alone has no outline.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from napari_gops.arrays import freeze_arrays, offsets_of, ranges
from napari_gops.objects.labelling import BACKGROUND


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
        """Keep a full-size mask, or a crop at `origin`, exactly. An empty one says that nothing is there."""
        import cv2

        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        bitmap = mask[y : y + height, x : x + width].astype(bool)
        x, y = x + origin[0], y + origin[1]
        position = np.add(_centroid_of(bitmap), (x, y)) if bitmap.size else np.zeros(2)
        return cls(frame, motion, position.tolist(), (x, y, x + width, y + height), bitmap)


@dataclass(frozen=True, eq=False, repr=False)
class Outlines:
    """A row for each outline, in the order of the frames.

    Where a motion has rows in a frame, they are its mask there. Elsewhere its mask comes from its tracks.
    """

    frame: np.ndarray
    """(R,) int32."""
    motion: np.ndarray
    """(R,) int32. A correction changes only this. Rows of the background or of no motion are not shown."""
    position: np.ndarray
    """(R, 2) float32: x and y of the centre, which lies off an object that is bent enough."""
    box: np.ndarray
    """(R, 4) int32: the left, top, right and bottom edges. The pixels are `[top:bottom, left:right]`."""
    area: np.ndarray
    """(R,) float32, in pixels."""
    confidence: np.ndarray
    """(R,) float32 from 0 to 1: that this is the same object as in its row before."""
    inferred: np.ndarray
    """(R,) whether the object was hidden, so that its place is a guess."""
    painted: np.ndarray
    """(R,) whether a person drew it, so that nothing else may change it."""
    bitmap_shape: np.ndarray
    """(R, 2) int32."""
    bitmap_start: np.ndarray
    """(R,) int64: where each row's bitmap begins in `bits`."""
    bits: np.ndarray
    """uint8: the bitmaps, each packed on its own."""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @classmethod
    def of(cls, rows: Iterable[Outline] = ()) -> Self:
        rows = sorted(rows, key=lambda row: row.frame)
        packed = [np.packbits(row.bitmap) for row in rows]
        box = np.array([row.box for row in rows], np.int32).reshape(-1, 4)
        filled = np.array([np.count_nonzero(row.bitmap) / max(row.bitmap.size, 1) for row in rows])
        return cls(
            np.array([row.frame for row in rows], np.int32),
            np.array([row.motion for row in rows], np.int32),
            np.array([row.position for row in rows], np.float32).reshape(-1, 2),
            box,
            (filled * (box[:, 2:] - box[:, :2]).prod(1)).astype(np.float32),
            np.array([row.confidence for row in rows], np.float32),
            np.array([row.inferred for row in rows], bool),
            np.array([row.painted for row in rows], bool),
            np.array([row.bitmap.shape for row in rows], np.int32).reshape(-1, 2),
            offsets_of(np.array([len(bits) for bits in packed], int))[:-1],
            np.concatenate([np.empty(0, np.uint8), *packed]),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_ROW}
        firsts = offsets_of(np.array([len(part.bits) for part in parts]))[:-1]
        columns["bitmap_start"] += np.repeat(firsts, [len(part) for part in parts])
        whole = cls(**columns, bits=np.concatenate([part.bits for part in parts]))
        return whole.select(np.argsort(whole.frame, kind="stable"))

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Outlines: {len(self)} outlines>"

    def select(self, rows: np.ndarray | slice) -> Self:
        """Only these rows. They share `bits` with the rest until they are `compacted`."""
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROW})

    def compacted(self) -> Self:
        lengths = self.packed_lengths()
        if lengths.sum() == len(self.bits):
            return self
        # A block at a time, since the indices take many times the room of the bytes.
        blocks = (slice(first, first + _BLOCK) for first in range(0, len(self) + 1, _BLOCK))
        bits = np.concatenate([self.bits[ranges(self.bitmap_start[rows], lengths[rows])] for rows in blocks])
        return replace(self, bitmap_start=offsets_of(lengths)[:-1], bits=bits)

    def packed_lengths(self) -> np.ndarray:
        return (self.bitmap_shape.prod(1, dtype=np.int64) + 7) // 8

    def with_motions(self, motion: np.ndarray) -> Self:
        return replace(self, motion=motion.astype(np.int32, copy=False))

    def replacing(self, new: Self) -> Self:
        """With `new` in place of what its motions had in its frames."""
        return self.joined([self.select(~np.isin(self.keys(), new.keys())), new])

    def keys(self) -> np.ndarray:
        return keys_of(self.motion, self.frame)

    def rows_at(self, frame: int) -> range:
        return range(*np.searchsorted(self.frame, np.array([frame, frame + 1], np.int32)))

    def bitmap(self, row: int) -> np.ndarray:
        (height, width), start = self.bitmap_shape[row].tolist(), int(self.bitmap_start[row])
        packed = self.bits[start : start + (height * width + 7) // 8]
        return np.unpackbits(packed, count=height * width).reshape(height, width)

    def mask(self, row: int) -> np.ndarray:
        """The booleans of the row's box, at full size."""
        import cv2

        bitmap, (left, top, right, bottom) = self.bitmap(row), self.box[row].tolist()
        if bitmap.shape == (bottom - top, right - left):
            return bitmap.view(bool)
        return cv2.resize(bitmap * np.uint8(255), (right - left, bottom - top)) > 127

    def centroid(self, row: int) -> np.ndarray:
        """The mean x and y of the row's pixels."""
        bitmap = self.bitmap(row)
        within = (_centroid_of(bitmap) + 0.5) / bitmap.shape[::-1]
        return self.box[row, :2] + within * (self.box[row, 2:] - self.box[row, :2]) - 0.5

    def part(self, row: int, mask: np.ndarray) -> Outline:
        """The row with only these pixels of its box. It is as sure as it was, and as much a person's work."""
        part = Outline.from_mask(
            int(self.frame[row]), int(self.motion[row]), mask, self.box[row, :2].tolist()
        )
        return part._replace(
            confidence=self.confidence[row], inferred=self.inferred[row], painted=self.painted[row]
        )

    def paint(self, frame: int, picture: np.ndarray) -> np.ndarray:
        """Write the label of each object that is seen in this frame onto a full-size picture."""
        for row in self.rows_at(frame):
            if self.motion[row] > BACKGROUND and not self.inferred[row]:
                left, top, right, bottom = self.box[row]
                crop = picture[top:bottom, left:right]
                crop[self.mask(row)[: crop.shape[0], : crop.shape[1]]] = self.motion[row]
        return picture


_BLOCK = 4096  # rows
_PER_ROW = tuple(name for name in Outlines.__dataclass_fields__ if name != "bits")


def keys_of(motion: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """One number for each pair, which sorts by motion and then by frame."""
    return motion.astype(np.int64) << 32 | frame


def _centroid_of(bitmap: np.ndarray) -> np.ndarray:
    import cv2

    moments = cv2.moments(bitmap.view(np.uint8), binaryImage=True)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]
