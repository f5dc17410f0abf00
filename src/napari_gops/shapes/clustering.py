"""Grouping silhouettes by their outline."""

import numpy as np

from napari_gops.progress import Progress
from napari_gops.shapes import edges
from napari_gops.shapes.settings import ShapeSettings
from napari_gops.shapes.silhouettes import landmarks
from napari_gops.subspace.clustering import cluster_subspaces
from napari_gops.subspace.similarities import (
    Assignment,
    assign,
    choose_anchors,
    divide,
    find_kinds,
    principal_components,
)

AFFINE_DIM = 4  # Eq. 10
COUNTING_NEIGHBOURS = 10
SAME_OUTLINE = 0.2  # pixels and the stretch that is left put copies of one outline up to this far apart


def describe(mask: np.ndarray, settings: ShapeSettings) -> np.ndarray:
    return landmarks(mask) if settings.outline == "landmarks" else edges.edge_map(mask, settings.stretch)


def cluster(descriptions: np.ndarray, settings: ShapeSettings, progress: Progress) -> Assignment:
    """Cluster what `describe` made of each silhouette."""
    n_clusters, method = settings.n_clusters, settings.method
    if settings.outline == "landmarks":
        observations = principal_components(descriptions)
        found = cluster_subspaces(observations, n_clusters, AFFINE_DIM, method=method, progress=progress)
        return Assignment(found.labels, found.confidence)
    anchors = choose_anchors(len(descriptions))
    apart = edges.distances(descriptions, anchors, progress)
    n_neighbours = COUNTING_NEIGHBOURS
    if n_clusters is None and method == "default":
        among_anchors = _similarities(apart[anchors], np.arange(len(anchors)), n_neighbours)
        n_clusters = len(find_kinds(among_anchors, progress))
    if n_clusters is not None:
        n_neighbours = len(anchors) // n_clusters  # an average cluster
    similarities = _similarities(apart, anchors, n_neighbours)
    clusters = divide(similarities[anchors], n_clusters, method, progress)
    return assign(similarities, anchors, clusters, progress)


def _similarities(apart: np.ndarray, anchors: np.ndarray, n_neighbours: int) -> np.ndarray:
    """A Gaussian of the distances whose width follows each shape's neighbours: dogs vary more than apples."""
    rank = min(n_neighbours, (len(anchors) - 1) // 2)
    widths = np.hypot(np.partition(apart, rank, axis=1)[:, rank], SAME_OUTLINE)
    return np.exp(-np.square(apart) / widths[:, None] / widths[anchors])
