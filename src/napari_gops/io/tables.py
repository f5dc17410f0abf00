"""Writing CSV files, and reading the numbers in them."""

import codecs
import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import nan
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from napari_gops.io.atomic import atomic_path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SINGLE_DIGITS = (9, 8, 7, 6)  # nine give back any float32, and many need fewer
BLOCK = 2**20  # bytes that are read at once
MISSING = {"", "na", "n/a", "#n/a", "nan", "none", "null"}
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def write_table(
    path: str | os.PathLike[str],
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    for_people: bool = True,
) -> None:
    """Stream rows to a `table_file`. None is an empty cell; text stays text in a spreadsheet."""
    with table_file(path, for_people=for_people) as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


@contextmanager
def table_file(path: str | os.PathLike[str], *, for_people: bool = True) -> Iterator[TextIO]:
    """A UTF-8 file that is written atomically.

    Excel reads text outside ASCII only after a byte order mark, which can trip other programs. So only a
    table that is `for_people` and holds such text gets one.
    """
    with atomic_path(path) as draft:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        if for_people and not _is_ascii(draft):
            _prepend(codecs.BOM_UTF8, draft)


def as_text(text: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return "'" + text if text.startswith(FORMULA_STARTS) else text


def from_text(cell: str) -> str:
    """What `as_text` was given."""
    return cell[1:] if cell and as_text(cell[1:]) == cell else cell


def cells(values: np.ndarray) -> list[Any]:
    """One column's cells. A float prints as digits enough to give it back, and NaN is None."""
    if values.dtype.kind != "f":
        return values.tolist()
    wide = values if values.dtype == np.float64 else _widened(values)
    column = (wide + 0.0).astype(object)  # adding 0 turns -0.0 into 0.0
    column[np.isnan(values)] = None
    return column.tolist()


def _widened(values: np.ndarray) -> np.ndarray:
    """As float64, without the digits that widening adds: 0.1 and not 0.10000000149011612."""
    exact = values.astype(float)
    short = exact
    with np.errstate(all="ignore"):  # 0 and infinity have no leading digit, and stay as they are
        exponent = np.floor(np.log10(np.abs(exact)))
        for digits in SINGLE_DIGITS:
            scale = 10 ** (digits - 1 - exponent)
            rounded = np.round(exact * scale) / scale
            short = np.where(rounded.astype(values.dtype) == values, rounded, short)
    return short


def _is_ascii(path: Path) -> bool:
    with path.open("rb") as file:
        return all(block.isascii() for block in iter(lambda: file.read(BLOCK), b""))


def _prepend(head: bytes, path: Path) -> None:
    """In place and from the end, since a table may be larger than the memory."""
    with path.open("r+b") as file:
        for start in reversed(range(0, path.stat().st_size, BLOCK)):
            file.seek(start)
            block = file.read(BLOCK)
            file.seek(start + len(head))
            file.write(block)
        file.seek(0)
        file.write(head)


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
