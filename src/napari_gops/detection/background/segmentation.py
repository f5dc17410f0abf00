"""A still scene from end to end: model the background, subtract it, and link what stands out."""

from typing import NamedTuple

import numpy as np

from napari_gops.detection.background import assembly, notes
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import SampledScene, sample_scene
from napari_gops.detection.background.scan import BATCH, BackgroundDetector
from napari_gops.detection.detector import identify
from napari_gops.motion.frames import Frames
from napari_gops.motion.journal import NO_JOURNAL, Journal
from napari_gops.motion.region import check_region
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.detections import Detections
from napari_gops.objects.labelling import BACKGROUND, Labelling
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.threads import on_one_blas_thread

FEWEST_PIXELS = 5  # fewer show no scene, and OpenCV misreads a lone pixel as a scalar of four values


class Found(NamedTuple):
    tracks: Trajectories
    labelling: Labelling
    outlines: Outlines
    parents: dict[int, int]
    notes: list[str]
    last_frame: int
    """Index of the last frame that was read."""
    bad_frames: np.ndarray
    """Frames that show nothing of the scene, in which no object was looked for."""
    cameras: np.ndarray | None
    """(F, 2, 3) from the background model to each frame, if the scenery has corners that show it."""


@on_one_blas_thread
def segment_still(
    frames: Frames,
    settings: MotionSettings,
    region: np.ndarray | None,
    parameters: StillParameters,
    progress: Progress,
    wider: range | None = None,
    journal: Journal = NO_JOURNAL,
) -> Found | None:
    """Objects are numbered from 2 as they appear. None if no background model explains the frames.

    The model comes from the frames that are segmented, or from some `wider` ones.
    """
    span = settings.tracker.frames_of(len(frames))
    parameters = parameters.with_settings(settings)
    check_region(region, frames)
    if np.prod(frames.size) < FEWEST_PIXELS:
        return None
    n_objects = None if settings.n_motions is None else settings.n_motions - 1

    def segmented(sampled: SampledScene, journal: Journal, progress: Progress) -> Found:
        detector = BackgroundDetector(frames, sampled, region, parameters, journal)

        def finish(detections: Detections, progress: Progress) -> Found:
            return _found(detections, detector, n_objects, progress)

        return finish(detector.detect(progress.before(finish)), progress)

    def opening(hasty: SampledScene, progress: Progress) -> Found:
        """The first frames, to be shown while slow sampling goes on."""
        if hasty.sizes is None:
            raise ValueError("The first frames show no objects.")
        return segmented(hasty._replace(span=span[:BATCH]), NO_JOURNAL, progress)

    size = settings.tracker.working_size
    sampled = sample_scene(frames, wider or span, size, region, parameters.sampling, progress.before(opening))
    return segmented(sampled._replace(span=span), journal, progress)


def _found(
    detections: Detections, detector: BackgroundDetector, n_objects: int | None, progress: Progress
) -> Found:
    linked = identify(detections, detector, n_objects, detector.parameters.linking, progress)
    frames = detector.frames
    scanned = detector.scan
    read = detector.sampled._replace(span=detector.field_of_view.span)
    enlargement = np.divide(frames.size, read.view.size)
    outlines, tracks, labels = assembly.outlines_and_tracks(linked, scanned, enlargement, len(frames))
    said = notes.of_scan(scanned, read, detector.bad_frames, detector.flooded_frames) + linked.notes
    if not len(outlines) and n_objects != 0:
        said.append(notes.NOTHING_MOVES)
    corners = assembly.corner_tracks(scanned.cameras, read, outlines, detector)
    tracks = assembly.joined_tracks(corners, tracks)
    labels = np.r_[np.full(len(corners), BACKGROUND), labels].astype(np.int32)
    labelling = Labelling(labels, assembly.track_confidence(tracks, labels, outlines))
    cameras = assembly.cameras_at_full_size(scanned.cameras, read, frames) if read.has_landmarks else None
    return Found(
        tracks, labelling, outlines, linked.parents, said, read.span[-1], detector.bad_frames, cameras
    )
