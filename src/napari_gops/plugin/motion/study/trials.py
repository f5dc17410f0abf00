"""The dialog in which the table of trials is typed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from html import escape
from itertools import product
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QDialog, QDialogButtonBox, QInputDialog, QMenu, QPushButton, QVBoxLayout, QWidget

from napari_gops.io.atomic import protecting
from napari_gops.io.errors import explain
from napari_gops.io.trial_tables import FIELDS, read_trials, rows_from, trials_from, write_trials
from napari_gops.motion.analysis_settings import Trial, arena_key
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.layout import button, menu_button, paragraph, row, wrapped
from napari_gops.plugin.motion.study.grid import Grid
from napari_gops.plugin.run_controls import ERROR_STYLE
from napari_gops.runs.trials import Recording, assigned, own_trials, unmatched, unmatched_arenas

WINDOW = 700, 520  # pixels
FIRST_COLUMN = "group"
LONGEST_MESSAGE = 400  # letters; the tooltip has the rest
HINT = (
    "Type or paste each one's group. A row without a file holds for every file. Start and length may be left "
    "empty, or be seconds or m:ss (frames, without a clock). Double-click a heading to rename it."
)


class TrialsDialog(QDialog):
    def __init__(
        self, parent: QWidget, trials: Sequence[Trial], files: list[Path], arenas: list[str]
    ) -> None:
        """Without `trials`, it has a row for each arena, if there are several, or else for each file."""
        super().__init__(parent)
        self.setWindowTitle("Trials")
        self.trials = tuple(trials)
        """As they were last accepted."""
        self._files = files
        self._arenas = arenas
        self.grid = Grid()
        self.message = paragraph()
        self.message.native.setStyleSheet(ERROR_STYLE)
        self.add_rows = menu_button("Add rows", "For the files or arenas that have none.", self._list_rows)
        self.add_column = button("Add column…", "Such as dose or sex.", self._add_column)
        self.fill_down = button(
            "Fill down", "Copy the top selected cell to the rest (Ctrl+D).", self.grid.fill_down
        )
        self.paste = button("Paste", "Cells from a spreadsheet, or a whole table (Ctrl+V).", self.grid.paste)
        self.remove = button("Remove rows", "Those of the selected cells.", self.grid.remove_rows)
        self.load = button("Load…", "A CSV file from a spreadsheet.", self._load)
        self.save = button("Save…", "As a CSV file, for a spreadsheet or the command.", self._save)
        hint = paragraph()
        hint.value = HINT
        answers = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        answers.accepted.connect(self.accept)
        answers.rejected.connect(self.reject)
        tools = row(
            self.add_rows, self.add_column, self.fill_down, self.paste, self.remove, self.load, self.save
        )
        layout = QVBoxLayout(self)
        for widget in (hint.native, tools.native, self.grid, self.message.native, answers):
            layout.addWidget(widget, stretch=widget is self.grid)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)
        self.resize(*WINDOW)
        header: Any = self.grid.horizontalHeader()
        header.sectionDoubleClicked.connect(self._rename_column)
        self.grid.edited.connect(self._check)
        names = [file.name for file in files]
        self._show(trials or (_rows([None], arenas) if len(arenas) > 1 else _rows(names or [None], [None])))
        self.grid.setFocus()

    def accept(self) -> None:
        self.grid.setCurrentItem(None)  # which commits a cell that is still being typed
        with self._reporting():
            trials = self._typed()
            self._misfits(trials)
            says_something = any(trial.columns or trial.start is not None or trial.length for trial in trials)
            self.trials = trials if says_something else ()
            super().accept()

    def _typed(self) -> tuple[Trial, ...]:
        """Without the columns in which nothing is typed."""
        trials = trials_from(self.grid.cells(), first=0)
        used = {heading for trial in trials for heading, text in trial.columns.items() if text}
        return tuple(
            trial.model_copy(
                update={"columns": {key: text for key, text in trial.columns.items() if key in used}}
            )
            for trial in trials
        )

    def _show(self, trials: Sequence[Trial]) -> None:
        """With the user's columns next to the names, where the typing begins."""
        headings, *rows = rows_from(trials)
        if len(headings) == len(FIELDS):
            headings.append(FIRST_COLUMN)
            rows = [[*cells, ""] for cells in rows]
        has_arenas = len(self._arenas) > 1 or any(trial.arena for trial in trials)
        names = ["file", "arena"] if has_arenas else ["file"]
        order = list(map(headings.index, [*names, *headings[len(FIELDS) :], "start", "length"]))
        self.grid.show_cells([[cells[column] for column in order] for cells in (headings, *rows)])
        self.grid.setCurrentCell(0, len(names))

    def _misfits(self, trials: Sequence[Trial]) -> list[str]:
        """Raises if a file has two rows."""
        recordings = [Recording((file,)) for file in self._files]
        rows = assigned(trials, recordings)
        lines = unmatched(trials, rows, [file.name for file in self._files])
        for recording, own in zip(recordings, rows, strict=True):
            lines += unmatched_arenas(own_trials(trials, own, recording), self._arenas)
        return list(dict.fromkeys(lines if recordings else lines + unmatched_arenas(trials, self._arenas)))

    def _check(self) -> None:
        with self._reporting():
            self._say(" ".join(self._misfits(self._typed())))

    def _say(self, text: str) -> None:
        self.message.value = text[:LONGEST_MESSAGE] + "…" * (len(text) > LONGEST_MESSAGE)
        self.message.native.setToolTip(wrapped(escape(text)) if text else "")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError) as error:
            self._say(explain(error))

    def _list_rows(self, menu: QMenu) -> None:
        names = [file.name for file in self._files]
        choices = {"For each file": _rows(names, [None])}
        if len(self._arenas) > 1:
            choices["For each arena"] = _rows([None], self._arenas)
            choices["For each file and arena"] = _rows(names, self._arenas)
        for title, rows in choices.items():
            if rows:
                menu.addAction(title, partial(self._add, rows))
        menu.addAction("An empty row", lambda: self.grid.insertRow(self.grid.rowCount()))

    def _add(self, wanted: list[Trial]) -> None:
        """They take the place of rows in which nothing is typed."""
        with self._reporting():
            typed = trials_from(self.grid.cells(), first=0)
            kept = [t for t in typed if any(t.columns.values()) or t.start is not None or t.length]
            known = {(trial.file, arena_key(trial.arena)) for trial in kept}
            blank = {"columns": dict.fromkeys(typed[0].columns if typed else (), "")}
            new = [t.model_copy(update=blank) for t in wanted if (t.file, arena_key(t.arena)) not in known]
            self._show(kept + new)

    def _add_column(self) -> None:
        heading, is_given = QInputDialog.getText(self, "Add column", "Its heading, such as dose or sex:")
        if is_given and heading.strip():
            headings = self.grid.headings
            self.grid.add_column(
                heading.strip(), headings.index("start") if "start" in headings else len(headings)
            )
            self.grid.setFocus()

    def _rename_column(self, column: int) -> None:
        headings = self.grid.headings
        heading, is_given = QInputDialog.getText(self, "Rename column", "Its heading:", text=headings[column])
        if is_given:
            headings[column] = heading.strip()
            self.grid.setHorizontalHeaderLabels(headings)
            self._check()

    def _load(self) -> None:
        with self._reporting():
            if path := ask_to_open(self, "Load trials", (".csv", ".tsv", ".txt")):
                self._show(read_trials(path))

    def _save(self) -> None:
        with self._reporting():
            trials = trials_from(self.grid.cells(), first=0)
            if path := ask_to_save(self, "Save trials", "trials", ".csv"):
                with protecting(self._files):
                    write_trials(path, trials)


def _rows(files: Sequence[str | None], arenas: Sequence[str | None]) -> list[Trial]:
    return [Trial(file=file, arena=arena) for file, arena in product(files, arenas)]
