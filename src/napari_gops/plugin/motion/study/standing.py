"""How a run in the dock stands to a folder of recordings and its results."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from napari_gops.motion.analysis_settings import Trial
from napari_gops.plugin.motion.session import Session

if TYPE_CHECKING:
    from napari_gops.runs.batch.study import Study
    from napari_gops.runs.result import MotionResult


@dataclass
class Standing:
    """What is known of one session."""

    saved: tuple[Path, int] | None
    """Its file and that file's date, when the tables were last known to follow it."""
    study: "Study | None" = None
    """The results that it was opened from or applied to."""
    is_reopened: bool = False
    """Whether it mends a batch's run. Its result no longer says so once it is segmented again."""
    trials: tuple[Trial, ...] | None = None
    """A table that was typed, and that the folder has not been given yet."""
    apart_from: Path | None = None
    """The folder whose other clips were not given this run's set-up."""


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
