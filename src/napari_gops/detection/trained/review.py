"""A second look at the marks, by a model that has learned what they share and not yet their slips."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_gops.detection.trained.finder import CLEAR
from napari_gops.detection.trained.marks import Marks
from napari_gops.objects.detections import Detections

AS_CLEAR = 0.8  # of the marked objects' usual score, from which something unmarked may have been overlooked
OVERLOOKED = 0.1  # of the boxes: the most objects that a user is taken to overlook
NEAR = 0.7  # half-axes of a box, within which a detection is of its object


def reviewed(marked: Sequence[Marks], found: Sequence[Detections]) -> list[Marks]:
    """With the clearest unmarked detections left open. Both are in the clip's pixels, frame by frame."""
    matched = [rows for _, rows in map(_matches, marked, found)]
    of_marked = np.concatenate([seen.score[rows] for seen, rows in zip(found, matched, strict=True)])
    if not len(of_marked):
        return list(marked)
    unmarked = list(map(_unmarked, marked, found, matched))
    scores = np.sort(np.concatenate([seen.score for seen in unmarked]))[::-1]
    most = int(np.ceil(OVERLOOKED * sum(len(marks.boxes) for marks in marked)))
    least = max([AS_CLEAR * np.median(of_marked), *scores[most : most + 1]])
    return [
        marks._replace(undecided=seen.box[seen.score > least])
        for marks, seen in zip(marked, unmarked, strict=True)
    ]


def with_mistakes(marks: Marks, found: Detections) -> Marks:
    """With the places at which these detections contradict them."""
    clear = found.select(found.score >= CLEAR)
    boxes, rows = _matches(marks, clear)
    others = np.delete(clear.position, rows, axis=0)
    false = others[_lie_in(others, marks.areas) & ~_lie_in(others, marks.undecided)]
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
    is_unmarked = _lie_in(found.position, marks.areas) & ~_lie_in(found.position, marks.areas[marks.is_empty])
    is_unmarked[matched] = False
    return found.select(is_unmarked)


def _lie_in(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return np.all((points[:, None] >= boxes[:, :2]) & (points[:, None] < boxes[:, 2:]), axis=2).any(1)
