"""Stream a clip into trajectories."""

from contextlib import closing

import cv2
import numpy as np

from napari_gops.motion.features import FeatureGrid, picture_area, pixels_of
from napari_gops.motion.flow import PointFollower
from napari_gops.motion.frames import Frames, fit_within
from napari_gops.motion.region import allowed_at, check_region
from napari_gops.motion.settings import TrackerSettings
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

EDGE_MARGIN = 2  # working pixels
MIN_LENGTH = 3  # frames; one step alone is too often a mismatch
CUT_SURVIVAL = 0.15


def track(
    frames: Frames, settings: TrackerSettings, region: np.ndarray | None, progress: Progress
) -> Trajectories:
    """Follow evenly spread features through the chosen frames, inside `region`."""
    start, stop = _frame_range(len(frames), settings)
    check_region(region, frames)
    size = fit_within(frames.size, settings.working_size)
    grid, follower, log = FeatureGrid(size, settings.n_features), PointFollower(settings), _TrackLog(start)
    ids, points, steps = np.empty(0, np.int32), np.empty((0, 2), np.float32), np.empty((0, 2), np.float32)
    cuts, previous = [], None
    with closing(frames.stream(start, stop, size)) as stream:
        for index, colour in enumerate(stream, start):
            grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
            progress.report("Tracking features", index - start, stop - start)
            allowed = picture_area(grey, EDGE_MARGIN)
            if region is not None:
                allowed &= allowed_at(region, index, size)
            if previous is not None and len(points):
                moved, alive = follower.follow(previous, grey, points, steps)
                if alive.mean() < CUT_SURVIVAL:
                    cuts.append(index)
                    alive[:] = False
                alive[alive] = allowed[pixels_of(moved[alive])] > 0
                alive[alive] = ~grid.crowded(moved[alive])
                ids, steps, points = ids[alive], (moved - points)[alive], moved[alive]
            fresh = grid.replenish(grey, points, allowed)
            ids = np.concatenate([ids, log.begin(len(fresh))])
            points, steps = np.concatenate([points, fresh]), np.concatenate([steps, np.zeros_like(fresh)])
            log.record(ids, (points + 0.5) * np.divide(frames.size, size, dtype=np.float32) - 0.5)
            previous = grey
    return log.finish(min(MIN_LENGTH, stop - start), len(frames), tuple(cuts))


def _frame_range(n_frames: int, settings: TrackerSettings) -> tuple[int, int]:
    stop = n_frames if settings.last_frame is None else min(settings.last_frame + 1, n_frames)
    if n_frames < 2:
        raise ValueError(f"Motion needs at least two frames, and the clip has {n_frames}.")
    if stop - settings.first_frame < 2:
        raise ValueError(f"The clip ends at frame {n_frames - 1}. Choose a first frame before that.")
    return settings.first_frame, stop


class _TrackLog:
    """Collects sightings frame by frame, and sorts them by track at the end."""

    def __init__(self, start: int) -> None:
        self._start = start
        self._n_tracks = 0
        self._sightings: list[tuple[np.ndarray, np.ndarray]] = []

    def begin(self, count: int) -> np.ndarray:
        self._n_tracks += count
        return np.arange(self._n_tracks - count, self._n_tracks, dtype=np.int32)

    def record(self, ids: np.ndarray, points: np.ndarray) -> None:
        self._sightings.append((ids, points))

    def finish(self, min_length: int, n_frames: int, cuts: tuple[int, ...]) -> Trajectories:
        lengths = np.zeros(self._n_tracks, np.int64)
        for ids, _ in self._sightings:
            lengths[ids] += 1
        kept = lengths >= min_length
        if not kept.any():
            raise ValueError(
                "No feature could be followed. The clip is blank or has too little texture in the chosen "
                "frames and region."
            )
        ends = np.cumsum(lengths * kept)
        frames, points = np.empty(ends[-1], np.int32), np.empty((ends[-1], 2), np.float32)
        cursor = ends.copy()
        while self._sightings:  # backwards, so that the log shrinks as the result fills
            ids, positions = self._sightings.pop()
            ids, positions = ids[kept[ids]], positions[kept[ids]]
            cursor[ids] -= 1
            frames[cursor[ids]], points[cursor[ids]] = self._start + len(self._sightings), positions
        return Trajectories(np.r_[0, ends[kept]], frames, points, n_frames, cuts)
