"""Follow one object through a clip, from its outline in one frame.

Dense flow carries the outline from frame to frame. Where the object was found already, that mask steadies it,
and picks it up again after it has been hidden.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from napari_gops.lazy import LazyStack
from napari_gops.motion import appearance
from napari_gops.motion.frames import Frames
from napari_gops.motion.masks.photometric import PhotometricParameters
from napari_gops.motion.masks.refinement import RefinementParameters, blurred
from napari_gops.motion.outlines.flow import GRAIN, CloseUp, CloseUpFlow, overlap, parts_touching
from napari_gops.motion.outlines.outliners import Box, Outliner, box_mask, box_of

MOSTLY = 0.6  # of a mask, or of a box


@dataclass(frozen=True)
class FollowParameters:
    """The weights are log odds."""

    carried_weight: float = 3
    found_weight: float = 4
    """Of the mask that the object has in the result."""
    colour_weight: float = 1.2
    """Of the colours in the first outline, which hold the outline back from drifting."""
    guided_colour_weight: float = 0.4
    """The same where the found mask covers the object, and does that better."""
    agreement: float = 0.85
    """With this share of it in the first outline, the found mask is trusted wherever it is whole. The
    carried outline may then improve on it, as long as the two overlap this much."""
    longest_hiding: int = 45
    """Frames for which a lost object may come back under a new label, if that has its colours."""
    mend_every: int = 6
    """Frames, while the outline is carried."""
    photometric: PhotometricParameters = field(default_factory=lambda: PhotometricParameters(1, 0))
    """The object need not move, so lying still counts nothing against a pixel."""
    refinement: RefinementParameters = field(
        default_factory=lambda: RefinementParameters(0.2, 0.2, edge_window=1, n_rounds=1)
    )


FOLLOWING = FollowParameters()


def outline_in_box(picture: np.ndarray, labels: np.ndarray, box: Box, outliner: Outliner) -> np.ndarray:
    """What was found inside the box, plus a new outline unless that is rough and the box is full."""
    inside = box_mask(box, labels.shape)
    found = np.zeros_like(inside)
    for label in _present(labels[inside]):
        parts = parts_touching(labels == label, inside)
        if _share(parts, inside) > MOSTLY:
            found |= parts & inside
    if outliner.is_rough and overlap(box_mask(box_of(found), labels.shape), inside) > MOSTLY:
        return found
    return outliner.in_box(picture, box) | found


def follow(
    frames: Frames,
    masks: LazyStack,
    way: range,
    first: np.ndarray,
    outliner: Outliner,
    tuned: FollowParameters = FOLLOWING,
) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame of `way` after its first, which has the outline `first`, and the object's mask there.

    `masks` holds the labels found so far.
    """
    before, mask, identity = frames.colour(way.start, frames.size), first, _Identity()
    identity.learn(masks[way.start], first)
    was_right = _share(identity.found(masks[way.start]), first) > tuned.agreement
    by_colour, last_seen = _colour_log_odds(before, first), 0
    for count, index in enumerate(way[1:], 1):
        labels, picture = masks[index], frames.colour(index, frames.size)
        identity.adopt_pieces(labels, mask)
        is_lost = not (identity.found(labels) if identity.own else mask).any()
        if is_lost and count - last_seen <= tuned.longest_hiding:
            identity.adopt_lookalike(labels, picture, by_colour)
        found = identity.found(labels)
        has_left = not found.any() and _at_border(mask)
        is_trusted = was_right and identity.is_whole
        if not mask.any() or (is_trusted and (has_left or (found.any() and not outliner.is_rough))):
            mask = found
        elif is_trusted and found.any():
            carried = _carried(CloseUpFlow(before, picture, mask), mask, found, by_colour, tuned)
            mask = carried if overlap(carried, found) > tuned.agreement else found
        else:
            mask = _carried(CloseUpFlow(before, picture, mask), mask, found, by_colour, tuned)
            if count % tuned.mend_every == 0 and mask.any():
                mask = outliner.mended(picture, mask)
        identity.learn(labels, mask)
        before, last_seen = picture, last_seen if is_lost else count
        yield index, mask


def _carried(
    flow: CloseUpFlow, mask: np.ndarray, found: np.ndarray, by_colour: np.ndarray, tuned: FollowParameters
) -> np.ndarray:
    carried, hint = flow.carried(mask), flow.close_up.belief(found)
    # Only a mask that covers the object can say where it is not.
    guided = _share(carried > 0, hint > 0) > MOSTLY / 2
    colour_weight = tuned.guided_colour_weight if guided else tuned.colour_weight
    log_odds = tuned.carried_weight * blurred(carried, GRAIN / 2) + flow.log_odds(carried, tuned.photometric)
    log_odds += tuned.found_weight * (hint if guided else hint.clip(min=0))
    log_odds += colour_weight * by_colour.take(appearance.colour_bins(flow.lab))
    mask = parts_touching(flow.outline(log_odds, tuned.refinement), flow.close_up.mask(carried, mask.shape))
    outran_the_flow = found.any() and not (mask & found).any()
    return found if outran_the_flow else mask


class _Identity:
    """Which labels are the object, or pieces of it. One that was seen apart from it is another object."""

    def __init__(self) -> None:
        self.own: set[int] = set()
        self.is_whole = False
        """Whether they covered it in the last frame."""
        self._others: set[int] = set()

    def found(self, labels: np.ndarray) -> np.ndarray:
        return np.isin(labels, list(self.own))

    def strangers(self, labels: np.ndarray) -> list[int]:
        return [label for label in _present(labels) if label not in self.own and label not in self._others]

    def adopt_pieces(self, labels: np.ndarray, last_mask: np.ndarray) -> None:
        """A new label has broken off the object if it begins where that just was, or on it like a limb."""
        for label in self.strangers(labels) if last_mask.any() else ():
            piece, around = labels == label, CloseUp.of(last_mask)
            is_near = piece[around.rows, around.columns].sum() > MOSTLY * piece.sum()
            is_limb = is_near and _touch(piece, self.found(labels) | last_mask)
            if is_limb or _share(piece, box_mask(box_of(last_mask), labels.shape)) > MOSTLY:
                self.own.add(label)

    def adopt_lookalike(self, labels: np.ndarray, picture: np.ndarray, by_colour: np.ndarray) -> None:
        likeness = {
            label: by_colour.take(appearance.colour_bins(appearance.to_lab(picture[labels == label]))).mean()
            for label in self.strangers(labels)
        }
        if max(likeness.values(), default=0) > 0:
            self.own.add(max(likeness, key=likeness.__getitem__))

    def learn(self, labels: np.ndarray, mask: np.ndarray) -> None:
        is_sure = mask.any() and (not self.own or self.found(labels).any())
        for label in self.strangers(labels):
            if (share := _share(labels == label, mask)) > MOSTLY:
                self.own.add(label)
            elif share == 0 and is_sure:
                self._others.add(label)
        self.is_whole = _share(mask, self.found(labels)) > MOSTLY


def _touch(mask: np.ndarray, other: np.ndarray) -> bool:
    return bool((cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & other).any())


def _at_border(mask: np.ndarray) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


def _colour_log_odds(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    close_up = CloseUp.of(mask)
    bins, inside = (
        appearance.colour_bins(appearance.to_lab(close_up.view(picture))),
        close_up.belief(mask) > 0,
    )
    counts = (np.bincount(bins[side], minlength=appearance.N_BINS) for side in (inside, ~inside))
    return appearance.log_odds(*appearance.shares(*counts))


def _present(labels: np.ndarray) -> list[int]:
    return np.unique(labels[labels > 0]).tolist()


def _share(mask: np.ndarray, within: np.ndarray) -> float:
    return float(np.count_nonzero(mask & within) / (np.count_nonzero(mask) or 1))
