"""Nearest neighbours across frames, and the one-to-one matching of least cost."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

RESOLUTION = 1e-4  # costs are rounded to this, since the solver can cycle for ever on fractions that tie
FRAME_APART = 1e7  # pixels that a frame counts for along the axis of time: more than any picture is wide


class FrameIndex:
    """Points of many frames in one tree."""

    def __init__(self, frame: np.ndarray, position: np.ndarray) -> None:
        self.tree = KDTree(np.c_[position, frame * FRAME_APART], balanced_tree=False)

    def nearest(self, frame: np.ndarray, position: np.ndarray, count: int) -> np.ndarray:
        """(N, count) the points of the same frame that are nearest to each place, or −1 for too few."""
        places = np.c_[position, frame * FRAME_APART]
        found = self.tree.query(places, np.arange(count) + 1, distance_upper_bound=FRAME_APART / 2)[1]
        return np.where(found < self.tree.n, found, -1)


def unique_pairs(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair once, sorted. `np.unique` takes ten times as long."""
    keys = np.sort(source.astype(np.int64) << 32 | target)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


def cheapest_matching(source: np.ndarray, target: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The indices of the chosen pairs. Each source and target is used at most once, and is free if unused."""
    (gaining,) = np.nonzero(cost < 0)
    source = source[gaining]
    target = target[gaining]
    is_free = (np.bincount(source)[source] == 1) & (np.bincount(target)[target] == 1)
    contested = gaining[~is_free]
    if not len(contested):
        return gaining
    row = np.unique(source[~is_free], return_inverse=True)[1]
    column = np.unique(target[~is_free], return_inverse=True)[1]
    each = np.arange(row.max() + 1)
    # Each source also has a target of its own, which stands for none. No weight may be zero.
    weights = np.rint((np.r_[cost[contested], np.zeros(len(each))] - cost.min()) / RESOLUTION) + 1
    places = np.r_[row, each].astype(np.int32), np.r_[column, column.max() + 1 + each].astype(np.int32)
    partner = min_weight_full_bipartite_matching(csr_array((weights, places)))[1]
    return np.sort(np.r_[gaining[is_free], contested[partner[row] == column]])
