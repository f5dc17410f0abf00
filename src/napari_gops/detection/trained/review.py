"""A second look at the marks, by a model that has learned what they share and not yet their slips."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_gops.detection.trained.finder import CLEAR
from napari_gops.detection.trained.marks import Marks, lie_in
from napari_gops.objects.detections import Detections

OVERLOOKED = 0.1  # of the boxes: the most objects that a user is taken to overlook
NEAR = 0.7  # half-axes of a box, within which a detection is of its object


def reviewed(marked: Sequence[Marks], found: Sequence[Detections]) -> list[Marks]:
    """With a few unmarked detections left open, if they are clearer than the usual marked one.

    Both arguments are in the clip's pixels, and have an item for each frame.
    """
    matched = [rows for _, rows in map(_matches, marked, found)]
    of_marked = np.concatenate([seen.score[rows] for seen, rows in zip(found, matched, strict=True)])
    if not len(of_marked):
        return list(marked)
    unmarked = list(map(_unmarked, marked, found, matched))
    scores = np.sort(np.concatenate([seen.score for seen in unmarked]))[::-1]
    most = int(np.ceil(OVERLOOKED * sum(len(marks.boxes) for marks in marked)))
    least = max([np.median(of_marked), *scores[most : most + 1]])
    return [
        marks._replace(undecided=seen.box[seen.score > least])
        for marks, seen in zip(marked, unmarked, strict=True)
    ]


def with_mistakes(marks: Marks, found: Detections) -> Marks:
    """With the places at which these detections contradict them."""
    clear = found.select(found.score >= CLEAR)
    boxes, rows = _matches(marks, clear)
    others = np.delete(clear.position, rows, axis=0)
    false = others[lie_in(others, marks.areas) & ~lie_in(others, marks.undecided)]
    return marks._replace(mistakes=np.r_[np.delete(marks.centres, boxes, axis=0), false])


def _matches(marks: Marks, found: Detections) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the boxes and of their detections, one to one."""
    half_axes = (marks.boxes[:, 2:] - marks.boxes[:, :2]) / 2
    apart = np.linalg.norm((found.position - marks.centres[:, None]) / half_axes[:, None], axis=2)
    boxes, rows = linear_sum_assignment(np.minimum(apart, NEAR))
    is_near = apart[boxes, rows] < NEAR
    return boxes[is_near], rows[is_near]


def _unmarked(marks: Marks, found: Detections, matched: np.ndarray) -> Detections:
    """Those in a marked area that have no box, unless the user has said that nothing is there."""
    is_unmarked = lie_in(found.position, marks.areas) & ~lie_in(found.position, marks.areas[marks.is_empty])
    is_unmarked[matched] = False
    return found.select(is_unmarked)
