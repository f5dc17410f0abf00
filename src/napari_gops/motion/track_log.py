"""Collect sightings frame by frame, and sort them by track at the end."""

import numpy as np

from napari_gops.motion.trajectories import Trajectories


class TrackLog:
    def __init__(self, first_frame: int) -> None:
        self._first_frame = first_frame
        self._n_tracks = 0
        self._sightings: list[tuple[np.ndarray, ...]] = []

    def begin(self, count: int) -> np.ndarray:
        """Ids for new tracks."""
        self._n_tracks += count
        return np.arange(self._n_tracks - count, self._n_tracks, dtype=np.int32)

    def record(self, ids: np.ndarray, ages: np.ndarray, points: np.ndarray, colours: np.ndarray) -> None:
        """The next frame's sightings."""
        self._sightings.append((ids, ages.clip(max=255).astype(np.uint8), points, colours))

    def finish(self, min_age: int, n_frames: int, cuts: tuple[int, ...]) -> Trajectories:
        """The tracks that reached `min_age`, or as high an age as any did."""
        lengths, ages = np.zeros((2, self._n_tracks), np.int32)
        colour_sums = np.zeros((self._n_tracks, 3), np.int32)
        for ids, ages_then, _, colours in self._sightings:
            lengths[ids] += 1
            ages[ids] = ages_then
            colour_sums[ids] += colours
        kept = (lengths > 1) & (ages >= min(min_age, ages.max(initial=0)))
        cursor = np.cumsum(lengths * kept, dtype=np.int64)
        offsets = np.r_[0, cursor[kept]]
        frames, points = np.empty(offsets[-1], np.int32), np.empty((offsets[-1], 2), np.float32)
        while self._sightings:  # backwards, so that the log shrinks as the result fills
            ids, _, positions, _ = self._sightings.pop()
            ids, positions = ids[kept[ids]], positions[kept[ids]]
            cursor[ids] -= 1
            frames[cursor[ids]], points[cursor[ids]] = self._first_frame + len(self._sightings), positions
        colours = (colour_sums[kept] // lengths[kept, None]).astype(np.uint8)
        return Trajectories(offsets, frames, points, n_frames, cuts, colours=colours)
