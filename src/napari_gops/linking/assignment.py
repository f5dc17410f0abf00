"""Frame-to-frame linking: a linear assignment in which a source may also take a second target, by dividing.

Assigning and learning the `StepModel` take turns. Long clips are assigned in blocks of frames, so that time
and memory grow only as the clip does.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from napari_gops.linking.common_drift import common_drift
from napari_gops.linking.matching import N_CANDIDATES, NONE, FrameIndex, cheapest_matching, unique_pairs
from napari_gops.linking.scales import Scales
from napari_gops.linking.step_model import Observations, Pairs, StepModel
from napari_gops.objects.detections import Detections
from napari_gops.progress import Progress

BLOCK = 20_000  # detections that are assigned at once
N_ROUNDS = 4  # of assigning and learning; more change little
N_NEIGHBOURS = 8  # whose steps show how the surroundings move


class Assignment(NamedTuple):
    """A row for each detection."""

    source: np.ndarray
    """The detection that it comes from in the frame before, or `NONE`. Two daughters have the same."""
    confidence: np.ndarray
    """From 0 to 1: that this is so."""
    seen: Observations
    drift: np.ndarray
    """(F, axes) the objects' common movement from frame 0 to each frame."""
    model: StepModel


def assign(detections: Detections, scales: Scales, can_divide: bool, progress: Progress) -> Assignment:
    drift = common_drift(detections)
    axes = np.linalg.eigvalsh(detections.covariance)
    seen = Observations(
        detections.frame,
        detections.position - drift[detections.frame],
        scales.widths_at(detections.position),
        np.log(np.c_[detections.area, np.sqrt(axes[:, -1] / axes[:, 0]), detections.brightness + 4]),
        scales.at_edge(detections.box),
    )
    edges = np.unique(np.r_[seen.frame[::BLOCK], seen.frame[-1] + 1])
    blocks = list(pairwise(edges.tolist()))
    source = np.full(len(detections), NONE)
    confidence = np.ones(len(detections), np.float32)
    model = None
    # The model is learned in the middle of the clip. A frame more on each side of a block gives the courses.
    for done, (start, stop) in enumerate(np.roll(blocks, -(len(blocks) // 2), axis=0)):
        progress.report("Linking the frames", done, len(blocks))
        low, first, last, high = np.searchsorted(seen.frame, [start - 2, start, stop, stop + 1])
        block = _Block(Observations(*(column[low:high] for column in seen)), can_divide)
        if model is None:
            model = block.learn(float(np.prod(scales.size * scales.spacing)), progress)
        else:
            block.assign(model._replace(step_variance=model.step_variance[[0, 0]]))
        block.assign(model)
        own = slice(first - low, last - low)
        source[first:last] = np.where(block.source[own] == NONE, NONE, block.source[own] + low)
        confidence[first:last] = block.confidence[own]
    assert model is not None
    return Assignment(source, confidence, seen, drift, model)


def families_in(source: np.ndarray) -> np.ndarray:
    """(D, 3) each mother and her two daughters, from the source of each detection."""
    (linked,) = np.nonzero(source != NONE)
    daughters = linked[np.bincount(source[linked])[source[linked]] == 2]
    daughters = daughters[np.argsort(source[daughters], kind="stable")].reshape(-1, 2)
    return np.c_[source[daughters[:, 0]], daughters]


class _Block:
    """The detections of some consecutive frames, and their links as they were last assigned."""

    def __init__(self, seen: Observations, can_divide: bool) -> None:
        self.seen = seen
        self.can_divide = can_divide
        self.index = FrameIndex(seen.frame, seen.position)
        self.neighbours = self.index.nearest(seen.frame, seen.position, 1 + N_NEIGHBOURS)[:, 1:]
        self.source = np.full(len(seen.frame), NONE)
        self.confidence = np.ones(len(seen.frame), np.float32)
        self.step_in = np.full(seen.position.shape, np.nan)
        """From its source to each detection. NaN for a daughter, or where there is no source."""
        self.step_out = self.step_in.copy()
        self.flow = np.zeros(seen.position.shape)
        """The median step of each detection's neighbours, or 0."""

    def learn(self, volume: float, progress: Progress) -> StepModel:
        seen = self.seen
        nearest = self.index.nearest(seen.frame + 1, seen.position, 1)[:, 0]
        squares = np.square((seen.position[nearest] - seen.position) / seen.width[:, None]).sum(1)
        density = len(seen.frame) / len(np.unique(seen.frame)) / volume
        model = guess = StepModel.guessed(
            seen, density, squares[nearest != NONE] if nearest.max() >= 0 else squares
        )
        for _ in range(N_ROUNDS):
            progress.check()
            before = self.source.copy()
            self.assign(model)
            families = families_in(self.source)
            (linked,) = np.nonzero(np.isfinite(self.step_in[:, 0]))
            links = self._pairs(self.source[linked], linked)
            first, second = (self._pairs(families[:, 0], daughter) for daughter in families.T[1:])
            model = model.refitted(guess, seen, links, (first, second))
            if np.array_equal(self.source, before):
                break
        return model

    def assign(self, model: StepModel) -> None:
        seen = self.seen
        pairs = self._pairs(*self._candidates(model))
        misses = model.misses(seen, pairs)
        costs = model.link_costs(seen, pairs, misses)
        source = slot = pairs.source
        target = pairs.target
        if self.can_divide and len(source):
            as_daughter = model.daughter_costs(seen, pairs, misses)
            costs = -np.logaddexp(-costs, -as_daughter)
            # By the chain rule, the second daughter pays for the first one's being a daughter too.
            sister = _best_other(source, costs - 1e3 * (self.source[target] == source))
            second = model.sister_costs(seen, target, target[sister], misses + misses[sister])
            second += (as_daughter - costs)[sister]
            is_sound = (sister != NONE) & (costs[sister] < 0)
            costs = np.r_[costs, np.where(is_sound, second, 0)]
            slot = np.r_[source, source + len(seen.frame)]
            source = np.tile(source, 2)
            target = np.tile(target, 2)
        chosen = cheapest_matching(slot, target, costs)
        self.source[:] = NONE
        self.source[target[chosen]] = source[chosen]
        self.confidence[:] = 1
        self.confidence[target[chosen]] = expit(_margins(source, slot, target, costs, chosen))
        single = chosen[np.bincount(source[chosen])[source[chosen]] == 1]
        steps = seen.position[target[single]] - seen.position[source[single]]
        self.step_in[:] = self.step_out[:] = np.nan
        self.step_in[target[single]] = self.step_out[source[single]] = steps
        self.flow = self._neighbours_step()

    def _neighbours_step(self) -> np.ndarray:
        steps = np.sort(
            np.where(self.neighbours[..., None] == NONE, np.nan, self.step_out[self.neighbours]), 1
        )
        count = np.isfinite(steps[..., 0]).sum(1)
        rows = np.arange(len(steps))
        return np.nan_to_num(steps[rows, (count - 1) // 2] + steps[rows, count // 2]) / 2

    def _pairs(self, source: np.ndarray, target: np.ndarray) -> Pairs:
        flow = self.flow
        before = self.step_in[source]
        after = self.step_out[target]
        has_before = np.isfinite(before[:, :1])
        has_after = np.isfinite(after[:, :1])
        count = np.maximum(has_before.astype(int) + has_after, 1)
        own = (np.where(has_before, before, 0) + np.where(has_after, after, 0)) / count
        flow_then = (has_before * flow[self.source[source]] + has_after * flow[target]) / count
        return Pairs(
            source, target, np.stack([flow[source], own, flow_then], 2), (has_before | has_after)[:, 0]
        )

    def _candidates(self, model: StepModel) -> tuple[np.ndarray, np.ndarray]:
        seen = self.seen
        flow = self.flow
        course = np.stack([flow, self.step_in, flow[self.source]], 2) @ model.weights[1]
        expected = seen.position + np.where(np.isfinite(course), course, flow * model.weights[0, 0])
        ahead = self.index.nearest(seen.frame + 1, expected, N_CANDIDATES)
        behind = FrameIndex(seen.frame, expected).nearest(seen.frame - 1, seen.position, N_CANDIDATES)
        return unique_pairs(
            np.r_[np.nonzero(ahead != NONE)[0], behind[behind != NONE]],
            np.r_[ahead[ahead != NONE], np.nonzero(behind != NONE)[0]],
        )


def _best_other(source: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """For each pair, the cheapest other pair of its source, or `NONE`. The pairs are sorted by source."""
    order = np.r_[np.lexsort((costs, source)), NONE]
    first = np.searchsorted(source, source)
    runner_up = np.where(np.r_[source, NONE][first + 1] == source, order[first + 1], NONE)
    return np.where(order[first] == np.arange(len(source)), runner_up, order[first])


def _margins(
    source: np.ndarray, slot: np.ndarray, target: np.ndarray, costs: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """For each chosen pair, the least that it costs to drop it, or to give its target to another source."""
    size = 1 + max(slot.max(initial=0), target.max(initial=0))
    of_slot, of_target = np.full((2, size), NONE)
    of_slot[slot[chosen]] = of_target[target[chosen]] = chosen
    (rivals,) = np.nonzero((costs < 0) & (of_target[target] != NONE) & (source[of_target[target]] != source))
    held = of_target[target[rivals]]
    given_up = of_slot[slot[rivals]]
    # The source that loses its target takes the one that the rival gives up, if that is a candidate.
    keys = slot * size + target
    wanted = slot[held] * size + target[given_up]
    exchange = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    regained = np.minimum(costs[exchange], 0) * (keys[exchange] == wanted) - costs[given_up]
    margins = -costs
    np.minimum.at(margins, held, costs[rivals] - costs[held] + regained * (given_up != NONE))
    return margins[chosen]
