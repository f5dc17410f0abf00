"""Chains of detections that neither merge nor split, and the links from one chain to another."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from napari_gops.arrays import offsets_of
from napari_gops.linking.overlaps import Links

RECENT = 4  # frames over which a velocity is taken


@dataclass(frozen=True, eq=False)
class Tracklets:
    """Tracklet `i` is the detections `rows[offsets[i]:offsets[i + 1]]`. They are sorted by first frame."""

    rows: np.ndarray
    offsets: np.ndarray
    of_detection: np.ndarray
    links: Links
    """From the last detection of one tracklet to the first of another, by the tracklets' numbers."""

    @classmethod
    def of(cls, links: Links, n_detections: int) -> Self:
        source, target, strength = links
        is_sole = (np.bincount(source)[source] == 1) & (np.bincount(target)[target] == 1)
        ends = source[is_sole].astype(np.int32), target[is_sole].astype(np.int32)
        graph = coo_array((np.ones(len(ends[0]), bool), ends), (n_detections, n_detections))
        chain = connected_components(graph, directed=False)[1]
        between = Links(chain[source[~is_sole]], chain[target[~is_sole]], strength[~is_sole])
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

    def rows_of(self, tracklet: int) -> np.ndarray:
        return self.rows[self.offsets[tracklet] : self.offsets[tracklet + 1]]

    def families(self, divisions: np.ndarray) -> np.ndarray:
        """From (D, 3) tracklets of mothers and daughters, her last detection and their first."""
        return np.c_[self.last[divisions[:, 0]], self.first[divisions[:, 1:]]]

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each tracklet, from a value for each detection."""
        return np.add.reduceat(values[self.rows], self.offsets[:-1], dtype=float) / self.lengths

    def extents(self, position: np.ndarray) -> np.ndarray:
        """How far each tracklet reaches, along the axis on which that is most."""
        places = position[self.rows]
        starts = self.offsets[:-1]
        return (np.maximum.reduceat(places, starts) - np.minimum.reduceat(places, starts)).max(1)

    def end_velocities(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each tracklet as it begins, and as it ends. 0 for a single detection."""
        steps = np.minimum(self.lengths - 1, RECENT)
        early = position[self.rows[self.offsets[:-1] + steps]] - position[self.first]
        late = position[self.last] - position[self.rows[self.offsets[1:] - 1 - steps]]
        elapsed = steps.clip(min=1)[:, None]
        return early / elapsed, late / elapsed
