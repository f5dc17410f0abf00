"""The outcome of segmentation: a motion for each track."""

from typing import NamedTuple

import numpy as np

UNASSIGNED = 0
BACKGROUND = 1
MAX_LABEL = 65_535  # a long clip of traffic holds thousands of bodies, and masks are at most 16 bits deep


class Labelling(NamedTuple):
    labels: np.ndarray
    """(N,) int32. Motions count from 1, which is the background; 0 is unassigned."""
    confidence: np.ndarray
    """(N,) float32 from 0 to 1."""
