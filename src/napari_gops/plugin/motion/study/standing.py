"""How a run in the dock stands to a folder of recordings and its results."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import ref

from napari.layers import Layer

from napari_gops.motion.analysis_settings import Trial
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.motion.opening import run_layers
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.set_up.state import set_up_of
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.batch.study import Study
    from napari_gops.runs.result import MotionResult


@dataclass
class Standing:
    """What is known of one session."""

    saved: tuple[Path, int] | None
    """Its file and that file's date, when the tables were last known to follow it."""
    in_tables: "ref[MotionResult]"
    """Its result at that time."""
    study: "Study | None" = None
    """The results that it was opened from or applied to."""
    is_reopened: bool = False
    """Whether it mends a batch's run. Its result no longer says so once it is segmented again."""
    trials: tuple[Trial, ...] | None = None
    """A table that was typed, and that the folder has not been given yet."""
    given_trials: tuple[Trial, ...] = ()
    """Those that it held when it was last applied to a folder."""
    apart_from: Path | None = None
    """The folder whose other clips were not given this run's set-up."""

    def has_only_old_trials(self, settings: MotionSettings) -> bool:
        """Whether the folder's table, which any of its runs may have changed since, comes before its own."""
        return self.trials is None and (
            self.is_reopened or settings.analysis.trials in ((), self.given_trials)
        )

    def trials_for(self, folder: Path, settings: MotionSettings) -> tuple[Trial, ...] | None:
        """The table to apply, if it is not the run's own. A reopened run leaves the folder's as it is."""
        if self.study is None or self.study.folder.parent != folder or self.is_reopened:
            return self.trials
        return (self.study.trials() or None) if self.has_only_old_trials(settings) else self.trials


def check_segmented(session: Session) -> None:
    """Raises if it has been given arenas that its objects do not follow yet."""
    if any(set_up.is_ahead for set_up in filter(None, map(set_up_of, session.all_layers()))):
        raise ValueError("The arenas have changed since this run. Press Segment first, or undo that.")


def layers_as_measured(path: Path, _: Progress) -> list[Layer]:
    from napari_gops.runs.batch.remeasuring import as_measured

    return run_layers(as_measured(path), path)


def stamp_of(session: Session) -> tuple[Path, int] | None:
    with suppress(OSError):
        return (session.path, session.path.stat().st_mtime_ns) if session.path else None
    return None


def is_among_results(path: Path) -> bool:
    from napari_gops.runs.batch.ledger import record_of

    return record_of(path) is not None


def recording_of(result: "MotionResult") -> Path | None:
    from napari_gops.runs.batch.edits import made_from

    return made_from(result)


def neighbours_of(result: "MotionResult") -> list[Path]:
    """The recordings in the folder of its own."""
    from napari_gops.runs.batch.folders import recordings_in

    if (recording := recording_of(result)) is None:
        return []
    with suppress(ValueError, OSError):
        if recording in (found := recordings_in(recording.parent, are_labels=result.found_by == "labels")):
            return found
    return [recording]
