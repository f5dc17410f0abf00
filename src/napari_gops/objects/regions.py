"""Masks in 2D or 3D as a table of packed bitmaps. Detections and outlines are both such tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice, pairwise, starmap
from math import prod
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from napari_gops.arrays import freeze_arrays, offsets_of, ranges
from napari_gops.compiled import compiled
from napari_gops.progress import Progress
from napari_gops.spool import Columns, release

PIXEL_VARIANCE = 1 / 12  # of a place within one pixel
_BLOCK = 4096  # rows whose bitmaps are copied at once; their indices take many times the room of the bytes
AT_ONCE = 2**18  # rows of a long table that are worked on at a time


class Runs(NamedTuple):
    """Stretches of pixels along x."""

    region: np.ndarray
    """(N,) the region that each belongs to. Regions count from 0, and each has a run."""
    start: np.ndarray
    """(N, 2 or 3) x, y and perhaps z of its first pixel."""
    length: np.ndarray

    @classmethod
    def of_pixels(cls, pixels: np.ndarray, region: np.ndarray) -> Self:
        """The runs keep the order of the (P, 2 or 3) pixels."""
        steps = np.diff(pixels, axis=0)
        begins = np.r_[True, (steps[:, 0] != 1) | steps[:, 1:].any(1) | (np.diff(region) != 0)]
        (firsts,) = begins.nonzero()
        return cls(region[firsts], pixels[firsts], np.diff(firsts, append=len(pixels)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Regions:
    """A row for each region, in the order of the frames. Places are in pixels: x, y and perhaps z."""

    frame: np.ndarray
    """(R,) int32."""
    position: np.ndarray
    """(R, 2 or 3) float32: the centre, which lies off a region that is bent enough."""
    box: np.ndarray
    """(R, 4 or 6) int32: the first pixel along each axis, and then the one past the last."""
    area: np.ndarray
    """(R,) float32: the number of pixels or voxels."""
    bitmap_shape: np.ndarray
    """(R, 2 or 3) int32, with x last. A 2D bitmap of another shape than its box is stretched to fill it."""
    bitmap_start: np.ndarray
    """(R,) int64: where each row's bitmap begins in `bits`."""
    bits: np.ndarray
    """uint8: the bitmaps, each packed on its own."""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in cls._per_row()}
        firsts = offsets_of(np.array([len(part.bits) for part in parts]))[:-1]
        columns["bitmap_start"] += np.repeat(firsts, [len(part) for part in parts])
        whole = cls(**columns, bits=np.concatenate([part.bits for part in parts]))
        is_sorted = np.all(np.diff(whole.frame) >= 0)
        return whole if is_sorted else whole.select(np.argsort(whole.frame, kind="stable"))

    @classmethod
    def _per_row(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.name != "bits"]

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} rows>"

    @property
    def n_axes(self) -> int:
        return self.position.shape[1]

    def geometry(self) -> dict[str, Any]:
        """The columns of `Regions`, from which a table of another kind can be made."""
        return {field.name: getattr(self, field.name) for field in fields(Regions)}

    def select(self, rows: np.ndarray | slice) -> Self:
        """Only these rows. They share `bits` with the rest until they are `compacted`."""
        return replace(self, **{name: getattr(self, name)[rows] for name in self._per_row()})

    def blocks(self) -> Iterator[Self]:
        """Its rows, some at a time. If they lie in a file, only the latest take memory."""
        for first in range(0, len(self) or 1, AT_ONCE):
            yield self.select(slice(first, first + AT_ONCE))
            release(self.bits)

    def during(self, frames: range) -> Self:
        """If it lies in a file, the rows that were read before take no more memory."""
        release(self.bits)
        return self.select(slice(self.rows_at(frames.start).start, self.rows_at(frames.stop).start))

    def compacted(self) -> Self:
        lengths = self.packed_lengths()
        if lengths.sum() == len(self.bits):
            return self
        blocks = (slice(first, first + _BLOCK) for first in range(0, len(self) + 1, _BLOCK))
        bits = np.concatenate([self.bits[ranges(self.bitmap_start[rows], lengths[rows])] for rows in blocks])
        return replace(self, bitmap_start=offsets_of(lengths)[:-1], bits=bits)

    def packed_lengths(self) -> np.ndarray:
        return (self.bitmap_shape.prod(1, dtype=np.int64) + 7) // 8

    def rows_at(self, frame: int) -> range:
        return range(*np.searchsorted(self.frame, np.array([frame, frame + 1], np.int32)))

    def bitmap(self, row: int) -> np.ndarray:
        shape = self.bitmap_shape[row].tolist()
        packed = self.bits[self.bitmap_start[row] :][: (prod(shape) + 7) // 8]
        return np.unpackbits(packed, count=prod(shape)).reshape(shape)

    def pixels(self, row: int) -> np.ndarray:
        """(P, 2 or 3) in the order of reading, for a bitmap that is not stretched."""
        return np.stack(self.bitmap(row).view(bool).nonzero()[::-1], axis=1) + self.box[row, : self.n_axes]

    def contain(self, rows: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """Whether each of these rows has the pixel beside it, for bitmaps that are not stretched."""
        within = pixels - self.box[rows, : self.n_axes]
        sides = self.bitmap_shape[rows, ::-1]
        in_box = np.all((within >= 0) & (within < sides), axis=1)
        bit = 8 * self.bitmap_start[rows] + _flat_indices(within, sides) * in_box
        return in_box & (self.bits[bit >> 3] << (bit & 7) & 128 > 0)


Table = TypeVar("Table", bound=Regions)


class GrowingRegions(Generic[Table]):
    """As `Regions.joined`, for parts that come in the order of the frames and may not fit in memory."""

    def __init__(self, kind: type[Table]) -> None:
        self._kind = kind
        self._columns = Columns()
        self._n_bytes = 0

    def append(self, part: Table) -> None:
        part = part.compacted()
        self._columns.append(**vars(part) | {"bitmap_start": part.bitmap_start + self._n_bytes})
        self._n_bytes += len(part.bits)

    def joined(self, progress: Progress) -> Table:
        return self._kind(**self._columns.joined(progress))


def side_by_side(*tables: Table) -> Iterator[list[Table]]:
    """As `Regions.blocks`, with the same whole frames of each table."""
    starts = {int(block.frame[0]) for table in tables for block in islice(table.blocks(), 1, None)}
    stop = 1 + max(int(table.frame[-1]) if len(table) else 0 for table in tables)
    for frames in starmap(range, pairwise([0, *sorted(starts), stop])):
        yield [table.during(frames) for table in tables]


def regions_of(runs: Runs, frame: np.ndarray) -> Regions:
    """The regions that these runs make up, each in its `frame`."""
    count = len(frame)
    area = np.bincount(runs.region, runs.length, count)
    sums = [np.bincount(runs.region, axis * runs.length, count) for axis in run_centres(runs).T]
    low = np.full((runs.start.shape[1], count), np.iinfo(np.int64).max)
    high = np.zeros_like(low)
    for axis, start in enumerate(runs.start.T.astype(np.int64)):
        np.minimum.at(low[axis], runs.region, start)
        np.maximum.at(high[axis], runs.region, start + (1 if axis else runs.length))
    sides = (high - low).T
    starts = offsets_of((sides.prod(1) + 7) // 8)
    places = 8 * starts[runs.region] + _flat_indices(runs.start - low.T[runs.region], sides[runs.region])
    bits = np.zeros(starts[-1], np.uint8)
    _set_bits(bits, places, runs.length.astype(np.int64))
    return Regions(
        frame=frame.astype(np.int32),
        position=(np.transpose(sums) / area[:, None]).astype(np.float32),
        box=np.r_[low, high].T.astype(np.int32, order="C"),
        area=area.astype(np.float32),
        bitmap_shape=sides[:, ::-1].astype(np.int32, order="C"),
        bitmap_start=starts[:-1],
        bits=bits,
    )


def run_centres(runs: Runs) -> np.ndarray:
    centres = runs.start.astype(float)
    centres[:, 0] += (runs.length - 1) / 2
    return centres


def _flat_indices(within: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Of pixels in their boxes. Both arguments have x first."""
    flat = within[:, -1].astype(np.int64)
    for axis in reversed(range(within.shape[1] - 1)):
        flat = flat * sides[:, axis] + within[:, axis]
    return flat


@compiled
def _set_bits(bits: np.ndarray, places: np.ndarray, lengths: np.ndarray) -> None:
    for run in range(len(lengths)):
        for bit in range(places[run], places[run] + lengths[run]):
            bits[bit >> 3] |= 128 >> (bit & 7)
