"""One file's work, from reading it to writing its results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from napari_gops.io.atomic import make_folder
from napari_gops.io.errors import explain
from napari_gops.io.extensions import RUN_EXTENSION, TRACK_EXTENSIONS, has_extension
from napari_gops.io.track_files import read_tracks
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.exports import EXPORTS, check_not_source, export
from napari_gops.runs.motion import segment_trajectories, segment_video
from napari_gops.runs.result import MotionResult, load


@dataclass(frozen=True)
class Task:
    source: Path
    outputs: dict[str, Path]
    """Where to write each kind of export."""
    settings: MotionSettings


class Summary(NamedTuple):
    n_frames: int
    n_tracks: int
    n_motions: int
    notes: tuple[str, ...]


class Outcome(NamedTuple):
    task: Task
    status: Literal["done", "skipped", "failed"]
    summary: Summary | None = None
    error: str = ""


def perform(task: Task, progress: Progress) -> Summary:
    for path in task.outputs.values():
        check_not_source(path, task.source)
        make_folder(path.parent)
    result = _result(task, progress)
    for what, path in task.outputs.items():
        export(result, path, what, progress)
    tracks = result.trajectories
    return Summary(tracks.n_frames, len(tracks), result.n_motions, result.notes)


def attempt(task: Task, progress: Progress) -> Outcome:
    try:
        return Outcome(task, "done", perform(task, progress))
    except Cancelled:
        raise
    except Exception as error:  # whatever one file does, the others must run
        return Outcome(task, "failed", error=explain(error))


def _result(task: Task, progress: Progress) -> MotionResult:
    if has_extension(task.source, (RUN_EXTENSION,)):
        return load(task.source)
    if not has_extension(task.source, TRACK_EXTENSIONS):
        return segment_video(task.source, settings=task.settings, progress=progress)
    if impossible := [what for what in task.outputs if EXPORTS[what].needs_video]:
        raise ValueError(f"{task.source.name} holds only tracks, and {impossible[0]} needs a video.")
    return segment_trajectories(read_tracks(task.source, progress), settings=task.settings, progress=progress)
