"""What is known of a followed object: its looks, and how far each label of the result can be trusted."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.motion import appearance
from napari_gops.motion.outlines.ferns import Ferns, features_of, log_odds_of, shares_of
from napari_gops.motion.outlines.flow import WINDOW, CloseUp

TAUGHT_LOOKS, TAUGHT_LABELS = 0.7, 0.3  # the weights of the user's frames; looks last, and labels come and go
LEARNING_RATE = 0.15  # for each frame that is followed
NEWCOMER = 0.02  # a label that was never seen is taken for this share of all that was found
STRAY = 0.03  # the share of the object, and of the rest, that lacks a label in any case
FAINT = 1e-3  # the share below which a label tells nothing
ERASED = -3  # the belief in a pixel that the user erased, which so counts for nine
TELLING = 2  # log odds, from which a label is fully trusted


class View(NamedTuple):
    """One frame's close-up, as the model sees it."""

    cells: np.ndarray
    """Of the ferns."""
    labels: np.ndarray


class Shares(NamedTuple):
    """How the object and its surroundings are spread, in that order."""

    looks: np.ndarray
    labels: np.ndarray

    def towards(self, other: Self, looks: float, labels: float) -> Self:
        return type(self)(
            self.looks + looks * (other.looks - self.looks),
            self.labels + labels * (other.labels - self.labels),
        )


class Lesson(NamedTuple):
    """A full-size frame in which the user has said where the object is."""

    picture: np.ndarray
    labels: np.ndarray
    mask: np.ndarray
    is_painted: bool = False
    """Whether the mask is exact, so that what it leaves out of the object's label was erased."""


class ObjectModel:
    """The user's frames count for good, and the followed ones until they are forgotten."""

    def __init__(self, first: Lesson, others: Iterable[Lesson]) -> None:
        """No mask may be empty."""
        close_up = CloseUp.of(first.mask)
        inside = close_up.belief(first.mask) > 0
        self._ferns = Ferns(features_of(appearance.to_lab(close_up.view(first.picture)), inside), inside)
        self._n_labels = np.iinfo(first.labels.dtype).max + 1
        self._taught = self._shares_in(first)
        for count, lesson in enumerate(others, 2):
            self._taught = self._taught.towards(self._shares_in(lesson), 1 / count, 1 / count)
        self._remember(self._taught)

    def start_at(self, lesson: Lesson) -> None:
        """Forget what was followed."""
        self._remember(self._shares_in(lesson))

    def learn(self, view: View, belief: np.ndarray) -> None:
        self._remember(
            self._recent.towards(self._shares(view, belief.clip(-1, 1)), LEARNING_RATE, LEARNING_RATE)
        )

    def view(self, lab: np.ndarray, labels: np.ndarray, rough: np.ndarray) -> View:
        """Of a close-up in which the object is about at `rough`."""
        return View(self._ferns.cells(features_of(lab, rough)), labels)

    def by_looks(self, view: View) -> np.ndarray:
        """The log odds that each pixel is on the object."""
        return log_odds_of(view.cells, self._known.looks)

    def likeness(self, lesson: Lesson) -> float:
        """The mean of those on a mask."""
        view, belief = self._view_of(lesson)
        return float(self.by_looks(view)[belief > 0].mean()) if (belief > 0).any() else 0.0

    def support(self) -> np.ndarray:
        """From −1 to 1 for each label: what it says of a pixel, by how it has matched the object so far.

        A label that takes in scenery says little, another object's speaks against, and where the object was
        missed, having no label says nothing.
        """
        shares = self._known.labels
        inside, outside = shares + NEWCOMER * shares[:, 1:].sum(1, keepdims=True) + FAINT
        inside[0], outside[0] = shares[:, 0] + STRAY
        return (np.log(inside / outside) / TELLING).clip(-1, 1)

    def own_labels(self) -> np.ndarray:
        """Whether each label has been seen on the object, rather than beside it."""
        inside, outside = self._known.labels
        return (inside > np.maximum(outside, FAINT)) & (np.arange(self._n_labels) > 0)

    def _remember(self, recent: Shares) -> None:
        self._recent = recent
        self._known = recent.towards(self._taught, TAUGHT_LOOKS, TAUGHT_LABELS)

    def _view_of(self, lesson: Lesson) -> tuple[View, np.ndarray]:
        close_up = CloseUp.of(lesson.mask)
        belief = close_up.belief(lesson.mask)
        lab = appearance.to_lab(close_up.view(lesson.picture))
        return self.view(lab, close_up.labels(lesson.labels), belief > 0), belief

    def _shares_in(self, lesson: Lesson) -> Shares:
        view, belief = self._view_of(lesson)
        if lesson.is_painted and (label := np.bincount(lesson.labels[lesson.mask]).argmax()):
            erased = ((view.labels == label) & (belief <= 0)).view(np.uint8)
            belief[cv2.morphologyEx(erased, cv2.MORPH_OPEN, np.ones((WINDOW, WINDOW), np.uint8)) > 0] = ERASED
        return self._shares(view, belief)

    def _shares(self, view: View, belief: np.ndarray) -> Shares:
        sides = (view.labels[side] for side in (belief > 0, belief <= 0))
        labels = [np.bincount(side, minlength=self._n_labels) / (len(side) + 1) for side in sides]
        return Shares(shares_of(view.cells, belief), np.array(labels, np.float32))
