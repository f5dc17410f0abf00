"""Keeping a folder's tables and a run that a person has saved there in step."""

from dataclasses import replace
from pathlib import Path

from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.io.saved.run_file import read_run
from napari_gops.progress import Progress
from napari_gops.runs.batch import run_batch
from napari_gops.runs.batch.combined import CombinedTables
from napari_gops.runs.batch.edits import given_set_up, made_from, read_mended
from napari_gops.runs.batch.folders import combined_in
from napari_gops.runs.batch.inputs import possible_names
from napari_gops.runs.batch.ledger import Record, record_of
from napari_gops.runs.batch.merging import completed
from napari_gops.runs.batch.open_run import detector_among
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.exports import EXPORTS, TABLES
from napari_gops.runs.registering import UNMATCHED, Fit, with_fit
from napari_gops.runs.result import MotionResult, load


def remeasure(path: Path, progress: Progress) -> list[str] | None:
    """Returns notes, or None if no batch wrote tables for this run. Raises if they cannot be written."""
    folder = path.parent
    name = path.name.removesuffix(RUN_EXTENSION)
    beside = _tables_beside(path)
    written = [what for what, table in beside.items() if record_of(table) is not None]
    record = _last_asked(path)
    if not written or record is None or record.settings is None:
        return None
    run = read_run(path)
    source = made_from(run)
    mark = run.labels_mark or run.video_mark
    choice = PlaneChoice() if mark is None else mark.choice
    names = [] if source is None else possible_names(source)
    if source is None or name not in (*names, *(own + choice.suffix("_") for own in names)):
        raise ValueError(f"{path.name} is now the run of another recording. Apply to the folder again.")
    if not source.exists():
        raise FileNotFoundError(f"{source} was not found. Put it back, or use Locate video, and save again.")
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
        finds_arenas=record.finds_arenas,
        n_arenas=record.n_arenas,
        later_parts=run.later_parts,
    )
    tables = CombinedTables(folder, [task], only_existing=True)
    (outcome,) = run_batch([task], folder, progress=progress)
    tables.take(outcome)
    _, notes, errors = tables.write(names_the_rest=False)
    if outcome.error or errors:
        raise OSError(" ".join([outcome.error, *errors]).strip())
    return notes + ([] if outcome.summary is None else outcome.summary.remarks)


def as_measured(path: Path) -> MotionResult:
    """The run with the set-up that its tables have. A mended run's file lacks what batches gave it later."""
    result = load(path)
    record = _last_asked(path)
    if record is None or record.settings is None or (mended := read_mended(path)) is None:
        return result
    asked = record.settings
    given = completed(asked.analysis, given_set_up(mended.run, mended.record))
    result = replace(result.with_analysis(**dict(mended.set_up(asked.analysis))), command_set_up=given)
    return result if asked.reference is None else with_fit(result, mended.fit(asked, record.fit))


def as_remarked(result: MotionResult, notes: list[str]) -> MotionResult:
    """Without a warning on its places that the notes from `remeasure` no longer give."""
    is_lifted = UNMATCHED in (result.warning or "") and not any(UNMATCHED in note for note in notes)
    return with_fit(result, Fit()) if is_lifted else result


def _tables_beside(path: Path) -> dict[str, Path]:
    name = path.name.removesuffix(RUN_EXTENSION)
    return {
        what: path.with_name(name + kind.ending) for what, kind in EXPORTS.items() if kind.group == TABLES
    }


def _last_asked(path: Path) -> Record | None:
    """The tables know best, since a mended run is not written again."""
    beside = _tables_beside(path)
    records = map(record_of, [beside["summary"], *beside.values(), path])
    return next((record for record in records if record is not None and record.settings is not None), None)
