"""The tables of a clip in which the camera or the arena was knocked."""

from functools import cached_property

import numpy as np

from napari_gops.analysis.tables import Tables
from napari_gops.objects.transforms import moved


class KnockedTables(Tables):
    """All is measured on the floor, but x and y say where an object is in its own frame."""

    @cached_property
    def _places(self) -> np.ndarray:
        pixels = self.paths.pixels
        if self.drift is not None and self.settings.ground is None:  # the ground's points lie on the floor
            pixels = moved(self.drift.transforms[self.objects.frame], pixels)
        return self.calibration.places(pixels)
