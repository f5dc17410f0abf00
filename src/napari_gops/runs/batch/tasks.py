"""One file's work, from reading it to writing its results."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from napari_gops.io.atomic import check_not_input, make_folder, protecting
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.video import open_video
from napari_gops.io.errors import explain
from napari_gops.io.extensions import RUN_EXTENSION, TRACK_EXTENSIONS, has_extension
from napari_gops.io.inputs import files_at
from napari_gops.io.saved.journal import FolderJournal
from napari_gops.io.saved.run_file import read_run
from napari_gops.io.tracks.files import read_tracks
from napari_gops.motion.journal import WINDOW, Journal
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.batch.edits import corrected_run, is_run_of, may_hold_edits, set_aside
from napari_gops.runs.batch.ledger import Summary, forget, is_as_recorded, record_of, write_record
from napari_gops.runs.exports import EXPORTS, export
from napari_gops.runs.motion import segment_clip
from napari_gops.runs.result import MotionResult, load
from napari_gops.runs.tracks import segment_trajectories
from napari_gops.settings import Settings
from napari_gops.version import __version__


@dataclass(frozen=True)
class Task:
    source: Path
    outputs: dict[str, Path]
    """Where to write each kind of export."""
    settings: MotionSettings
    choice: PlaneChoice = PlaneChoice()  # noqa: RUF009 (a tuple)

    @property
    def title(self) -> str:
        return self.source.name + self.choice.suffix(" ")

    def files_read(self) -> list[Path]:
        """The source's own and, for a saved run, those of what it was made from."""
        paths: list[Path | None] = [self.source]
        if has_extension(self.source, (RUN_EXTENSION,)):
            with suppress(ValueError, OSError):
                run = read_run(self.source)
                paths += [run.video_path, run.trajectories.origin and run.trajectories.origin.path]
        return [file for path in paths if path is not None for file in files_at(path)]


class Outcome(NamedTuple):
    task: Task
    status: Literal["done", "skipped", "failed"]
    summary: Summary | None = None
    error: str = ""


class _Plan(NamedTuple):
    corrected: Path | None
    """A person's corrected run of this source, from which the other results are then made."""
    outputs: dict[str, Path]
    recipe: str


def perform(task: Task, progress: Progress) -> tuple[Summary, list[Path]]:
    """Returns what was found, and the files that were written."""
    with protecting(task.files_read()):
        for path in task.outputs.values():
            check_not_input(path)
            make_folder(path.parent)
        plan = _plan(task)
        journal = FolderJournal(next(iter(task.outputs.values())), plan.recipe)
        if plan.corrected is None:
            result = _result(task, progress, journal)
        else:
            result = _corrected_result(task, plan.corrected)
        result = replace(result, command_set_up=result.settings.analysis)
        summary, kept = _summary(result, plan), []
        summary = summary._replace(notes=(*_unheeded(task, result), *summary.notes))
        if journal.n_taken:
            kept.append(
                f"Carried on from an earlier run, which had read {journal.n_taken * WINDOW:,} frames."
            )
        for what, path in plan.outputs.items():
            progress.check()
            # Asked again, since a person may have saved corrections while the clip was being segmented.
            if may_hold_edits(what, path, result.edited) or (what == "run" and corrected_run(path)):
                aside = set_aside(path, EXPORTS[what].ending)
                kept.append(f"{path.name} was changed or made elsewhere, and is kept as {aside.name}.")
            forget(path)
            export(result, path, what, progress)
            write_record(path, plan.recipe, summary)
        journal.remove()
    return summary._replace(notes=(*kept, *summary.notes)), list(plan.outputs.values())


def attempt(task: Task, progress: Progress) -> Outcome:
    try:
        return Outcome(task, "done", perform(task, progress)[0])
    except Cancelled:
        raise
    except Exception as error:  # whatever one file does, the others must run
        return Outcome(task, "failed", error=explain(error))


def finished(task: Task) -> Outcome | None:
    """If each of its results is still as this version wrote it, from the same source and settings."""
    with suppress(ValueError, OSError):
        plan = _plan(task)
        records = {path: record_of(path) for path in plan.outputs.values()}
        fresh = [
            r for path, r in records.items() if r and r.recipe == plan.recipe and is_as_recorded(path, r)
        ]
        if fresh and len(fresh) == len(records):
            return Outcome(task, "skipped", fresh[0].summary)
    return None


def _plan(task: Task) -> _Plan:
    corrected, outputs = _usable_corrections(task), dict(task.outputs)
    files = task.files_read()
    if corrected is not None:
        outputs.pop("run", None)
        files.append(corrected)
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    recipe = repr((__version__, states, task.settings.model_dump(), task.choice))
    return _Plan(corrected, outputs, hashlib.sha256(recipe.encode()).hexdigest())


def _usable_corrections(task: Task) -> Path | None:
    """The corrected run among the results, if it is what this task would make but for the corrections."""
    beside = (
        path.with_name(path.name.removesuffix(EXPORTS[what].ending) + RUN_EXTENSION)
        for what, path in task.outputs.items()
        if path.name.endswith(EXPORTS[what].ending)
    )
    path = task.outputs.get("run") or next(beside, None)
    if path is None or (run := corrected_run(path)) is None:
        return None
    is_own = is_run_of(run, path, task.source, task.choice)
    if is_own and _shaping(run.settings) == _shaping(task.settings):
        return path
    if "run" in task.outputs:
        raise ValueError(
            f"{path.name} holds corrections or a set-up for a run "
            f"{'with other settings' if is_own else 'of another input'}, and is left as it is. To start "
            "afresh, move or delete it, or choose another output."
        )
    return None


def _shaping(settings: MotionSettings) -> dict[str, object]:
    """The settings that decide the motions, and not only how they are measured."""
    return settings.model_dump(exclude={"analysis"})


def _result(task: Task, progress: Progress, journal: Journal) -> MotionResult:
    if has_extension(task.source, (RUN_EXTENSION,)):
        return _reopened(task, task.source)
    for what in task.outputs:  # now, and not after an hour's work
        if EXPORTS[what].lacks(task.settings.analysis):
            raise ValueError(f"The export {what} needs {EXPORTS[what].needs}. Give them with --settings.")
    if not has_extension(task.source, TRACK_EXTENSIONS):
        clip = as_frames(open_video(task.source, **task.choice._asdict()))
        return segment_clip(clip, task.settings, None, None, progress, journal)
    if impossible := [what for what in task.outputs if EXPORTS[what].needs_video]:
        raise ValueError(f"{task.source.name} holds only tracks, and {impossible[0]} needs a video.")
    return segment_trajectories(read_tracks(task.source, progress), settings=task.settings, progress=progress)


def _reopened(task: Task, path: Path) -> MotionResult:
    """A saved run, measured by its own set-up except where the task has another."""
    run = load(path)
    return run.with_analysis(**dict(run.settings.analysis.overlaid(task.settings.analysis)))


def _unheeded(task: Task, result: MotionResult) -> list[str]:
    """A note on any setting that was given and that this kind of source has no use for."""
    asked, usual = _by_title(task.settings), _by_title(MotionSettings())
    if has_extension(task.source, (RUN_EXTENSION,)):
        own, reason = _by_title(result.settings), "A saved run is exported as it stands"
        idle = [title for title in asked if asked[title] != own[title]]
    elif has_extension(task.source, TRACK_EXTENSIONS):
        reason, fields = "A track file is grouped whole and has no pictures", MotionSettings.model_fields
        idle = [*_by_title(task.settings.tracker), *(str(fields[n].title) for n in ("outlines", "sam_model"))]
    else:
        return []
    titles = [title for title in idle if asked[title] != usual[title]]
    titles += [axis.title() for axis, place in task.choice._asdict().items() if place is not None]
    return [f"{reason}, so these were not applied: {', '.join(titles)}. They need the clip."] * bool(titles)


def _by_title(settings: Settings) -> dict[str, object]:
    """The settings that decide the motions, under the labels that their flags are named after."""
    found: dict[str, object] = {}
    for name, value in settings:
        if name != "analysis":
            title = type(settings).model_fields[name].title or name
            found |= _by_title(value) if isinstance(value, Settings) else {title: value}
    return found


def _corrected_result(task: Task, path: Path) -> MotionResult:
    result = _reopened(task, path)
    if result.frames is not None or has_extension(task.source, TRACK_EXTENSIONS):
        return result
    return result.with_video(open_video(task.source, **task.choice._asdict()))  # it has moved


def _summary(result: MotionResult, plan: _Plan) -> Summary:
    notes = result.notes
    if plan.corrected is not None:
        notes = (
            f"{plan.corrected.name} holds corrections or a set-up. It is kept, and the results come from it.",
            *notes,
        )
    return Summary(result.trajectories.n_frames, len(result.trajectories), result.n_motions, notes)
