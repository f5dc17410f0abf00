"""The moments at which an identity may have gone wrong, for a person to check."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_gops.linking.common_drift import QUORUM
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines, Repair
from napari_gops.objects.table import Objects

SURE = 0.95  # a row with more confidence than this raises no doubt
JUMP = 1.0  # body sizes; a step that differs from the one before by more is a jump


Kind = Literal["contact", "gap", "jump", "appears", "vanishes", "division", "missed", "fused", "split"]
REPAIRS: dict[int, Kind] = {Repair.MISSED: "missed", Repair.FUSED: "fused", Repair.SPLIT: "split"}


class Doubt(NamedTuple):
    frame: int
    kind: Kind
    motions: tuple[int, ...]
    severity: float
    """From 0 to 1."""


def find_doubts(
    objects: Objects,
    outlines: Outlines,
    parents: Mapping[int, int],
    size: tuple[int, ...] | None,
    frames: tuple[int, int],
) -> list[Doubt]:
    """Worst first. Objects come and go without a doubt at the edge of a picture of this `size`, and in the
    first and the last of the `frames`.
    """
    seen = objects.select((objects.motion > BACKGROUND) & ~objects.inferred)
    if not len(seen):
        return []
    body = np.sqrt((seen.box[:, 2:] - seen.box[:, :2]).prod(1)).clip(min=1)
    mothers = set(parents.values())
    found = [*_repairs(outlines), *_divisions(seen, parents)]
    # What is listed as a repair or a division is not listed again as a contact.
    repaired = outlines.keys()[outlines.repair != Repair.NONE]
    is_listed = np.isin(seen.keys(), np.r_[repaired, repaired + 1])
    is_listed |= (np.diff(seen.motion, prepend=0) != 0) & np.isin(seen.motion, list(parents))
    found += [*_contacts(seen, body, (seen.confidence < SURE) & ~is_listed), *_breaks(seen, body)]
    # An object neither appears nor vanishes where it divides, or where it is hidden.
    hidden = set(objects.keys()[objects.inferred].tolist())
    for doubt in _ends(seen, body, frames, size):
        (motion,) = doubt.motions
        beyond, kin = (doubt.frame - 1, parents) if doubt.kind == "appears" else (doubt.frame + 1, mothers)
        if motion not in kin and (motion << 32 | beyond) not in hidden:
            found.append(doubt)
    worst: dict[tuple[int, frozenset[int]], Doubt] = {}
    for doubt in sorted(found, key=lambda doubt: (-doubt.severity, doubt.frame)):
        worst.setdefault((doubt.frame, frozenset(doubt.motions)), doubt)
    return list(worst.values())


def _repairs(outlines: Outlines) -> Iterator[Doubt]:
    """The first frame of each stretch in which a fault of the labels was bridged."""
    keys = outlines.keys()
    fusion = outlines.fusions()
    is_open = (outlines.confidence < SURE) & (outlines.motion > BACKGROUND)
    for repair, kind in REPAIRS.items():
        is_bridged = fusion >= 0 if repair == Repair.FUSED else outlines.repair == repair
        (rows,) = np.nonzero(is_bridged & is_open)
        groups: defaultdict[int, list[int]] = defaultdict(list)
        for row in rows[~np.isin(keys[rows] - 1, keys[is_bridged])].tolist():
            groups[fusion[row] if repair == Repair.FUSED else row].append(row)
        for own in groups.values():
            severity = 1 - float(outlines.confidence[own].min())
            yield Doubt(
                int(outlines.frame[own[0]]), kind, tuple(np.unique(outlines.motion[own]).tolist()), severity
            )


def _divisions(seen: Objects, parents: Mapping[int, int]) -> Iterator[Doubt]:
    """A mother and her daughters, at the first frame of the daughter that is least sure."""
    daughters = defaultdict(list)
    for child, parent in sorted(parents.items()):
        daughters[parent].append(child)
    for mother, children in daughters.items():
        firsts = np.searchsorted(seen.motion, children).clip(max=len(seen) - 1)
        row = firsts[seen.confidence[firsts].argmin()]
        if seen.confidence[row] < SURE:
            yield Doubt(
                int(seen.frame[row]), "division", (mother, *children), float(1 - seen.confidence[row])
            )


def _contacts(seen: Objects, body: np.ndarray, is_unsure: np.ndarray) -> Iterator[Doubt]:
    """The least sure frame of each unsure stretch, with the object that is nearest then."""
    unsure = np.flatnonzero(is_unsure)
    if not len(unsure):
        return
    stretches = np.split(unsure, np.flatnonzero(np.diff(seen.keys()[unsure]) != 1) + 1)
    rows = np.array([stretch[seen.confidence[stretch].argmin()] for stretch in stretches])
    # Frames lie so far apart along a third axis that only objects of the same frame are neighbours.
    reach = 2 * body.max()
    (then,) = np.nonzero(np.isin(seen.frame, seen.frame[rows]))
    places = np.c_[seen.position[then], seen.frame[then] * 2.0 * reach]
    distances, nearest = KDTree(places).query(
        places[then.searchsorted(rows)], [2], distance_upper_bound=reach
    )
    for row, distance, other in zip(rows, distances[:, 0], nearest[:, 0], strict=True):
        touching = distance < 2 * body[row]
        motions = seen.motion[[row, then[other]] if touching else [row]]
        follows_gap = row > 0 and seen.frame[row] - seen.frame[row - 1] > 1
        kind: Kind = "gap" if follows_gap else "contact" if touching else "jump"
        yield Doubt(int(seen.frame[row]), kind, tuple(motions.tolist()), float(1 - seen.confidence[row]))


def _breaks(seen: Objects, body: np.ndarray) -> Iterator[Doubt]:
    """Gaps and jumps, the worse the farther the object is found from where it was heading."""
    elapsed = np.diff(seen.frame)
    before = np.roll(seen.step, 1, axis=0)[:-1]
    heading = np.nan_to_num(np.where(np.isfinite(before), before, seen.step[1:]))
    errors = np.diff(seen.position, axis=0) - heading * elapsed[:, None]
    goes_on = np.diff(seen.motion) == 0
    missed = np.linalg.norm(errors, axis=1) / body[:-1]
    # What most of a crowd do at once is the stage's jump, and not their own.
    frame = seen.frame[1:]
    n_jumping = np.bincount(frame, goes_on & (missed > JUMP))
    for crowded in np.flatnonzero((n_jumping >= QUORUM) & (2 * n_jumping > np.bincount(frame, goes_on))):
        (rows,) = np.nonzero(goes_on & (frame == crowded))
        missed[rows] = np.linalg.norm(errors[rows] - np.median(errors[rows], axis=0), axis=1) / body[rows]
    for row in np.flatnonzero(goes_on & (missed > JUMP)):
        severity = 0.5 * float(1 - JUMP / missed[row])
        yield Doubt(
            int(seen.frame[row + 1]),
            "gap" if elapsed[row] > 1 else "jump",
            (int(seen.motion[row]),),
            severity,
        )


def _ends(
    seen: Objects, body: np.ndarray, frames: tuple[int, int], size: tuple[int, ...] | None
) -> Iterator[Doubt]:
    """An object that begins or ends in the open is often another one under a new name."""
    motions, firsts, lives = np.unique(seen.motion, return_index=True, return_counts=True)
    far_corner = seen.box[:, 2:].max(0) if size is None else np.array(size[:2])
    inside = np.minimum(seen.box[:, :2], far_corner - seen.box[:, 2:]).min(1) > body / 2
    for motion, first, life in zip(motions.tolist(), firsts, lives, strict=True):
        # A mistake costs as many frames as the object lives.
        severity = 0.5 + 0.5 * float(min(life / np.median(lives), 1))
        if inside[first] and seen.frame[first] > frames[0]:
            yield Doubt(int(seen.frame[first]), "appears", (motion,), severity)
        if inside[last := first + life - 1] and seen.frame[last] < frames[1]:
            yield Doubt(int(seen.frame[last]), "vanishes", (motion,), severity / 2)
