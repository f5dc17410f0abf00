"""Identities while they are being settled: which outlines make up each track, and which tracks divide."""

import numpy as np

from napari_gops.linking.counting import Counts, Evidence
from napari_gops.objects.outlines import Outlines

HANDOVER = 3  # crossing times for which an object may show as two pieces
PIECES_APART = 2  # body widths between two such pieces
DOUBTFUL = 0.5  # the confidence of a row that was bridged or guessed


class Tracks:
    """The arrays have a row for each outline, in the order of the frames and in true proportions."""

    def __init__(self, evidence: Evidence, counts: Counts, outlines: Outlines, detection: np.ndarray) -> None:
        """The motions of the `outlines` are identities. Each comes from the `detection` beside it."""
        self.evidence = evidence
        self.counts = counts
        self.scales = evidence.scales
        self.outlines = outlines
        self.detection = detection
        self.frame = outlines.frame
        self.position = outlines.position
        self.identity = outlines.motion.copy()
        self.is_alone = np.bincount(detection)[detection] == 1
        self.width = self.scales.widths_at(self.position)
        self.at_edge = self.scales.at_edge(outlines.box)
        self.is_cut_off = self.scales.is_cut_off(outlines.box)
        self.confidence = np.ones(len(outlines), np.float32)
        if not evidence.traits.merges:
            self.confidence = evidence.assignment.confidence[detection]
        order = np.argsort(self.identity, kind="stable")
        self.rows = dict(enumerate(np.split(order, np.cumsum(np.bincount(self.identity))[:-1])))
        """Of each track, by its identity."""
        self._n_names = len(self.rows)
        self.divisions = np.empty((0, 3), int)
        """The last row of each mother, and the first rows of her daughters."""
        self.is_enclosed = False
        """Whether the same animals stay throughout, so that one which goes out of sight comes back."""
        self.notes: list[str] = []

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each track, and the last."""
        first, last = np.array([rows[[0, -1]] for rows in self.rows.values()], int).reshape(-1, 2).T
        return first, last

    def rows_of(self, detections: np.ndarray) -> np.ndarray:
        """An outline of each of these detections, or −1."""
        row = np.full(len(self.evidence.detections), -1)
        row[self.detection] = np.arange(len(self.detection))
        return row[detections]

    def travel(self, name: int) -> float:
        """The extent of a track, in body widths."""
        rows = self.rows[name]
        return float(np.ptp(self.position[rows], axis=0).max() / self.width[rows[0]])

    def n_present(self, some: list[np.ndarray]) -> np.ndarray:
        """For each frame, how many of these tracks have begun and not ended."""
        changes = np.zeros(self.scales.span.stop + 1, int)
        np.add.at(changes, self.frame[[rows[0] for rows in some]], 1)
        np.add.at(changes, self.frame[[rows[-1] for rows in some]] + 1, -1)
        return changes.cumsum()

    def split_at(self, name: int, frame: int) -> list[np.ndarray]:
        """A track's rows before this frame, and the rest."""
        rows = self.rows[name]
        return np.split(rows, [self.frame[rows].searchsorted(frame)])

    def append(self, end: int, start: int, confidence: float) -> None:
        """Continue the track that ends at one row with the track that starts at another."""
        name = int(self.identity[end])
        rows = self.rows.pop(int(self.identity[start]))
        self.rows[name] = np.r_[self.rows[name], rows]
        self.identity[rows] = name
        self.confidence[start] = confidence

    def cut(self, start: int) -> None:
        """Make a new track of all from this row on."""
        name = int(self.identity[start])
        self.rows[name], after = self.split_at(name, self.frame[start])
        self.rows[self._n_names] = after
        self.identity[after] = self._n_names
        self._n_names += 1

    def hand_over(self) -> None:
        """What passes something thin shows on both sides of it: one track begins just before another ends."""
        first, last = self.ends()
        first = first[(self.frame[first] > self.scales.span.start) & ~self.at_edge[first]]
        last = last[(self.frame[last] < self.scales.span.stop - 1) & ~self.at_edge[last]]
        for start in np.sort(first).tolist():
            overlap = self.frame[last] - self.frame[start]
            for end in last[(overlap >= 0) & (overlap < HANDOVER * self.scales.crossing_time)].tolist():
                name, heir = self.identity[[end, start]].tolist()
                kept, both = self.split_at(name, self.frame[start])
                apart = np.linalg.norm(self.position[both[0]] - self.position[start]) / self.width[start]
                if len(kept) and apart < PIECES_APART and self.frame[self.rows[heir][-1]] > self.frame[end]:
                    self.rows[name] = kept
                    self.append(int(kept[-1]), start, DOUBTFUL)
                    self.identity[both] = heir  # a name that is no longer in use
                    last = last[last != end]
                    break
