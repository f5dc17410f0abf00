"""An outline as a sequence of shape contexts (Belongie, Malik and Puzicha), matched by dynamic time warping.

A context is a histogram of where the rest of the outline lies, seen from one point and along its tangent.
Warping lets one limb be longer or bend further, which an edge map cannot.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from napari_gops.shapes.silhouettes import outer_contour, spaced_evenly, standard_frame

N_POINTS = 48  # that have a context
N_ANGLES = 8
LOG_RADII = np.arange(4) - 2.2  # of the rings, to base 2, in mean distances between two points
MOST_WARP = N_POINTS // 8  # points; how far a match may run ahead or behind
WARP_COST = 0.1  # of each such step, where a match of unlike contexts costs about 1


def shape_contexts(mask: np.ndarray, stretch: float) -> np.ndarray:
    """(points, rings, angles) The root of each histogram, which therefore has unit length."""
    centre, linear, _ = standard_frame(mask, stretch)
    curve = (outer_contour(mask) - centre) @ linear @ [1, 1j]
    curve = spaced_evenly((np.roll(curve, 1) + 2 * curve + np.roll(curve, -1)) / 4, 2 * N_POINTS)
    tangents = (np.roll(curve, -2) - np.roll(curve, 2))[::2, None]
    offsets = (curve - curve[::2, None]) * np.exp(-1j * np.angle(tangents))
    radii = np.log2(np.abs(offsets) / (np.abs(offsets).mean() or 1) + 1e-3).clip(*LOG_RADII[[0, -1]])
    turns = np.angle(offsets)[..., None] / (2 * np.pi) * N_ANGLES - np.arange(N_ANGLES)
    rings = (1 - np.abs(radii[..., None] - LOG_RADII)).clip(0)
    angles = (1 - np.abs((turns + N_ANGLES / 2) % N_ANGLES - N_ANGLES / 2)).clip(0)
    angles[offsets == 0] = 1 / N_ANGLES  # the point itself lies in no direction
    return np.sqrt(rings.mT @ angles / len(curve))


class Contexts:
    """The shape contexts of the anchors, ready to be compared with others."""

    def __init__(self, contexts: np.ndarray) -> None:
        mirrored = contexts[:, ::-1, :, (N_ANGLES // 2 - np.arange(N_ANGLES)) % N_ANGLES]
        self._sequences = _sequences(np.stack([contexts, mirrored], 1))
        self._spectra = fft.rfft(self._sequences, axis=2)

    def distances(self, contexts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """(N, C) From each outline to each of its `chosen` anchors, from the best start, mirrored or not."""
        pairs = zip(_sequences(contexts), chosen, strict=True)
        costs = np.concatenate([self._costs(sequence, anchors) for sequence, anchors in pairs], axis=2)
        totals = np.zeros(costs.shape[1:], np.float32)
        for cost in costs:
            warped = totals + WARP_COST
            np.minimum(totals[1:], warped[:-1], out=totals[1:])
            np.minimum(totals[:-1], warped[1:], out=totals[:-1])
            totals += cost
        return totals.min(0).reshape(chosen.shape) / N_POINTS

    def _costs(self, sequence: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """(points, warps, anchors) The distances between contexts, near each anchor's best unwarped match."""
        overlaps = fft.irfft(np.vecdot(fft.rfft(sequence, axis=0), self._spectra[anchors]), N_POINTS)
        sides, starts = np.divmod(overlaps.reshape(len(anchors), -1).argmax(1), N_POINTS)
        points = (starts[:, None] + np.arange(-MOST_WARP, N_POINTS + MOST_WARP)) % N_POINTS
        cosines = sequence @ self._sequences[anchors[:, None], sides[:, None], points].mT
        band = sliding_window_view(cosines, 2 * MOST_WARP + 1, axis=2).diagonal(axis1=1, axis2=2)
        return np.sqrt((2 - 2 * band.T).clip(0))


def _sequences(contexts: np.ndarray) -> np.ndarray:
    """(..., points, bins) Of unit length again, after being kept in half precision."""
    flat = contexts.reshape(*contexts.shape[:-2], -1).astype(np.float32)
    return flat / np.linalg.norm(flat, axis=-1, keepdims=True)
