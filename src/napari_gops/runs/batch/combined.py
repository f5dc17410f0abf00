"""One table for a whole batch."""

from collections.abc import Iterable
from pathlib import Path

from napari_gops.io.atomic import Inputs
from napari_gops.io.exports.tables import ALL_FILES, combine_tables
from napari_gops.runs.batch.tasks import Outcome
from napari_gops.runs.exports import EXPORTS


def write_combined(outcomes: Iterable[Outcome], folder: Path) -> list[Path]:
    """For each kind of table that can be combined, that of every input that did not fail."""
    outcomes = list(outcomes)
    inputs = Inputs(outcome.task.source for outcome in outcomes)
    finished = [outcome.task for outcome in outcomes if outcome.summary is not None]
    names = [task.title for task in finished]
    if len(set(names)) < len(names):
        names = [str(task.source.with_name(task.title)) for task in finished]
    written = []
    for what in finished[0].outputs if finished else ():
        parts = {name: task.outputs[what] for name, task in zip(names, finished, strict=True)}
        path = folder / (ALL_FILES + EXPORTS[what].ending)
        if EXPORTS[what].is_combined and path not in parts.values():
            inputs.check(path)
            combine_tables(path, parts)
            written.append(path)
    return written
