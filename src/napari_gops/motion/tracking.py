"""Stream a clip into trajectories."""

from contextlib import closing
from typing import NamedTuple, Self

import numpy as np

from napari_gops.motion.ahead import made_ahead
from napari_gops.motion.features import FeatureGrid, picture_area, pixels_of
from napari_gops.motion.flow import follow
from napari_gops.motion.frames import Frames, fit_within
from napari_gops.motion.pictures import Picture, prepare
from napari_gops.motion.region import allowed_at, check_region
from napari_gops.motion.settings import TrackerSettings
from napari_gops.motion.track_log import TrackLog
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

MAX_SIGHTINGS = 500_000_000  # frames times features: two hours at the defaults, and about 20 GB
EDGE_MARGIN = 2  # working pixels
MIN_STEPS = 3  # shorter tracks are too often mismatches
# Blurred, fast things match nowhere. Dense flow carries their tracks, but only for a few steps.
CARRIED_STEPS = 3
# A scene is new when few patches are found again and the frames do not correlate either.
CUT_SURVIVAL, CUT_LIKENESS = 0.25, 0.5


class _Features(NamedTuple):
    """The tracks that are alive, oldest first."""

    ids: np.ndarray
    points: np.ndarray
    last_steps: np.ndarray
    ages: np.ndarray
    """In steps, not counting those to a repeated frame."""

    @classmethod
    def new(cls, ids: np.ndarray, points: np.ndarray) -> Self:
        return cls(ids, points, np.zeros_like(points), np.zeros_like(ids))

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(*(column[kept] for column in self))

    def with_more(self, more: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, more, strict=True)))


def track(
    frames: Frames, settings: TrackerSettings, region: np.ndarray | None, progress: Progress
) -> Trajectories:
    """Follow evenly spread features through the chosen frames, inside `region`."""
    start, stop = _frame_range(len(frames), settings)
    check_region(region, frames)
    size = fit_within(frames.size, settings.working_size)
    enlargement = np.divide(frames.size, size, dtype=np.float32)
    grid, log = FeatureGrid(size, settings.n_features), TrackLog(start)
    alive = _Features.new(log.begin(0), np.empty((0, 2), np.float32))
    cuts, previous = [], None
    with closing(made_ahead(prepare(frames.stream(start, stop, size)))) as pictures:
        for index, picture in enumerate(pictures, start):
            progress.report("Tracking features", index - start, stop - start)
            allowed = picture_area(picture.grey, EDGE_MARGIN)
            if region is not None:
                allowed &= allowed_at(region, index, size)
            if previous is not None and len(alive.ids):
                alive, is_cut = _advance(alive, previous, picture, settings)
                alive = alive.where(allowed[pixels_of(alive.points)] > 0)
                alive = alive.where(~grid.crowded(alive.points))
                cuts += [index] * is_cut
            fresh = grid.replenish(picture.grey, alive.points, allowed)
            alive = alive.with_more(_Features.new(log.begin(len(fresh)), fresh))
            log.record(
                alive.ids,
                alive.ages,
                (alive.points + 0.5) * enlargement - 0.5,
                picture.colour[pixels_of(alive.points)],
            )
            previous = picture
    tracks = log.finish(MIN_STEPS, len(frames), tuple(cuts))
    if not len(tracks):
        raise ValueError(
            "No feature could be followed. The clip is blank or has too little texture in the chosen "
            "frames and region."
        )
    return tracks


def _advance(
    alive: _Features, before: Picture, after: Picture, settings: TrackerSettings
) -> tuple[_Features, bool]:
    """The features that reach the next frame, and whether it begins a new scene."""
    points, matched, carried = follow(before, after, alive.points, alive.last_steps, settings)
    is_cut = bool(after.flow and after.flow.likeness < CUT_LIKENESS and matched.mean() < CUT_SURVIVAL)
    kept = (matched | (carried & (alive.ages < CARRIED_STEPS))) & (not is_cut)
    return _Features(alive.ids, points, points - alive.points, alive.ages + (not after.is_repeat)).where(
        kept
    ), is_cut


def _frame_range(n_frames: int, settings: TrackerSettings) -> tuple[int, int]:
    stop = n_frames if settings.last_frame is None else min(settings.last_frame + 1, n_frames)
    if n_frames < 2:
        raise ValueError(f"Motion needs at least two frames, and the clip has {n_frames}.")
    if stop - settings.first_frame < 2:
        raise ValueError(f"The clip ends at frame {n_frames - 1}. Choose a first frame before that.")
    if stop - settings.first_frame > (most := MAX_SIGHTINGS // settings.n_features):
        raise ValueError(
            f"{settings.n_features:,} features can be tracked through at most {most:,} frames at once. "
            "Choose a range of frames, or fewer features."
        )
    return settings.first_frame, stop
