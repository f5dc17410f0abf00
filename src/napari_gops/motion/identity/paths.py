"""Where each group of moving tracks is, key frame by key frame."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.objects.trajectories import MAX_FRAMES

KEY_STRIDE = 4  # frames between key frames; the tracker's shortest track still meets one
MIN_RADIUS = 8  # pixels; about the room that one track stands for


class Movers(NamedTuple):
    """A row for each moving track and key frame. Lengths are in thousandths of the picture's diagonal."""

    track: np.ndarray
    frame: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    """Relative to the background."""
    camera_velocity: np.ndarray
    slip: np.ndarray
    """How fast the track and its usual neighbour move apart."""
    lifetime: np.ndarray
    """The track's length, over that of the frame's usual track."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class GroupPaths(NamedTuple):
    """A row for each group and key frame, in that order."""

    group: np.ndarray
    frame: np.ndarray
    n_tracks: np.ndarray
    centre: np.ndarray
    radius: np.ndarray
    """The root mean square distance of the tracks from the centre."""
    velocity: np.ndarray
    camera_velocity: np.ndarray

    @classmethod
    def of(cls, movers: Movers, group_of_track: np.ndarray) -> Self:
        keys = group_of_track[movers.track].astype(np.int64) * MAX_FRAMES + movers.frame
        keys, row, count = np.unique(keys, return_inverse=True, return_counts=True)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.stack([np.bincount(row, axis) / count for axis in values.T], axis=1)

        centre = mean(movers.position)
        radius = np.sqrt(mean(np.square(movers.position - centre[row])).sum(1) + MIN_RADIUS**2)
        group, frame = np.divmod(keys, MAX_FRAMES)
        return cls(group, frame, count, centre, radius, mean(movers.velocity), mean(movers.camera_velocity))

    def rows_of(self, group: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of each group in each frame, and whether there is one."""
        keys, wanted = self.group * MAX_FRAMES + self.frame, group.astype(np.int64) * MAX_FRAMES + frame
        rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return rows, keys[rows] == wanted

    def masses(self) -> np.ndarray:
        """How many observations each group has."""
        return np.bincount(self.group, self.n_tracks)

    def separation(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The distance between centres, over the sum of the radii. Two discs touch at about 1.4."""
        distance = np.linalg.norm(self.centre[rows] - self.centre[others], axis=-1)
        return distance / (self.radius[rows] + self.radius[others])
