"""What some stretches of a clip show, whichever way its objects are found. Each is worked out on demand."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from napari_gops.detection.background.assembly import at_full_size
from napari_gops.detection.background.views import ViewParameters
from napari_gops.detection.choice.change import Changes
from napari_gops.detection.choice.merit import Merit
from napari_gops.detection.choice.stretches import Stretches, spread_over
from napari_gops.detection.choice.travel import PLAIN, streams_past
from napari_gops.detection.sightings import Sighting
from napari_gops.detection.spots.finder import EVEN, SpotFinder
from napari_gops.detection.spots.model import FINEST, SpotModel, SpotParameters, fit_spots, model_for
from napari_gops.detection.spots.plausibility import roundness, stand_out
from napari_gops.detection.spots.response import shade_of
from napari_gops.motion.frames import Frames, Size, fit_within
from napari_gops.motion.region import allowed_at
from napari_gops.objects.detections import Detections
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress
from napari_gops.threads import on_all_cores

FAINT = 0.15  # of their contrast, as a strength; a disc has 0.4
ALIKE = 0.7  # the least ratio of areas, of lengths and of contrasts between things of one kind


class Survey:
    def __init__(
        self,
        frames: Frames,
        span: range,
        working_size: int,
        region: np.ndarray | None,
        progress: Progress,
        in_arenas: bool = False,
    ) -> None:
        self.frames = frames
        self.span = span
        self.region = region
        self.size = fit_within(frames.size, working_size)
        """At which change is measured."""
        self._finest = fit_within(frames.size, max(working_size, ViewParameters.sides[1]))
        self._progress = progress
        self._in_arenas = in_arenas
        self._sightings: dict[tuple[SpotModel, int], Sighting] = {}

    def expect_stretches(self) -> None:
        """Before the clip is sampled, which in a video with few key frames decodes them anyway."""
        self.frames.expect(chain(*spread_over(self.span, self.frames)))

    @cached_property
    def stretches(self) -> Stretches:
        return Stretches.read(self.frames, spread_over(self.span, self.frames), self._finest, self._progress)

    @cached_property
    def changes(self) -> Changes:
        return Changes.of(self.stretches, self.size, self.region)

    @cached_property
    def scenery_streams(self) -> bool:
        """Whether it streams past in at least half of the stretches."""
        size = self._finest
        votes = on_all_cores(
            lambda span: streams_past([*self.stretches.stream_grey(span.start, span.stop, size)]),
            self.stretches.spans,
        )
        return 2 * sum(votes) >= len(votes)

    @cached_property
    def finder(self) -> SpotFinder | None:
        """None if no spot rises above the noise."""
        self._progress.check()
        greys = [self._shade(frame, self._finest) for frame in self._firsts]
        allowed = [self._allowed(frame, self._finest) for frame in self._firsts]
        parameters = SpotParameters()
        finders = [SpotFinder(model, parameters) for model in fit_spots(greys, allowed, parameters)]
        if len(finders) < 2:
            return next(iter(finders), None)
        return max(finders, key=lambda finder: roundness(self._all_of(finder)))

    @cached_property
    def spots(self) -> Detections | None:
        """In the first frame of each stretch, faint ones too, at full size. None unless they stand out."""
        if (finder := self.finder) is None:
            return None

        def look(frame: int) -> tuple[Sighting, bool]:
            seen = self._look(finder, frame)
            grey = self._shade(frame, finder.size)
            return seen, stand_out(seen, grey, finder.width, self._allowed(frame, finder.size))

        sightings, votes = zip(*on_all_cores(look, self._firsts), strict=True)
        if 2 * sum(votes) < len(votes):
            return None
        spots = Detections.joined([seen.detections for seen in sightings])
        return at_full_size(spots, np.divide(self.frames.size, finder.size))

    @cached_property
    def clear_spots(self) -> Detections | None:
        return None if self.spots is None else self.spots.select(self.spots.score >= EVEN)

    @cached_property
    def ground(self) -> float:
        """The usual shade of the picture."""
        return float(np.median(self._shade(self._firsts[0], self.size)))

    def spots_sized_like(self, outlines: Outlines) -> Detections | None:
        """In the first frames, of about the size and contrast of these objects. None on a busy ground."""
        greys = [self._shade(frame, self._finest) for frame in self._firsts]
        zoom = self._finest[0] / self.frames.size[0]
        x, y = (outlines.position * zoom).astype(int).clip(0, np.subtract(self._finest, 1)).T
        shades = np.array(greys)[np.searchsorted(self._firsts, outlines.frame), y, x]
        contrast = float(np.median(shades)) - self.ground
        if np.median(np.abs(greys[0][::4, ::4] - self.ground)) >= PLAIN * abs(contrast):
            return None
        sigma = max(zoom * np.sqrt(np.median(outlines.area) / (2 * np.pi)), FINEST)
        model = model_for(greys, 1 if contrast > 0 else -1, sigma, SpotParameters())
        finder = SpotFinder(model._replace(threshold=FAINT * abs(contrast)), SpotParameters())
        return at_full_size(self._all_of(finder), np.divide(self.frames.size, finder.size))

    def look_like(self, spots: Detections, models: np.ndarray) -> np.ndarray:
        """Which of these spots have about the usual area, length and contrast of the rows `models`."""
        length = np.sqrt(np.linalg.eigvalsh(spots.covariance)[:, 1])
        looks = np.c_[spots.area, length, np.abs(spots.brightness[:, 0] - self.ground) + 1]
        return np.all(np.abs(np.log(looks / np.median(looks[models], axis=0))) < -np.log(ALIKE), axis=1)

    @property
    def has_depth(self) -> bool:
        """Whether things may come nearer, which they do not on the plain ground of a slide or an arena."""
        return not self._in_arenas and self.changes.has_scenery and self.spots is None

    def merit_of(self, outlines: Outlines, spans: Sequence[range] | None = None) -> Merit:
        """Of the outlines in the stretches, or in other `spans` that hold each stretch's first two frames."""
        return Merit.of(
            outlines, spans or self.stretches.spans, self.changes, self.frames.size, self.has_depth
        )

    def in_first_frames(self, outlines: Outlines) -> Outlines:
        """Those that the `spots` can be compared with."""
        return outlines.select(np.isin(outlines.frame, self._firsts) & ~outlines.inferred)

    @property
    def _firsts(self) -> list[int]:
        return [span[0] for span in self.stretches.spans]

    def _shade(self, frame: int, size: Size) -> np.ndarray:
        return shade_of(self.stretches.colour(frame, size))

    def _all_of(self, finder: SpotFinder) -> Detections:
        return Detections.joined(on_all_cores(lambda at: self._look(finder, at).detections, self._firsts))

    def _look(self, finder: SpotFinder, frame: int) -> Sighting:
        key = finder.model, frame
        if key not in self._sightings:
            picture = self.stretches.colour(frame, finder.size)
            self._sightings[key] = finder.look(frame, picture, self._allowed(frame, finder.size))
        return self._sightings[key]

    def _allowed(self, frame: int, size: Size) -> np.ndarray:
        return np.ones(size[::-1], np.uint8) if self.region is None else allowed_at(self.region, frame, size)
