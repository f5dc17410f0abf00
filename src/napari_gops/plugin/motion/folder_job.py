"""A result's settings and set-up, applied to every clip in a folder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from napari_gops.io.units import PIXEL
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.layout import counted
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.batch.plan import Task
    from napari_gops.runs.result import MotionResult

RESULTS = "gops results"
KINDS = ("run", "summary", "bins", "visits", "crossings")
FOR_ALL = "Apply this set-up to all"


class Applied(NamedTuple):
    text: str
    """What to tell the user."""
    has_failed: bool
    has_warning: bool
    result: "MotionResult | None"
    """The open run as the folder's tables have it, if it is one of the folder's own runs."""
    is_apart: bool
    """Whether it has settings that the other clips were not given."""


def apply_to_folder(
    result: "MotionResult",
    folder: Path,
    progress: Progress,
    *,
    past: Sequence["MotionResult"] = (),
    is_reopened: bool = False,
    for_all: bool = False,
) -> Applied:
    """As the command would. `past` are the states that the result has come through.

    A run that `is_reopened` from a batch's results is being mended. What was changed in it holds for its
    clip alone, unless it is `for_all`.
    """
    from napari_gops.runs.batch import open_run
    from napari_gops.runs.batch.edits import own_method
    from napari_gops.runs.batch.inputs import passed_over
    from napari_gops.runs.batch.merging import own_parts

    progress.report("Looking at the folder")
    result, z_step = _with_volume_scale(result) if result.is_volume else (result, None)
    tasks = _tasks(result, folder, z_step)
    own = open_run.task_of(result, tasks)
    is_reopened = own is not None and (is_reopened or result.command_set_up != AnalysisSettings())
    notes = []
    apart = []
    if own is not None:
        earlier = None if for_all else _folder_settings(result, own, tasks, is_reopened)
        if earlier is not None:
            is_reopened = True
            detector = open_run.earlier_detector(_own_first(own, tasks))
            own = replace(own, settings=earlier, detector=detector)
            tasks = [replace(task, settings=earlier, detector=detector) for task in tasks]
            result = open_run.with_batch_set_up(result, own)
            apart = own_parts(result.settings.analysis, earlier.analysis)
            apart += own_method(result, earlier, detector)
        result = replace(result, command_set_up=own.settings.analysis)
        notes += open_run.save_open_run(result, own, past, progress, is_reopened=is_reopened)
    if own is not None and apart:
        notes.insert(
            0,
            f"What is different here ({', '.join(apart)}) holds for {own.title} alone: the other clips keep "
            f"the folder's set-up. To give it to them too, press {FOR_ALL}.",
        )
    if result.frames is not None and (alone := [t.title for t in tasks if t.labels and t.video is None]):
        notes.append(f"No video of the same name is in the folder, so none was used for: {', '.join(alone)}.")
    if left := passed_over([folder], [path for task in tasks for path in (task.source, task.video) if path]):
        notes.append(f"Passed over: {', '.join(map(str, left))}.")
    text, has_failed, has_warning = _run(tasks, folder / RESULTS, notes, progress)
    return Applied(text, has_failed, has_warning, result if is_reopened else None, bool(apart))


def _folder_settings(
    result: "MotionResult", own: "Task", tasks: list["Task"], is_reopened: bool
) -> MotionSettings | None:
    """Those that the other clips keep, if the result mends its own clip and is no new set-up for all."""
    from napari_gops.runs.batch import open_run

    tasks = _own_first(own, tasks)
    earlier = open_run.earlier_settings(tasks)
    if earlier is None:
        return open_run.settings_before_moving(result)
    if is_reopened:
        return earlier
    try:
        detector = open_run.earlier_detector(tasks)
    except ValueError:  # no saved run holds it, so this result is none of them
        return None
    is_mended = open_run.is_mended_run(result, replace(own, settings=earlier, detector=detector))
    return earlier if is_mended else None


def _own_first(own: "Task", tasks: list["Task"]) -> list["Task"]:
    return [own, *(task for task in tasks if task is not own)]


def _with_volume_scale(result: "MotionResult") -> tuple["MotionResult", float | None]:
    """What a 3D layer adds to its files, as a set-up and a distance between planes that a batch can take."""
    from napari_gops.io.clips.labels import open_labels
    from napari_gops.runs.batch.edits import made_from
    from napari_gops.runs.labels import file_spacing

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


def _tasks(result: "MotionResult", folder: Path, z_step: float | None) -> list["Task"]:
    from napari_gops.io.clips.hyperstack import PlaneChoice
    from napari_gops.runs.batch.inputs import find_inputs, result_names
    from napari_gops.runs.batch.labels import find_label_inputs, videos_for
    from napari_gops.runs.batch.plan import Task
    from napari_gops.runs.exports import EXPORTS

    is_labels = result.found_by == "labels"
    sources = find_label_inputs([folder]) if is_labels else find_inputs([folder])
    videos: dict[Path, Path] = {}
    if is_labels and result.frames is not None:
        pairs = zip(sources, videos_for(sources, folder), strict=True)
        videos = {source: video for source, video in pairs if video.exists() and video != source}
    choice = PlaneChoice() if result.frames is None or is_labels else result.frames.whole.choice
    outputs = (
        {what: folder / RESULTS / (name + EXPORTS[what].ending) for what in KINDS}
        for name in result_names(sources)
    )
    return [
        Task(
            source,
            paths,
            result.settings,
            choice,
            as_set_up_allows=True,
            labels=is_labels,
            video=videos.get(source),
            z_step=z_step,
            detector=result.detector,
        )
        for source, paths in zip(sources, outputs, strict=True)
    ]


def _run(tasks: list["Task"], output: Path, notes: list[str], progress: Progress) -> tuple[str, bool, bool]:
    """Returns what to tell the user, whether anything failed, and whether any clip has a warning."""
    from napari_gops.io.clips.frame_names import listed
    from napari_gops.runs.batch import run_batch
    from napari_gops.runs.batch.combined import CombinedTables

    failures: list[str] = []
    clips_by_warning = defaultdict(list)
    clips_by_note = defaultdict(list)
    ways: Counter[str] = Counter()

    def report(stage: str, done: int, total: int) -> None:
        progress.report("\n".join([*failures, stage]), done, total)  # so that a misfit is seen at once

    tables = CombinedTables(output, tasks)
    for outcome in run_batch(tasks, output, progress=Progress(report)):
        tables.take(outcome)
        if outcome.status == "failed":
            failures.append(f"{outcome.task.title} failed: {outcome.error}")
        if (summary := outcome.summary) is not None:
            ways[summary.found] += 1
            if summary.warning is not None:
                clips_by_warning[summary.warning].append(outcome.task.title)
            for note in summary.notes:
                clips_by_note[note].append(outcome.task.title)
    written, remarks, errors = tables.write()
    warnings = [f"Warning for {listed(titles)}: {warning}" for warning, titles in clips_by_warning.items()]
    lines = [*failures, *errors, *warnings]
    if written and ways:
        how = ", ".join(way if len(ways) == 1 else f"{way} in {count:,}" for way, count in ways.most_common())
        lines.append(f"Measured {counted(ways.total(), 'clip')} (objects found {how}). See {written[0]}")
    lines += [*notes, *remarks, *(f"{listed(titles)}: {note}" for note, titles in clips_by_note.items())]
    return "\n".join(lines), bool(failures or errors), bool(warnings)
