"""Telling individuals apart by their appearance, as far as the clip shows it to be distinctive."""

from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.linalg import eigh

from napari_gops.arrays import median_row
from napari_gops.linking.student import surprise

LEAST_CHANGE = 0.02  # of the variance between individuals, by which one differs from itself however steady
EXAMPLES_EACH = 4  # for each descriptor, at which their correlations are half believed


class Examples(NamedTuple):
    """What a clip teaches: all detections of one sure piece of track show the same individual."""

    descriptors: np.ndarray
    """(R, D) for each detection."""
    pieces: list[list[np.ndarray]]
    """The detections of each such piece, in two or more consecutive stretches."""


class Appearance(Protocol):
    """What the linker asks about the look of two stretches of track."""

    def summary(self, detections: np.ndarray) -> np.ndarray:
        """Of one or more detections of one object."""

    def costs(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """For rows of summaries, the log-odds that each pair shows two individuals and not one."""


class LinearDiscriminant(NamedTuple):
    """Fisher's: the directions in which pieces differ more from each other than each does from itself."""

    projected: np.ndarray
    """(R, K) each detection along those, in units of the usual difference within one individual."""
    variances: np.ndarray
    """(K,) of the difference between two individuals."""

    @classmethod
    def learn(cls, examples: Examples) -> Self:
        descriptors, pieces = examples
        if len(pieces) < 2:
            return cls(descriptors[:, :0], np.zeros(0))
        medians = [np.array([median_row(descriptors[rows]) for rows in piece], float) for piece in pieces]
        changes = np.concatenate([own - own.mean(0) for own in medians])
        n_changes = len(changes) - len(pieces)
        within = 2 * changes.T @ changes / n_changes
        between = 2 * np.cov(np.concatenate(medians).T, bias=True)
        is_own = np.eye(len(within))
        belief = np.maximum(is_own, n_changes / (n_changes + EXAMPLES_EACH * len(within)))
        within = within * belief + is_own * (LEAST_CHANGE * between + 1e-6)
        variances, directions = eigh(between * belief, within)
        return cls(descriptors @ directions[:, variances > 1].astype(np.float32), variances[variances > 1])

    def summary(self, detections: np.ndarray) -> np.ndarray:
        return median_row(self.projected[detections])

    def costs(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        squares = np.square(one - other)
        return (surprise(squares, 1) - surprise(squares, self.variances)).sum(-1)
