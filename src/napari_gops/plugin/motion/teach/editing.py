"""What a click, a dragged box or a complete area does to the marks of a frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_gops.objects.examples import Box
from napari_gops.plugin.motion.marks import FrameMarks, Mark, Point, area_of, contains, shared_area

SAME_OBJECT = 0.5  # intersection over union; boxes of neighbours share less, even in a crowd
PIECE = 0.7  # the share of a found object's box within a dragged one that makes it a piece of that object


@dataclass(frozen=True)
class Editor:
    """A frame as the user sees it. Each method gives its marks after one action."""

    marks: FrameMarks
    found: tuple[Mark, ...]
    """The objects of a detector or a result that are on show."""
    view: Box
    is_correcting: bool
    """Whether a detector found them. A mark then says nothing about the rest of the view."""

    @property
    def unmarked(self) -> list[Mark]:
        """The found objects on which the user has said nothing. An area speaks for those centred in it."""
        judged = (*self.marks.objects, *self.marks.false)
        return [
            found
            for found in self.found
            if not any(contains(area, found.centre) for area in self.marks.areas)
            and not any(_stands_for(mark, found) for mark in judged)
        ]

    def removed(self, point: Point, reach: float) -> tuple[FrameMarks, str] | None:
        """With what was clicked taken away, and a sentence on that. None if nothing is there."""
        marks = self.marks
        if mark := hit(marks.objects, point, reach):
            objects = _without(marks.objects, [mark])
            # An area that is left empty would teach that its objects are background.
            areas = [
                area
                for area in marks.areas
                if not shared_area(area, mark.box) or any(shared_area(area, other.box) for other in objects)
            ]
            return replace(marks, objects=objects, areas=tuple(areas)), "Removed a mark."
        if mark := hit(marks.false, point, reach):
            return replace(marks, false=_without(marks.false, [mark])), "It is no longer marked as false."
        if not (mark := hit(self.found if self.is_correcting else self.unmarked, point, reach)):
            return None
        rest = replace(self, found=_without(self.found, [mark]))
        if self._begins_frame and (begun := rest.completed(self.view)).objects:
            if not contains(self.view, mark.centre):  # the area does not speak for it
                begun = replace(begun, false=(Mark(mark.box),))
            return begun, "Removed one of the result's objects."
        marks = replace(marks, objects=(*marks.objects, *rest._centred_in(mark.box)))
        return replace(marks, false=(*marks.false, Mark(mark.box))), "Marked a false object."

    def added(self, box: Box, *, is_dragged: bool) -> FrameMarks:
        """A dragged box takes the place of what stood for its object, so that it also mends a size."""
        mark = Mark(box, is_dragged=is_dragged)
        objects = [other for other in self.marks.objects if not (is_dragged and _is_same(other, mark))]
        false = [other for other in self.marks.false if not contains(other.box, mark.centre)]
        marks = replace(self.marks, objects=(*objects, mark), false=tuple(false))
        after = replace(self, marks=marks)
        if self._begins_frame:
            return after.completed(self.view)
        return replace(marks, objects=(*marks.objects, *after._centred_in(box)))

    def completed(self, area: Box, *, alone: bool = False) -> FrameMarks:
        """With the found objects there as marks. If it is to be `alone`, no other area stays complete."""
        taken = [self._as_mark(found) for found in self.unmarked if shared_area(found.box, area)]
        others = [] if alone else [other for other in self.marks.areas if not _covers(area, other)]
        areas = others if any(_covers(other, area) for other in others) else [*others, area]
        return replace(self.marks, objects=(*self.marks.objects, *taken), areas=tuple(areas))

    @property
    def _begins_frame(self) -> bool:
        return not self.is_correcting and not self.marks

    def _centred_in(self, box: Box) -> list[Mark]:
        """The found objects that would else be taught as background, within this box or one of theirs."""
        boxes = [box]
        left = self.unmarked
        taken: list[Mark] = []
        while inside := [found for found in left if any(contains(each, found.centre) for each in boxes)]:
            boxes = [found.box for found in inside]
            left = list(_without(left, inside))
            taken += map(self._as_mark, inside)
        return taken

    def _as_mark(self, found: Mark) -> Mark:
        """A detector would learn nothing from its own outlines."""
        return Mark(found.box) if self.is_correcting else found


def hit(marks: Iterable[Mark], point: Point, reach: float) -> Mark | None:
    """The nearest whose mask, or else whose box's ellipse, holds the point, or that is within `reach`.

    The corners of a box are left free, since in a crowd they lie on other objects.
    """
    hits = {}
    for mark in marks:
        offset = np.subtract(point, mark.centre)
        radius = float(np.hypot(*(2 * offset / mark.size)))
        if np.hypot(*offset) <= reach or (radius <= 1 if mark.mask is None else _is_on_mask(mark, point)):
            hits[mark] = radius
    return min(hits, key=hits.__getitem__, default=None)


def usual_size(marks: Sequence[Mark]) -> tuple[float, float] | None:
    if not marks:
        return None
    width, height = np.median([mark.size for mark in marks], axis=0)
    return float(width), float(height)


def _is_on_mask(mark: Mark, point: Point) -> bool:
    if mark.mask is None or not contains(mark.box, point):
        return False
    x, y = (np.subtract(point, mark.box[:2]) / mark.size * mark.mask.shape[::-1]).astype(int)
    return bool(mark.mask[y, x])


def _is_same(a: Mark, b: Mark) -> bool:
    shared = shared_area(a.box, b.box)
    return shared > 0 and shared >= SAME_OBJECT * (area_of(a.box) + area_of(b.box) - shared)


def _stands_for(mark: Mark, found: Mark) -> bool:
    if not (shared := shared_area(found.box, mark.box)):
        return False
    if mark.is_dragged and (shared >= PIECE * area_of(found.box) or hit([found], mark.centre, 0)):
        return True
    return _is_same(mark, found)


def _covers(outer: Box, inner: Box) -> bool:
    return shared_area(outer, inner) >= area_of(inner)


def _without(marks: Iterable[Mark], gone: Sequence[Mark]) -> tuple[Mark, ...]:
    return tuple(mark for mark in marks if mark not in gone)
