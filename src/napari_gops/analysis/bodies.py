"""What the outlines and the pictures show of each object's body. Each part is made on demand."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_gops.analysis.calibration import Calibration
from napari_gops.motion.frames import Frames
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.table import Objects
from napari_gops.progress import Progress


class Posture(NamedTuple):
    """A row for each of the objects', in each frame's own pixels. NaN where it is not known."""

    heading: np.ndarray
    """(R,) degrees, clockwise on screen from +x."""
    nose: np.ndarray
    """(R, 2)"""
    tail_base: np.ndarray
    """(R, 2)"""


@dataclass(frozen=True, eq=False)
class Bodies:
    objects: Objects
    """Without the background."""
    outlines: Outlines
    frames: Frames | None
    calibration: Calibration
    progress: Progress

    @cached_property
    def heading(self) -> np.ndarray:
        return np.degrees(np.arctan2(self.objects.step[:, 1], self.objects.step[:, 0]))

    @cached_property
    def posture(self) -> Posture:
        return Posture(self.heading, self.objects.position[:, :2], self.objects.position[:, :2])
