"""One file's work, from reading it to writing its results."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from napari_gops.analysis.trials import Schedule
from napari_gops.io.atomic import protecting
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.errors import explain
from napari_gops.io.saved.journal import FolderJournal
from napari_gops.io.tracks.files import read_tracks
from napari_gops.io.units import PIXEL
from napari_gops.motion.journal import WINDOW, Journal
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.batch.checks import check_task
from napari_gops.runs.batch.keeping import discard_result, is_replaceable, write_result
from napari_gops.runs.batch.labels import open_label_input
from napari_gops.runs.batch.ledger import Record, Summary, is_as_recorded, record_of, write_record
from napari_gops.runs.batch.likeness import traits_of
from napari_gops.runs.batch.merging import for_saved_run, shaping
from napari_gops.runs.batch.plan import SPARE_ENDING, Plan, Task, plan_of, run_to_reuse
from napari_gops.runs.exports import EXPORTS
from napari_gops.runs.labels import track_labels
from napari_gops.runs.motion import segment_clip
from napari_gops.runs.registering import has_places, with_fit
from napari_gops.runs.result import MotionResult, load
from napari_gops.runs.teaching import why_not_teach
from napari_gops.runs.tracks import segment_trajectories
from napari_gops.runs.trials import LIMITED, misfits_of, trials_of
from napari_gops.runs.wording import how_found


class Outcome(NamedTuple):
    task: Task
    status: Literal["done", "skipped", "failed"]
    summary: Summary | None = None
    error: str = ""
    made: tuple[Path, ...] = ()
    """The outputs that hold this task's results. Even a task that failed may have some."""


class ExportError(OSError):
    """Some results could not be written."""

    def __init__(self, message: str, made: list[Path]) -> None:
        super().__init__(message)
        self.made = tuple(made)


def perform(task: Task, progress: Progress) -> tuple[Summary, list[Path]]:
    """Returns what was found, and the files that were written."""
    plan = plan_of(task)
    check_task(task, plan)
    journal = FolderJournal(task.run_path or task.spare_path, plan.record.segmentation)
    saved = run_to_reuse(task, plan)
    with protecting(task.files_read()):
        result = _segmented(task, plan, progress, journal) if saved is None else _reopened(task, plan, saved)
        result = replace(result, command_set_up=result.settings.analysis)
        keeps_its_places = task.is_saved_run or (plan.mended and not has_places(task.settings))
        if task.settings.reference is not None or not keeps_its_places:
            settings = result.settings.model_copy(update={"reference": task.settings.reference})
            result = with_fit(replace(result, settings=settings), plan.fit)
        summary = _summary(task, plan, result)
        record = plan.record._replace(summary=summary)
        made, remarks, errors = _export_all(result, plan, record, progress)
        if errors:
            saved = plan.outputs["run"] if plan.outputs.get("run") in made else saved
            remarks.append(_rescue(result, task, saved, record, progress))
            raise ExportError(" ".join([*dict.fromkeys(map(explain, errors)), *remarks]), made) from errors[0]
        journal.remove()
        if record_of(task.spare_path) is not None and is_replaceable(task.spare_path):
            discard_result(task.spare_path, SPARE_ENDING)
    if journal.n_taken:
        remarks.insert(
            0, f"Carried on from an earlier run, which had read {journal.n_taken * WINDOW:,} frames."
        )
    if saved not in (None, task.source, plan.mended):
        remarks.append("Measured from the run that was saved earlier, without segmenting again.")
    return summary._replace(notes=(*remarks, *summary.notes)), made


def attempt(task: Task, progress: Progress) -> Outcome:
    try:
        summary, made = perform(task, progress)
    except Cancelled:
        raise
    except Exception as error:  # whatever one file does, the others must run
        return failure(task, error)
    return Outcome(task, "done", summary, made=tuple(made))


def failure(task: Task, error: Exception) -> Outcome:
    made = error.made if isinstance(error, ExportError) else ()
    return Outcome(task, "failed", error=explain(error), made=made)


def settled(task: Task) -> Outcome | None:
    """The outcome of a task that is finished already or cannot succeed. None if there is work to do."""
    try:
        plan = plan_of(task)
        if not task.redo and (summary := _finished(plan)) is not None:
            _note_common_settings(plan)
            return Outcome(task, "skipped", summary, made=tuple(plan.outputs.values()))
        check_task(task, plan)
    except Exception as error:  # whatever one file does, the others must run
        return failure(task, error)
    return None


def why_not_here(task: Task) -> str | None:
    """Why this Python cannot run the task's detector, if there is segmenting to do with it."""
    if task.detector is None or task.is_saved_run or (reason := why_not_teach()) is None:
        return None
    with suppress(ValueError, OSError):  # `perform` reports those
        return reason if run_to_reuse(task, plan_of(task)) is None else None
    return None


def _finished(plan: Plan) -> Summary | None:
    """If each of its results is still as this version wrote it, from the same source and settings."""
    summary = None
    for path in plan.outputs.values():
        record = record_of(path)
        if record is None or record.recipe != plan.record.recipe or not is_as_recorded(path, record):
            return None
        summary = record.summary
    return summary


def _note_common_settings(plan: Plan) -> None:
    """A file that is skipped must not vote for the table of trials as it was before other rows changed."""
    for path in plan.outputs.values():
        if (record := record_of(path)) is not None and record.common != plan.record.common:
            with suppress(OSError):  # finished results may be read-only
                write_record(path, record._replace(common=plan.record.common))


def _summary(task: Task, plan: Plan, result: MotionResult) -> Summary:
    tracks = result.trajectories
    misfits: list[str] = []
    short = None
    trial: tuple[tuple[str, str], ...] = ()
    if trials := trials_of(result, result.settings.analysis.trials):
        misfits, short = misfits_of(result, result.calibration)
        misfits += [LIMITED] * any(row.start or row.length for row in trials)
        trial = tuple(Schedule(trials, result.calibration.clock, 0).columns(None).items())
    notes = (*_unheeded(task, result), *plan.notes, *misfits, *result.notes)
    warning = " ".join(filter(None, [result.warning, short])) or None
    counts = tracks.n_frames, len(tracks), result.n_motions
    return Summary(*counts, notes, warning, how_found(result), trial, traits_of(result))


def _segmented(task: Task, plan: Plan, progress: Progress, journal: Journal) -> MotionResult:
    if task.labels:
        labels, video, spacing = open_label_input(task)
        return track_labels(labels, video, settings=plan.settings, spacing=spacing, progress=progress)
    if task.is_track_file:
        tracks = read_tracks(task.source, progress)
        return segment_trajectories(tracks, settings=plan.settings, progress=progress)
    clip = as_frames(task.open_clip())
    return segment_clip(clip, plan.settings, None, progress, journal, None, task.detector)


def _reopened(task: Task, plan: Plan, path: Path) -> MotionResult:
    result = load(path)
    if task.is_saved_run:
        return result.with_analysis(
            **dict(for_saved_run(result.settings.analysis, result.command_set_up, task.settings.analysis))
        )
    result = result.with_analysis(**dict(plan.settings.analysis))
    if task.labels:
        return result if task.video is None else result.with_video(open_label_input(task).video)
    if task.is_track_file or (path == plan.mended and result.frames is not None):
        return result
    if path != plan.mended:  # the dock may have left a layer's scale in it, which is now the set-up's to give
        result = replace(result, spacing=None, unit=PIXEL, times=None)
    return result.with_video(task.open_clip())


def _export_all(
    result: MotionResult, plan: Plan, record: Record, progress: Progress
) -> tuple[list[Path], list[str], list[Exception]]:
    """Returns the paths that were written, notes on what was set aside, and the errors."""
    made: list[Path] = []
    notes: list[str] = []
    errors: list[Exception] = []
    for what, path in (plan.outputs | plan.lapsed).items():
        progress.check()
        ending = EXPORTS[what].ending
        try:
            if what in plan.lapsed:
                notes += discard_result(path, ending)
            else:
                notes += write_result(
                    path, ending, partial(result.export, what=what, progress=progress), record
                )
                made.append(path)
        except Cancelled:
            raise
        except Exception as error:  # whatever one export does, the others must be written
            errors.append(error)
    return made, notes, errors


def _rescue(result: MotionResult, task: Task, saved: Path | None, record: Record, progress: Progress) -> str:
    """See that the run is in a file, and say where."""
    notes: list[str] = []
    if saved is None:
        is_free = task.run_path is not None and not task.run_path.exists() and "run" not in task.outputs
        saved = task.run_path if task.run_path is not None and is_free else task.spare_path
        try:
            notes = write_result(
                saved, EXPORTS["run"].ending, partial(result.save, progress=progress), record
            )
        except (OSError, ValueError) as error:
            return f"The run could not be saved either. {explain(error)}"
    return " ".join([*notes, f"The run is kept in {saved}, so a rerun will not segment again."])


def _unheeded(task: Task, result: MotionResult) -> list[str]:
    """A note on any setting that was given and that this kind of source has no use for."""
    asked = shaping(task.settings)
    usual = shaping(MotionSettings())
    if task.is_saved_run:
        reason = "A saved run is exported as it stands"
        idle = [title for title, own in shaping(result.settings).items() if asked[title] != own]
    elif task.is_track_file:
        reason = "A track file is grouped whole and has no pictures"
        names = "find_by", "outlines", "sam_model", "region"
        fields = [MotionSettings.model_fields[name] for name in names]
        idle = [*shaping(task.settings.tracker), *(str(field.title) for field in fields)]
    elif task.labels:
        used = ("First frame", "Last frame", "Motions", "Region", "Arenas", "Per arena")
        titles = [title for title in asked if title not in used and asked[title] != usual[title]]
        return [f"Labels are tracked as given, so these were not applied: {', '.join(titles)}."] * bool(
            titles
        )
    elif result.detector is not None and result.settings.find_by != "auto":
        return ["The detector finds the objects, so Find by was not applied."]
    else:
        return []
    titles = [title for title in idle if asked[title] != usual[title]]
    titles += ["Arenas"] * (task.finds_arenas and task.is_saved_run and "Arenas" not in titles)
    titles += ["Detector"] * (task.detector not in (None, result.detector))
    titles += [axis.title() for axis, place in task.choice._asdict().items() if place is not None]
    return [f"{reason}, so these were not applied: {', '.join(titles)}. They need the clip."] * bool(titles)
