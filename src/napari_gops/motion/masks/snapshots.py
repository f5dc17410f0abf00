"""The tracks frame by frame. They are stored track by track, so a few frames are looked up at a time."""

from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from napari_gops.objects.trajectories import Trajectories

BLOCK = 16  # frames; few enough that a jump of the slider hardly waits for the others


class Snapshot(NamedTuple):
    """The tracks that are seen in one frame."""

    labels: np.ndarray
    places: np.ndarray
    """(3, n, 2) in the frame before, this one and the next. NaN where unseen."""


class Snapshots:
    """In the pixels of frames that are smaller by `enlargement`. Safe to call from several threads."""

    def __init__(self, tracks: Trajectories, labels: np.ndarray, enlargement: np.ndarray) -> None:
        def block(first: int) -> tuple[np.ndarray, np.ndarray]:
            ids, places = tracks.between(first - 1, first + BLOCK + 1)
            by_frame = np.empty((BLOCK + 2, len(ids), 2), np.float32)
            for axis, scale in enumerate(enlargement.tolist()):
                by_frame[..., axis] = (places[..., axis].T + 0.5) / scale - 0.5
            return labels[ids], by_frame

        self._block, self._lock = lru_cache(2)(block), Lock()

    def __call__(self, index: int) -> Snapshot:
        offset = index % BLOCK
        with self._lock:
            labels, places = self._block(index - offset)
        here = np.flatnonzero(np.isfinite(places[offset + 1, :, 0]))
        return Snapshot(labels[here], places[offset : offset + 3].take(here, axis=1))
