"""The other objects of a linked result. Where one looks like the followed one, the linker's word stands."""

import numpy as np

from napari_gops.motion.outlines.flow import labels_in
from napari_gops.motion.outlines.object_model import Lesson, ObjectModel
from napari_gops.motion.outlines.outliners import box_of

LEEWAY = 2  # of the object's lengths, by which it may come back farther off than its speed explains


class Rivals:
    """The labels that were seen apart from the object, or that began where it could not have got to."""

    def __init__(self, first: Lesson, model: ObjectModel) -> None:
        self._model = model
        self._labels = set[int]()
        self._place = _middle(first.mask)
        self._length = _length(first.mask)
        self._top_speed = 0.0
        self._n_steps = 1
        self.see(first)

    def see(self, lesson: Lesson) -> None:
        """Take in the next frame, and where the object is in it."""
        if not lesson.mask.any():
            self._n_steps += 1
            return
        is_own = self._model.own_labels()
        apart = set(labels_in(lesson.labels)).difference(labels_in(lesson.labels[lesson.mask]))
        self._labels.update(label for label in apart if not is_own[label])
        place = _middle(lesson.mask)
        self._top_speed = max(self._top_speed, self._distance_to(place) / self._n_steps)
        self._place = place
        self._n_steps = 1

    def look_alikes(self, picture: np.ndarray, labels: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The mask of those that reach into `near`, and that looks would take for the object."""
        alike = np.zeros_like(near)
        for label in self._labels.intersection(labels_in(labels[near])):
            if self._model.likeness(Lesson(picture, labels, labels == label)) > 0:
                alike |= labels == label
        return alike

    def without_them(self, labels: np.ndarray) -> np.ndarray:
        """Of a frame in which the object is lost, the labels that it may have."""
        is_own = self._model.own_labels()
        reach = LEEWAY * self._length + self._top_speed * self._n_steps
        for label in set(labels_in(labels)) - self._labels:
            if not is_own[label] and self._distance_to(_middle(labels == label)) > reach:
                self._labels.add(label)
        return labels * ~np.isin(labels, list(self._labels))

    def _distance_to(self, place: np.ndarray) -> float:
        return float(np.linalg.norm(place - self._place))


def _middle(mask: np.ndarray) -> np.ndarray:
    return np.reshape(box_of(mask), (2, 2)).mean(0)


def _length(mask: np.ndarray) -> int:
    return int(np.ptp(np.reshape(box_of(mask), (2, 2)), axis=0).max())
