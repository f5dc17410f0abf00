"""Tracks from a table with a row for each sighting: ours, napari's, trackpy's or TrackMate's."""

import csv
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from math import nan
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TextIO
from unicodedata import normalize

import numpy as np

from napari_gops.io.tables import FORMULA_STARTS, MISSING, NumberParser
from napari_gops.io.tracks.table_units import bracketed, clock, in_one_unit
from napari_gops.objects.trajectories import Origin, Trajectories
from napari_gops.progress import Progress

# Headings without case, spaces, punctuation or units, best first: TrackMate's ID is a spot's, not a track's.
_ID = ("trackid", "particle", "track", "trajectory", "id")
_FRAME = ("frame", "framenumber", "frameindex", "t", "time")
_TIME = ("positiont", "time", "t", "timestamp")
_X, _Y, _Z = ((axis, f"position{axis}", f"pos{axis}") for axis in "xyz")
_NO_TRACK = MISSING | {"total", "sum", "mean", "average"}  # a lone spot, or a spreadsheet's summary row
_DELIMITERS = ",;\t"
_LINES_ABOVE = 50  # the most lines of titles and comments above the headings
_TRACKMATE_HEADINGS = 3  # rows of names, short names and units under its keys
_CHUNK = 2**19  # bytes between reports of progress


class _Layout(NamedTuple):
    line: int
    delimiter: str
    headings: list[str]
    columns: list[int]
    """Those of the track id, the frame, x, y and perhaps z."""


@dataclass
class _Units:
    """What the headings and the rows have said so far."""

    lengths: list[str]
    time: str
    time_column: int | None
    length_column: int | None
    stamps: dict[int, float] = field(default_factory=dict)
    """The time of each frame, in the unit `time`."""

    @classmethod
    def of(cls, layout: _Layout) -> "_Units":
        names = _plain(layout.headings)
        time, length = _column(names, _TIME), _column(names, ("lengthunit",))
        is_ours = {"motion", "confidence", "corrected"} <= set(names)  # whose times are seconds
        units = cls([], "", time, length)
        units.read_brackets(layout.headings, layout)
        units.time = units.time or "s" * is_ours
        return units

    def read_brackets(self, row: list[str], layout: _Layout) -> None:
        self.lengths = [bracketed(row[column]) for column in layout.columns[2:]]
        self.time = bracketed(_cell(row, self.time_column))

    def read_first_row_of(self, frame: int, row: list[str], parser: "NumberParser") -> None:
        self.stamps[frame] = nan
        if self.time:
            with suppress(ValueError):
                self.stamps[frame] = parser.number(_cell(row, self.time_column))
        if unit := _cell(row, self.length_column):
            self.lengths = [unit] * len(self.lengths)


def holds_track_table(path: Path) -> bool:
    with _open(path) as file, suppress(ValueError, csv.Error):
        return bool(_find_layout(list(islice(file, _LINES_ABOVE))))
    return False


def read_track_table(path: Path, progress: Progress) -> Trajectories:
    try:
        with _open(path) as file:
            layout = _find_layout(list(islice(file, _LINES_ABOVE)))
            file.seek(0)
            lines, units = (
                islice(_lines(file, path.stat().st_size, progress), layout.line, None),
                _Units.of(layout),
            )
            ids, numbers = _parse(csv.reader(lines, delimiter=layout.delimiter), layout, units)
        points = numbers[:, 1:]
        if points.shape[1] == 3 and len(np.unique(points[~np.isnan(points[:, 2]), 2])) <= 1:
            points = points[:, :2]  # TrackMate gives flat images a z of 0
        points, unit, notes = in_one_unit(points, units.lengths)
        tracks = Trajectories.from_rows(ids, numbers[:, 0], points)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}") from error
    times, on_times = clock(units.stamps, units.time, tracks.n_frames)
    if "positiont" in _plain(layout.headings) and not any(units.lengths):
        notes.append(
            "It lacks TrackMate's row of units. Its lengths are called pixels, but are in the image's unit."
        )
    return replace(
        tracks, origin=Origin(path, unit, times, tuple(f"{path.name}: {note}" for note in notes + on_times))
    )


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="backslashreplace", newline="")


def _lines(file: TextIO, size: int, progress: Progress) -> Iterator[str]:
    while lines := file.readlines(_CHUNK):
        progress.report("Reading tracks", file.buffer.tell() // _CHUNK, size // _CHUNK)
        yield from lines


def _find_layout(lines: list[str]) -> _Layout:
    if any("\0" in line for line in lines):
        raise ValueError("This is not UTF-8 text. Save the table as CSV in UTF-8.")
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            headings = next(csv.reader([line], delimiter=delimiter), [])
            if columns := _find_columns(headings):
                return _Layout(number, delimiter, headings, columns)
    raise ValueError(
        "No row has the headings of a track id, a frame, x and y. "
        "Name those columns track_id, frame, x and y, and separate them with commas."
    )


def _plain(headings: list[str]) -> list[str]:
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", normalize("NFKC", heading).casefold()) for heading in headings]


def _column(names: list[str], choices: tuple[str, ...]) -> int | None:
    return next((names.index(name) for name in choices if name in names), None)


def _cell(row: list[str], column: int | None) -> str:
    return row[column].strip() if column is not None and column < len(row) else ""


def _find_columns(headings: list[str]) -> list[int] | None:
    names = _plain(headings)
    wanted = [_ID, _FRAME, _X, _Y, _Z]
    if "axis2" in names:  # napari's Points layer: t, perhaps z, y, x
        frame, *space = [(f"axis{axis}",) for axis in range(4 if "axis3" in names else 3)]
        wanted = [_ID, frame, *reversed(space)]
    found = [_column(names, choices) for choices in wanted]
    return None if None in found[:4] else [column for column in found if column is not None]


def _parse(rows: Iterator[list[str]], layout: _Layout, units: _Units) -> tuple[np.ndarray, np.ndarray]:
    """Each row's track id, and its frame and coordinates."""
    pick, width = itemgetter(*layout.columns), len(layout.headings)
    needed, parser = max(layout.columns) + 1, NumberParser(layout.delimiter)
    spare_headings = _TRACKMATE_HEADINGS if "position" in layout.headings[layout.columns[2]].lower() else 0
    codes: dict[str, int] = {}
    tracks, numbers = array("i"), array("d")
    for line, row in enumerate(rows, layout.line + 1):
        if not any(map(str.strip, row)) or row == layout.headings or row[0].startswith("# "):
            continue
        if len(row) < needed or any(map(str.strip, row[width:])):
            hint = " With decimal commas, separate the cells with semicolons." * (len(row) > width)
            raise ValueError(f"Line {line} has {len(row)} of {width} cells. Mend or remove it.{hint}")
        name, *texts = map(str.strip, pick(row))
        if name.casefold() in _NO_TRACK:
            if texts[1].startswith("("):  # TrackMate's row of units
                units.read_brackets(row, layout)
            continue
        try:
            values = [parser.number(text) for text in texts]
        except ValueError as error:
            if spare_headings and not any(map(str.isdigit, texts[0])):
                spare_headings -= 1
                continue
            raise ValueError(f"Line {line}: {error}") from None
        if not values[0].is_integer() or values[0] < 0:
            raise ValueError(
                f"Line {line}: the frame is {texts[0]!r}. Frames are whole numbers from 0, not times."
            )
        if values[0] not in units.stamps:
            units.read_first_row_of(int(values[0]), row, parser)
        numbers.extend(values)
        tracks.append(codes.setdefault(name, len(codes)))
    parser.check_marks()
    return _ids(list(codes))[tracks], np.array(numbers).reshape(-1, len(layout.columns) - 1)


def _ids(names: list[str]) -> np.ndarray:
    """Whole numbers if they all are, as napari's 3.0 is, so that 10 sorts after 9. Otherwise text."""
    names = [
        " ".join(normalize("NFKC", name).split()) for name in names
    ]  # alike on screen, so the same track
    if all(re.fullmatch(r"-?\d{1,18}([.,]0*)?|\d\.\d+e\+0\d", name) for name in names):
        whole = [int(float(name)) if "e" in name else int(re.split("[.,]", name)[0]) for name in names]
        return np.array(whole, np.int64)
    return np.array([name[1:] if name[0] == "'" and name[1:2] in FORMULA_STARTS else name for name in names])
