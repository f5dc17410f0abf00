"""Stream a clip into trajectories."""

from contextlib import closing
from typing import NamedTuple, Self

import numpy as np

from napari_gops.motion.exposure import bridged
from napari_gops.motion.frames import Frames, fit_within
from napari_gops.motion.journal import NO_JOURNAL, WINDOW, Journal
from napari_gops.motion.points import pixels_of
from napari_gops.motion.region import allowed_at, check_region
from napari_gops.motion.settings import TrackerSettings
from napari_gops.motion.tracking.features import FeatureGrid, picture_area
from napari_gops.motion.tracking.matching import follow
from napari_gops.motion.tracking.parameters import TRACKING, TrackingParameters
from napari_gops.motion.tracking.pictures import MOST_REPEATS, Picture, prepare
from napari_gops.motion.tracking.track_log import TrackLog
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.threads import made_ahead

MAX_OBSERVATIONS = 500_000_000  # frames times features: two hours at the defaults, and about 20 GB
EDGE_MARGIN = 2  # working pixels


class Tracked(NamedTuple):
    tracks: Trajectories
    last_frame: int
    """Index of the last frame that was read."""
    blank_frames: tuple[int, ...] = ()
    """Those across which the features were held still."""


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
        return type(self)(*(column.compress(kept, axis=0) for column in self))

    def with_more(self, more: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, more, strict=True)))


def track(
    frames: Frames,
    settings: TrackerSettings,
    region: np.ndarray | None,
    progress: Progress,
    tuned: TrackingParameters = TRACKING,
    journal: Journal = NO_JOURNAL,
) -> Tracked:
    """Follow evenly spread features through the chosen frames, inside `region`."""
    start, stop = _frame_range(len(frames), settings)
    check_region(region, frames)
    size = fit_within(frames.size, settings.working_size)
    enlargement = np.divide(frames.size, size, dtype=np.float32)
    grid, log = FeatureGrid(size, settings.n_features), TrackLog(start)
    alive = _Features.new(log.begin(0), np.empty((0, 2), np.float32))
    cuts: list[int] = []
    blanks: set[int] = set()
    for window in journal.kept("tracks"):
        log.add_window(window)
        alive, cuts[:] = _Features(*(window[name] for name in _Features._fields)), window["cuts"].tolist()
        blanks.update(window["blanks"].tolist())

    def so_far() -> Tracked:
        return _tracked(log.copy(), start, len(frames), cuts, blanks, tuned)

    # A picture depends on the few before it, so a run that carries on reads those again.
    resumed, previous = start + len(log), None
    first = max(resumed - MOST_REPEATS - 2, start)
    while first > start and first in blanks:
        first -= 1
    opening = range(start, start + WINDOW) if first == start else range(0)
    stream = bridged(frames.stream(first, stop, size), first, blanks, opening)
    with closing(made_ahead(prepare(stream))) as pictures:
        for index, picture in enumerate(pictures, first):
            progress.report("Tracking features", index - start, stop - start)
            if index < resumed:
                previous = picture
                continue
            allowed = picture_area(picture.grey, EDGE_MARGIN)
            if region is not None:
                allowed &= allowed_at(region, index, size)
            if previous is not None and len(alive.ids):
                alive, is_cut = _advance(alive, previous, picture, settings, tuned)
                alive = alive.where(allowed[pixels_of(alive.points)] > 0)
                alive = alive.where(~grid.crowded(alive.points))
                cuts += [index] * is_cut
            fresh = grid.replenish(picture.grey, alive.points, allowed)
            alive = alive.with_more(_Features.new(log.begin(len(fresh)), fresh))
            log.record(
                alive.ids,
                alive.ages,
                (alive.points + 0.5) * enlargement - 0.5,
                picture.colours_at(alive.points),
            )
            previous = picture
            if len(log) % WINDOW == 0:
                events = {"cuts": np.array(cuts, int), "blanks": np.array(sorted(blanks), int)}
                journal.keep("tracks", log.last_window() | alive._asdict() | events)
            if len(log) > tuned.min_steps:
                if progress.is_finishing:
                    break
                progress.offer(so_far)
    return _tracked(log, start, len(frames), cuts, blanks, tuned)


def _tracked(
    log: TrackLog, start: int, n_frames: int, cuts: list[int], blanks: set[int], tuned: TrackingParameters
) -> Tracked:
    last_frame = start + len(log) - 1
    tracks = log.finish(tuned.min_steps, n_frames, tuple(cuts))
    if not len(tracks):
        raise ValueError(
            "No feature could be followed. The clip is blank or has too little texture in the chosen "
            "frames and region."
        )
    return Tracked(tracks, last_frame, tuple(sorted(blanks)))


def _advance(
    alive: _Features, before: Picture, after: Picture, settings: TrackerSettings, tuned: TrackingParameters
) -> tuple[_Features, bool]:
    """The features that reach the next frame, and whether it begins a new scene."""
    points, matched, carried = follow(before, after, alive.points, alive.last_steps, settings, tuned)
    is_cut = bool(
        after.flow and after.flow.likeness < tuned.cut_likeness and matched.mean() < tuned.cut_survival
    )
    kept = (matched | (carried & (alive.ages < tuned.carried_steps))) & (not is_cut)
    return _Features(alive.ids, points, points - alive.points, alive.ages + (not after.is_repeat)).where(
        kept
    ), is_cut


def check_trackable(n_frames: int, settings: TrackerSettings) -> None:
    if n_frames > (most := MAX_OBSERVATIONS // settings.n_features):
        raise ValueError(
            f"{settings.n_features:,} features can be tracked through at most {most:,} frames at once. "
            "Choose a range of frames, or fewer features. If the camera stands still, finding by background "
            "or as spots takes far longer clips."
        )


def _frame_range(n_frames: int, settings: TrackerSettings) -> tuple[int, int]:
    chosen = settings.frames_of(n_frames)
    check_trackable(len(chosen), settings)
    return chosen.start, chosen.stop
