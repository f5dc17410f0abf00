"""Columns of shape."""

from napari_gops.analysis.rows import Columns, Rows
from napari_gops.analysis.spans import Spans


def of_rows(rows: Rows) -> Columns:
    return {}


def of_spans(rows: Rows, spans: Spans, columns: Columns) -> Columns:
    return {}
