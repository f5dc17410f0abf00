"""What a detector that looks at single frames sees in one of them."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.arrays import ranges
from napari_gops.detection.background.subtraction import as_rgb
from napari_gops.detection.measuring import measure_detections
from napari_gops.objects.detections import Detections
from napari_gops.objects.regions import Runs


class Sighting(NamedTuple):
    detections: Detections
    """Their scores run from 0 to 1."""
    runs: Runs
    """Their pixels, in the order of reading."""
    colours: np.ndarray
    """(P, 1 or 3) of those pixels."""
    is_blank: bool

    @classmethod
    def of(
        cls, frame: int, labels: np.ndarray, scores: np.ndarray, picture: np.ndarray, is_blank: bool
    ) -> Self:
        """`labels` is (H, W): 1 + the row of a pixel's score, or else 0. `picture` is (H, W, 1 or 3)."""
        pixels = np.flatnonzero(labels > 0)
        owner = labels.ravel()[pixels] - 1
        rows = owner[np.sort(np.unique(owner, return_index=True)[1])]  # in the order of reading
        number = np.zeros(len(scores), int)
        number[rows] = np.arange(len(rows))
        region = number[owner]
        y, x = np.divmod(pixels, labels.shape[1])
        places = np.c_[x, y]
        runs = Runs.of_pixels(places, region) if len(pixels) else Runs(region, places, region)
        colours = picture[y, x]
        detections = measure_detections(runs, np.full(len(rows), frame), scores[rows], colours)
        return cls(detections, runs, colours, is_blank)

    def mask(self, chosen: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """(H, W) bool: the pixels of the `chosen` detections."""
        _, start, length = (column[chosen[self.runs.region]] for column in self.runs)
        mask = np.zeros(shape, bool)
        mask.ravel()[ranges(start[:, 1] * shape[1] + start[:, 0], length)] = True
        return mask

    def mean_colours(self) -> np.ndarray:
        """(R, 3) uint8 RGB."""
        owner = np.repeat(self.runs.region, self.runs.length)
        sums = np.transpose([np.bincount(owner, channel) for channel in self.colours.T])
        return as_rgb(sums / self.detections.area[:, None])
