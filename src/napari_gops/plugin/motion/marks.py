"""What a user has marked in one frame, and the examples that this amounts to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_gops.objects.examples import Box, Example

Point = tuple[float, float]
"""x and y, measured as a `Box` is."""


@dataclass(frozen=True, eq=False)
class Mark:
    box: Box
    mask: np.ndarray | None = None
    """The object's pixels, stretched to fill the box."""
    is_dragged: bool = False
    """Such a box fits its object, and so stands for whatever is found in it."""

    @property
    def centre(self) -> Point:
        x0, y0, x1, y1 = self.box
        return (x0 + x1) / 2, (y0 + y1) / 2

    @property
    def size(self) -> tuple[float, float]:
        x0, y0, x1, y1 = self.box
        return x1 - x0, y1 - y0


@dataclass(frozen=True)
class FrameMarks:
    objects: tuple[Mark, ...] = ()
    areas: tuple[Box, ...] = ()
    """Those that are complete: whatever has no mark there is background."""
    false: tuple[Mark, ...] = ()
    """What was found and is no object."""

    def __bool__(self) -> bool:
        return bool(self.objects or self.areas or self.false)

    def is_in_area(self, mark: Mark) -> bool:
        return any(shared_area(mark.box, area) for area in self.areas)

    def examples(self, frame: int, picture: Box) -> list[Example]:
        """A mark outside the complete areas vouches for its own box alone."""
        alone = [mark for mark in self.objects if not any(contains(area, mark.centre) for area in self.areas)]
        examples = []
        for area in dict.fromkeys([*self.areas, *(mark.box for mark in (*alone, *self.false))]):
            marks = [mark for mark in self.objects if shared_area(mark.box, area)]
            within = None if area == picture else area
            examples.append(Example(frame, [m.box for m in marks], within, [m.mask for m in marks]))
        return examples

    def with_example(self, example: Example, picture: Box) -> Self:
        known = {mark.box for mark in self.objects}
        new = (mark for mark in map(Mark, example.boxes, example.masks) if mark.box not in known)
        marks = replace(self, objects=(*self.objects, *new))
        if example.within in example.boxes:
            return marks
        within = example.within
        if within is not None and not any(contains(within, Mark(box).centre) for box in example.boxes):
            return replace(marks, false=(*self.false, Mark(within)))
        return replace(marks, areas=(*self.areas, within or picture))


ClipMarks = Mapping[int, FrameMarks]
"""By frame. None of them is empty."""


def examples_of(marks: ClipMarks, picture: Box) -> list[Example]:
    return [example for frame in sorted(marks) for example in marks[frame].examples(frame, picture)]


def marks_of(examples: Iterable[Example], picture: Box) -> ClipMarks:
    marks: dict[int, FrameMarks] = {}
    for example in examples:
        marks[example.frame] = marks.get(example.frame, FrameMarks()).with_example(example, picture)
    return marks


def contains(box: Box, point: Point) -> bool:
    return box[0] <= point[0] < box[2] and box[1] <= point[1] < box[3]


def shared_area(a: Box, b: Box) -> float:
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0)


def area_of(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def box_round(centre: Point, size: Sequence[float]) -> Box:
    x, y = centre
    return x - size[0] / 2, y - size[1] / 2, x + size[0] / 2, y + size[1] / 2
