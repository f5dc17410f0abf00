"""The stretches of rows that a summary has one row for: an object's whole life, or one of its time bins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Spans:
    firsts: np.ndarray
    lasts: np.ndarray

    @classmethod
    def of(cls, motion: np.ndarray, time_bin: np.ndarray) -> Self:
        begins = (np.diff(motion, prepend=-1) != 0) | (np.diff(time_bin, prepend=-1) != 0)
        firsts = np.flatnonzero(begins)
        return cls(firsts, np.r_[firsts[1:], len(motion)][: len(firsts)] - 1)

    def __len__(self) -> int:
        return len(self.firsts)

    @cached_property
    def of_row(self) -> np.ndarray:
        """(R,) the span that each row is in."""
        return np.repeat(np.arange(len(self)), self.lasts + 1 - self.firsts)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Like the other reductions, it passes over NaN."""
        if values.dtype.kind != "f":
            return np.add.reduceat(values, self.firsts, dtype=np.int64)
        return np.add.reduceat(np.where(np.isnan(values), 0, values), self.firsts, dtype=float)

    def mean(self, values: np.ndarray) -> np.ndarray:
        n_known = self.sum(~np.isnan(values))
        return self.sum(values) / np.where(n_known > 0, n_known, np.nan)

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.fmax.reduceat(values, self.firsts)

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
