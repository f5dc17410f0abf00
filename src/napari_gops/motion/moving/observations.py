"""The tracks as seen at key frames, each observation with its velocity and its nearest neighbours."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from napari_gops.motion.camera.extent import Extent
from napari_gops.motion.camera.flow import CameraParameters, by_frame, camera_steps
from napari_gops.motion.identity.linkage import components
from napari_gops.motion.identity.paths import KEY_STRIDE
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress

N_NEIGHBOURS = 6
SMOOTHING = 4  # velocities are averaged over this many steps each way
LAGS = np.array([-8, -4, -2, 2, 4, 8])  # frames; over so few, perspective is all but affine
SLIP_SHARE = 0.3  # neighbours on one part of a body differ by less than this share of their speed
BORDER = 0.92  # of the way from the centre to the edge
REACH = 1.7  # neighbours touch within this many times the usual distance of the farthest one


@dataclass(frozen=True, eq=False)
class Observations:
    """Observations are sorted by frame. Lengths are in `Extent.pixel`, and velocities in those a frame."""

    lengths: np.ndarray
    """(N,) how many frames each track is seen in."""
    track: np.ndarray
    frame: np.ndarray
    key: np.ndarray
    """The rank of `frame` among the key frames."""
    place: np.ndarray
    """The position from −1 to 1."""
    position: np.ndarray
    velocity: np.ndarray
    """Relative to the background."""
    camera_velocity: np.ndarray
    displacements: np.ndarray
    """(n, len(LAGS), D) to the frames so far away, relative to the background. NaN where unseen."""
    neighbours: np.ndarray
    """(n, N_NEIGHBOURS) others of the same frame; the observation itself where there are too few."""
    gaps: np.ndarray
    """The distance to each neighbour; 1 is the farthest at which two touch."""
    pairs: np.ndarray
    """A number for each neighbour, which is the same whenever the same two tracks meet."""

    @classmethod
    def of(cls, tracks: Trajectories, extent: Extent, tuned: CameraParameters, progress: Progress) -> Self:
        """From tracks that are each seen at least twice."""
        owner, last = tracks.track_of_rows(), tracks.offsets[1:] - 1
        durations = np.diff(tracks.frames, append=0).astype(np.float32)
        durations[last] = np.nan
        steps = np.diff(tracks.points, axis=0, append=0).astype(np.float32) / (
            durations[:, None] * extent.pixel
        )

        rows = _key_rows(tracks, owner)
        frame, points = tracks.frames[rows], tracks.points.take(rows, axis=0)
        track, position = owner[rows].astype(np.intp), (points - extent.centre) / extent.pixel
        key = np.cumsum(np.diff(frame, prepend=frame[0]) > 0)
        with ThreadPoolExecutor(1, "napari-gops neighbours") as aside:
            nearest = aside.submit(_nearest, position, key, track, progress)
            camera = camera_steps(tracks, steps, extent, tuned, progress)
            steps[last] = 0
            relative = _path(steps - camera)
            displacements = aside.submit(_displacements, tracks, owner, relative, rows)
            span = (
                np.maximum(rows - SMOOTHING, tracks.offsets[track]),
                np.minimum(rows + SMOOTHING, last[track]),
            )
            velocities = _mean_steps(relative, *span), _mean_steps(_path(camera), *span)
        return cls(
            tracks.lengths,
            track,
            frame,
            key,
            extent.relative(points),
            position,
            *velocities,
            displacements.result(),
            *nearest.result(),
        )

    def __len__(self) -> int:
        return len(self.track)

    @cached_property
    def key_starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.key, prepend=-1))

    @cached_property
    def at_border(self) -> np.ndarray:
        return np.maximum(np.abs(self.place[:, 0]), np.abs(self.place[:, 1])) > BORDER

    @cached_property
    def speed(self) -> np.ndarray:
        return np.linalg.norm(self.velocity, axis=1)

    @cached_property
    def image_speed(self) -> np.ndarray:
        return np.linalg.norm(self.velocity + self.camera_velocity, axis=1)

    @cached_property
    def camera_speed(self) -> np.ndarray:
        return np.linalg.norm(self.camera_velocity, axis=1)

    @cached_property
    def slip(self) -> np.ndarray:
        """(n, N_NEIGHBOURS) how fast two neighbours move apart, over all the time that they are such."""
        squared = sum(np.square(axis[:, None] - axis.take(self.neighbours)) for axis in self.velocity.T)
        mean = np.bincount(self.pairs.ravel(), np.ravel(squared)) / np.bincount(self.pairs.ravel())
        return np.sqrt(mean, dtype=np.float32).take(self.pairs)

    @cached_property
    def counts(self) -> np.ndarray:
        """(N,) how many observations each track has."""
        return np.bincount(self.track, minlength=len(self.lengths))

    @cached_property
    def weights(self) -> np.ndarray:
        """(N,) how much each track's mean evidence counts: noise averages out with the root of its length."""
        return np.sqrt(self.lengths / KEY_STRIDE)

    def track_means(self, values: np.ndarray) -> np.ndarray:
        """(N,) the mean over each track's observations."""
        return np.bincount(self.track, values, len(self.lengths)) / np.maximum(self.counts, 1)

    def local_median(self, values: np.ndarray) -> np.ndarray:
        """Over each observation and its neighbours."""
        return np.sort(np.c_[values, values[self.neighbours]], axis=1)[:, N_NEIGHBOURS // 2]

    def patches(self, chosen: np.ndarray, linked: np.ndarray) -> np.ndarray:
        """The connected components of the chosen observations, through the neighbours that are `linked`."""
        inside = np.flatnonzero(chosen)
        neighbours = self.neighbours.take(inside, axis=0)
        links = np.flatnonzero(chosen[neighbours] & linked.take(inside, axis=0))
        return components(inside[links // N_NEIGHBOURS], neighbours.take(links), len(self))

    def key_percentiles(self, values: np.ndarray, percent: float) -> np.ndarray:
        """One for each key frame."""
        parts = np.split(values, self.key_starts[1:])
        ranks = [int(percent / 100 * (len(part) - 1)) for part in parts]
        return np.array([np.partition(part, rank)[rank] for part, rank in zip(parts, ranks, strict=True)])


def _key_rows(tracks: Trajectories, owner: np.ndarray) -> np.ndarray:
    """The rows at key frames, by frame. If those would miss many tracks, every frame is a key frame."""
    used = np.flatnonzero(np.bincount(tracks.frames))
    is_key = np.zeros(used[-1] + 1, bool)
    is_key[used[1::KEY_STRIDE]] = True
    rows = np.flatnonzero(is_key[tracks.frames])
    if np.count_nonzero(np.diff(owner[rows], prepend=-1)) < 0.9 * len(tracks):
        rows = np.arange(len(owner))
    return by_frame(tracks, rows)


def _path(steps: np.ndarray) -> np.ndarray:
    """The sum of the steps before each row."""
    sums = np.zeros((len(steps) + 1, steps.shape[1]))
    np.cumsum(steps, axis=0, out=sums[1:])
    return sums


def _mean_steps(path: np.ndarray, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.asfortranarray((path.take(end, 0) - path.take(begin, 0)) / (end - begin)[:, None], np.float32)


def _displacements(tracks: Trajectories, owner: np.ndarray, path: np.ndarray, rows: np.ndarray) -> np.ndarray:
    rows = rows[:, None]
    others = (rows + LAGS).clip(0, len(owner) - 1)
    seen = (owner[others] == owner[rows]) & (tracks.frames[others] == tracks.frames[rows] + LAGS)
    moved = (path.take(others, 0) - path.take(rows, 0)).astype(np.float32)
    moved[~seen] = np.nan
    return moved


def _nearest(
    position: np.ndarray, key: np.ndarray, track: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `neighbours`, `gaps` and `pairs` of `Observations`."""
    neighbours = np.empty((len(key), N_NEIGHBOURS), np.intp)
    gaps = np.empty(neighbours.shape, np.float32)
    for here in np.split(np.arange(len(key)), np.flatnonzero(np.diff(key)) + 1):
        progress.check()
        points = position[here]
        distance, index = KDTree(points, balanced_tree=False).query(points, range(2, N_NEIGHBOURS + 2))
        neighbours[here], gaps[here] = np.where(index < len(here), index + here[0], here[:, None]), distance
    found = np.isfinite(gaps)
    usual = np.median(reduce(np.maximum, np.where(found, gaps, 0).T))
    mine, theirs = track[:, None].astype(np.int64), track[neighbours]
    ends = np.minimum(mine, theirs) * (track.max() + 1) + np.maximum(mine, theirs)
    pairs = np.unique(ends.ravel(), return_inverse=True)[1].reshape(ends.shape)
    return neighbours, gaps / max(REACH * usual, 1e-6), pairs
