"""Motion segmentation of a clip, from end to end. The widget, the command and scripts all call these."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from napari_gops.detection.background.assembly import label_by_outlines
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.segmentation import Found, segment_still
from napari_gops.detection.trained.segmentation import Taught, segment_taught
from napari_gops.io.clips.frames import Clip, as_frames
from napari_gops.io.saved.detector_file import TrainedDetector
from napari_gops.motion.journal import NO_JOURNAL, Journal
from napari_gops.motion.region import Region, check_region
from napari_gops.motion.settings import MotionSettings, TrackerSettings
from napari_gops.motion.tracking.tracker import Tracked, track
from napari_gops.objects.divisions import divisions_of
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.bad_frames import without_frames
from napari_gops.runs.outlining import Footage, learned
from napari_gops.runs.result import MotionResult
from napari_gops.runs.set_up import check_set_up
from napari_gops.runs.teaching import as_detector, examples_on, finder_for
from napari_gops.runs.tracks import by_tracks, noted, up_to, with_count


def track_features(
    video: Any,
    settings: TrackerSettings | None = None,
    *,
    region: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Trajectories:
    """Follow features through a video file, a folder of frames or an (F, H, W[, C]) array.

    Parameters
    ----------
    video : path or array
    settings : TrackerSettings, optional
    region : (H, W) or (F, H, W) array, optional
        True where features may be tracked.
    progress : Progress, optional

    Returns
    -------
    Trajectories
    """
    reading = (progress or Progress()).before(lambda found, _: found.tracks)
    return track(as_frames(video), settings or TrackerSettings(), region, reading).tracks


def segment_video(
    video: Any,
    n_motions: int | None = None,
    *,
    settings: MotionSettings | None = None,
    region: np.ndarray | None = None,
    tracks: Trajectories | None = None,
    detector: TrainedDetector | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> MotionResult:
    """Find each moving object in a clip.

    Parameters
    ----------
    video : path or array
        A video file, a TIFF stack, a folder of frames or an (F, H, W[, C]) array, lazy or not.
    n_motions : int, optional
        How many motions there are, the background included. Without it, the count is found.
    settings : MotionSettings, optional
        The scene, the sensitivity, the frames to use and how features are tracked.
    region : (H, W) or (F, H, W) array, optional
        True where objects are looked for. The result's settings hold it, and so apply it to other clips.
    tracks : Trajectories, optional
        An earlier result's `trajectories`, to be labelled in place of new ones.
    detector : TrainedDetector or path, optional
        From `train_detector`, or its file. It finds what looks like its examples, and needs PyTorch.
    progress : Progress, optional
        To hear how the work goes, to see results so far, and to cancel it or finish early.

    Returns
    -------
    MotionResult

    Examples
    --------
    >>> import numpy as np
    >>> import napari_gops as gops
    >>> clip = np.full((20, 60, 120), 200, np.uint8)
    >>> for frame in range(20):
    ...     clip[frame, 25:35, 4 * frame + 10 : 4 * frame + 24] = 50
    >>> result = gops.segment_video(clip)
    >>> result.scene, result.motions
    ('still', [1, 2])
    >>> int(result.masks[10][30, 57])
    2
    """
    settings = with_count(settings, n_motions)
    frames = as_frames(video)
    progress = progress or Progress()
    if region is not None:
        check_region(region, frames)
        settings = settings.model_copy(update={"region": Region.of(region, progress)})
    return segment_clip(frames, settings, tracks, progress, detector=as_detector(detector))


def segment_clip(
    frames: Clip,
    settings: MotionSettings,
    tracks: Trajectories | None,
    progress: Progress,
    journal: Journal = NO_JOURNAL,
    wider: range | None = None,
    detector: TrainedDetector | None = None,
) -> MotionResult:
    check_set_up(settings, frames)
    region = settings.region.mask(len(frames)) if settings.region else None

    def attached(result: MotionResult, last_frame: int, unseen: np.ndarray) -> MotionResult:
        bad = np.union1d(unseen, frames.damaged_frames).astype(int)
        result = without_frames(result, bad[(bad >= settings.tracker.first_frame) & (bad <= last_frame)])
        return up_to(last_frame, result, len(frames)).with_video(frames)

    def from_objects(found: Found, progress: Progress) -> MotionResult:
        result = _of_objects(found, frames, settings, tracks, progress)
        return attached(result, found.last_frame, found.bad_frames)

    def from_taught(taught: Taught, progress: Progress) -> MotionResult:
        assert detector is not None
        return replace(
            from_objects(taught.found, progress),
            scene=taught.scene,
            found_by=taught.found_by,
            detector=detector,
            examples=examples_on(detector, frames),
            warning=taught.warning,
        )

    def from_tracks(found: Tracked, progress: Progress) -> MotionResult:
        result = by_tracks(found.tracks, settings, progress, sampled=True)
        return attached(result, found.last_frame, np.array(found.blank_frames, int))

    found = None
    if detector is None and settings.scene in ("auto", "still") and settings.method == "default":
        found = segment_still(
            frames, settings, region, StillParameters(), progress.before(from_objects), wider, journal
        )
    if detector is not None:
        finder = finder_for(detector, frames, progress, wider or settings.tracker.frames_of(len(frames)))
        reading = progress.before(from_taught)
        result = from_taught(
            segment_taught(frames, finder, settings, region, reading, wider, journal), progress
        )
    elif found is not None:
        result = from_objects(found, progress)
    elif tracks is not None:
        result = from_tracks(Tracked(tracks, len(frames) - 1), progress)
    else:
        reading = progress.before(from_tracks)
        result = from_tracks(track(frames, settings.tracker, region, reading, journal=journal), progress)
    if settings.outlines == "sam":
        result = replace(result, **learned(Footage(result, frames, result.masks), progress))
    return result


def _of_objects(
    found: Found, frames: Clip, settings: MotionSettings, tracks: Trajectories | None, progress: Progress
) -> MotionResult:
    if tracks is None:
        tracks, (labels, confidence) = found.tracks, found.labelling
    else:
        labels, confidence = label_by_outlines(tracks, found.outlines, frames.size, progress)
    result = MotionResult(
        tracks, labels, confidence, np.zeros(len(tracks), bool), settings,
        scene="still", found_by="background", cameras=found.cameras,
        outlines=found.outlines, divisions=divisions_of(found.parents, found.outlines),
    )  # fmt: skip
    return noted(result, found.notes)
