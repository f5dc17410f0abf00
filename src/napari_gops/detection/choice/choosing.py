"""Choose how a clip's objects are found, by trying each way on a few stretches of it."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.choice.change import Changes, camera_between
from napari_gops.detection.choice.merit import Merit
from napari_gops.detection.choice.stretches import LENGTH, Stretches
from napari_gops.detection.choice.trial import Trial
from napari_gops.detection.sightings import Sighting
from napari_gops.detection.spots.finder import EVEN, SpotFinder
from napari_gops.detection.spots.model import SpotParameters, fit_spots
from napari_gops.detection.spots.plausibility import stand_out
from napari_gops.motion.frames import Frames, fit_within
from napari_gops.motion.region import allowed_at
from napari_gops.motion.settings import FoundBy, MotionSettings
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress

SWEPT = 0.6  # of the picture; where more changes as the scenery shifts, no background model can hold
RESTLESS = 0.1  # of the picture; a camera that moves changes more
CROWD = 10  # spots on a plain ground, from which what seemed to be scenery is only they
HOLDS = 0.75  # of the change between stretches, which objects must explain if the scenery is seen to shift
FLOODED = 2 / 3  # of the picture; blobs that cover more are scenery that has moved
TELLING = 0.4  # of the change, which spots must explain if they are what moves
AGREED = 0.9  # the share of the objects that two methods have in common, from which they count as one
CLEAN = 0.75  # the merit from which subtraction leaves spots nothing to gain
ADEQUATE = 0.4  # the merit from which feature tracks are not tried
# The factors on a rival's merit that a method must pass. Spots part what touches and keep what rests, which
# the merit hardly sees. Feature tracks are slow, and their outlines coarse.
LEAD_OF_SPOTS = 0.9
LEAD_IF_AGREED = 1.05
LEAD_OF_TRACKS = 1.3


class Chooser:
    """Each step is taken only when something asks for it."""

    def __init__(
        self,
        frames: Frames,
        span: range,
        settings: MotionSettings,
        region: np.ndarray | None,
        parameters: StillParameters,
        sample: Callable[[], SampledScene],
        progress: Progress,
    ) -> None:
        """`sample` gives the background model."""
        self._frames = frames
        self._span = span
        self._settings = settings
        self._region = region
        self._parameters = parameters
        self._sample = sample
        self._progress = progress
        working_size = settings.tracker.working_size
        self._finest = fit_within(frames.size, max(working_size, parameters.sampling.sides[1]))
        self._size = fit_within(frames.size, working_size)

    def choose(self) -> FoundBy:
        """The same for the scenes "auto" and "still", unless the camera moves."""
        if self._settings.find_by != "auto":
            return self._settings.find_by
        if not self._opens_moving():
            _ = self.sampled  # first, since it shows outlines while a long clip is sampled
        if self.camera_moves:
            return "feature tracks" if self._settings.scene == "auto" else self._best_still[0]
        found_by, merit = self._best_still
        is_in_doubt = self._scenery_moves or (merit.total < ADEQUATE and merit.explained_later < HOLDS)
        if is_in_doubt and self.changes.share > 0 and not self._all_rests:
            tracked = self.merit_of(self._trial.by_tracks(self._settings))
            return "feature tracks" if tracked.total > LEAD_OF_TRACKS * merit.total else found_by
        return found_by

    @cached_property
    def camera_moves(self) -> bool:
        """Whether the scenery changes by more than any objects in a still scene explain."""
        if self._scenery_moves and self.changes.share > SWEPT:
            return True
        found_by, merit = self._best_still
        is_flooded = found_by == "background" and merit.coverage > FLOODED
        return is_flooded or (self._scenery_moves and merit.explained_later < HOLDS)

    @property
    def _scenery_moves(self) -> bool:
        if not self.changes.scenery_moves or self.changes.share < RESTLESS:
            return False
        n_spots = [np.sum(seen.detections.score >= EVEN) for seen in self._sightings]
        return not (self._spots_stand_out and np.median(n_spots) >= CROWD)

    @cached_property
    def sampled(self) -> SampledScene:
        return self._sample()

    @cached_property
    def stretches(self) -> Stretches:
        return Stretches.read(self._frames, self._span, self._finest, self._progress)

    @cached_property
    def changes(self) -> Changes:
        return Changes.of(self.stretches, self._size, self._region)

    @cached_property
    def spots(self) -> SpotFinder | None:
        """None if nothing rises above the noise."""
        self._progress.report("Choosing a method")
        firsts = [span[0] for span in self.stretches.spans]
        greys = [self.stretches.grey(frame, self._finest) for frame in firsts]
        model = fit_spots(greys, [self._allowed(frame, self._finest) for frame in firsts], SpotParameters())
        return None if model is None else SpotFinder(model, SpotParameters())

    def merit_of(self, outlines: Outlines) -> Merit:
        return Merit.of(outlines, self.stretches.spans, self.changes, self._frames.size)

    @cached_property
    def _best_still(self) -> tuple[FoundBy, Merit]:
        self._progress.report("Choosing a method")
        subtracted = self._subtracted
        plain = self.merit_of(subtracted)
        if self.spots is None or not self._spots_stand_out:
            return "background", plain
        # Where both see the same objects, subtraction has the finer outlines and tells more in contacts.
        is_agreed = self._agreement(subtracted) >= AGREED
        if is_agreed and plain.total >= CLEAN:
            return "background", plain
        spotted = self.merit_of(self._trial.by_spots(self.spots))
        lead = LEAD_IF_AGREED if is_agreed else LEAD_OF_SPOTS
        if self._all_rests or (spotted.explained_later > TELLING and spotted.total > lead * plain.total):
            return "spots", spotted
        return "background", plain

    @cached_property
    def _subtracted(self) -> Outlines:
        return self._trial.by_background(self.sampled)

    @property
    def _all_rests(self) -> bool:
        return self.sampled.sizes is None and self._spots_stand_out and self.changes.share == 0

    @property
    def _trial(self) -> Trial:
        return Trial(self.stretches, self._region, self._parameters, self._progress)

    @cached_property
    def _sightings(self) -> list[Sighting]:
        """The spots in the first frame of each stretch."""
        if self.spots is None:
            return []
        size = self.spots.size
        return [
            self.spots.look(span[0], self.stretches.colour(span[0], size), self._allowed(span[0], size))
            for span in self.stretches.spans
        ]

    @cached_property
    def _spots_stand_out(self) -> bool:
        if (spots := self.spots) is None:
            return False
        votes = [
            stand_out(
                seen,
                self.stretches.grey(span[0], spots.size),
                spots.width,
                self._allowed(span[0], spots.size),
            )
            for seen, span in zip(self._sightings, self.stretches.spans, strict=True)
        ]
        return 2 * sum(votes) >= len(votes)

    def _agreement(self, outlines: Outlines) -> float:
        """The F1 score between the spots and these outlines, by their places."""
        assert self.spots is not None
        enlargement = np.divide(self._frames.size, self.spots.size)
        n_shared = n_all = 0
        for seen, span in zip(self._sightings, self.stretches.spans, strict=True):
            spots = (seen.detections.position[seen.detections.score >= EVEN] + 0.5) * enlargement - 0.5
            own = outlines.select(outlines.frame == span[0])
            n_all += len(spots) + len(own)
            if len(spots):
                apart, nearest = KDTree(spots).query(own.position)
                n_shared += len(np.unique(nearest[apart < np.sqrt(own.area)]))
        return 2 * n_shared / max(n_all, 1)

    def _allowed(self, frame: int, size: tuple[int, int]) -> np.ndarray:
        if self._region is None:
            return np.ones(size[::-1], np.uint8)
        return allowed_at(self._region, frame, size)

    def _opens_moving(self) -> bool:
        opening = self._span[:LENGTH]
        with closing(self._frames.stream_grey(opening.start, opening.stop, self._size)) as stream:
            first, *_, last = stream
        camera = camera_between(first, last)
        return camera is not None and camera is not AT_REST
