"""Identities against the truth: IDF1 (Ristani et al., 2016), and a proofreader who knows the answer."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

import napari_gops as gops
from napari_gops.motion.synthetic import Recording
from napari_gops.objects.outlines import Outlines

WATCHED = 15  # frames with a hit, on either side of a doubt, that the proofreader looks at
NOBODY = -1


class Places(NamedTuple):
    frame: np.ndarray
    name: np.ndarray
    position: np.ndarray

    @classmethod
    def of(cls, found: gops.MotionResult | Outlines) -> Self:
        if isinstance(found, Outlines):
            return cls(found.frame, found.motion, found.position)
        table = found.measure().columns
        position = np.c_[table["x"], table["y"]]
        placed = (table["motion"] > 1) & np.isfinite(position[:, 0])
        return cls(table["frame"][placed], table["motion"][placed], position[placed])


class Truth(NamedTuple):
    places: Places
    half_axes: np.ndarray
    """Of the upright ellipse round each place, inside which a position is a hit."""
    complete: np.ndarray
    """For each frame, whether all its objects are labelled."""

    @classmethod
    def of(cls, recording: Recording) -> Self:
        centre, _, radii = recording.poses
        frame, name = np.nonzero(np.isfinite(centre[..., 0]))
        reach = radii[frame, name].max(1, keepdims=True).repeat(2, 1)
        return cls(Places(frame, name, centre[frame, name]), reach, np.ones(len(centre), bool))

    def mirrored(self, width: int) -> Self:
        position = self.places.position * (-1, 1) + (width - 1, 0)
        return self._replace(places=self.places._replace(position=position))

    def backwards(self) -> Self:
        frame = len(self.complete) - 1 - self.places.frame
        return self._replace(places=self.places._replace(frame=frame), complete=self.complete[::-1])

    def travels(self) -> np.ndarray:
        """For each row, whether its object ever moves by a half-axis. Others count neither way."""
        travels = np.zeros(len(self.half_axes), bool)
        for name in np.unique(self.places.name):
            own = self.places.name == name
            moved = np.linalg.norm(np.ptp(self.places.position[own], axis=0))
            travels[own] = moved >= np.median(self.half_axes[own, 0])
        return travels

    def distances(self, found: Places) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each complete frame, the true rows, the found rows, and how many half-axes lie between them."""
        for frame in np.flatnonzero(self.complete):
            true, given = np.flatnonzero(self.places.frame == frame), np.flatnonzero(found.frame == frame)
            offsets = found.position[given] - self.places.position[true, None]
            yield true, given, np.linalg.norm(offsets / self.half_axes[true, None], axis=2)

    def under(self, found: Places) -> np.ndarray:
        """The true row that each found row hits, one to one, or `NOBODY`."""
        hit = np.full(len(found.frame), NOBODY)
        for true, given, distance in self.distances(found):
            rows, columns = linear_sum_assignment(np.where(distance > 1, distance.size, distance))
            inside = distance[rows, columns] <= 1
            hit[given[columns[inside]]] = true[rows[inside]]
        return hit

    def scores(self, found: Places) -> tuple[float, float]:
        """IDF1, and the F1 of the positions whatever their names."""
        owed, hit = self.travels() & self.complete[self.places.frame], self.under(found)
        counted = self.complete[found.frame] & ((hit == NOBODY) | owed[hit])
        shared = np.zeros((self.places.name.max() + 1, found.name.max(initial=0) + 1))
        for true, given, distance in self.distances(found):
            inside = (distance <= 1) & owed[true, None] & counted[given]
            shared[np.ix_(self.places.name[true], found.name[given])] += inside
        mean_size = (owed.sum() + counted.sum()) / 2
        right = shared[linear_sum_assignment(shared, maximize=True)].sum()
        return float(right / mean_size), float(np.sum(counted & (hit != NOBODY)) / mean_size)


def proofread(result: gops.MotionResult, truth: Truth, n_doubts: int) -> gops.MotionResult:
    """Go to the worst doubt not yet seen, and mend what the frames round it show, so many times."""
    seen: set[tuple[int, str]] = set()
    for _ in range(n_doubts):
        doubt = next((doubt for doubt in result.doubts() if doubt[:2] not in seen), None)
        if doubt is None:
            break
        seen.add(doubt[:2])
        for motion in doubt.motions:
            if motion in result.motions:
                result = _mended(result, truth, motion, doubt.frame + (doubt.kind == "vanishes"))
    return result


def _mended(result: gops.MotionResult, truth: Truth, motion: int, frame: int) -> gops.MotionResult:
    found = Places.of(result)
    hit = truth.under(found)
    true_name = np.where(hit == NOBODY, NOBODY, truth.places.name[hit])

    def usual(names: np.ndarray, rows: np.ndarray, after: bool) -> int:
        rows = np.flatnonzero(rows & (hit != NOBODY) & ((found.frame >= frame) == after))
        nearest = rows[np.argsort(np.abs(found.frame[rows] - frame), kind="stable")[:WATCHED]]
        return int(np.bincount(names[nearest]).argmax()) if len(nearest) else NOBODY

    own = found.name == motion
    was, becomes = (usual(true_name, own, after) for after in (False, True))
    if was == becomes:
        is_false = was == NOBODY and truth.complete[found.frame[own]].any()
        return result.remove(motion) if is_false else result
    # Who carries on the object that this one was, or else who carried the object that it becomes.
    other = usual(found.name, true_name == (becomes if was == NOBODY else was), after=was != NOBODY)
    if other not in (NOBODY, motion):
        return result.swap(motion, other, frame)
    return result if NOBODY in (was, becomes) else result.cut(motion, frame)[0]
