"""The marked frames, with what the network should give for each of their pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_gops.detection.trained.box_masks import mask_in_box, window_round
from napari_gops.detection.trained.model import STRIDE
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.detection.trained.shapes import squared_distances
from napari_gops.motion.frames import Size
from napari_gops.objects.examples import Example

SAME_BOX = 0.6  # the overlap from which the boxes of two examples are of one object
NARROWEST_PEAK = 0.6 * STRIDE  # working pixels; a narrower one could fall between the cells
PEAK_REACH = 1.5  # half-axes of its box, beyond which a peak is nothing
PIXEL_VARIANCE = 1 / 12


class Marks(NamedTuple):
    """All that was marked in one frame, in the clip's pixels."""

    frame: int
    boxes: np.ndarray
    masks: list[np.ndarray | None]
    areas: np.ndarray
    """(A, 4) in which every object is marked."""

    @property
    def radii(self) -> np.ndarray:
        return np.sqrt((self.boxes[:, 2:] - self.boxes[:, :2]).prod(1)) / 2

    @property
    def centres(self) -> np.ndarray:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def neighbour_distances(self) -> np.ndarray:
        """Infinite for a lone object."""
        return KDTree(self.centres).query(self.centres, [2])[0][:, 0]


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


def marks_by_frame(examples: Sequence[Example], size: Size) -> list[Marks]:
    """Where two examples mark one object, the later one counts."""
    found: dict[int, Marks] = {}
    for example in examples:
        boxes = np.reshape(example.boxes, (-1, 4))
        area = np.clip([example.within or (0, 0, *size)], 0, size * 2)
        earlier = found.get(example.frame, Marks(example.frame, boxes[:0], [], area[:0]))
        (kept,) = np.nonzero(overlaps(earlier.boxes, boxes).max(1, initial=0) < SAME_BOX)
        masks = [*(earlier.masks[row] for row in kept), *example.masks]
        found[example.frame] = Marks(
            example.frame, np.r_[earlier.boxes[kept], boxes], masks, np.r_[earlier.areas, area]
        )
    return [found[frame] for frame in sorted(found)]


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N, M) intersection over union."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    shared = sides.clip(min=0).prod(2)
    area, other_area = ((each[:, 2:] - each[:, :2]).prod(1) for each in (boxes, others))
    return shared / (area[:, None] + other_area - shared)


def sheet_of(marks: Marks, planes: np.ndarray, full_size: Size, recipe: Recipe) -> Sheet:
    zoom = np.tile(np.divide(planes.shape[1::-1], full_size), 2)
    corners = (np.r_[marks.areas, marks.boxes] * zoom).reshape(-1, 2)
    middle = (corners.min(0) + corners.max(0)) / 2
    window = window_round(middle, np.ptp(corners, axis=0) / 2 + recipe.crop, planes.shape)
    origin = np.tile([window[1].start, window[0].start], 2)
    marks = marks._replace(boxes=marks.boxes * zoom - origin, areas=marks.areas * zoom - origin)
    planes = planes[window].copy()
    is_marked = _covered(marks.areas, planes.shape)
    in_box = _covered(marks.boxes, planes.shape)
    peaks, owner = _peaks(marks, planes.shape, recipe)
    masks = np.zeros(planes.shape[:2], bool)
    ellipses = np.empty((len(marks.boxes), 2, 2))
    for row, (box, given) in enumerate(zip(marks.boxes, marks.masks, strict=True)):
        if given is None:
            part, mask, _ = mask_in_box(planes, box, is_marked & ~in_box)
            own = mask & (owner[part] == row)
        else:
            part, mask = _laid_out(given, box, planes.shape)
            own = mask
        masks[part] |= mask
        ellipses[row] = _ellipse_of(own if own.any() else mask)
    # Beyond the marked area, only the middle of a box is sure to hold no other centre.
    is_known = is_marked | (peaks > np.exp(-2))
    targets = np.dstack([peaks, masks, is_known]).astype(np.float32)
    return Sheet(planes, targets, owner, marks.centres, marks.radii, ellipses, marks.areas)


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
    widths = np.minimum(
        half_axes,
        recipe.spacing * marks.neighbour_distances[:, None] * half_axes / half_axes.min(1, keepdims=True),
    )
    widths = np.maximum(recipe.peak_width * widths, NARROWEST_PEAK)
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


def _ellipse_of(mask: np.ndarray) -> np.ndarray:
    """The uniform one with the same second moments."""
    pixels = np.argwhere(mask)[:, ::-1]
    return 4 * (np.cov(pixels.T, ddof=0) + PIXEL_VARIANCE * np.eye(2))
