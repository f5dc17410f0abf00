"""Carry an outline from one frame to the next, by dense flow in a close-up of the object."""

from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.motion import appearance
from napari_gops.motion.masks.photometric import (
    PhotometricParameters,
    homography,
    homography_error,
    motion_log_odds,
    pixel_grid,
    warp_error,
)
from napari_gops.motion.masks.refinement import RefinementParameters, refined

SIDE, MIN_SIDE = 200, 32  # pixels of a close-up, whatever the object's size; dense flow needs the second
MARGIN, MIN_MARGIN = 0.25, 0.04  # of the object's long side, and of the picture's: room for it to move
GRAIN = 3.5  # pixels of a close-up, to which a carried outline is right
WINDOW = 5  # pixels of a close-up, within which an outline moves to an edge
FLATNESS = RefinementParameters.flatness
GRID = np.s_[3::6, 3::6]  # the pixels to which the motion of the surroundings is fitted
FLOW_NOISE = 0.15  # pixels of a close-up
EITHER_MOTION = PhotometricParameters(ratio_weight=1, residual_weight=0)


class CloseUp(NamedTuple):
    """A part of the picture round an object, at a standard size."""

    rows: slice
    columns: slice
    size: tuple[int, int]

    @classmethod
    def of(cls, mask: np.ndarray, side: int = SIDE, least_margin: float = MIN_MARGIN) -> Self:
        """`mask` must not be empty."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        margin = round(max(MARGIN * max(width, height), least_margin * max(mask.shape)))
        left, top = max(x - margin, 0), max(y - margin, 0)
        right, bottom = min(x + width + margin, mask.shape[1]), min(y + height + margin, mask.shape[0])
        scale = side / max(right - left, bottom - top)
        width, height = (max(round(scale * length), MIN_SIDE) for length in (right - left, bottom - top))
        return cls(slice(top, bottom), slice(left, right), (width, height))

    def view(self, picture: np.ndarray) -> np.ndarray:
        part = picture[self.rows, self.columns]
        if (factor := part.shape[1] // self.size[0]) > 1:  # averaging is fast only by a whole factor
            part = cv2.resize(part, (factor * self.size[0], factor * self.size[1]))
        return cv2.resize(part, self.size, interpolation=cv2.INTER_AREA if factor > 1 else cv2.INTER_LINEAR)

    def belief(self, mask: np.ndarray) -> np.ndarray:
        """A mask as 1 inside and −1 outside."""
        return self.view(mask.view(np.uint8) * np.uint8(255)) * np.float32(2 / 255) - 1

    def labels(self, labels: np.ndarray) -> np.ndarray:
        return cv2.resize(labels[self.rows, self.columns], self.size, interpolation=cv2.INTER_NEAREST_EXACT)

    def mask(self, belief: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Back in the whole picture: where the belief is above 0."""
        mask = np.zeros(shape[:2], bool)
        part = mask[self.rows, self.columns]
        part[:] = cv2.resize(belief, part.shape[::-1]) > 0
        return mask

    def points(self, points: np.ndarray) -> np.ndarray:
        """From x and y in the picture."""
        low, high = np.array([[self.columns.start, self.rows.start], [self.columns.stop, self.rows.stop]])
        return (points - low) * self.size / (high - low)


class CloseUpFlow:
    """How the surroundings of `mask` in the RGB picture `before` became those in `after`."""

    def __init__(self, before: np.ndarray, after: np.ndarray, mask: np.ndarray) -> None:
        self.close_up, self._shape = CloseUp.of(mask), mask.shape
        self._before, self.lab = (appearance.to_lab(self.close_up.view(rgb)) for rgb in (before, after))
        self._grid = pixel_grid(self.lab.shape)
        self._back = dense_flow(self.lab, self._before)
        self._origins = self._grid + self._back

    def carried(self, mask: np.ndarray) -> np.ndarray:
        """The belief, in the close-up of `after`, that a pixel came from the mask."""
        belief = self.close_up.belief(mask)
        return cv2.remap(belief, self._origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    @cached_property
    def error(self) -> np.ndarray:
        """How unlike its origin each pixel is, in CIELAB. It is large where something came into view."""
        return warp_error(self.lab, self._before, self._back)

    def moves(self, rough: np.ndarray) -> np.ndarray:
        """The log odds that each pixel moves with the `rough` mask and not with what surrounds it.

        They are near 0 if the two move alike, so an object that rests loses nothing.
        """
        beside = np.zeros(rough.shape, bool)
        beside[GRID] = cv2.dilate(rough.view(np.uint8), np.ones((WINDOW + 2,) * 2, np.uint8))[GRID] == 0
        background = homography(self._grid[beside], self._origins[beside])
        if background is None or not rough.any():
            return np.zeros(rough.shape, np.float32)
        static = homography_error(self.lab, self._before, background)
        by_matches = motion_log_odds([static], [self.error], beside, EITHER_MOTION)
        departure = self._origins - cv2.perspectiveTransform(self._grid, background)
        log_speed = np.log(np.hypot(departure[..., 0], departure[..., 1]) + FLOW_NOISE)
        own, others = np.median(log_speed[rough]), np.percentile(log_speed[beside], 75)
        by_speed = max(own - others, 0) * (log_speed - (own + others) / 2)
        return by_matches + (by_speed / 2).clip(-1, 1)

    def outline(self, log_odds: np.ndarray, tuned: RefinementParameters) -> np.ndarray:
        """The full-size mask that these rough log odds lead to."""
        return self.close_up.mask(refined(self.lab, log_odds, GRAIN, tuned), self._shape)


def dense_flow(lab: np.ndarray, other: np.ndarray) -> np.ndarray:
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return solver.calc(lab[..., 0].copy(), other[..., 0].copy(), None)  # type: ignore[call-overload]


def overlap(mask: np.ndarray, other: np.ndarray) -> float:
    return float(np.count_nonzero(mask & other) / (np.count_nonzero(mask | other) or 1))


def labels_in(labels: np.ndarray) -> list[int]:
    return np.unique(labels[labels > 0]).tolist()


def share_of(mask: np.ndarray, within: np.ndarray) -> float:
    return float(np.count_nonzero(mask & within) / (np.count_nonzero(mask) or 1))


def parts_touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of `mask` that hold a pixel of `seeds`."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    touched = np.zeros(count, bool)
    touched[parts[seeds & mask]] = True
    return touched[np.asarray(parts, np.int32)]
