"""Writing CSV files."""

import csv
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from napari_gops.io.atomic import atomic_path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
DIGITS = 7  # all that float32 holds


def write_table(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows to a UTF-8 file, atomically. None is an empty cell; text stays text in a spreadsheet."""
    with (
        atomic_path(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(
            [
                "'" + cell if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
                for cell in row
            ]
            for row in rows
        )


def cells(values: np.ndarray) -> list[Any]:
    """One column's cells: floats without their meaningless digits, and None for NaN."""
    if values.dtype.kind != "f":
        return values.tolist()
    known = np.isfinite(values)
    largest = float(np.abs(values[known]).max(initial=0)) or 1.0
    decimals = min(DIGITS - 1 - int(np.floor(np.log10(largest))), 20)
    column = (values.astype(float).round(decimals) + 0.0).astype(object)  # adding 0 turns -0.0 into 0.0
    column[~known] = None
    return column.tolist()
