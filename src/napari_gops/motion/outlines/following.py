"""Follow one object through a clip, from a frame in which the user has shown it.

Dense flow carries the outline from frame to frame, and the object's learnt looks correct it. What was found
in the clip only supports that, as far as it has agreed with the object.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames
from napari_gops.motion.masks.barriers import barrier_evidence
from napari_gops.motion.masks.guided_filter import guided_filter
from napari_gops.motion.masks.refinement import blurred, guide_of
from napari_gops.motion.outlines.flow import (
    FLATNESS,
    GRAIN,
    WINDOW,
    CloseUpFlow,
    labels_in,
    overlap,
    parts_touching,
    share_of,
)
from napari_gops.motion.outlines.object_model import Lesson, ObjectModel
from napari_gops.motion.outlines.outliners import box_mask, box_of
from napari_gops.motion.outlines.rivals import Rivals

MOSTLY = 0.6  # of a mask
SAME = 0.8  # the overlap from which an exact outline is the object's, and is taken as it is
JUMP = 1.5  # the factor on an area, from one frame to the next, that no change of pose explains
REMNANT = 0.1  # of the object's area; where so little is left and nothing was found, it is out of sight
ROOM = 1.3  # times its remembered width and height, within which the object's hidden parts come back
ALIKE = 1  # log odds by its looks, from which a part that lies apart may be the object's


@dataclass(frozen=True)
class FollowParameters:
    """The weights are log odds."""

    prior: float = -0.3
    carried_weight: float = 2
    mismatch: float = 30
    """The error of the flow, in CIELAB, at which the carried outline counts half."""
    looks_weight: float = 1.6
    support_weight: float = 3
    refusal: float = 0.8
    """The share of its support and motion that a part, such as smoke, loses if it was just refused."""
    motion_weight: float = 0.6
    barrier_weight: float = 0.6
    distance_cost: float = 0.04
    """For each pixel of a close-up from the carried outline, where there is no support."""
    swelling_cost: float = 2
    """There too, for each e-fold by which the mask has outgrown its support."""
    gain: float = 0.7
    """On the log odds, before they are smoothed."""
    size_memory: float = 0.995
    """The share of the object's sides that is remembered a frame later, when part of it is hidden."""
    longest_hiding: int = 45
    """Frames for which a lost object may come back under a new label, if that has its looks."""


FOLLOWING = FollowParameters()


class _Size(NamedTuple):
    """How large the object is when all of it shows."""

    sides: np.ndarray
    area: float
    """Of the user's outline, or of as much as was ever also found."""

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        return cls(np.array(cv2.boundingRect(mask.view(np.uint8))[2:]), float(np.count_nonzero(mask)))

    def after(self, mask: np.ndarray, found: np.ndarray, memory: float) -> Self:
        sides = np.maximum(self.of(mask).sides, memory * self.sides)
        return type(self)(sides, max(float(np.count_nonzero(mask & found)), self.area))

    def room_round(self, mask: np.ndarray) -> np.ndarray:
        """All that the object could cover, if `mask` is what shows of it."""
        low, high = np.reshape(box_of(mask), (2, 2))
        hidden = (ROOM * self.sides - (high - low)).astype(int)
        return box_mask((*np.maximum(low - hidden, 0), *(high + hidden)), mask.shape)

    def swelling_of(self, mask: np.ndarray) -> float:
        return max(float(np.log(np.count_nonzero(mask) / (JUMP * self.area))), 0.0)


def follow(
    frames: Frames,
    masks: LazyStack,
    way: range,
    first: np.ndarray,
    model: ObjectModel,
    are_exact: bool,
    tuned: FollowParameters = FOLLOWING,
    *,
    are_linked: bool = False,
) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame of `way` after its first, which has the outline `first`, and the object's mask there.

    `masks` holds the labels found so far. If they `are_exact`, a mask that agrees with the object is kept.
    If they `are_linked`, each is one individual, and the object takes nothing from those that look like it.
    """
    last = Lesson(frames.colour(way.start, frames.size), masks[way.start], first)
    model.start_at(last)
    size, last_seen, n_hidden = _Size.of(first), last, 0
    rivals = Rivals(last, model) if are_linked else None
    for index in way[1:]:
        picture, labels = frames.colour(index, frames.size), masks[index]
        is_own = model.own_labels()
        if not last.mask.any():
            mask = last.mask
        elif are_exact and _goes_on(last, labels, is_own):
            mask = is_own[labels]
        else:
            size = size.after(last.mask, is_own[last.labels], tuned.size_memory)
            mask = _carried(last, picture, labels, size, model, rivals, tuned)
            mask = exact_outline(mask, labels) if are_exact else mask
        if not mask.any():
            n_hidden += 1
            free = rivals.without_them(labels) if rivals else labels
            mask = _found_again(picture, free, last_seen.labels, model, n_hidden <= tuned.longest_hiding)
            if mask.any():
                model.start_at(Lesson(picture, labels, mask))
        last = Lesson(picture, labels, mask)
        if rivals:
            rivals.see(last)
        if mask.any():
            last_seen, n_hidden = last, 0
        yield index, mask


def exact_outline(mask: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What was found under a mask, if that is all but the same. Otherwise the mask."""
    found = np.zeros_like(mask)
    for label in labels_in(labels[mask]):
        parts = parts_touching(labels == label, mask)
        if share_of(parts, mask) > MOSTLY:
            found |= parts
    return found if overlap(found, mask) > SAME or _within_a_pixel(found, mask) else mask


def _within_a_pixel(mask: np.ndarray, other: np.ndarray) -> bool:
    """Whether they differ only in their rims, which are most of a tiny object."""
    grown = [cv2.dilate(each.view(np.uint8), np.ones((3, 3), np.uint8)) for each in (mask, other)]
    return bool(grown[0][other].all() and grown[1][mask].all())


def _goes_on(last: Lesson, labels: np.ndarray, is_own: np.ndarray) -> bool:
    """Whether the object was just what was found, and that has kept its size or left the picture."""
    found = is_own[labels]
    beside = labels_in(labels[_Size.of(last.mask).room_round(last.mask) & ~found])
    if not np.array_equal(is_own[last.labels], last.mask) or not np.isin(beside, last.labels).all():
        return False
    if not found.any():
        return bool(last.mask[[0, -1]].any() or last.mask[:, [0, -1]].any())
    return bool(1 / JUMP < np.count_nonzero(found) / np.count_nonzero(last.mask) < JUMP)


def _carried(
    last: Lesson,
    picture: np.ndarray,
    labels: np.ndarray,
    size: _Size,
    model: ObjectModel,
    rivals: Rivals | None,
    tuned: FollowParameters,
) -> np.ndarray:
    """The mask in the next picture."""
    room = size.room_round(last.mask)
    taken = rivals.look_alikes(picture, labels, room) if rivals else np.zeros_like(room)
    newborn = _newborn(picture, labels, last.labels, room, model) & ~taken
    is_own = model.own_labels()
    flow = CloseUpFlow(last.picture, picture, last.mask | newborn | (room & is_own[labels]))
    close_up, guide = flow.close_up, guide_of(flow.lab)
    carried = np.maximum(flow.carried(last.mask), close_up.belief(newborn))
    view = model.view(flow.lab, close_up.labels(labels), carried > 0)
    by_looks = model.by_looks(view)

    support = blurred(model.support()[view.labels], GRAIN / 4)
    refused = (flow.carried(is_own[last.labels] & ~last.mask) + 1) / 2
    support *= 1 - tuned.refusal * refused * (support > 0)
    distance = cv2.distanceTransform((carried <= 0).view(np.uint8), cv2.DIST_L2, 3).clip(
        max=max(close_up.size)
    )
    log_odds = (
        tuned.prior
        + tuned.carried_weight * blurred(carried, GRAIN / 2) / (1 + np.square(flow.error / tuned.mismatch))
        + tuned.looks_weight * by_looks
        + tuned.support_weight * support
        + tuned.motion_weight * flow.moves(carried > 0) * (1 - tuned.refusal * refused)
        - (tuned.distance_cost * distance + tuned.swelling_cost * size.swelling_of(last.mask))
        * (support <= 0)
    )
    belief = guided_filter(guide, np.tanh(tuned.gain * log_odds), WINDOW, FLATNESS)
    log_odds += tuned.barrier_weight * barrier_evidence(guide, belief > 0, 2 * GRAIN)
    belief = guided_filter(guide, np.tanh(tuned.gain * log_odds), WINDOW, FLATNESS)
    belief[close_up.belief(taken) > 0] = -1

    kept = parts_touching(belief > 0, (carried > 0) | (is_own[view.labels] & (by_looks > ALIKE)))
    belief[(belief > 0) & ~kept] = 0
    mask = close_up.mask(belief, labels.shape) & ~taken
    if np.count_nonzero(mask) < REMNANT * size.area and not (kept & (support > 0)).any():
        return np.zeros_like(mask)
    model.learn(view, belief)
    return mask


def _newborn(
    picture: np.ndarray, labels: np.ndarray, before: np.ndarray, room: np.ndarray, model: ObjectModel
) -> np.ndarray:
    """The labels that begin in the object's room and look like it. One that was there before is another."""
    newborn = np.zeros_like(room)
    for label in labels_in(labels[room]):
        if not (before == label).any():
            piece = labels == label
            if share_of(piece, room) > MOSTLY and model.likeness(Lesson(picture, labels, piece)) > 0:
                newborn |= piece
    return newborn


def _found_again(
    picture: np.ndarray, labels: np.ndarray, before: np.ndarray, model: ObjectModel, may_be_renamed: bool
) -> np.ndarray:
    """Of the object's own labels, and perhaps those not there `before`, the one that looks most like it."""
    is_own, old = model.own_labels(), labels_in(before)
    candidates = [
        label for label in labels_in(labels) if is_own[label] or (may_be_renamed and label not in old)
    ]
    likeness = [model.likeness(Lesson(picture, labels, labels == label)) for label in candidates]
    if max(likeness, default=0) <= 0:
        return np.zeros(labels.shape, bool)
    return labels == candidates[np.argmax(likeness)]
