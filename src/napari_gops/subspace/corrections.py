"""Letting the rest of a clustering follow the things that the user has moved."""

import numpy as np
from scipy.linalg import solve

from napari_gops.progress import Progress
from napari_gops.subspace.kinds import VOTERS
from napari_gops.subspace.neighbours import TINY, Comparison, Neighbourhood, membership

NEIGHBOURHOOD = Neighbourhood(16, sharpness=2)
PERSISTENCE = 0.95  # of the walk that ranks a cluster from the moved things; it must cross a whole kind


def follow(comparison: Comparison, labels: np.ndarray, held: np.ndarray, progress: Progress) -> np.ndarray:
    """New labels for the things that are not `held`. A negative label stays as it is.

    Things that were moved out from among their neighbours take with them the most distinct part of the
    cluster that they left, if that part suits its new home. One odd image takes nothing with it.
    """
    graph, links, anchors = comparison.graph(NEIGHBOURHOOD), comparison.links(VOTERS), comparison.anchors
    before, labels, count = labels, labels.copy(), labels.max() + 1
    votes = links @ membership(np.where(held, -1, labels)[anchors], count)
    moved = held & (labels >= 0) & (votes.max(1) > 0) & (votes.argmax(1) != labels)
    for source, target in np.unique(np.c_[votes.argmax(1), labels][moved], axis=0):
        progress.report("Refining")
        seeds = moved & (votes.argmax(1) == source) & (labels == target)
        seeds &= _are_typical(comparison, labels == source)
        if not seeds.any():
            continue
        within = ((labels == source) & ~held | seeds)[anchors]
        stays = ((labels == source) & held)[anchors]
        part = _distinct_part(graph, within, stays, links[np.flatnonzero(seeds)].sum(0) + seeds[anchors])
        rest, home = (within | stays) & ~part, (labels == target)[anchors] & ~within
        is_new = not (home & ~held[anchors]).any()
        if is_new or graph[part][:, home].sum() >= graph[part][:, rest].sum() / 2:
            labels[anchors[part & ~held[anchors]]] = target

    # What is no anchor goes with its neighbours, if they have changed.
    free = ~held & (labels >= 0) & (links @ (labels != before)[anchors].astype(float) > 0)
    free[anchors] = False
    labels[free] = (links @ membership(labels[anchors], count)).argmax(1)[free]
    return labels


def _are_typical(comparison: Comparison, cluster: np.ndarray) -> np.ndarray:
    """(N,) False for what lies further from its neighbours than Tukey's fence for the cluster's members."""
    gaps = np.partition(comparison.distances, 1, axis=1)[:, 1]
    low, high = np.percentile(gaps[cluster], [25, 75]) if cluster.any() else (0, 0)
    return gaps <= high + 1.5 * (high - low) + comparison.resolution


def _distinct_part(graph: np.ndarray, within: np.ndarray, stays: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(A,) The nodes `within`, round the weights `seeds`, that are least linked to the others and to `stays`.

    This is the sweep over a personalised PageRank of Andersen, Chung and Lang.
    """
    nodes, part = np.flatnonzero(within | stays), np.zeros(len(graph), bool)
    local = graph[np.ix_(nodes, nodes)]
    degrees = local.sum(1)
    order = np.argsort(-solve(np.diag(degrees) - PERSISTENCE * local, seeds[nodes]))
    ranked, volumes = local[np.ix_(order, order)], degrees[order].cumsum()
    cuts = volumes - (2 * np.tril(ranked).sum(1) - np.diag(ranked)).cumsum()
    conductances = cuts / (np.minimum(volumes, volumes[-1] - volumes) + TINY)
    longest = min(np.append(stays[nodes[order]], True).argmax(), len(nodes) - 1)
    if longest:
        part[nodes[order[: conductances[:longest].argmin() + 1]]] = True
    return part
