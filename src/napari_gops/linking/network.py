"""The circulation of least cost in a network, by successive shortest paths (Ahuja, Magnanti and Orlin, 1993).

Each search ends at the nearest node that takes its unit, so the time grows as the network does.
"""

from heapq import heappop, heappush

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.compiled import compiled
from napari_gops.progress import Progress

UNLIMITED = 1 << 40
AT_ONCE = 10_000  # searches between two checks for cancelling


def cheapest_circulation(
    tail: np.ndarray, head: np.ndarray, cost: np.ndarray, capacity: np.ndarray, progress: Progress
) -> np.ndarray:
    """The whole flow along each arc. The last node is the ground, which has a part in every cycle.

    Every arc that gains is filled. Then each surplus goes on, to the ground or to a node that lacks one, and
    the ground makes up what is still lacking.
    """
    count = int(max(tail.max(), head.max())) + 1
    flow = np.where(cost < 0, capacity, 0)
    surplus = (np.bincount(head, flow, count) - np.bincount(tail, flow, count)).astype(np.int64)
    potential = np.zeros(count)
    # Arc `a ^ 1` is the reverse of arc `a`.
    room = np.c_[capacity - flow, flow].ravel().astype(np.int64)
    costs = np.c_[cost, -cost].ravel().astype(float)
    distance = np.full(count, np.inf)
    way_in = np.zeros(count, np.int64)
    for ends in (tail, head), (head, tail):
        tails = np.c_[ends].ravel()
        heads = np.c_[ends[::-1]].ravel().astype(np.int64)
        by_tail = np.argsort(tails, kind="stable")
        offsets = offsets_of(np.bincount(tails))
        starts = np.repeat(np.arange(count - 1), surplus[:-1].clip(min=0))
        for first in range(0, len(starts), AT_ONCE):
            progress.check()
            some = starts[first : first + AT_ONCE]
            _drain(some, heads, costs, room, by_tail, offsets, surplus, potential, distance, way_in)
        surplus = -surplus
        potential = -potential
    return room[1::2]


@compiled
def _drain(
    starts: np.ndarray,
    head: np.ndarray,
    cost: np.ndarray,
    room: np.ndarray,
    by_tail: np.ndarray,
    offsets: np.ndarray,
    surplus: np.ndarray,
    potential: np.ndarray,
    distance: np.ndarray,
    way_in: np.ndarray,
) -> None:
    """Dijkstra's search for each unit, on costs that the potentials keep from being negative."""
    ground = len(surplus) - 1
    for start in starts:
        queue = [(0.0, start)]
        reached = [start]
        distance[start] = 0
        limit = np.inf
        end = start
        while queue[0][0] < limit:
            far, node = heappop(queue)
            for arc in by_tail[offsets[node] : offsets[node + 1] if far == distance[node] else 0]:
                other = head[arc]
                # Rounding leaves some steps just below 0.
                farther = far + max(potential[node] + cost[arc] - potential[other], 0.0)
                if room[arc] and farther < min(limit, distance[other]):
                    reached.append(other)
                    distance[other] = farther
                    way_in[other] = arc
                    heappush(queue, (farther, other))
                    if other == ground or surplus[other] < 0:
                        end = other
                        limit = farther
        for node in reached:
            potential[node] += min(distance[node] - limit, 0.0)
            distance[node] = np.inf
        surplus[start] -= 1
        surplus[end] += 1
        while end != start:
            room[way_in[end]] -= 1
            room[way_in[end] ^ 1] += 1
            end = head[way_in[end] ^ 1]
