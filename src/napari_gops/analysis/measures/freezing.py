"""Freezing: an animal's pixels do not change, for at least a given time."""

import numpy as np
import pandas as pd

from napari_gops.analysis.posture.pixel_change import pixel_change
from napari_gops.analysis.rows import ROUNDING, Columns, Rows
from napari_gops.analysis.spans import Spans

STILL_SHARE = 0.01  # of an animal's pixels; noise changes fewer, and a paw more


def lasting(is_still: np.ndarray, follows: np.ndarray, durations: np.ndarray, least: float) -> np.ndarray:
    """The still rows whose bout lasts for `least`. A row `follows` the row before without a gap."""
    bout = np.cumsum(_beginning(is_still, follows))
    return is_still & (np.bincount(bout, durations * is_still)[bout] + ROUNDING >= least)


def of_rows(rows: Rows) -> Columns:
    settings = rows.settings
    change = _pixel_change(rows)
    is_still = change <= (settings.freezing_threshold or STILL_SHARE)
    return {
        "pixel_change": change,
        "freezing": lasting(is_still, _follows(rows), rows.seconds, settings.min_freezing),
    }


def of_spans(rows: Rows, spans: Spans, columns: Columns) -> Columns:
    begins = _beginning(columns["freezing"], _follows(rows))
    return {
        "freezing_bouts": spans.count(begins),
        "freezing_time": spans.sum_at(columns["freezing"], rows.durations),
        "freezing_latency": spans.min_at(begins, rows.since_start),
    }


def bouts(rows: Rows) -> pd.DataFrame:
    """A row for each, in order of time."""
    freezing = of_rows(rows)["freezing"]
    begins = _beginning(freezing, _follows(rows))
    (firsts,) = np.nonzero(begins)
    lasts = firsts + np.bincount(np.cumsum(begins)[freezing] - 1) - 1
    frame = rows.objects.frame
    ends = rows.clock[frame[lasts] + 1]
    columns = {
        "first_frame": frame[firsts],
        "last_frame": frame[lasts],
        "start": rows.times[firsts],
        "end": ends,
        "duration": ends - rows.times[firsts],
    }
    table = rows.table(rows.objects.motion[firsts], columns)
    return table.sort_values("start", kind="stable", ignore_index=True)


def _pixel_change(rows: Rows) -> np.ndarray:
    bodies = rows.bodies
    if not len(rows.objects):
        return np.empty(0)
    if bodies.outlines.n_axes == 3:
        raise ValueError("Freezing is measured only in 2D, and these labels are 3D.")
    if bodies.frames is None:
        raise ValueError(
            "Freezing needs the video, and this result has none. Attach it with Locate video or with_video()."
        )
    if not len(bodies.silhouettes):
        raise ValueError(
            "Freezing needs outlines, and these objects have only feature tracks. Film with a fixed camera "
            "and set Find by to background, or teach a detector."
        )
    interval = float(np.median(rows.seconds))
    return bodies.by_row(pixel_change(bodies.silhouettes, bodies.frames, interval, rows.progress))[rows.kept]


def _follows(rows: Rows) -> np.ndarray:
    return np.diff(rows.objects.keys(), prepend=-1) == 1


def _beginning(is_in: np.ndarray, follows: np.ndarray) -> np.ndarray:
    return is_in & ~(np.roll(is_in, 1) & follows)
