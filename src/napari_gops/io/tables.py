"""Writing CSV files, and reading the numbers in them."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from math import nan
from typing import Any

import numpy as np

from napari_gops.io.atomic import atomic_path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
DIGITS = 7  # all that float32 holds
MISSING = {"", "na", "n/a", "#n/a", "nan", "none", "null"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def write_table(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows to a UTF-8 file, atomically. None is an empty cell; text stays text in a spreadsheet."""
    with (
        atomic_path(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def as_text(text: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return "'" + text if text.startswith(FORMULA_STARTS) else text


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


class NumberParser:
    """Reads decimal points or decimal commas, and refuses a file in which a mark could group thousands."""

    def __init__(self, delimiter: str) -> None:
        self._point = self._comma = ""
        self._comma_is_decimal = delimiter == ";"

    def number(self, text: str) -> float:
        if "," in text:
            self._comma = text
            self._comma_is_decimal = self._comma_is_decimal or not _GROUPED.fullmatch(text)
        elif "." in text:
            self._point = text
        try:
            return float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            if text.casefold() in MISSING:
                return nan
            raise ValueError(
                f"{text!r:.40} is not a plain number. Leave out units and thousands marks."
            ) from None

    def check_marks(self) -> None:
        if self._comma and (self._point or not self._comma_is_decimal):
            beside = f" beside {self._point!r}" if self._point else ""
            raise ValueError(
                f"A mark in {self._comma!r}{beside} may be decimal or may group thousands. "
                "Save the numbers with decimal points and no thousands marks."
            )
