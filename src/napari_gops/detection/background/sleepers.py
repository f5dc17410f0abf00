"""Take the animals that never move, or hardly ever, out of the background model, so that they stand out.

An arena that shows fewer animals than it should is searched for a body like the other animals.
"""

from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.detection.background.bodies import Body, Look, elongation_of, find_bodies
from napari_gops.detection.background.foreground import measure_blobs
from napari_gops.detection.background.model import NEIGHBOURS, BackgroundModel
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.states import State
from napari_gops.detection.background.subtraction import eight_bit, grey_of, warped
from napari_gops.linking.counting import PLAIN_TRAVEL
from napari_gops.objects.layout import Layout

CLEAR = 3  # times the level of noise, which an animal's contrast reaches
LEAST_CONTRAST = 30  # grey levels, for a body that no moving animal vouches for; a wall's shade has less
SIZES = 0.02, 0.5  # the least and the most width of such a body, over that of its arena
FLICKER = 0.3  # of the contrast of the bodies at rest; what moves and has less is compression or a shadow
N_PROBED = 6  # arenas at most, in which that contrast is measured
ROAMING = 0.25  # of an arena's width; what goes so far has travelled, however small the arena
ALIKE = 2.2, 1.7, 1.8  # the greatest factors between two animals' areas, contrasts and elongations
AT_WALL = 1.4  # times as much may be lacking, as a logarithm, of a body that blends into its wall
REMNANT = 1.5  # times as unlike an animal may be what the model keeps of one that rests there at times
PIECE = 0.3  # of the usual animal's area and contrast, below which a blob is no animal
ADJOINING = 0.4  # of the usual animal's width, within which a blob's centre lies beside a body
FEW = 0.15  # the share of the samples that may disagree, as when a hand passes
N_VIEWS = 5  # samples, whose median gives the floor that an animal has left
MOST = 0.75  # of the arenas; if subtraction fills so many, no other method need be tried


class _Sleeper(NamedTuple):
    body: Body
    absences: np.ndarray
    """The samples that show the floor in its place. Empty unless it is often away."""


class _Blobs(NamedTuple):
    """What departs from the model in the samples."""

    sample: np.ndarray
    arena: np.ndarray
    position: np.ndarray
    looks: np.ndarray
    """(B, 3) the fields of a `Look`."""


def without_sleepers(
    states: list[State],
    groups: np.ndarray,
    pictures: list[np.ndarray],
    cameras: list[np.ndarray],
    foregrounds: list[Foreground],
    layout: Layout,
) -> tuple[list[State], bool]:
    """The states, and whether most arenas then show their animals. The `layout` is in the first picture."""
    for transform in (cameras[0], states[groups[0]].floor):
        layout = layout.moved(cv2.invertAffineTransform(transform))
    cleared = []
    is_filled = True
    for group, state in enumerate(states):
        arenas = layout.moved(state.floor)
        scene = eight_bit(state.model.picture)
        rows = np.flatnonzero(groups == group).tolist()
        seen = [(pictures[row], cameras[row], foregrounds[row]) for row in rows]
        level = float(np.median(state.model.level[::4, ::4]))
        sleepers, is_full = _Census(
            _blobs(seen, scene, arenas), len(rows), grey_of(scene), arenas, level
        ).sleepers()
        if sleepers:
            model = _painted_out(state.model, [body for body, _ in sleepers])
            for body, absences in sleepers:
                if len(absences):
                    views = [seen[sample][:2] for sample in absences[:N_VIEWS]]
                    _uncover(model.picture, state.model.picture, body, views)
            state = state._replace(model=model, level=model.level)
        cleared.append(state)
        is_filled &= is_full
    return cleared, is_filled


def _blobs(
    seen: list[tuple[np.ndarray, np.ndarray, Foreground]], scene: np.ndarray, layout: Layout
) -> _Blobs:
    """In the model's coordinates, from each sample's picture, camera and foreground."""
    parts = [(np.empty(0, int), np.empty((0, 2)), np.empty((0, 3)))]
    for sample, (picture, camera, runs) in enumerate(seen):
        if not runs.n_blobs:
            continue
        runs = runs._replace(frame=np.zeros_like(runs.frame), blob=runs.blob - runs.blob.min())
        placed = warped(scene, camera, picture)
        change = (runs.values_in([picture]).astype(int) - runs.values_in([placed])).mean(1)
        blobs = measure_blobs(sample, runs, np.abs(change).astype(np.uint8), None)
        sign = np.sign(np.bincount(np.repeat(runs.blob, runs.length), change))
        back = cv2.invertAffineTransform(camera)
        looks = np.c_[blobs.area, sign * blobs.score, elongation_of(blobs.covariance)]
        parts.append((blobs.frame, blobs.position @ back[:, :2].T + back[:, 2], looks))
    samples, position, looks = map(np.concatenate, zip(*parts, strict=True))
    arena, distance = layout.map.at(position)
    is_within = distance <= np.sqrt(looks[:, 0]) / 2
    return _Blobs(samples[is_within], arena[is_within], position[is_within], looks[is_within])


class _Census:
    """Counts each arena's animals in the samples, and looks for those that are missing."""

    def __init__(self, blobs: _Blobs, n_samples: int, grey: np.ndarray, layout: Layout, level: float) -> None:
        """`grey` is the model's picture, and `level` that of its noise."""
        self.blobs = _Blobs(*(column[np.abs(blobs.looks[:, 1]) > CLEAR * level] for column in blobs))
        self.n_samples = n_samples
        self.layout = layout
        self.count = layout.per_arena or 1
        self.bodies_in = cache(partial(find_bodies, grey, layout, least=CLEAR * level))

    def sleepers(self) -> tuple[list[_Sleeper], bool]:
        """Their bodies, and whether most arenas hold their animals with them."""
        movers, travellers = self._movers()
        usual = self._usual(movers, list(travellers.values()))
        if usual is None:
            return [], False
        counts = self._per_sample(self._held(usual))
        if self.layout.per_arena is None and np.median(counts) > 1:
            return [], False  # nothing says how many there should be
        is_haunted = np.mean(self._per_sample(self._are_reversed(usual)) > 0, axis=1) > FEW
        # What stirs on the spot may be only the ends of a body whose middle is in the model.
        found = [
            self._missing(arena, usual)
            if arena not in travellers or is_haunted[arena] or np.mean(own < self.count) > FEW
            else []
            for arena, own in enumerate(counts)
        ]
        totals = np.median(counts, axis=1) + list(map(len, found))
        return [body for own in found for body in own], bool(np.mean(totals >= self.count) >= MOST)

    def _movers(self) -> tuple[dict[int, Look], dict[int, Look]]:
        """The usual look of each arena's heaviest blob, and those looks where it travels."""
        sample, arena, position, looks = self.blobs
        order = np.lexsort((-looks[:, 0] * looks[:, 1] ** 2, sample, arena))
        heaviest = order[np.diff(arena[order] * self.n_samples + sample[order], prepend=-1) > 0]
        movers = {}
        travellers = {}
        for rows in np.split(heaviest, 1 + np.flatnonzero(np.diff(arena[heaviest]))):
            if len(rows) > FEW * self.n_samples:
                own = int(arena[rows[0]])
                movers[own] = look = _median(looks[rows])
                far = min(PLAIN_TRAVEL * np.sqrt(look.area), ROAMING * self.layout.widths[own])
                if np.ptp(position[rows], axis=0).max() > far:
                    travellers[own] = look
        return movers, travellers

    def _usual(self, movers: dict[int, Look], travellers: list[Look]) -> Look | None:
        """The look of the animals that travel or, if none does, of the heaviest thing in the usual arena."""
        arenas = range(len(self.layout.names))
        if travellers:
            some = self._heaviest(arenas[:: 1 + len(arenas) // N_PROBED], movers)
            least = FLICKER * np.median([abs(look.contrast) for look in some] or 0)
            if travellers := [look for look in travellers if abs(look.contrast) > least]:
                return _median(travellers)
        heaviest = sorted(self._heaviest(arenas, movers), key=lambda look: look.mass)
        if not heaviest or (self.layout.per_arena is None and len(heaviest) < max(MOST * len(arenas), 2)):
            return None
        return heaviest[len(heaviest) // 2]

    def _heaviest(self, arenas: range, movers: dict[int, Look]) -> list[Look]:
        """Of what moves or rests in each of these arenas, where there is anything."""
        heaviest = []
        for arena in arenas:
            low, high = np.square(np.multiply(SIZES, self.layout.widths[arena]))
            looks = [body.look for body in self.bodies_in(arena)]
            looks = [look for look in looks if low < look.area < high and abs(look.contrast) > LEAST_CONTRAST]
            looks += [movers[arena]] if arena in movers else []
            heaviest += sorted(looks, key=lambda look: look.mass)[-1:]
        return heaviest

    def _held(self, usual: Look) -> np.ndarray:
        """The animals in each blob."""
        area, contrast = self.blobs.looks[:, :2].T / np.array(usual)[:2, None]
        return np.rint(area).clip(min=1) * (area > PIECE) * (np.abs(contrast) > PIECE)

    def _are_reversed(self, usual: Look) -> np.ndarray:
        """Whether each blob is light while the animals are dark, or the reverse, as a ghost is."""
        return self.blobs.looks[:, 1] / usual.contrast < -PIECE

    def _per_sample(self, values: np.ndarray) -> np.ndarray:
        """(arenas, samples) the sums of a value for each blob."""
        sums = np.zeros((len(self.layout.names), self.n_samples))
        np.add.at(sums, (self.blobs.arena, self.blobs.sample), values)
        return sums

    def _missing(self, arena: int, usual: Look) -> list[_Sleeper]:
        """The bodies that leave a ghost at times, and the likeliest others that the arena has room for."""
        bodies = [body for body in self.bodies_in(arena) if _unlikeness(body, usual) <= REMNANT]
        bodies.sort(key=lambda body: _unlikeness(body, usual))
        (rows,) = np.nonzero(self.blobs.arena == arena)
        sample = self.blobs.sample[rows]
        # A blob on or beside a body is its ghost or its own end, and no other animal.
        are_near = [_are_beside(self.blobs.position[rows], body, usual) for body in bodies]
        is_ghost = np.any(are_near, axis=0) & self._are_reversed(usual)[rows]
        counts = np.bincount(sample, self._held(usual)[rows] * ~is_ghost, self.n_samples)
        found: list[_Sleeper] = []
        for body, is_near in zip(bodies, are_near, strict=True):
            is_there = np.bincount(sample[is_near], minlength=self.n_samples) == 0
            has_room = not is_there.any() or np.mean(counts[is_there] >= self.count) <= FEW
            absences = np.unique(sample[is_near & is_ghost])
            is_left = len(absences) > FEW * self.n_samples
            if is_left or (has_room and len(found) < self.count and _unlikeness(body, usual) <= 1):
                found.append(_Sleeper(body, absences if is_left else absences[:0]))
                counts = counts + is_there
        return found


def _are_beside(points: np.ndarray, body: Body, usual: Look) -> np.ndarray:
    x, y = (np.rint(points).astype(int) - (body.crop[1].start, body.crop[0].start)).T
    is_near = (x >= 0) & (y >= 0) & (x < body.mask.shape[1]) & (y < body.mask.shape[0])
    reach = round(ADJOINING * np.sqrt(usual.area))
    around = cv2.dilate(body.mask.view(np.uint8), NEIGHBOURS, iterations=reach)
    is_near[is_near] = around[y[is_near], x[is_near]] > 0
    return is_near


def _median(looks: list[Look] | np.ndarray) -> Look:
    return Look(*np.quantile(looks, 0.5, axis=0, method="lower"))


def _unlikeness(body: Body, usual: Look) -> float:
    """Above 1 for what is no such animal."""
    ratios = np.divide(body.look, usual)
    if ratios[1] <= 0:
        return np.inf
    errors = np.log(ratios) / np.log(ALIKE)
    return float(np.abs(np.where(body.is_at_wall & (errors < 0), errors / AT_WALL, errors)).max())


def _painted_out(model: BackgroundModel, bodies: list[Body]) -> BackgroundModel:
    """With the floor, and its level of noise, where the bodies and their blurred rims were."""
    picture = model.picture.copy()
    level = model.level.copy()
    usual_level = np.median(level)
    for look, crop, mask, relief, _ in bodies:
        covered = cv2.dilate(mask.view(np.uint8), NEIGHBOURS, iterations=3) > 0
        rim = (cv2.dilate(covered.view(np.uint8), NEIGHBOURS) > 0) & ~covered
        # A coloured body stands out more in some channels than its grey does.
        step = np.median(picture[crop][rim], axis=0) - np.median(picture[crop][mask], axis=0)
        grey_step = abs(float(grey_of(step[None, None])[0, 0]))
        change = step / grey_step if grey_step > LEAST_CONTRAST else -np.sign(look.contrast)
        picture[crop][covered] += relief[covered][:, None] * change
        level[crop][covered] = usual_level
    return model._replace(picture=picture.clip(0, 255), level=level)


def _uncover(
    painted: np.ndarray, before: np.ndarray, body: Body, views: list[tuple[np.ndarray, np.ndarray]]
) -> None:
    """In place, put the true floor wherever some pictures, with their cameras, show that the body has left.

    The model had the body `before` it was `painted` out. The paint stays where it never leaves.
    """
    model = before[body.crop]
    floor = np.median([warped(*view, view[0], inverse=True)[body.crop] for view in views], axis=0)
    floor -= np.median(floor - model, axis=(0, 1))
    reach = round(np.sqrt(body.look.area))  # the model may have kept only part of the animal
    is_near = cv2.dilate(body.mask.view(np.uint8), NEIGHBOURS, iterations=reach) > 0
    is_left = is_near & ((model - floor).mean(2) / body.look.contrast > PIECE)
    painted[body.crop][is_left] = floor[is_left].clip(0, 255)
