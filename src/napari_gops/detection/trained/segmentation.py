"""A clip from end to end with a trained model: find the objects in each frame, and link them."""

import numpy as np

from napari_gops.detection.background import assembly
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.segmentation import Found
from napari_gops.detection.background.steadying import steadied
from napari_gops.detection.detector import identify
from napari_gops.detection.trained.finder import FAINTEST, Finder
from napari_gops.detection.trained.scan import NetworkDetector
from napari_gops.motion.frames import Frames
from napari_gops.motion.journal import Journal
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.detections import Detections
from napari_gops.objects.labelling import BACKGROUND, Labelling
from napari_gops.objects.outlines import keys_of
from napari_gops.objects.sizes import Sizes
from napari_gops.progress import Progress
from napari_gops.threads import on_one_blas_thread


@on_one_blas_thread
def segment_trained(
    frames: Frames,
    finder: Finder,
    settings: MotionSettings,
    region: np.ndarray | None,
    progress: Progress,
    journal: Journal,
) -> Found:
    span = settings.tracker.frames_of(len(frames))
    parameters = StillParameters().with_settings(settings)
    n_objects = None if settings.n_motions is None else settings.n_motions - 1
    detector = NetworkDetector(
        frames, span, finder, FAINTEST, region, Sizes.guessed(1), parameters.patch, journal
    )

    def finish(detections: Detections, progress: Progress) -> Found:
        linked = identify(detections, detector, n_objects, parameters.linking, progress)
        scanned = detector.scan
        features = scanned.features
        feature_labels = assembly.feature_labels(features, linked)
        stepping = (feature_labels > BACKGROUND) & np.isfinite(features.step[:, 0])
        keys = keys_of(feature_labels[stepping], detections.frame[features.blob[stepping]])
        outlines = steadied(linked.outlines, keys, features.step[stepping], features.mismatch[stepping])
        enlargement = np.divide(frames.size, detector.field_of_view.size)
        outlines = assembly.at_full_size(outlines, enlargement)
        tracks, labels = assembly.object_tracks(scanned, feature_labels, enlargement, len(frames))
        labelling = Labelling(labels, assembly.track_confidence(tracks, labels, outlines))
        blank = span.start + np.flatnonzero(scanned.gains == 0)
        last = detector.field_of_view.span[-1]
        return Found(tracks, labelling, outlines, linked.parents, linked.notes, last, blank, None)

    return finish(detector.detect(progress.before(finish)), progress)
