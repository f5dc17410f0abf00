"""The run that is open in the dock, when its clip is one of a batch."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_gops.io.atomic import Inputs, protecting
from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.io.saved.detector_file import TrainedDetector, digest_of, load_detector
from napari_gops.io.saved.run_file import Run, read_run
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress
from napari_gops.runs.batch.edits import Mended, given_set_up, made_from, own_method
from napari_gops.runs.batch.keeping import is_replaceable, write_result
from napari_gops.runs.batch.ledger import Record, contents_of, is_as_recorded, record_of, write_record
from napari_gops.runs.batch.merging import has_moved_place, merged, own_parts, shaping
from napari_gops.runs.batch.plan import Task, as_asked, earlier_run, find_mended, plan_of, segmentation_recipe
from napari_gops.runs.result import MotionResult


class _Method(NamedTuple):
    """What a batch was asked to segment and measure with."""

    settings: MotionSettings
    detector: str
    """Its digest, which is empty for none."""
    finds_arenas: bool = False
    n_arenas: int | None = None


def task_of(result: MotionResult, tasks: list[Task]) -> Task | None:
    """The one that would segment this result's clip."""
    origin = made_from(result)
    own = (task for task in tasks if origin is not None and origin in Inputs(task.files_read()))
    return next((task for task in own if task.is_source_of(result, None)), None)


def earlier_settings(tasks: list[Task]) -> MotionSettings | None:
    """Those that most of these clips were last measured with. The first task settles a tie."""
    method = _earlier_method(tasks)
    return None if method is None else method.settings


def with_earlier_search(task: Task, tasks: list[Task]) -> Task:
    """It finds its own arenas if the batch of the `earlier_settings` did."""
    method = _earlier_method(tasks)
    return replace(task, finds_arenas=method.finds_arenas, n_arenas=method.n_arenas) if method else task


def earlier_detector(tasks: list[Task]) -> TrainedDetector | None:
    """The one that goes with `earlier_settings`. If no batch has measured these clips, the tasks' own."""
    method = _earlier_method(tasks)
    if method is None or method.detector == digest_of(tasks[0].detector):
        return tasks[0].detector
    if not method.detector:
        return None
    return detector_among([task.outputs["run"] for task in tasks], method.detector)


def detector_among(runs: Iterable[Path], digest: str) -> TrainedDetector:
    for path in runs:
        with suppress(ValueError, OSError):
            if (detector := load_detector(path)).digest == digest:
                return detector
    raise ValueError(
        "The folder's clips were segmented with a detector that none of their saved runs holds. Segment this "
        "clip with that detector, or apply this run's set-up to all."
    )


def settings_before_moving(result: MotionResult) -> MotionSettings | None:
    """Those that a command gave it, if a zone or line of theirs has been moved since to suit this clip."""
    given = result.command_set_up
    is_moved = has_moved_place(result.settings.analysis, given)
    return result.settings.model_copy(update={"analysis": given}) if is_moved else None


def is_mended_run(result: MotionResult, task: Task) -> bool:
    """Whether it is the run that a person saved among the results of a batch with the task's settings."""
    mended = find_mended(task)
    if mended is None or own_method(mended.run, result.settings, result.detector):
        return False
    if own_method(result, task.settings, task.detector):
        return True
    is_as_saved = _has_settings(mended.run, result.settings) and _is_same_work(mended.run, result)
    return is_as_saved and not is_as_recorded(mended.path, mended.record)


def with_batch_set_up(result: MotionResult, task: Task) -> MotionResult:
    """Measured as the task asks, but for what a person has changed since a batch gave it a set-up."""
    given = given_set_up(result, record_of(task.outputs["run"]))
    analysis = merged(result.settings.analysis, given, task.settings.analysis)
    return replace(result.with_analysis(**dict(analysis)), command_set_up=task.settings.analysis)


def save_open_run(
    result: MotionResult, task: Task, past: Iterable[MotionResult], progress: Progress, *, is_reopened: bool
) -> list[str]:
    """Put it where the task will find it, so that its rows are what the dock shows. Returns notes.

    `past` are the states that it has come through. Unless it is corrected or `is_reopened` from the results,
    a run that a person has mended there comes first.
    """
    settings = result.settings.model_copy(update={"reference": task.settings.reference})
    result = replace(result, settings=settings, command_set_up=task.settings.analysis)
    holds_edits = (
        result.edited or result.detector != task.detector or not _has_settings(result, task.settings)
    )
    mended = find_mended(task)
    if mended is not None and mended.serves(task.settings, task.detector):
        if not (result.edited or is_reopened):
            return []
        if _gives(mended, task, result):
            if mended.own_set_up() == own_parts(result.settings.analysis, task.settings.analysis):
                return []
            # It claims a part that all clips now have, so later changes would miss it. Nothing else differs.
            write_record(mended.path, Record(contents=contents_of(mended.path)))
            mended = mended._replace(record=None)
    elif mended is None and not holds_edits and _is_saved(result, task):
        return []
    path = task.outputs["run"] if mended is None else mended.path
    if mended is not None and mended.record is not None and _is_superseded(mended, [result, *past]):
        write_record(path, mended.record._replace(holds_edits=False))
    segmentation = "" if holds_edits else segmentation_recipe(task)
    record = as_asked(Record(segmentation=segmentation, holds_edits=holds_edits), task)
    with protecting(task.files_read()):
        notes = write_result(path, RUN_EXTENSION, partial(result.save, progress=progress), record)
    return [*notes, f"The open run is saved as {path.name}."] if holds_edits else notes


def _earlier_method(tasks: list[Task]) -> _Method | None:
    votes = list(filter(None, map(_last_method, tasks)))
    if not votes:
        runs = [task.outputs["run"] for task in tasks if record_of(task.outputs["run"]) is not None]
        for path in list(filter(is_replaceable, runs)) or runs:
            with suppress(ValueError, OSError):
                run = read_run(path)
                settings = run.settings.model_copy(update={"analysis": run.command_set_up})
                votes.append(_Method(settings, digest_of(run.detector)))
    return Counter(votes).most_common(1)[0][0] if votes else None


def _last_method(task: Task) -> _Method | None:
    records = filter(None, (record_of(task.outputs[what]) for what in ("summary", "run")))
    methods = (
        _Method(record.common or record.settings, record.detector, record.finds_arenas, record.n_arenas)
        for record in records
        if record.settings
    )
    return next(methods, None)


def _has_settings(run: Run, settings: MotionSettings) -> bool:
    return shaping(run.settings) == shaping(settings) and not own_parts(
        run.settings.analysis, settings.analysis
    )


def _gives(mended: Mended, task: Task, result: MotionResult) -> bool:
    settings = mended.run.settings.model_copy(update={"analysis": mended.set_up(task.settings.analysis)})
    return _has_settings(result, settings) and _is_same_work(mended.run, result)


def _is_superseded(mended: Mended, states: list[MotionResult]) -> bool:
    """Whether it is only the dock's copy of one of these, and so need not be set aside."""
    is_copy = is_as_recorded(mended.path, mended.record)
    return is_copy and any(_is_same_work(mended.run, state) for state in states)


def _is_saved(result: MotionResult, task: Task) -> bool:
    with suppress(ValueError):
        path = earlier_run(task, plan_of(task))
        return path is not None and _is_same_work(read_run(path), result)
    return False


def _is_same_work(one: Run, other: Run) -> bool:
    """Whether both have the same objects under the same names, from the same detector."""

    def arrays(run: Run) -> list[np.ndarray]:
        outlines = run.outlines.compacted()
        tracks = run.trajectories
        columns = [getattr(outlines, column.name) for column in fields(outlines)]
        return [run.labels, run.corrected, tracks.offsets, tracks.frames, tracks.points, *columns]

    return (
        (dict(one.names), one.divisions, one.detector) == (dict(other.names), other.divisions, other.detector)
        and np.array_equal(one.labels, other.labels)
        and all(map(partial(np.array_equal, equal_nan=True), arrays(one), arrays(other)))
    )
