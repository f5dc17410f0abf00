"""Tracking the user's own label images."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.detection.detector import identify
from napari_gops.detection.labels import LabelDetector
from napari_gops.io.clips.frames import Clip
from napari_gops.io.clips.labels import LabelStack, clip_under, open_labels, pictures_of
from napari_gops.io.clips.stacks import FilePlane
from napari_gops.io.units import PIXEL
from napari_gops.linking.assembly import Linked
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.motion.arenas import layout_of
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.detections import Detections, FieldOfView
from napari_gops.objects.divisions import divisions_of
from napari_gops.objects.table import from_outlines
from napari_gops.objects.trajectories import Origin, Trajectories
from napari_gops.progress import Progress
from napari_gops.runs.result import MotionResult
from napari_gops.runs.set_up import check_fit, with_picture_size
from napari_gops.runs.tracks import up_to

NO_LABELS = "The labels hold no object in these frames{}. Segment them first, or choose other frames."
NO_Z_STEP = (
    "The distance between z planes is not known, and is taken to be a pixel's height. If it is not, give it "
    "as `spacing`, as the layer's scale or with --z-step."
)
NARROW = (
    "The labels are read as volumes that are {} pixels wide. If that axis holds colours, give one number "
    "for each pixel instead."
)


def track_labels(
    labels: Any,
    video: Any = None,
    *,
    settings: MotionSettings | None = None,
    spacing: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> MotionResult:
    """Link the objects of label images from frame to frame, and find their divisions.

    Outlines stay exactly as given. A label that is missed, fused or split is bridged, and listed as a doubt.

    Parameters
    ----------
    labels : path or array
        (F, H, W) or (F, Z, H, W) integers, lazy or not; a list of frames; a TIFF stack; or a folder of
        frames. 0 is the background. They may be numbered afresh in each frame, or be one binary mask.
    video : path or array, optional
        The pictures that were labelled, with any channels. They help the linking, and give the intensities.
    settings : MotionSettings, optional
        The frames, the region, the arenas, the counts and the measurements' set-up. The rest do not apply.
    spacing : sequence of float, optional
        A pixel's size along (z,) y and x. By default, what the labels' file says, or else the video's. It
        is in the file's unit if it agrees with the file along y and x, and otherwise has no unit.
    progress : Progress, optional
        To hear how the work goes, to see results so far, and to cancel it or finish early.

    Returns
    -------
    MotionResult

    Examples
    --------
    >>> import numpy as np
    >>> import napari_gops as gops
    >>> labels = np.zeros((8, 40, 80), np.uint8)
    >>> for frame in range(8):
    ...     labels[frame, 15:25, 3 * frame + 10 : 3 * frame + 20] = 1 + frame
    >>> result = gops.track_labels(labels)
    >>> result.found_by, result.motions
    ('labels', [1, 2])
    """
    settings = settings or MotionSettings()
    progress = progress or Progress()
    stack = open_labels(labels)
    size = stack.picture_size
    check_fit(settings, len(stack), size)
    settings = with_picture_size(settings, size)
    layout = layout_of(settings, size)
    clip = None if video is None else clip_under(video, stack.shape)
    known = _known_of(stack, clip, spacing)
    pictures = None
    if clip is not None:
        is_chosen = isinstance(video, FilePlane)
        pictures = partial(pictures_of, clip, is_volume=len(size) == 3, all_channels=not is_chosen)
    span = settings.tracker.frames_of(len(stack))
    detector = LabelDetector(stack, FieldOfView(span, size, known["spacing"]), pictures)

    def finished(detections: Detections, progress: Progress) -> MotionResult:
        notes = []
        if settings.region is not None:
            detections = _within(detections, settings.region.mask(len(stack)))
        if not len(detections):
            notes.append(NO_LABELS.format(" and this region" * (settings.region is not None)))
        linked = identify(detections, detector, settings.n_objects, LinkingParameters(), progress, layout)
        result = replace(_result_of(linked, stack, settings), **known)
        result = replace(result, notes=(*notes, *result.notes, *linked.notes))
        if clip is not None:
            result = replace(result.with_video(clip), spacing=result.spacing, unit=result.unit)
        return up_to(detector.field_of_view.span[-1], result, len(stack))

    return finished(detector.detect(progress.before(finished)), progress)


def file_spacing(stack: LabelStack, clip: Clip | None) -> tuple[tuple[float, float], float | None, str]:
    """A pixel's width and height, any distance between planes, and their unit, from the first file to say."""
    wholes = [] if stack.file is None else [stack.file.whole]
    wholes += [] if clip is None else [clip.whole]
    scaled = [whole for whole in wholes if getattr(whole.data, "spacing", None)]
    if not scaled:
        return (1.0, 1.0), None, PIXEL
    file = scaled[0].data
    steps = (whole.z_step for whole in scaled if whole.z_step and whole.data.unit == file.unit)
    return file.spacing, next(steps, None), file.unit


def _known_of(stack: LabelStack, clip: Clip | None, given: Sequence[float] | None) -> dict[str, Any]:
    """The fields of the result that do not depend on the linking."""
    file = stack.file
    n_axes = len(stack.picture_size)
    notes = [] if file is None else list(file.notes)
    (width, height), z_step, unit = file_spacing(stack, clip)
    spacing = (width, height, z_step or height)[:n_axes]
    if given is not None:
        sizes = np.asarray(given, float)
        if sizes.shape != (n_axes,) or not np.all(np.isfinite(sizes) & (sizes > 0)):
            raise ValueError(
                f"The spacing must be {n_axes} positive numbers, for {', '.join('zyx'[-n_axes:])}, "
                f"and not {given}."
            )
        spacing = tuple(sizes[::-1].tolist())
        unit = unit if np.allclose(spacing[:2], (width, height), rtol=1e-4, atol=0) else PIXEL
    elif n_axes == 3 and z_step is None:
        notes.append(NO_Z_STEP)
    if n_axes == 3 and stack.shape[-1] in (3, 4):
        notes.append(NARROW.format(stack.shape[-1]))
    return {
        "size": stack.picture_size,
        "spacing": None if unit == PIXEL and set(spacing) == {1} else spacing,
        "unit": unit,
        "times": None if file is None else file.times,
        "beats": None if file is None else file.beats,
        "labels_mark": stack.mark,
        "notes": tuple(notes),
    }


def _within(detections: Detections, region: Any) -> Detections:
    """Those whose centre lies in the (H, W) or (F, H, W) region."""
    x, y = np.rint(detections.position[:, :2]).astype(int).T
    if region.ndim == 2:
        return detections.select(region[y, x])
    inside = np.zeros(len(detections), bool)
    for frame in np.unique(detections.frame).tolist():
        rows = detections.rows_at(frame)
        inside[rows] = region[frame][y[rows], x[rows]]
    return detections.select(inside)


def _result_of(linked: Linked, stack: LabelStack, settings: MotionSettings) -> MotionResult:
    """Each object has one track, through its centres. Its outlines count as painted, which protects them."""
    outlines = replace(linked.outlines, painted=~linked.outlines.inferred)
    objects = from_outlines(outlines.select(outlines.painted))
    labels, firsts, lengths = np.unique(objects.motion, return_index=True, return_counts=True)
    points = objects.position.astype(np.float32)
    origin = None if stack.path is None else Origin(stack.path)
    return MotionResult(
        Trajectories(offsets_of(lengths), objects.frame, points, len(stack), origin=origin),
        labels,
        np.minimum.reduceat(objects.confidence, firsts),
        np.zeros(len(labels), bool),
        settings,
        scene="still",
        found_by="labels",
        outlines=outlines,
        divisions=divisions_of(linked.parents, outlines),
    )
