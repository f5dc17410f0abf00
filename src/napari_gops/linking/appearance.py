"""Telling individuals apart by their appearance, as far as the clip shows it to be distinctive."""

import os
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.linalg import eigh

from napari_gops.arrays import median_row
from napari_gops.linking.student import surprise

MODE = os.environ.get("MODE", "lda")
SHRINK = float(os.environ.get("SHRINK", 0.3))


class Examples(NamedTuple):
    """What a clip teaches: all detections of one tracklet show the same individual."""

    descriptors: np.ndarray
    """(R, D) for each detection."""
    tracklets: list[np.ndarray]
    """The detections of each long tracklet that holds one object."""


class Appearance(Protocol):
    """What the linker asks about the look of two stretches of track."""

    def summary(self, detections: np.ndarray) -> np.ndarray:
        """Of one or more detections of one object."""

    def costs(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """For rows of summaries, the log-odds that each pair shows two individuals and not one."""


class LinearDiscriminant(NamedTuple):
    """The directions in which tracklets differ more from each other than each does from itself."""

    descriptors: np.ndarray
    directions: np.ndarray
    """(D, K) scaled so that two summaries of one individual differ along each with a variance of 1."""
    variances: np.ndarray
    """(K,) of the difference between two individuals."""

    @classmethod
    def learn(cls, examples: Examples) -> Self:
        descriptors, tracklets = examples
        if len(tracklets) < 2:
            return cls(descriptors, np.zeros((descriptors.shape[1], 0)), np.zeros(0))
        halves = np.array(
            [[descriptors[half].mean(0) for half in np.array_split(rows, 2)] for rows in tracklets], float
        )
        change = halves[:, 0] - halves[:, 1]
        within = change.T @ change / len(change)
        between = 2 * np.cov(halves.mean(1).T, bias=True)
        if MODE == "diag":
            same = np.diag(within) + 0.02 * np.diag(between) + 1e-6
            return cls(descriptors, np.diag(same**-0.5), np.maximum(np.diag(between) / same, 1))
        within = (
            (1 - SHRINK) * within
            + SHRINK * np.diag(np.diag(within))
            + np.diag(0.02 * np.diag(between) + 1e-6)
        )
        variances, directions = eigh(between, within)
        return cls(descriptors, directions[:, variances > 1], variances[variances > 1])

    def summary(self, detections: np.ndarray) -> np.ndarray:
        return median_row(self.descriptors[detections] @ self.directions)

    def costs(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        squares = np.square(one - other)
        return (surprise(squares, 1) - surprise(squares, self.variances)).sum(-1)
