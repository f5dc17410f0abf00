"""Outlining one object in one picture: what is asked of any way of doing it, and the way without weights."""

from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from napari_gops.motion import appearance
from napari_gops.motion.masks.refinement import RefinementParameters, blurred, refined
from napari_gops.motion.outlines.flow import GRAIN, CloseUp, dense_flow, parts_touching

Box = tuple[int, int, int, int]
"""The left, top, right and bottom edges."""
Mender = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a picture and a rough mask that is not empty, a better mask."""

WINDOWS = 0.05, 0.3  # of the picture's long side: how far a small and a large object reach from a click
TOLERANCES = 2.0 ** np.arange(2, 6, 0.5)  # in CIELAB, within which a region is grown
FLOW_GAIN = 10  # the CIELAB units that a step of one pixel counts as


class Outliner(Protocol):
    """Pictures are full-size RGB, and masks are booleans of that size."""

    is_rough: bool
    """Whether its outlines are coarser than a detector's."""

    def in_box(self, picture: np.ndarray, box: Box, rough: np.ndarray) -> np.ndarray:
        """A better outline of the object in a box, of which `rough` is one."""

    def at_point(self, picture: np.ndarray, nearby: np.ndarray, point: tuple[int, int]) -> np.ndarray:
        """`nearby` is the frame before or after."""

    def mended(self, picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """A better outline of the object that `mask` roughly covers."""

    def remembering(self, picture: np.ndarray, mask: np.ndarray) -> Mender | None:
        """If there is one, a mender that knows this very object by its looks."""


class FastOutliner:
    """By colour, edges and flow."""

    is_rough = True

    def in_box(self, picture: np.ndarray, box: Box, rough: np.ndarray) -> np.ndarray:
        return rough

    def at_point(self, picture: np.ndarray, nearby: np.ndarray, point: tuple[int, int]) -> np.ndarray:
        """Of the regions of like colour or like flow round the point, the one with the clearest edge."""
        click = box_mask((*point, point[0] + 1, point[1] + 1), picture.shape)
        best, mask = 0.0, np.zeros_like(click)
        for window in WINDOWS:
            close_up = CloseUp.of(click, least_margin=window)
            lab, other = (appearance.to_lab(close_up.view(rgb)) for rgb in (picture, nearby))
            x, y = close_up.points(np.add(point, 0.5)).astype(int)
            for features in (blurred(lab.astype(np.float32), 1), FLOW_GAIN * dense_flow(lab, other)):
                merit, region = _clearest_region(np.linalg.norm(features - features[y, x], axis=2), x, y)
                if merit * window**0.5 > best:
                    log_odds = 4 * blurred(region.astype(np.float32), GRAIN / 2) - 2
                    found = close_up.mask(refined(lab, log_odds, GRAIN, RefinementParameters()), click.shape)
                    if (found := parts_touching(found, click)).any():
                        best, mask = merit * window**0.5, found
        return mask

    def mended(self, picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return mask

    def remembering(self, picture: np.ndarray, mask: np.ndarray) -> Mender | None:
        return None


def _clearest_region(distance: np.ndarray, x: int, y: int) -> tuple[float, np.ndarray]:
    """The region that grows least as its tolerance doubles, as in MSER (Matas et al., 2002), by merit."""
    seed = np.zeros(distance.shape, bool)
    seed[y, x] = True
    regions = [parts_touching(distance < tolerance, seed) for tolerance in TOLERANCES]
    areas = np.array([np.count_nonzero(region) for region in regions])
    sides = [sum(int(edge.any()) for edge in (r[0], r[-1], r[:, 0], r[:, -1])) for r in regions[1:-1]]
    merits = (areas[:-2] / areas[2:]) * areas[1:-1] ** 0.25 * np.less(sides, 2)
    return float(merits.max()), regions[1 + merits.argmax()]


def box_mask(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape[:2], bool)
    mask[box[1] : box[3], box[0] : box[2]] = True
    return mask


def box_of(mask: np.ndarray) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return x, y, x + width, y + height
