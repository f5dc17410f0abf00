"""A trained model at work on the pictures of one clip."""

import numpy as np

from napari_gops.detection.sightings import Sighting
from napari_gops.detection.trained.model import TrainedModel
from napari_gops.detection.trained.peaks import find_peaks, outline_peaks
from napari_gops.detection.trained.planes import Backdrop
from napari_gops.motion.exposure import Exposure
from napari_gops.objects.detections import Detections

FAINT = 0.2  # the least height of a peak that may be an object
CLEAR = 0.4  # the least height of a peak that counts as an object in one frame alone
SURE = 0.6  # the height from which a peak is seldom anything else
RANGE = 4  # standard deviations of the grey level round an object, from its darkest pixel to its brightest


class Finder:
    """Several threads may use it. Places are in the pixels of the backdrop's `size`."""

    def __init__(self, model: TrainedModel, backdrop: Backdrop) -> None:
        from napari_gops.detection.trained.network import Predictor

        self.backdrop = backdrop
        self.size = backdrop.size
        self.width = np.sqrt(2) * backdrop.profile.radius / backdrop.enlargement[0]
        self._predict = Predictor(model.weights)
        self._zooms = np.divide(backdrop.size, [level.shape[1::-1] for level in backdrop.levels])
        self._exposure = Exposure(backdrop.grey, RANGE * model.profile.contrast)

    def find(self, frame: int, picture: np.ndarray, least: float) -> Detections:
        return self.look(frame, picture, least=least).detections

    def look(
        self, frame: int, picture: np.ndarray, allowed: np.ndarray | None = None, least: float = FAINT
    ) -> Sighting:
        """For peaks from the `least` height on, whose centre is `allowed`."""
        size = self.backdrop.size
        is_blank = Exposure.of(picture).is_blank_beside(self._exposure)
        outputs = [self._predict(planes) for planes in self.backdrop.planes(picture)]
        peaks = find_peaks(outputs, self._zooms, np.inf if is_blank else least)
        if allowed is not None:
            x, y = peaks.centre.astype(int).clip(0, np.subtract(size, 1)).T
            peaks = peaks.select(allowed[y, x] > 0)
        labels = outline_peaks(peaks, outputs, self._zooms, size)
        colours = picture if self.backdrop.profile.in_colour else picture[..., 1:2]
        return Sighting.of(frame, labels, peaks.height, colours, is_blank)
