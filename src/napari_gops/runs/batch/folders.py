"""A folder of recordings as one batch, and what to tell of it. The dock and `run_study` share this."""

from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from napari_gops.io.clips.frame_names import listed
from napari_gops.io.exports.tables import ALL_FILES
from napari_gops.io.extensions import has_extension
from napari_gops.io.trial_tables import read_trials
from napari_gops.motion.analysis_settings import AnalysisSettings, Measure
from napari_gops.progress import Progress
from napari_gops.runs.batch import run_batch
from napari_gops.runs.batch.combined import CombinedTables
from napari_gops.runs.batch.inputs import find_inputs, passed_over, result_names
from napari_gops.runs.batch.labels import find_label_inputs, videos_for
from napari_gops.runs.batch.likeness import differences
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.batch.study import Study
from napari_gops.runs.exports import EXPORTS

USUAL_KINDS = ("run", "summary", "bins", "visits", "crossings")
KINDS_OF_MEASURES: dict[Measure, tuple[str, ...]] = {
    "freezing": ("freezing",),
    "social": ("contacts", "collective"),
    "transitions": ("transitions",),
    "migration": ("msd",),
}
LARGEST_TRIALS = 2**20  # bytes; a larger table is not read just to see whether it is one of trials


class Finished(NamedTuple):
    study: Study
    has_failed: bool
    has_warning: bool
    """Whether a file has a warning, the trials do not fit, or the files are not alike."""


def kinds_for(analysis: AnalysisSettings, output: Path) -> list[str]:
    """The usual tables, those that the measures call for, and any that would otherwise fall out of date."""
    called_for = [what for measure in analysis.measures for what in KINDS_OF_MEASURES.get(measure, ())]
    return list(dict.fromkeys([*USUAL_KINDS, *called_for, *combined_in(output)]))


def combined_in(output: Path) -> list[str]:
    return [
        what
        for what, kind in EXPORTS.items()
        if kind.is_combined and (output / (ALL_FILES + kind.ending)).exists()
    ]


def recordings_in(folder: Path, *, are_labels: bool) -> list[Path]:
    if not folder.exists():
        raise FileNotFoundError(f"{folder} does not exist. Check the path.")
    return find_label_inputs([folder]) if are_labels else find_inputs([folder])


def tasks_like(model: Task, output: Path, *, with_videos: bool) -> list[Task]:
    """One for each recording in the folder that is the model's source."""
    sources = recordings_in(model.source, are_labels=model.labels)
    videos: dict[Path, Path] = {}
    if model.labels and with_videos:
        pairs = zip(sources, videos_for(sources, model.source), strict=True)
        videos = {source: video for source, video in pairs if video.exists() and video != source}
    kinds = kinds_for(model.settings.analysis, output)
    return [
        replace(
            model,
            source=source,
            outputs={what: output / (name + EXPORTS[what].ending) for what in kinds},
            as_set_up_allows=True,
            video=videos.get(source),
        )
        for source, name in zip(sources, result_names(sources), strict=True)
    ]


def left_out(folder: Path, tasks: list[Task]) -> list[str]:
    """A note on the folder's files that are neither recordings nor tables of trials."""
    left = passed_over([folder], [path for task in tasks for path in (task.source, task.video) if path])
    left = [name for name in left if not _holds_trials(folder / name)]
    return [f"Passed over: {', '.join(left)}."] * bool(left)


def run_tasks(
    tasks: list[Task], output: Path, misfits: list[str], notes: list[str], progress: Progress, jobs: int = 1
) -> Finished:
    """The tasks and their `misfits` are as `fitted` gave them. `notes` are told with the batch's own."""
    failed: dict[str, str] = {}
    clips_by_warning = defaultdict(list)
    clips_by_note = defaultdict(list)
    summaries = {}
    ways: Counter[str] = Counter()

    def failures() -> list[str]:
        return [f"{title} failed: {error}" for title, error in failed.items()]

    def report(stage: str, done: int, total: int) -> None:
        progress.report(
            "\n".join([*failures(), *misfits, stage]), done, total
        )  # so that they are seen at once

    tables = CombinedTables(output, tasks)
    with closing(run_batch(tasks, output, jobs=jobs, progress=Progress(report))) as outcomes:
        for outcome in outcomes:
            tables.take(outcome)
            if outcome.status == "failed":
                failed[outcome.task.title] = outcome.error
            if (summary := outcome.summary) is not None:
                summaries[outcome.task.title] = summary
                ways[summary.found] += 1
                if summary.warning is not None:
                    clips_by_warning[summary.warning].append(outcome.task.title)
                for note in summary.notes:
                    clips_by_note[note].append(outcome.task.title)
    written, remarks, errors = tables.write()
    warnings = [f"Warning for {listed(titles)}: {warning}" for warning, titles in clips_by_warning.items()]
    told = [f"{listed(titles)}: {note}" for note, titles in clips_by_note.items()]
    untold = [misfit for misfit in misfits if not any(misfit.partition(": ")[2] in line for line in warnings)]
    unlike = differences(summaries)
    lines = [*failures(), *errors, *warnings, *untold, *unlike]
    if written and ways:
        how = ", ".join(way if len(ways) == 1 else f"{way} in {count:,}" for way, count in ways.most_common())
        count = ways.total()
        lines.append(f"Measured {count:,} clip{'s' * (count != 1)} (objects found {how}). See {written[0]}")
    study = Study(output, tuple(dict.fromkeys([*lines, *notes, *remarks, *told])), failed)
    return Finished(study, bool(failed or errors), bool(warnings or misfits or unlike))


def _holds_trials(path: Path) -> bool:
    with suppress(ValueError, OSError):
        is_small_table = has_extension(path, (".csv", ".tsv")) and path.stat().st_size < LARGEST_TRIALS
        return is_small_table and bool(read_trials(path))
    return False
