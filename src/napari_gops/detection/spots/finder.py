"""The spots of one frame, each with its outline and its score."""

import cv2
import numpy as np

from napari_gops.detection.sightings import Sighting
from napari_gops.detection.spots.hills import Hills
from napari_gops.detection.spots.model import SpotModel, SpotParameters
from napari_gops.detection.spots.response import shade_of
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.motion.exposure import Exposure

EVEN = LinkingParameters.even_score  # at the threshold; twice that strength scores 1
LEAST_SCORE = 0.2  # a fainter spot cannot even bridge a gap
FOOT = 0.2  # of the threshold; lower ground is not worth flooding
CORE = 0.5  # of a spot's height, above which a pixel is its own whatever its shade, as a nucleolus is
WIDTH = 2.5  # of the filter's σ, for the side of a square of a spot's area
CALMING = 0.3  # of the filter's σ, by which the picture is smoothed for the outlines


class SpotFinder:
    """Several threads may use it. Places are in the pixels of the model's `size`."""

    def __init__(self, model: SpotModel, parameters: SpotParameters) -> None:
        self.model = model
        self.size = model.size
        self.width = WIDTH * model.sigma
        self._parameters = parameters

    def look(self, frame: int, picture: np.ndarray, allowed: np.ndarray | None) -> Sighting:
        model = self.model
        grey = shade_of(picture)
        is_blank = Exposure.of(grey).is_blank_beside(model.exposure)
        relief = model.relief(grey)
        hills = Hills.of(relief, FOOT * max(model.threshold, model.floor), self._parameters.saddle)
        margins = np.minimum(model.strengths(grey, hills) / model.threshold, hills.height / model.floor)
        scores = np.minimum(EVEN + np.log2(margins) * (1 - EVEN), 1)
        is_spot = (scores > LEAST_SCORE) & (not is_blank)
        if allowed is not None:
            is_spot &= allowed.ravel()[hills.summit] > 0
        shade = model.sign * cv2.GaussianBlur(grey.astype(np.float32), (0, 0), CALMING * model.sigma)
        return Sighting.of(frame, _outlined(hills, is_spot, relief, shade), scores, grey[..., None], is_blank)


def _outlined(hills: Hills, is_spot: np.ndarray, relief: np.ndarray, shade: np.ndarray) -> np.ndarray:
    """(H, W) 1 + the hill of each pixel that is nearer in shade to its core than to its surroundings."""
    kept = is_spot[hills.hill]
    owner = np.zeros(relief.shape, np.float32)
    owner.ravel()[hills.pixels[kept]] = hills.hill[kept] + 1
    # In a crowd the response falls to nothing inside the spot's edge.
    grown = cv2.dilate(owner, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    owner = np.where(owner > 0, owner, grown)
    pixels = np.flatnonzero(owner > 0)
    hill = owner.ravel()[pixels].astype(np.intp) - 1
    values = shade.ravel()[pixels]
    is_core = relief.ravel()[pixels] > CORE * hills.height[hill]
    count = len(is_spot)
    core = np.bincount(hill, values * is_core, count) / np.bincount(hill, is_core, count).clip(min=1)
    ground = core.copy()
    np.minimum.at(ground, hill, values)
    is_inside = is_core | (values > (core + ground)[hill] / 2)
    labels = np.zeros(relief.shape, np.int32)
    labels.ravel()[pixels[is_inside]] = hill[is_inside] + 1
    return labels
