"""What a motion's place in each frame is judged by: its tracks, the scenery, or the objects' consensus."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from napari_gops.analysis.registration import Drift, register
from napari_gops.analysis.scenery import SceneryRules, follow_scenery
from napari_gops.io.clips.frames import Clip
from napari_gops.io.clips.video import Video
from napari_gops.motion.analysis_settings import Model
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.table import Objects
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.exportable import Exportable

GLANCES = 8  # frames of a video that are compared, to learn whether all need be
AT_REST = 0.1  # pixels
CONSENSUS = 5  # objects in a frame; the common movement of fewer is their own
_SCENERY: WeakKeyDictionary[Clip, tuple[range, Trajectories | None]] = WeakKeyDictionary()
"""Kept, since a correction does not change it, and it takes a pass over the clip."""


def drift_of(result: Exportable, motion: int, model: Model, progress: Progress) -> Drift:
    tracks, basis = result.trajectories.select(result.labels == motion), "background"
    if motion != BACKGROUND:
        if (result.has_empty_scene or not len(tracks)) and model in ("auto", "translation"):
            # Its centre is steadier than its few tracks.
            tracks = _centres(result.objects.select(result.objects.rows_of(motion)), tracks.n_frames)
    elif result.has_empty_scene and (clip := result.frames) is not None:
        # These tracks are markers, which move only if the scenery has corners.
        markers_move = np.any(tracks.points != np.repeat(_starts(tracks), tracks.lengths, axis=0))
        if not (markers_move and isinstance(clip.whole.data, Video)):
            if (scenery := _scenery(result, clip, progress)) is not None:
                tracks = scenery
            elif not markers_move:
                tracks, basis = _consensus(result), "objects"
                model = "translation" if model == "auto" else model
    if not np.any(tracks.lengths > 1):
        raise ValueError(f"{result.name(motion)} has no tracks, so there is no telling how it moves.")
    width, height, *_ = result.spacing or (1.0, 1.0)
    return Drift(register(tracks, model, abs(width / height), progress), basis)


def _starts(tracks: Trajectories) -> np.ndarray:
    return tracks.points[tracks.offsets[:-1].clip(max=len(tracks.points) - 1)]


def _centres(objects: Objects, n_frames: int) -> Trajectories:
    return replace(Trajectories.from_rows(objects.motion, objects.frame, objects.position), n_frames=n_frames)


def _consensus(result: Exportable) -> Trajectories:
    """A track for each step, so that what counts is the common step, and not where each object has got to."""
    objects = result.objects
    objects = objects.select(
        (objects.motion > BACKGROUND) & ~objects.inferred & np.isfinite(objects.step[:, 0])
    )
    if len(objects) < CONSENSUS * max(1, len(np.unique(objects.frame))):
        raise ValueError(
            "The drift cannot be measured: the background is blank, and there are too few objects for their "
            "common movement to show it. Segment a channel that shows the background."
        )
    frames = np.c_[objects.frame, objects.frame + 1].astype(np.int32)
    points = np.stack([objects.position, objects.position + objects.step], axis=1).astype(np.float32)
    offsets = 2 * np.arange(len(objects) + 1)
    return Trajectories(offsets, frames.ravel(), points.reshape(-1, 2), result.trajectories.n_frames)


def _scenery(result: Exportable, clip: Clip, progress: Progress) -> Trajectories | None:
    """A grid of points, as the scenery carries them."""
    span = range(result.first_good_frame, result.settings.tracker.frames_of(len(clip)).stop)
    if clip in _SCENERY and _SCENERY[clip][0] == span:
        return _SCENERY[clip][1]
    grid = np.c_[np.mgrid[0.2:0.9:0.2, 0.2:0.9:0.2].reshape(2, -1).T * clip.size, np.ones(16)]

    def picture(frame: int) -> tuple[np.ndarray, np.ndarray]:
        values = clip.whole.plane(frame)
        return (values if values.ndim == 2 else values[..., :3].mean(2)), result.masks[frame]

    def carried(frames: range) -> np.ndarray | None:
        poses = follow_scenery(picture, frames, SceneryRules(), progress)
        return None if poses is None else np.einsum("fij,nj->nfi", poses[:, :2], grid)

    glanced = carried(span[:: 1 + len(span) // GLANCES]) if isinstance(clip.whole.data, Video) else None
    is_at_rest = glanced is not None and np.abs(glanced - glanced[:, :1]).mean(0).max() < AT_REST
    points, tracks = grid[:, None, :2] if is_at_rest else carried(span), None
    if points is not None:
        positions = np.full((len(grid), result.trajectories.n_frames, 2), np.nan)
        positions[:, span.start : span.stop] = points
        tracks = Trajectories.from_array(positions)
    _SCENERY[clip] = span, tracks
    return tracks
