"""A silhouette as a polar map of its edges, on which a rotation is a cyclic shift.

The map says how much edge, facing which way, lies near each point of a grid of rings and spokes. It is
blurred enough that a limb may move, and it needs no starting point. Lengths are in units of the
silhouette's standard deviation.
"""

from functools import cache

import cv2
import numpy as np
from scipy import fft

from napari_gops.progress import Progress

N_RINGS, N_SPOKES, N_DIRECTIONS = 7, 32, 8
OUTER_RING = 3.5  # a disc reaches 2; legs and stalks reach further
POOLING = 0.45  # how far an edge may move and still match
SMOOTHING = 0.05  # of the outline; hides the pixels' steps
CANVAS = 96  # pixels
PIXELS_PER_UNIT = 12
N_TURNS = 128  # rotations tried for each pair
PAIRS = 50_000  # compared at once


def edge_map(mask: np.ndarray, stretch: float) -> np.ndarray:
    """(directions, rings, spokes) of unit length. Directions are measured from the radius."""
    canvas = _standardised(mask, stretch)
    gradient = (cv2.Scharr(canvas, -1, 1, 0) + 1j * cv2.Scharr(canvas, -1, 0, 1)).ravel()
    edge = np.flatnonzero(np.abs(gradient) > 1e-3 * np.abs(gradient).max())
    positions, pooling = _grid()
    facing = np.angle(gradient[edge] / positions[edge]) / (2 * np.pi) * N_DIRECTIONS
    off = (facing - np.arange(N_DIRECTIONS)[:, None] + N_DIRECTIONS / 2) % N_DIRECTIONS - N_DIRECTIONS / 2
    votes = ((1 - np.abs(off)).clip(0) * np.abs(gradient[edge])).astype(np.float32)
    # The root keeps long, plain edges from drowning a stalk or an ear.
    pooled = np.sqrt(votes @ pooling[edge]).reshape(N_DIRECTIONS, N_RINGS, N_SPOKES)
    return pooled / (np.linalg.norm(pooled) or 1)


def distances(maps: np.ndarray, anchors: np.ndarray, progress: Progress) -> np.ndarray:
    """(N, A) From each edge map to each anchor's, at the rotation and reflection that bring them closest."""
    mirrored = np.roll(maps[anchors, ::-1, :, ::-1], (1, 1), (1, 3))
    targets = _spectra(np.concatenate([maps[anchors], mirrored])).conj().mT
    apart = np.empty((len(maps), len(anchors)), np.float32)
    rows = max(PAIRS // len(anchors), 1)
    for start in range(0, len(maps), rows):
        progress.report("Comparing shapes", start, len(maps))
        products = (_spectra(maps[start : start + rows]) @ targets).transpose(1, 2, 0)
        cosines = fft.irfft(products, N_TURNS).max(2).reshape(-1, 2, len(anchors)).max(1)
        apart[start : start + rows] = np.sqrt((2 - 2 * cosines * N_TURNS / N_SPOKES).clip(0))
    return apart


def _spectra(maps: np.ndarray) -> np.ndarray:
    """(frequencies, N, directions × rings)"""
    return np.ascontiguousarray(fft.rfft(maps.reshape(len(maps), -1, N_SPOKES)).transpose(2, 0, 1))


def _standardised(mask: np.ndarray, stretch: float) -> np.ndarray:
    """The silhouette at a standard place and size, with the share `stretch` of its elongation taken out."""
    image = mask.astype(np.float32)
    # Enough pixels for the canvas, and no more, so that a huge mask costs no more than a small one.
    shrink = 4 * CANVAS / max(mask.shape)
    if shrink < 1:
        size = np.ceil(np.multiply(mask.shape[::-1], shrink)).astype(int).tolist()
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    image = np.pad(image, 3 + max(image.shape) // 16)
    moments = cv2.moments(image)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, axes = np.linalg.eigh(spread / moments["m00"] + np.eye(2) / 12)  # a pixel's own variance
    unit = variances.prod() ** 0.25
    linear = axes * (variances / unit**2) ** (-stretch / 2) @ axes.T * PIXELS_PER_UNIT / unit
    smooth = cv2.GaussianBlur(image, (0, 0), max(SMOOTHING * unit, 0.7))
    return cv2.warpAffine(smooth, np.c_[linear, (CANVAS - 1) / 2 - linear @ centre], (CANVAS, CANVAS))


@cache
def _grid() -> tuple[np.ndarray, np.ndarray]:
    """The canvas's pixels as complex positions, and the weight of each at each point of the polar grid."""
    axis = (np.arange(CANVAS) - (CANVAS - 1) / 2) / PIXELS_PER_UNIT
    positions = (axis + 1j * axis[:, None]).ravel()
    radii = (np.arange(N_RINGS) + 0.5) / N_RINGS * OUTER_RING
    points = np.outer(radii, np.exp(2j * np.pi * np.arange(N_SPOKES) / N_SPOKES)).ravel()
    # An outer point stands for more area.
    weights = np.abs(points) * np.exp(-0.5 * (np.abs(positions[:, None] - points) / POOLING) ** 2)
    # Weights too small to matter would be subnormal numbers, which are slow.
    return positions, np.where(weights > 1e-12, weights, 0).astype(np.float32)
