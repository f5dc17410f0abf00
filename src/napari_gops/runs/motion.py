"""Motion segmentation from end to end. The widget, the command and scripts all call these."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_gops.io.frames import as_frames
from napari_gops.motion.segmentation import segment
from napari_gops.motion.settings import MotionSettings, TrackerSettings
from napari_gops.motion.tracking import track
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.result import MotionResult


def track_features(
    video: Any,
    settings: TrackerSettings | None = None,
    *,
    region: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Trajectories:
    """Follow features through a video file, a folder of frames or an (F, H, W[, C]) array.

    `region` is an (H, W) or (F, H, W) array that is true where features may be tracked.
    """
    return track(as_frames(video), settings or TrackerSettings(), region, progress or Progress())


def segment_trajectories(
    tracks: Trajectories | ArrayLike,
    n_motions: int | None = None,
    *,
    settings: MotionSettings | None = None,
    progress: Progress | None = None,
) -> MotionResult:
    """Group tracks, or (N, F, 2 or 3) positions with NaN where unseen, by their motion.

    `n_motions` counts the background too. Without it, here or in `settings`, the count is found.
    """
    settings = settings or MotionSettings()
    if n_motions is not None:
        settings = MotionSettings.model_validate({**dict(settings), "n_motions": n_motions})
    if not isinstance(tracks, Trajectories):
        tracks = Trajectories.from_array(tracks)
    labels, confidence = segment(tracks, settings, progress or Progress())
    result = MotionResult(tracks, labels, confidence, np.zeros(len(tracks), bool), settings)
    notes = [f"A new scene begins at frame {frame}." for frame in tracks.cuts]
    if settings.n_motions not in (None, result.n_motions):
        notes.append(
            f"The tracks show only {result.n_motions} of the {settings.n_motions} motions asked for."
        )
    return replace(result, notes=tuple(notes))


def segment_video(
    video: Any,
    n_motions: int | None = None,
    *,
    settings: MotionSettings | None = None,
    region: np.ndarray | None = None,
    tracks: Trajectories | None = None,
    progress: Progress | None = None,
) -> MotionResult:
    """Track features in `video` and group them. Pass an earlier result's `tracks` to skip tracking."""
    settings, frames = settings or MotionSettings(), as_frames(video)
    if tracks is None:
        tracks = track_features(frames, settings.tracker, region=region, progress=progress)
    result = segment_trajectories(tracks, n_motions, settings=settings, progress=progress).with_video(frames)
    return replace(result, region=region)
