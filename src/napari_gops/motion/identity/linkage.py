"""Average linkage on a sparse graph, merging many clusters in each round."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

DOUBT = 1.0  # contacts of no affinity that every pair is charged, so that one lucky contact joins nothing


class Contacts(NamedTuple):
    """Each pair of nodes that touch, once."""

    first: np.ndarray
    second: np.ndarray
    touches: np.ndarray
    affinity: np.ndarray
    """Summed over the pair's contacts, each from 0 to 1."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(*(column[kept] for column in self))

    def between(self, cluster: np.ndarray) -> Self:
        """The contacts between different clusters, given each node's."""
        first, second = cluster[self.first].astype(np.int64), cluster[self.second].astype(np.int64)
        apart, size = first != second, int(cluster.max(initial=0)) + 1
        keys = (np.minimum(first, second) * size + np.maximum(first, second))[apart]
        keys, pair = np.unique(keys, return_inverse=True)
        ends = (end.astype(np.int32) for end in np.divmod(keys, size))
        sums = (np.bincount(pair, column[apart], len(keys)).astype(np.float32) for column in self[2:])
        return type(self)(*ends, *sums)

    @property
    def strength(self) -> np.ndarray:
        return self.affinity / (self.touches + DOUBT)


def components(first: np.ndarray, second: np.ndarray, n_nodes: int) -> np.ndarray:
    """Each node's connected component under these edges, numbered in the order of their first nodes."""
    graph = coo_array((np.ones(len(first)), (first, second)), (n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]


def best_partners(contacts: Contacts, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every node that has a contact, and its partner in the contact of the highest score."""
    node, partner = np.r_[contacts.first, contacts.second], np.r_[contacts.second, contacts.first]
    best = np.full(node.max(initial=0) + 1, -1)
    order = np.argsort(np.r_[score, score], kind="stable")
    np.maximum.at(best, node[order], np.arange(len(order)))
    chosen = order[best[best >= 0]]
    return node[chosen], partner[chosen]


def agglomerate(contacts: Contacts, n_nodes: int, weakest: float) -> Iterator[tuple[np.ndarray, Contacts]]:
    """Each node's cluster, and the contacts between clusters: first singly, then after each round."""
    cluster = np.arange(n_nodes)
    yield cluster, contacts
    while (strong := contacts.strength > weakest).any():
        close = contacts.where(strong)
        merged = components(*best_partners(close, close.strength), cluster.max() + 1)
        cluster = merged[cluster]
        contacts = contacts.between(merged)
        yield cluster, contacts
