"""Nearest neighbours across frames, and the one-to-one matching of least cost."""

import numpy as np
from scipy.spatial import KDTree

from napari_gops.linking.network import cheapest_circulation
from napari_gops.progress import Progress

NONE = -1
N_CANDIDATES = 5  # the nearest detections that are weighed for a link, in one frame or slice of time
FRAME_APART = 1e7  # pixels that a frame counts for along the axis of time: more than any picture is wide


class FrameIndex:
    """Points of many frames in one tree."""

    def __init__(self, frame: np.ndarray, position: np.ndarray) -> None:
        self.tree = KDTree(np.c_[position, frame * FRAME_APART], balanced_tree=False)

    def nearest(self, frame: np.ndarray, position: np.ndarray, count: int) -> np.ndarray:
        """(N, count) the points of the same frame that are nearest to each place, or `NONE` for too few."""
        places = np.c_[position, frame * FRAME_APART]
        found = self.tree.query(places, np.arange(count) + 1, distance_upper_bound=FRAME_APART / 2)[1]
        return np.where(found < self.tree.n, found, NONE)


def unique_pairs(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair once, sorted. `np.unique` takes ten times as long."""
    keys = np.sort(source.astype(np.int64) << 32 | target)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


def cheapest_matching(source: np.ndarray, target: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The indices of the chosen pairs. Each source and target is used at most once, and is free if unused."""
    (gaining,) = np.nonzero(cost < 0)
    if not len(gaining):
        return gaining
    rows = np.arange(source.max() + 1)
    columns = len(rows) + np.arange(target.max() + 1)
    ground = np.full(len(rows), columns[-1] + 1)
    # Each source gains more than any pair does, so it sends one unit: through a target, or straight back.
    gain = np.full(len(rows), 1 - cost.min())
    tail = np.r_[source[gaining], ground, rows, columns]
    head = np.r_[columns[target[gaining]], rows, ground, np.full(len(columns), ground[0])]
    costs = np.r_[cost[gaining] + gain[0], -gain, gain, np.zeros(len(columns))]
    return gaining[
        cheapest_circulation(tail, head, costs, np.ones(len(costs), int), Progress())[: len(gaining)] > 0
    ]
