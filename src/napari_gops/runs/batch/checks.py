"""All that can be known to go wrong with a file before it is segmented."""

from pathlib import Path

from napari_gops.io.atomic import Inputs, check_writable
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.extensions import DETECTOR_EXTENSION, has_extension
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.runs.batch.labels import open_label_input
from napari_gops.runs.batch.ledger import place_of
from napari_gops.runs.batch.merging import for_saved_run
from napari_gops.runs.batch.plan import Plan, Task
from napari_gops.runs.exports import EXPORTS
from napari_gops.runs.result import load
from napari_gops.runs.set_up import check_fit, check_places, check_set_up


def check_task(task: Task, plan: Plan) -> None:
    """Raise `ValueError` or `OSError` if the set-up, the exports or their places do not suit the source."""
    inputs = Inputs([*task.files_read(), *task.source.parents])
    for path in task.outputs.values():
        inputs.check(path)
    _check_detector(task)
    if task.is_saved_run:
        _check_saved_run(task, plan)
    elif task.labels:
        labels, video, _ = open_label_input(task)
        check_fit(plan.settings, len(labels), labels.picture_size)
        lack = f"{task.source.name} holds only labels" if video is None else None
        _check_exports(plan, plan.settings.analysis, lack, is_outlined=True, is_volume=labels.ndim == 4)
    elif task.is_track_file:
        _check_exports(plan, plan.settings.analysis, f"{task.source.name} holds only tracks")
        task.source.stat()
    else:
        _check_exports(plan, plan.settings.analysis, None)
        with task.open_clip() as stack:
            check_set_up(plan.settings, as_frames(stack))
    for what, path in plan.outputs.items():
        _check_place(path, EXPORTS[what].is_folder)


def _check_detector(task: Task) -> None:
    name = task.source.name
    if has_extension(task.source, (DETECTOR_EXTENSION,)):
        raise ValueError(f"{name} is a detector, and no clip. Name a clip, and give --detector {name}.")
    if task.detector is not None and (task.labels or task.is_track_file):
        raise ValueError(
            f"A detector looks for objects in pictures, and {name} holds "
            f"{'labels' if task.labels else 'tracks'}. Give the clip instead, or leave out the detector."
        )


def _check_saved_run(task: Task, plan: Plan) -> None:
    run = load(task.source)
    analysis = for_saved_run(run.settings.analysis, run.command_set_up, task.settings.analysis)
    if run.size is not None:
        check_places(analysis, run.size)
    lack = f"holds only {'labels' if run.found_by == 'labels' else 'tracks'}"
    lack = lack if run.video_path is None else f"cannot use its video, {run.video_path}"
    why_no_video = f"{task.source.name} {lack}" if run.frames is None else None
    _check_exports(plan, analysis, why_no_video, is_outlined=run.is_outlined, is_volume=run.is_volume)


def _check_exports(
    plan: Plan,
    analysis: AnalysisSettings,
    why_no_video: str | None,
    *,
    is_outlined: bool = False,
    is_volume: bool = False,
) -> None:
    for what in plan.outputs:
        kind = EXPORTS[what]
        if kind.lacks(analysis):
            raise ValueError(f"The export {what} needs {kind.needs}. Give them with --settings.")
        if is_volume and kind.is_flat:
            raise ValueError(f"The export {what} is only for 2D, and these labels are 3D. Pick a --plane.")
        if why_no_video and kind.needs_pictures(is_outlined):
            raise ValueError(f"{why_no_video}, and {what} needs a video.")
        if why_no_video and kind.is_measured and analysis.intensity == "on":
            raise ValueError(f"{why_no_video}, and intensities need a video.")


def _check_place(path: Path, is_folder: bool) -> None:
    check_writable(path)
    if path.exists() and path.is_dir() != is_folder:
        found = "file" if is_folder else "folder"
        raise OSError(f"Cannot write {path}: a {found} has that name. Move it, or choose another output.")
    if path.is_dir():
        check_writable(path / path.name)
    if place_of(path).parent.is_dir():
        check_writable(place_of(path))
