"""Comparing the rows of a table of features: embeddings from a network, or measurements."""

from typing import Literal, Self

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from napari_gops.progress import Progress
from napari_gops.subspace.clustering import unit_rows
from napari_gops.subspace.neighbours import MAX_ANCHORS, Comparison, choose_anchors
from napari_gops.subspace.settings import ClusterSettings

Metric = Literal["auto", "cosine", "euclidean", "standardised"]

ONE_UNIT = 5  # columns whose spreads differ by more than this factor are taken to have different units
MANY_COLUMNS = 32  # among so many, a row's length is one dimension to spare, and mostly tells of quality


class FeatureSettings(ClusterSettings):
    """How rows of features are compared and grouped."""

    metric: Metric = Field(
        default="auto",
        title="Metric",
        description="Cosine suits embeddings, Euclidean suits measurements in one unit, and Standardised "
        "gives every column the same spread first. Auto chooses from the columns, and says which.",
    )

    @classmethod
    def like(cls, settings: ClusterSettings, metric: Metric) -> Self:
        """With the count, the sensitivity and the method of the settings of faces or shapes."""
        return cls(metric=metric, **settings.model_dump(include=set(ClusterSettings.model_fields)))


def choose_metric(rows: np.ndarray) -> Metric:
    spreads = rows.std(0)
    if not spreads.any():
        return "euclidean"
    narrow, wide = np.percentile(spreads[spreads > 0], [10, 100])
    if wide > ONE_UNIT * narrow:
        return "standardised"
    return "cosine" if rows.shape[1] >= MANY_COLUMNS else "euclidean"


def compare(rows: np.ndarray, metric: Metric, progress: Progress) -> Comparison:
    """Compare (N, D) finite rows. The distances are in units of the rows' spread."""
    if metric == "cosine":
        rows = unit_rows(rows)
    if metric == "standardised":
        rows = rows / np.where(rows.std(0) > 0, rows.std(0), 1)
    rows = rows / (np.sqrt(rows.var(0).sum()) or 1)
    anchors = choose_anchors(len(rows))
    distances = np.empty((len(rows), len(anchors)), np.float32)
    for block in np.array_split(np.arange(len(rows)), 1 + 4 * len(rows) // MAX_ANCHORS):
        progress.report("Comparing features", int(block[0]), len(rows))
        distances[block] = cdist(rows[block], rows[anchors])
    return Comparison(distances, anchors)
