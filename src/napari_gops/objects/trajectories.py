"""Tracks of any length, stored one after another so that long videos fit in memory."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.arrays import freeze_arrays, offsets_of, ranges

MAX_FRAMES = 5_200_000  # a day at 60 frames a second, or two at 30
MAX_TRACKS = 200_000_000  # more than the tracker can make within its own limit


class Origin(NamedTuple):
    """The file that tracks were read from, and what it says of them."""

    path: Path | None = None
    unit: str = "pixel"
    """That of the positions."""
    times: np.ndarray | None = None
    """(F,) each frame's time in seconds."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Track `i` is rows `offsets[i]:offsets[i + 1]` of `frames` and `points`, in time order.

    A track may skip frames, and may have no rows at all.
    """

    offsets: np.ndarray
    """(N + 1,) int64."""
    frames: np.ndarray
    """(rows,) int32, counted from the start of the clip."""
    points: np.ndarray
    """(rows, 2 or 3) float32: x, y and perhaps z. Pixel centres lie on whole numbers."""
    n_frames: int
    cuts: tuple[int, ...] = ()
    """The frames at which a new scene begins."""
    ids: np.ndarray | None = None
    """(N,) the tracks' names in the table that they came from."""
    colours: np.ndarray | None = None
    """(N, 3) uint8 RGB: each track's mean colour, where it came from pictures."""
    origin: Origin | None = None

    def __post_init__(self) -> None:
        freeze_arrays(self)
        _check_counts(len(self), self.n_frames)

    @classmethod
    def from_array(cls, positions: ArrayLike) -> Self:
        """From (N, F, 2 or 3) positions with NaN where a track is unseen."""
        positions = np.asarray(positions)
        if positions.ndim != 3 or positions.shape[2] not in (2, 3):
            raise ValueError(f"Tracks must have the shape (tracks, frames, 2 or 3), not {positions.shape}.")
        _check_counts(*positions.shape[:2])  # before any copy is made
        positions = positions.astype(float, copy=False)
        _check_finite(positions)
        n_tracks, n_frames, n_axes = positions.shape
        points = positions.astype(np.float32, order="C").reshape(-1, n_axes)
        seen = ~np.isnan(reduce(np.maximum, points.T))  # far faster than `any` along the short axis
        frames = np.tile(np.arange(n_frames, dtype=np.int32), n_tracks)[seen]
        offsets = offsets_of(seen.reshape(n_tracks, n_frames).sum(1))
        return cls(offsets, frames, points.compress(seen, axis=0), n_frames)

    @classmethod
    def from_rows(cls, ids: ArrayLike, frames: ArrayLike, points: ArrayLike) -> Self:
        """From a table, in any order, with a row for each observation. Tracks are sorted by id."""
        frames, points = np.asarray(frames, dtype=float), np.asarray(points, dtype=float)
        if points.ndim != 2 or points.shape[1] not in (2, 3):
            raise ValueError(f"Each point needs 2 or 3 coordinates; these have the shape {points.shape}.")
        if not np.all((frames >= 0) & (frames < MAX_FRAMES) & (frames == np.round(frames))):
            raise ValueError(f"Frames must be whole numbers from 0 to {MAX_FRAMES - 1:,}, not times.")
        _check_finite(points)
        names, track = np.unique(np.asarray(ids), return_inverse=True)
        order = np.lexsort((frames, track))
        order = order[~np.isnan(points[order]).any(1)]
        track, frames = track[order], frames[order].astype(np.int32)
        repeated = np.flatnonzero((np.diff(track) == 0) & (np.diff(frames) == 0))
        if repeated.size:
            raise ValueError(
                f"Track {names[track[repeated[0]]]} has two positions in frame {frames[repeated[0]]}. "
                "Give each branch of a track its own id."
            )
        offsets = offsets_of(np.bincount(track, minlength=len(names)))
        n_frames = int(frames.max(initial=-1)) + 1
        return cls(offsets, frames, points[order].astype(np.float32), n_frames, ids=names)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<Trajectories: {len(self)} tracks over {self.n_frames} frames>"

    @cached_property
    def lengths(self) -> np.ndarray:
        """(N,) how many frames each track is seen in."""
        return np.diff(self.offsets)

    @cached_property
    def spans(self) -> np.ndarray:
        """(N, 2) each track's first and last frame; (0, -1) for one that is never seen."""
        spans, seen = np.zeros((len(self), 2), np.int32), self.lengths > 0
        first, last = spans.T
        first[seen], last[seen] = (
            self.frames[self.offsets[:-1][seen]],
            self.frames[self.offsets[1:][seen] - 1],
        )
        last[~seen] = -1
        return spans

    def track_of_rows(self) -> np.ndarray:
        """(rows,) the track that each row belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def to_array(self) -> np.ndarray:
        """(N, F, 2 or 3) positions, NaN where unseen. For a long video this is huge: see `between`."""
        n_axes = self.points.shape[1]
        if len(self.points) == len(self) * self.n_frames:  # every track is seen throughout
            return self.points.reshape(len(self), self.n_frames, n_axes).astype(np.float32)
        cells = np.full((len(self) * self.n_frames, n_axes), np.nan, np.float32)
        cells[np.repeat(np.arange(len(self)) * self.n_frames, self.lengths) + self.frames] = self.points
        return cells.reshape(len(self), self.n_frames, n_axes)

    def at(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The tracks seen in one frame, and their (n, 2 or 3) positions there."""
        tracks, positions = self.between(frame, frame + 1)
        return tracks, positions[:, 0]

    def sample(self, tracks: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """(tracks, frames, 2 or 3) the positions of some tracks in some frames, NaN where unseen."""
        owner, wanted = np.repeat(tracks, len(frames)), np.tile(frames, len(tracks))
        rows = self._first_row_from(owner, wanted)
        unseen = (rows == self.offsets[owner + 1]) | (self.frames.take(rows, mode="clip") != wanted)
        positions = self.points.take(rows, axis=0, mode="clip")
        positions[unseen] = np.nan
        return positions.reshape(len(tracks), len(frames), self.points.shape[1])

    def between(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The tracks seen in frames `start:stop`, and their positions there as `to_array` gives them."""
        tracks, excerpt = self.during(start, stop)
        return tracks, excerpt.to_array()

    def during(self, start: int, stop: int) -> tuple[np.ndarray, Self]:
        """The tracks seen in frames `start:stop`, and those frames as a clip of their own."""
        tracks = self._alive_between(start, stop)
        begins, ends = self._first_row_from(tracks, start), self._first_row_from(tracks, stop)
        seen = ends > begins
        excerpt = self._with_rows(tracks[seen], begins[seen], (ends - begins)[seen])
        return tracks[seen], replace(
            excerpt, frames=excerpt.frames - np.int32(start), n_frames=stop - start, cuts=()
        )

    def select(self, tracks: ArrayLike) -> Self:
        """Only these tracks, given by index or by a boolean for each."""
        tracks = np.arange(len(self))[np.asarray(tracks)]
        return self._with_rows(tracks, self.offsets[tracks], self.lengths[tracks])

    def cut(self, chosen: np.ndarray, frame: int) -> tuple[Self, np.ndarray]:
        """With each chosen track that runs through `frame` made two, and the track that each came from."""
        first, last = self.spans.T
        crossing = np.flatnonzero(chosen & (first < frame) & (last >= frame))
        origin = np.insert(np.arange(len(self)), crossing + 1, crossing)
        if not len(crossing):
            return self, origin
        ids = self.ids
        if ids is not None and ids.dtype.kind in "iuf":
            ids = np.insert(ids, crossing + 1, ids.max() + 1 + np.arange(len(crossing)))
        elif ids is not None:
            ids = np.insert(ids.astype(object), crossing + 1, [f"{name}@{frame}" for name in ids[crossing]])
        offsets = np.insert(self.offsets, crossing + 1, self._first_row_from(crossing, frame))
        colours = None if self.colours is None else self.colours[origin]
        return replace(self, offsets=offsets, ids=ids, colours=colours), origin

    def _with_rows(self, tracks: np.ndarray, begins: np.ndarray, counts: np.ndarray) -> Self:
        rows = ranges(begins, counts)
        return replace(
            self,
            offsets=offsets_of(counts),
            frames=self.frames[rows],
            points=self.points.take(rows, axis=0),
            ids=None if self.ids is None else self.ids[tracks],
            colours=None if self.colours is None else self.colours[tracks],
        )

    @cached_property
    def _alive_by_block(self) -> list[np.ndarray]:
        """The tracks alive in each block of frames, so that a look-up does not grow with the clip."""
        first, last = self.spans.T // _BLOCK
        counts = last - first + 1
        blocks = ranges(first, counts)
        tracks = np.repeat(np.arange(len(self)), counts)[np.argsort(blocks, kind="stable")]
        return np.split(tracks, np.cumsum(np.bincount(blocks))[:-1])

    def _alive_between(self, start: int, stop: int) -> np.ndarray:
        blocks = self._alive_by_block[max(start, 0) // _BLOCK : max(stop - 1, 0) // _BLOCK + 1]
        if not blocks:
            return np.empty(0, int)
        tracks = blocks[0] if len(blocks) == 1 else np.unique(np.concatenate(blocks))
        first, last = self.spans[tracks].T
        return tracks[(first < stop) & (last >= start)]

    def _first_row_from(self, tracks: np.ndarray, frame: int | np.ndarray) -> np.ndarray:
        """Each track's first row at or after `frame`, by a binary search that only gaps prolong."""
        first, last = self.spans.take(tracks, axis=0).T
        begin, end = self.offsets[tracks], self.offsets[tracks + 1]
        low, high = np.clip(end - (last + 1 - frame), begin, end), np.clip(begin + frame - first, begin, end)
        while (searching := np.flatnonzero(low < high)).size:
            middle = (low[searching] + high[searching]) // 2
            earlier = self.frames[middle] < np.broadcast_to(frame, low.shape)[searching]
            low[searching[earlier]] = middle[earlier] + 1
            high[searching[~earlier]] = middle[~earlier]
        return low


_BLOCK = 64  # frames; about the life of a track


def _check_counts(n_tracks: int, n_frames: int) -> None:
    if n_frames > MAX_FRAMES or n_tracks > MAX_TRACKS:
        raise ValueError(
            f"{n_tracks:,} tracks over {n_frames:,} frames are past the limit of {MAX_TRACKS:,} "
            f"tracks and {MAX_FRAMES:,} frames. Split the clip."
        )


def _check_finite(points: np.ndarray) -> None:
    if (np.abs(points) > np.finfo(np.float32).max).any():
        raise ValueError("The tracks hold infinite positions. Mark a point that is unseen with NaN.")
