"""Telling objects apart by size, shape and colour, as far as the clip shows these to be distinctive."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.sizes import Sizes
from napari_gops.detection.background.tracklets import Tracklets

DEGREES_OF_FREEDOM = 4  # of the Student distributions; pose and light make heavy tails


def describe(blobs: Blobs, sizes: Sizes) -> np.ndarray:
    """(B, D) for each blob."""
    usual = sizes.area_at(blobs.centre[:, 1])
    long = np.linalg.eigvalsh(blobs.covariance)[:, 1]
    colours = blobs.colours.astype(np.float32).reshape(len(usual), 3, -1)
    if not sizes.upright:
        colours = colours.mean(1, keepdims=True)
    lightness = colours.mean(2, keepdims=True)
    hue = (colours - lightness)[..., ::2] if colours.shape[2] == 3 else colours[..., :0]
    shades = np.concatenate([lightness, hue], axis=2).reshape(len(usual), -1)
    return np.c_[np.log(blobs.area / usual), np.log(long / usual), shades].astype(np.float32)


class Looks(NamedTuple):
    """The variance of the difference between two descriptions, of one object and of two."""

    same: np.ndarray
    different: np.ndarray

    @classmethod
    def learn(cls, described: np.ndarray, tracklets: Tracklets, single: np.ndarray, pace: float) -> Self:
        """From tracklets that hold one object: each half against the other, and against other tracklets."""
        long = np.flatnonzero(single & (tracklets.lengths >= 2 * pace))
        long = long[np.argsort(-tracklets.lengths[long], kind="stable")[:500]]
        if len(long) < 2:
            return cls(*np.ones((2, described.shape[1])))
        halves = np.array(
            [
                [described[half].mean(0) for half in np.array_split(tracklets.blobs_of(t), 2)]
                for t in long.tolist()
            ]
        )
        same = np.square(halves[:, 0] - halves[:, 1]).mean(0)
        between = 2 * halves.mean(1).var(0)
        same += 0.02 * between + 1e-6
        return cls(same, np.maximum(between, same))

    def cost(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The log-odds that they are two objects. 0 where a description is NaN."""
        squares, power = np.square(one - other), (DEGREES_OF_FREEDOM + 1) / 2

        def surprise(variance: np.ndarray) -> np.ndarray:
            return np.log(variance) / 2 + power * np.log1p(squares / variance / DEGREES_OF_FREEDOM)

        return np.nan_to_num((surprise(self.same) - surprise(self.different)).sum(-1))
