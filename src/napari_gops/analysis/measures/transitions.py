"""The order in which zones are entered, and a maze's alternations."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from napari_gops.analysis.places import entering
from napari_gops.analysis.rows import Columns, Rows
from napari_gops.analysis.spans import Spans


def alternating(motion: np.ndarray, arm: np.ndarray, n_arms: int) -> np.ndarray:
    """For each entry in order: 1 if its object's last `n_arms` entries were all into different arms, else 0.

    It is NaN until the object has made so many.
    """
    verdicts = np.full(len(arm), np.nan)
    if len(arm) >= n_arms:
        runs = np.sort(np.lib.stride_tricks.sliding_window_view(arm, n_arms), axis=1)
        is_own = motion[n_arms - 1 :] == motion[: len(runs)]
        verdicts[n_arms - 1 :] = np.where(is_own, np.diff(runs, axis=1).all(axis=1), np.nan)
    return verdicts


def table(rows: Rows) -> pd.DataFrame:
    zones = np.array(list(rows.settings.zones), object)
    entries, source, target = _transitions(rows)
    columns = {
        "from_zone": zones[source],
        "to_zone": zones[target],
        "frame": rows.objects.frame[entries],
        "time": rows.times[entries],
    }
    return rows.table(rows.objects.motion[entries], columns).sort_values(
        "time", kind="stable", ignore_index=True
    )


def of_spans(rows: Rows, spans: Spans, _: Columns) -> Columns:
    entries, source, target = _transitions(rows)
    return {
        f"transitions_{one}_to_{other}": spans.count(entries[(source == first) & (target == second)])
        for (first, one), (second, other) in permutations(enumerate(rows.settings.zones), 2)
    }


def of_maze(rows: Rows, spans: Spans) -> Columns:
    arms = list(dict.fromkeys(rows.settings.arms))
    if not arms:
        return {}
    entries, arm = _entries(rows, arms)
    verdicts = alternating(rows.objects.motion[entries], arm, len(arms))
    alternations = spans.count(entries[verdicts == 1])
    chances = spans.count(entries[~np.isnan(verdicts)])
    return {
        "arm_entries": spans.count(entries),
        "alternations": alternations,
        "alternation_rate": alternations / np.where(chances > 0, chances, np.nan),
    }


def _entries(rows: Rows, zones: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The row of each entry, by object and then by time, and the index of its zone."""
    is_entry = np.zeros((len(rows.objects), len(zones)), bool)
    for index, name in enumerate(zones):
        is_entry[:, index] = entering(rows.inside[name], rows.paths.goes_on)
    entries, zone = np.nonzero(is_entry)
    return entries, zone


def _transitions(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry that follows another on the same path: its row, the zone before, and its own."""
    entries, zone = _entries(rows, list(rows.settings.zones))
    later = np.flatnonzero(np.diff(rows.paths.stretch[entries]) == 0) + 1
    return entries[later], zone[later - 1], zone[later]
