"""Which points to draw. napari slows with every one in a layer, so a long clip is drawn in excerpts."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.objects.trajectories import Trajectories

# napari takes about a millisecond for each thousand points or vertices that a layer is given.
WHOLE_CLIP = 130_000  # a clip with no more observations than this is drawn whole, once
POINTS = 40_000  # in an excerpt, which is drawn again whenever the slider leaves it
VERTICES = 24_000  # of tails
TAILS = 450  # in one frame; more would hide the picture
MAX_WIDTH = 128  # frames
GOLDEN_RATIO = (5**0.5 - 1) / 2


class Observations(NamedTuple):
    """Rows in order of track, then of frame."""

    tracks: np.ndarray
    frames: np.ndarray
    points: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.tracks[rows], self.frames[rows], self.points[rows])


class Excerpts:
    def __init__(self, trajectories: Trajectories) -> None:
        self._trajectories = trajectories
        self._whole = len(trajectories.frames) <= WHOLE_CLIP
        first, last = trajectories.spans.T
        n_bins = trajectories.n_frames + 1
        alive = np.cumsum(np.bincount(first, minlength=n_bins) - np.bincount(last + 1, minlength=n_bins))
        self._width = int(np.clip(POINTS // max(1, alive.max()), 1, MAX_WIDTH))
        seen = np.flatnonzero(trajectories.lengths)
        tracks = seen[[first[seen].argmin(), last[seen].argmax()]] if len(seen) else seen
        is_last = np.arange(len(tracks))
        rows = trajectories.offsets[tracks + is_last] - is_last
        self._ends = Observations(tracks, trajectories.frames[rows], trajectories.points[rows])

    def around(self, frame: int) -> range:
        """The frames to draw while the slider is here. Most lie ahead, where playing goes."""
        n_frames = self._trajectories.n_frames
        if self._whole:
            return range(n_frames)
        start = max(0, min(frame - self._width // 4, n_frames - self._width))
        return range(start, start + self._width)

    def points(self, frames: range) -> Observations:
        seen = self._between(frames.start, frames.stop)
        if self._whole or len(seen.tracks) <= POINTS:
            return seen
        return seen.take(_lot(seen.tracks) < POINTS / len(seen.tracks))

    def tails(self, frames: range, length: int, labels: np.ndarray, only: tuple[int, ...]) -> Observations:
        """An equal share of vertices for each motion, so that a small one keeps all its tails."""
        seen = self._between(max(0, frames.start - min(length, MAX_WIDTH)), frames.stop)
        if only:
            seen = seen.take(np.isin(labels[seen.tracks], only))
        motions = labels[seen.tracks]
        counts = np.bincount(motions)
        share = min(VERTICES, TAILS * len(np.unique(seen.frames))) / max(1, int(np.count_nonzero(counts)))
        seen = seen.take(_lot(seen.tracks) * counts[motions] < share)
        # The clip's first and last observations keep the slider at its full length. Alone, they draw nothing.
        outside = ~np.isin(self._ends.frames, seen.frames[np.isin(seen.tracks, self._ends.tracks)])
        seen = Observations(*map(np.concatenate, zip(seen, self._ends.take(outside), strict=True)))
        return seen.take(np.lexsort((seen.frames, seen.tracks)))

    def _between(self, start: int, stop: int) -> Observations:
        whole = self._trajectories
        if self._whole:
            return Observations(whole.track_of_rows(), whole.frames, whole.points)
        tracks, positions = whole.between(start, stop)
        rows, frames = np.nonzero(~np.isnan(positions[..., 0]))
        return Observations(tracks[rows], frames + start, positions[rows, frames])


def _lot(tracks: np.ndarray) -> np.ndarray:
    """A fixed, evenly spread number from 0 to 1 for each track, so that every excerpt keeps the same ones."""
    return tracks * GOLDEN_RATIO % 1
