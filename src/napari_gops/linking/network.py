"""The circulation of least cost in a network, by successive shortest paths (Ahuja, Magnanti and Orlin, 1993).

Each search ends at the nearest node that takes its unit, so the time grows as the network does.
"""

from heapq import heappop, heappush
from math import inf

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.progress import Progress

UNLIMITED = 1 << 40


def cheapest_circulation(
    tail: np.ndarray, head: np.ndarray, cost: np.ndarray, capacity: np.ndarray, progress: Progress
) -> np.ndarray:
    """The whole flow along each arc. The last node is the ground, which has a part in every cycle.

    Every arc that gains is filled. Then each surplus goes on, to the ground or to a node that lacks one, and
    the ground makes up what is still lacking.
    """
    count, flow = int(max(tail.max(), head.max())) + 1, np.where(cost < 0, capacity, 0)
    surplus = (np.bincount(head, flow, count) - np.bincount(tail, flow, count)).astype(np.int64)
    potential, room = np.zeros(count), np.stack([capacity - flow, flow], axis=1)
    _drain(_Residual(tail, head, cost, room), surplus, potential, progress)
    _drain(_Residual(head, tail, cost, room), -surplus, -potential, progress)
    return room[:, 1]


class _Residual:
    """Arc `a ^ 1` is the reverse of arc `a`. Python reads memory views several times faster than arrays."""

    def __init__(self, tail: np.ndarray, head: np.ndarray, cost: np.ndarray, room: np.ndarray) -> None:
        tails, heads = np.c_[tail, head].ravel(), np.c_[head, tail].ravel()
        self.head, self.cost, self.room = heads.data, np.c_[cost, -cost].ravel().data, room.ravel().data
        self.by_tail, self.offsets = (
            np.argsort(tails, kind="stable").data,
            offsets_of(np.bincount(tails)).data,
        )


def _drain(network: _Residual, surpluses: np.ndarray, potentials: np.ndarray, progress: Progress) -> None:
    """Dijkstra's search for each unit, on costs that the potentials keep from being negative."""
    head, cost, room, by_tail, offsets = (
        network.head,
        network.cost,
        network.room,
        network.by_tail,
        network.offsets,
    )
    surplus, potential, ground = surpluses.data, potentials.data.cast("B").cast("d"), len(surpluses) - 1
    for start in np.repeat(np.arange(ground), surpluses[:ground].clip(min=0)).tolist():
        progress.check()
        queue, distance, way_in, limit = [(0.0, start)], {start: 0.0}, {}, inf
        while True:
            far, node = heappop(queue)
            if far >= limit:
                break
            if far > distance[node]:
                continue
            base = far + potential[node]
            for arc in by_tail[offsets[node] : offsets[node + 1]]:
                if room[arc] and (farther := base + cost[arc] - potential[other := head[arc]]) < limit:
                    farther = max(farther, far)  # rounding leaves some steps just below 0
                    if farther < distance.get(other, inf):
                        distance[other], way_in[other] = farther, arc
                        heappush(queue, (farther, other))
                        if other == ground or surplus[other] < 0:
                            end, limit = other, farther
        for node, far in distance.items():
            potential[node] += min(far - limit, 0)
        surplus[start] -= 1
        surplus[end] += 1
        while end != start:
            room[way_in[end]] -= 1
            room[way_in[end] ^ 1] += 1
            end = head[way_in[end] ^ 1]
