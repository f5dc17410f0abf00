"""Identities while they are being settled: which outlines make up each track, and which tracks divide."""

import numpy as np

from napari_gops.linking.scales import Scales
from napari_gops.objects.detections import Traits
from napari_gops.objects.outlines import Outlines

N_EVEN = 2000  # rows that stand for a whole track in its medians and quantiles


class Paths:
    """The arrays have a row for each outline, in the order of the frames and in true proportions.

    In the digest of a long clip, a row also stands for the frames that were left out after it.
    """

    def __init__(self, outlines: Outlines, detection: np.ndarray, scales: Scales, traits: Traits) -> None:
        """The motions of the `outlines` are identities from 0. Each comes from the `detection` beside it."""
        self.scales = scales
        self.traits = traits
        self.outlines = outlines
        self.detection = detection
        self.frame = outlines.frame
        self.position = outlines.position
        self.identity = outlines.motion.copy()
        self.is_alone = np.bincount(detection)[detection] == 1
        self.n_frames = np.ones(len(outlines), np.int32)
        """That each row stands for."""
        self.width = scales.widths_at(self.position)
        self.at_edge = scales.at_edge(outlines.box)
        self.is_cut_off = scales.is_cut_off(outlines.box)
        self.confidence = np.ones(len(outlines), np.float32)
        order = np.argsort(self.identity, kind="stable")
        self.rows = dict(enumerate(np.split(order, np.cumsum(np.bincount(self.identity))[:-1])))
        """Of each track, by its identity."""
        self._n_names = len(self.rows)
        self.divisions = np.empty((0, 3), int)
        """The last row of each mother, and the first rows of her daughters."""
        self.is_enclosed = False
        """Whether the same animals stay throughout, so that one which goes out of sight comes back."""
        self.notes: list[str] = []

    def duration(self, rows: np.ndarray) -> int:
        """The frames that these rows stand for."""
        return int(self.n_frames[rows].sum())

    def lags(self, rows: np.ndarray) -> np.ndarray:
        """The frames from each of a track's rows to the next: 1, unless it is unseen between them."""
        return np.diff(self.frame[rows]) - self.n_frames[rows[:-1]] + 1

    def first_frames(self, rows: np.ndarray, count: int) -> np.ndarray:
        """As many of the first rows as stand for so many frames."""
        rows = rows[:count]
        return rows[: 1 + self.n_frames[rows].cumsum().searchsorted(count)]

    def every(self, rows: np.ndarray, step: int) -> np.ndarray:
        """The rows that stand for the first of their frames, and for each that is a `step` further."""
        ends = self.n_frames[rows].cumsum()
        return rows[ends.searchsorted(np.arange(0, ends[-1], step), "right")]

    def evenly(self, rows: np.ndarray) -> np.ndarray:
        """These rows, or a sample of them in which every frame counts alike."""
        duration = self.duration(rows)
        return rows if duration == len(rows) else self.every(rows, 1 + duration // N_EVEN)

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each track, and the last."""
        first, last = np.array([rows[[0, -1]] for rows in self.rows.values()], int).reshape(-1, 2).T
        return first, last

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
