"""Choose, among a picture's patches, the set that are its arenas: alike, large, and round what moves."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely

from napari_gops.detection.arenas.lattice import completed
from napari_gops.detection.arenas.movement import Movement
from napari_gops.detection.arenas.patches import Patch, find_patches
from napari_gops.detection.arenas.shapes import is_regular, traced
from napari_gops.progress import Progress

BLUR = 1.0  # pixels, as a Gaussian's σ
FARTHEST_KNOCK = 0.15  # of the picture's short side
KNOCKED = 0.6  # the most of two frames' difference that is left once a true shift is undone
ALIKE = 1.2  # the greatest ratio between the sides of two arenas of one set
FIELD = 0.02  # of the picture; an arena so large may have any shape, and need not lie on a lattice
LEAST_COVER = 0.04  # of the picture, for all arenas together
PLATE = 0.15  # of the picture; a lattice that covers so much is one of arenas, whatever moves beside it
CENTRAL = 0.15  # of the picture's sides, within which the middle of what it was aimed at lies
PACKED = 0.2  # the least share of their common hull that small arenas fill; specks and animals fill less
ARMS = 0.7  # the most of its hull that a maze fills; a floor that fills more has few corners
MISSES = 0.05, 0.012  # of a maze's width, by which a coarse polygon and a close one may miss its outline
RAGGED = 1.6  # the most corners of the close one for each of the coarse one's
MOST_CORNERS = {True: 40, False: 10}  # with arms and without; a maze of eight arms has 32
HELD = 0.6  # of what moves, the least that lies in the arenas
AS_MUCH = 0.85  # of what the best set holds; a set with less leaves animals out
FLOOR = 0.5, 0.35  # the least shares of a wall's area and of its edge's strength, for the floor within it


class _Set(NamedTuple):
    members: list[Patch]
    area: float
    held: float
    """The share of all that moves which lies in them. 1 if nothing moves."""

    @property
    def strength(self) -> float:
        return float(np.median([member.strength for member in self.members]))


def find_floors(samples: np.ndarray, n_arenas: int | None, progress: Progress) -> list[np.ndarray]:
    """The polygons in (F, H, W) grey frames. Their number is `n_arenas` if any set of patches has that."""
    samples = np.array([_in_register(sample, samples[0]) for sample in samples])
    median = np.median(samples, axis=0).astype(np.float32)
    grey = cv2.GaussianBlur(median, (0, 0), BLUR)
    movement = Movement.of(samples, median)
    sets = _sets(find_patches(grey, progress), movement)
    most = max((each.held for each in sets), default=0)
    # Many wells outrank the one plate that holds them.
    sets.sort(key=lambda each: (each.held < AS_MUCH * most, -each.area * np.sqrt(len(each.members))))
    best: list[np.ndarray] = []
    for each in sets:
        progress.check()
        polygons = _polygons(_innermost(each, sets), sets, grey, n_arenas)
        if polygons and n_arenas in (None, len(polygons)):
            return polygons
        best = best or polygons
    return best


def _in_register(sample: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Arenas are given as they lie before any knock."""
    reach = int(FARTHEST_KNOCK * min(first.shape))
    middle = first[reach : first.shape[0] - reach, reach : first.shape[1] - reach]
    shift = np.subtract(cv2.minMaxLoc(cv2.matchTemplate(sample, middle, cv2.TM_CCOEFF_NORMED))[3], reach)
    if not shift.any():
        return sample
    back = np.c_[np.eye(2), np.negative(shift)]
    moved = cv2.warpAffine(sample, back, first.shape[::-1], first.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    return moved if cv2.norm(moved, first) < KNOCKED * cv2.norm(sample, first) else sample


def _sets(patches: list[Patch], movement: Movement) -> list[_Set]:
    """Each patch that may be an arena, with those like it."""
    patches = [patch for patch in patches if _may_be_arena(patch, movement.amount.size)]
    looks = np.log([(*patch.sides, np.sqrt(patch.area)) for patch in patches]).reshape(-1, 3)
    signs = np.array([patch.sign for patch in patches])
    is_used = np.zeros(len(patches), bool)
    sets = []
    for seed in range(len(patches)):
        if is_used[seed]:
            continue
        unlike = np.abs(looks - looks[seed]).max(1)
        (alike,) = np.nonzero((unlike < np.log(ALIKE)) & (signs == signs[seed]))
        is_used[alike[unlike[alike] < np.log(ALIKE) / 3]] = True
        covered = np.zeros(movement.amount.shape, np.int32)
        members = []
        for patch in (patches[index] for index in alike[np.argsort(unlike[alike], kind="stable")]):
            if np.mean(covered[patch.outline[:, 1], patch.outline[:, 0]] > 0) < 1 - HELD:
                x, y = patch.centre.astype(int)
                if not covered[y, x]:
                    members.append(patch)
                    cv2.fillPoly(covered, [_rough(patch)], [len(members)])
        area = sum(member.area for member in members)
        if area >= LEAST_COVER * covered.size and not movement.crosses(covered, area / len(members)):
            sets.append(_Set(members, area, movement.share_in(covered > 0)))
    return sets


def _may_be_arena(patch: Patch, picture_area: int) -> bool:
    if patch.area < FIELD * picture_area:
        return patch.is_convex
    if patch.is_convex or patch.is_cut:
        return patch.is_convex
    # A maze has a few straight sides. A clump of cells or a patch of shade gains corners at a closer look.
    width = np.sqrt(patch.area)
    coarse, close = (len(cv2.approxPolyDP(patch.outline, max(width * miss, 2), True)) for miss in MISSES)
    has_arms = patch.area < ARMS * cv2.contourArea(cv2.convexHull(patch.outline))
    return close <= min(RAGGED * coarse, MOST_CORNERS[has_arms])


def _rough(patch: Patch) -> np.ndarray:
    return cv2.convexHull(patch.outline)[:, 0] if patch.is_convex else patch.outline


def _innermost(outer: _Set, sets: list[_Set]) -> _Set:
    """A wall has an outer edge as well, and the floor lies within that."""
    for inner in sorted(sets, key=lambda each: each.area):
        ratio = inner.members[0].area / outer.members[0].area
        if (
            FLOOR[0] < ratio < 1
            and len(inner.members) >= AS_MUCH * len(outer.members)
            and inner.strength > FLOOR[1] * outer.strength
            and inner.held >= AS_MUCH * outer.held
            and _is_concentric(inner.members[0], outer.members)
        ):
            return inner
    return outer


def _is_concentric(patch: Patch, walls: list[Patch]) -> bool:
    """One half of a box, or a well less its shadow, shares part of the wall's edge."""
    wall = min(walls, key=lambda wall: float(np.linalg.norm(wall.centre - patch.centre)))
    gaps = [cv2.pointPolygonTest(_rough(wall), point, True) for point in patch.outline[::8].tolist()]
    return bool(np.quantile(gaps, 1 - AS_MUCH) > 2 * BLUR)


def _polygons(chosen: _Set, sets: list[_Set], grey: np.ndarray, n_arenas: int | None) -> list[np.ndarray]:
    """None at all if the set is no arenas after all."""
    members = chosen.members
    are_fields = chosen.area / len(members) >= FIELD * grey.size
    hull = cv2.convexHull(np.concatenate([member.outline for member in members]))
    if not are_fields and chosen.area < PACKED * cv2.contourArea(hull):
        return []
    polygons = [traced(grey, _rough(member)) for member in members]
    # The sky and a road are cut by the picture's edge too, but are neither square nor round.
    if all(member.is_cut for member in members) and not is_regular(polygons[0]):
        return []
    lattice = completed(grey, polygons, n_arenas)
    if lattice is not None:
        return lattice if chosen.held >= HELD or chosen.area >= PLATE * grey.size else []
    held = chosen.held
    if are_fields:  # fields of another size count if something moves in them too
        for other in sets:
            is_field = other.area / len(other.members) >= FIELD * grey.size
            if is_field and 1 - AS_MUCH < other.held < 1 and _are_apart(polygons, other.members):
                polygons += [traced(grey, _rough(member)) for member in _innermost(other, sets).members]
                held += other.held
    # Small patches on no lattice may be cells, which stir only at their edges.
    is_sure = are_fields or chosen.area >= PLATE * grey.size
    return polygons if is_sure and (held >= HELD or _is_the_subject(chosen, polygons, grey.shape)) else []


def _is_the_subject(chosen: _Set, polygons: list[np.ndarray], shape: tuple[int, ...]) -> bool:
    """Large round or square floors in the middle of the picture are arenas, whoever walks beside them."""
    middle = np.mean([member.centre for member in chosen.members], axis=0) / shape[::-1]
    return bool(
        chosen.area >= PLATE * np.prod(shape)
        and np.abs(middle - 0.5).max() < CENTRAL
        and not any(member.is_cut for member in chosen.members)
        and all(map(is_regular, polygons))
    )


def _are_apart(polygons: list[np.ndarray], patches: list[Patch]) -> bool:
    """Whether a wall lies between them. The two halves of a light and dark box have none."""
    own = shapely.MultiPolygon([shapely.Polygon(polygon) for polygon in polygons])
    return all(own.distance(shapely.Polygon(_rough(patch))) > 3 * BLUR for patch in patches)
