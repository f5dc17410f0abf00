"""From rough log odds to an outline: colours say which pixels are the object's, and edges place the line."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.cluster.vq import vq

from napari_gops.motion import appearance
from napari_gops.motion.masks.barriers import barrier_evidence
from napari_gops.motion.masks.guided_filter import linear_fits, predicted

N_SHADES, N_SAMPLED = 12, 400  # the local colour model's palette, and the pixels that it is chosen from
RARE = 0.01  # the share of a neighbourhood below which a shade tells nothing
AXES = np.array([appearance.LIGHTNESS_WEIGHT, 1, 1], np.float32)


@dataclass(frozen=True)
class RefinementParameters:
    """Lengths are in units of `grain`, the scale to which the rough log odds are right."""

    colour_weight: float = 0.9
    """Of the log odds from the colours of the whole object and all that is round it."""
    local_weight: float = 0.8
    """Of those from the shades nearby. In grey, a shade means different things in different places."""
    local_reach: float = 3
    edge_window: float = 1.6
    flatness: float = 15
    """Squared CIELAB units. Less variance than this is no edge."""
    gain: float = 1.8
    """On the log odds, before they are smoothed."""
    n_rounds: int = 2
    """The colours are learnt again from the first outline, which also gives the seeds of the barriers."""
    barrier_weight: float = 0.8
    """Log odds for each e-fold of `barrier_evidence`."""
    barrier_reach: float = 1.5
    """What lies farther from the first outline is surely not the object."""


def refined(
    lab: np.ndarray, log_odds: np.ndarray, grain: float, tuned: RefinementParameters, stride: int = 1
) -> np.ndarray:
    """From −1 to 1, that each pixel is on the object.

    With a `stride` of 2, `log_odds` are those of `sampled` pixels, and only the last step sees the others.
    """
    sample, width = sampled(lab, stride), int(tuned.edge_window * grain / stride) | 1
    guide = guide_of(sample)
    colours = _ColourModels(sample, guide, max(int(grain), 1) / stride, tuned)

    def fits_after(belief: np.ndarray, by_barriers: np.ndarray | float = 0.0) -> np.ndarray:
        rough = np.tanh((log_odds + by_barriers + colours.log_odds(belief)) * (tuned.gain / 2))
        return linear_fits(guide, rough, width, tuned.flatness)

    fits = fits_after(np.tanh(log_odds / 2))
    for _ in range(tuned.n_rounds - 1):
        belief = predicted(fits, guide)
        evidence = barrier_evidence(guide, belief > 0, tuned.barrier_reach * grain / stride)
        fits = fits_after(belief, tuned.barrier_weight * evidence)
    if stride > 1:  # the fast guided filter (He and Sun, 2015)
        fits, guide = cv2.pyrUp(fits)[: lab.shape[0], : lab.shape[1]], guide_of(lab)
    return predicted(fits, guide)


def sampled(image: np.ndarray, stride: int) -> np.ndarray:
    """Every so many pixels each way. Averages would be colours that are on neither side of an edge."""
    return image[::stride].take(np.arange(0, image.shape[1], stride), axis=1)


def guide_of(lab: np.ndarray) -> np.ndarray:
    """The colours as edges are judged."""
    return cv2.transform(lab.astype(np.float32), np.diag(AXES))


class _ColourModels:
    """Histograms of the object and the rest: of all colours, and of a few shades in each cell of a grid."""

    def __init__(self, lab: np.ndarray, guide: np.ndarray, cell: float, tuned: RefinementParameters) -> None:
        rows, columns = ((np.arange(side) / cell).astype(np.intp) for side in guide.shape[:2])
        self._shape, self._cell, self._tuned = (rows[-1] + 1, columns[-1] + 1, N_SHADES), cell, tuned
        self._colours = appearance.colour_bins(lab).astype(np.intp, copy=False)
        self._shades = (rows[:, None] * self._shape[1] + columns) * N_SHADES + _shades(guide)

    def log_odds(self, belief: np.ndarray) -> np.ndarray:
        """For each pixel, by the histograms that this belief gives."""
        tuned = self._tuned
        chance = (1 + belief.clip(-1, 1).ravel()) / 2
        # A pixel counts for each side by the square of its chance, so doubtful ones count little.
        sides = np.square(chance), np.square(1 - chance)
        colours = _histograms(self._colours, sides, (appearance.N_BINS,))
        shades = _histograms(self._shades, sides, self._shape)
        overall = tuned.colour_weight * appearance.log_odds(*appearance.shares(*colours))
        nearby = np.array([blurred(side, tuned.local_reach) for side in shades])
        inside, outside = (
            nearby / (nearby @ np.ones((N_SHADES, 1), np.float32) + 3 * RARE * self._cell**2) + RARE
        )
        local = tuned.local_weight * np.log(inside / outside)
        return overall.take(self._colours) + local.take(self._shades)


def _histograms(bins: np.ndarray, sides: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> np.ndarray:
    counts = [np.bincount(bins.ravel(), weights, np.prod(shape)) for weights in sides]
    return np.array(counts, np.float32).reshape(len(sides), *shape)


def _shades(guide: np.ndarray) -> np.ndarray:
    """Each pixel's nearest in a palette from k-means, which starts from bands of lightness."""
    colours = guide.reshape(-1, 3)
    sample = colours[np.linspace(0, len(colours) - 1, N_SAMPLED).astype(int)]
    bands = (np.argsort(np.argsort(sample[:, 0])) * N_SHADES // N_SAMPLED).astype(np.int32)[:, None]
    stop = cv2.TERM_CRITERIA_COUNT, 6, 0
    palette = cv2.kmeans(sample, N_SHADES, bands, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]
    return vq(colours, palette, check_finite=False)[0].reshape(guide.shape[:2])


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (int(5 * sigma) | 1,) * 2, sigma)
