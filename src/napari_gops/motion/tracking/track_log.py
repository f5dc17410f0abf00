"""Collect observations frame by frame, and sort them by track at the end."""

import numpy as np

from napari_gops.motion.journal import WINDOW, Arrays
from napari_gops.objects.trajectories import Trajectories

_COLUMNS = "seen_ids", "seen_ages", "seen_points", "seen_colours"


class TrackLog:
    def __init__(self, first_frame: int) -> None:
        self._first_frame = first_frame
        self._n_tracks = 0
        self._observations: list[tuple[np.ndarray, ...]] = []

    def __len__(self) -> int:
        return len(self._observations)

    def copy(self) -> "TrackLog":
        twin = TrackLog(self._first_frame)
        twin._n_tracks, twin._observations = self._n_tracks, list(self._observations)
        return twin

    def last_window(self) -> Arrays:
        latest = self._observations[-WINDOW:]
        columns = dict(zip(_COLUMNS, map(np.concatenate, zip(*latest, strict=True)), strict=True))
        return columns | {
            "n_seen": np.array([len(ids) for ids, *_ in latest]),
            "n_tracks": np.array(self._n_tracks),
        }

    def add_window(self, window: Arrays) -> None:
        columns = (np.split(window[name], np.cumsum(window["n_seen"])[:-1]) for name in _COLUMNS)
        self._observations += zip(*columns, strict=True)
        self._n_tracks = int(window["n_tracks"])

    def begin(self, count: int) -> np.ndarray:
        """Ids for new tracks."""
        self._n_tracks += count
        return np.arange(self._n_tracks - count, self._n_tracks, dtype=np.int32)

    def record(self, ids: np.ndarray, ages: np.ndarray, points: np.ndarray, colours: np.ndarray) -> None:
        """The next frame's observations."""
        self._observations.append((ids, ages.clip(max=255).astype(np.uint8), points, colours))

    def finish(self, min_age: int, n_frames: int, cuts: tuple[int, ...]) -> Trajectories:
        """The tracks that reached `min_age`, or as high an age as any did."""
        lengths, ages = np.zeros((2, self._n_tracks), np.int32)
        colour_sums = np.zeros((3, self._n_tracks), np.int32)
        for ids, ages_then, _, colours in self._observations:
            ids = ids.astype(np.intp)  # or each look-up would convert them again
            lengths[ids] += 1
            ages[ids] = ages_then
            for sums, channel in zip(colour_sums, colours.T, strict=True):
                sums[ids] += channel
        kept = (lengths > 1) & (ages >= min(min_age, ages.max(initial=0)))
        cursor = np.cumsum(lengths * kept, dtype=np.int64)
        offsets = np.r_[0, cursor[kept]]
        frames, points = np.empty(offsets[-1], np.int32), np.empty((offsets[-1], 2), np.float32)
        while self._observations:  # backwards, so that the log shrinks as the result fills
            ids, _, positions, _ = self._observations.pop()
            stays = kept.take(ids)
            ids, (x, y) = ids[stays].astype(np.intp), positions.compress(stays, axis=0).T
            cursor[ids] = rows = cursor[ids] - 1
            frames[rows], points[:, 0][rows], points[:, 1][rows] = (
                self._first_frame + len(self._observations),
                x,
                y,
            )
        colours = (colour_sums.T[kept] // lengths[kept, None]).astype(np.uint8)
        return Trajectories(offsets, frames, points, n_frames, cuts, colours=colours)
