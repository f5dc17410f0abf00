"""What a motion's place in each frame is judged by: its tracks, the scenery, or the objects' consensus."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from napari_gops.analysis.registration import Drift, register
from napari_gops.detection.background.drift import follow_scenery
from napari_gops.io.clips.frames import Clip
from napari_gops.io.clips.video import Video
from napari_gops.motion.analysis_settings import Model
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.table import Objects
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.segmented import Segmented

GLANCES = 8  # frames of a video that are compared, to learn whether all need be
AT_REST = 0.1  # pixels
CONSENSUS = 5  # objects in a frame; the common movement of fewer is their own
_SCENERY: WeakKeyDictionary[Clip, tuple[range, np.ndarray | None]] = WeakKeyDictionary()
"""Kept, since a correction does not change it, and it takes a pass over the clip."""


def drift_of(result: Segmented, motion: int, model: Model, progress: Progress) -> Drift:
    tracks = result.trajectories.select(result.labels == motion)
    basis = "background"
    is_detected = result.found_by != "feature tracks"
    if motion != BACKGROUND:
        if (is_detected or not len(tracks)) and model in ("auto", "translation"):
            # Its centre is steadier than its few tracks.
            tracks = _centres(result.foreground.select(result.foreground.rows_of(motion)), tracks.n_frames)
    elif is_detected and result.scene == "still":
        if (cameras := _cameras(result, progress)) is not None:
            tracks = Trajectories.from_array(_carried_grid(cameras, result))
        elif result.found_by in ("spots", "trained") and result.frames is None:
            raise ValueError(result.obstacle_to("Measuring the drift"))
        # A run that was saved without its cameras has only the background's tracks, until its clip is back.
        elif result.frames is not None or result.found_by != "background" or not len(tracks):
            tracks = _consensus(result)
            basis = "objects"
            model = "translation" if model == "auto" else model
    if not np.any(tracks.lengths > 1):
        raise ValueError(f"{result.name(motion)} has no tracks, so there is no telling how it moves.")
    width, height, *_ = result.spacing or (1.0, 1.0)
    return Drift(register(tracks, model, abs(width / height), progress), basis)


def knocks_of(result: Segmented) -> Drift | None:
    """The part of the drift that came in knocks, or None if there were none."""
    poses = result.knock_poses
    return None if poses is None else Drift(poses, "knocks")


def _centres(objects: Objects, n_frames: int) -> Trajectories:
    return replace(Trajectories.from_rows(objects.motion, objects.frame, objects.position), n_frames=n_frames)


def _consensus(result: Segmented) -> Trajectories:
    """A track for each step, so that what counts is the common step, and not where each object has got to."""
    objects = result.foreground
    objects = objects.select(~objects.inferred & np.isfinite(objects.step[:, 0]))
    if len(objects) < CONSENSUS * max(1, len(np.unique(objects.frame))):
        raise ValueError(
            "The drift cannot be measured: the background is blank, and there are too few objects for their "
            "common movement to show it. Segment a channel that shows the background."
        )
    frames = np.c_[objects.frame, objects.frame + 1].astype(np.int32)
    points = np.stack([objects.position, objects.position + objects.step], axis=1).astype(np.float32)
    offsets = 2 * np.arange(len(objects) + 1)
    return Trajectories(
        offsets, frames.ravel(), points.reshape(frames.size, -1), result.trajectories.n_frames
    )


def _cameras(result: Segmented, progress: Progress) -> np.ndarray | None:
    """(F, 2, 3), or None if the scenery shows none.

    The stored ones ignore a drift too slight to spoil the subtraction, and saw a stack in only eight bits.
    So the raw pictures are read, except in a video whose camera is known to move.
    """
    clip = result.frames
    stored = result.cameras
    if clip is None or result.foreground.position.shape[1] == 3:
        return stored
    if stored is not None and np.any(stored != stored[0]) and isinstance(clip.whole.data, Video):
        return stored
    span = range(result.first_good_frame, result.settings.tracker.frames_of(len(clip)).stop)
    if clip not in _SCENERY or _SCENERY[clip][0] != span:
        _SCENERY[clip] = span, _from_pictures(result, clip, span, progress)
    return stored if (cameras := _SCENERY[clip][1]) is None else cameras


def _from_pictures(result: Segmented, clip: Clip, span: range, progress: Progress) -> np.ndarray | None:
    """Outside `span`, the camera holds still."""

    def picture(frame: int) -> tuple[np.ndarray, np.ndarray]:
        values = clip.whole.plane(frame)
        return (values if values.ndim == 2 else values[..., :3].mean(2)), result.masks[frame]

    nearest = (np.arange(result.trajectories.n_frames) - span.start).clip(0, len(span) - 1)
    if isinstance(clip.whole.data, Video):
        glanced = follow_scenery(picture, span[:: 1 + len(span) // GLANCES], progress)
        if glanced is not None:
            points = _carried_grid(glanced, result)
            if np.abs(points - points[:, :1]).mean(0).max() < AT_REST:
                return np.tile(glanced[0], (len(nearest), 1, 1))
    cameras = follow_scenery(picture, span, progress)
    return None if cameras is None else cameras[nearest]


def _carried_grid(cameras: np.ndarray, result: Segmented) -> np.ndarray:
    """(16, F, 2) Points across the scene, as the cameras carry them, so that any model can be fitted."""
    size = result.trajectories.points.max(0, initial=1) if result.frames is None else result.frames.size
    grid = np.c_[np.mgrid[0.2:0.9:0.2, 0.2:0.9:0.2].reshape(2, -1).T * size, np.ones(16)]
    return np.einsum("fij,nj->nfi", cameras, grid)
