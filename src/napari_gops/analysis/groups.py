"""One measure of many animals, by group: from a summary or its time bins, of one run or of a whole study."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_gops.analysis.titles import unit_of

NO_GROUP = "(none)"
WHOLE_BIN = 0.95  # the least share of a bin that counts as all of it
ALIKE_DURATION = 0.9  # the least share of the longest time for which a total still compares with its own
_TOTALS = re.compile(r"(raw_)?distance|(rest|freezing|contact)_time|(time_in|entries|forward|backward)_.*")
_FIRST_MEASURES = ("bin_start", "distance")
_NO_MEASURES = ("bin_start", "since_start", "parent", "first_frame", "last_frame")


class Grouped(NamedTuple):
    values: pd.DataFrame
    """`group`, `animal`, `file`, `is_flagged`, `value` and, over time, the `time` of the bin's middle."""
    measure: str
    by: list[str]
    groups: list[str]
    unit: str
    time_unit: str
    notes: list[str]
    """What is left out."""

    def statistics(self) -> pd.DataFrame:
        """The `mean`, `sem` and `n` of each group, or of each group and time."""
        keys = [key for key in ("group", "time") if key in self.values]
        return self.values.groupby(keys)["value"].agg(mean="mean", sem="sem", n="count")


def text_columns(headings: Sequence[str]) -> list[str]:
    """Those that say whose row it is. They stand before the measures."""
    first = next((place for place, heading in enumerate(headings) if heading in _FIRST_MEASURES), 0)
    return [heading for heading in headings[:first] if heading != "motion"]


def groupings(table: pd.DataFrame) -> list[str]:
    """What its rows can be grouped by, the trials' columns first."""
    usual = ("file", "arena", "name")
    texts = text_columns(list(table.columns))
    return [text for text in texts if text not in (*usual, "warning")] + [
        key for key in usual if key in texts
    ]


def measures_in(table: pd.DataFrame) -> list[str]:
    others = {"motion", *_NO_MEASURES, *text_columns(list(table.columns))}
    numbers = table.drop(columns=list(others), errors="ignore").dropna(axis="columns", how="all")
    return list(numbers.infer_objects().select_dtypes("number").columns)


def grouped(table: pd.DataFrame, measure: str, by: str | Sequence[str] | None = None) -> Grouped:
    """A table with `since_start` is one of time bins."""
    if table["motion"].isna().all():
        raise ValueError("No object was found, so there is nothing to plot.")
    if measure in table and table[measure].isna().all():
        raise ValueError(f"No animal has a value for {measure}, so there is nothing to plot.")
    measure = _one_of(measure, measures_in(table), "measure")
    keys = [_one_of(key, groupings(table), "column") for key in _listed(by) or groupings(table)[:1]]
    unit, time_unit = _units(table, measure)
    blank = pd.Series("", table.index)
    file = table.get("file", blank)
    values = pd.DataFrame(
        {
            "group": table[keys].astype(object).fillna(NO_GROUP).agg(", ".join, axis="columns"),
            "animal": table.groupby([file, "motion"], dropna=False).ngroup(),
            "file": file,
            "is_flagged": table.get("warning", blank).astype(object).fillna("") != "",
            "value": table[measure].astype(float),
        }
    )
    groups = _in_order(list(values["group"].unique()))
    if "since_start" in table:
        values, notes = _in_bins(table, values, time_unit)
    else:
        is_empty = table["motion"].isna()
        counts = {
            "Animals without a value": (values["value"].isna() & ~is_empty).sum(),
            "Arenas or files in which nothing was found": is_empty.sum(),
        }
        notes = [f"{words}: {count}." for words, count in counts.items() if count]
        notes += _unlike_durations(table, measure, time_unit)
    return Grouped(values.dropna(subset="value"), measure, keys, groups, unit, time_unit, notes)


def _unlike_durations(table: pd.DataFrame, measure: str, time_unit: str) -> list[str]:
    durations = table.loc[table[measure].notna(), "duration"].astype(float)
    if not _TOTALS.fullmatch(measure) or durations.min() >= ALIKE_DURATION * durations.max():
        return []
    return [
        f"These are totals over unequal times, from {durations.min():g} to {durations.max():g} {time_unit}."
    ]


def _listed(by: str | Sequence[str] | None) -> list[str]:
    return [by] if isinstance(by, str) else list(by or ())


def _one_of(name: str, known: list[str], kind: str) -> str:
    alike = [other for other in known if other.casefold() == name.strip().casefold()]
    if not alike:
        raise ValueError(f"There is no {kind} “{name}”. Choose from: {', '.join(known)}.")
    return name if name in alike else alike[0]


def _units(table: pd.DataFrame, measure: str) -> tuple[str, str]:
    """The measure's and that of time. Raises if they are not the same for all."""
    table = table.dropna(subset="motion").drop_duplicates(["length_unit", "time_unit"])
    pairs = zip(table["length_unit"], table["time_unit"], strict=True)
    units = [unit_of(measure, *pair) for pair in pairs]
    for used in (units, list(table["time_unit"]) * ("since_start" in table)):
        if len(set(used)) > 1:
            examples = ", ".join(f"{file} in {unit}" for file, unit in zip(table["file"], used, strict=True))
            raise ValueError(
                f"The files are measured in different units: {examples}. Give them all a scale and a clock."
            )
    return units[0], table["time_unit"].iloc[0]


def _in_order(groups: list[str]) -> list[str]:
    """Doses by their size, and other groups as they come."""
    named = [group for group in groups if group != NO_GROUP]
    numbers = pd.to_numeric(pd.Series(named, dtype=object), errors="coerce")
    if numbers.notna().all():
        named = [named[place] for place in np.argsort(numbers.to_numpy(float), kind="stable")]
    return named + [NO_GROUP] * (NO_GROUP in groups)


def _in_bins(table: pd.DataFrame, values: pd.DataFrame, time_unit: str) -> tuple[pd.DataFrame, list[str]]:
    """Without a first or last bin that the animal fills only in part, where a sum would seem to fall."""
    since = table["since_start"].astype(float).groupby(values["animal"])
    widths = since.diff().groupby(values["file"]).min().dropna().round(6).unique()
    if len(widths) > 1:
        raise ValueError(
            f"The files have time bins of {widths[0]:g} and {widths[1]:g} {time_unit}. Give them the same."
        )
    starts = table["since_start"].astype(float)
    if not len(widths):
        notes = ["No animal is seen for longer than one time bin. Set a shorter Time bin."]
        return values.assign(time=starts + table["duration"].max() / 2), notes
    n_frames = (table["last_frame"] - table["first_frame"] + 1).astype(float)
    frame_time = table["duration"] / (n_frames - table["missing_frames"]).clip(lower=1)
    is_end = (starts == since.transform("min")) | (starts == since.transform("max"))
    covered = (n_frames + 0.5) * frame_time
    is_short = is_end & (covered.astype(float) < WHOLE_BIN * widths[0])
    values = values.assign(time=(starts + widths[0] / 2).round(6))[~is_short]
    counts = {
        f"First or last bins of less than {widths[0]:g} {time_unit}, left out": is_short.sum(),
        "Animals without a value": values["value"].isna().groupby(values["animal"]).all().sum(),
    }
    return values, [f"{words}: {count}." for words, count in counts.items() if count]
