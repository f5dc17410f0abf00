"""A whole study from a script."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from napari_gops.io.saved.settings_file import read_settings
from napari_gops.io.trial_tables import read_trials
from napari_gops.motion.analysis_settings import Trial
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress
from napari_gops.runs.batch.applying import prepare
from napari_gops.runs.batch.fitting import fitted
from napari_gops.runs.batch.folders import left_out, run_tasks, tasks_like
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.batch.study import RESULTS, Study
from napari_gops.runs.result import MotionResult
from napari_gops.runs.trials import with_trials


def run_study(
    folder: str | os.PathLike[str],
    set_up: MotionResult | MotionSettings | str | os.PathLike[str] | None = None,
    *,
    trials: Sequence[Trial] | str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Study:
    """Segment and measure every recording in a folder, as the dock's Apply to a folder does.

    A rerun skips what is finished, and segments nothing again if only the trials or the zones have changed.
    A file that fails, a warning or a row that matches nothing is in the study's `notes`, and is also raised
    as a Python warning.

    Parameters
    ----------
    folder : path
        A folder of recordings, or one recording.
    set_up : MotionResult, MotionSettings or path, optional
        A result, whose settings, detector, arenas and zones are moved onto each recording's scene. Settings,
        or their JSON file, are moved if they hold a picture of their own scene, as `with_scene` adds.
    trials : path or sequence of Trial, optional
        A CSV file, or what `read_trials` gives. By default, those of the set-up.
    output : path, optional
        The folder for the results. By default, "gops results" among the recordings.
    jobs : int, optional
        How many files are done at once, each in a process of its own.
    progress : Progress, optional

    Returns
    -------
    Study
    """
    folder = Path(folder).absolute()
    output = Path(output or (folder.parent if folder.is_file() else folder) / RESULTS).absolute()
    progress = progress or Progress()
    table = read_trials(trials) if isinstance(trials, str | os.PathLike) else trials
    if isinstance(set_up, MotionResult):
        tasks, misfits, notes, _, apart = prepare(set_up, folder, output, progress, trials=table)
        notes = [*filter(None, [apart]), *notes]
    else:
        settings = set_up or MotionSettings()
        if not isinstance(settings, MotionSettings):
            settings = read_settings(settings, MotionSettings)
        model = Task(folder, {}, settings if table is None else with_trials(settings, table))
        tasks, misfits = fitted(tasks_like(model, output, with_videos=False), progress)
        notes = left_out(folder, tasks)
    study, has_failed, has_warning = run_tasks(tasks, output, misfits, notes, progress, jobs)
    if has_failed or has_warning:
        warnings.warn("\n".join(study.notes), stacklevel=2)
    return study
