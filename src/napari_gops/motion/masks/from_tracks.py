"""Labelled tracks to a mask for every frame.

Tracks say roughly where a body is, and the frames on either side say which pixels there move with it. A label
holds for a track's whole life, which is what keeps the masks from flickering.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_gops.lazy import LazyStack
from napari_gops.motion import appearance
from napari_gops.motion.frames import Frames, Size, fit_within
from napari_gops.motion.masks.photometric import (
    PhotometricParameters,
    homography,
    homography_error,
    motion_log_odds,
    warp_error,
)
from napari_gops.motion.masks.read_ahead import ReadAhead
from napari_gops.motion.masks.refinement import RefinementParameters, blurred, refined, sampled
from napari_gops.motion.points import pixels_of, spacing_of
from napari_gops.motion.region import allowed_at
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED
from napari_gops.objects.trajectories import Trajectories

N_CACHED = 8  # pictures; each serves three masks, and several masks are made at once
FAINT = 1e-4  # the weight of a body's median step at each pixel, against 1 for a track
SURE = 0.5  # the belief, from −1 to 1, from which a body is sure of a pixel
COARSE_SPACING = 4  # working pixels; with sparser tracks, the evidence of every second pixel is enough


@dataclass(frozen=True)
class MaskParameters:
    """Lengths are in units of the distance between tracks."""

    working_size: int = 400
    """Pixels on the long side. Finer masks gain little for their time."""
    reach: float = 1
    """A track speaks for the pixels so near it."""
    margin: float = 3
    """How far a body may reach past its outermost track."""
    emptiness: float = 0.05
    """Where there are no tracks, the background counts as this dense."""
    last_chance: float = 0.001
    """And a body as this dense, so that colour and motion can still claim a limb without tracks."""
    place_weight: float = 0.55
    prior: float = -0.1
    """Log odds."""
    photometric: PhotometricParameters = field(default_factory=PhotometricParameters)
    refinement: RefinementParameters = field(default_factory=RefinementParameters)


MASKS = MaskParameters()


class _Neighbour(NamedTuple):
    """The frame before or after, and how the present frame's tracks get there."""

    lab: np.ndarray
    steps: np.ndarray
    """NaN for the tracks that are not seen there."""
    background: np.ndarray
    """A homography."""


class Masks(LazyStack):
    """(F, H, W): 0 on the background, and each body's label on the body."""

    def __init__(
        self,
        frames: Frames,
        tracks: Trajectories,
        labels: np.ndarray,
        region: np.ndarray | None,
        tuned: MaskParameters = MASKS,
    ) -> None:
        super().__init__((len(frames), *frames.size[::-1]), np.min_scalar_type(labels.max(initial=0)))
        self._outliner = ReadAhead(
            _Outliner(frames, tracks, labels.astype(self.dtype), region, tuned), len(frames)
        )

    def _frame(self, index: int) -> np.ndarray:
        return self._outliner(index).copy()


class _Outliner:
    def __init__(
        self,
        frames: Frames,
        tracks: Trajectories,
        labels: np.ndarray,
        region: np.ndarray | None,
        tuned: MaskParameters,
    ) -> None:
        self._frames, self._dtype, self._region = frames, labels.dtype, region
        self._tuned, size = tuned, fit_within(frames.size, tuned.working_size)
        self._size, self._enlargement = size, np.divide(frames.size, size)
        self._tracks = tracks
        self._labels = labels
        self._lab = lru_cache(N_CACHED)(lambda index: _lab_of(frames, index, size))

    def __call__(self, index: int) -> np.ndarray:
        mask = np.zeros(self._frames.size[::-1], self._dtype)
        labels, places = self._tracks_at(index)
        if labels.max(initial=0) <= BACKGROUND:
            return mask
        points = np.asfortranarray(places[1]).clip(0, np.array(self._size, np.float32) - 1)
        before = self._neighbour(index - 1, points, places[0], labels)  # frames are read fastest in order
        lab, spacing = self._lab(index), _spacing(points, self._tuned.working_size)
        after = self._neighbour(index + 1, points, places[2], labels)
        neighbours = [neighbour for neighbour in (before, after) if neighbour is not None]
        best, margin = np.zeros(mask.shape, np.float32), self._tuned.margin * spacing
        for label in (bodies := np.unique(labels[labels > BACKGROUND])):
            mine = labels == label
            own = points.T.compress(mine, axis=1)
            low = np.maximum(own.min(1) - margin, 0).astype(int)
            high = np.minimum(own.max(1) + margin + 1, self._size).astype(int)
            sides, crop = (mine, ~mine & (labels != UNASSIGNED)), lab[_box(low, high)]
            stride = 2 if spacing >= COARSE_SPACING else 1
            log_odds, density = _log_odds(crop, low, points, sides, neighbours, spacing, stride, self._tuned)
            belief = refined(crop, log_odds, spacing, self._tuned.refinement, stride)
            if len(bodies) > 1:  # where two are sure of a pixel, it goes to the one whose tracks are there
                belief = np.where(belief > SURE, SURE + cv2.resize(density, belief.shape[::-1]), belief)
            box = _box(*(np.rint(corner * self._enlargement).astype(int) for corner in (low, high)))
            belief = cv2.resize(belief, best[box].shape[::-1], interpolation=cv2.INTER_LINEAR)
            mask[box][belief > best[box]] = label
            np.maximum(best[box], belief, out=best[box])
        return mask if self._region is None else mask * allowed_at(self._region, index, self._frames.size)

    def _tracks_at(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The labels of a frame's tracks, and their (3, n, 2) places from the frame before to the next."""
        ids, places = self._tracks.between(index - 1, index + 2)
        here = np.isfinite(places[:, 1, 0])
        places = (places[here, :, :2].swapaxes(0, 1) + 0.5) / self._enlargement - 0.5
        return self._labels[ids[here]], places.astype(np.float32)

    def _neighbour(
        self, index: int, points: np.ndarray, there: np.ndarray, labels: np.ndarray
    ) -> _Neighbour | None:
        static = np.flatnonzero((labels == BACKGROUND) & np.isfinite(there[:, 0]))
        background = homography(points.take(static, axis=0), there.take(static, axis=0))
        return None if background is None else _Neighbour(self._lab(index), there - points, background)


def _lab_of(frames: Frames, index: int, size: Size) -> np.ndarray:
    """Read at twice the size, since a video gives its hues at half the resolution that is asked for."""
    picture = frames.colour(index, (2 * size[0], 2 * size[1]) if 2 * size[0] <= frames.size[0] else size)
    return appearance.to_lab(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def _box(low: np.ndarray, high: np.ndarray) -> tuple[slice, slice]:
    return slice(low[1], high[1]), slice(low[0], high[0])


def _spacing(points: np.ndarray, working_size: int) -> float:
    """The distance between tracks where there are tracks, in working pixels."""
    if len(points) < 5:
        return working_size / 50
    tree = KDTree(points, leafsize=100, compact_nodes=False, balanced_tree=False)  # quick to build
    fourth = tree.query(points[:: 1 + len(points) // 100], [5])[0]
    return float(np.clip(spacing_of(fourth), 2, working_size / 20))


def _log_odds(
    lab: np.ndarray,
    origin: np.ndarray,
    points: np.ndarray,
    sides: tuple[np.ndarray, np.ndarray],
    neighbours: list[_Neighbour],
    spacing: float,
    stride: int,
    tuned: MaskParameters,
) -> tuple[np.ndarray, np.ndarray]:
    """That each `sampled` pixel of a crop is on the body, and the density of the body's tracks there.

    `sides` marks its tracks and the others.
    """
    mine, reach, points = sides[0], tuned.reach * spacing, points - origin.astype(np.float32)
    shape = lab[::stride, ::stride].shape
    dots = _dots(shape, points / stride, np.column_stack(sides) * (spacing / stride) ** 2)
    inside, outside = cv2.split(blurred(dots, reach / stride))
    by_place = np.log((inside + tuned.last_chance) / (outside + tuned.emptiness))

    by_background, by_body = [], []
    from_crop = np.array([[1, 0, origin[0]], [0, 1, origin[1]], [0, 0, 1]])
    for other, steps, background in neighbours:
        by_background.append(sampled(homography_error(lab, other, background @ from_crop), stride))
        if (going := np.flatnonzero(mine & np.isfinite(steps[:, 0]))).size:
            flow = _flow(lab.shape, points.take(going, axis=0), steps.take(going, axis=0) + origin, reach)
            by_body.append(sampled(warp_error(lab, other, flow), stride))
    by_motion = motion_log_odds(by_background, by_body, dots[..., 1] > 0, tuned.photometric)
    return tuned.place_weight * by_place + by_motion + tuned.prior, inside


def _dots(shape: tuple[int, ...], points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A picture that is 0 but for each point's row of `values`."""
    y, x = pixels_of(points)
    seen = np.flatnonzero((x >= 0) & (y >= 0) & (x < shape[1]) & (y < shape[0]))
    dots = np.zeros((*shape[:2], values.shape[1]), np.float32)
    dots[y[seen], x[seen]] = values.take(seen, axis=0)
    return dots


def _flow(shape: tuple[int, ...], points: np.ndarray, steps: np.ndarray, reach: float) -> np.ndarray:
    """The steps, spread to every pixel. They are smooth, so a coarse grid will do."""
    coarse = max(shape[0] // 2, 1), max(shape[1] // 2, 1)
    sums = blurred(_dots(coarse, points / 2, np.column_stack([steps, np.ones(len(steps))])), reach / 2)
    middle = FAINT * np.sort(steps, axis=0)[len(steps) // 2]
    x, y, weight = (
        plane + least for plane, least in zip(cv2.split(sums), [*middle.tolist(), FAINT], strict=True)
    )
    return cv2.resize(cv2.merge([x / weight, y / weight]), shape[1::-1])
