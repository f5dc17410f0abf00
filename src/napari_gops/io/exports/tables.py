"""Writing data frames as CSV, and the tables of many files as one."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from napari_gops.io.atomic import atomic_path
from napari_gops.io.tables import as_text, cells, write_table
from napari_gops.progress import Progress

CHUNK = 200_000  # cells that are turned into text at once
ALL_FILES = "all-files"


def write_frame(path: Path, table: pd.DataFrame, progress: Progress) -> None:
    write_table(path, list(table.columns), rows_of(table, progress))


def rows_of(table: pd.DataFrame, progress: Progress) -> Iterator[tuple[Any, ...]]:
    """Booleans are 0 and 1, and what is unknown is None."""
    step = max(1, CHUNK // table.shape[1])
    for start in range(0, len(table), step):
        progress.report("Writing the table", start, len(table))
        yield from zip(*(_cells(column) for _, column in table[start : start + step].items()), strict=True)


def combine_tables(path: Path, parts: Mapping[str, Path]) -> None:
    """One table with a column for the file. Cells are copied as text, under the headings of all parts."""
    headings = dict.fromkeys(["file"])
    for part in parts.values():
        with part.open(encoding="utf-8", newline="") as file:
            headings |= dict.fromkeys(next(csv.reader(file), []))
    with (
        atomic_path(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as whole,
    ):
        writer = csv.DictWriter(whole, headings)
        writer.writeheader()
        for name, part in parts.items():
            with part.open(encoding="utf-8", newline="") as file:
                writer.writerows({"file": as_text(name), **row} for row in csv.DictReader(file))


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype == bool:
        return column.astype(int).tolist()
    return cells(column.to_numpy() if column.dtype.kind == "f" else column.to_numpy(object, na_value=None))
