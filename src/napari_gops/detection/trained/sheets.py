"""The marked frames, with what the network should give for each of their pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.detection.measuring import PIXEL_VARIANCE
from napari_gops.detection.trained.box_masks import mask_in_box, window_round
from napari_gops.detection.trained.marks import Marks
from napari_gops.detection.trained.model import STRIDE
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.detection.trained.shapes import squared_distances
from napari_gops.motion.frames import Size
from napari_gops.progress import Progress

NARROWEST_PEAK = 0.6 * STRIDE  # working pixels; a narrower one could fall between the cells
PEAK_REACH = 1.5  # half-axes of its box, beyond which a peak is nothing
MISPLACED = 0.15  # of its sides, the most by which a box is moved onto its object
UNDECIDED_MARGIN = 2  # working pixels


class Sheet(NamedTuple):
    """The marked part of one frame at one level of the pyramid, in that level's pixels."""

    planes: np.ndarray
    targets: np.ndarray
    """(height, width, 3) the peaks, the masks, and 1 where those are known."""
    owner: np.ndarray
    """(height, width) float32: the index of the nearest object."""
    centres: np.ndarray
    radii: np.ndarray
    ellipses: np.ndarray
    """(N, 2, 2) of the masks, with the squared half-axes as eigenvalues."""
    areas: np.ndarray
    mistakes: np.ndarray
    """(M, 2) the places that need the most practice, with those that were marked as no object."""


def sheet_of(
    marks: Marks, planes: np.ndarray, full_size: Size, recentres: bool, recipe: Recipe, progress: Progress
) -> Sheet:
    """If it `recentres`, each box is moved towards the middle of its mask, which a click seldom hits."""
    zoom = np.tile(np.divide(planes.shape[1::-1], full_size), 2)
    corners = (np.r_[marks.areas, marks.boxes] * zoom).reshape(-1, 2)
    middle = (corners.min(0) + corners.max(0)) / 2
    window = window_round(middle, np.ptp(corners, axis=0) / 2 + recipe.crop, planes.shape)
    origin = np.tile([window[1].start, window[0].start], 2)
    planes = planes[window].copy()
    undecided = marks.undecided * zoom - origin + UNDECIDED_MARGIN * np.array([-1, -1, 1, 1])
    denied = marks.areas[marks.is_empty].reshape(-1, 2, 2).mean(1)
    mistakes = np.r_[marks.mistakes, denied] * zoom[:2] - origin[:2]
    marks = marks._replace(boxes=marks.boxes * zoom - origin, areas=marks.areas * zoom - origin)
    is_marked = _covered(marks.areas, planes.shape) & ~_covered(undecided, planes.shape)
    peaks, owner = _peaks(marks, planes.shape, recipe)
    masks, centroids, ellipses = _masks(marks, planes, is_marked, owner, progress)
    if recentres:
        most = MISPLACED * (marks.boxes[:, 2:] - marks.boxes[:, :2])
        marks = marks._replace(boxes=marks.boxes + np.tile((centroids - marks.centres).clip(-most, most), 2))
        peaks, owner = _peaks(marks, planes.shape, recipe)
    # Beyond the marked area, only the middle of a box is sure to hold no other centre.
    is_known = is_marked | (peaks > np.exp(-2))
    targets = np.dstack([peaks, masks, is_known]).astype(np.float32)
    return Sheet(planes, targets, owner, marks.centres, marks.radii, ellipses, marks.areas, mistakes)


def _masks(
    marks: Marks, planes: np.ndarray, is_marked: np.ndarray, owner: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels of all objects, and each one's centroid and ellipse of the same second moments."""
    is_ground = is_marked & ~_covered(marks.boxes, planes.shape)
    masks = np.zeros(planes.shape[:2], bool)
    centroids = np.empty((len(marks.boxes), 2))
    ellipses = np.empty((len(marks.boxes), 2, 2))
    for row, (box, given) in enumerate(zip(marks.boxes, marks.masks, strict=True)):
        progress.check()
        part, mask = (
            mask_in_box(planes, box, is_ground) if given is None else _laid_out(given, box, planes.shape)
        )
        masks[part] |= mask
        own = mask & (owner[part] == row) if given is None else mask
        pixels = np.argwhere(own if own.any() else mask)[:, ::-1] + (part[1].start, part[0].start)
        centroids[row] = pixels.mean(0) + 0.5
        ellipses[row] = 4 * (np.cov(pixels.T, ddof=0) + PIXEL_VARIANCE * np.eye(2))
    return masks, centroids, ellipses


def _covered(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    covered = np.zeros(shape[:2], bool)
    for left, top, right, bottom in np.rint(boxes).clip(min=0).astype(int).tolist():
        covered[top : max(bottom, top + 1), left : max(right, left + 1)] = True
    return covered


def _peaks(marks: Marks, shape: tuple[int, ...], recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian on each centre, and each pixel's nearest object."""
    peaks = np.zeros(shape[:2], np.float32)
    owner = np.zeros_like(peaks)
    nearest = np.full_like(peaks, np.inf)
    half_axes = (marks.boxes[:, 2:] - marks.boxes[:, :2]) / 2
    # Peaks that lie close are narrowed, so that a dip stays between them.
    narrowing = np.minimum(recipe.spacing * marks.neighbour_distances / half_axes.min(1), 1)
    widths = np.maximum(recipe.peak_width * half_axes * narrowing[:, None], NARROWEST_PEAK)
    # An object that is mostly off the picture has its peak at the edge.
    centres = marks.centres.clip(0, shape[1::-1])
    for row, centre in enumerate(centres):
        window = window_round(centre, np.maximum(PEAK_REACH * half_axes[row], 3 * widths[row]), shape)
        rows, columns = np.ogrid[window]
        offsets = columns + 0.5 - centre[0], rows + 0.5 - centre[1]
        peak = np.exp(-squared_distances(np.diag(widths[row] ** 2), *offsets) / 2)
        peaks[window] = np.maximum(peaks[window], peak)
        distance = squared_distances(np.diag(half_axes[row] ** 2), *offsets)
        owner[window][distance < nearest[window]] = row
        nearest[window] = np.minimum(nearest[window], distance)
    return peaks, owner


def _laid_out(
    bitmap: np.ndarray, box: np.ndarray, shape: tuple[int, ...]
) -> tuple[tuple[slice, slice], np.ndarray]:
    """A given mask, stretched over its box."""
    sides = box[2:] - box[:2]
    window = window_round(box[:2] + sides / 2, sides / 2, shape)
    scale = sides / bitmap.shape[::-1]
    smooth = cv2.blur(bitmap.astype(np.float32), np.maximum(np.rint(1 / scale), 1).astype(int).tolist())
    shift = box[:2] - (window[1].start, window[0].start) + (scale - 1) / 2
    size = window[1].stop - window[1].start, window[0].stop - window[0].start
    covered = cv2.warpAffine(smooth, np.c_[np.diag(scale), shift], size)
    return window, covered >= covered.max() / 2
