"""What batches have measured into a folder, as tables and plots."""

from __future__ import annotations

import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from napari_gops.analysis.groups import text_columns
from napari_gops.io.exports.tables import ALL_FILES, open_table
from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.io.tables import from_text
from napari_gops.motion.analysis_settings import Trial
from napari_gops.runs.batch.combined import labels_of, subjects_in
from napari_gops.runs.batch.ledger import Summary, record_of
from napari_gops.runs.batch.rows import KeptRows
from napari_gops.runs.exports import EXPORTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS = "gops results"
"""The usual folder of results, inside that of the recordings."""
_NAMES = ("name", "arena", "zone", "line", "other_name", "file", "warning")


class Entry(NamedTuple):
    """One file of a study."""

    title: str
    run: Path
    """Where its run is, if one was written."""
    summary: Summary | None

    @property
    def warning(self) -> str | None:
        return None if self.summary is None else self.summary.warning

    @property
    def modified(self) -> int:
        """When its run or its summary last changed, in nanoseconds."""
        table = self.run.with_suffix(EXPORTS["summary"].ending)
        return max((path.stat().st_mtime_ns for path in (self.run, table) if path.is_file()), default=0)


@dataclass(frozen=True)
class Study:
    """A folder of results. Its tables are read afresh at each call, so they follow any mending."""

    folder: Path
    notes: tuple[str, ...] = ()
    """All that `run_study` has to tell: failures, warnings, rows that match no file, and what was moved."""
    failed: Mapping[str, str] = field(default_factory=dict)
    """For each file that `run_study` could not measure, why."""

    def summary(self) -> pd.DataFrame:
        """A row for each object of each file, with its `warning` and its trial's columns as text."""
        return self.table("summary")

    def bins(self) -> pd.DataFrame:
        """A row for each object and time bin."""
        return self.table("bins")

    def table(self, what: str) -> pd.DataFrame:
        """Any combined table, by the name of its export, such as "visits" or "freezing"."""
        path = self._path(what)
        if not path.is_file():
            raise FileNotFoundError(
                f"{self.folder} holds no {path.name}. Run the batch with the export {what}."
            )
        texts = {*_NAMES, *text_columns(_headings(self._path("summary"))), *text_columns(_headings(path))}
        headings = _headings(path)
        table = pd.read_csv(
            path,
            header=0,
            names=headings,
            encoding="utf-8-sig",
            dtype=dict.fromkeys(texts.intersection(headings), str),
            keep_default_na=False,  # "NA" and "None" are names of groups
            na_values=[""],
        )
        for heading in texts.intersection(headings):
            table[heading] = table[heading].map(from_text, na_action="ignore")
        return table

    def plot(self, measure: str, by: str | Sequence[str] | None = None, *, over_time: bool = False) -> Figure:
        """A matplotlib figure of a column of the summary, with each animal and each group's mean ± SEM.

        Parameters
        ----------
        measure : str
            Such as "distance" or "time_in_centre".
        by : str or list of str, optional
            Columns of the trials, "file" or "arena". By default, the trials' first column.
        over_time : bool, optional
            Whether to plot it in time bins.
        """
        from napari_gops.io.exports.group_plots import group_figure  # matplotlib is slow to load

        return group_figure(self.bins() if over_time else self.summary(), measure, by)

    def entries(self) -> list[Entry]:
        """Its files, those with a warning first."""
        ending = EXPORTS["summary"].ending
        entries = []
        for subject, title in labels_of(subjects_in(self._path("summary"))).items():
            record = record_of(self.folder / subject.table)
            run = self.folder / (subject.table.removesuffix(ending) + RUN_EXTENSION)
            entries.append(Entry(title, run, None if record is None else record.summary))
        return sorted(entries, key=lambda entry: entry.warning is None)

    def trials(self) -> tuple[Trial, ...]:
        """The table of trials that it was last measured with."""
        tables = (self.folder / subject.table for subject in KeptRows(self._path("summary")).subjects())
        records = filter(
            None, map(record_of, sorted(filter(Path.is_file, tables), key=os.path.getmtime)[::-1])
        )
        return next((record.common.analysis.trials for record in records if record.common is not None), ())

    def _path(self, what: str) -> Path:
        combined = [name for name, kind in EXPORTS.items() if kind.is_combined]
        if what not in combined:
            raise ValueError(f"There is no combined table “{what}”. Choose from {combined}.")
        return self.folder / (ALL_FILES + EXPORTS[what].ending)


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Open the results in `folder`, or in its "gops results", as any batch wrote them."""
    study = study_in(Path(folder).absolute())
    if study is None:
        raise FileNotFoundError(
            f"{folder} holds no {ALL_FILES}{EXPORTS['summary'].ending}. Choose a batch's results."
        )
    return study


def study_in(folder: Path) -> Study | None:
    places = (place for place in (folder, folder / RESULTS) if Study(place)._path("summary").is_file())
    return next(map(Study, places), None)


def _headings(path: Path) -> list[str]:
    if not path.is_file():
        return []
    with open_table(path) as file:
        return list(map(from_text, next(csv.reader(file), [])))
