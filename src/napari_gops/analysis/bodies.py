"""What the outlines and the pictures show of each object's body. Each part is made on demand."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.posture.heading import HeadingRules, find_headings
from napari_gops.analysis.posture.silhouettes import Silhouettes
from napari_gops.analysis.posture.trunks import Trunks, find_ends, find_trunks
from napari_gops.motion.frames import Frames
from napari_gops.objects.outlines import Outlines
from napari_gops.objects.table import Objects
from napari_gops.progress import Progress


class Posture(NamedTuple):
    """(R, 2) points in each frame's own pixels. NaN where an object has no outline or no heading."""

    nose: np.ndarray
    tail_base: np.ndarray


@dataclass(frozen=True, eq=False)
class Bodies:
    """Each array has a row for each of the `objects`."""

    objects: Objects
    """Without the background."""
    outlines: Outlines
    frames: Frames | None
    calibration: Calibration
    progress: Progress

    @cached_property
    def silhouettes(self) -> Silhouettes:
        return Silhouettes.of(self.outlines)

    @cached_property
    def facing(self) -> np.ndarray:
        """(R, 2) the way from tail to head, in pixels. NaN in 3D, and for what is round and never moves."""
        objects = self.objects
        if objects.position.shape[1] != 2 or not len(objects):
            return np.full((len(objects), 2), np.nan)
        angles = find_headings(objects, self._trunks(), self._aspect, HeadingRules())
        facing = np.c_[np.cos(angles) / self._aspect, np.sin(angles)]
        chosen = np.radians(self.outlines.heads_at(objects.keys()))
        (rows,) = np.nonzero(np.isfinite(chosen))
        is_back = facing[rows, 0] * np.cos(chosen[rows]) + facing[rows, 1] * np.sin(chosen[rows]) < 0
        facing[rows[is_back]] *= -1
        return facing

    @cached_property
    def heading(self) -> np.ndarray:
        """Degrees from −180 to 180, clockwise on screen from +x."""
        right, down = self.to_screen @ self.facing.T
        return np.degrees(np.arctan2(down, right))

    @cached_property
    def posture(self) -> Posture:
        ends = np.full((len(self.objects), 2, 2), np.nan)
        if np.isfinite(self.facing).any():
            right, down = self.facing[self._outlined].T
            angles = np.arctan2(down, right * self._aspect)
            ends = self.by_row(find_ends(self.silhouettes, angles, self._aspect, self.progress))
        return Posture(ends[:, 0], ends[:, 1])

    @property
    def shows_axis(self) -> np.ndarray:
        """In the other rows, the heading comes from these or from the object's travel."""
        return self._trunks().elongation > HeadingRules.round

    @property
    def to_screen(self) -> np.ndarray:
        """(2, 2) how a step in pixels is shown: they may not be square, and their layer may be turned."""
        return np.eye(2) if self.calibration.spacing is None else self.calibration.matrix[:2, :2]

    def by_row(self, values: np.ndarray, dtype: type = float) -> np.ndarray:
        """From a value for each silhouette. NaN in the rows that have none."""
        placed: np.ndarray = np.full((len(self.objects), *values.shape[1:]), np.nan, dtype)
        placed[self._outlined] = values
        return placed

    def _trunks(self) -> Trunks:
        trunks = find_trunks(self.silhouettes, self._aspect, self.progress)
        if len(self.silhouettes) == len(self.objects):
            return trunks
        return Trunks(*(self.by_row(column, np.float32) for column in trunks))

    @cached_property
    def _outlined(self) -> np.ndarray:
        return np.searchsorted(self.objects.keys(), self.silhouettes.keys)

    @property
    def _aspect(self) -> float:
        """A pixel's width over its height, rounded so that a new scale leaves it the same."""
        width, height = np.linalg.norm(self.to_screen, axis=0)
        return round(float(width / height), 6)
