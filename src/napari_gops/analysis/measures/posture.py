"""Where an animal's nose and tail base are, how long it is, and how fast it turns."""

import numpy as np

from napari_gops.analysis.posture.turning import turning_rates
from napari_gops.analysis.rows import Columns, Rows
from napari_gops.analysis.spans import Spans


def of_rows(rows: Rows) -> Columns:
    ends = [end[rows.kept] for end in rows.bodies.posture]
    if rows.places.shape[1] == 2:
        nose, tail_base = (rows.placed(rows.steadied(end)) for end in ends)
    else:
        nose, tail_base = ends  # all NaN
    heading = np.where(rows.objects.inferred, np.nan, rows.heading)
    return {
        "nose_x": nose[:, 0],
        "nose_y": nose[:, 1],
        "tail_base_x": tail_base[:, 0],
        "tail_base_y": tail_base[:, 1],
        "body_length": np.where(rows.is_unmeasured, np.nan, np.linalg.norm(nose - tail_base, axis=1)),
        "turning_rate": turning_rates(
            heading, rows.times, rows.paths.stretch, np.linalg.norm(ends[0] - ends[1], axis=1)
        ),
    }


def of_spans(rows: Rows, spans: Spans, columns: Columns) -> Columns:
    return {
        "mean_body_length": spans.mean(columns["body_length"]),
        "mean_turning_rate": spans.mean(np.abs(columns["turning_rate"])),
    }
