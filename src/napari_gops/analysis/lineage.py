"""Families of cells: generations, the time between divisions, and each cell's place in a tree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np


def generations(parents: Mapping[int, int]) -> dict[int, int]:
    """For each daughter, the number of divisions since the founder of its line."""
    depths = {}
    for child in parents:
        ancestor = child
        depths[child] = 0
        while ancestor in parents:
            ancestor = parents[ancestor]
            depths[child] += 1
    return depths


def cycle_times(parents: Mapping[int, int], births: Mapping[int, float]) -> dict[int, float]:
    """From its birth to its first daughter's, for each cell that was seen both to be born and to divide."""
    times: dict[int, float] = {}
    for child, parent in parents.items():
        if parent in parents:
            times[parent] = min(times.get(parent, np.inf), births[child] - births[parent])
    return times


def tree_lanes(motions: Sequence[int], parents: Mapping[int, int]) -> dict[int, float]:
    """Cells that never divide get the lanes 0, 1, 2 and so on, and a mother lies midway among her daughters.

    Families come first, so that they are not lost among the lone cells.
    """
    children = defaultdict(list)
    for motion in motions:
        children[parents.get(motion)].append(motion)
    pending = sorted(children[None], key=lambda founder: founder not in children)[::-1]
    order = []
    while pending:
        order.append(pending.pop())
        pending += children.get(order[-1], [])[::-1]
    leaves = [motion for motion in order if motion not in children]
    lanes = {motion: float(lane) for lane, motion in enumerate(leaves)}
    for motion in reversed(order):
        if motion in children:
            lanes[motion] = float(np.mean([lanes[child] for child in children[motion]]))
    return lanes
