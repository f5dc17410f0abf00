"""From a comparison to clusters: two ways to group the anchors, and then a vote for everything else."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from napari_gops.progress import Progress
from napari_gops.subspace.clustering import EARLY_SHIFTS, cluster_subspaces
from napari_gops.subspace.grouping import spectrum
from napari_gops.subspace.neighbours import MAX_ANCHORS, TINY, Comparison, Neighbourhood, membership
from napari_gops.subspace.settings import MAX_CLUSTERS, ClusterSettings
from napari_gops.subspace.similarities import (
    MODE_DIM,
    PAPER_DIMENSIONS,
    cosine_distances,
    embed,
    mode_profiles,
)

SMALLEST_CLUSTER = 3  # fewer are strays
SENSITIVITY_SPAN = 4  # the factor by which either end of the sensitivity moves a count or a threshold
COPIES_APART = 2  # resolutions; the most that two groups of copies differ on average
IDENTICAL = 0.02  # resolutions; things so near differ by rounding, and are not parted to reach a count
VOTERS = Neighbourhood(8)


class Grouping(Protocol):
    def __call__(
        self, comparison: Comparison, n_clusters: int | None, sensitivity: float, progress: Progress
    ) -> np.ndarray:
        """(A,) A label from 0 for each anchor, or −1 for a stray."""


@dataclass(frozen=True)
class MergePieces:
    """For kinds of any sizes, each of which varies smoothly, as a face does with the light.

    Mode seeking finds small pieces of one kind each. They are merged for as long as neighbours link them.
    """

    kernel: int = 5
    """The GOPS points inside the kernel: fewer than the smallest kind has."""
    n_shifts: int = EARLY_SHIFTS
    max_dimensions: int = 100
    """Of the embedding, which needs one for each kind."""
    piece_radius: float = 0.6
    """The mean cosine distance between the profiles of one piece. A high sensitivity narrows it."""
    neighbourhood: Neighbourhood = field(default=Neighbourhood(24, sharpness=3, mutual=0.5))
    """Wide enough to bridge gaps in a kind, and sharp so that a small kind's outside links count little."""
    weakest_link: float = 0.15
    """Two groups are of one kind if the smaller gives the larger more than this share of its affinity,
    divided by the root of its size: the rim of a patch grows as the root of its area."""
    large_group: float = 1.4
    """The neighbourhoods that a group must fill to be judged by a widened one."""

    def __call__(
        self, comparison: Comparison, n_clusters: int | None, sensitivity: float, progress: Progress
    ) -> np.ndarray:
        count = len(comparison.anchors)
        dimensions = min(max(count // 4, 8, n_clusters or 0), self.max_dimensions)
        nearest = Neighbourhood(min(VOTERS.size, count // 2))
        observations = embed(comparison.graph(nearest), dimensions, progress)
        profiles = mode_profiles(observations, min(self.kernel / count, 1 / 6), self.n_shifts, progress)
        tree = linkage(cosine_distances(profiles), "average")
        factor = 1 if n_clusters else _factor(sensitivity)
        labels = fcluster(tree, self.piece_radius / max(factor, 1), "distance") - 1
        if n_clusters is not None and _count_kinds(labels) < n_clusters:
            return CutEvenly()(comparison, n_clusters, sensitivity, progress)
        return self._merge(comparison, labels, n_clusters, self.weakest_link * factor, progress)

    def _merge(
        self,
        comparison: Comparison,
        labels: np.ndarray,
        n_clusters: int | None,
        threshold: float,
        progress: Progress,
    ) -> np.ndarray:
        # A group that is far larger than the neighbourhood, has a thin rim, above all if it is a chain.
        # So it is also judged as if its members had been thinned out, by neighbourhoods that are wider.
        members, size = membership(labels), self.neighbourhood.size
        widenings = 2 ** np.arange(1 + np.log2(max(len(labels) / size / 4, 1)).astype(int))
        fewest = np.where(widenings > 1, self.large_group * size * widenings, 0)[:, None]
        graphs = (comparison.graph(self.neighbourhood._replace(size=size * times)) for times in widenings)
        between, sizes = np.array([members.T @ graph @ members for graph in graphs]), members.sum(0)
        while _count_kinds(labels) > (n_clusters or 1):
            progress.report("Grouping")
            weights = np.sqrt(sizes / widenings[:, None]) * (sizes >= fewest) / (between.sum(2) + TINY)
            strengths = (between * weights[..., None]).max(0)
            strengths[(sizes[:, None] > sizes) | np.eye(len(sizes), dtype=bool)] = 0
            smaller, larger = np.unravel_index(strengths.argmax(), strengths.shape)
            if n_clusters is None and strengths[smaller, larger] < threshold:
                break
            labels = np.where(labels == smaller, larger, labels)
            for table in (between.swapaxes(0, 1), between.swapaxes(0, 2), sizes):
                table[larger] += table[smaller]
                table[smaller] = 0
        return np.where(sizes[labels] >= min(SMALLEST_CLUSTER, sizes.max()), labels, -1)


@dataclass(frozen=True)
class CutEvenly:
    """For kinds that hold varieties, as shapes do, where no one strength of link marks a kind's edge.

    The count is at the widest gap in the graph's spectrum. Ward's linkage then divides the profiles, and
    leans towards clusters of one size.
    """

    neighbours: tuple[int, ...] = (8, 16, 24)
    """The sizes of neighbourhood whose gaps are added up. They shrink to span at most half of the set."""
    clean_cut: float = 0.15
    """Added to the eigenvalues before their ratios are taken, so that those near 0 are all alike."""
    shared_dimensions: int = 20
    """Of the embedding, beside those of each cluster."""
    n_shifts: int = EARLY_SHIFTS

    def __call__(
        self, comparison: Comparison, n_clusters: int | None, sensitivity: float, progress: Progress
    ) -> np.ndarray:
        count = len(comparison.anchors)
        copies = _sets_of_copies(comparison)
        n_plain = None if copies is None else copies.max() + 1
        n_clusters = n_clusters or self._count(comparison, n_plain, sensitivity, progress)
        if copies is not None and n_clusters == n_plain:
            return copies
        if n_clusters == 1:
            return np.zeros(count, int)
        graph = comparison.graph(Neighbourhood(max(count // n_clusters, 2)))  # an average cluster
        observations = embed(graph, self.shared_dimensions + MODE_DIM * n_clusters, progress)
        profiles = mode_profiles(observations, 0.5 / n_clusters, self.n_shifts, progress)
        tree = linkage(np.sqrt(cosine_distances(profiles)), "ward")
        labels = fcluster(tree, n_clusters, "maxclust") - 1
        return labels[(comparison.among_anchors <= IDENTICAL * comparison.resolution).argmax(1)]

    def _count(
        self, comparison: Comparison, n_plain: int | None, sensitivity: float, progress: Progress
    ) -> int:
        count = len(comparison.anchors)
        most, shrink = min(count // SMALLEST_CLUSTER, MAX_CLUSTERS), min(count / 2 / max(self.neighbours), 1)
        gaps = np.zeros(most)
        for size in self.neighbours:
            progress.report("Counting")
            graph = comparison.graph(Neighbourhood(max(round(size * shrink), 2)))
            gaps += np.diff(np.log(spectrum(graph, most + 1)[0] + self.clean_cut))
        # Off the middle, the sensitivity rules out the likeliest count and those on its other side.
        counts = np.arange(1, most + 1)
        bound = np.clip((n_plain or counts[gaps.argmax()]) * _factor(sensitivity), 1, most)
        if bound == n_plain:
            return int(bound)
        allowed = counts >= bound if sensitivity >= 0.5 else counts <= bound
        return int(counts[allowed][gaps[allowed].argmax()])


def group(
    comparison: Comparison, grouping: Grouping, settings: ClusterSettings, progress: Progress
) -> np.ndarray:
    """(N,) A label from 0 for each of the things that were compared."""
    count, n_clusters = len(comparison.anchors), settings.n_clusters
    if n_clusters == 1 or count < (2 if n_clusters else 2 * SMALLEST_CLUSTER):
        found = np.zeros(count, int)
    elif settings.method == "default":
        found = grouping(comparison, n_clusters, settings.sensitivity, progress)
    else:
        graph = comparison.graph(Neighbourhood(max(count // (n_clusters or 2), 2)))
        observations = embed(graph, PAPER_DIMENSIONS, progress)
        found = cluster_subspaces(observations, n_clusters, method=settings.method, progress=progress).labels
    progress.report("Assigning")
    placed, found = found >= 0, np.unique(found[found >= 0], return_inverse=True)[1]
    labels, members = np.empty(len(comparison), int), membership(found)
    for block in np.array_split(np.arange(len(labels)), 1 + len(labels) // MAX_ANCHORS):
        distances = comparison.distances[block][:, placed]
        nearest = np.sort(distances, axis=1)[:, : VOTERS.size]
        labels[block] = ((nearest[:, -1:] + TINY - distances.astype(float)).clip(0) @ members).argmax(1)
    labels[comparison.anchors[placed]] = found
    return labels


def confidence(comparison: Comparison, labels: np.ndarray) -> np.ndarray:
    """(N,) How much nearer a thing is to its own cluster than to the next, over the greatest lead in it.

    A negative label marks a thing that is in no cluster.
    """
    if labels.max() < 0:
        return np.zeros(len(labels), np.float32)
    distances, anchors, own = comparison.distances, comparison.anchors, membership(labels) > 0
    members = own[anchors].astype(np.float32)
    totals, sizes = distances @ members, np.tile(members.sum(0), (len(labels), 1))
    totals[anchors] -= members * np.diag(distances[anchors])[:, None]
    sizes[anchors] -= members
    farthest = distances.max() + TINY
    means = np.where(sizes > 0, totals / np.maximum(sizes, 1), farthest)
    lead = (np.where(own, farthest, means).min(1) - np.where(own, means, farthest).min(1)).clip(0)
    return (lead / (np.max(own * lead[:, None], axis=0)[labels] + TINY)).astype(np.float32)


def _sets_of_copies(comparison: Comparison) -> np.ndarray | None:
    """The labels, if the anchors are plainly copies of a few things, in whatever numbers."""
    tree = linkage(squareform(comparison.among_anchors), "average")
    alike = tree[:, 2] <= COPIES_APART * comparison.resolution
    labels = fcluster(tree, COPIES_APART * comparison.resolution, "distance") - 1
    is_plain = tree[~alike, 2].min(initial=np.inf) > 2 * tree[alike, 2].max(initial=0)
    return labels if is_plain and np.bincount(labels).min() >= SMALLEST_CLUSTER else None


def _factor(sensitivity: float) -> float:
    return SENSITIVITY_SPAN ** (2 * sensitivity - 1)


def _count_kinds(labels: np.ndarray) -> int:
    return int((np.bincount(labels) >= SMALLEST_CLUSTER).sum())
