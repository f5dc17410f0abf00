"""Tracks of any length, stored one after another so that long videos fit in memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

MAX_FRAMES = 1_000_000  # nine hours at 30 frames a second
MAX_TRACKS = 200_000_000  # more than the tracker can make within its own limit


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

    def __post_init__(self) -> None:
        if self.n_frames > MAX_FRAMES or len(self) > MAX_TRACKS:
            raise ValueError(
                f"{len(self):,} tracks over {self.n_frames:,} frames are past the limit of {MAX_TRACKS:,} "
                f"tracks and {MAX_FRAMES:,} frames. Split the clip."
            )

    @classmethod
    def from_array(cls, positions: ArrayLike) -> Self:
        """From (N, F, 2 or 3) positions with NaN where a track is unseen."""
        positions = np.asarray(positions, dtype=float)
        if positions.ndim != 3 or positions.shape[2] not in (2, 3):
            raise ValueError(f"Tracks must have the shape (tracks, frames, 2 or 3), not {positions.shape}.")
        _check_finite(positions)
        seen = ~np.isnan(positions @ np.ones(positions.shape[2]))
        frames = np.nonzero(seen)[1].astype(np.int32)
        return cls(_offsets(seen.sum(1)), frames, positions[seen].astype(np.float32), positions.shape[1])

    @classmethod
    def from_rows(cls, ids: ArrayLike, frames: ArrayLike, points: ArrayLike) -> Self:
        """From a table, in any order, with a row for each sighting. Tracks are sorted by id."""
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
        offsets = _offsets(np.bincount(track, minlength=len(names)))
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
        spans = np.tile(np.array([0, -1], np.int32), (len(self), 1))
        seen = self.lengths > 0
        spans[seen] = self.frames[np.c_[self.offsets[:-1], self.offsets[1:] - 1][seen]]
        return spans

    def track_of_rows(self) -> np.ndarray:
        """(rows,) the track that each row belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def to_array(self) -> np.ndarray:
        """(N, F, 2 or 3) positions, NaN where unseen. For a long video this is huge: see `between`."""
        n_axes = self.points.shape[1]
        cells = np.full((len(self) * self.n_frames, n_axes), np.nan, np.float32)
        cells[np.repeat(np.arange(len(self)) * self.n_frames, self.lengths) + self.frames] = self.points
        return cells.reshape(len(self), self.n_frames, n_axes)

    def at(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The tracks seen in one frame, and their (n, 2 or 3) positions there."""
        tracks, positions = self.between(frame, frame + 1)
        return tracks, positions[:, 0]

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

    def _with_rows(self, tracks: np.ndarray, begins: np.ndarray, counts: np.ndarray) -> Self:
        rows = _ranges(begins, counts)
        return replace(
            self,
            offsets=_offsets(counts),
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
        blocks = _ranges(first, counts)
        tracks = np.repeat(np.arange(len(self)), counts)[np.argsort(blocks, kind="stable")]
        return np.split(tracks, np.cumsum(np.bincount(blocks))[:-1])

    def _alive_between(self, start: int, stop: int) -> np.ndarray:
        blocks = self._alive_by_block[max(start, 0) // _BLOCK : max(stop - 1, 0) // _BLOCK + 1]
        if not blocks:
            return np.empty(0, int)
        tracks = blocks[0] if len(blocks) == 1 else np.unique(np.concatenate(blocks))
        first, last = self.spans[tracks].T
        return tracks[(first < stop) & (last >= start)]

    def _first_row_from(self, tracks: np.ndarray, frame: int) -> np.ndarray:
        """Each track's first row at or after `frame`, by a binary search that only gaps prolong."""
        first, last = self.spans[tracks].T
        begin, end = self.offsets[tracks], self.offsets[tracks + 1]
        low, high = np.clip(end - (last + 1 - frame), begin, end), np.clip(begin + frame - first, begin, end)
        while (searching := np.flatnonzero(low < high)).size:
            middle = (low[searching] + high[searching]) // 2
            earlier = self.frames[middle] < frame
            low[searching[earlier]] = middle[earlier] + 1
            high[searching[~earlier]] = middle[~earlier]
        return low


_BLOCK = 64  # frames; about the life of a track


def _check_finite(points: np.ndarray) -> None:
    if (np.abs(points) > np.finfo(np.float32).max).any():
        raise ValueError("The tracks hold infinite positions. Mark a point that is unseen with NaN.")


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The runs `start, start + 1, ...` of the given lengths, end to end."""
    return np.repeat(starts - _offsets(counts)[:-1], counts) + np.arange(counts.sum())
