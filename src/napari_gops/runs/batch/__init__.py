"""Segmenting many files: what to do (`tasks`), where to do it (`workers`) and what is done (`ledger`)."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from napari_gops.progress import Progress
from napari_gops.runs.batch.ledger import Ledger
from napari_gops.runs.batch.tasks import Outcome, Task, attempt
from napari_gops.runs.batch.workers import in_processes, on_cluster


def run_batch(
    tasks: list[Task],
    folder: Path,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    redo: bool = False,
    progress: Progress | None = None,
) -> Iterator[Outcome]:
    """Yield each task's outcome as it ends. A failure does not stop the rest.

    Tasks that an earlier batch finished in `folder` are skipped, unless `redo`.
    """
    progress, ledger = progress or Progress(), Ledger(folder)
    pending = []
    for task in tasks:
        if redo or (earlier := ledger.finished(task)) is None:
            pending.append(task)
        else:
            yield earlier
    if not pending:
        return
    ledger.begin(pending)
    if scheduler is not None:
        outcomes = on_cluster(pending, scheduler, progress)
    elif jobs > 1:
        outcomes = in_processes(pending, jobs, progress)
    else:
        outcomes = (
            attempt(task, _within(progress, f"{place}/{len(pending)} {task.source.name}"))
            for place, task in enumerate(pending, 1)
        )
    with closing(outcomes):
        for outcome in outcomes:
            ledger.record(outcome)
            yield outcome


def _within(progress: Progress, title: str) -> Progress:
    return Progress(lambda stage, done, total: progress.report(f"{title}: {stage}", done, total))
