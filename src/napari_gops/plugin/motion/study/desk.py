"""The buttons of a study, and what they do."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, ref

from magicgui.widgets import Container
from napari.components import ViewerModel
from napari.utils.history import update_save_history

from napari_gops.io.errors import explain
from napari_gops.motion.analysis_settings import AnalysisSettings, Trial
from napari_gops.plugin.dialogs import ask_for_folder
from napari_gops.plugin.layout import button, counted, row
from napari_gops.plugin.modal import run_modal
from napari_gops.plugin.motion.folder_job import FOR_ALL, Applied, apply_to_folder
from napari_gops.plugin.motion.opening import open_in_background
from napari_gops.plugin.motion.session import Session, drawn_by_hand, sessions_in
from napari_gops.plugin.motion.study.standing import (
    Standing,
    check_segmented,
    is_among_results,
    layers_as_measured,
    neighbours_of,
    recording_of,
    stamp_of,
)
from napari_gops.plugin.motion.study.windows import StudyWindows
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Cancelled

if TYPE_CHECKING:
    from napari_gops.plugin.motion.study.plot import GroupPlotWindow
    from napari_gops.plugin.motion.study.review import ReviewWindow
    from napari_gops.runs.batch.study import Study


class StudyDesk(Container):
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.trials = button(
            "Trials…",
            "Give each file or arena its group, and perhaps a start and a length.",
            self._edit_trials,
        )
        self.batch = button(
            "Apply to a folder…",
            "Segment and measure every clip in a folder as this run was, with its arenas and zones moved "
            "onto each clip's scene, and write one table for them all.",
            self._apply_to_folder,
        )
        self.review = button("Review…", "See each file's picture, zones, paths and warning.", self._review)
        self.plot = button("Plot by group…", "Any measure, with each animal as a point.", self._plot)
        self.for_all = button(
            FOR_ALL,
            "Give this run's settings, region, scale, zones and lines to every clip in that folder. A mended "
            "run keeps what was changed in it.",
            lambda: self._apply(self._standing.apart_from, for_all=True),
        )
        rows = row(self.trials, self.batch), row(self.review, self.plot), self.for_all
        super().__init__(widgets=rows, labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        self.save_in_place = button("Save the open run", "In its place, and update the tables.", self._save)
        other = button("Other folder…", "Review the results in another folder.", self._review_another)
        self.windows = StudyWindows(self.native, self._open_run, other, self.save_in_place)
        self._viewer = viewer
        self._run = run
        self._session: Session | None = None
        self._standings: WeakKeyDictionary[Session, Standing] = WeakKeyDictionary()
        self._opened: Path | None = None
        """The run that the review list opened last."""

    def show_session(self, session: Session | None) -> None:
        self._session = session
        if session is not None and session not in self._standings:
            self._standings[session] = Standing(stamp_of(session), ref(session.result))
            session.changed.connect(partial(self._follow_saving, ref(session)))
        if session is not None and session.result.command_set_up != AnalysisSettings():
            self._standing.is_reopened = True
        self.for_all.visible = session is not None and self._standing.apart_from is not None
        self._offer_saving()
        if session is None:
            self.windows.take_result(None, None)
        else:
            own = self._own_study() if self._standing.in_tables() is not session.result else None
            self.windows.take_result(session.result, None if own is None else own.folder)

    def open_study(self, folder: Path) -> None:
        """Show the review list of the results in this folder."""
        from napari_gops.runs.batch.study import load_study

        with self._run.reporting_errors():
            self._show_review(load_study(folder))

    @property
    def review_window(self) -> "ReviewWindow | None":
        return self.windows.review

    @property
    def plot_window(self) -> "GroupPlotWindow | None":
        return self.windows.plot

    @property
    def _standing(self) -> Standing:
        return self._standings[self._current]

    @property
    def _current(self) -> Session:
        if self._session is None:
            raise ValueError("There is no result yet. Press Segment first.")
        return self._session

    def _own_study(self) -> "Study | None":
        from napari_gops.runs.batch.study import study_in

        path = self._current.path
        return self._standing.study or (study_in(path.parent) if path and is_among_results(path) else None)

    def _study_nearby(self) -> "Study | None":
        """Its own, or else that of the folder that its recording is in."""
        from napari_gops.runs.batch.study import study_in

        recording = recording_of(self._current.result)
        return self._own_study() or (study_in(recording.parent) if recording else None)

    def _edit_trials(self) -> None:
        from napari_gops.plugin.motion.study.trials import TrialsDialog

        with self._run.reporting_errors(), suppress(Cancelled):
            session = self._current
            standing = self._standing
            settings = session.result.settings
            trials = settings.analysis.trials
            study = self._study_nearby()
            if study is not None and standing.has_only_old_trials(settings):
                trials = study.trials() or trials  # a batch's run holds only its own rows
            files = run_modal("Looking at the folder", lambda _: neighbours_of(session.result))
            dialog = TrialsDialog(self.native, trials, files, list(settings.arenas))
            is_accepted = dialog.exec()
            dialog.deleteLater()
            if is_accepted:
                self._take_trials(dialog.trials, study is not None)

    def _take_trials(self, trials: tuple[Trial, ...], has_tables: bool) -> None:
        from napari_gops.runs.trials import misfits_of

        session = self._current
        unmatched, short = misfits_of(session.result.with_analysis(trials=trials), session.result.calibration)
        misfits = [*unmatched, *filter(None, [short])]
        session.set_up(session.result.settings.analysis.changed(trials=trials))
        self._standing.trials = trials
        remedy = " Press Apply to a folder to bring its tables up to date." * has_tables
        self._run.say(
            " ".join([*misfits, f"The trials have {counted(len(trials), 'row')}.{remedy}"]),
            error=bool(misfits),
        )

    def _apply_to_folder(self) -> None:
        from napari_gops.runs.batch.study import RESULTS

        if (recording := recording_of(self._current.result)) is not None:
            update_save_history(str(recording))  # so that the dialog begins in its folder
        folder = ask_for_folder(self.native, "The folder of clips")
        self._apply(folder.parent if folder and folder.name == RESULTS else folder, for_all=False)

    def _apply(self, folder: Path | None, *, for_all: bool) -> None:
        session = self._current
        standing = self._standing
        result = session.result

        def finish(applied: Applied) -> None:
            standing.apart_from = folder if applied.is_apart else None
            standing.study = applied.study
            standing.trials = None
            standing.given_trials = result.settings.analysis.trials
            standing.in_tables = ref(result)
            for other, known in self._standings.items():
                known.saved = stamp_of(other)
            if applied.result is not None and session.result is result:
                standing.is_reopened = True
                session.result = replace(result, command_set_up=applied.result.command_set_up)
                session.set_up(applied.result.settings.analysis)
                session.saved_set_up = drawn_by_hand(session.result.settings)
                standing.in_tables = ref(session.result)
            session.changed.emit()  # also since a run that held marks may have been written over
            self._run.say(applied.text, error=applied.has_failed or applied.has_warning)
            self._show_review(applied.study)

        if folder is None:
            return
        with self._run.reporting_errors():
            check_segmented(session)
            job = partial(
                apply_to_folder,
                result,
                folder,
                trials=standing.trials_for(folder, result.settings),
                past=tuple(session.past),
                is_reopened=standing.is_reopened,
                for_all=for_all,
            )
            self._run.start(job, finish)

    def _review(self) -> None:
        with self._run.reporting_errors():
            if (study := self._study_nearby()) is None:
                self._review_another()
            else:
                self._show_review(study)

    def _review_another(self) -> None:
        if folder := ask_for_folder(self.native, "The folder of results"):
            self.open_study(folder)

    def _show_review(self, study: "Study") -> None:
        self.windows.show_review(study)
        self._offer_saving()

    def _plot(self) -> None:
        study = self._own_study()
        if study is not None:
            self.windows.take_study(study)
            self._offer_saving()
        self.windows.show_plot(of_this_run=study is None)

    def _open_run(self, path: Path) -> None:
        """In place of the one that the list opened before. The window asks if that is unsaved."""
        if self._session is not None and self._session.path == path:
            return
        earlier = [
            session for session in sessions_in(self._viewer) if session.path in (path, self._opened or path)
        ]

        def close_earlier() -> None:
            for layer in [layer for session in earlier for layer in session.all_layers()]:
                if layer in self._viewer.layers:
                    self._viewer.layers.remove(layer)

        self._opened = path
        update_save_history(str(path))  # so that any Save begins at its own file
        open_in_background(self._viewer, self._run, [path], close_earlier, layers_as_measured)

    def _offer_saving(self) -> None:
        path = self._session and self._session.path
        study = self.windows.study
        self.save_in_place.enabled = bool(path and study and path.parent == study.folder)

    def _save(self) -> None:
        with self._run.reporting_errors(), suppress(Cancelled):
            if (path := self._current.path) is not None:
                check_segmented(self._current)
                self._current.write(path, self.native)

    def _follow_saving(self, known: "ref[Session]") -> None:
        """However a run is saved among a batch's results, their tables are made from it again."""
        session = known()
        if session is None or session.path is None or stamp_of(session) == self._standings[session].saved:
            return
        path = session.path
        self._standings[session].saved = stamp_of(session)
        if not is_among_results(path):
            return
        from napari_gops.runs.batch.remeasuring import as_remarked, remeasure

        self._standings[session].is_reopened = True
        try:
            notes = run_modal("Updating the tables", partial(remeasure, path))
        except (ValueError, OSError, Cancelled) as error:
            cause = "" if isinstance(error, Cancelled) else explain(error)
            self._run.say(f"Wrote {path}, but its tables are not updated. {cause}", error=True)
            return
        if notes is not None:
            self._run.say(" ".join([f"Wrote {path}, and updated the tables.", *notes]))
            session.result = as_remarked(session.result, notes)
            self._standings[session].in_tables = ref(session.result)
            session.changed.emit()
            if (study := self.windows.study) is not None and study.folder == path.parent:
                self.windows.take_study(study)
