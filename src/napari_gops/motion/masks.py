"""Labelled tracks to a mask for every frame.

Tracks say roughly where a body is, its colours say which pixels there are its own, and the image's edges
place the outline. A label holds for a track's whole life, which is what keeps the masks from flickering.
"""

from functools import lru_cache, partial

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_gops.motion import appearance
from napari_gops.motion.features import pixels_of, spacing_of
from napari_gops.motion.frames import Frames, fit_within
from napari_gops.motion.guided_filter import GuidedFilter
from napari_gops.motion.labelling import BACKGROUND, UNASSIGNED
from napari_gops.motion.lazy import LazyStack
from napari_gops.motion.region import allowed_at
from napari_gops.motion.trajectories import Trajectories

WORKING_SIZE = 320  # pixels on the long side; finer masks are no more accurate
# In units of the distance between tracks:
NEAR, FAR, FAR_WEIGHT = 0.5, 1.3, 0.1  # a track speaks for the pixels near it, and faintly for those farther
MARGIN = 4  # how far a body may reach past its outermost track
EDGE_WINDOW = 1.8
EMPTINESS = 0.1  # where there are no tracks, the background counts as this dense
LAST_CHANCE = 0.002  # and a body as this dense, so that colour can still claim a limb without tracks

COLOUR_WEIGHT = 2
FLATNESS = 30  # squared CIELAB units
N_ROUNDS = 2  # the colours are learnt again from the first outline
N_CACHED = 4  # napari asks for the same frame several times


class Masks(LazyStack):
    """(F, H, W): 0 on the background, and each body's label on the body."""

    def __init__(
        self, frames: Frames, tracks: Trajectories, labels: np.ndarray, region: np.ndarray | None
    ) -> None:
        super().__init__((len(frames), *frames.size[::-1]), np.min_scalar_type(labels.max(initial=0)))
        self._cached = lru_cache(N_CACHED)(partial(_mask, frames, tracks, labels.astype(self.dtype), region))

    def _frame(self, index: int) -> np.ndarray:
        return self._cached(index).copy()


def _mask(
    frames: Frames, tracks: Trajectories, labels: np.ndarray, region: np.ndarray | None, index: int
) -> np.ndarray:
    ids, points = tracks.at(index)
    labels, mask = labels[ids], np.zeros(frames.size[::-1], labels.dtype)
    if labels.max(initial=0) <= BACKGROUND:
        return mask
    size = fit_within(frames.size, WORKING_SIZE)
    enlargement = np.divide(frames.size, size)
    points = ((points[:, :2] + 0.5) / enlargement - 0.5).clip(0, np.subtract(size, 1))
    picture, spacing = frames.colour(index, size), _spacing(points)
    best = np.zeros(mask.shape, np.float32)
    for label in np.unique(labels[labels > BACKGROUND]):
        mine = labels == label
        low = np.maximum(points[mine].min(0) - MARGIN * spacing, 0).astype(int)
        high = np.minimum(points[mine].max(0) + MARGIN * spacing + 1, size).astype(int)
        others = ~mine & (labels != UNASSIGNED)
        belief = _belief(appearance.to_lab(picture[_box(low, high)]), points - low, mine, others, spacing)
        box = _box(*(np.rint(corner * enlargement).astype(int) for corner in (low, high)))
        belief = cv2.resize(belief, best[box].shape[::-1], interpolation=cv2.INTER_LINEAR)
        mask[box][belief > best[box]] = label
        np.maximum(best[box], belief, out=best[box])
    return mask if region is None else mask * allowed_at(region, index, frames.size)


def _box(low: np.ndarray, high: np.ndarray) -> tuple[slice, slice]:
    return slice(low[1], high[1]), slice(low[0], high[0])


def _spacing(points: np.ndarray) -> float:
    """The distance between tracks where there are tracks, in working pixels."""
    if len(points) < 5:
        return WORKING_SIZE / 50
    fourth = KDTree(points, balanced_tree=False).query(points[:: 1 + len(points) // 100], [5])[0]
    return float(np.clip(spacing_of(fourth), 2, WORKING_SIZE / 20))


def _belief(
    lab: np.ndarray, points: np.ndarray, mine: np.ndarray, others: np.ndarray, spacing: float
) -> np.ndarray:
    """From −1 to 1, that each pixel is on the body."""
    inside = _density(lab.shape[:2], points, mine, spacing) + LAST_CHANCE
    outside = _density(lab.shape[:2], points, others, spacing) + EMPTINESS
    by_place, chance = np.log(inside / outside), inside / (inside + outside)
    guide = lab * np.array([appearance.LIGHTNESS_WEIGHT, 1, 1], np.float32)
    smooth, bins = GuidedFilter(guide, int(EDGE_WINDOW * spacing) | 1, FLATNESS), appearance.colour_bins(lab)
    for _ in range(N_ROUNDS):
        counts = (
            np.bincount(bins.ravel(), np.square(p).ravel(), appearance.N_BINS) for p in (chance, 1 - chance)
        )
        by_colour = appearance.log_odds(*appearance.shares(*counts)).take(bins)
        belief = smooth(np.tanh((by_place + COLOUR_WEIGHT * by_colour) / 2))
        chance = (belief.clip(-1, 1) + 1) / 2
    return belief


def _density(shape: tuple[int, ...], points: np.ndarray, weights: np.ndarray, spacing: float) -> np.ndarray:
    """About 1 amid tracks of weight 1."""
    y, x = pixels_of(points)
    seen = (x >= 0) & (y >= 0) & (x < shape[1]) & (y < shape[0])
    dots = np.zeros(shape, np.float32)
    dots[y[seen], x[seen]] = weights[seen] * spacing**2
    near, far = (cv2.GaussianBlur(dots, (int(5 * s * spacing) | 1,) * 2, s * spacing) for s in (NEAR, FAR))
    return near + FAR_WEIGHT * far
