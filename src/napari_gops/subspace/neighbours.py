"""The nearest neighbours of things that have no common coordinates, only a distance between each two.

Each thing is compared with the anchors, a bounded sample, so that the work grows only with the count.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

MAX_ANCHORS = 1500
TINY = 1e-9  # keeps every graph connected, and every divisor above 0


class Neighbourhood(NamedTuple):
    """How distances become affinities."""

    size: int
    """The affinity falls to 0 at this neighbour."""
    sharpness: float = 1
    """The power with which it falls."""
    mutual: float = 0
    """From 0 to 1, how far a link counts only if each is a neighbour of the other."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """All that grouping needs to know of N things."""

    distances: np.ndarray
    """(N, A) From each thing to each anchor."""
    anchors: np.ndarray
    """(A,) The index of each anchor among the things, ascending."""
    resolution: float = 0
    """Two copies of one thing can lie this far apart, so nearer things are all neighbours."""

    def __len__(self) -> int:
        return len(self.distances)

    @cached_property
    def among_anchors(self) -> np.ndarray:
        """(A, A) Symmetric."""
        distances = self.distances[self.anchors].astype(float)
        np.fill_diagonal(distances, 0)
        return (distances + distances.T) / 2

    def select(self, things: np.ndarray) -> "Comparison":
        """The comparison of some things, given by ascending index, with the anchors among them."""
        kept = np.isin(self.anchors, things)
        anchors = np.searchsorted(things, self.anchors[kept])
        return Comparison(self.distances[np.ix_(things, kept)], anchors, self.resolution)

    def graph(self, neighbourhood: Neighbourhood) -> np.ndarray:
        """(A, A) The symmetric affinities among the anchors."""
        directed = self._affinities(self.among_anchors, np.arange(len(self.anchors)), neighbourhood)
        either, both = (directed + directed.T) / 2, np.sqrt(directed * directed.T)
        return either + neighbourhood.mutual * (both - either) + TINY

    def links(self, neighbourhood: Neighbourhood) -> sparse.csr_array:
        """(N, A) Each thing's affinities to the anchors other than itself, which add up to 1."""
        column = np.full(len(self), -1)
        column[self.anchors] = np.arange(len(self.anchors))
        blocks = [
            sparse.csr_array(self._affinities(self.distances[rows], column[rows], neighbourhood))
            for rows in np.array_split(np.arange(len(self)), 1 + len(self) // MAX_ANCHORS)
        ]
        return sparse.vstack(blocks, format="csr")

    def _affinities(self, distances: np.ndarray, own: np.ndarray, neighbourhood: Neighbourhood) -> np.ndarray:
        """Distances are scaled locally (Zelnik-Manor and Perona), since dogs vary more than apples."""
        rank = min(neighbourhood.size, len(self.anchors) - 1)
        scales, anchor_scales = (self._local_scales(rows, rank) for rows in (distances, self.among_anchors))
        scaled = distances / np.sqrt(scales[:, None] * anchor_scales)
        radii = np.hypot(np.partition(scaled, rank, axis=1)[:, rank], self.resolution / scales)
        # The margin keeps neighbours that all lie at one distance from all getting 0.
        affinities = (1.001 * radii[:, None] + TINY - scaled).clip(0) ** neighbourhood.sharpness
        affinities[own >= 0, own[own >= 0]] = 0
        totals = affinities.sum(1, keepdims=True)
        return affinities / np.where(totals > 0, totals, 1)

    def _local_scales(self, distances: np.ndarray, rank: int) -> np.ndarray:
        nearest = np.sort(distances, axis=1)[:, min(rank, 1) : rank + 1]
        return np.hypot(nearest.mean(1), self.resolution) + TINY


def choose_anchors(count: int) -> np.ndarray:
    """Indices among `count`. They are drawn at random, since a stride could skip a kind that recurs."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MAX_ANCHORS])


def membership(labels: np.ndarray, count: int | None = None) -> np.ndarray:
    """(N, count) 1 in the column of each label. A negative label has none."""
    return (labels[:, None] == np.arange(count or labels.max() + 1)).astype(np.float32)
