"""Divisions, tied to the frames on each side of them, so that they follow whoever is there."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines

if TYPE_CHECKING:
    from napari_gops.objects.table import Objects  # SciPy is slow to load


class Division(NamedTuple):
    """The link from a mother's last frame to one daughter's first."""

    parent: int
    parent_frame: int
    child: int
    child_frame: int


End = tuple[int, int]
"""A label and a frame."""


def divisions_of(parents: Mapping[int, int], outlines: Outlines) -> tuple[Division, ...]:
    """From each child's parent."""
    if not parents:
        return ()
    first, last = outlines.lifetimes()
    shown = set(np.flatnonzero(last >= 0).tolist())
    return tuple(
        Division(parent, int(outlines.frame[last[parent]]), child, int(outlines.frame[first[child]]))
        for child, parent in parents.items()
        if {child, parent} <= shown
    )


def with_ends_moved(divisions: Iterable[Division], move: Callable[[int, int], End]) -> tuple[Division, ...]:
    """With each end where `move` puts it. One that becomes background takes its division with it."""
    moved = (Division(*move(*division[:2]), *move(*division[2:])) for division in divisions)
    return tuple(division for division in moved if min(division.parent, division.child) > BACKGROUND)


def after_redrawing(divisions: Sequence[Division], before: Outlines, after: Outlines) -> tuple[Division, ...]:
    """An end whose object is no longer in its frame goes to the one that has taken most of its pixels there.

    If none has, it goes to its object's nearest frame.
    """
    if not divisions:
        return ()
    shown = after.select(after.area > 0)

    def move(motion: int, frame: int) -> End:
        if motion in shown.motion[shown.rows_at(frame)]:
            return motion, frame
        far_corner = before.box[before.rows_at(frame), before.n_axes :].max(0, initial=0)
        blank = np.zeros(far_corner[::-1], np.int32)
        taken = after.paint(frame, blank.copy())[before.paint(frame, blank) == motion]
        if (taker := int(np.bincount(taken, minlength=1).argmax())) > BACKGROUND:
            return taker, frame
        frames = shown.frame[shown.motion == motion]
        return (motion, int(frames[np.abs(frames - frame).argmin()])) if len(frames) else (BACKGROUND, frame)

    return with_ends_moved(divisions, move)


def parents_in(divisions: Iterable[Division], objects: "Objects") -> dict[int, int]:
    """Each child's parent, for the divisions in which the parent ends before the child begins.

    A join can make a mother go on as her daughter. That division is then none, until a cut undoes the join.
    """
    parents: dict[int, int] = {}
    for division in sorted(divisions, key=lambda division: division.child_frame):
        earlier, later = (objects.frame[objects.rows_of(m)] for m in (division.parent, division.child))
        if len(earlier) and len(later) and earlier[-1] < later[0]:
            parents.setdefault(division.child, division.parent)
    return parents


def likeliest_heir(objects: "Objects", mother: int, daughters: Sequence[int], spacing: np.ndarray) -> int:
    """The daughter that begins most as the mother ends, in place and in size."""
    seen = objects.select(np.isin(objects.motion, [mother, *daughters]) & ~objects.inferred)
    last = seen.rows_of(mother).stop - 1
    firsts = [seen.rows_of(daughter).start for daughter in daughters]
    width = (seen.area[last] * spacing.prod()) ** (1 / len(spacing))
    distances = np.linalg.norm((seen.position[firsts] - seen.position[last]) * spacing, axis=1)
    return daughters[int(np.argmin(distances / width + np.abs(np.log(seen.area[firsts] / seen.area[last]))))]
