"""The flags of napari-gops segment that make a batch a study: trials, arenas, measures and plots."""

import argparse
import re
from functools import partial
from pathlib import Path
from typing import get_args

from napari_gops.cli.flags import count
from napari_gops.io.exports.tables import ALL_FILES
from napari_gops.io.extensions import FIGURE_EXTENSIONS
from napari_gops.io.trial_tables import read_trials
from napari_gops.motion.analysis_settings import Measure
from napari_gops.motion.settings import MotionSettings
from napari_gops.runs.batch.keeping import write_result
from napari_gops.runs.batch.study import load_study
from napari_gops.runs.registering import with_scene

MEASURES = get_args(Measure)


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("studies")
    group.add_argument(
        "--trials",
        dest="trials_file",
        type=Path,
        metavar="FILE",
        help="A CSV table that gives each file, or each file and arena, a start, a length and columns such "
        "as its group.",
    )
    group.add_argument(
        "--measures",
        dest="added_measures",
        type=_measures,
        action="extend",
        metavar="GROUPS",
        help=f"Columns to add to the tables, separated by commas: {', '.join(MEASURES)}.",
    )
    group.add_argument(
        "--arenas",
        dest="finds_arenas",
        action="store_true",
        help="Find the wells, chambers, tubes or open field in each recording.",
    )
    group.add_argument("--n-arenas", type=count, metavar="N", help="Find exactly so many arenas.")
    group.add_argument(
        "--drawn-on",
        dest="scene_file",
        type=Path,
        metavar="VIDEO",
        help="The recording that the set-up was drawn on, from which it is moved onto each other. A file of "
        "settings from the dock has its picture already.",
    )
    group.add_argument(
        "--plot",
        action="append",
        metavar="MEASURE",
        help="Plot this column of the summary by group and, if bins are exported, over time. Repeatable.",
    )
    group.add_argument(
        "--plot-by",
        action="append",
        metavar="COLUMN",
        help="A column of the trials, file or arena. Repeatable. (default: the trials' first)",
    )
    formats = [extension[1:] for extension in FIGURE_EXTENSIONS]
    group.add_argument("--plot-format", choices=formats, default=formats[0], help="(default: %(default)s)")


def with_flags(settings: MotionSettings, args: argparse.Namespace) -> MotionSettings:
    if args.plot_by and not args.plot:
        raise ValueError("--plot-by needs a measure to plot. Give --plot too, such as --plot distance.")
    analysis = settings.analysis
    if args.trials_file is not None:
        analysis = analysis.changed(trials=read_trials(args.trials_file))
    if args.added_measures is not None:
        analysis = analysis.changed(measures=list(dict.fromkeys(args.added_measures)))
    settings = settings.model_copy(update={"analysis": analysis})
    return settings if args.scene_file is None else with_scene(settings, args.scene_file)


def kinds_for(args: argparse.Namespace) -> list[str] | None:
    """The exports that were asked for, and the summary if the other flags would do nothing without it."""
    if args.plot or (args.export is None and (args.trials_file or args.added_measures)):
        return list(dict.fromkeys([*(args.export or ()), "summary"]))
    return args.export


def write_plots(args: argparse.Namespace, folder: Path) -> None:
    for measure in args.plot or ():
        from napari_gops.io.exports.figures import write_figure  # matplotlib is slow to load

        for over_time in [False, *[True] * ("bins" in (args.export or ()))]:
            figure = load_study(folder).plot(measure, args.plot_by, over_time=over_time)
            ending = f"{'.bins' * over_time}.plot.{args.plot_format}"
            name = re.sub(r"[^\w .-]", "_", measure)
            path = folder / f"{ALL_FILES}.{name}{ending}"
            notes = write_result(path, ending, partial(write_figure, figure=figure))
            print(*notes, f"Wrote {path}", sep="\n")


def _measures(text: str) -> list[str]:
    words = [word.strip().lower() for word in text.split(",")]
    if unknown := [word for word in words if word not in MEASURES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(MEASURES)}")
    return words
