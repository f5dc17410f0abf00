"""Writing data frames as CSV, and the tables of many files as one."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from napari_gops.io.tables import as_text, cells, from_text, table_file, write_table
from napari_gops.motion.analysis_settings import BATCH_COLUMNS
from napari_gops.progress import Progress

CHUNK = 200_000  # cells that are turned into text at once
ALL_FILES = "all-files"
FILE_COLUMN, WARNING_COLUMN = BATCH_COLUMNS


def write_frame(path: Path, table: pd.DataFrame, progress: Progress) -> None:
    write_table(path, list(table.columns), rows_of(table, progress))


def write_in_parts(
    path: Path, part: Callable[[slice], pd.DataFrame], n_rows: int, progress: Progress
) -> None:
    """A table that is too long to hold whole, and is made `part` by part."""
    headings = list(part(slice(0)).columns)
    step = max(1, CHUNK // len(headings))

    def rows() -> Iterator[tuple[Any, ...]]:
        for start in range(0, n_rows, step):
            progress.report("Writing the table", start, n_rows)
            yield from rows_of(part(slice(start, start + step)), Progress())

    write_table(path, headings, rows())


def rows_of(table: pd.DataFrame, progress: Progress) -> Iterator[tuple[Any, ...]]:
    """Booleans are 0 and 1, and what is unknown is None."""
    step = max(1, CHUNK // table.shape[1])
    for start in range(0, len(table), step):
        progress.report("Writing the table", start, len(table))
        yield from zip(*(_cells(column) for _, column in table[start : start + step].items()), strict=True)


def with_warning(path: Path, warning: str | None, if_empty: str | None, trial: Mapping[str, str]) -> bytes:
    """The table, with the warning first in each row.

    Without rows, it gets one if `if_empty` is given, which also holds the columns of the file's `trial`.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    with open_table(path) as file:
        reader = csv.reader(file)
        headings = next(reader, [])
        writer.writerow([WARNING_COLUMN, *headings])
        header_ends = text.tell()
        writer.writerows([as_text(warning or ""), *row] for row in reader)
        if text.tell() == header_ends and if_empty is not None:
            texts = {"trial_" * (f"trial_{name}" in headings) + name: cell for name, cell in trial.items()}
            blank = [texts.get(from_text(heading), "") for heading in headings]
            writer.writerow(map(as_text, [f"{if_empty} {warning or ''}".strip(), *blank]))
    return text.getvalue().encode()


def combine_tables(path: Path, parts: Mapping[str, Path]) -> None:
    """One table with a column for the file. Cells are copied as text, under the headings of all parts."""
    headings = [FILE_COLUMN]
    for part in parts.values():
        with open_table(part) as file:
            place = len(headings)
            for heading in reversed(next(csv.reader(file), [])):
                if heading in headings:
                    place = headings.index(heading)
                else:  # beside its neighbours, so that a group stands before the measures
                    headings.insert(place, heading)
    # At the far end of a wide table, nobody would see the warning.
    order = sorted(headings, key=lambda heading: heading not in (FILE_COLUMN, WARNING_COLUMN))
    with table_file(path) as whole:
        writer = csv.DictWriter(whole, order)
        writer.writeheader()
        for name, part in parts.items():
            with open_table(part) as file:
                writer.writerows({FILE_COLUMN: as_text(name), **row} for row in csv.DictReader(file))


def split_table(path: Path) -> dict[str, str]:
    """The parts of a combined table, as CSV text by the name of their file. A row of totals is left out."""
    parts: dict[str, io.StringIO] = {}
    with open_table(path) as whole:
        reader = csv.DictReader(whole)
        headings = [heading for heading in reader.fieldnames or () if heading != FILE_COLUMN]
        for row in reader:
            motion = row.get("motion") or ""
            is_own = motion.isdecimal() or (not motion and (row.get(WARNING_COLUMN) or row.get("arena")))
            if (name := row.get(FILE_COLUMN)) and is_own:
                name = from_text(name)
                if name not in parts:
                    parts[name] = io.StringIO()
                    csv.writer(parts[name]).writerow(headings)
                csv.writer(parts[name]).writerow(map(row.get, headings))
    return {name: text.getvalue() for name, text in parts.items()}


def open_table(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="backslashreplace", newline="")


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype == bool:
        return column.astype(int).tolist()
    return cells(column.to_numpy() if column.dtype.kind == "f" else column.to_numpy(object, na_value=None))
