"""From pixels and frames to real lengths and times."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_gops.analysis.ground import fit_ground
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.objects.arenas import Arenas, long_side

USUAL_RATE = 25  # frames a second, for a clip whose own clock is unknown or is no rate to watch it at


@dataclass(frozen=True, eq=False)
class Calibration:
    matrix: np.ndarray
    """(d + 1, d + 1) a homography from pixels to `unit`."""
    unit: str
    times: np.ndarray | None
    """(F,) seconds, where known."""
    clock: np.ndarray
    """(F + 1,) each frame's time in `time_unit`, and that at which the last one ends."""
    ground_residuals: np.ndarray | None = None
    """For each of the ground's points, how far the fit puts it from its true place, in `unit`."""

    @classmethod
    def of(
        cls,
        settings: AnalysisSettings,
        spacing: np.ndarray,
        unit: str,
        times: np.ndarray | None,
        n_frames: int,
        beats: np.ndarray | None = None,
        arenas: Arenas | None = None,
    ) -> Self:
        """What the user gave comes first, then the layer's placement, and then what the file says."""
        matrix, placement, interval = np.diag([*spacing, 1.0]), settings.placement, settings.frame_interval
        if placement is not None and len(spacing) == 2:
            matrix[:2], unit = placement.matrix, placement.unit
            interval = interval or placement.frame_interval
        if settings.pixel_size is not None and settings.unit is not None:
            matrix[:-1] *= settings.pixel_size / np.linalg.norm(matrix[:-1, 1])
            unit = settings.unit
        if settings.arena_size is not None and settings.unit is not None:
            if not arenas:
                raise ValueError("An arena size is given, and there are no arenas. Find or draw them first.")
            sizes = [long_side(np.array(polygon) @ matrix[:2, :2].T) for polygon in arenas.values()]
            matrix[:-1] *= settings.arena_size / np.median(sizes)
            unit = settings.unit
        residuals = None
        if settings.ground is not None and settings.unit is not None:
            if len(spacing) != 2:
                raise ValueError("Points on the ground calibrate a picture, and these tracks are 3D.")
            matrix, residuals = fit_ground(*map(np.array, settings.ground))
            unit = settings.unit
        beats = np.arange(n_frames, dtype=float) if beats is None else beats
        if interval is not None:
            times = beats * interval
        starts = beats if times is None else times
        clock = np.r_[starts, starts[-1] + (starts[-1] - starts[-2] if len(starts) > 1 else 1)]
        return cls(matrix, unit, times, clock, residuals)

    @property
    def time_unit(self) -> str:
        return "frame" if self.times is None else "s"

    @property
    def spacing(self) -> np.ndarray | None:
        """A pixel's size along each axis. None in perspective, where it varies."""
        return None if self.matrix[-1, :-1].any() else np.linalg.norm(self.matrix[:-1, :-1], axis=0)

    def places(self, pixels: np.ndarray) -> np.ndarray:
        """NaN for what lies beyond the ground's horizon."""
        return (pixels @ self.matrix[:-1, :-1].T + self.matrix[:-1, -1]) / self._depths(pixels)[:, None]

    def pixel_areas(self, pixels: np.ndarray) -> np.ndarray:
        return abs(np.linalg.det(self.matrix)) / self._depths(pixels) ** 3

    def pixel_sides(self, pixels: np.ndarray) -> np.ndarray:
        """(R, d, d) the calibrated sides of each of these pixels, as columns."""
        places = self.places(pixels)
        return np.stack([self.places(pixels + side) - places for side in np.eye(pixels.shape[1])], axis=2)

    def _depths(self, pixels: np.ndarray) -> np.ndarray:
        depths = pixels @ self.matrix[-1, :-1] + self.matrix[-1, -1]
        return np.where(depths > 0, depths, np.nan)
