"""Segmenting many files: what to do (`tasks`), where (`workers`, `cluster`) and what is done (`ledger`)."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from napari_gops.io.atomic import Inputs
from napari_gops.progress import Progress
from napari_gops.runs.batch.cluster import on_cluster
from napari_gops.runs.batch.ledger import start_ledger
from napari_gops.runs.batch.tasks import Outcome, Task, attempt, finished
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

    Tasks that an earlier batch finished in `folder` are skipped, unless `redo`.
    """
    progress, pending = progress or Progress(), []
    start_ledger(folder)
    inputs = Inputs(file for task in tasks for file in (*task.files_read(), *task.source.parents))
    for done, task in enumerate(tasks):
        progress.report("Looking at earlier results", done, len(tasks))
        if taken := next((path for path in task.outputs.values() if path in inputs), None):
            yield Outcome(
                task,
                "failed",
                error=f"{taken} is one of the inputs, or holds one. Choose another output folder.",
            )
        elif redo or (earlier := finished(task)) is None:
            pending.append(task)
        else:
            yield earlier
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
