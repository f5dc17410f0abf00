"""From the network's outputs to the objects of one frame."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from napari_gops.detection.trained import shapes
from napari_gops.detection.trained.box_masks import window_round
from napari_gops.detection.trained.model import CENTRE, MASK, SHAPE, STRIDE
from napari_gops.motion.frames import Size

REACH = 1.6  # half-axes, beyond which no pixel is an object's
KERNEL = 0.35  # half-axes, within which every pixel is
SAME_OBJECT = 0.7  # half-axes between two peaks of one object
SHAPE_LIMITS = (0, -1.2, -1.2), (3.5, 1.2, 1.2)  # of what the network can have seen


class Peaks(NamedTuple):
    """A row for each, the highest first, in the picture's pixels."""

    height: np.ndarray
    """From 0 to 1."""
    centre: np.ndarray
    ellipse: np.ndarray
    level: np.ndarray

    def select(self, rows: np.ndarray) -> "Peaks":
        return Peaks(*(column[rows] for column in self))


def find_peaks(outputs: Sequence[np.ndarray], zooms: np.ndarray, least: float) -> Peaks:
    """`zooms` is (levels, 2): the picture's pixels along x and y for each working pixel."""
    parts = []
    for level, (output, zoom) in enumerate(zip(outputs, zooms, strict=True)):
        heat = expit(output[..., CENTRE])
        smooth = cv2.GaussianBlur(heat, (3, 3), 0.5)
        y, x = np.nonzero((smooth >= cv2.dilate(smooth, np.ones((3, 3), np.uint8))) & (heat >= least))
        offsets = np.mgrid[-1:2, -1:2].reshape(2, -1)
        weights = np.pad(heat, 1)[y[:, None] + 1 + offsets[0], x[:, None] + 1 + offsets[1]] ** 2
        centre = (np.c_[x, y] + weights @ offsets[::-1].T / weights.sum(1, keepdims=True) + 0.5) * STRIDE
        ellipse = shapes.decode(output[y, x, SHAPE].clip(*SHAPE_LIMITS)) * np.outer(zoom, zoom)
        parts.append(Peaks(heat[y, x], centre * zoom, ellipse, np.full(len(x), level)))
    peaks = Peaks(*map(np.concatenate, zip(*parts, strict=True)))
    peaks = peaks.select(np.argsort(-peaks.height, kind="stable"))
    return peaks.select(_are_distinct(peaks))


def _are_distinct(peaks: Peaks) -> np.ndarray:
    """Which lie in the middle of no higher one that is kept."""
    kept = np.ones(len(peaks.height), bool)
    reach = SAME_OBJECT * np.sqrt(np.trace(peaks.ellipse, axis1=1, axis2=2).max(initial=0))
    pairs = KDTree(peaks.centre).query_pairs(reach, output_type="ndarray")
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    apart = np.diff(peaks.centre[pairs], axis=1)
    squares = (apart @ np.linalg.inv(peaks.ellipse[pairs].mean(1)) * apart).sum((1, 2))
    for higher, lower in pairs[squares < SAME_OBJECT**2].tolist():
        kept[lower] &= not kept[higher]
    return kept


def outline_peaks(peaks: Peaks, outputs: Sequence[np.ndarray], zooms: np.ndarray, size: Size) -> np.ndarray:
    """(height, width) for each pixel, 1 + the row of the nearest peak whose mask it lies on, or else 0."""
    labels = np.zeros(size[::-1], np.int32)
    nearest = np.full(size[::-1], REACH**2, np.float32)
    odds = {level: _mask_odds(outputs[level], zooms[level], size) for level in set(peaks.level.tolist())}
    for row, (_, centre, ellipse, level) in enumerate(zip(*peaks, strict=True)):
        window = window_round(centre, REACH * np.sqrt(np.diag(ellipse)), labels.shape)
        rows, columns = np.ogrid[window]
        squares = shapes.squared_distances(ellipse, columns + 0.5 - centre[0], rows + 0.5 - centre[1])
        # The network is less sure of the pixels of a faint object, so the limit is half its own best.
        chance = expit(odds[level][window])
        is_own = chance > chance[squares <= max(KERNEL**2, squares.min())].max() / 2
        is_own |= squares <= max(KERNEL**2, squares.min())
        is_own &= squares < nearest[window]
        labels[window][is_own] = row + 1
        nearest[window][is_own] = squares[is_own]
    return labels


def _mask_odds(output: np.ndarray, zoom: np.ndarray, size: Size) -> np.ndarray:
    height, width, _ = output.shape
    pixels = output[..., MASK].reshape(height, width, STRIDE, STRIDE).transpose(0, 2, 1, 3)
    enlargement = np.c_[np.diag(zoom), (zoom - 1) / 2]
    return cv2.warpAffine(
        pixels.reshape(height * STRIDE, -1), enlargement, size, borderMode=cv2.BORDER_REPLICATE
    )
