"""Which of the summary's columns the table shows."""

from collections.abc import Collection

import pandas as pd

from napari_gops.objects.labelling import BACKGROUND

MAIN = ("distance", "mean_speed")
OF_PLACES = ("time_in_", "forward_", "backward_", "alternation_rate")
WITH_TRIAL = "Frames, parent and trial"
VIEWS = {
    "Top speed and rest": ("max_speed", "rest_time", "rest_speed"),
    "Displacement and straightness": ("displacement", "straightness", "raw_distance", "smoothing"),
    "Entries and latencies": ("entries_", "latency_", "arm_entries", "alternations"),
    "Size and intensity": ("mean_area", "mean_volume", "intensity_"),
    WITH_TRIAL: (
        "first_frame",
        "last_frame",
        "duration",
        "inferred_frames",
        "inferred_time_in_",
        "missing_frames",
        "parent",
        "tracks",
    ),
}
"""Groups of columns that are always measured. A name that ends in _ stands for all that begin with it."""
NOT_SHOWN = ("motion", "name", "length_unit", "time_unit", "drift_removed_by", "ground_residual")


def shown_columns(table: pd.DataFrame, views: Collection[str]) -> list[str]:
    """The short table, then the chosen `views`, then the groups of measures that the summary has."""
    if "distance" not in table:
        return ["name"]
    names = [name for name in table if name not in NOT_SHOWN]
    leading = [name for name in names[: names.index("distance")] if name != "tracks"]
    measures = [name for name in names if name not in leading]
    in_views = {title: _among(measures, starts) for title, starts in VIEWS.items()}
    short = ["name", *(name for name in leading if _tells_apart(table, name)), *MAIN]
    short += _among(measures, OF_PLACES)
    in_views[WITH_TRIAL] += leading
    chosen = [name for title in VIEWS if title in views for name in in_views[title]]
    chosen = [name for name in chosen if table[name].notna().any()]
    added = [name for name in measures if not any(name in view for view in in_views.values())]
    return list(dict.fromkeys([*short, *chosen, *added]))


def _among(columns: list[str], names: tuple[str, ...]) -> list[str]:
    starts = tuple(name for name in names if name.endswith("_"))
    return [column for column in columns if column in names or column.startswith(starts)]


def _tells_apart(table: pd.DataFrame, column: str) -> bool:
    """An arena or a trial's column adds nothing if all objects share it, or if it repeats their names."""
    rows = table[~(table["motion"] <= BACKGROUND).fillna(False)]
    return rows[column].nunique(dropna=False) > 1 and not rows[column].astype(object).equals(
        rows["name"].astype(object)
    )
