"""Where things move in some frames. Arenas hold it, and no animal passes from one to another."""

from typing import NamedTuple, Self

import cv2
import numpy as np

BLUR = 1.0  # pixels, as a Gaussian's σ
MOVING = 20, 6  # what differs from the usual picture by so many grey levels, and times the usual difference
LONE = 0.3  # of an arena's width; movement with less of a standard deviation is that of one animal
MOSTLY = 0.7  # of the frames
N_VISITED = 3  # arenas; the animals of two may move by turns


class Movement(NamedTuple):
    amount: np.ndarray
    """(H, W). Each frame has one vote, so that a passing hand counts little."""
    centres: np.ndarray
    """(F, 2) x and y of all that moves, for the frames in which something does."""
    spreads: np.ndarray
    """(F,) its standard deviation about that."""

    @classmethod
    def of(cls, samples: np.ndarray, median: np.ndarray) -> Self:
        amount = np.zeros_like(median)
        places = []
        for sample in samples:
            change = cv2.GaussianBlur(sample - median, (0, 0), BLUR)
            change = np.abs(change - np.median(change[::4, ::4]))
            energy = np.square(change) * (change > max(MOVING[0], MOVING[1] * np.median(change[::4, ::4])))
            if energy.any():
                vote = energy / energy.sum()
                amount += vote
                moments = cv2.moments(vote)
                places.append((moments["m10"], moments["m01"], np.sqrt(moments["mu20"] + moments["mu02"])))
        table = np.reshape(places, (-1, 3))
        return cls(amount, table[:, :2], table[:, 2])

    def share_in(self, mask: np.ndarray) -> float:
        """1 if hardly anything moves."""
        return float(self.amount[mask].sum() / self.amount.sum()) if len(self.centres) > 1 else 1.0

    def crosses(self, numbers: np.ndarray, area: float) -> bool:
        """Whether one animal roams over these (H, W) numbered patches, as over squares drawn on a floor."""
        is_lone = self.spreads < LONE * np.sqrt(area)
        x, y = self.centres[is_lone].astype(int).T
        n_visited = np.count_nonzero(np.unique(numbers[y, x]))
        return bool(n_visited >= N_VISITED and is_lone.mean() >= MOSTLY)
