"""What Apply to a folder does on the background thread."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from napari_gops.motion.analysis_settings import Trial
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.batch.study import Study
    from napari_gops.runs.result import MotionResult

FOR_ALL = "Apply this set-up to all"


class Applied(NamedTuple):
    study: "Study"
    has_failed: bool
    has_warning: bool
    result: "MotionResult | None"
    """The open run as the folder's tables have it, if it is one of the folder's own runs."""
    is_apart: bool
    """Whether it has settings that the other clips were not given."""

    @property
    def text(self) -> str:
        """What to tell the user."""
        return "\n".join(self.study.notes)


def apply_to_folder(
    result: "MotionResult",
    folder: Path,
    progress: Progress,
    *,
    trials: Sequence[Trial] | None = None,
    past: Sequence["MotionResult"] = (),
    is_reopened: bool = False,
    for_all: bool = False,
) -> Applied:
    """As `run_study` would, for a result that may be a run under repair. `prepare` explains the options."""
    from napari_gops.runs.batch.applying import prepare
    from napari_gops.runs.batch.folders import run_tasks
    from napari_gops.runs.batch.study import RESULTS

    output = folder / RESULTS
    tasks, misfits, notes, own, apart = prepare(
        result, folder, output, progress, trials=trials, past=past, is_reopened=is_reopened, for_all=for_all
    )
    if apart is not None:
        notes.insert(0, f"{apart} To give it to them too, press {FOR_ALL}.")
    return Applied(*run_tasks(tasks, output, misfits, notes, progress), own, apart is not None)
