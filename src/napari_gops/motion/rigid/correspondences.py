"""Tracks as steps from one key frame to the next, which is the form that motions are fitted to."""

from typing import NamedTuple

import numpy as np

from napari_gops.subspace.clustering import evenly

# Long steps rise above the noise, but short tracks fall between them. So there are as few as give nearly
# all tracks (COVERAGE) two steps.
FEWEST_STEPS = 6
MOST_STEPS = 24
COVERAGE = 0.97


class Correspondences(NamedTuple):
    """Arrays of (groups, steps, coordinates, tracks), so that many groups are fitted at once."""

    before: np.ndarray
    after: np.ndarray
    seen: np.ndarray
    """1 where the track is seen at both ends of the step. Elsewhere all three are 0."""
    counts: np.ndarray
    """(groups, tracks) How many steps each track has."""

    @classmethod
    def between(cls, positions: np.ndarray, keys: np.ndarray) -> "Correspondences":
        """One group that holds all of the (N, F, D) positions."""
        places = np.ascontiguousarray(positions[:, keys].transpose(1, 2, 0)[None], np.float32)
        visible = np.isfinite(places[:, :, :1])
        seen = visible[:, :-1] & visible[:, 1:]
        before, after = np.where(seen, places[:, :-1], 0), np.where(seen, places[:, 1:], 0)
        return cls(before, after, seen.astype(np.float32), seen.sum((1, 2), dtype=np.float32))

    def of(self, tracks: np.ndarray) -> "Correspondences":
        """One group for each row of `tracks`."""
        before, after, seen = (part[0].take(tracks, 2).transpose(2, 0, 1, 3).copy() for part in self[:3])
        return Correspondences(before, after, seen, self.counts[0, tracks])

    def about(self, centres: np.ndarray) -> "Correspondences":
        shift = centres * self.seen
        return Correspondences(self.before - shift, self.after - shift, self.seen, self.counts)

    def squared_speeds(self) -> np.ndarray:
        return np.square(self.after - self.before).sum((1, 2)) / np.maximum(self.counts, 1)


def key_frames(positions: np.ndarray) -> np.ndarray:
    visible = np.isfinite(positions[..., 0])
    n_frames = visible.shape[1]
    for count in range(min(FEWEST_STEPS, n_frames - 1), min(MOST_STEPS + 1, n_frames)):
        keys = evenly(n_frames, count + 1)
        if ((visible[:, keys[:-1]] & visible[:, keys[1:]]).sum(1) >= 2).mean() >= COVERAGE:
            break
    return keys
