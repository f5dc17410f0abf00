"""The stretches of rows that a summary has one row for: an object's whole life, or one of its time bins."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Spans:
    of_row: np.ndarray
    """(R,) the span that each row is in."""
    firsts: np.ndarray
    lasts: np.ndarray

    @classmethod
    def of(cls, motion: np.ndarray, time_bin: np.ndarray) -> Self:
        begins = (np.diff(motion, prepend=-1) != 0) | (np.diff(time_bin, prepend=-1) != 0)
        firsts = np.flatnonzero(begins)
        return cls(np.cumsum(begins) - 1, firsts, np.r_[firsts[1:], len(motion)][: len(firsts)] - 1)

    def __len__(self) -> int:
        return len(self.firsts)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return self._reduced(values, "sum")

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Like the other reductions, it passes over NaN."""
        return self._reduced(values, "mean")

    def max(self, values: np.ndarray) -> np.ndarray:
        return self._reduced(values, "max")

    def count(self, rows: np.ndarray) -> np.ndarray:
        """Here and below, `rows` are indices or a mask."""
        return np.bincount(self.of_row[rows], minlength=len(self))

    def sum_at(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row[rows], values[rows], len(self))

    def min_at(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """NaN for a span with none of these rows."""
        least = np.full(len(self), np.nan)
        np.fmin.at(least, self.of_row[rows], values[rows])
        return least

    def _reduced(self, values: np.ndarray, how: str) -> np.ndarray:
        return pd.Series(values).groupby(self.of_row).agg(how).to_numpy()
