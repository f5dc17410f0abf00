"""How far and how fast each object travels, with its jitter left out."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.jitter import JitterRules, estimate_jitter, outline_jitter
from napari_gops.analysis.smoothing import best_widths, jitter_left, smooth, waypoints
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.objects import Objects
from napari_gops.motion.transforms import moved
from napari_gops.progress import Progress

REST_SHARE = 0.1  # of the speed at which an object covers half of its distance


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
    clock: np.ndarray,
    settings: AnalysisSettings,
    *,
    drift: np.ndarray | None,
    cuts: tuple[int, ...],
    progress: Progress,
    rules: JitterRules = JitterRules(),  # noqa: B008 (frozen)
) -> Paths:
    """`drift` is the background's transform in each frame, if it is to be removed."""
    scene = np.searchsorted(cuts, objects.frame, side="right")
    goes_on = (np.diff(objects.motion, append=-1) == 0) & (np.diff(scene, append=-1) == 0)
    linked = goes_on & (np.diff(objects.frame, append=-1) == 1)
    elapsed = np.diff(clock[objects.frame], append=0) * goes_on
    firsts = np.flatnonzero(~np.roll(goes_on, 1))
    counts = np.diff(firsts, append=len(objects))

    spans = list(map(slice, firsts.tolist(), (firsts + counts).tolist()))

    pixels = _feet(objects, spans, rules) if is_at_feet(settings) else objects.position
    pixels, steps = _steps(objects, pixels, goes_on, drift)
    raw = np.cumsum(steps, axis=0) - steps
    jitter, trusted = (
        np.repeat(estimate_jitter(raw, linked, firsts, rules), counts),
        np.ones(len(objects), bool),
    )
    for rows in spans if settings.smoothing != 0 else ():
        sigma, is_amiss = outline_jitter(objects.area[rows], rules)
        jitter[rows], trusted[rows] = np.maximum(jitter[rows], sigma), ~is_amiss
    trusted |= ~linked | ~np.roll(linked, 1)  # an end cannot be bridged
    widths = (
        best_widths(raw, linked, trusted, firsts, jitter)
        if settings.smoothing is None
        else settings.smoothing
    )
    widths = np.repeat(np.broadcast_to(widths, len(firsts)), counts)
    path = smooth(raw, linked, trusted, widths)
    starts = pixels + path - raw
    ends = starts + np.diff(path, axis=0, append=path[-1:]) * goes_on[:, None]
    shift = np.nan_to_num(calibration.places(ends) - calibration.places(starts))

    wobble = np.nan_to_num(np.maximum(rules.body_share * np.sqrt(objects.area), rules.pixels))
    length, rest_speed = np.zeros((2, len(objects)))
    for rows in spans:
        progress.report("Measuring", rows.start, len(objects))
        width = int(widths[rows.start])
        noise = jitter_left(width) * jitter[rows.start], float(np.median(wobble[rows]))
        stops = waypoints(path[rows], *noise, rules) if width else np.arange(rows.stop - rows.start)
        length[rows], rest_speed[rows] = _travel(shift[rows], elapsed[rows], stops, settings.rest_speed)
    tolerance = np.maximum(rules.sigmas * jitter / 2, wobble)
    raw_length = np.linalg.norm(calibration.places(pixels + steps) - calibration.places(pixels), axis=1)
    return Paths(
        pixels, goes_on, tolerance, shift, length, np.nan_to_num(raw_length), elapsed, rest_speed, widths
    )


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
    objects: Objects, pixels: np.ndarray, goes_on: np.ndarray, drift: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's point and its step. Tracks give a truer step than their centroid, which they shift."""
    is_tracked = np.isnan(objects.area) & np.isfinite(objects.step[:, 0])
    ahead = np.where(is_tracked[:, None], pixels + objects.step, np.roll(pixels, -1, axis=0))
    if drift is not None:
        undo = np.linalg.inv(drift)[objects.frame]
        pixels, ahead = moved(undo, pixels), moved(np.roll(undo, -1, axis=0), ahead)
    return pixels, (ahead - pixels) * goes_on[:, None]


def _travel(
    shift: np.ndarray, elapsed: np.ndarray, stops: np.ndarray, rest_speed: float | None
) -> tuple[np.ndarray, float]:
    """One object's step lengths and rest speed. It goes straight from each of its `stops` to the next."""
    if len(stops) < 2:
        return np.zeros(len(shift)), rest_speed or 0.0
    legs, leg_of = stops[:-1], np.repeat(np.arange(len(stops) - 1), np.diff(stops))
    lengths = np.linalg.norm(np.add.reduceat(shift[:-1], legs), axis=1)
    if rest_speed is None:
        speeds = lengths / np.add.reduceat(elapsed[:-1], legs)
        order = np.argsort(speeds)
        rest_speed = REST_SHARE * speeds[order[np.searchsorted(lengths[order].cumsum(), lengths.sum() / 2)]]
    # A leg may hold a rest, so its length goes to the steps that are faster than rest, if there are any.
    sizes = np.linalg.norm(shift[:-1], axis=1)
    shares = np.maximum(sizes - rest_speed * elapsed[:-1], 0)
    shares = np.where((np.add.reduceat(shares, legs) > 0)[leg_of], shares, elapsed[:-1])
    return np.r_[shares * (lengths / np.add.reduceat(shares, legs))[leg_of], 0], rest_speed
