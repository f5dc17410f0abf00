"""Tables of features, with a row for each image: from an array, a data frame, an .npy file or a CSV file."""

import csv
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_gops.io.errors import reading
from napari_gops.io.extensions import IMAGE_EXTENSIONS, has_extension
from napari_gops.io.tables import FORMULA_STARTS, NumberParser

FEATURE_EXTENSIONS = (".npy", ".csv", ".tsv", ".txt")
OBJECT_HEADINGS = ("label", "index")  # as scikit-image and napari head an object's number
NAME_HEADINGS = ("name", "file", "filename", "path", "image", *OBJECT_HEADINGS, "id", "", "unnamed: 0")
SUMMARIES = ("total", "sum", "mean", "average")  # what a spreadsheet calls a last row
N_SNIFFED = 60  # lines


class FeatureTable(NamedTuple):
    rows: np.ndarray
    """(N, D) NaN where a value is missing."""
    names: list[str] | None = None
    """What each row describes."""
    heading: str = ""
    """Of the column of names, in lower case."""
    ignored: tuple[str, ...] = ()
    """The headings of the other columns that are no features."""


def as_feature_table(source: Any) -> FeatureTable:
    if isinstance(source, FeatureTable):
        return source
    if isinstance(source, str | os.PathLike):
        return _read(Path(source))
    if isinstance(source, Mapping) or hasattr(source, "columns"):
        columns = [(str(heading), np.asarray(values)) for heading, values in source.items()]
        index = np.asarray(source.index) if hasattr(source, "columns") else np.arange(0)
        if len(index) and (source.index.name or index.dtype.kind not in "iu"):
            columns.insert(0, (str(source.index.name or ""), index.astype(str)))
        return _from_columns(columns)
    rows = np.asarray(source)
    if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "buif":
        raise ValueError(
            f"Features must be numbers with a row for each image, not {rows.dtype} of shape {rows.shape}."
        )
    return FeatureTable(rows.astype(float))


def _read(path: Path) -> FeatureTable:
    if not has_extension(path, FEATURE_EXTENSIONS):
        raise ValueError(f"{path.name} is no table of features. Give an .npy or a .csv file.")
    if has_extension(path, (".npy",)):
        with reading(path, "an array"):
            rows = np.load(path, allow_pickle=False)
        return as_feature_table(rows)
    text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
    try:
        return _from_columns(_parse(text))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}") from error


def _from_columns(columns: Sequence[tuple[str, np.ndarray]]) -> FeatureTable:
    """Columns of text, and those that number the rows, are no features. The first that names them is kept."""
    if len({values.shape for _, values in columns}) > 1 or any(values.ndim != 1 for _, values in columns):
        raise ValueError("Each column of features must hold one value for each row.")
    features, others = [], []
    for heading, values in columns:
        if values.dtype.kind in "buif" and heading.casefold() not in NAME_HEADINGS:
            features.append(values)
        else:
            others.append((heading, [str(value).removesuffix(".0") for value in values.tolist()]))
    if not features or not len(features[0]):
        raise ValueError("The table holds no numbers to cluster. Give it a column for each feature.")
    distinct = [column for column in others if len(set(column[1])) == len(column[1])]
    # Words say more than numbers, and a heading that we know says more than none.
    distinct.sort(key=lambda column: (column[1][0].isdigit(), column[0].casefold() not in NAME_HEADINGS[:7]))
    heading, names = distinct[0] if distinct else ("", None)
    ignored = tuple(other for other, values in others if other and values is not names)
    return FeatureTable(np.column_stack(features).astype(float), names, heading.casefold(), ignored)


def _parse(text: str) -> list[tuple[str, np.ndarray]]:
    if "\0" in text:
        raise ValueError("This is not UTF-8 text. Save the table as CSV in UTF-8.")
    lines = ["" if line.startswith("# ") else line for line in text.splitlines()]
    delimiter = next((mark for mark in "\t;," if _usual_width(lines[-N_SNIFFED:], mark) > 1), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = {line: [cell.strip() for cell in row] for line, row in enumerate(reader, 1)}
    rows = {line: row for line, row in rows.items() if any(row)}
    rows = {line: row for line, row in rows.items() if row[0].casefold() not in SUMMARIES}
    if not rows:
        return []
    width = Counter(len(_trimmed(row)) for row in rows.values()).most_common(1)[0][0]
    while len(_trimmed(rows[first := next(iter(rows))])) < min(width, 2) or len(rows[first]) < width - 1:
        del rows[first]  # a title
    headings = _headings(rows[first], rows[max(rows)], delimiter)
    if headings is not None:
        rows = {line: row for line, row in rows.items() if row != rows[first]}
        headings = [""] * (width - len(headings)) + headings  # R leaves out that of the row names
    headings = headings or [f"column {number + 1}" for number in range(width)]
    for line, row in rows.items():
        if len(row) < len(headings) or len(_trimmed(row)) > len(headings):
            raise ValueError(
                f"Line {line} has {len(row)} of {len(headings)} cells. Mend or remove it. "
                "With decimal commas, separate the cells with semicolons."
            )
    parser = NumberParser(delimiter)
    columns = [
        (heading, _column({line: row[place] for line, row in rows.items()}, heading, parser))
        for place, heading in enumerate(headings)
    ]
    parser.check_marks()
    return columns


def _usual_width(lines: list[str], delimiter: str) -> float:
    return float(np.median([len(row) for row in csv.reader(lines, delimiter=delimiter) if row] or [0]))


def _trimmed(row: list[str]) -> list[str]:
    return row[: max(place + 1 for place, cell in enumerate(row) if cell)]


def _headings(first: list[str], last: list[str], delimiter: str) -> list[str] | None:
    """The first row, if it has words where the last has numbers, or counts the columns as pandas does."""
    first, parser = _trimmed(first), NumberParser(delimiter)
    numbers = [cell for cell in first if _is_number(cell, parser) and cell]
    counts = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    pairs = zip(first, last, strict=False)
    has_words = any(_is_number(below, parser) and not _is_number(above, parser) for above, below in pairs)
    return first if counts or has_words else None


def _is_number(text: str, parser: NumberParser) -> bool:
    try:
        parser.number(text)
    except ValueError:
        return False
    return True


def _column(cells: dict[int, str], heading: str, parser: NumberParser) -> np.ndarray:
    """Numbers, or text if it is headed as names or if few of its cells hold anything like a quantity."""
    quantities = [cell for cell in cells.values() if cell.lstrip("(+-−$€£. ")[:1].isdigit()]
    is_name = heading.casefold() in NAME_HEADINGS or any(
        has_extension(c, IMAGE_EXTENSIONS) for c in quantities[:1]
    )
    if is_name or 2 * len(quantities) < sum(map(bool, cells.values())) or not quantities:
        return np.array([c[1:] if c[:1] == "'" and c[1:2] in FORMULA_STARTS else c for c in cells.values()])
    numbers = []
    for line, cell in cells.items():
        try:
            numbers.append(parser.number(cell))
        except ValueError as error:
            raise ValueError(f"Line {line}, {heading}: {error}") from None
    return np.array(numbers)
