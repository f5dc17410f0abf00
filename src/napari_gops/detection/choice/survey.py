"""What some stretches of a clip show, whichever way its objects are found. Each is worked out on demand."""

from functools import cached_property

import numpy as np

from napari_gops.detection.background.assembly import at_full_size
from napari_gops.detection.background.sampling import SamplingParameters
from napari_gops.detection.choice.change import Changes
from napari_gops.detection.choice.merit import Merit
from napari_gops.detection.choice.stretches import Stretches
from napari_gops.detection.sightings import Sighting
from napari_gops.detection.spots.finder import EVEN, SpotFinder
from napari_gops.detection.spots.model import SpotParameters, fit_spots
from napari_gops.detection.spots.plausibility import roundness, stand_out
from napari_gops.motion.frames import Frames, Size, fit_within
from napari_gops.motion.region import allowed_at
from napari_gops.objects.detections import Detections
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress
from napari_gops.threads import on_all_cores

ALIKE = 0.6  # the least ratio of areas, of lengths and of contrasts between things of one kind


class Survey:
    def __init__(
        self, frames: Frames, span: range, working_size: int, region: np.ndarray | None, progress: Progress
    ) -> None:
        self.frames = frames
        self.span = span
        self.region = region
        self.size = fit_within(frames.size, working_size)
        """At which change is measured."""
        self._finest = fit_within(frames.size, max(working_size, SamplingParameters.sides[1]))
        self._progress = progress

    @cached_property
    def stretches(self) -> Stretches:
        return Stretches.read(self.frames, self.span, self._finest, self._progress)

    @cached_property
    def changes(self) -> Changes:
        return Changes.of(self.stretches, self.size, self.region)

    @cached_property
    def finder(self) -> SpotFinder | None:
        """None if no spot rises above the noise."""
        self._progress.check()
        greys = [self.stretches.grey(frame, self._finest) for frame in self._firsts]
        allowed = [self._allowed(frame, self._finest) for frame in self._firsts]
        parameters = SpotParameters()
        finders = [SpotFinder(model, parameters) for model in fit_spots(greys, allowed, parameters)]
        if len(finders) < 2:
            return next(iter(finders), None)
        seen = [
            Detections.joined([self._look(each, frame).detections for frame in self._firsts])
            for each in finders
        ]
        return finders[int(np.argmax([*map(roundness, seen)]))]

    @cached_property
    def spots(self) -> Detections | None:
        """In the first frame of each stretch, faint ones too, at full size. None unless they stand out."""
        if (finder := self.finder) is None:
            return None

        def look(frame: int) -> tuple[Sighting, bool]:
            seen = self._look(finder, frame)
            grey = self.stretches.grey(frame, finder.size)
            return seen, stand_out(seen, grey, finder.width, self._allowed(frame, finder.size))

        sightings, votes = zip(*on_all_cores(look, self._firsts), strict=True)
        if 2 * sum(votes) < len(votes):
            return None
        spots = Detections.joined([seen.detections for seen in sightings])
        return at_full_size(spots, np.divide(self.frames.size, finder.size))

    @property
    def clear_spots(self) -> Detections | None:
        return None if self.spots is None else self.spots.select(self.spots.score >= EVEN)

    def look_like(self, spots: Detections, models: np.ndarray) -> np.ndarray:
        """Which of these spots have about the usual area, length and contrast of the rows `models`."""
        ground = np.median(self.stretches.grey(self._firsts[0], self.size))
        length = (spots.box[:, 2:] - spots.box[:, :2]).max(1)
        looks = np.c_[spots.area, length, np.abs(spots.brightness[:, 0] - ground) + 1]
        return np.all(np.abs(np.log(looks / np.median(looks[models], axis=0))) < -np.log(ALIKE), axis=1)

    def merit_of(self, outlines: Outlines) -> Merit:
        return Merit.of(outlines, self.stretches.spans, self.changes, self.frames.size)

    def in_first_frames(self, outlines: Outlines) -> Outlines:
        """Those that the `spots` can be compared with."""
        return outlines.select(np.isin(outlines.frame, self._firsts) & ~outlines.inferred)

    @property
    def _firsts(self) -> list[int]:
        return [span[0] for span in self.stretches.spans]

    def _look(self, finder: SpotFinder, frame: int) -> Sighting:
        return finder.look(
            frame, self.stretches.colour(frame, finder.size), self._allowed(frame, finder.size)
        )

    def _allowed(self, frame: int, size: Size) -> np.ndarray:
        return np.ones(size[::-1], np.uint8) if self.region is None else allowed_at(self.region, frame, size)
