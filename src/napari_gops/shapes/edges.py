"""A silhouette as a polar map of its edges, on which a rotation is a cyclic shift.

The map says how much edge, facing which way, lies near each point of a grid of rings and spokes. It is
blurred enough that a limb may move, and it needs no starting point. Lengths are in units of the
silhouette's standard deviation.
"""

from functools import lru_cache

import cv2
import numpy as np
from scipy import fft

from napari_gops.shapes.silhouettes import standard_frame
from napari_gops.subspace.clustering import unit_rows

N_RINGS, N_SPOKES = 7, 32
OUTER_RING = 3.5  # a disc reaches 2; legs and stalks reach further
SMOOTHING = 0.05  # of the outline; hides the pixels' steps
CANVAS = 96  # pixels
PIXELS_PER_UNIT = 12
N_TURNS = 128  # rotations tried for each pair


def edge_map(mask: np.ndarray, stretch: float, n_directions: int, pooling: float) -> np.ndarray:
    """(directions, rings, spokes) of unit length. Directions are measured from the radius."""
    canvas = _standardised(mask, stretch)
    gradient = (cv2.Scharr(canvas, -1, 1, 0) + 1j * cv2.Scharr(canvas, -1, 0, 1)).ravel()
    edge = np.flatnonzero(np.abs(gradient) > 1e-3 * np.abs(gradient).max())
    positions, weights = _grid(pooling)
    facing = np.angle(gradient[edge] / positions[edge]) / (2 * np.pi) * n_directions
    off = (facing - np.arange(n_directions)[:, None] + n_directions / 2) % n_directions - n_directions / 2
    votes = ((1 - np.abs(off)).clip(0) * np.abs(gradient[edge])).astype(np.float32)
    # The root keeps long, plain edges from drowning a stalk or an ear.
    pooled = np.sqrt(votes @ weights[edge]).reshape(n_directions, N_RINGS, N_SPOKES)
    return pooled / (np.linalg.norm(pooled) or 1)


class EdgeMaps:
    """The edge maps of the anchors, ready to be compared with others."""

    def __init__(self, maps: np.ndarray) -> None:
        mirrored = np.roll(maps[:, ::-1, :, ::-1], (1, 1), (1, 3))
        self._spectra = _spectra(np.concatenate([maps, mirrored])).conj().mT

    def distances(self, maps: np.ndarray) -> np.ndarray:
        """(N, A) From each map to each anchor's, at the rotation and reflection that bring them closest."""
        products = (_spectra(maps) @ self._spectra).transpose(1, 2, 0)
        cosines = fft.irfft(products, N_TURNS).max(2).reshape(len(maps), 2, -1).max(1)
        return np.sqrt((2 - 2 * cosines * N_TURNS / N_SPOKES).clip(0))


def _spectra(maps: np.ndarray) -> np.ndarray:
    """(frequencies, N, directions × rings)"""
    rows = unit_rows(maps.reshape(len(maps), -1).astype(np.float32))
    return np.ascontiguousarray(fft.rfft(rows.reshape(len(maps), -1, N_SPOKES)).transpose(2, 0, 1))


def _standardised(mask: np.ndarray, stretch: float) -> np.ndarray:
    """The silhouette at a standard place and size, with the share `stretch` of its elongation taken out."""
    image = np.pad(mask.astype(np.float32), 3 + max(mask.shape) // 16)
    centre, linear, unit = standard_frame(image, stretch)
    linear = linear * PIXELS_PER_UNIT
    smooth = cv2.GaussianBlur(image, (0, 0), max(SMOOTHING * unit, 0.7))
    return cv2.warpAffine(smooth, np.c_[linear, (CANVAS - 1) / 2 - linear @ centre], (CANVAS, CANVAS))


@lru_cache(2)
def _grid(pooling: float) -> tuple[np.ndarray, np.ndarray]:
    """The canvas's pixels as complex positions, and the weight of each at each point of the polar grid."""
    axis = (np.arange(CANVAS) - (CANVAS - 1) / 2) / PIXELS_PER_UNIT
    positions = (axis + 1j * axis[:, None]).ravel()
    radii = (np.arange(N_RINGS) + 0.5) / N_RINGS * OUTER_RING
    points = np.outer(radii, np.exp(2j * np.pi * np.arange(N_SPOKES) / N_SPOKES)).ravel()
    # An outer point stands for more area.
    weights = np.abs(points) * np.exp(-0.5 * (np.abs(positions[:, None] - points) / pooling) ** 2)
    # Weights too small to matter would be subnormal numbers, which are slow.
    return positions, np.where(weights > 1e-12, weights, 0).astype(np.float32)
