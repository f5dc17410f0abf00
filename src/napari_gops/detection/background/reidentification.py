"""Settle identities with the whole clip in view: join the pieces of a path, and undo swaps at contacts.

Both weigh the same evidence, an object's look and its course, on scales that are learnt from the stretches
in which objects are alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from napari_gops.arrays import median_row
from napari_gops.detection.background.counting import Clip, at_edge
from napari_gops.detection.background.looks import Looks
from napari_gops.objects.outlines import Outlines, keys_of
from napari_gops.progress import Progress

RECENT = 4  # frames over which a velocity is taken
SOUGHT = 50  # times the frames alone that are wanted, the stretch of a path that is searched for them
N_CANDIDATES = 8  # the nearest starts that are weighed for each end
SURPLUS = 1000  # the cost of a path more than the count; no evidence outweighs it
N_SWEEPS = 3  # over the contacts, since undoing one swap changes the looks round the next
N_COURSES = 5000  # stretches of path from which the errors of a steady course are learnt
LEAST_ERRORS = 0.05, 0.01  # squared widths, and squared widths a pace, however steady the courses seem
SURE = 6  # log-odds; the terms are not independent, so this much counts as only three in four
THROUGHOUT = 0.9  # of the clip
STIRRING = 0.2  # of `motionless`, for a path that lasts so long
HANDOVER = 3  # paces for which an object may show as two pieces,
PIECES_APART = 2  # and the widths between those
LONGEST_GUESS = 8  # paces over which a hidden object is taken to have gone straight


@dataclass(frozen=True)
class ReidentificationParameters:
    memory: float = 30
    """Paces alone, on either side of a contact or a gap, from which an object's look is taken."""
    look_weight: float = 1.0
    course_weight: float = 1.0
    contact: float = 1.5
    """Widths. Objects that come closer may have been swapped."""
    trust: float = 3.0
    """Log-odds that they were not, for each squared width that stayed between them."""
    rejoining: float = 6.0
    """Log-odds that an object which vanishes in the open comes back."""
    leaving: float = 8.0
    """Taken from those for each end of the gap that is at the picture's edge, where newcomers are usual."""
    motionless: float = 0.15
    """Widths. A path that stays within this is scenery, unless it lasts the whole clip and stirs a little."""


class _Side(NamedTuple):
    """An object when it was last alone before some frame, or first alone after it."""

    frame: int
    position: np.ndarray
    velocity: np.ndarray
    look: np.ndarray
    weight: float


class Paths:
    """The rows of each identity's detections, in the order of time."""

    def __init__(
        self,
        detections: Outlines,
        described: np.ndarray,
        looks: Looks,
        clip: Clip,
        parameters: ReidentificationParameters,
    ) -> None:
        """`described` has each row's look, and NaN where it shares a blob."""
        self.frame, self.position = detections.frame, detections.position.astype(float)
        self.identity = detections.motion.copy()
        self.confidence = np.ones(len(detections), np.float32)
        self.described, self.alone, self.looks = described, np.isfinite(described[:, 0]), looks
        self.clip, self.parameters = clip, parameters
        self.width = np.sqrt(clip.sizes.area_at(self.position[:, 1]))
        self.at_edge = at_edge(detections.box, clip)
        order = np.argsort(self.identity, kind="stable")
        self.rows = dict(enumerate(np.split(order, np.cumsum(np.bincount(self.identity))[:-1])))
        self._lags, self._variances = self._learn_courses(order)

    def _learn_courses(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For some lags, the typical squared error of a steady course, in place and in velocity."""
        place, lags, variances = self.position[order] / self.clip.sizes.width, [], []
        run = np.cumsum(np.r_[0, (np.diff(self.frame[order]) != 1) | (np.diff(self.identity[order]) != 0)])
        for lag in 2 ** np.arange(9):
            first = np.arange(0, len(order) - lag - 2 * RECENT, 1 + len(order) // N_COURSES)
            first = first[run[first] == run[first + lag + 2 * RECENT]]
            if len(first) < 10:
                break
            a, b, c, d = (place[first + step] for step in (0, RECENT, RECENT + lag, lag + 2 * RECENT))
            before, after = (b - a) / RECENT, (d - c) / RECENT
            errors = c - b - (before + after) / 2 * lag, after - before
            lags.append(int(lag))
            variances.append([np.quantile(np.square(error).sum(1), 0.75) for error in errors])
        least = np.divide(LEAST_ERRORS, (1, self.clip.pace**2))
        return np.array(lags or [1]), np.add(variances or [[1, 1]], least)

    def side(self, rows: np.ndarray) -> _Side:
        """From some rows of a path, the nearest to the moment first."""
        memory = int(self.parameters.memory * self.clip.pace)
        (places,) = self.alone[rows[: SOUGHT * memory]].nonzero()
        alone, recent = rows[places[:memory]], rows[places[0] if len(places) else 0 :][: RECENT + 1]
        elapsed = self.frame[recent[-1]] - self.frame[recent[0]]
        velocity = (self.position[recent[-1]] - self.position[recent[0]]) / (elapsed or 1)
        look = median_row(self.described[alone]) if len(alone) else self.described[rows[0]]
        return _Side(
            int(self.frame[recent[0]]),
            self.position[recent[0]],
            velocity,
            look,
            len(alone) / (len(alone) + self.clip.pace),
        )

    def costs(self, befores: Sequence[_Side], afters: Sequence[_Side]) -> np.ndarray:
        """For each pair, the log-odds against one object being both. One side may stand for all its like."""
        (began, start, velocity, look, weight), (ended, end, last_velocity, last_look, last_weight) = (
            map(np.array, zip(*sides, strict=True)) for sides in (befores, afters)
        )
        lag = ended - began
        variances = np.array([np.interp(lag, self._lags, variance) for variance in self._variances.T])
        variances[0] *= np.maximum(lag / self._lags[-1], 1)
        errors = end - start - (velocity + last_velocity) / 2 * lag[:, None], last_velocity - velocity
        course = 2 * np.log1p(np.square(errors).sum(2) / self.clip.sizes.area / variances).sum(0)
        unlike = self.looks.cost(look, last_look) * np.minimum(weight, last_weight)
        return self.parameters.course_weight * course + self.parameters.look_weight * unlike

    def undo_swaps(self, progress: Progress) -> None:
        contacts = self._closest_approaches()
        changed = set(self.rows)
        for _ in range(N_SWEEPS):
            stale, changed = changed, set()
            for done, (one, other, distance) in enumerate(contacts):
                progress.report("Checking contacts", done, len(contacts))
                names = set(self.identity[[one, other]].tolist())
                if (names & stale or names & changed) and self._settle(one, other, distance):
                    changed |= names

    def _closest_approaches(self) -> list[tuple[int, int, float]]:
        """Pairs of rows, and their distance in widths, the closest first."""
        reach = self.parameters.contact * self.width.max()
        one, other = (
            KDTree(np.c_[self.position, self.frame * 2.0 * reach]).query_pairs(reach, output_type="ndarray").T
        )
        away = self.position[one] - self.position[other]
        if self.clip.sizes.upright:
            away *= np.power(np.divide(*self.clip.sizes.variances), [0.25, -0.25])
        distance = np.linalg.norm(away, axis=1) / np.maximum(self.width[one], self.width[other])
        pair = keys_of(*np.sort([self.identity[one], self.identity[other]], axis=0))
        order = np.lexsort((self.frame[one], pair))
        order = order[distance[order] < self.parameters.contact]
        # One for each stretch of a few paces.
        begins = np.r_[
            True, (np.diff(pair[order]) != 0) | (np.diff(self.frame[one][order]) > self.clip.pace)
        ][: len(order)]
        stretch = np.cumsum(begins)
        closest = np.lexsort((distance[order], stretch))
        chosen = order[closest[np.unique(stretch[closest], return_index=True)[1]]]
        chosen = chosen[np.argsort(distance[chosen])]
        return list(zip(one[chosen].tolist(), other[chosen].tolist(), distance[chosen].tolist(), strict=True))

    def _settle(self, one: int, other: int, distance: float) -> bool:
        names = self.identity[[one, other]].tolist()
        if not all(name in self.rows for name in names):
            return False
        paths = [self.rows[name] for name in names]
        cuts = paths[0].searchsorted(one) + 1, paths[1].searchsorted(other) + 1
        (a, a_on), (b, b_on) = ((path[:cut], path[cut:]) for path, cut in zip(paths, cuts, strict=True))
        if not (len(a_on) and len(b_on)):
            return False
        before, after = (self.side(a[::-1]), self.side(b[::-1])), (self.side(a_on), self.side(b_on))
        kept, swapped = self.costs(before * 2, after + after[::-1]).reshape(2, 2).sum(1)
        # The follower's own answer is the one in which each path goes on from where it is.
        steps = self.position[[a_on[0], b_on[0]]] - self.position[[one, other]][:, None]
        follows = np.sign(np.square(steps[[0, 1], [1, 0]]).sum() - np.square(steps[[0, 1], [0, 1]]).sum())
        margin = swapped - kept + follows * self.parameters.trust * distance**2
        self.confidence[[one, other]] = np.tanh(abs(margin) / SURE)
        if margin >= 0:
            return False
        self.rows[names[0]], self.rows[names[1]] = np.r_[a, b_on], np.r_[b, a_on]
        self.identity[b_on], self.identity[a_on] = names
        return True

    def hand_over(self) -> None:
        """What passes something thin shows on both sides of it: one path begins just before another ends."""
        first = np.array([rows[0] for rows in self.rows.values()])
        first = first[(self.frame[first] > self.clip.span.start) & ~self.at_edge[first]]
        last = np.array([rows[-1] for rows in self.rows.values()])
        last = last[(self.frame[last] < self.clip.span.stop - 1) & ~self.at_edge[last]]
        for start in np.sort(first).tolist():
            overlap = self.frame[last] - self.frame[start]
            for end in last[(overlap >= 0) & (overlap < HANDOVER * self.clip.pace)].tolist():
                name, heir = self.identity[[end, start]].tolist()
                rows = self.rows[name]
                kept, both = np.split(rows, [np.searchsorted(self.frame[rows], self.frame[start])])
                apart = np.linalg.norm(self.position[both[0]] - self.position[start]) / self.width[start]
                if len(kept) and apart < PIECES_APART and self.frame[self.rows[heir][-1]] > self.frame[end]:
                    self.rows[name], last = kept, last[last != end]
                    self._append(int(kept[-1]), start, 0.5)
                    self.identity[both] = heir  # a name that is no longer in use
                    break

    def travel(self, name: int) -> float:
        """The extent of a path, in widths."""
        rows = self.rows[name]
        return float(np.ptp(self.position[rows], axis=0).max() / self.width[rows[0]])

    def join(self, count: int | None) -> None:
        """Join paths that end to later ones: where that is likely, or until there are `count` paths."""
        first, last = (np.array([rows[end] for rows in self.rows.values()]) for end in (0, -1))
        first = first[self.frame[first] > self.clip.span.start]
        starts = {row: self.side(self.rows[self.identity[row]]) for row in first.tolist()}
        pairs: list[tuple[int, int, float]] = []
        for end in last[self.frame[last] < self.clip.span.stop - 1].tolist():
            later = first[self.frame[first] > self.frame[end]]
            lag = (self.frame[later] - self.frame[end]) / self.clip.pace
            apart = np.linalg.norm(self.position[later] - self.position[end], axis=1) / self.width[end]
            n_edges = np.add(self.at_edge[later], self.at_edge[end], dtype=int)
            prior = np.log1p(lag) + np.log1p(apart**2) + self.parameters.leaving * n_edges
            before = self.side(self.rows[self.identity[end]][::-1])
            near = np.argsort(prior)[: N_CANDIDATES + (count or 0)]
            if len(near):
                costs = prior[near] + self.costs([before], [starts[row] for row in later[near]]) / 2
                pairs += zip(repeat(end), later[near], costs - self.parameters.rejoining)
        if count is None:
            matches = _cheapest_matching([pair for pair in pairs if pair[2] < 0], 0)
        else:
            matches = _cheapest_matching(pairs, SURPLUS)[: max(len(self.rows) - count, 0)]
        for end, start, cost in matches:
            self._append(end, start, float(np.tanh(max(-cost, 0) / SURE)))

    def drop_motionless(self) -> None:
        """What comes or goes and never moves is a change in the scenery, such as kicked bedding."""
        for name, rows in list(self.rows.items()):
            alone = rows[self.alone[rows]] if self.alone[rows].mean() > 0.5 else rows
            stays = np.ptp(np.quantile(self.position[alone], [0.03, 0.97], axis=0), axis=0).max()
            throughout = len(rows) > THROUGHOUT * len(self.clip.span)
            if stays < self.width[rows[0]] * self.parameters.motionless * (STIRRING if throughout else 1):
                del self.rows[name]

    def was_hidden(self) -> np.ndarray:
        """For each row, whether its object's way there from the row before can be guessed."""
        hidden = np.zeros(len(self.frame), bool)
        for rows in self.rows.values():
            brief = np.diff(self.frame[rows]) <= LONGEST_GUESS * self.clip.pace
            near = np.linalg.norm(np.diff(self.position[rows], axis=0), axis=1) < 2 * self.width[rows[1:]]
            in_open = ~(self.at_edge[rows[1:]] & self.at_edge[rows[:-1]])
            hidden[rows[1:]] = np.where(in_open, brief | near, np.diff(self.frame[rows]) <= self.clip.pace)
        return hidden

    def _append(self, end: int, start: int, confidence: float) -> None:
        name, rows = int(self.identity[end]), self.rows.pop(int(self.identity[start]))
        self.rows[name] = np.r_[self.rows[name], rows]
        self.identity[rows], self.confidence[start] = name, confidence


def _cheapest_matching(pairs: list[tuple[int, int, float]], unmatched: float) -> list[tuple[int, int, float]]:
    """Of (end, start, cost), with each end and start at most once, the cheapest first."""
    if not pairs:
        return []
    ends, starts, costs = map(np.array, zip(*pairs, strict=True))
    row, column = (np.unique(values, return_inverse=True)[1] for values in (ends, starts))
    each = np.arange(row.max() + 1)
    # Each end also has a start of its own, which stands for none. The weights must not be zero.
    weights = np.r_[costs, np.full(len(each), unmatched)] + 1 - min(costs.min(), unmatched)
    places = np.r_[row, each].astype(np.int32), np.r_[column, column.max() + 1 + each].astype(np.int32)
    partner = min_weight_full_bipartite_matching(csr_array((weights, places)))[1]
    return sorted(
        (pairs[index] for index in np.flatnonzero(partner[row] == column)), key=lambda pair: pair[2]
    )
