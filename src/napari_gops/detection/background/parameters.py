"""All that the still scene is tuned by. Lengths, areas and times are shares of what the clip itself shows."""

from dataclasses import dataclass, field, replace
from typing import Self

from napari_gops.detection.background.contacts import ContactParameters
from napari_gops.detection.background.counting import CountingParameters
from napari_gops.detection.background.reidentification import ReidentificationParameters
from napari_gops.detection.background.survey import SurveyParameters
from napari_gops.motion.settings import MotionSettings

KEENEST = 2  # thresholds are this many times lower at sensitivity 1, and higher at 0


@dataclass(frozen=True)
class StillParameters:
    survey: SurveyParameters = field(default_factory=SurveyParameters)
    counting: CountingParameters = field(default_factory=CountingParameters)
    contacts: ContactParameters = field(default_factory=ContactParameters)
    reidentification: ReidentificationParameters = field(default_factory=ReidentificationParameters)
    patch: int = 8
    """The least width of the patch that is followed round a feature, in working pixels."""

    def with_settings(self, settings: MotionSettings) -> Self:
        keenness, blobs = KEENEST ** (2 * settings.sensitivity - 1), self.survey.blobs
        blobs = replace(
            blobs,
            peak=1 + (blobs.peak - 1) / keenness**2,
            faintest=blobs.faintest / keenness,
            smallest=blobs.smallest / keenness**2,
        )
        return replace(
            self,
            survey=replace(self.survey, blobs=blobs),
            counting=replace(
                self.counting,
                tolerance=self.counting.tolerance * keenness**1.5,
                traveller=self.counting.traveller / keenness**2,
            ),
            patch=settings.tracker.window,
        )
