"""Chains of blobs that neither merge nor split, and the ways from one chain to another."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from napari_gops.arrays import offsets_of
from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.links import Links

RECENT = 4  # frames over which the velocity at either end of a tracklet is taken


@dataclass(frozen=True, eq=False)
class Tracklets:
    """Tracklet `i` is the blobs `rows[offsets[i]:offsets[i + 1]]`. They are sorted by first frame."""

    rows: np.ndarray
    offsets: np.ndarray
    of_blob: np.ndarray
    links: Links
    """From the last blob of one tracklet to the first of another, by the tracklets' numbers."""

    @classmethod
    def of(cls, links: Links, n_blobs: int) -> Self:
        source, target, strength = links
        alone = (np.bincount(source)[source] == 1) & (np.bincount(target)[target] == 1)
        ends = source[alone].astype(np.int32), target[alone].astype(np.int32)
        _, chain = connected_components(
            coo_array((strength[alone], ends), (n_blobs, n_blobs)), directed=False
        )
        between = Links(chain[source[~alone]], chain[target[~alone]], strength[~alone])
        return cls(np.argsort(chain, kind="stable"), offsets_of(np.bincount(chain)), chain, between)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def first(self) -> np.ndarray:
        return self.rows[self.offsets[:-1]]

    @property
    def last(self) -> np.ndarray:
        return self.rows[self.offsets[1:] - 1]

    def blobs_of(self, tracklet: int) -> np.ndarray:
        return self.rows[self.offsets[tracklet] : self.offsets[tracklet + 1]]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each blob."""
        return np.add.reduceat(values[self.rows], self.offsets[:-1], dtype=float)

    def end_velocities(self, blobs: Blobs) -> tuple[np.ndarray, np.ndarray]:
        """As each begins, and as it ends."""
        steps = np.minimum(self.lengths - 1, RECENT)
        early, late = self.rows[self.offsets[:-1] + steps], self.rows[self.offsets[1:] - 1 - steps]
        elapsed = steps.clip(min=1)[:, None]
        centre = blobs.centre
        return (centre[early] - centre[self.first]) / elapsed, (centre[self.last] - centre[late]) / elapsed


class Ends(NamedTuple):
    """Where things end, or where they begin."""

    frame: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    width: np.ndarray


def gap_misses(ends: Ends, starts: Ends, source: np.ndarray, target: np.ndarray, pace: float) -> np.ndarray:
    """How far each start is from where its end was heading, over how far off it could well be.

    `pace` is the number of frames in which the usual object moves by its own width.
    """
    elapsed = (starts.frame[target] - ends.frame[source])[:, None]
    way = starts.position[target] - ends.position[source]
    velocity = (ends.velocity[source] + starts.velocity[target]) / 2
    width = np.maximum(ends.width[source], starts.width[target])
    # It went on as before, or it stopped.
    missed = np.minimum(
        np.linalg.norm(way - velocity * elapsed, axis=1), np.linalg.norm(way, axis=1) + width / 2
    )
    return missed / (width * np.sqrt(1 + elapsed[:, 0] / pace))
