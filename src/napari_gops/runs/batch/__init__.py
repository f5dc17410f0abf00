"""Segmenting many files: what to do (`plan`), where (`workers`, `cluster`) and what is done (`ledger`)."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from napari_gops.io.atomic import Inputs, make_folder
from napari_gops.progress import Progress
from napari_gops.runs.batch.cluster import on_cluster
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.batch.tasks import Outcome, attempt, settled, why_not_here
from napari_gops.runs.batch.workers import in_processes


def run_batch(
    tasks: list[Task],
    folder: Path,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    redo: bool = False,
    progress: Progress | None = None,
) -> Generator[Outcome, None, None]:
    """Yield each task's outcome as it ends. A failure does not stop the rest.

    Every task is checked before any is begun, and those that cannot succeed come first. So do those that an
    earlier batch finished in `folder`, which are skipped unless `redo`.
    """
    progress = progress or Progress()
    pending = []
    make_folder(folder)
    tasks = [replace(task, redo=True) if redo else task for task in tasks]
    inputs = Inputs(file for task in tasks for file in (*task.files_read(), *task.source.parents))
    for done, task in enumerate(tasks):
        progress.report("Checking the files", done, len(tasks))
        if taken := next((path for path in task.outputs.values() if path in inputs), None):
            yield Outcome(
                task,
                "failed",
                error=f"{taken} is one of the inputs, or holds one. Choose another output folder.",
            )
        elif (outcome := settled(task)) is not None:
            yield outcome
        elif scheduler is None and (reason := why_not_here(task)):
            yield Outcome(task, "failed", error=reason)
        else:
            pending.append(task)
    if not pending:
        return
    if scheduler is not None:
        outcomes = on_cluster(pending, scheduler, progress)
    elif jobs > 1:
        outcomes = in_processes(pending, jobs, progress)
    else:
        outcomes = (
            attempt(task, _within(progress, f"{place}/{len(pending)} {task.title}"))
            for place, task in enumerate(pending, 1)
        )
    with closing(outcomes):
        yield from outcomes


def _within(progress: Progress, title: str) -> Progress:
    return Progress(lambda stage, done, total: progress.report(f"{title}: {stage}", done, total))
