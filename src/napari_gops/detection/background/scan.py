"""The one pass over the frames, which gives the blobs and the features on them."""

from contextlib import closing

import numpy as np

from napari_gops.detection.background.batches import measured, read_batches
from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.evidence import Checkpoint
from napari_gops.detection.background.features import ForegroundTracker, TrackerState
from napari_gops.detection.background.light import MIN_GAIN
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.background.scan_log import ScanLog, Scanned
from napari_gops.detection.background.settling import on_the_floor, settled, with_floors
from napari_gops.motion.frames import Frames, Size
from napari_gops.motion.journal import WINDOW, Journal
from napari_gops.objects.detections import Detections, FieldOfView, Traits
from napari_gops.objects.sizes import Sizes
from napari_gops.progress import Progress

FLOODED = 0.5  # the share of the picture; objects seldom cover more


class BackgroundDetector:
    """Finds what departs from the background model, in working pixels."""

    traits = Traits(merges=True, sees_resting=False, is_exact=False)
    field_of_view: FieldOfView
    scanned: Scanned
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

    @property
    def size(self) -> Size:
        return self.sampled.view.size

    def detect(self, progress: Progress) -> Detections:
        return self.read(progress.before(lambda scanned, _: scanned.everything())).everything()

    def read(self, progress: Progress) -> Scanned:
        """As `detect`, without taking all detections into memory."""
        sizes = self.sampled.sizes or Sizes.guessed(float(np.median(self.sampled.model.level)))
        sampled = self.sampled._replace(sizes=sizes)
        log = ScanLog(sampled.span, self._journal, "detections")
        scenes = np.array([state.model.picture for state in sampled.states])
        guesses = np.array([AT_REST] * len(scenes))
        state = TrackerState.fresh()
        for checkpoint, arrays in log.resume():
            _, scenes, state = checkpoint
            guesses = arrays["guesses"]
        tracker = ForegroundTracker(sampled.view.size, sizes.width, self.parameters.patch, state)
        unread = sampled.span[log.n_windows * WINDOW :]
        batches = read_batches(self.frames, unread, sampled, scenes, guesses, self.region, self.parameters)
        with closing(batches):
            for batch in batches:
                progress.report("Finding objects", batch.first - sampled.span.start, len(sampled.span))
                log.add(measured(batch, tracker, log.n_blobs))
                if batch.scenes is not None:
                    log.keep(Checkpoint(log.end_window(), batch.scenes, tracker.state), guesses=batch.guesses)
                if progress.is_finishing:
                    break
                progress.offer(lambda: self._take(log.so_far()))
        return self._take(log.so_far())

    def _take(self, scanned: Scanned) -> Scanned:
        """Keep what has been read, less the frames that show nothing of the scene."""
        span = scanned.span
        scanned = settled(with_floors(scanned, self.sampled.states), self.size)
        is_blank = scanned.gains <= MIN_GAIN
        is_flooded = (scanned.covered / np.prod(self.size) > FLOODED) & ~scanned.is_left_out & ~is_blank
        is_usual = 2 * is_flooded.sum() >= len(span) - is_blank.sum()
        is_bad = is_blank | (is_flooded & ~is_usual)
        self.flooded_frames = span.start + np.flatnonzero(is_flooded & is_usual)
        self.bad_frames = span.start + np.flatnonzero(is_bad)
        self.scanned = on_the_floor(scanned.without_frames(self.bad_frames), self.size)
        (good,) = np.nonzero(~is_bad)
        shown = span[good[0] : good[-1] + 1] if len(good) else None
        size = self.size if self.scanned.floor is None else self.scanned.floor.size
        self.field_of_view = FieldOfView(span, size, shown=shown)
        return self.scanned
