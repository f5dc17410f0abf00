"""A measure by group: each animal as a point, or over time."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from napari_gops.analysis.groups import NO_GROUP, Grouped, grouped
from napari_gops.analysis.titles import title_of
from napari_gops.io.clips.frame_names import listed
from napari_gops.io.colours import label_hex

HEIGHT = 4.4  # inches
WIDTHS = 4.6, 11
CAPTION_LETTERS = 16  # to an inch
N_LEVEL_LABELS = 7  # more groups than this have their names on end
N_KEYED = 12  # groups to a column of the legend
SWARM = 0.22  # half the width of a group's points
_COLOURS = 8, 7, 4, 6, 3, 2, 9, 11, 13, 15  # labels whose colours are strong on white
AS_TYPED: Any = {"text.parse_math": False}


def group_figure(table: pd.DataFrame, measure: str, by: str | Sequence[str] | None = None) -> Figure:
    """From a summary or, over time, from its time bins."""
    data = grouped(table, measure, by)
    is_over_time = "time" in data.values
    width = 7.5 if is_over_time else float(np.clip(2 + 1.1 * len(data.groups), *WIDTHS))
    with rc_context(AS_TYPED):
        figure = Figure(figsize=(width, HEIGHT), layout="constrained")
        axes = figure.add_subplot()
        (_draw_courses if is_over_time else _draw_points)(axes, data)
        axes.set_ylabel(measure_title(data.measure, data.unit))
        if not is_over_time:
            axes.set_xlabel(", ".join(data.by))
        axes.update_datalim([(0, 0)])  # so that a small difference looks small
        axes.autoscale_view(scalex=False)
        axes.spines[["top", "right"]].set_visible(False)
        caption = textwrap.fill(" ".join(_caption(data)), round(CAPTION_LETTERS * width))
        figure.supxlabel(caption, x=0.02, ha="left", size=7.5, color="0.3")
    return figure


def measure_title(measure: str, unit: str = "") -> str:
    """A summary has both a mean speed and a highest one."""
    title = title_of(measure, unit)
    return f"Mean {title[0].lower()}{title[1:]}" if measure.startswith("mean_") else title


def _colour(data: Grouped, group: str) -> str:
    return label_hex(0 if group == NO_GROUP else _COLOURS[data.groups.index(group) % len(_COLOURS)])


def _draw_points(axes: Any, data: Grouped) -> None:
    statistics = data.statistics().reindex(data.groups)
    for place, group in enumerate(data.groups):
        own = data.values[data.values["group"] == group].sort_values("value")
        colour = _colour(data, group)
        # Neighbours in value lie far apart across, by the golden ratio, so that none hides another.
        across = 2 * ((0.5 + 0.618 * np.arange(len(own))) % 1) - 1
        faces = np.where(own["is_flagged"], "white", colour).tolist() or colour
        size = 28 if len(own) < 100 else 8
        axes.scatter(
            place + SWARM * across, own["value"], size, facecolors=faces, edgecolors=colour, alpha=0.8
        )
    places = np.arange(len(data.groups))
    axes.hlines(statistics["mean"], places - 1.4 * SWARM, places + 1.4 * SWARM, color="black")
    axes.errorbar(places, statistics["mean"], statistics["sem"], fmt="none", color="black", capsize=4)
    is_level = len(places) <= N_LEVEL_LABELS
    labels = [
        f"{textwrap.fill(group, 14)}\nn = {n:.0f}" if is_level else f"{group} (n = {n:.0f})"
        for group, n in statistics["n"].fillna(0).items()
    ]
    axes.set_xticks(places, labels, rotation=0 if is_level else 90, size=min(10, 500 / len(places)))
    axes.set_xlim(-0.6, len(places) - 0.4)


def _draw_courses(axes: Any, data: Grouped) -> None:
    statistics = data.statistics()
    means = []
    labels = []
    for group in data.groups:
        own = data.values[data.values["group"] == group]
        colour = _colour(data, group)
        animals = [rows for _, rows in own.groupby("animal")]
        courses = [rows[["time", "value"]].to_numpy() for rows in animals]
        styles = [":" if rows["is_flagged"].any() else "-" for rows in animals] or "-"
        axes.add_collection(
            LineCollection(courses, colors=colour, linestyles=styles, linewidths=0.7, alpha=0.35)
        )
        course = statistics[statistics.index.get_level_values("group") == group].reset_index()
        means.append(
            axes.errorbar(
                course["time"], course["mean"], course["sem"], fmt="o-", color=colour, ms=4, capsize=2
            )
        )
        fewest = course["n"].min() if len(course) else 0
        most = course["n"].max() if len(course) else 0
        labels.append(f"{group} (n = {most if fewest == most else f'{fewest} to {most}'})")
    axes.set_xlabel(f"Time from the start, at each bin's middle ({data.time_unit})")
    axes.set_xlim(left=0)
    axes.figure.legend(
        means,
        labels,
        loc="outside right upper",
        title=", ".join(data.by),
        frameon=False,
        fontsize=9 if len(labels) <= N_KEYED else 5,
        ncols=1 + len(labels) // (3 * N_KEYED),
    )


def _caption(data: Grouped) -> list[str]:
    is_over_time = "time" in data.values
    parts = [f"Mean ± SEM. Each {'faint line' if is_over_time else 'point'} is one animal."]
    if flagged := list(data.values.loc[data.values["is_flagged"], "file"].unique()):
        files = f": {listed(flagged)}" if any(flagged) else ""
        parts.append(f"{'Dotted' if is_over_time else 'Hollow'} ones are from files with a warning{files}.")
    return parts + data.notes
