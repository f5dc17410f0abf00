"""A result's settings and set-up, applied to every recording in a folder, of which it may be one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.labels import open_labels
from napari_gops.io.units import PIXEL
from napari_gops.motion.analysis_settings import AnalysisSettings, Trial
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress
from napari_gops.runs.batch import open_run
from napari_gops.runs.batch.edits import made_from, own_method, own_shaping
from napari_gops.runs.batch.fitting import fitted
from napari_gops.runs.batch.folders import left_out, tasks_like
from napari_gops.runs.batch.merging import own_parts
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.labels import file_spacing
from napari_gops.runs.registering import has_places, moved_analysis, with_scene
from napari_gops.runs.result import MotionResult
from napari_gops.runs.trials import with_own_trials, with_trials


class Prepared(NamedTuple):
    tasks: list[Task]
    misfits: list[str]
    notes: list[str]
    result: MotionResult | None
    """The result as the folder's tables will have it, if it is one of the folder's own runs."""
    apart: str | None
    """A sentence on any settings of its own that the other clips are not given."""


def prepare(
    result: MotionResult,
    folder: Path,
    output: Path,
    progress: Progress,
    *,
    trials: Sequence[Trial] | None = None,
    past: Sequence[MotionResult] = (),
    is_reopened: bool = False,
    for_all: bool = False,
) -> Prepared:
    """Make the tasks, and save the result among theirs. `past` are the states that it has come through.

    A run that `is_reopened` from a batch's results is being mended. What was changed in it holds for its
    clip alone, unless it is `for_all`. `trials` always hold for all.
    """
    progress.report("Looking at the folder")
    result, z_step = _with_volume_scale(result) if result.is_volume else (result, None)
    is_labels = result.found_by == "labels"
    choice = PlaneChoice() if result.frames is None or is_labels else result.frames.whole.choice
    model = Task(
        folder, {}, result.settings, choice, labels=is_labels, z_step=z_step, detector=result.detector
    )
    tasks = tasks_like(model, output, with_videos=result.frames is not None)
    own = open_run.task_of(result, tasks)
    is_reopened = own is not None and (is_reopened or result.command_set_up != AnalysisSettings())
    settings = None
    detector = result.detector
    if own is not None:
        in_order = [own, *(task for task in tasks if task is not own)]
        if for_all:
            settings = _keeping_the_arenas(result, in_order, progress)
        elif (settings := _folder_settings(result, in_order, is_reopened, progress)) is not None:
            is_reopened = True
            detector = open_run.earlier_detector(in_order)
            model = open_run.with_earlier_search(model, in_order)
    is_mending = settings is not None and not for_all
    settings = settings or _with_own_scene(result.settings, result, progress)
    table = _table(result, tasks, is_reopened) if trials is None else trials
    model = replace(model, settings=with_trials(settings, table), detector=detector)
    place = None if own is None else tasks.index(own)
    tasks, misfits = fitted(tasks_like(model, output, with_videos=result.frames is not None), progress)
    notes = []
    apart = None
    if place is not None:
        own = tasks[place]
        if is_mending and trials is None:
            result = with_own_trials(result)
        else:
            result = result.with_analysis(trials=own.settings.analysis.trials)
        if is_mending:
            result = open_run.with_batch_set_up(result, own)
            apart = _what_is_apart(result, own)
        result = replace(result, command_set_up=own.settings.analysis)
        notes += open_run.save_open_run(result, own, past, progress, is_reopened=is_reopened)
    if result.frames is not None and (alone := [t.title for t in tasks if t.labels and t.video is None]):
        notes.append(f"No video of the same name is in the folder, so none was used for: {', '.join(alone)}.")
    return Prepared(tasks, misfits, notes + left_out(folder, tasks), result if is_reopened else None, apart)


def _table(result: MotionResult, tasks: list[Task], is_reopened: bool) -> Sequence[Trial]:
    """A run from among the results holds only its own rows of the folder's table."""
    own = result.settings.analysis.trials
    earlier = open_run.earlier_settings(tasks) if is_reopened or not own else None
    return own if earlier is None else earlier.analysis.trials or own


def _what_is_apart(result: MotionResult, task: Task) -> str | None:
    parts = own_parts(result.settings.analysis, task.settings.analysis)
    parts += own_method(result, task.settings, task.detector)
    if not parts:
        return None
    return (
        f"What is different here ({', '.join(parts)}) holds for {task.title} alone: the other clips keep "
        "the folder's set-up."
    )


def _with_own_scene(settings: MotionSettings, result: MotionResult, progress: Progress) -> MotionSettings:
    """Under a moving camera nothing is drawn on the scene. Without the clip, a picture that it has stays."""
    if not has_places(settings) or result.scene != "still":
        return settings.model_copy(update={"reference": None})
    return settings if result.frames is None else with_scene(settings, result.frames, progress)


def _folder_settings(
    result: MotionResult, tasks: list[Task], is_reopened: bool, progress: Progress
) -> MotionSettings | None:
    """Those that the other clips keep, if the result mends the first task's and is no new set-up for all."""
    earlier = open_run.earlier_settings(tasks)
    if earlier is None:
        before = open_run.settings_before_moving(result)
        return None if before is None else _with_own_scene(before, result, progress)
    if is_reopened:
        return earlier
    try:
        detector = open_run.earlier_detector(tasks)
    except ValueError:  # no saved run holds it, so this result is none of them
        return None
    task = open_run.with_earlier_search(replace(tasks[0], settings=earlier, detector=detector), tasks)
    (own,), _ = fitted([task], progress)
    return earlier if open_run.is_mended_run(with_own_trials(result), own) else None


def _keeping_the_arenas(result: MotionResult, tasks: list[Task], progress: Progress) -> MotionSettings | None:
    """The folder's settings with the result's zones and so on, if it was segmented as the first task's was.

    Arenas that went from scene to scene and back would lie a hair aside, and all would be segmented again.
    """
    earlier = open_run.earlier_settings(tasks)
    if earlier is None or earlier.reference is None or not (earlier.arenas or earlier.region):
        return None
    (own,), _ = fitted([replace(tasks[0], settings=earlier)], progress)
    if own.fit.warning or own_shaping(result.settings, own.settings):
        return None
    return earlier.model_copy(
        update={"analysis": moved_analysis(result.settings.analysis, own.fit.pose.inverse())}
    )


def _with_volume_scale(result: MotionResult) -> tuple[MotionResult, float | None]:
    """What a 3D layer adds to its files, as a set-up and a distance between planes that a batch can take."""
    path = made_from(result) if result.labels_mark is not None else None
    labels = open_labels(path if path is not None and path.exists() else result.masks)
    (_, file_height), file_step, unit = file_spacing(labels, result.frames)
    _, height, step = result.spacing or (1.0, 1.0, 1.0)
    has_clock = any(file is not None and file.times is not None for file in (labels.file, result.frames))
    if result.times is not None and not has_clock and result.settings.analysis.frame_interval is None:
        result = result.calibrated(frame_interval=float(result.times[1] - result.times[0]))
    if result.unit == unit and np.allclose((height, step), (file_height, file_step or file_height), atol=0):
        return result, None
    if result.unit != PIXEL and result.settings.analysis.pixel_size is None:
        result = result.calibrated(height, result.unit)
    return result, step / height * (result.settings.analysis.pixel_size or file_height)
