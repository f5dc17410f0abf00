"""Each way of finding objects, run on some stretches of a clip."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from napari_gops.detection.background.assembly import at_full_size
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.background.scan import BackgroundDetector
from napari_gops.detection.choice.stretches import Stretches
from napari_gops.detection.detector import Detector, identify
from napari_gops.detection.single_frames import SingleFrameDetector
from napari_gops.detection.spots.finder import SpotFinder
from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Size
from napari_gops.motion.journal import NO_JOURNAL
from napari_gops.motion.masks.from_tracks import Masks
from napari_gops.motion.segmentation import segment
from napari_gops.motion.settings import MotionSettings
from napari_gops.motion.tracking.tracker import track
from napari_gops.objects.outlines import Outline, Outlines
from napari_gops.progress import Progress

TRACKED = 12  # frames; in fewer, a slow body hardly departs from the background


class Trial:
    """Each method gives outlines at full size, whose labels hold within one stretch."""

    def __init__(
        self, stretches: Stretches, region: np.ndarray | None, parameters: StillParameters, progress: Progress
    ) -> None:
        self._stretches = stretches
        self._region = region
        self._parameters = parameters
        self._progress = progress.unheard()

    def by_background(self, sampled: SampledScene) -> Outlines:
        parts = []
        for span in self._stretches.spans:
            own = sampled._replace(span=span)
            detector = BackgroundDetector(self._stretches, own, self._region, self._parameters, NO_JOURNAL)
            detector.traits = detector.traits._replace(sees_resting=True)  # any object may rest for so long
            parts.append(self._linked(detector, sampled.view.size))
        return Outlines.joined(parts)

    def by_spots(self, finder: SpotFinder) -> Outlines:
        patch = self._parameters.patch
        parts = []
        for span in self._stretches.spans:
            detector = SingleFrameDetector(self._stretches, span, finder, self._region, patch, NO_JOURNAL)
            parts.append(self._linked(detector, finder.size))
        return Outlines.joined(parts)

    def by_tracks(self, settings: MotionSettings, within: range) -> Outlines | None:
        """None if no feature can be followed."""
        plain = MotionSettings(scene="still", sensitivity=settings.sensitivity)
        parts = []
        for span in self._stretches.spans:
            first = max(min(span[0], within.stop - TRACKED), within.start)
            last = min(first + TRACKED, within.stop) - 1
            tracker = settings.tracker.model_copy(update={"first_frame": first, "last_frame": last})
            with suppress(ValueError):
                tracks = track(self._stretches, tracker, self._region, self._progress).tracks
                labels = segment(tracks, plain, self._progress)[0].labels
                parts.append(outlines_of(Masks(self._stretches, tracks, labels, self._region), span))
        return Outlines.joined(parts) if parts else None

    def _linked(self, detector: Detector, size: Size) -> Outlines:
        detections = detector.detect(self._progress)
        linking = replace(self._parameters.linking, division_cost=None)
        outlines = identify(detections, detector, None, linking, self._progress).outlines
        return at_full_size(outlines, np.divide(self._stretches.size, size))


def outlines_of(masks: LazyStack, frames: Iterable[int]) -> Outlines:
    rows = []
    for frame in frames:
        mask = masks[frame]
        rows += [
            Outline.from_mask(frame, label, mask == label) for label in np.unique(mask[mask > 0]).tolist()
        ]
    return Outlines.of(rows)
