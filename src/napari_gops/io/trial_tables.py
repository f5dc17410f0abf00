"""The table of trials, as a spreadsheet saves it or as it is typed."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from math import isfinite
from pathlib import Path

from napari_gops.io.names import caseless, composed
from napari_gops.io.tables import MISSING, NumberParser, from_text, write_table
from napari_gops.io.units import seconds_in
from napari_gops.motion.analysis_settings import BATCH_COLUMNS, Trial, arena_key

FIELDS = {
    "file": ("file", "filename", "video", "videofile", "recording", "clip"),
    "arena": ("arena", "well"),
    "start": ("start",),
    "length": ("length", "duration"),
}
"""The headings that each field of a `Trial` goes by, best first, without case or spaces."""
_DELIMITERS = ",;\t"
_ROWS_ABOVE = 50  # the most rows of titles above the headings
_TOTALS = ("total", "totals", "grand total", "sum")  # with which a spreadsheet's last row may begin
_UNIT = re.compile(r"(.*?)(?:\s*[(\[](.*)[)\]]|[ _](s|sec|seconds|min|minutes))")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_NUMBER = re.compile(r"-?\d+(,\d+)?")


def read_trials(path: str | os.PathLike[str]) -> tuple[Trial, ...]:
    """Read a table of trials from the CSV file at `path`.

    It has a row for each recording, or for each recording and arena. The columns `file` and `arena` say
    which, `start` and `length` limit what is measured, and all others, such as `group`, are kept as text.
    """
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    try:
        delimiter = max(_DELIMITERS, key=lambda delimiter: _n_headings(text, delimiter))
        trials = trials_from(list(_rows(text, delimiter, strict=True)), delimiter)
    except csv.Error as error:
        raise ValueError(f"{path.name} is not sound CSV ({error}). Check its quotation marks.") from error
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error
    if not trials:
        raise ValueError(f"{path.name} has only headings. Add a row for each file or arena.")
    return trials


def write_trials(path: str | os.PathLike[str], trials: Sequence[Trial]) -> None:
    headings, *rows = rows_from(trials)
    write_table(path, headings, rows)


def rows_from(trials: Sequence[Trial]) -> list[list[str]]:
    """The headings, and then each trial's cells."""
    others = list(dict.fromkeys(heading for trial in trials for heading in trial.columns))
    rows = [[*FIELDS, *others]]
    for trial in trials:
        times = ["" if time is None else f"{time:.12g}" for time in (trial.start, trial.length)]
        texts = [trial.columns.get(heading, "") for heading in others]
        rows.append([trial.file or "", trial.arena or "", *times, *texts])
    return rows


def is_heading_row(row: Sequence[str]) -> bool:
    return any(_plain(cell) in (*FIELDS["file"], *FIELDS["arena"]) for cell in row)


def trials_from(cells: Sequence[Sequence[str]], delimiter: str = "\t", first: int = 1) -> tuple[Trial, ...]:
    """From rows of text, among which are the headings. An error counts the rows from `first`."""
    rows = {
        number: [from_text(" ".join(composed(cell).split())) for cell in row]
        for number, row in enumerate(cells, first)
    }
    top = next((number for number in islice(rows, _ROWS_ABOVE) if is_heading_row(rows[number])), None)
    if top is None:
        raise ValueError("No column is headed “file” or “arena”. Add one, to say what each row is for.")
    headings = rows[top]
    body = {number: row for number, row in rows.items() if number > top and any(row) and row != headings}
    if len(body) > 1 and _is_total(body[max(body)], headings):
        del body[max(body)]
    columns = _columns(headings, body)
    fields = _fields(list(columns))
    parser = NumberParser(delimiter)
    given = {field: (heading, columns.pop(heading)) for field, heading in fields.items()}
    texts = {
        "trial_" * (heading in BATCH_COLUMNS) + heading: _with_points(column, delimiter)
        for heading, column in columns.items()
    }
    trials = {}
    for place, number in enumerate(body):
        try:
            values = {
                field: _value(field, heading, column[place], parser)
                for field, (heading, column) in given.items()
            }
        except ValueError as error:
            raise ValueError(f"Row {number}: {error}") from error
        own = {heading: column[place] for heading, column in texts.items()}
        trials[number] = Trial.model_validate(values | {"columns": own})
    parser.check_marks()
    if delimiter == ";":  # where commas are decimal, points group thousands
        times = (text for field in ("start", "length") if field in given for text in given[field][1])
        if grouped := next(filter(_GROUPED.fullmatch, times), None):
            raise ValueError(f"The point in “{grouped}” may be decimal or may group thousands. Leave it out.")
    _check_distinct(trials)
    return tuple(trials.values())


def _rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _n_headings(text: str, delimiter: str) -> int:
    return len(next(filter(is_heading_row, islice(_rows(text, delimiter), _ROWS_ABOVE)), []))


def _is_total(row: list[str], headings: list[str]) -> bool:
    """A row that names a file or an arena is a trial, whatever its group is called."""
    names = [cell for heading, cell in zip(headings, row, strict=False) if cell and is_heading_row([heading])]
    return all(caseless(cell).rstrip(":") in _TOTALS for cell in [next(filter(None, row)), *names])


def _columns(headings: list[str], body: dict[int, list[str]]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for heading, *column in zip_longest(headings, *body.values(), fillvalue=""):
        if heading and caseless(heading) in map(caseless, columns):
            raise ValueError(f"Two columns are headed “{heading}”. Rename or remove one of them.")
        if heading:
            columns[heading] = column
        elif stray := [(number, cell) for number, cell in zip(body, column, strict=True) if cell]:
            raise ValueError(
                f"Row {stray[0][0]}: “{stray[0][1]}” is in a column without a heading. Give it one, or put "
                "quotes round a value that holds a comma."
            )
    return columns


def _fields(headings: list[str]) -> dict[str, str]:
    """The heading of each field that the table has. A length in millimetres is no trial's."""
    names = {_name_and_seconds(heading)[0]: heading for heading in reversed(headings)}
    return {
        field: names[found[0]]
        for field, known in FIELDS.items()
        if (found := [name for name in known if name in names])
    }


def _name_and_seconds(heading: str) -> tuple[str, float]:
    """Without any unit of time, and the seconds in that."""
    if match := _UNIT.fullmatch(caseless(heading)):
        unit = match[2] or match[3] or ""
        if seconds := 1 if ":" in unit else seconds_in(unit):
            return _plain(match[1]), seconds
    return _plain(heading), 1


def _plain(heading: str) -> str:
    return re.sub(r"[\s_-]", "", caseless(heading))


def _value(field: str, heading: str, text: str, parser: NumberParser) -> str | float | None:
    if field in ("file", "arena"):
        return text or None
    if text.casefold() in MISSING:
        return None
    seconds = float("nan")
    if clock := _CLOCK.fullmatch(text):
        seconds = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    else:
        with suppress(ValueError):
            seconds = parser.number(text) * _name_and_seconds(heading)[1]
    if not isfinite(seconds) or seconds < 0 or (field == "length" and seconds == 0):
        raise ValueError(f"“{text}” is no {field}. Give it as seconds, m:ss or h:mm:ss, or leave it empty.")
    return seconds


def _with_points(column: list[str], delimiter: str) -> list[str]:
    """A column of numbers is the same text whichever decimal mark the spreadsheet used."""
    parser = NumberParser(delimiter)
    if all(_NUMBER.fullmatch(text) or text.casefold() in MISSING for text in column):
        with suppress(ValueError):
            for text in column:
                parser.number(text)
            parser.check_marks()
            return [text.replace(",", ".") for text in column]
    return column


def _check_distinct(trials: dict[int, Trial]) -> None:
    seen: dict[tuple[str, str | None], int] = {}
    for number, trial in trials.items():
        earlier = seen.setdefault((caseless(trial.file or ""), arena_key(trial.arena)), number)
        if earlier != number:
            raise ValueError(
                f"Rows {earlier} and {number} are both for {trial.title}. Keep one row for each file, or "
                "for each file and arena."
            )
