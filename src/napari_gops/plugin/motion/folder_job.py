"""A result's settings and set-up, applied to every clip in a folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from napari_gops.plugin.layout import counted
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

RESULTS = "gops results"
KINDS = ("run", "summary", "bins", "visits", "crossings")


def apply_to_folder(result: "MotionResult", folder: Path, progress: Progress) -> tuple[str, bool]:
    """As the command would. Returns what to tell the user, and whether anything failed."""
    from napari_gops.io.clips.hyperstack import PlaneChoice
    from napari_gops.runs.batch import run_batch
    from napari_gops.runs.batch.combined import write_combined
    from napari_gops.runs.batch.inputs import find_inputs, passed_over, result_names
    from napari_gops.runs.batch.tasks import Task
    from napari_gops.runs.exports import EXPORTS

    settings, sources, output = result.settings, find_inputs([folder]), folder / RESULTS
    endings = {what: EXPORTS[what].ending for what in KINDS if not EXPORTS[what].lacks(settings.analysis)}
    choice = PlaneChoice() if result.frames is None else result.frames.whole.choice
    tasks = [
        Task(source, {what: output / (name + ending) for what, ending in endings.items()}, settings, choice)
        for source, name in zip(sources, result_names(sources), strict=True)
    ]
    outcomes = sorted(run_batch(tasks, output, progress=progress), key=lambda done: tasks.index(done.task))
    tables = write_combined(outcomes, output)
    failures = [f"{done.task.title} failed: {done.error}" for done in outcomes if done.summary is None]
    parts = [f"Measured {counted(len(tasks) - len(failures), 'clip')}. See {tables[0]}"] if tables else []
    if result.region is not None:
        parts.append("The region was not used: each clip was segmented whole.")
    if left := passed_over([folder], sources):
        parts.append(f"Passed over: {', '.join(map(str, left))}.")
    notes = [f"{done.task.title}: {note}" for done in outcomes if done.summary for note in done.summary.notes]
    return "\n".join([*failures, *parts, *notes]), bool(failures)
