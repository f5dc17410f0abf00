"""napari-gops segment: one clip or a batch, without a display."""

import argparse
import math
import re
from collections import Counter
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from napari_gops.cli import study
from napari_gops.cli.bar import progress_bar, say
from napari_gops.cli.flags import add_settings, count, settings_from
from napari_gops.io.clips.frame_names import listed
from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.part_names import describe_parts
from napari_gops.io.extensions import DETECTOR_EXTENSION, RUN_EXTENSION
from napari_gops.io.saved.detector_file import load_detector
from napari_gops.motion.settings import MotionSettings
from napari_gops.runs.batch import run_batch
from napari_gops.runs.batch.combined import CombinedTables
from napari_gops.runs.batch.fitting import fitted
from napari_gops.runs.batch.inputs import (
    find_inputs,
    find_recordings,
    passed_over,
    positions_in,
    result_names,
)
from napari_gops.runs.batch.labels import find_label_inputs, videos_for
from napari_gops.runs.batch.likeness import differences
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.batch.tasks import ExportError, Outcome, failure, perform
from napari_gops.runs.exports import EXPORTS, kind_of

ALL = "all"


def add_commands(commands: Any) -> None:
    summary = "Segment the motions in videos or track files, or track label images."
    parser = commands.add_parser("segment", help=summary, description=summary)
    parser.set_defaults(run=run)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="A video, a TIFF stack, a folder of frames, a track file, or a folder of any of these. "
        "A saved .gops run is exported as it stands.",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        metavar="PATH",
        help="The folder for the results or, for one input, a .csv, .tif, .mp4 or .gops file. "
        "(default: the current folder)",
    )
    parser.add_argument(
        "-e",
        "--export",
        type=_kinds,
        action="extend",
        metavar="KINDS",
        help=f"What to write, separated by commas: {', '.join(EXPORTS)}. (default: tracks)",
    )
    parser.add_argument(
        "--detector",
        type=Path,
        metavar="FILE",
        help=f"Find the objects with a detector that you have taught: a {DETECTOR_EXTENSION} file, or a "
        f"{RUN_EXTENSION} run that was segmented with one.",
    )
    parser.add_argument(
        "--join",
        action="store_true",
        help="The files are the parts of one recording, in the order given. A folder's videos are one "
        "recording too, in the order of their numbers. The results are named after the first part.",
    )
    stacks = parser.add_argument_group("microscope files", "Each counts from 0.")
    stacks.add_argument("--channel", type=_channel, metavar="N", help="The channel to track, or its name.")
    stacks.add_argument("--plane", type=_index, metavar="N", help="The z plane to track.")
    stacks.add_argument("--position", type=_position, metavar="N", help=f"The stage position, or {ALL}.")
    labels = parser.add_argument_group("label images")
    labels.add_argument(
        "--labels", action="store_true", help="The inputs are label images over time, 2D or 3D. Track them."
    )
    labels.add_argument(
        "--video",
        type=Path,
        metavar="PATH",
        help="The pictures that were labelled, or a folder of clips that are named as the label files are.",
    )
    labels.add_argument(
        "--z-step",
        type=_length,
        metavar="N",
        help="The distance between z planes: in --unit if --pixel-size is given, or else in the file's "
        "unit, or else in pixels.",
    )
    labels.add_argument(
        "--volumes", action="store_true", help="Each input is a folder with a 3D TIFF for each frame."
    )
    batch = parser.add_argument_group("batches")
    where = batch.add_mutually_exclusive_group()
    where.add_argument("-j", "--jobs", type=count, default=1, metavar="N", help="Files at once. (default: 1)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    batch.add_argument("--redo", action="store_true", help="Segment again even what is finished.")
    study.add_flags(parser)
    add_settings(parser, MotionSettings)


def run(args: argparse.Namespace) -> int:
    settings = study.with_flags(settings_from(args, MotionSettings), args)
    if args.detector is not None and args.labels:
        raise ValueError(
            "--detector finds objects, and --labels gives them already. Leave out one of the two."
        )
    detector = None if args.detector is None else load_detector(args.detector)
    table = args.trials_file and args.trials_file.absolute()
    parts = _later_parts(args)
    videos = dict.fromkeys(parts) or _sources(args)
    if len(videos) > 1:  # among track files, the trials look like one more
        videos.pop(table, None)
    sources = list(videos)
    used = [*sources, *chain(*parts.values()), *filter(None, [table, *videos.values()])]
    if left := passed_over(args.inputs, used):
        say(f"Passed over: {listed(left)}. To segment one of these, name it or its folder.")
    clips = [
        (source, name, PlaneChoice(args.channel, args.plane, position))
        for source, name in zip(sources, result_names(sources), strict=True)
        for position in (positions_in(source) if args.position == ALL else [args.position])
    ]
    output = args.output.absolute()
    kinds = args.export if kind_of(output) and not (output.is_dir() or args.plot) else study.kinds_for(args)
    folder, outputs = _outputs(output, kinds, [name + part.suffix("_") for _, name, part in clips])
    tasks = [
        Task(
            source,
            paths,
            settings,
            part,
            args.redo,
            labels=args.labels,
            video=videos[source],
            z_step=args.z_step,
            detector=detector,
            detector_path=args.detector and args.detector.absolute(),
            finds_arenas=args.finds_arenas or args.n_arenas is not None,
            n_arenas=args.n_arenas,
            later_parts=parts.get(source, ()),
        )
        for (source, _, part), paths in zip(clips, outputs, strict=True)
    ]
    with progress_bar() as progress:
        tasks, misfits = fitted(tasks, progress)
    for misfit in misfits:
        say(misfit)
    is_alone = len(tasks) == 1 and sources[0].resolve() == args.inputs[0].resolve()
    if is_alone and args.scheduler is None and not args.plot:
        return _run_one(tasks[0], folder, clips[0][1] + tasks[0].choice.suffix("_"))
    tables = CombinedTables(folder, tasks)
    outcomes = {}
    with (
        progress_bar() as progress,
        closing(
            run_batch(tasks, folder, jobs=args.jobs, scheduler=args.scheduler, progress=progress)
        ) as batch,
    ):
        for outcome in batch:
            tables.take(outcome)
            outcomes[outcome.task.source, outcome.task.choice] = outcome
            cause = f". {outcome.error}" if outcome.error else ""
            if outcome.summary is not None and outcome.summary.warning is not None:
                cause = f". Warning: {outcome.summary.warning}"
            say(f"[{len(outcomes)}/{len(tasks)}] {outcome.task.title}: {outcome.status}{cause}")
    _print_summary([outcomes[task.source, task.choice] for task in tasks], folder)
    if any(EXPORTS[what].is_combined for what in tasks[0].outputs):
        misfits += differences({each.task.title: each.summary for each in outcomes.values() if each.summary})
    if misfits:
        print("Check what did not fit:", *misfits, sep="\n  ")
    is_whole = _write_tables(tables)
    study.write_plots(args, folder)
    return int(not is_whole or any(outcome.status == "failed" for outcome in outcomes.values()))


def _later_parts(args: argparse.Namespace) -> dict[Path, tuple[Path, ...]]:
    """With --join, each recording's first file and those that follow it."""
    if not args.join:
        return {}
    if args.labels or args.video or args.z_step or args.volumes:
        raise ValueError("--join is for videos and stacks, and not for label images. Leave it out.")
    recordings = find_recordings(args.inputs)
    for parts in recordings:
        if len(parts) > 1:
            say(describe_parts(parts))
    return {first: tuple(later) for first, *later in recordings}


def _sources(args: argparse.Namespace) -> dict[Path, Path | None]:
    """Each input, with its video if it holds labels."""
    if not args.labels:
        if args.video or args.z_step or args.volumes:
            raise ValueError("--video, --z-step and --volumes are for label images. Give --labels too.")
        return dict.fromkeys(find_inputs(args.inputs))
    if args.volumes:
        if args.video and len(args.inputs) > 1:
            raise ValueError("With --volumes and --video, give one folder of labels at a time.")
        return {folder.absolute(): args.video and args.video.absolute() for folder in args.inputs}
    sources = find_label_inputs(args.inputs)
    if args.video is None:
        return dict.fromkeys(sources)
    return dict(zip(sources, videos_for(sources, args.video), strict=True))


def _run_one(task: Task, folder: Path, name: str) -> int:
    """Its rows go into any combined table in the folder, unless its result is given a name of its own."""
    is_usual = all(path.name == name + EXPORTS[what].ending for what, path in task.outputs.items())
    tables = CombinedTables(folder, [task] * is_usual, only_existing=True)
    try:
        with progress_bar() as progress:
            summary, written = perform(task, progress)
    except ExportError as error:
        tables.take(failure(task, error))
        _write_tables(tables)
        raise
    objects = f"{summary.n_objects:,} object{'s' * (summary.n_objects != 1)}"
    extent = f"{summary.n_tracks:,} tracks over {summary.n_frames:,} frames"
    print(f"{task.title}: {objects} in {extent}, found {summary.found}.")
    print(*summary.remarks, *(f"Wrote {path}" for path in written), sep="\n")
    tables.take(Outcome(task, "done", summary, made=tuple(written)))
    return int(not _write_tables(tables))


def _write_tables(tables: CombinedTables) -> bool:
    """Returns whether all went well."""
    written, notes, errors = tables.write()
    for line in (*notes, *(f"Wrote {path}" for path in written)):
        print(line)
    for error in errors:
        say(f"napari-gops: {error}")
    return not errors


def _outputs(output: Path, kinds: list[str] | None, names: list[str]) -> tuple[Path, list[dict[str, Path]]]:
    """The folder of the results, and each clip's paths in it."""
    implied = None if output.is_dir() else kind_of(output)
    if implied is None:
        if re.fullmatch(r"\.[a-zA-Z]{3,4}", output.suffix) and not output.exists():
            raise ValueError(
                f"{output.name} is no kind of result. Give a folder, or a .csv, .tif, .mp4 or .gops file."
            )
        endings = {what: EXPORTS[what].ending for what in kinds or ["tracks"]}
        return output, [
            {what: output / (name + ending) for what, ending in endings.items()} for name in names
        ]
    what, *others = kinds or [implied]
    if others or len(names) > 1:
        raise ValueError(f"{output.name} is one file, and there are several results. Give --output a folder.")
    if (
        EXPORTS[what].is_folder
        or EXPORTS[what].ending.split(".")[-1] != EXPORTS[implied].ending.split(".")[-1]
    ):
        raise ValueError(
            f"{output.name} is no name for {what}. End it in {EXPORTS[what].ending}, or give a folder."
        )
    return output.parent, [{what: output}]


def _print_summary(outcomes: list[Outcome], folder: Path) -> None:
    rows = [("Input", "Status", "Frames", "Tracks", "Objects", "Found", "Notes")]
    for task, status, summary, error, _ in outcomes:
        here = task.source.is_relative_to(Path.cwd())
        name = str(task.source.relative_to(Path.cwd()) if here else task.source) + task.choice.suffix(" ")
        if summary is None:
            rows.append((name, status, "", "", "", "", error))
        else:
            counts = f"{summary.n_frames:,}", f"{summary.n_tracks:,}", f"{summary.n_objects:,}"
            rows.append((name, status, *counts, summary.found, " ".join(summary.remarks)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map("{:{}{}}".format, row, "<<>>><<", widths)).rstrip())
    tally = Counter(outcome.status for outcome in outcomes)
    print(
        f"{tally['done']} done, {tally['skipped']} skipped, {tally['failed']} failed. Results are in {folder}"
    )
    if warned := [outcome.task.title for outcome in outcomes if outcome.summary and outcome.summary.warning]:
        print(f"Check the results that have a warning: {listed(warned)}.")


def _kinds(text: str) -> list[str]:
    kinds = [word.strip().lower() for word in text.split(",")]
    if unknown := [word for word in kinds if word not in EXPORTS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(EXPORTS)}")
    return kinds


def _length(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _index(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def _channel(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _position(text: str) -> int | str:
    return ALL if text.lower() == ALL else _index(text)
