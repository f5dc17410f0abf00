"""The states of a scene: how it looks before and after a knock, or in each of its lights."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.detection.background.alignment import align
from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.grouping import SIDE, change_between, is_moved
from napari_gops.detection.background.light import fit_light, probes_of
from napari_gops.detection.background.model import NEIGHBOURS, BackgroundModel, distance
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.subtraction import (
    Subtracted,
    View,
    eight_bit,
    grey_of,
    level_in,
    relit,
    subtract,
    warped,
)
from napari_gops.motion.frames import fit_within

N_PROBES = 5000  # values; a wall that moves by a pixel or two changes dozens of them
OUTLIER = 20  # grey levels; a larger miss says no more about the state
RESTING = 0.1  # of a patch, the least that an object must cover for the patch to be its ghost
WHOLE = 20  # a boost of 1, as a byte; bytes multiply several times faster than floats
LARGEST = 0.3  # of the picture's long side; a longer patch is no resting object


class State(NamedTuple):
    model: BackgroundModel
    level: np.ndarray
    """The model's level of noise, under the `boost`."""
    has_landmarks: bool
    drifts: bool
    is_uneven: bool
    """Whether the light keeps changing from place to place."""
    boost: np.ndarray | None = None
    """(H, W) uint8: the factor that makes up for shade, times `WHOLE`."""
    floor: np.ndarray = AT_REST
    """(2, 3) to this state's model from the first one's, for the floor that the objects are on."""
    moved: np.ndarray | None = None
    """The corners of a polygon round all that has moved with it."""

    def with_boost(self, boost: np.ndarray) -> Self:
        coded = cv2.convertScaleAbs(boost, alpha=WHOLE)
        return self._replace(boost=coded, level=_boosted(self.model.level, coded))

    def brightened(self, seen: Subtracted, camera: np.ndarray) -> Subtracted:
        """As if nothing lay in shade."""
        if self.boost is None:
            return seen
        boost = warped(self.boost, camera, self.boost)
        picture = _boosted(seen.picture, cv2.merge([boost] * seen.picture.shape[2]))
        return seen._replace(picture=picture, residual=_boosted(seen.residual, boost))


def _boosted(picture: np.ndarray, boost: np.ndarray) -> np.ndarray:
    return cv2.multiply(picture, boost, scale=1 / WHOLE).reshape(picture.shape)


def likeliest_state(picture: np.ndarray, scenes: list[np.ndarray]) -> int:
    """Which of the (H, W, C) uint8 models a frame shows. It needs no other frame to tell."""
    if len(scenes) == 1:
        return 0
    count = N_PROBES / picture.shape[2]
    seen = probes_of(picture, count)
    misses = []
    for scene in scenes:
        light = fit_light(picture, scene)
        miss = np.abs(seen - light.gain * probes_of(scene, count) - light.offset)
        misses.append(np.minimum(miss, OUTLIER).mean())
    return int(np.argmin(misses))


def related(
    states: list[State], groups: np.ndarray, pictures: list[np.ndarray], cameras: list[np.ndarray]
) -> list[State]:
    """With their floors, and without objects that rest all through one state.

    `groups` has the state of each picture, in the order of time.
    """
    states = list(states)
    borders = [(row, row + 1) for row in np.flatnonzero(np.diff(groups)).tolist()]
    placed = {0}
    # Each state is placed from a neighbour in time, with which it has the most in common.
    for known, new in [*borders, *(border[::-1] for border in reversed(borders))] * 2:
        if groups[known] in placed and groups[new] not in placed:
            placed.add(groups[new])
            states[groups[new]] = _placed(states[groups[new]], states[groups[known]])
    for border in borders:
        for row, other in (border, border[::-1]):
            state = states[groups[row]]
            scene = eight_bit(state.model.picture)
            picture = warped(pictures[row], cameras[row], scene, inverse=True)
            # A model may only guess the ground under what never leaves, and a guess is not handed on.
            rows = np.flatnonzero(groups == groups[row])
            own = (warped(pictures[each], cameras[each], scene, inverse=True) for each in rows)
            nearest = np.min([distance(each, scene) for each in own], axis=0)
            picture = np.where((nearest < distance(picture, scene) // 2)[..., None], picture, scene)
            states[groups[other]] = _cleared(states[groups[other]], state, picture)
    return states


def under_objects(states: list[State], groups: np.ndarray, foregrounds: list[Foreground]) -> list[State]:
    """A piece of scenery that has moved is the floor only if most of the objects are on it."""
    states = list(states)
    for group, state in enumerate(states):
        if state.moved is not None:
            part = cv2.fillConvexPoly(np.zeros_like(state.level), state.moved, [1])
            runs = [foregrounds[row] for row in np.flatnonzero(groups == group)]
            inside = sum(own.length @ part[own.y, own.left].astype(int) for own in runs)
            if 2 * inside < sum(own.length.sum() for own in runs):
                states[group] = state._replace(floor=AT_REST)
    return states


def _placed(state: State, known: State) -> State:
    before, after = (eight_bit(each.model.picture) for each in (known, state))
    view = View(fit_within(after.shape[1::-1], SIDE), in_colour=True)
    changed = change_between(view.of(before), view.of(after)).mask
    alignment = align(grey_of(before), grey_of(after), changed)
    if not is_moved(alignment):
        return state._replace(floor=known.floor, moved=known.moved)
    hull = cv2.convexHull(cv2.findNonZero(changed)) * after.shape[1] / changed.shape[1]
    return state._replace(floor=_chained(alignment.transform, known.floor), moved=hull.astype(np.int32))


def _cleared(state: State, other: State, picture: np.ndarray) -> State:
    """The `other` state's model shows the ground under an object that rests from its `picture` on."""
    own = eight_bit(state.model.picture)
    across = _chained(state.floor, cv2.invertAffineTransform(other.floor))
    scene = eight_bit(other.model.picture)
    empty = subtract(warped(scene, across, own), own, AT_REST, is_uneven=True)
    full = relit(warped(picture, across, own), empty.light)
    level = level_in(cv2.add(state.model.level, state.model.level), empty.light, AT_REST)
    differs = cv2.morphologyEx((empty.residual > level).view(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS)
    count, patches, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(differs, NEIGHBOURS, iterations=2))
    is_object = (differs > 0) & (distance(full, own) < empty.residual // 2)
    rests = np.bincount(patches[is_object], minlength=count) > RESTING * stats[:, cv2.CC_STAT_AREA]
    rests &= stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) < LARGEST * max(own.shape)
    cleared = np.where(rests[patches.astype(np.intp)][..., None], empty.picture, state.model.picture)
    return state._replace(model=state.model._replace(picture=cleared))


def _chained(second: np.ndarray, first: np.ndarray) -> np.ndarray:
    return second if first is AT_REST else (second @ np.r_[first, [[0, 0, 1]]]).astype(np.float32)
