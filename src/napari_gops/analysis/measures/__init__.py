"""The groups of columns that the user can add to the tables. docs/behaviour.md defines each column."""

from collections.abc import Callable
from typing import NamedTuple

from napari_gops.analysis.measures import freezing, migration, posture, shape, social, transitions
from napari_gops.analysis.rows import Columns, Rows
from napari_gops.analysis.spans import Spans
from napari_gops.motion.analysis_settings import Measure


class Group(NamedTuple):
    title: str
    of_rows: Callable[[Rows], Columns]
    """Its columns of the table of objects."""
    of_spans: Callable[[Rows, Spans, Columns], Columns]
    """Its columns of the summary, given those."""


GROUPS: dict[Measure, Group] = {
    "posture": Group("Nose, body length and turning", posture.of_rows, posture.of_spans),
    "freezing": Group("Freezing", freezing.of_rows, freezing.of_spans),
    "social": Group("Neighbours, contact and polarisation", social.of_rows, social.of_spans),
    "transitions": Group("Transitions between zones", lambda _: {}, transitions.of_spans),
    "migration": Group("Diffusion, persistence and divisions", migration.of_rows, migration.of_spans),
    "shape": Group("Shape", shape.of_rows, shape.of_spans),
}
