"""The parameters of a still scene. Lengths, areas and times are shares of what the clip itself shows."""

from dataclasses import dataclass, field, replace
from typing import Self

from napari_gops.detection.background.sampling import SamplingParameters
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.motion.settings import MotionSettings

KEENEST = 2  # thresholds are this many times lower at sensitivity 1, and higher at 0


@dataclass(frozen=True)
class StillParameters:
    sampling: SamplingParameters = field(default_factory=SamplingParameters)
    linking: LinkingParameters = field(default_factory=LinkingParameters)
    patch: int = 8
    """The least width of the patch that is followed round a feature, in working pixels."""

    def with_settings(self, settings: MotionSettings) -> Self:
        keenness = KEENEST ** (2 * settings.sensitivity - 1)
        blobs = self.sampling.blobs
        blobs = replace(
            blobs,
            peak=1 + (blobs.peak - 1) / keenness**2,
            faintest=blobs.faintest / keenness,
            smallest=blobs.smallest / keenness**2,
        )
        drift = replace(self.sampling.drift, is_checked=bool(settings.arenas))
        return replace(
            self,
            sampling=replace(self.sampling, blobs=blobs, drift=drift),
            linking=replace(
                self.linking,
                tolerance=self.linking.tolerance * keenness**1.5,
                even_score=self.linking.even_score / keenness**0.5,
                traveller_score=self.linking.traveller_score / keenness**2,
            ),
            patch=settings.tracker.window,
        )
