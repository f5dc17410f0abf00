"""Settle identities with the whole clip in view: join the pieces of a track, and undo swaps at contacts.

Both weigh the same evidence, an object's appearance and its course, on scales that are learned from the
stretches in which objects are alone.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_gops.linking.appearance import Examples
from napari_gops.linking.divisions import divide, divide_across_misses
from napari_gops.linking.gaps import Ends, close_gaps
from napari_gops.linking.hiding import Doors, may_be_enclosed
from napari_gops.linking.learning import (
    CourseErrors,
    course_errors,
    descriptors_of,
    stretches_of,
    sure_pieces,
)
from napari_gops.linking.matching import N_CANDIDATES
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.linking.paths import Paths
from napari_gops.linking.scenery import rests
from napari_gops.linking.tracklets import RECENT
from napari_gops.linking.tracks import PIECES_APART, Tracks
from napari_gops.objects.outlines import keys_of
from napari_gops.progress import Progress

SOUGHT = 50  # times the frames alone that are wanted, the stretch of a track that is searched for them
SURPLUS = 1000  # the cost of a track more than the count; no evidence outweighs it
N_SWEEPS = 3  # over the contacts, since undoing one swap changes the appearances round the next
LOOKALIKE = 4  # the most log-odds that a like appearance gives, since a newcomer may look the same
SURE = 6  # log-odds; the terms are not independent, so this much counts as only three in four


class _Side(NamedTuple):
    """An object when it was last alone before some frame, or first alone after it."""

    frame: int
    position: np.ndarray
    velocity: np.ndarray
    summary: np.ndarray
    """Of its appearance."""
    weight: float
    """From 0 to 1, by the number of frames that the summary rests on."""


def reidentify(
    tracks: Tracks, parameters: LinkingParameters, n_objects: int | None, progress: Progress
) -> None:
    """Change the tracks in place."""
    descriptors = descriptors_of(tracks.evidence.detections, tracks.scales)
    tracklet = tracks.evidence.tracklets.of_detection[tracks.detection]
    examples = Examples(descriptors, stretches_of(tracks, tracklet))
    reidentifier = Reidentifier(tracks, parameters, examples, course_errors(tracks))
    if not tracks.traits.is_exact:
        tracks.hand_over()
    divide(tracks)
    if parameters.division_cost is not None and parameters.trusts_links:
        divide_across_misses(tracks)
    reidentifier.close_gaps(n_objects)
    reidentifier.undo_swaps(progress)
    if not parameters.trusts_links:
        examples = Examples(descriptors, stretches_of(tracks, sure_pieces(tracks)))
        reidentifier = Reidentifier(tracks, parameters, examples, course_errors(tracks))
        reidentifier.undo_swaps(progress)
        reidentifier.join(n_objects)


class Reidentifier:
    def __init__(
        self, tracks: Paths, parameters: LinkingParameters, examples: Examples, errors: CourseErrors
    ) -> None:
        self.tracks = tracks
        self.parameters = parameters
        self.scales = tracks.scales
        self.appearance = parameters.learn_appearance(examples)
        self._lags, self._variances = errors

    def close_gaps(self, count: int | None) -> None:
        """Join the tracks: first through the doors, if the animals are enclosed, and then in the open."""
        tracks = self.tracks
        if may_be_enclosed(tracks, count):
            doors = Doors(tracks)
            tracks.is_enclosed = doors.explain_all()
            if tracks.is_enclosed:
                doors.cut_gaps()
                self.join(count, doors)
        self.join(count)

    def join(self, count: int | None, doors: Doors | None = None) -> None:
        """Join tracks that end to later ones: where that is likely, or until there are `count` tracks.

        With `doors`, all that those connect are joined, and no others.
        """
        tracks = self.tracks
        first, last = tracks.ends()
        first = np.setdiff1d(first[tracks.frame[first] > self.scales.span.start], tracks.divisions[:, 1:])
        last = np.setdiff1d(last[tracks.frame[last] < self.scales.span.stop - 1], tracks.divisions[:, 0])
        if not (len(first) and len(last)):
            return
        ends, starts = (
            Ends(tracks.frame[rows], tracks.position[rows], 0 * tracks.position[rows], tracks.width[rows])
            for rows in (last, first)
        )
        befores = _stacked([self._side(tracks.rows[name][::-1]) for name in tracks.identity[last].tolist()])
        afters = _stacked([self._side(tracks.rows[name]) for name in tracks.identity[first].tolist()])
        prior = self.parameters.rejoining
        if not tracks.traits.merges:  # the more that appear in the open, the less one such says
            prior -= np.log(np.sum(~tracks.at_edge[first]) + 1)
        surplus = 0 if count is None and doors is None else SURPLUS
        # Where there are no newcomers, the edge says nothing, and the best likeness decides.
        leaving, least = (self.parameters.leaving, -LOOKALIKE) if doors is None else (0, -np.inf)
        is_mark = np.zeros(len(tracks.frame), bool)
        if surplus and not tracks.traits.sees_resting:
            for name, rows in tracks.rows.items():
                is_mark[rows] = tracks.duration(rows) > self.scales.crossing_time and rests(tracks, name)

        def costs_of(source: np.ndarray, target: np.ndarray) -> np.ndarray:
            lag = (starts.frame[target] - ends.frame[source]) / self.scales.crossing_time
            apart = (
                np.linalg.norm(starts.position[target] - ends.position[source], axis=1) / ends.width[source]
            )
            n_edges = np.add(tracks.at_edge[first[target]], tracks.at_edge[last[source]], dtype=int)
            unlike = self._costs([side[source] for side in befores], [side[target] for side in afters], least)
            costs = unlike / 2 + np.log1p(lag) + np.log1p(apart**2) + leaving * n_edges - prior - surplus
            # What never moves is an animal only where one came to rest.
            is_barred = (is_mark[last[source]] | is_mark[first[target]]) & (apart > PIECES_APART)
            if doors is not None:
                is_barred |= ~doors.connect(last[source], first[target])
            return np.where(is_barred, 1, costs)

        joins = close_gaps(ends, starts, len(self.scales.span), costs_of, N_CANDIDATES + (count or 0))
        n_joins = None if count is None else max(len(tracks.rows) - count, 0)
        is_sole = doors is not None and tracks.n_present(list(tracks.rows.values())).max() == 1
        for end, start, cost in islice(zip(*joins, strict=True), n_joins):
            tracks.append(last[end], first[start], 1 if is_sole else np.tanh(max(-cost - surplus, 0) / SURE))

    def undo_swaps(self, progress: Progress) -> None:
        contacts = self._closest_approaches()
        changed = set(self.tracks.rows)
        for _ in range(N_SWEEPS):
            stale = changed
            changed = set()
            for done, (one, other, distance) in enumerate(contacts):
                progress.report("Checking contacts", done, len(contacts))
                names = set(self.tracks.identity[[one, other]].tolist())
                if (names & stale or names & changed) and self._settle(one, other, distance):
                    changed |= names

    def _side(self, rows: np.ndarray) -> _Side:
        """From some rows of a track, the nearest to the moment first."""
        tracks = self.tracks
        memory = int(self.parameters.memory * self.scales.crossing_time)
        (places,) = tracks.is_alone[rows[: SOUGHT * memory]].nonzero()
        alone = tracks.first_frames(rows[places[:memory]], memory)
        alone = alone.repeat(np.minimum(tracks.n_frames[alone], int(self.scales.crossing_time)))
        recent = rows[places[0] if len(places) else 0 :][: RECENT + 1]
        elapsed = tracks.frame[recent[-1]] - tracks.frame[recent[0]]
        return _Side(
            int(tracks.frame[recent[0]]),
            tracks.position[recent[0]],
            (tracks.position[recent[-1]] - tracks.position[recent[0]]) / (elapsed or 1),
            self.appearance.summary(tracks.detection[alone if len(alone) else rows[:1]]),
            len(alone) / (len(alone) + self.scales.crossing_time),
        )

    def _costs(
        self, befores: list[np.ndarray], afters: list[np.ndarray], least: float = -np.inf
    ) -> np.ndarray:
        """For each pair of stacked sides, the log-odds against one object being both."""
        began, start, velocity, summary, weight = befores
        ended, end, later_velocity, later_summary, later_weight = afters
        lag = ended - began
        variances = np.array([np.interp(lag, self._lags, variance) for variance in self._variances.T])
        variances[0] *= np.maximum(lag / self._lags[-1], 1)
        errors = end - start - (velocity + later_velocity) / 2 * lag[:, None], later_velocity - velocity
        course = 2 * np.log1p(np.square(errors).sum(2) / self.scales.sizes.width**2 / variances).sum(0)
        unlike = self.appearance.costs(summary, later_summary) * np.minimum(weight, later_weight)
        return course + np.maximum(self.parameters.appearance_weight * unlike, least)

    def _closest_approaches(self) -> list[tuple[int, int, float]]:
        """Pairs of rows, and their distance in body widths, the closest first."""
        tracks = self.tracks
        # Where objects that touch stay two detections, the assignment has already told them apart.
        (rows,) = np.nonzero(~tracks.is_alone | (not self.parameters.trusts_links))
        reach = 2 * self.parameters.contact_distance * tracks.width.max()
        tree = KDTree(np.c_[tracks.position[rows], tracks.frame[rows] * 2.0 * reach])
        one, other = rows[tree.query_pairs(reach, output_type="ndarray").T]
        away = tracks.position[one] - tracks.position[other]
        if not self.parameters.turns:
            away *= (self.scales.sizes.variances[0] / self.scales.sizes.variances[1]) ** np.array(
                [-0.25, 0.25]
            )
        distance = np.linalg.norm(away, axis=1) / np.maximum(tracks.width[one], tracks.width[other])
        # Long bodies touch while their centres are far apart, and then their places are only fitted.
        distance[tracks.detection[one] == tracks.detection[other]] /= 2
        pair = keys_of(*np.sort([tracks.identity[one], tracks.identity[other]], axis=0))
        order = np.lexsort((tracks.frame[one], pair))
        order = order[distance[order] < self.parameters.contact_distance]
        # One for each stretch in which the two stay close.
        pauses = np.diff(tracks.frame[one][order], prepend=0) > self.scales.crossing_time
        stretch = np.cumsum((np.diff(pair[order], prepend=-1) != 0) | pauses)
        closest = np.lexsort((distance[order], stretch))
        chosen = order[closest[np.unique(stretch[closest], return_index=True)[1]]]
        chosen = chosen[np.argsort(distance[chosen])]
        return list(zip(one[chosen].tolist(), other[chosen].tolist(), distance[chosen].tolist(), strict=True))

    def _settle(self, one: int, other: int, distance: float) -> bool:
        """Exchange the two tracks after these rows if that is likelier. Returns whether it was."""
        tracks = self.tracks
        names = tracks.identity[[one, other]].tolist()
        if not all(name in tracks.rows for name in names):
            return False
        a, a_on = tracks.split_at(names[0], tracks.frame[one] + 1)
        b, b_on = tracks.split_at(names[1], tracks.frame[other] + 1)
        if not (len(a_on) and len(b_on)):
            return False
        before = self._side(a[::-1]), self._side(b[::-1])
        after = self._side(a_on), self._side(b_on)
        kept, swapped = self._costs(_stacked(before * 2), _stacked(after + after[::-1])).reshape(2, 2).sum(1)
        # The follower's own answer is the one in which each track goes on from where it is.
        steps = np.square(tracks.position[[a_on[0], b_on[0]]] - tracks.position[[one, other]][:, None]).sum(2)
        follows = np.sign(steps.sum() - 2 * steps.trace())
        margin = swapped - kept + follows * self.parameters.trust * distance**2
        tracks.confidence[[one, other]] = np.tanh(abs(margin) / SURE)
        if margin >= 0:
            return False
        tracks.rows[names[0]] = np.r_[a, b_on]
        tracks.rows[names[1]] = np.r_[b, a_on]
        tracks.identity[b_on], tracks.identity[a_on] = names
        return True


def _stacked(sides: Sequence[_Side]) -> list[np.ndarray]:
    return list(map(np.array, zip(*sides, strict=True)))
