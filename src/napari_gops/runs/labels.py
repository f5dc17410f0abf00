"""Tracking the user's own label images."""

from collections.abc import Generator
from typing import Any

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.detection.detector import identify
from napari_gops.detection.labels import LabelDetector
from napari_gops.io.clips.frames import as_frames
from napari_gops.linking.assembly import Linked
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.detections import FieldOfView
from napari_gops.objects.divisions import divisions_of
from napari_gops.objects.table import from_outlines
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.result import MotionResult


def track_labels(
    labels: Any,
    video: Any = None,
    *,
    settings: MotionSettings | None = None,
    progress: Progress | None = None,
) -> MotionResult:
    settings = settings or MotionSettings()
    progress = progress or Progress()
    clip = None if video is None else as_frames(video)

    def pictures(span: range) -> Generator[np.ndarray, None, None]:
        assert clip is not None
        return clip.stream(span.start, span.stop, clip.size)

    field_of_view = FieldOfView(settings.tracker.frames_of(len(labels)), labels.shape[:0:-1])
    detector = LabelDetector(labels, field_of_view, None if clip is None else pictures)
    n_objects = None if settings.n_motions is None else settings.n_motions - 1
    linked = identify(detector.detect(progress), detector, n_objects, LinkingParameters(), progress)
    result = _result_of(linked, len(labels), settings)
    return result if clip is None else result.with_video(clip)


def _result_of(linked: Linked, n_frames: int, settings: MotionSettings) -> MotionResult:
    """Each object has one track, through its centres."""
    objects = from_outlines(linked.outlines)
    objects = objects.select(~objects.inferred)
    labels, firsts, lengths = np.unique(objects.motion, return_index=True, return_counts=True)
    return MotionResult(
        Trajectories(offsets_of(lengths), objects.frame, objects.position.astype(np.float32), n_frames),
        labels,
        np.minimum.reduceat(objects.confidence, firsts),
        np.zeros(len(labels), bool),
        settings,
        notes=tuple(linked.notes),
        scene="still",
        found_by="labels",
        outlines=linked.outlines,
        divisions=divisions_of(linked.parents, linked.outlines),
    )
