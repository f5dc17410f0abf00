"""Comparing silhouettes, at any rotation and size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from napari_gops.progress import Progress
from napari_gops.shapes.contexts import Contexts, shape_contexts
from napari_gops.shapes.edges import EdgeMaps, edge_map
from napari_gops.shapes.silhouettes import resampled
from napari_gops.subspace.kinds import CutEvenly, Grouping
from napari_gops.subspace.neighbours import Comparison, choose_anchors

AFFINE_DIM = 4  # Eq. 10
PAIRS = 50_000  # compared at once
SHORTLIST = 64  # of the nearest anchors by their edges; only these are matched by warping, which is slow


@dataclass(frozen=True)
class ShapeParameters:
    """The tuned constants of shape clustering."""

    n_directions: int = 16
    """Of the edges."""
    pooling: float = 0.35
    """How far an edge may move and still match, in standard deviations of the silhouette."""
    context_weight: float = 1 / 3
    """Of the shape contexts in the geometric mean of the two distances."""
    resolution: float = 0.12
    """Pixels, and the stretch that is left, put copies of one outline about this far apart."""
    grouping: Grouping = field(default=CutEvenly())


class Description(NamedTuple):
    """In half precision, since there may be tens of thousands."""

    edges: np.ndarray
    contexts: np.ndarray


def describe(mask: np.ndarray, stretch: float, parameters: ShapeParameters) -> Description:
    mask = resampled(mask)
    edges = edge_map(mask, stretch, parameters.n_directions, parameters.pooling)
    return Description(edges.astype(np.float16), shape_contexts(mask, stretch).astype(np.float16))


def compare(shapes: Sequence[Description], parameters: ShapeParameters, progress: Progress) -> Comparison:
    anchors = choose_anchors(len(shapes))
    edges, contexts = map(np.array, zip(*(shapes[anchor] for anchor in anchors), strict=True))
    edge_maps, outlines = EdgeMaps(edges), Contexts(contexts)
    distances, step = np.empty((len(shapes), len(anchors)), np.float32), max(PAIRS // len(anchors), 1)
    for start in range(0, len(shapes), step):
        progress.report("Comparing shapes", start, len(shapes))
        edges, contexts = map(np.array, zip(*shapes[start : start + step], strict=True))
        rigid = edge_maps.distances(edges)
        nearest = np.argsort(rigid, axis=1)[:, :SHORTLIST]
        floor = parameters.resolution / 10  # keeps the ratio of two rounding errors near 1
        ratios = (outlines.distances(contexts, nearest) + floor) / (
            np.take_along_axis(rigid, nearest, 1) + floor
        )
        # Beyond the shortlist, the two distances are taken to keep the ratio that they have at its end.
        everywhere = np.tile(
            np.median(ratios[:, ratios.shape[1] // 2 :], axis=1, keepdims=True), len(anchors)
        )
        np.put_along_axis(everywhere, nearest, ratios, 1)
        distances[start : start + step] = rigid * everywhere**parameters.context_weight
    return Comparison(distances, anchors, parameters.resolution)
