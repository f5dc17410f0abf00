"""A trained model at work on the pictures of one clip."""

from typing import NamedTuple

import numpy as np

from napari_gops.detection.background.subtraction import as_rgb
from napari_gops.detection.measuring import measure_detections
from napari_gops.detection.trained.model import TrainedModel
from napari_gops.detection.trained.peaks import find_peaks, outline_peaks
from napari_gops.detection.trained.planes import Backdrop
from napari_gops.motion.exposure import Exposure
from napari_gops.objects.detections import Detections
from napari_gops.objects.regions import Runs

FAINT = 0.2  # the least height of a peak that may be an object
CLEAR = 0.4  # the least height of a peak that counts as an object in one frame alone
SURE = 0.6  # the height from which a peak is seldom anything else
RANGE = 4  # standard deviations of the grey level round an object, from its darkest pixel to its brightest


class Sighting(NamedTuple):
    """What one frame shows."""

    detections: Detections
    """Their score is the height of their peak."""
    runs: Runs
    """Their pixels, in the order of reading."""
    colours: np.ndarray
    """(P, 1 or 3) of those pixels."""
    is_blank: bool

    def mean_colours(self) -> np.ndarray:
        """(R, 3) uint8 RGB."""
        owner = np.repeat(self.runs.region, self.runs.length)
        sums = np.transpose([np.bincount(owner, channel) for channel in self.colours.T])
        return as_rgb(sums / self.detections.area[:, None])


class Finder:
    """Several threads may use it. Places are in the pixels of the backdrop's `size`."""

    def __init__(self, model: TrainedModel, backdrop: Backdrop) -> None:
        from napari_gops.detection.trained.network import Predictor

        self.backdrop = backdrop
        self._predict = Predictor(model.weights)
        self._zooms = np.divide(backdrop.size, [level.shape[1::-1] for level in backdrop.levels])
        self._exposure = Exposure(backdrop.grey, RANGE * model.profile.contrast)

    def find(self, frame: int, picture: np.ndarray, least: float) -> Detections:
        return self.look(frame, picture, least).detections

    def look(
        self, frame: int, picture: np.ndarray, least: float, allowed: np.ndarray | None = None
    ) -> Sighting:
        """For peaks from the `least` height on, whose centre is `allowed`."""
        size = self.backdrop.size
        is_blank = Exposure.of(picture).is_blank_beside(self._exposure)
        outputs = [self._predict(planes) for planes in self.backdrop.planes(picture)]
        peaks = find_peaks(outputs, self._zooms, np.inf if is_blank else least)
        if allowed is not None:
            x, y = peaks.centre.astype(int).clip(0, np.subtract(size, 1)).T
            peaks = peaks.select(allowed[y, x] > 0)
        labels = outline_peaks(peaks, outputs, self._zooms, size).ravel()
        pixels = np.flatnonzero(labels > 0)
        owner = labels[pixels] - 1
        rows = owner[np.sort(np.unique(owner, return_index=True)[1])]  # in the order of reading
        number = np.zeros(len(peaks.height), int)
        number[rows] = np.arange(len(rows))
        region = number[owner]
        places = np.column_stack(np.divmod(pixels, size[0])[::-1])
        runs = Runs.of_pixels(places, region) if len(pixels) else Runs(region, places, region)
        colours = picture.reshape(-1, 3)[pixels][
            :, slice(3) if self.backdrop.profile.in_colour else slice(1, 2)
        ]
        detections = measure_detections(runs, np.full(len(rows), frame), peaks.height[rows], colours)
        return Sighting(detections, runs, colours, is_blank)
