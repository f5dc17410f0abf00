"""The one pass over the frames with a finder that looks at each of them alone."""

from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Protocol

import numpy as np

from napari_gops.detection.background import assembly
from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.evidence import Checkpoint, Scan
from napari_gops.detection.background.features import ForegroundTracker, TrackerState
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.segmentation import Found
from napari_gops.detection.sightings import Sighting
from napari_gops.linking.assembly import Linked
from napari_gops.motion.frames import Frames, Size
from napari_gops.motion.journal import WINDOW, Journal
from napari_gops.motion.region import allowed_at
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.labelling import Labelling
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
    scan: Scan
    """What was found in the frames that were read. A blank one has a gain of 0."""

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
        self._frames = frames
        self._span = span
        self._finder = finder
        self._region = region
        self._patch = patch
        self._journal = journal

    def detect(self, progress: Progress) -> Detections:
        windows: list[Scan] = []
        parts: list[Scan] = []
        state = TrackerState.fresh()
        for arrays in self._journal.kept("sightings"):
            window, _, state = Checkpoint.from_arrays(arrays)
            windows.append(window)
        n_found = sum(len(window.blobs) for window in windows)
        tracker = ForegroundTracker(self._finder.size, self._finder.width, self._patch, state)
        done = len(windows) * WINDOW
        with closing(made_ahead(self._sightings(self._span[done:]), 2)) as batches:
            for batch in batches:
                progress.report("Finding objects", done, len(self._span))
                parts.append(_tracked(batch, tracker, n_found))
                n_found += len(parts[-1].blobs)
                done += len(batch)
                if done % WINDOW == 0:
                    windows.append(Scan.joined(parts))
                    parts.clear()
                    self._journal.keep(
                        "sightings", Checkpoint(windows[-1], np.empty(0), tracker.state).arrays()
                    )
                if progress.is_finishing:
                    break
                progress.offer(lambda: self._take(Scan.joined(windows + parts)))
        return self._take(Scan.joined(windows + parts))

    def found(self, linked: Linked) -> Found:
        """At full size, from its detections once they are linked."""
        span = self.field_of_view.span
        enlargement = np.divide(self._frames.size, self._finder.size)
        outlines, tracks, labels = assembly.outlines_and_tracks(
            linked, self.scan, enlargement, len(self._frames)
        )
        labelling = Labelling(labels, assembly.track_confidence(tracks, labels, outlines))
        blank = span.start + np.flatnonzero(self.scan.gains == 0)
        return Found(tracks, labelling, outlines, linked.parents, linked.notes, span[-1], blank, None)

    def _take(self, scan: Scan) -> Detections:
        self.scan = scan
        self.field_of_view = FieldOfView(self._span[: len(scan.gains)], self._finder.size)
        return scan.blobs

    def _sightings(self, span: range) -> Generator[list[Sighting], None, None]:
        size = self._finder.size

        def look(frame: int, picture: np.ndarray) -> Sighting:
            allowed = None if self._region is None else allowed_at(self._region, frame, size)
            return self._finder.look(frame, picture, allowed)

        with closing(self._frames.stream(span.start, span.stop, size)) as stream:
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
