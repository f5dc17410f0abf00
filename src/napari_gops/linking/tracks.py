"""The tracks that were followed through the detections, while their identities are being settled."""

import numpy as np

from napari_gops.linking.counting import Counts, Evidence
from napari_gops.linking.paths import Paths
from napari_gops.objects.outlines import Outlines

HANDOVER = 3  # crossing times for which an object may show as two pieces
PIECES_APART = 2  # body widths between two such pieces
DOUBTFUL = 0.5  # the confidence of a row that was bridged or guessed


class Tracks(Paths):
    """Paths with a row for each outline, and the evidence that they rest on."""

    def __init__(self, evidence: Evidence, counts: Counts, outlines: Outlines, detection: np.ndarray) -> None:
        """The motions of the `outlines` are identities. Each comes from the `detection` beside it."""
        super().__init__(outlines, detection, evidence.scales, evidence.traits)
        self.evidence = evidence
        self.counts = counts
        if not evidence.traits.merges:
            self.confidence = evidence.assignment.confidence[detection]

    def rows_of(self, detections: np.ndarray) -> np.ndarray:
        """An outline of each of these detections, or −1."""
        row = np.full(len(self.evidence.detections), -1)
        row[self.detection] = np.arange(len(self.detection))
        return row[detections]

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
