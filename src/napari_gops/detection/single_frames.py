"""The one pass over the frames with a finder that looks at each of them alone."""

from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Protocol

import numpy as np

from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.evidence import Checkpoint, Scan
from napari_gops.detection.background.features import ForegroundTracker, TrackerState
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.scan_log import ScanLog, Scanned
from napari_gops.detection.sightings import Sighting
from napari_gops.motion.frames import Frames, Size
from napari_gops.motion.journal import WINDOW, Journal
from napari_gops.motion.region import allowed_at
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.progress import Progress
from napari_gops.threads import made_ahead, on_all_cores

BATCH = 8  # frames that the cores share


class FrameFinder(Protocol):
    size: Size
    """Of the pictures that it takes."""
    width: float
    """Of the usual object in those."""

    def look(self, frame: int, picture: np.ndarray, allowed: np.ndarray | None) -> Sighting:
        """What an RGB picture shows, with its centre where that is `allowed`. Several threads may call it."""


class SingleFrameDetector:
    """Gives the detections and the features on them, in the pixels of its finder's pictures."""

    traits = Traits(merges=False, sees_resting=True, is_exact=False, is_scored=True)
    field_of_view: FieldOfView
    scanned: Scanned
    """What was found in the frames that were read."""
    bad_frames: np.ndarray
    """Those that are blank."""

    def __init__(
        self,
        frames: Frames,
        span: range,
        finder: FrameFinder,
        region: np.ndarray | None,
        patch: int,
        journal: Journal,
    ) -> None:
        """The `patch` is that of the features."""
        self.frames = frames
        self._span = span
        self._finder = finder
        self._region = region
        self._patch = patch
        self._journal = journal

    @property
    def size(self) -> Size:
        return self._finder.size

    def detect(self, progress: Progress) -> Detections:
        return self.read(progress.before(lambda scanned, _: scanned.everything())).everything()

    def read(self, progress: Progress) -> Scanned:
        """As `detect`, without taking all detections into memory."""
        log = ScanLog(self._span, self._journal, "sightings")
        state = TrackerState.fresh()
        for checkpoint, _ in log.resume():
            state = checkpoint.tracker
        tracker = ForegroundTracker(self._finder.size, self._finder.width, self._patch, state)
        with closing(made_ahead(self._sightings(self._span[log.n_frames :]), 2)) as batches:
            for batch in batches:
                progress.report("Finding objects", log.n_frames, len(self._span))
                log.add(_tracked(batch, tracker, log.n_blobs))
                if log.n_frames % WINDOW == 0:
                    log.keep(Checkpoint(log.end_window(), np.empty(0), tracker.state))
                if progress.is_finishing:
                    break
                progress.offer(lambda: self._take(log.so_far()))
        return self._take(log.so_far())

    def _take(self, scanned: Scanned) -> Scanned:
        self.scanned = scanned
        self.bad_frames = scanned.span.start + np.flatnonzero(scanned.gains == 0)
        self.field_of_view = FieldOfView(scanned.span, self._finder.size)
        return scanned

    def _sightings(self, span: range) -> Generator[list[Sighting], None, None]:
        size = self._finder.size

        def look(frame: int, picture: np.ndarray) -> Sighting:
            allowed = None if self._region is None else allowed_at(self._region, frame, size)
            return self._finder.look(frame, picture, allowed)

        with closing(self.frames.stream(span.start, span.stop, size)) as stream:
            for first in span[::BATCH]:
                yield on_all_cores(look, range(first, first + BATCH), list(islice(stream, BATCH)))


def _tracked(batch: list[Sighting], tracker: ForegroundTracker, n_before: int) -> Scan:
    detections = Detections.joined([each.detections for each in batch])
    firsts = np.cumsum([0, *(len(each.detections) for each in batch)])
    runs = [
        (np.full(len(own.length), frame), own.start[:, 1], own.start[:, 0], own.length, own.region + first)
        for frame, (own, first) in enumerate(zip((each.runs for each in batch), firsts, strict=False))
    ]
    found = Foreground(*map(np.concatenate, zip(*runs, strict=True)))
    colours = np.concatenate([each.colours for each in batch])
    means = np.concatenate([each.mean_colours() for each in batch])
    features = tracker.advance(found._replace(blob=found.blob + n_before), colours, len(batch))
    gains = np.array([not each.is_blank for each in batch], float)
    return Scan(detections, means, features, np.array([AT_REST] * len(batch)), gains)
