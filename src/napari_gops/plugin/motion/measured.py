"""What the table and the plot show of a result, worked out on a background thread."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from napari_gops.analysis.titles import unit_of
from napari_gops.io.colours import label_hex
from napari_gops.motion.analysis_settings import MIN_GROUND_POINTS, Measure
from napari_gops.objects.arenas import OUTSIDE
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.analysis.measurements import Measurements
    from napari_gops.analysis.tables import Tables
    from napari_gops.runs.result import MotionResult

FROM_TRACKS = ("rotation", "scale")
"""The quantities that only `MotionResult.measure` gives."""
ALWAYS = ("speed", "distance", "area", "volume", *"xyz")
"""The quantities that need no group of measures, besides the intensities."""
MAX_CURVES = 12  # those that last longest; any other can be chosen
MAX_STRETCHES = 10_000  # of a long curve; several to each pixel of a printed plot
NOTABLE_JITTER = 0.02  # of the raw distance; less is within the accuracy of a distance
GROUP_OF: dict[str, Measure] = {
    **dict.fromkeys(["body_length", "turning_rate"], "posture"),
    "pixel_change": "freezing",
    **dict.fromkeys(["nearest_neighbour_distance", "polarisation", "spread"], "social"),
    "turning_angle": "migration",
    **dict.fromkeys(["perimeter", "eccentricity", "solidity", "circularity"], "shape"),
}
"""The quantities that a group of measures adds."""
OF_ARENAS = ("polarisation", "spread")
"""The quantities that all the objects of an arena share."""
Curve = tuple[np.ndarray, np.ndarray, str, str]
"""Its times, values, colour and name."""


@dataclass(frozen=True, eq=False)
class Measured:
    result: "MotionResult"
    tables: "Tables"
    """Without what they have worked out, which for a day's recording would fill the memory."""
    pixels: np.ndarray
    """Those of the paths."""
    summary: pd.DataFrame
    frames: dict[str, np.ndarray]
    """The columns of the table of objects that can be plotted, in single precision."""
    of_tracks: "Measurements | None"

    @classmethod
    def of(cls, result: "MotionResult", with_tracks: bool, progress: Progress) -> Self:
        from napari_gops.runs.known_summaries import remember_summary
        from napari_gops.runs.measuring import tables_of

        tables = tables_of(result, result.settings.analysis, progress)
        of_tracks = result.measure(progress) if with_tracks else None
        summary = tables.summary()
        remember_summary(result, summary)
        columns = tables.frame_columns(with_heading=False)
        frames = {"motion": tables.objects.motion, "frame": columns["frame"]}
        pixels = tables.paths.pixels
        tables = replace(tables, bodies=replace(tables.bodies))
        for name in [name for name in columns if _is_plotted(name)]:
            frames[name] = columns.pop(name).astype(np.float32)
        return cls(result, tables, pixels, summary, frames, of_tracks)

    @property
    def clock(self) -> np.ndarray:
        return self.tables.clock[:-1]

    def quantities(self) -> list[str]:
        """The columns that can be plotted."""
        named = [name for name in ALWAYS if name in self.frames]
        named += [name for name in self.frames if name.startswith("intensity_")]
        known = [name for name in named if name == "speed" or not np.isnan(self.frames[name]).all()]
        known += [] if self.result.found_by == "labels" else FROM_TRACKS
        return known + [name for name in GROUP_OF if name in self.frames or self._can_add(GROUP_OF[name])]

    def curves(self, quantity: str, chosen: tuple[int, ...], *, from_tracks: bool) -> tuple[list[Curve], str]:
        """Those of the chosen motions, or else of those that last longest, and the unit of the values."""
        columns, name, unit = self.frames, quantity, self.unit_of(quantity)
        if from_tracks and self.of_tracks is not None:
            name = "relative_" * self.result.settings.analysis.remove_drift + quantity
            columns, unit = self.of_tracks.columns, self.of_tracks.units.get(name, "")
        if name not in columns:
            return [], unit
        if quantity in OF_ARENAS:
            return self._curves_of_arenas(quantity), unit
        motions, frames, values = (np.asarray(columns[key]) for key in ("motion", "frame", name))
        longest = np.sort(np.argsort(-np.bincount(motions), kind="stable")[:MAX_CURVES])
        curves = []
        for motion in chosen or longest.tolist():
            rows = slice(*np.searchsorted(motions, np.array([motion, motion + 1], motions.dtype)))
            if rows.stop > rows.start:
                curves.append(self._curve(frames[rows], values[rows], motion, self.result.name(motion)))
        return curves, unit

    def unit_of(self, column: str) -> str:
        return unit_of(column, self.tables.calibration.unit, self.tables.calibration.time_unit)

    def statement(self) -> str:
        """The counts at each line, the scale, the smoothing and what was taken for jitter."""
        calibration, settings, parts = self.tables.calibration, self.tables.settings, []
        for name, line in settings.lines.items():
            forward, backward = (self.summary[f"{way}_{name}"].sum() for way in ("forward", "backward"))
            across, down = np.subtract(line[-1], line[0])
            way = (
                ("down" if across > 0 else "up")
                if abs(across) >= abs(down)
                else ("left" if down > 0 else "right")
            )
            parts.append(f"{name}: {forward} forward ({way}), {backward} backward.")
        if (residuals := calibration.ground_residuals) is not None:
            fit = f"Its {len(residuals)} points fit within {residuals.max():.2g} {calibration.unit}."
            if len(residuals) == MIN_GROUND_POINTS:
                fit = "Four points leave no residual: a fifth would check them."
            parts.append(f"In {calibration.unit} on the ground. {fit}")
        elif calibration.spacing is not None and calibration.unit != "pixel":
            parts.append(f"1 pixel = {calibration.spacing[1]:.3g} {calibration.unit}.")
        else:
            parts.append("In pixels.")
        if self.tables.drift is not None and self.tables.drift.basis == "objects":
            parts.insert(0, "The background is blank, so the objects' common movement is taken for drift.")
        widths = sorted(set(self.summary["smoothing"].dropna().clip(lower=1))) or [1]
        span = f"{widths[0]} to {widths[-1]}" if len(widths) > 1 else widths[0]
        parts.append(f"Smoothed over {span} frames." if widths[-1] > 1 else "Not smoothed.")
        distance, raw = self.summary["distance"].sum(), self.summary["raw_distance"].sum()
        if distance < (1 - NOTABLE_JITTER) * raw:
            parts.append(f"{1 - distance / raw:.0%} of the raw distance is left out as jitter.")
        return " ".join(parts)

    def _can_add(self, group: Measure) -> bool:
        """Only groups that this result has the makings of are offered for a plot."""
        result = self.result
        if group in result.settings.analysis.measures:
            return False
        if group == "social":
            return self.summary["motion"].count() > max(1, len(set(result.arena_of.values())))
        has_flat_outlines = len(result.outlines) > 0 and not result.is_volume
        return group == "migration" or (
            has_flat_outlines and (group != "freezing" or result.frames is not None)
        )

    def _curves_of_arenas(self, quantity: str) -> list[Curve]:
        motions, frames, values = (self.frames[name] for name in ("motion", "frame", quantity))
        index = self.tables.arena_index(motions)
        names = list(self.tables.arenas) or ["All"]
        curves = []
        for place, name in enumerate(names):
            (rows,) = np.nonzero(index == (place if self.tables.arenas else OUTSIDE))
            if len(rows):
                curves.append(self._curve(frames[rows], values[rows], motions[rows[0]], name))
            if len(curves) == MAX_CURVES:
                break
        return curves

    def _curve(self, frames: np.ndarray, values: np.ndarray, motion: int, name: str) -> Curve:
        curve = np.full(len(self.clock), np.nan, np.float32)  # a gap where it is not seen
        curve[frames] = values
        kept = extremes(curve, MAX_STRETCHES)
        return self.clock[kept], curve[kept], label_hex(motion), name


def _is_plotted(name: str) -> bool:
    return name in ALWAYS or name in GROUP_OF or name.startswith("intensity_")


def extremes(curve: np.ndarray, n_stretches: int) -> np.ndarray:
    """The indices of each stretch's least and greatest values, which draw the same picture as all."""
    width = -(-len(curve) // n_stretches)
    if width <= 2:
        return np.arange(len(curve))
    stretches = np.pad(curve, (0, -len(curve) % width), mode="edge").reshape(-1, width)
    is_gap = np.isnan(stretches)
    ends = np.c_[
        np.where(is_gap, np.inf, stretches).argmin(1), np.where(is_gap, -np.inf, stretches).argmax(1)
    ]
    return (np.sort(ends) + width * np.arange(len(stretches))[:, None]).ravel()
