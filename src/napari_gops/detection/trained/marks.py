"""A clip's examples, gathered frame by frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_gops.motion.frames import Size
from napari_gops.objects.examples import Example

SAME_BOX = 0.6  # the overlap from which the boxes of two examples are of one object


class Marks(NamedTuple):
    """All that was marked in one frame, in the clip's pixels."""

    frame: int
    boxes: np.ndarray
    masks: list[np.ndarray | None]
    areas: np.ndarray
    """(A, 4) in which every object is marked."""
    is_empty: np.ndarray
    """(A,) whether no box of its example is centred in it, so that it shows what is no object."""
    undecided: np.ndarray
    """(U, 4) round what may be an object that was overlooked. Nothing is learned there."""
    mistakes: np.ndarray
    """(M, 2) where an earlier model misses an object or sees a false one."""

    @property
    def radii(self) -> np.ndarray:
        return np.sqrt((self.boxes[:, 2:] - self.boxes[:, :2]).prod(1)) / 2

    @property
    def centres(self) -> np.ndarray:
        return _centres(self.boxes)

    @property
    def neighbour_distances(self) -> np.ndarray:
        """Infinite for a lone object."""
        return KDTree(self.centres).query(self.centres, [2])[0][:, 0]


def marks_by_frame(examples: Sequence[Example], size: Size) -> list[Marks]:
    """Where two examples mark one object, the later one counts."""
    found: dict[int, Marks] = {}
    for example in examples:
        boxes = np.reshape(example.boxes, (-1, 4))
        area = np.clip([example.within or (0, 0, *size)], 0, size * 2)
        earlier = found.get(
            example.frame,
            Marks(example.frame, boxes[:0], [], area[:0], np.empty(0, bool), area[:0], area[:0, :2]),
        )
        (kept,) = np.nonzero(_overlaps(earlier.boxes, boxes).max(1, initial=0) < SAME_BOX)
        masks = [*(earlier.masks[row] for row in kept), *example.masks]
        found[example.frame] = earlier._replace(
            boxes=np.r_[earlier.boxes[kept], boxes],
            masks=masks,
            areas=np.r_[earlier.areas, area],
            is_empty=np.r_[earlier.is_empty, not lie_in(_centres(boxes), area).any()],
        )
    return [found[frame] for frame in sorted(found)]


def lie_in(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each point, whether any box holds it."""
    return np.all((points[:, None] >= boxes[:, :2]) & (points[:, None] < boxes[:, 2:]), axis=2).any(1)


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N, M) intersection over union."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    shared = sides.clip(min=0).prod(2)
    area, other_area = ((each[:, 2:] - each[:, :2]).prod(1) for each in (boxes, others))
    return shared / (area[:, None] + other_area - shared)
