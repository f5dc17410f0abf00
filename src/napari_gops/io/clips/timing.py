"""From a video's timestamps to the times at which its frames were taken."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

COARSEST_TICK = 1 / 600  # seconds, as in QuickTime; stamps on a coarser grid count frames, and are exact
MILLISECOND = Fraction(1, 1000)
MAX_SLIP = 17  # frames; a stamp lands on a neighbour, which may be shown a run of B-frames away


class Stamps(NamedTuple):
    """In ticks, for each frame in the order stored, with NaN where there is none."""

    shown: np.ndarray
    decoded: np.ndarray
    tick: Fraction
    """In seconds."""
    keys: Sequence[int]
    """The frames from which decoding can start."""


def frame_times(stamps: Stamps, rates: Sequence[Fraction]) -> tuple[np.ndarray | None, str]:
    """Seconds in the order shown, and anything wrong with them. `rates` are those that the file states."""
    count = len(stamps.shown)
    # MPEG and AVI leave out some times of showing. Those of decoding are the same, a little earlier.
    ticks = min(stamps.shown, stamps.decoded, key=lambda ticks: np.isnan(ticks).sum())
    ticks, n_restarts = _in_order(ticks, stamps.keys)
    known = np.flatnonzero(np.isfinite(ticks))
    if len(known) < 2 or ticks[known[0]] == ticks[known[-1]]:
        if not rates:
            return (
                None,
                "states no frame rate, so speeds are per frame. Set the frame interval to get seconds.",
            )
        return np.arange(count) / float(
            rates[0]
        ), "has no usable timestamps, so its stated frame rate is used." * (count > 1 and len(known) > 1)
    times, rounding = ticks[known] * float(stamps.tick), _rounding(ticks[known], stamps.tick)
    fault = "has a clock that goes back, as in joined recordings. One frame is counted there." * (
        n_restarts > 0
    )
    if (steady := _steady(known, times, rounding, rates)) is None:
        kept = _without_repeats(times)
        if len(kept) < len(known):
            fault = f"repeats a timestamp in {len(known) - len(kept):,} of its frames, which are timed anew."
        known, times = known[kept], times[kept]
        steady = _steady(known, times, rounding, rates)
    return filled(known, times if steady is None else steady, count), fault


def without_slips(stamps: Stamps, last_stated: int, rate: Fraction) -> Stamps:
    """An MPEG program stream's stamps on an even beat, if they leave it only for a while.

    It stamps blocks and not frames, so a stamp may go to the wrong frame, and FFmpeg counts on from there.
    A frame that was truly dropped is still missed at `last_stated`, the last frame to begin a block.
    """
    known = np.flatnonzero(np.isfinite(stamps.decoded[: last_stated + 1]))
    if not len(known):
        return stamps
    period = float(1 / (rate * stamps.tick))
    even = stamps.decoded[known[0]] + (np.arange(len(stamps.decoded)) - known[0]) * period
    slips = (stamps.decoded - even)[known] / period
    whole = slips.round()
    if whole[-1] > 0 or np.abs(whole).max() > MAX_SLIP or not np.allclose(slips, whole, 0, 0.05):
        return stamps
    return stamps._replace(shown=even.round(), decoded=even.round())


def _in_order(ticks: np.ndarray, keys: Sequence[int]) -> tuple[np.ndarray, int]:
    """Sorted as shown. A key frame comes after all that are stored before it, unless the clock restarts."""
    inner = sorted({key for key in keys if 0 < key < len(ticks)})
    latest = np.fmax.reduceat(ticks, [0, *inner]) if len(ticks) else ticks
    restarts = [key for key, before in zip(inner, latest, strict=False) if ticks[key] < before]
    parts, end = np.split(ticks.copy(), restarts), np.nan
    for part in parts:
        known = np.isfinite(part)
        part[known] = np.sort(part[known])
    steps = np.concatenate([np.diff(part[np.isfinite(part)]) for part in parts])
    for part in parts:
        if np.isfinite(part).any():
            if np.isfinite(end):
                part += end + (np.round(np.median(steps)) if len(steps) else 1) - np.nanmin(part)
            end = np.nanmax(part)
    return np.concatenate(parts), len(restarts)


def _rounding(ticks: np.ndarray, tick: Fraction) -> float:
    """The seconds to which the stamps were rounded, perhaps in a container that they were copied from."""
    if tick < MILLISECOND:
        milliseconds = (ticks - ticks[0]) * float(tick / MILLISECOND)
        if np.abs(milliseconds - milliseconds.round()).max() <= min(tick / MILLISECOND, 0.1):
            return float(MILLISECOND + tick * (MILLISECOND % tick > 0))
    return float(tick) if tick <= COARSEST_TICK * 1.001 else 0.0


def _steady(
    numbers: np.ndarray, times: np.ndarray, rounding: float, rates: Sequence[Fraction]
) -> np.ndarray | None:
    """The times on an even beat, perhaps with frames dropped, if they differ from it by rounding alone."""

    for beats, period in _beats_to_try(numbers, times, rounding, [1 / float(rate) for rate in rates]):
        if not (np.diff(beats) > 0).all():
            continue
        period = period or _best_period(beats, times, rounding)
        # Halves may round either way. But if a beat is one tick, an error of a whole tick is a dropped frame.
        if np.ptp(times - beats * period) < rounding * (1.0001 if period > 1.1 * rounding else 0.9999):
            return beats * period
    return None


def _beats_to_try(
    numbers: np.ndarray, times: np.ndarray, rounding: float, periods: list[float]
) -> Iterator[tuple[np.ndarray, float | None]]:
    """Each frame's beat and, if the file states it, the period. The likeliest come first."""
    steps = np.diff(times)
    yield from ((numbers, period) for period in periods)
    for period in periods:
        if period > 2 * rounding:  # then each step is sure, and an inexact period does not add up
            yield np.r_[0, np.cumsum(np.round(steps / period))], period
        elif period >= rounding:
            yield np.round((times - times[0]) / period), period
    yield numbers, None
    usual = steps[steps <= np.median(steps) + 1.5 * rounding].mean()
    if usual > 2 * rounding:
        yield np.r_[0, np.cumsum(np.round(steps / usual))], None


def _best_period(beats: np.ndarray, times: np.ndarray, rounding: float) -> float:
    """The one that leaves the narrowest band of errors, which is what rounding bounds."""
    span = float(beats[-1] - beats[0])
    low, high = (times[-1] - times[0] + np.array([-rounding, rounding])) / span
    for _ in range(30):  # the width is convex in the period, and each step keeps two thirds of the range
        first, second = low + (high - low) / 3, high - (high - low) / 3
        is_lower = np.ptp(times - beats * first) < np.ptp(times - beats * second)
        low, high = (low, second) if is_lower else (first, high)
    return float(low + high) / 2


def _without_repeats(times: np.ndarray) -> np.ndarray:
    """Of frames with one stamp, the first has it rightly if a gap follows them, and the last if one leads."""
    values, first, counts = np.unique(times, return_index=True, return_counts=True)
    gaps = np.diff(values)
    usual = np.median(gaps) * 1.001
    return np.where(np.r_[usual, gaps] > np.r_[gaps, usual], first + counts - 1, first)


def filled(known: np.ndarray, times: np.ndarray, count: int) -> np.ndarray:
    """Frames without a time lie evenly between their neighbours, or go on at the usual rate."""
    numbers, period = np.arange(count), np.median(np.diff(times) / np.diff(known))
    return np.interp(numbers, known, times) + (numbers - numbers.clip(known[0], known[-1])) * period
