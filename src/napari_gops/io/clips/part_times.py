"""One clock for a recording's parts.

Each part begins one interval after the last frame of the one before. The files' own clocks only give a note:
a date in a file is good to a second or so, and may be that of a copy.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_gops.io.clips.frame_names import listed
from napari_gops.io.clips.packet_index import open_stream
from napari_gops.io.clips.stacks import FileStack, PlanewiseStack

DATE_TOLERANCE = 2.0  # seconds; each of two dates is rounded to one
STAMP_TOLERANCE = 0.75  # frame intervals
RATE_TOLERANCE = 0.02  # as a share of the rate; 29.97 and 30 frames a second pass as one


class _Start(NamedTuple):
    """When a file begins by its own clocks, in seconds. NaN where it does not say."""

    stamp: float = np.nan
    date: float = np.nan


def joined_times(parts: Sequence[FileStack]) -> tuple[np.ndarray | None, list[str]]:
    """Each frame's seconds, and what the user should know about them."""
    times = [part.times for part in parts if part.times is not None]
    if len(times) < len(parts):
        untimed = listed([part.path.name for part in parts if part.times is None])
        note = f"There are no frame times in {untimed}, so speeds are per frame. Set the frame interval."
        return None, [note] * bool(times)
    intervals = _intervals(times)
    if np.isnan(intervals).any():
        return None, []
    lengths = np.array([own[-1] for own in times]) + intervals
    unseen = np.array([part.lead_in for part in parts])
    starts = np.r_[0, np.cumsum(lengths[:-1] + unseen[1:])]
    whole = np.concatenate([start + own for start, own in zip(starts, times, strict=True)])
    return whole, _rate_notes(parts, intervals) + _clock_notes(parts, lengths + unseen, intervals)


def joined_beats(parts: Sequence[FileStack]) -> np.ndarray | None:
    if all(part.beats is None for part in parts):
        return None
    steps = [np.ones(len(part)) if part.beats is None else np.diff(part.beats, prepend=-1) for part in parts]
    return np.cumsum(np.concatenate(steps), dtype=float) - 1


def _intervals(times: Sequence[np.ndarray]) -> np.ndarray:
    """Each part's usual one. A part of a single frame takes that of the others."""
    own = np.array([np.median(np.diff(part)) if len(part) > 1 else np.nan for part in times])
    known = own[np.isfinite(own)]
    return np.where(np.isfinite(own), own, np.median(known)) if len(known) else own


def _rate_notes(parts: Sequence[FileStack], intervals: np.ndarray) -> list[str]:
    (others,) = np.nonzero(np.abs(intervals / intervals[0] - 1) > RATE_TOLERANCE)
    rates = [f"{parts[place].path.name} has {1 / intervals[place]:.4g}" for place in others.tolist()]
    note = (
        f"{parts[0].path.name} has {1 / intervals[0]:.4g} frames a second, and {listed(rates)}. Each frame "
        "keeps its own time, but check that they are one recording."
    )
    return [note] * bool(rates)


def _clock_notes(parts: Sequence[FileStack], lengths: np.ndarray, intervals: np.ndarray) -> list[str]:
    if isinstance(parts[0], PlanewiseStack):
        return []
    stamps, dates = np.diff([_start_of(part.path) for part in parts], axis=0).T
    breaks = []
    for place, part in enumerate(parts[1:]):
        gap = _gap(stamps[place], dates[place], lengths[place : place + 2], intervals[place])
        if gap:
            side = "after" if gap > 0 else "before"
            breaks.append(f"{part.path.name} begins {abs(gap):,.2f} s {side} {parts[place].path.name} ends")
    note = (
        f"By the files' own clocks, {listed(breaks)}. Times run on as if there were no break. Check that "
        "no file is missing or out of order."
    )
    return [note] * bool(breaks)


def _gap(by_stamps: float, by_dates: float, lengths: np.ndarray, interval: float) -> float:
    """Between two parts of these lengths, from how much later the second begins. 0 if none shows."""
    if abs(by_stamps) > min(DATE_TOLERANCE, lengths[0] / 2):  # or else each file's stamps begin anew
        gap = by_stamps - lengths[0]
        return gap if abs(gap) > STAMP_TOLERANCE * interval else 0.0
    # Some cameras give all parts one date, and some date a file by its end.
    is_off = by_dates != 0 and np.abs(by_dates - lengths).min() > DATE_TOLERANCE
    return by_dates - lengths[0] if is_off else 0.0


def _start_of(path: Path) -> _Start:
    with open_stream(path) as (container, stream):
        start = _Start()
        if stream.start_time is not None and stream.time_base is not None:
            start = _Start(float(stream.start_time * stream.time_base))
        with suppress(KeyError, ValueError):
            date = datetime.fromisoformat(container.metadata["creation_time"])
            start = start._replace(date=date.replace(tzinfo=date.tzinfo or UTC).timestamp())
        return start
