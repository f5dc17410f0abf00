"""Small helpers for ragged and shared arrays, and for robust fits to them."""

from dataclasses import fields
from typing import Any

import numpy as np

MAD_TO_SIGMA = 1.4826  # a normal distribution's standard deviation, over its median absolute deviation
BATCH_ROWS = 2**16  # whose temporary arrays fit the processor's cache, and never fill the memory
N_FITS = 3  # rounds of a fit that reweighs its points each time; more change little


def freeze_arrays(record: Any) -> None:
    """Make a frozen dataclass's arrays read-only, as results share them. The caller's own stay writable."""
    for field in fields(record):
        value = getattr(record, field.name)
        if isinstance(value, np.ndarray) and value.flags.writeable:
            value = value.view()
            value.flags.writeable = False
            object.__setattr__(record, field.name, value)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of these runs begins when they are laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The runs `start, start + 1, ...` of the given lengths, end to end."""
    return np.repeat(starts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum())


def is_among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """As `np.isin`, which would sort both, for a second array that is sorted already."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values


def norms(vectors: np.ndarray) -> np.ndarray:
    """As `np.linalg.norm` along the rows, which is several times slower for short ones."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def batches(firsts: np.ndarray, n_rows: int) -> list[slice]:
    """All rows, about `BATCH_ROWS` at a time, parted only where one of the runs at `firsts` begins."""
    starts = firsts[np.diff(firsts // BATCH_ROWS, prepend=0) != 0].tolist()
    return list(map(slice, [0, *starts], [*starts, n_rows]))


def median_row(rows: np.ndarray) -> np.ndarray:
    """As `np.median` along the first axis, whose checks take ten times as long as a few rows do."""
    ordered = np.sort(rows, axis=0)
    return (ordered[(len(rows) - 1) // 2] + ordered[len(rows) // 2]) / 2


def medians_by(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count,) Of the values that belong to each row. NaN where there are none."""
    medians = np.full(count, np.nan)
    offsets = offsets_of(np.bincount(rows, minlength=count))
    (some,) = np.diff(offsets).nonzero()
    middles = offsets[some] + offsets[some + 1]
    stride = 2 * float(np.abs(values).max(initial=0)) + 1  # one plain sort then orders by row and by value
    ordered = np.sort(rows * stride + values)
    medians[some] = (ordered[(middles - 1) // 2] + ordered[middles // 2]) / 2 - some * stride
    return np.maximum(medians, values.min(initial=0))  # the subtraction may round below the least
