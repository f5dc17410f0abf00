"""Mode seeking among things that have no common coordinates, only a similarity when aligned in pairs.

Each thing is compared with the anchors, a bounded sample. The anchors are embedded as unit vectors whose
products are their similarities, so that each kind lies near a subspace, and are grouped by the temporary
modes that fit them. The other things join their most similar anchors.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from napari_gops.progress import Progress
from napari_gops.settings import Method
from napari_gops.subspace import clustering
from napari_gops.subspace.distance import residuals
from napari_gops.subspace.points import ROUNDING, gops_points, nearest_neighbours

MAX_ANCHORS = 1500
PAPER_DIMENSIONS = 25  # §4.3 and §4.4
MODE_DIM = 2  # a kind's common part, and the way in which it varies most near the mode
SHARED_DIMENSIONS = 20  # of the embedding, beside those of each cluster
STARTS_PER_CLUSTER = 8  # so that no cluster is left without one
VOTERS = 5
IDENTICAL = 1e-3  # between profiles

# While the count is unknown, the kernel holds this many points, and the embedding has room for any count.
COUNTING_KERNEL = 16
COUNTING_DIMENSIONS = 100
# Groups are of one kind until the mean cosine between their profiles falls to a half.
KINDS_APART = 0.5
SMALLEST_CLUSTER = 3  # fewer are strays


class Assignment(NamedTuple):
    labels: np.ndarray
    """(N,) From 0."""
    confidence: np.ndarray
    """(N,) From 0 to 1."""


def choose_anchors(count: int) -> np.ndarray:
    """Indices among `count`. They are drawn at random, since a stride could skip a kind that recurs."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MAX_ANCHORS])


def find_kinds(among_anchors: np.ndarray, progress: Progress) -> list[np.ndarray]:
    """The anchors of each kind that (A, A) similarities show, be it only one. Strays are in none."""
    count = len(among_anchors)
    if count < 2 * SMALLEST_CLUSTER:
        return [np.arange(count)]
    observations = embed(among_anchors, min(max(count // 3, 8), COUNTING_DIMENSIONS), progress)
    profiles = mode_profiles(observations, min(COUNTING_KERNEL / count, 1 / 6), progress)
    tree = linkage(_cosine_distances(profiles), "average")
    groups = [g for g in _indices(fcluster(tree, KINDS_APART, "distance")) if len(g) >= SMALLEST_CLUSTER]
    if len(groups) < 2:
        return [np.arange(count)]
    kinds = []
    for group in groups:
        if len(group) < 2 * COUNTING_KERNEL:
            kinds.append(group)
        else:
            # Among dozens of kinds, the slight fits to others' modes add up and join some. Alone, they part.
            kinds += [group[part] for part in find_kinds(among_anchors[np.ix_(group, group)], progress)]
    return kinds


def divide(
    among_anchors: np.ndarray, n_clusters: int | None, method: Method, progress: Progress
) -> list[np.ndarray]:
    """The anchors of each of so many clusters, or of fewer if they do not differ enough."""
    if method != "default":
        observations = embed(among_anchors, PAPER_DIMENSIONS, progress)
        found = clustering.cluster_subspaces(observations, n_clusters, method=method, progress=progress)
        return _indices(found.labels)
    if n_clusters is None:
        return find_kinds(among_anchors, progress)
    if n_clusters == 1:
        return [np.arange(len(among_anchors))]
    observations = embed(among_anchors, SHARED_DIMENSIONS + MODE_DIM * n_clusters, progress)
    profiles = mode_profiles(observations, 0.5 / n_clusters, progress)  # half of an average cluster
    tree = linkage(np.sqrt(2 * _cosine_distances(profiles)), "ward")
    tree[tree[:, 2] < IDENTICAL, 2] = 0  # so that rounding cannot part copies
    return _indices(fcluster(tree, n_clusters, "maxclust"))


def assign(
    similarities: np.ndarray, anchors: np.ndarray, clusters: list[np.ndarray], progress: Progress
) -> Assignment:
    """Label N things, given their (N, A) similarities, from 0 to 1, to those of them that are `anchors`."""
    members = np.array([np.isin(np.arange(len(anchors)), cluster) for cluster in clusters], np.float32).T
    placed = members.any(1)
    labels = np.empty(len(similarities), int)
    for block in np.array_split(np.arange(len(labels)), 1 + len(labels) // MAX_ANCHORS):
        progress.report("Assigning", int(block[0]), len(labels))
        rows = similarities[block] * placed
        voters = np.argsort(-rows, axis=1)[:, :VOTERS]
        labels[block] = (np.take_along_axis(rows, voters, 1)[..., None] * members[voters]).sum(1).argmax(1)
    labels[anchors[placed]] = members[placed].argmax(1)
    return Assignment(labels, _confidence(similarities, anchors, members, labels))


def embed(similarities: np.ndarray, dimensions: int, progress: Progress) -> np.ndarray:
    """(A, dimensions) Unit rows whose products best match the (A, A) similarities."""
    progress.report("Embedding")
    values, vectors = np.linalg.eigh((similarities + similarities.T).astype(float) / 2)
    return clustering.unit_rows(vectors[:, -dimensions:] * np.sqrt(values[-dimensions:].clip(0)))


def mode_profiles(observations: np.ndarray, share: float, progress: Progress) -> np.ndarray:
    """(A, S) How much of each observation lies in each temporary mode, as unit rows."""
    count, size = observations.shape
    # A GOPS point has twice as many members as dimensions, unless that would reach past the kernel.
    n_members = min(2 * MODE_DIM, int(share * count) + 1)
    dim = max(min(MODE_DIM, size - 1, n_members), 1)
    points = gops_points(observations, nearest_neighbours(observations, n_members, by_angle=True), dim)
    # Ordered by a property of their own, the starts do not depend on the order of the input.
    order = np.argsort(observations @ observations.sum(0))
    starts = order[clustering.evenly(count, max(clustering.MAX_STARTS, int(STARTS_PER_CLUSTER / share / 2)))]
    fits = [
        1 - residuals(observations, step.modes)
        for path in clustering.mode_paths(points, starts, "default", share, progress)
        for step in islice(path, clustering.EARLY_STEPS)
    ]
    return clustering.unit_rows(np.concatenate(fits).T)


def _indices(labels: np.ndarray) -> list[np.ndarray]:
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _cosine_distances(profiles: np.ndarray) -> np.ndarray:
    """In the condensed form of `pdist`, which takes many times as long."""
    return squareform(1 - profiles @ profiles.T, checks=False).clip(0)


def _confidence(
    similarities: np.ndarray, anchors: np.ndarray, members: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """How far a thing's own cluster leads the next in mean similarity, over the greatest lead in it."""
    totals, sizes = similarities @ members, np.tile(members.sum(0), (len(labels), 1))
    totals[anchors] -= members * np.diag(similarities[anchors])[:, None]
    sizes[anchors] -= members
    means, own = totals / np.maximum(sizes, 1), labels[:, None] == np.arange(members.shape[1])
    lead = (means[own] - np.where(own, 0, means).max(1)).clip(0)
    return (lead / (np.max(own * lead[:, None], axis=0)[labels] + ROUNDING)).astype(np.float32)


def principal_components(rows: np.ndarray) -> np.ndarray:
    """The paper's reduction to 25 dimensions. The mean stays in, so that subspaces stay linear."""
    if len(rows) < rows.shape[1]:
        values, vectors = np.linalg.eigh((rows @ rows.T).astype(float))
        return (vectors * np.sqrt(values.clip(0)))[:, -PAPER_DIMENSIONS:]
    return rows @ np.linalg.eigh((rows.T @ rows).astype(float))[1][:, -PAPER_DIMENSIONS:]
