"""The units and the clock of a table of tracks."""

import re
from unicodedata import normalize

import numpy as np

from napari_gops.io.clips.timing import filled
from napari_gops.io.units import PIXEL, length_ratio, length_unit, seconds_in


def bracketed(text: str) -> str:
    """The unit in a heading such as `x (µm)`, or in a cell of TrackMate's row of units. Empty if none."""
    found = re.search(r"[(\[]\s*(.*?)\s*[)\]]", normalize("NFKC", text))
    return found[1] if found else ""


def in_one_unit(points: np.ndarray, units: list[str]) -> tuple[np.ndarray, str, list[str]]:
    """The positions in the unit of x, its usual name, and any notes. An axis without a unit has that of x."""
    stated = next(filter(None, units), PIXEL)
    if (known := length_unit(stated)) is None:
        return points, PIXEL, [f"Its unit of length, {stated!r}, is not known. Results call it a pixel."]
    ratios = [length_ratio(unit or stated, known[1]) for unit in units[: points.shape[1]]]
    if None in ratios:
        raise ValueError(
            f"Its coordinates are in {' and '.join(dict.fromkeys(units))}. Give them all in one unit."
        )
    return points * np.array(ratios), known[1], []


def clock(stamps: dict[int, float], unit: str, n_frames: int) -> tuple[np.ndarray | None, list[str]]:
    """Each frame's seconds, from the times of those that have a row, and any notes."""
    frames = np.array(sorted(frame for frame, time in stamps.items() if np.isfinite(time)))
    if not unit or unit.casefold().startswith("frame") or len(stamps) < 2:
        return None, []
    if len(frames) < 2:
        return None, ["Its times are not plain numbers, so speeds are per frame."]
    if (seconds := seconds_in(unit)) is None:
        return None, [f"Its unit of time, {unit!r}, is not known, so speeds are per frame."]
    times = np.array([stamps[frame] for frame in frames]) * seconds
    if (np.diff(times) <= 0).any():
        return None, ["Its times do not rise from frame to frame, so speeds are per frame."]
    return filled(frames, times, n_frames), []
