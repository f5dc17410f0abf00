"""A still scene from end to end: model the background, subtract it, and link what stands out."""

import numpy as np

from napari_gops.detection.background import assembly, notes
from napari_gops.detection.background.batches import BATCH
from napari_gops.detection.background.finishing import Found, find_objects
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import SampledScene, sample_scene
from napari_gops.detection.background.scan import BackgroundDetector
from napari_gops.detection.background.scan_log import Scanned
from napari_gops.motion.arenas import layout_of
from napari_gops.motion.frames import Frames
from napari_gops.motion.journal import NO_JOURNAL, Journal
from napari_gops.motion.settings import MotionSettings
from napari_gops.objects.layout import Layout
from napari_gops.progress import Progress


class Subtraction:
    """The two steps for one clip. Objects are numbered from 2 as they appear."""

    def __init__(
        self, frames: Frames, settings: MotionSettings, region: np.ndarray | None, parameters: StillParameters
    ) -> None:
        self._frames = frames
        self._settings = settings
        self._region = region
        self._parameters = parameters
        self._span = settings.tracker.frames_of(len(frames))
        self._layout = layout_of(settings, frames.size)

    def sample(self, span: range, progress: Progress) -> SampledScene:
        """The background model, from the frames that are segmented or from some wider `span`."""
        size = self._settings.tracker.working_size
        early = progress.before(self._opening)
        rules = self._parameters.sampling
        sampled = sample_scene(self._frames, span, size, self._region, rules, early, self._layout)
        early.offer(lambda: sampled)
        return sampled

    def segment(self, sampled: SampledScene, journal: Journal, progress: Progress) -> Found:
        return self._segmented(sampled._replace(span=self._span), journal, progress)

    def _opening(self, hasty: SampledScene, progress: Progress) -> Found:
        """The first frames, to be shown while slow sampling and choosing go on."""
        if hasty.sizes is None:
            raise ValueError("The first frames show no objects.")
        return self._segmented(hasty._replace(span=self._span[:BATCH]), NO_JOURNAL, progress)

    def _segmented(self, sampled: SampledScene, journal: Journal, progress: Progress) -> Found:
        region = self._region
        if self._layout is not None and sampled.drifts:  # the arenas leave their places in the picture
            region = self._settings.region.mask(len(self._frames)) if self._settings.region else None
        detector = BackgroundDetector(self._frames, sampled, region, self._parameters, journal)

        def finish(scanned: Scanned, progress: Progress) -> Found:
            return _found(scanned, detector, self._settings.n_objects, self._layout, progress)

        return finish(detector.read(progress.before(finish)), progress)


def _found(
    scanned: Scanned,
    detector: BackgroundDetector,
    n_objects: int | None,
    layout: Layout | None,
    progress: Progress,
) -> Found:
    if layout is not None:
        layout = layout.resized(detector.sampled.view.size)
        if scanned.floor is not None:
            layout = layout.moved(np.linalg.inv(scanned.floor.poses[0])[:2], scanned.floor.size)
    corners = assembly.Corners(detector)
    found = find_objects(detector, n_objects, layout, detector.parameters.linking, progress, corners)
    read = detector.sampled._replace(span=scanned.span)
    said = notes.of_scan(scanned, read, detector.bad_frames, detector.flooded_frames) + found.notes
    if not read.has_landmarks:
        return found._replace(notes=said)
    cameras = assembly.cameras_at_full_size(scanned.cameras, read, detector.frames)
    return found._replace(notes=said, cameras=cameras)
