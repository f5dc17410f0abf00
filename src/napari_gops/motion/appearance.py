"""Colour as evidence: how much likelier a colour is on one thing than on another."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

N_LEVELS = 12  # bins along each axis of CIELAB
N_BINS = N_LEVELS**3
CHROMA_REACH = 32  # natural colours seldom lie farther than this from grey
BIN_BLUR = 0.5
RARE = 2e-4  # the share below which a colour tells nothing
MAX_LOG_ODDS = 4
ALIKE = 10  # in CIELAB
LIGHTNESS_WEIGHT = 0.5  # shading changes lightness more than hue
_BLUR = gaussian_filter1d(
    np.eye(N_LEVELS, dtype=np.float32), BIN_BLUR, radius=1
)  # along one axis, as a matrix


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """(..., 3) uint8 to OpenCV's 8-bit CIELAB."""
    return cv2.cvtColor(np.ascontiguousarray(rgb).reshape(1, -1, 3), cv2.COLOR_RGB2Lab).reshape(rgb.shape)


def difference(lab: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance between the rows `first` and `second` of (N, 3) colours."""
    axes = lab.T * np.array([[LIGHTNESS_WEIGHT], [1], [1]], np.float32)
    return np.sqrt(sum(np.square(axis[first] - axis[second]) for axis in axes))


def likeness(lab: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From 0 to 1, by their `difference`."""
    return np.exp(np.square(difference(lab, first, second)) / (-2 * ALIKE**2))


def colour_bins(lab: np.ndarray) -> np.ndarray:
    levels = np.arange(256)
    chroma = ((levels - 128 + CHROMA_REACH) * N_LEVELS // (2 * CHROMA_REACH)).clip(0, N_LEVELS - 1)
    parts = levels * N_LEVELS // 256 * N_LEVELS**2, chroma * N_LEVELS, chroma
    return parts[0].take(lab[..., 0]) + parts[1].take(lab[..., 1]) + parts[2].take(lab[..., 2])


def shares(*counts: np.ndarray) -> np.ndarray:
    """Smooth histograms that sum to 1, one from each (N_BINS,) weighted count."""
    cubes = np.array(counts, np.float32).reshape(-1, N_LEVELS, N_LEVELS, N_LEVELS)
    smooth = _BLUR @ (_BLUR @ cubes @ _BLUR).reshape(len(cubes), N_LEVELS, -1)
    smooth = smooth.reshape(-1, N_BINS)
    return smooth / (smooth.sum(1, keepdims=True) + 1e-9)


def log_odds(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """For each bin, from its two shares."""
    return np.log((inside + RARE) / (outside + RARE)).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)


def log_odds_between(bins: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """For each bin, from some colours' bins and their weights on either side."""
    return log_odds(*shares(*(np.bincount(bins, side, N_BINS) for side in (inside, outside))))


def overlap(bins: np.ndarray, others: np.ndarray) -> float:
    """The Bhattacharyya coefficient of two sets of colours: 1 if they are the same, 0 if they share none."""
    counts = (np.bincount(part, minlength=N_BINS) for part in (bins, others))
    return float(np.sqrt(shares(*counts).prod(0)).sum())
