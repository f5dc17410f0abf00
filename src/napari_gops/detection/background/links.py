"""Which blob leads to which, by the pixels and the features that they share."""

from typing import NamedTuple

import numpy as np

from napari_gops.arrays import ranges
from napari_gops.detection.background.run_lengths import Foreground

WEAKEST_LINK = 0.1


class Links(NamedTuple):
    """Between the blobs of one frame and the next."""

    source: np.ndarray
    target: np.ndarray
    strength: np.ndarray
    """The share of the smaller blob's pixels, and of its features, that the two have in common."""


def link_blobs(before: Foreground, found: Foreground, origins: np.ndarray, arrivals: np.ndarray) -> Links:
    """`before` is the frame before those of `found`. Features go from `origins`, or −1, to `arrivals`."""
    before = before._replace(frame=np.full_like(before.frame, -1))
    runs = Foreground(*map(np.concatenate, zip(before, found, strict=True)))
    first = int(runs.blob.min(initial=np.iinfo(np.int32).max))
    blob, count = runs.blob - first, max(runs.n_blobs - first, 1)
    earlier, later, shared = _overlaps(runs)
    area = np.bincount(blob, runs.length, count)
    of_pixels = shared / np.minimum(area[blob[earlier]], area[blob[later]])
    origins, arrivals = origins[origins >= 0] - first, arrivals[origins >= 0] - first
    of_features = 1 / np.minimum(np.bincount(origins)[origins], np.bincount(arrivals)[arrivals])
    pairs = np.concatenate([blob[earlier], origins]) * count + np.concatenate([blob[later], arrivals])
    pair, row = np.unique(pairs, return_inverse=True)
    strength = np.bincount(row, np.concatenate([of_pixels, of_features])) / 2
    kept = strength >= WEAKEST_LINK
    source, target = (first + np.array(np.divmod(pair[kept], count))).astype(np.int32)
    return Links(source, target, strength[kept].astype(np.float32))


def _overlaps(runs: Foreground) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of runs in consecutive frames, and the number of pixels that they share."""
    a_frame = 1 << 40
    starts = runs.frame * a_frame + (runs.y << 20) + runs.left
    stops = starts + runs.length
    lowest = np.searchsorted(stops, starts - a_frame, "right")
    counts = np.searchsorted(starts, stops - a_frame) - lowest
    earlier, later = ranges(lowest, counts), np.repeat(np.arange(len(counts)), counts)
    right = runs.left + runs.length
    shared = np.minimum(right[earlier], right[later]) - np.maximum(runs.left[earlier], runs.left[later])
    return earlier, later, shared
