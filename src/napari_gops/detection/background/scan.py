"""The one pass over the frames, which gives the blobs and the features on them."""

from contextlib import closing

import numpy as np

from napari_gops.detection.background.batches import measured, read_batches
from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.evidence import Checkpoint, Scan
from napari_gops.detection.background.features import ForegroundTracker, TrackerState
from napari_gops.detection.background.light import MIN_GAIN
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.background.settling import on_the_floor, settled, with_floors
from napari_gops.motion.frames import Frames
from napari_gops.motion.journal import WINDOW, Journal
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.sizes import Sizes
from napari_gops.progress import Progress

FLOODED = 0.5  # the share of the picture; objects seldom cover more


class BackgroundDetector:
    """Finds what departs from the background model, in working pixels."""

    traits = Traits(merges=True, sees_resting=False, is_exact=False)
    field_of_view: FieldOfView
    scan: Scan
    """What was found in the frames that were read, less the bad ones."""
    flooded_frames: np.ndarray
    """Frames in which most of the picture differs from the background model, if they are the usual ones."""
    bad_frames: np.ndarray
    """Frames that are blank, and those that are flooded unless that is how the clip mostly looks."""

    def __init__(
        self,
        frames: Frames,
        sampled: SampledScene,
        region: np.ndarray | None,
        parameters: StillParameters,
        journal: Journal,
    ) -> None:
        self.frames = frames
        self.sampled = sampled
        self.region = region
        self.parameters = parameters
        self._journal = journal

    def detect(self, progress: Progress) -> Detections:
        sizes = self.sampled.sizes or Sizes.guessed(float(np.median(self.sampled.model.level)))
        sampled = self.sampled._replace(sizes=sizes)
        windows: list[Scan] = []
        parts: list[Scan] = []
        scenes = np.array([state.model.picture for state in sampled.states])
        guesses = np.array([AT_REST] * len(scenes))
        state = TrackerState.fresh()
        for arrays in self._journal.kept("detections"):
            window, scenes, state = Checkpoint.from_arrays(arrays)
            guesses = arrays["guesses"]
            windows.append(window)
        n_blobs = sum(len(window.blobs) for window in windows)
        tracker = ForegroundTracker(sampled.view.size, sizes.width, self.parameters.patch, state)
        unread = sampled.span[len(windows) * WINDOW :]
        batches = read_batches(self.frames, unread, sampled, scenes, guesses, self.region, self.parameters)
        with closing(batches):
            for batch in batches:
                progress.report("Finding objects", batch.first - sampled.span.start, len(sampled.span))
                parts.append(measured(batch, tracker, n_blobs))
                n_blobs += batch.foreground.n_blobs
                if batch.scenes is not None:
                    windows.append(Scan.joined(parts))
                    parts.clear()
                    checkpoint = Checkpoint(windows[-1], batch.scenes, tracker.state)
                    self._journal.keep("detections", checkpoint.arrays() | {"guesses": batch.guesses})
                if progress.is_finishing:
                    break
                progress.offer(lambda: self._take(Scan.joined(windows + parts)))
        return self._take(Scan.joined(windows + parts))

    def _take(self, scanned: Scan) -> Detections:
        """Keep what has been read, and return its blobs, as they would lie without any knock."""
        span = self.sampled.span[: len(scanned.cameras)]
        scanned = settled(with_floors(scanned, self.sampled.states), span, self.sampled.view.size)
        covered = np.bincount(scanned.blobs.frame, scanned.blobs.area) / np.prod(self.sampled.view.size)
        blank = span.start + np.flatnonzero(scanned.gains <= MIN_GAIN)
        flooded = np.setdiff1d(np.flatnonzero(covered > FLOODED), blank)
        is_usual = 2 * len(flooded) >= len(span) - len(blank)
        self.flooded_frames = flooded if is_usual else flooded[:0]
        self.bad_frames = blank if is_usual else np.union1d(blank, flooded)
        self.scan = on_the_floor(scanned.without_frames(self.bad_frames), span, self.sampled.view.size)
        good = np.setdiff1d(span, self.bad_frames)
        shown = range(good[0], good[-1] + 1) if len(good) else None
        if self.scan.floor is None:
            self.field_of_view = FieldOfView(span, self.sampled.view.size, shown=shown)
            return self.scan.blobs
        self.field_of_view = FieldOfView(span, self.scan.floor.size, shown=shown)
        return self.scan.floor.placed(self.scan.blobs)
