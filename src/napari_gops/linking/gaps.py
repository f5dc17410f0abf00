"""Gap closing: which track that begins may be one that ended earlier."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_gops.linking.matching import N_CANDIDATES, cheapest_matching, unique_pairs

Costs = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From pairs of an end and a start, the cost of joining each. Only what costs less than 0 is joined."""


class Ends(NamedTuple):
    """Where tracks end, or where they begin."""

    frame: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    width: np.ndarray
    """Of the body."""


def close_gaps(
    ends: Ends, starts: Ends, longest: float, costs_of: Costs, n_candidates: int = N_CANDIDATES
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ends and the starts that are joined, with their costs, the cheapest first. Each is used once."""
    source, target = candidate_gaps(ends, starts, longest, n_candidates)
    costs = costs_of(source, target)
    chosen = cheapest_matching(source, target, costs)
    chosen = chosen[np.argsort(costs[chosen], kind="stable")]
    return source[chosen], target[chosen], costs[chosen]


def candidate_gaps(
    ends: Ends, starts: Ends, longest: float, n_candidates: int = N_CANDIDATES
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of an end and a start up to about `longest` frames later, from slices of time that double."""
    sources = [np.empty(0, int)]
    targets = [np.empty(0, int)]
    reach = 1
    while reach <= longest and len(ends.frame) and len(starts.frame):
        # Along a further axis, the frames from `reach` to twice that span four body widths.
        scale = 4 * np.median(ends.width) / reach
        tree = KDTree(np.c_[starts.position, starts.frame * scale])
        ahead = 1.5 * reach - 0.5
        heading = np.c_[ends.position + ends.velocity * ahead / 2, (ends.frame + ahead) * scale]
        nearest = tree.query(heading, np.arange(min(n_candidates, tree.n)) + 1)[1]
        source, column = np.nonzero(starts.frame[nearest] > ends.frame[:, None])
        sources.append(source)
        targets.append(nearest[source, column])
        reach *= 2
    return unique_pairs(np.concatenate(sources), np.concatenate(targets))


def gap_misses(
    ends: Ends, starts: Ends, source: np.ndarray, target: np.ndarray, crossing_time: float
) -> np.ndarray:
    """How far each start is from where its end was heading, over how far off it could well be."""
    elapsed = starts.frame[target] - ends.frame[source]
    way = starts.position[target] - ends.position[source]
    velocity = (ends.velocity[source] + starts.velocity[target]) / 2
    width = np.maximum(ends.width[source], starts.width[target])
    if_went_on = np.linalg.norm(way - velocity * elapsed[:, None], axis=1)
    if_stopped = np.linalg.norm(way, axis=1) + width / 2
    return np.minimum(if_went_on, if_stopped) / (width * np.sqrt(1 + elapsed / crossing_time))
