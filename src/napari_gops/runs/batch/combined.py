"""One table for all the files that batches have measured into a folder."""

import csv
import os
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from napari_gops.io.atomic import Inputs
from napari_gops.io.clips.frame_names import listed
from napari_gops.io.errors import explain
from napari_gops.io.exports.tables import ALL_FILES, combine_tables, split_table, with_warning
from napari_gops.io.extensions import RUN_EXTENSION, natural_key
from napari_gops.io.saved.run_file import read_run
from napari_gops.runs.batch.edits import made_from
from napari_gops.runs.batch.inputs import possible_names
from napari_gops.runs.batch.keeping import discard_result, write_result
from napari_gops.runs.batch.ledger import Summary, forget, is_as_recorded, record_of
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.batch.rows import KeptRows, Subject
from napari_gops.runs.batch.tasks import Outcome
from napari_gops.runs.exports import EXPORTS

NO_OBJECT = "No object was found."
BY_OBJECT = ("summary", "bins")
"""Here a clip without objects gets a row that says so. In the others, it would count as an event."""
_LABEL = re.compile(r"(.*?)((?: (?:channel|plane|position)\w+)*)", re.DOTALL)


class Report(NamedTuple):
    written: list[Path]
    notes: list[str]
    errors: list[str]


class CombinedTables:
    """Make it before the batch writes anything, give it each outcome, and then `write`."""

    def __init__(self, folder: Path, tasks: list[Task], *, only_existing: bool = False) -> None:
        outputs = {path for task in tasks for path in task.outputs.values()}
        kinds = dict.fromkeys(what for task in tasks for what in task.outputs if EXPORTS[what].is_combined)
        paths = {what: folder / (ALL_FILES + EXPORTS[what].ending) for what in kinds}
        self._inputs = Inputs(path for task in tasks for path in task.paths)
        self._tables = [
            _Table(path, what)
            for what, path in paths.items()
            if path not in outputs and (path.is_file() or not only_existing)
        ]
        self._errors: list[str] = []
        for table in self._tables:
            self._inputs.check(table.path)
            table.open()

    def take(self, outcome: Outcome) -> None:
        for table in self._tables:
            try:
                table.take(outcome)
            except (OSError, csv.Error) as error:
                self._errors.append(
                    f"{table.path.name} lacks {outcome.task.title}'s new rows. {explain(error)}"
                )

    def write(self, *, names_the_rest: bool = True) -> Report:
        """A table that cannot be written does not stop the others."""
        written = []
        errors = list(self._errors)
        for table in self._tables:
            try:
                written += [table.path] * table.write()
            except (OSError, ValueError, csv.Error) as error:
                errors.append(explain(error))
        notes = [note for table in self._tables for note in table.notes]
        earlier = dict.fromkeys(label for table in self._tables for label in table.earlier)
        if earlier and names_the_rest:
            notes.append(
                f"The rows of {listed(list(earlier))} are from an earlier batch, and as it measured them. "
                "To start a combined table afresh, delete it."
            )
        return Report(written, notes, errors)


class _Table:
    def __init__(self, path: Path, what: str) -> None:
        self.path = path
        self.notes: list[str] = []
        self.earlier: list[str] = []
        """The files whose rows were written and are not of this batch."""
        self._what = what
        self._ending = EXPORTS[what].ending
        self._rows = KeptRows(path)
        self._known: list[Subject] = []
        self._fresh: set[Subject] = set()

    def open(self) -> None:
        if record_of(self.path) is not None and not self.path.exists():
            self._rows.clear()
            forget(self.path)
        elif self.path.is_file() and not self._rows.subjects():
            self._adopt()
        self._known = list(self._rows.subjects())

    def take(self, outcome: Outcome) -> None:
        task = outcome.task
        own = task.outputs.get(self._what)
        if own is None or (outcome.status == "failed" and own not in outcome.made):
            return
        subject = Subject.of(task.source, task.choice.suffix(" "), own)
        replaced = [old for old in self._known if old.gives_way_to(subject, self.path.parent)]
        if subject.is_saved_run:  # the rows of a recording keep its name when they come from its run
            subject = next((old for old in replaced if not old.is_saved_run), subject)
        if own in outcome.made:
            self._rows.put(subject, self._part(own, outcome.summary))
            self._fresh.add(subject)
        for old in set(replaced) - self._fresh:
            self._rows.remove(old)

    def write(self) -> bool:
        """Returns whether there is a table."""
        parts = None
        while parts != (latest := self._rows.subjects()):  # another batch may add rows meanwhile
            parts = latest
            labels = labels_of(list(parts))
            self.earlier = [label for subject, label in labels.items() if subject not in self._fresh]
            if parts:
                write = partial(combine_tables, parts={label: parts[key] for key, label in labels.items()})
                self.notes += write_result(self.path, self._ending, write)
            elif self._known:
                self.notes += discard_result(self.path, self._ending)
        return bool(parts)

    def _part(self, own: Path, summary: Summary | None = None) -> bytes:
        """A file's rows, from its own table. After a failed export, only the ledger has its summary."""
        if summary is None and (record := record_of(own)) is not None:
            summary = record.summary
        warning = None if summary is None else summary.warning
        trial = {} if summary is None else dict(summary.trial)
        return with_warning(own, warning, NO_OBJECT if self._what in BY_OBJECT else None, trial)

    def _adopt(self) -> None:
        """Take in the rows of a table that came without its ledger."""
        with suppress(csv.Error):
            for label, text in split_table(self.path).items():
                subject, own = _subject_of(label, self.path, self._ending)
                is_untouched = is_as_recorded(own, record_of(own))
                self._rows.put(subject, self._part(own) if is_untouched else text.encode())
        with suppress(OSError):  # if it is still in the way when the batch ends, that is reported
            self.write()  # which finds out whether it holds anything but those rows


def subjects_in(summary: Path) -> list[Subject]:
    """The files that a combined summary has rows for, even if it came without its ledger."""
    if (kept := KeptRows(summary).subjects()) or not summary.is_file():
        return list(kept)
    with suppress(csv.Error):
        return [_subject_of(label, summary, EXPORTS["summary"].ending)[0] for label in split_table(summary)]
    return []


def _subject_of(label: str, combined: Path, ending: str) -> tuple[Subject, Path]:
    """As far as the label and the results beside the table tell, with the path of its own table."""
    match = _LABEL.fullmatch(label)
    assert match is not None
    source = Path(match[1])
    part = match[2]
    stems = [name + part.replace(" ", "_") for name in possible_names(source)]
    tables = [combined.with_name(stem + ending) for stem in stems]
    own = next(filter(os.path.isfile, reversed(tables)), tables[0])
    if not source.is_absolute():
        with suppress(ValueError, OSError):
            recording = made_from(read_run(own.with_name(stems[tables.index(own)] + RUN_EXTENSION)))
            source = recording if recording and recording.name == source.name else source
    subject = Subject.of(source, part, own) if source.is_absolute() else Subject(source.name, part, own.name)
    return subject, own


def labels_of(subjects: list[Subject]) -> dict[Subject, str]:
    """In order, each file's name or, where names clash, its path."""
    uses = Counter(subject.title for subject in subjects)
    labels = {
        subject: subject.title if uses[subject.title] == 1 else (subject.path or subject.name) + subject.part
        for subject in subjects
    }
    return dict(sorted(labels.items(), key=lambda item: natural_key(item[1])))
