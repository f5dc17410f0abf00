"""How an object looks against its surroundings, learnt by random ferns (Özuysal et al., 2007).

A fern is a histogram over a few of a pixel's features. Learning is counting, so examples can be added,
weighed and forgotten at no cost, and what was never seen counts for neither side.
"""

from itertools import cycle, islice

import cv2
import numpy as np

from napari_gops.compiled import compiled
from napari_gops.motion.masks.refinement import blurred

L, A, B, L_ROUND, A_ROUND, B_ROUND, TEXTURE, X, Y = range(N_FEATURES := 9)
LOOKS = (
    (L, A, B, TEXTURE),
    (L_ROUND, A_ROUND, B_ROUND, TEXTURE),
    (L, A, B, L_ROUND),
    (L, A, B, A_ROUND),
    (L, A, B, B_ROUND),
)
"""The features of each kind of fern that knows only how a pixel looks."""
PLACED_LOOKS = (X, Y, L, A), (X, Y, L, B), (X, Y, L_ROUND, TEXTURE)
"""And of those that know where: a dark patch is a wheel in one place and a shadow in another."""
N_LOOKS, N_PLACED = 10, 6  # ferns
DEPTH = 4  # features in a fern
N_LEVELS = 6  # into which a fern cuts each of them
N_SAMPLED = 500  # pixels of the object, and as many of the rest, from which the levels are taken
RARE = 4e-4  # the share below which a cell tells nothing
CONTEXT = 2.5  # pixels of a close-up, over which a pixel's surroundings are averaged
GAIN = 40  # grey levels for a unit of texture, or for the object's radius


def features_of(lab: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """(H, W, N_FEATURES) bytes. Places are from the centre of the `rough` mask, in its radii."""
    features = np.empty((*rough.shape, N_FEATURES), np.uint8)
    features[..., L : B + 1] = lab
    features[..., L_ROUND : B_ROUND + 1] = blurred(lab, CONTEXT)
    detail = np.abs(cv2.Laplacian(blurred(lab[..., 0].astype(np.float32), CONTEXT / 3), -1))
    features[..., TEXTURE] = (GAIN * np.sqrt(blurred(detail, CONTEXT))).clip(0, 255)
    moments = cv2.moments(rough.view(np.uint8), binaryImage=True)
    area = max(moments["m00"], 1)
    radius = np.sqrt((moments["mu20"] + moments["mu02"]) / area + 1)
    rows, columns = np.ogrid[: rough.shape[0], : rough.shape[1]]
    for feature, places, moment in ((X, columns, "m10"), (Y, rows, "m01")):
        features[..., feature] = (128 + GAIN * (places - moments[moment] / area) / radius).clip(0, 255)
    return features


class Ferns:
    """Their levels are random quantiles of one picture's features, so they suit any contrast, and grey."""

    def __init__(self, features: np.ndarray, rough: np.ndarray, n_placed: int = N_PLACED) -> None:
        random = np.random.default_rng(0)
        sides = [random.choice(features[side], N_SAMPLED) for side in (rough, ~rough) if side.any()]
        values = np.sort(np.concatenate(sides), axis=0)
        self._chosen = np.array([*islice(cycle(LOOKS), N_LOOKS), *islice(cycle(PLACED_LOOKS), n_placed)])
        self._levels = np.zeros((*self._chosen.shape, 256), np.uint16)
        for (fern, slot), feature in np.ndenumerate(self._chosen):
            quantiles = (np.arange(N_LEVELS - 1) + random.uniform(0.1, 0.9)) / (N_LEVELS - 1)
            edges = values[(quantiles * len(values)).astype(int), feature]
            # Halfway to the next value that occurs, so that a plain body's noise falls in one level.
            above = np.searchsorted(values[:, feature], edges, "right")
            edges = (edges + np.r_[values[:, feature], 255][above].astype(float)) / 2
            self._levels[fern, slot] = np.searchsorted(edges, np.arange(256)) * N_LEVELS**slot

    def cells(self, features: np.ndarray) -> np.ndarray:
        """(H, W, ferns) the cell of each fern that each pixel falls in."""
        cells = np.empty((*features.shape[:2], len(self._chosen)), np.uint16)
        _drop(_by_pixel(features), self._chosen, self._levels, _by_pixel(cells))
        return cells


def shares_of(cells: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """(2, ferns, cells) how the object and the rest are spread. A pixel counts by its belief squared."""
    counts = np.zeros((2, cells.shape[2], N_LEVELS**DEPTH), np.float32)
    _count(_by_pixel(cells), belief.astype(np.float32).ravel(), counts)
    return counts / (counts[:, :1].sum(2, keepdims=True) + 1)


def log_odds_of(cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """That each pixel is on the object: the mean of the ferns' answers."""
    inside, outside = shares + np.float32(RARE)
    log_odds = np.empty(cells.shape[:2], np.float32)
    _mean(_by_pixel(cells), np.log(inside / outside), log_odds.ravel())
    return log_odds


def _by_pixel(planes: np.ndarray) -> np.ndarray:
    return planes.reshape(-1, planes.shape[2])


@compiled
def _drop(features: np.ndarray, chosen: np.ndarray, levels: np.ndarray, cells: np.ndarray) -> None:
    for pixel in range(len(features)):
        for fern in range(len(chosen)):
            cell = 0
            for slot in range(DEPTH):
                cell += levels[fern, slot, features[pixel, chosen[fern, slot]]]
            cells[pixel, fern] = cell


@compiled
def _count(cells: np.ndarray, belief: np.ndarray, counts: np.ndarray) -> None:
    for pixel in range(len(cells)):
        side = 0 if belief[pixel] > 0 else 1
        for fern in range(cells.shape[1]):
            counts[side, fern, cells[pixel, fern]] += belief[pixel] ** 2


@compiled
def _mean(cells: np.ndarray, table: np.ndarray, means: np.ndarray) -> None:
    for pixel in range(len(cells)):
        total = np.float32(0)
        for fern in range(cells.shape[1]):
            total += table[fern, cells[pixel, fern]]
        means[pixel] = total / cells.shape[1]
