"""How far and how fast each object travels, with its jitter left out."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import median_filter

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.distance import find_rests, leg_lengths, small_turns
from napari_gops.analysis.jitter import (
    Bends,
    Jitter,
    JitterRules,
    estimate_jitter,
    find_darts,
    fit_bends,
    outline_jitter,
)
from napari_gops.analysis.smoothing import best_widths, jitter_left, smooth, waypoints, winding
from napari_gops.arrays import batches, norms
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.objects.table import Objects
from napari_gops.objects.transforms import moved
from napari_gops.progress import Progress


@dataclass(frozen=True, eq=False)
class Paths:
    """A row for each of the objects' rows. A step leads from a row to the same object's next."""

    pixels: np.ndarray
    """(R, d) the point that is measured, without the drift if that is removed."""
    goes_on: np.ndarray
    """(R,) whether the row has a step."""
    tolerance: np.ndarray
    """(R,) pixels; a shorter move may be jitter."""
    shift: np.ndarray
    """(R, d) the step, smoothed and calibrated."""
    length: np.ndarray
    """(R,) what the step adds to the distance."""
    raw_length: np.ndarray
    """(R,) the step's whole length, with its jitter."""
    elapsed: np.ndarray
    """(R,) the time that the step takes; 0 if there is none."""
    rest_speed: np.ndarray
    smoothing: np.ndarray
    """(R,) frames."""

    def select(self, rows: np.ndarray | slice) -> Self:
        """The rows must be those of whole objects."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def stretch(self) -> np.ndarray:
        """A number for each run of rows that steps join, which a new object or a scene cut ends."""
        return np.cumsum(~np.roll(self.goes_on, 1))

    @property
    def step_speed(self) -> np.ndarray:
        return self.length / np.where(self.goes_on, self.elapsed, np.nan)

    @property
    def speed(self) -> np.ndarray:
        """The mean of the steps into and out of each row."""
        out = self.step_speed
        into = np.r_[np.nan, out][:-1]
        return (np.fmin(into, out) + np.fmax(into, out)) / 2

    @property
    def resting(self) -> np.ndarray:
        """During the step out of each row, or else the one into it."""
        return np.where(self.goes_on, self.step_speed, self.speed) <= self.rest_speed


def trace_paths(
    objects: Objects,
    calibration: Calibration,
    settings: AnalysisSettings,
    *,
    cuts: tuple[int, ...],
    progress: Progress,
    drift: np.ndarray | None = None,
    background_steps: np.ndarray | None = None,
    rules: JitterRules = JitterRules(),  # noqa: B008 (frozen)
) -> Paths:
    """Either of two (F, d + 1, d + 1) transforms takes the background's movement out.

    `drift` leads from the first frame to each, and gives paths in the first frame's coordinates.
    `background_steps` lead from each frame to the next, and give steps at that frame's magnification.
    """
    undo = None if drift is None else np.linalg.inv(drift)
    parts = batches(np.flatnonzero(np.diff(objects.motion, prepend=-1)), len(objects))

    def walk(rows: slice) -> _Walk:
        progress.report("Measuring", rows.start, len(objects))
        return _walk(objects.select(rows), cuts, is_at_feet(settings), undo, background_steps, rules)

    # A few objects at a time: the working arrays take several times the room of the answer.
    bends = [walk(rows).bends(rules) for rows in parts]
    as_seen = {"pixels": objects.position} if drift is None and not is_at_feet(settings) else {}
    columns: dict[str, np.ndarray] = {}
    for rows, jitter in zip(parts, estimate_jitter(bends, rules), strict=True):
        part = _traced(walk(rows), jitter, calibration, settings, progress, rules)
        for name, values in vars(part).items():
            if name in as_seen:
                continue
            if name not in columns:
                columns[name] = np.empty((len(objects), *values.shape[1:]), values.dtype)
            columns[name][rows] = values
        del part, values  # before the next is made
    return Paths(**as_seen, **columns)


class _Walk(NamedTuple):
    """Whole objects' paths as they were seen."""

    objects: Objects
    goes_on: np.ndarray
    linked: np.ndarray
    """Whether the step leads to the very next frame."""
    firsts: np.ndarray
    """The rows at which an object or a scene begins."""
    spans: list[slice]
    pixels: np.ndarray
    steps: np.ndarray
    raw: np.ndarray
    """The sum of the steps before each row."""

    def bends(self, rules: JitterRules) -> Bends:
        return fit_bends(self.raw, self.linked, self.firsts, rules)


def _walk(
    objects: Objects,
    cuts: tuple[int, ...],
    at_feet: bool,
    undo: np.ndarray | None,
    background_steps: np.ndarray | None,
    rules: JitterRules,
) -> _Walk:
    scene = np.searchsorted(cuts, objects.frame, side="right")
    goes_on = (np.diff(objects.motion, append=-1) == 0) & (np.diff(scene, append=-1) == 0)
    linked = goes_on & (np.diff(objects.frame, append=-1) == 1)
    firsts = np.flatnonzero(~np.roll(goes_on, 1))
    spans = list(map(slice, firsts.tolist(), [*firsts[1:].tolist(), len(objects)]))
    pixels = _feet(objects, spans, rules) if at_feet else objects.position
    pixels, steps = _steps(objects, pixels, undo, background_steps)
    steps[~goes_on] = 0
    return _Walk(objects, goes_on, linked, firsts, spans, pixels, steps, np.cumsum(steps, axis=0) - steps)


def _traced(
    walk: _Walk,
    sigmas: Jitter,
    calibration: Calibration,
    settings: AnalysisSettings,
    progress: Progress,
    rules: JitterRules,
) -> Paths:
    objects, goes_on, linked, firsts, spans, pixels, steps, raw = walk
    elapsed = np.diff(calibration.clock[objects.frame], append=0) * goes_on
    counts = np.diff(firsts, append=len(objects))
    raw_length = norms(_calibrated(pixels, steps, calibration))
    expected, jitter = (np.repeat(each, counts) for each in sigmas)
    # A volume wavers as its widest cross-section does, which is taken to be a ball's.
    area = objects.area if raw.shape[1] == 2 else np.pi * (0.75 / np.pi * objects.area) ** (2 / 3)
    trusted = np.ones(len(objects), bool)
    darts = np.zeros(len(objects), bool)
    for rows in spans if settings.smoothing != 0 else ():
        sigma, is_amiss = outline_jitter(area[rows], rules)
        jitter[rows] = np.maximum(jitter[rows], sigma)
        expected[rows] = np.minimum(expected[rows], jitter[rows])
        trusted[rows] = ~is_amiss
        if settings.smoothing is None:
            darts[rows] = linked[rows] & find_darts(steps[rows], area[rows], expected[rows.start], rules)
    steady = linked & ~darts
    trusted |= ~steady | ~np.roll(steady, 1)  # an end cannot be bridged
    widths = (
        best_widths(raw, steady, trusted, firsts, jitter)
        if settings.smoothing is None
        else settings.smoothing
    )
    widths = np.repeat(np.broadcast_to(widths, len(firsts)), counts)
    path = raw if settings.smoothing == 0 else smooth(raw, steady, trusted, widths, darts | np.roll(darts, 1))
    shift = _calibrated(
        pixels + path - raw, np.diff(path, axis=0, append=path[-1:]) * goes_on[:, None], calibration
    )

    wobble = np.nan_to_num(np.maximum(rules.body_share * np.sqrt(area), rules.pixels))
    length, rest_speed = np.zeros((2, len(objects)))
    for rows in spans:
        progress.check()
        width = int(widths[rows.start])
        usual_wobble = float(np.median(wobble[rows]))
        stops = np.arange(rows.stop - rows.start)
        if width:
            stops = waypoints(path[rows], jitter[rows.start], width, usual_wobble, rules)
        length[rows], rest_speed[rows] = leg_lengths(
            shift[rows], elapsed[rows], stops, settings.rest_speed, rules
        )
        if settings.smoothing is None and len(stops):
            sigma = expected[rows.start]
            leg = max(rules.sigmas * jitter_left(width) * sigma, usual_wobble)
            # A path that is straight from afar hides no turns: what smoothing took from it was wobble.
            most = winding(path[rows], leg, rules.long_leg * leg) ** rules.hidden_turns
            moving = linked[rows] & ~find_rests(length[rows] <= rest_speed[rows] * elapsed[rows], rules)
            kept = length[rows] * linked[rows]
            length[rows] += small_turns(kept, raw_length[rows], steps[rows], moving, sigma, most, rules)
    tolerance = np.maximum(rules.sigmas * jitter / 2, wobble)
    return Paths(pixels, goes_on, tolerance, shift, length, raw_length, elapsed, rest_speed, widths)


def _calibrated(starts: np.ndarray, steps: np.ndarray, calibration: Calibration) -> np.ndarray:
    """Steps in real units. One that lies beyond the ground's horizon counts for nothing."""
    shift = calibration.places(starts + steps) - calibration.places(starts)
    shift[np.isnan(shift)] = 0
    return shift


def is_at_feet(settings: AnalysisSettings) -> bool:
    return settings.anchor == "feet" or (settings.anchor == "auto" and settings.ground is not None)


def _feet(objects: Objects, spans: list[slice], rules: JitterRules) -> np.ndarray:
    """Below the centre by the usual height, since one stray pixel moves the bottom of an outline."""
    feet = objects.position.copy()
    heights = objects.box[:, 3] - 1 - feet[:, 1]
    for rows in spans:
        feet[rows, 1] += median_filter(heights[rows], rules.memory, mode="nearest")
    return feet


def _steps(
    objects: Objects, pixels: np.ndarray, undo: np.ndarray | None, background_steps: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's point and its step. `undo` leads from each frame to the first.

    Tracks give a truer step than their centroid, which they shift, and which is not that of an outline.
    """
    has_no_outline = np.isnan(objects.area)
    is_tracked = (has_no_outline | np.roll(has_no_outline, -1)) & np.isfinite(objects.step[:, 0])
    ahead = np.where(is_tracked[:, None], pixels + objects.step, np.roll(pixels, -1, axis=0))
    if undo is not None:
        undo = undo[objects.frame]
        pixels = moved(undo, pixels)
        ahead = moved(np.roll(undo, -1, axis=0), ahead)
    carried = pixels if background_steps is None else moved(background_steps[objects.frame], pixels)
    return pixels, ahead - carried
