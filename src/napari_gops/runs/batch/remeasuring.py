"""Bringing a folder's tables up to date with one run that a person has just saved there."""

from pathlib import Path

from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.io.saved.run_file import read_run
from napari_gops.progress import Progress
from napari_gops.runs.batch import run_batch
from napari_gops.runs.batch.combined import CombinedTables
from napari_gops.runs.batch.edits import made_from
from napari_gops.runs.batch.folders import combined_in
from napari_gops.runs.batch.inputs import possible_names
from napari_gops.runs.batch.ledger import record_of
from napari_gops.runs.batch.open_run import detector_among
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.exports import EXPORTS, TABLES


def remeasure(path: Path, progress: Progress) -> list[str] | None:
    """Returns notes, or None if no batch wrote tables for this run. Raises if they cannot be written."""
    folder = path.parent
    name = path.name.removesuffix(RUN_EXTENSION)
    beside = {what: folder / (name + kind.ending) for what, kind in EXPORTS.items() if kind.group == TABLES}
    written = {what: record for what, table in beside.items() if (record := record_of(table)) is not None}
    records = [written.get("summary"), *written.values(), record_of(path)]
    record = next((record for record in records if record is not None and record.settings is not None), None)
    if not written or record is None or record.settings is None:
        return None
    run = read_run(path)
    source = made_from(run)
    mark = run.labels_mark or run.video_mark
    choice = PlaneChoice() if mark is None else mark.choice
    names = [] if source is None else possible_names(source)
    if source is None or name not in (*names, *(own + choice.suffix("_") for own in names)):
        raise ValueError(f"{path.name} is now the run of another recording. Apply to the folder again.")
    is_labels = run.found_by == "labels"
    runs = [path, *folder.glob(f"*{RUN_EXTENSION}")]
    task = Task(
        source,
        {"run": path} | {what: beside[what] for what in (*written, *combined_in(folder))},
        record.settings,
        choice,
        as_set_up_allows=True,
        labels=is_labels,
        video=run.video_path if is_labels else None,
        detector=detector_among(runs, record.detector) if record.detector else None,
        common=record.common,
        fit=record.fit,
    )
    tables = CombinedTables(folder, [task], only_existing=True)
    (outcome,) = run_batch([task], folder, progress=progress)
    tables.take(outcome)
    _, notes, errors = tables.write(names_the_rest=False)
    if outcome.error or errors:
        raise OSError(" ".join([outcome.error, *errors]).strip())
    return notes + ([] if outcome.summary is None else outcome.summary.remarks)
