"""Choose how a clip's objects are found, by trying each way on a few stretches of it."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property

import numpy as np
import shapely

from napari_gops.detection.background.drift import AT_REST, DriftParameters, Landmarks
from napari_gops.detection.background.model import TEXTURE
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.choice.merit import Merit, are_whole, shared_rows
from napari_gops.detection.choice.stretches import LENGTH, STAGE
from napari_gops.detection.choice.survey import Survey
from napari_gops.detection.choice.travel import streams_past
from napari_gops.detection.choice.trial import Trial
from napari_gops.motion.settings import FoundBy, MotionSettings, Scene
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress

SWEPT = 0.6  # of the picture; where more changes as the scenery shifts, no background model can hold
FLOODED = 2 / 3  # of the picture; blobs that cover more are scenery that has moved
CROWD = 10  # spots on a plain ground, from which what seemed to be scenery is only they
ASTIR = 0.25  # of such a crowd; if so many stir, those like them that rest are objects too
HOLDS = 0.75  # of the change between stretches, which the objects of a still scene explain
TELLING = 0.4  # of that change, the least that spots explain if they are what moves
AGREED = 0.9  # the share of the objects that two methods have in common, from which they see the same
CLEAN = 0.75  # the merit from which subtraction leaves the same objects nothing to gain as spots
ADEQUATE = 0.4  # the merit from which feature tracks are not tried
BLENDING = 0.2  # of the objects' contrast; on ground with more texture, parts of them match it
LOOMING = 0.5  # of the picture; objects that take up more seldom bare their ground, and carry many features
MORE = 1.25  # times as many objects as another method sees, which is more than chance
FAR_SMALLER = 3  # times less area than a spot has
SLIVER = 0.5  # of a spot's contrast, which a shift by less than a pixel does not reach
THRONG = 25  # spots, from which subtraction's blobs are often several objects each
# The factors on its rival's merit that a method must pass. In a throng, spots part what touches, which the
# merit hardly sees. Among a few, subtraction tells more in contacts. Feature tracks give coarse outlines.
LEAD_IF_WANTED = 0.9
LEAD_IF_UNSTEADY = 0.7  # for tracks, where large bodies hide a ground that also shifts
LEAD_OF_SPOTS = 1.05
LEAD_OF_TRACKS = 1.3


class Chooser:
    """It makes only the trials that can change its choice."""

    def __init__(
        self,
        survey: Survey,
        sample: Callable[[], SampledScene],
        settings: MotionSettings,
        parameters: StillParameters,
        progress: Progress,
    ) -> None:
        """`sample` gives the background model."""
        self._survey = survey
        self._sample = sample
        self._settings = settings
        self._parameters = parameters
        self._progress = progress

    def choose(self) -> FoundBy:
        """The same for the scenes "auto" and "still", unless the camera moves."""
        if self._settings.find_by != "auto":
            return self._settings.find_by
        if self._settings.arenas:  # feature tracks know no walls
            return self._best_still[0] if self._may_be_spots() else "background"
        if not self._opens_moving():
            _ = self.sampled  # first, since it shows outlines while a long clip is sampled
        if self.camera_moves:
            return "feature tracks" if self._settings.scene == "auto" else self._best_still[0]
        return "feature tracks" if self._tracks_do_better() else self._best_still[0]

    @property
    def scene(self) -> Scene | None:
        """None if only tracks through the whole clip can tell."""
        if self.camera_moves:
            return "moving"
        changes = self._survey.changes
        return "still" if changes.scenery_rests or not changes.has_scenery else None

    @cached_property
    def sampled(self) -> SampledScene:
        self._survey.expect_stretches()
        return self._sample()

    @cached_property
    def camera_moves(self) -> bool:
        """Whether the scenery changes by more than the objects of a still scene explain."""
        if self._settings.arenas and self.sampled.fills_arenas and not self._scenery_moves:
            return False
        if self._scenery_moves and self._is_swept():
            return True
        found_by, merit = self._best_still
        is_flooded = found_by == "background" and merit.coverage > FLOODED
        is_unexplained = self._scenery_moves and merit.explained_later < HOLDS
        return is_unexplained or (is_flooded and not self._survey.changes.scenery_rests)

    def _is_swept(self) -> bool:
        """Whether the change is so plainly the scenery's that no still method need be tried."""
        changes = self._survey.changes
        return changes.share > SWEPT or (changes.gathered < HOLDS and self._survey.scenery_streams)

    def _may_be_spots(self) -> bool:
        """In arenas. The spots may also be the wells themselves, which no object is nearly as large as."""
        if self.sampled.fills_arenas or (spots := self._survey.clear_spots) is None or not len(spots):
            return False
        areas = [shapely.Polygon(polygon).area for polygon in self._settings.arenas.values()]
        return bool(FAR_SMALLER * np.median(spots.area) < np.median(areas))

    @property
    def _scenery_moves(self) -> bool:
        changes = self._survey.changes
        return changes.scenery_moves and self._n_spots < CROWD

    @property
    def _n_spots(self) -> float:
        """In a frame, if they stand out."""
        spots = self._survey.clear_spots
        return 0 if spots is None else len(spots) / len(self._survey.stretches.spans)

    @cached_property
    def _best_still(self) -> tuple[FoundBy, Merit]:
        survey = self._survey
        subtracted = self._trial().by_background(self.sampled)
        plain = survey.merit_of(subtracted)
        if survey.finder is None or not self._n_spots:
            return "background", plain
        is_agreed = self._agreement(subtracted) >= AGREED
        if self._sees_only_traces(plain):
            spotted = survey.merit_of(self._trial().by_spots(survey.finder))
            is_spots = survey.changes.is_quiet or spotted.explained_later > TELLING
            return ("spots", spotted) if is_spots else ("background", plain)
        # Wells cover all that changes, and are steadier than the larvae in them.
        is_contained = plain.total >= ADEQUATE and self._is_far_smaller()
        if is_contained or (is_agreed and plain.total >= CLEAN) or not self._spots_may_add_to(plain):
            return "background", plain
        spotted = survey.merit_of(self._trial().by_spots(survey.finder))
        is_wanted = self._n_spots >= THRONG or self._count_is_theirs()
        lead = LEAD_IF_WANTED if is_wanted and not is_agreed else LEAD_OF_SPOTS
        if (
            spotted.explained_later > TELLING
            and spotted.total * self._share_of_objects() > lead * plain.total
        ):
            return "spots", spotted
        return "background", plain

    def _spots_may_add_to(self, plain: Merit) -> bool:
        """A few must outnumber subtraction's objects, not counting what reaches in, as a sleeve does."""
        survey = self._survey
        n_whole = 0 if survey.clear_spots is None else are_whole(survey.clear_spots, survey.frames.size).sum()
        return self._n_spots >= CROWD or bool(n_whole >= MORE * plain.n_objects * len(survey.stretches.spans))

    def _is_far_smaller(self) -> bool:
        """Whether subtraction's usual object is far smaller than the usual spot."""
        sizes = self.sampled.sizes
        spots = self._survey.clear_spots
        if sizes is None or spots is None:
            return False
        enlargement = np.prod(np.divide(self._survey.frames.size, self.sampled.view.size))
        return bool(FAR_SMALLER * sizes.area * enlargement < np.median(spots.area))

    def _sees_only_traces(self, plain: Merit) -> bool:
        """Whether subtraction sees nothing, or only the faint slivers of spots that barely move."""
        sizes = self.sampled.sizes
        spots = self._survey.clear_spots
        if sizes is None or spots is None:
            return True
        contrast = np.median(np.abs(spots.brightness[:, 0] - self._survey.ground))
        is_faint = sizes.score < SLIVER * contrast
        return bool(
            is_faint
            and self._is_far_smaller()
            and not (plain.total >= CLEAN and 2 * plain.n_objects > self._n_spots)
        )

    def _tracks_do_better(self) -> bool:
        """They tell bodies by their motion, so they see what blends into its ground or never leaves it."""
        found_by, merit = self._best_still
        survey = self._survey
        changes = survey.changes
        sizes = self.sampled.sizes
        texture = self.sampled.model.texture if found_by == "background" else 0
        contrast = max(sizes.score if sizes else 0, TEXTURE)
        # What is fainter than the ground's pattern is that pattern out of register, unless it changes.
        is_swamped = texture > contrast and (
            changes.is_quiet or not (changes.scenery_rests or merit.total >= CLEAN)
        )
        is_in_doubt = merit.total < ADEQUATE or texture > BLENDING * contrast or self._scenery_moves
        if not is_swamped and (changes.is_quiet or not is_in_doubt):
            return False
        is_upright = sizes is not None and sizes.upright
        # Feature tracks join people who walk together, and so look tidier than they are.
        is_followed = min(merit.lasting, merit.explained, merit.explained_later) >= HOLDS
        if is_upright and is_followed and merit.coverage <= LOOMING and not is_swamped:
            return False
        outlines = self._trial().by_tracks(self._settings, survey.span)
        if outlines is None or is_swamped:
            return outlines is not None
        tracked = survey.merit_of(outlines)
        if merit.coverage > LOOMING and not changes.scenery_rests:
            return tracked.total > LEAD_IF_UNSTEADY * merit.total
        sees_more = tracked.n_objects > MORE * merit.n_objects and not is_upright
        is_wanted = sees_more or merit.coverage > LOOMING
        return tracked.total > (LEAD_IF_WANTED if is_wanted else LEAD_OF_TRACKS) * merit.total

    def _share_of_objects(self) -> float:
        """Among the spots, some of which may be marks on the scenery."""
        spots = self._survey.clear_spots
        if spots is None or self._count_is_theirs():
            return 1.0
        stirs = self._survey.changes.stir(spots, self._survey.frames.size)
        if self._n_spots < CROWD or not stirs.any() or self._settings.n_objects:
            return float(stirs.mean())
        is_alike = self._survey.look_like(spots, stirs)
        if self._n_spots >= THRONG and is_alike.mean() > ASTIR:
            return 1.0
        stirs |= is_alike & (stirs.mean() >= ASTIR)
        return float(stirs.mean())

    def _count_is_theirs(self) -> bool:
        """Whether the user's count is that of the spots."""
        wanted = self._settings.n_objects or (self._settings.per_arena or 0) * len(self._settings.arenas)
        return AGREED * max(wanted, self._n_spots) < min(wanted, self._n_spots)

    def _trial(self) -> Trial:
        self._progress.report(STAGE)
        return Trial(self._survey.stretches, self._survey.region, self._parameters, self._progress)

    def _agreement(self, outlines: Outlines) -> float:
        """The F1 score between the spots and these outlines in the usual stretch, by their places."""
        spots = self._survey.clear_spots
        own = self._survey.in_first_frames(outlines)
        assert spots is not None
        shared = spots.frame[shared_rows(spots, own)]
        either = np.r_[spots.frame, own.frame]
        return float(
            np.median([2 * np.sum(shared == frame) / np.sum(either == frame) for frame in set(either)])
        )

    def _opens_moving(self) -> bool:
        opening = self._survey.span[:LENGTH]
        with closing(
            self._survey.frames.stream_grey(opening.start, opening.stop, self._survey.size)
        ) as stream:
            greys = list(stream)
        camera = Landmarks(greys[0], DriftParameters()).camera(greys[-1])
        return streams_past(greys) if camera is None else camera is not AT_REST
