"""From the pixels that a detector picked to its table of detections."""

import numpy as np

from napari_gops.compiled import compiled
from napari_gops.objects.detections import Detections
from napari_gops.objects.regions import PIXEL_VARIANCE, Regions, Runs, regions_of, run_centres

N_BANDS = 3  # of a detection's height, each with its own mean colour: head and shirt, waist, legs
N_RINGS = 3  # of equal area round its centre, which stay the same as it turns
BIN_WIDTH = 4  # grey levels, in the histogram from which quantiles are read
QUANTILES = 0.1, 0.3, 0.5, 0.7, 0.9  # unlike means, these hardly change when an outline takes in some ground


def measure_detections(
    runs: Runs, frame: np.ndarray, score: np.ndarray | None = None, colours: np.ndarray | None = None
) -> Detections:
    """`frame` and `score` are for each region. `colours` is (P, 1 or 3) uint8, for each pixel of the runs."""
    regions = regions_of(runs, frame)
    covariance = _covariances(runs, regions)
    brightness = appearance = np.empty((len(regions), 0))
    if colours is not None:
        brightness, appearance = _described(runs, regions, covariance, colours)
    return Detections(
        **regions.geometry(),
        covariance=covariance.astype(np.float32),
        score=np.ones(len(regions), np.float32) if score is None else score.astype(np.float32),
        brightness=brightness.astype(np.float32),
        appearance=appearance.astype(np.float16),
    )


def _covariances(runs: Runs, regions: Regions) -> np.ndarray:
    offsets = (run_centres(runs) - regions.position[runs.region]).T
    covariance = np.empty((len(regions), regions.n_axes, regions.n_axes))
    for one, other in zip(*np.triu_indices(regions.n_axes), strict=True):
        within_run = PIXEL_VARIANCE * (runs.length**2 if other == 0 else one == other)
        moments = (offsets[one] * offsets[other] + within_run) * runs.length
        covariance[:, one, other] = np.bincount(runs.region, moments, len(regions)) / regions.area
        covariance[:, other, one] = covariance[:, one, other]
    return covariance


def _described(
    runs: Runs, regions: Regions, covariance: np.ndarray, colours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns `brightness` and `appearance`. A volume is described as seen along z."""
    top = regions.box[runs.region, 1]
    band = (runs.start[:, 1] - top) * N_BANDS // (regions.box[runs.region, regions.n_axes + 1] - top)
    offsets = np.ascontiguousarray(runs.start[:, :2] - regions.position[runs.region, :2], float)
    # A uniform ellipse ends at a squared Mahalanobis distance of 4.
    to_ring = np.linalg.inv(covariance[:, :2, :2]) * (N_RINGS / 4)
    cells = np.zeros((len(regions), N_BANDS + N_RINGS, 2 + colours.shape[1]))
    histogram = np.zeros((len(regions), 256 // BIN_WIDTH))
    region, length, band = (np.ascontiguousarray(each, np.int64) for each in (runs.region, runs.length, band))
    _add_up(region, length, band, offsets, to_ring, np.ascontiguousarray(colours), cells, histogram)
    overall = cells[:, :N_BANDS].sum(1, keepdims=True) / regions.area[:, None, None]
    # One pixel of the overall colour in each cell stands in where the cell is empty.
    means = (cells[..., 1:] + overall[..., 1:]) / (cells[..., :1] + 1)
    mean, deviation = _grey(overall[..., 1:])
    greys, deviations = _grey(means)
    # Each channel less the grey, but for the last, which the others determine.
    hues = np.concatenate(means[..., 1:].T - greys.T)[: -greys.shape[1]].T
    shares = histogram / regions.area[:, None]
    below = shares.cumsum(1) - shares
    quantiles = [BIN_WIDTH * ((share - below) / (shares + 1e-9)).clip(0, 1).sum(1) for share in QUANTILES]
    return np.c_[mean, deviation], np.c_[np.transpose(quantiles), greys, deviations, hues]


def _grey(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean grey level and its standard deviation, from the means of its square and of the channels."""
    grey = means[..., 1:].mean(-1)
    return grey, np.sqrt(np.maximum(means[..., 0] - grey**2, 0))


@compiled
def _add_up(
    region: np.ndarray,
    length: np.ndarray,
    band: np.ndarray,
    offsets: np.ndarray,
    to_ring: np.ndarray,
    colours: np.ndarray,
    cells: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Add each pixel to its band and its ring: one, its squared grey level, and its channels."""
    pixel = 0
    for run in range(len(length)):
        own = region[run]
        y = offsets[run, 1]
        for step in range(length[run]):
            x = offsets[run, 0] + step
            ring = int(
                to_ring[own, 0, 0] * x * x + 2 * to_ring[own, 0, 1] * x * y + to_ring[own, 1, 1] * y * y
            )
            grey = 0.0
            for channel in range(colours.shape[1]):
                grey += colours[pixel, channel] / colours.shape[1]
            for cell in (band[run], N_BANDS + min(ring, N_RINGS - 1)):
                cells[own, cell, 0] += 1
                cells[own, cell, 1] += grey * grey
                for channel in range(colours.shape[1]):
                    cells[own, cell, 2 + channel] += colours[pixel, channel]
            histogram[own, int(grey) // BIN_WIDTH] += 1
            pixel += 1
