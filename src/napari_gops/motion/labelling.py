"""The outcome of segmentation: a motion for each track."""

from typing import NamedTuple

import numpy as np

UNASSIGNED = 0
BACKGROUND = 1


class Labelling(NamedTuple):
    labels: np.ndarray
    """(N,) int32. Motions count from 1, which is the background; 0 is unassigned."""
    confidence: np.ndarray
    """(N,) float32 from 0 to 1."""
