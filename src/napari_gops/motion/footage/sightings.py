"""The tracks as seen at key frames, each sighting with its velocity and its nearest neighbours."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from napari_gops.motion.footage.camera import camera_steps
from napari_gops.motion.footage.scene import Scene
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress

KEY_STRIDE = 4  # frames; the tracker's shortest track still meets a key frame
N_NEIGHBOURS = 6
SMOOTHING = 4  # velocities are averaged over this many steps each way
BORDER = 0.92  # of the way from the centre to the edge
REACH = 1.7  # neighbours touch within this many times the usual distance of the farthest one


@dataclass(frozen=True, eq=False)
class Sightings:
    """Sightings are sorted by frame. Lengths are in the scene's pixels, and velocities in those a frame."""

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
    neighbours: np.ndarray
    """(n, N_NEIGHBOURS) other sightings of the same frame; the sighting itself where there are too few."""
    gaps: np.ndarray
    """The distance to each neighbour; 1 is the farthest at which two touch."""

    @classmethod
    def of(cls, tracks: Trajectories, scene: Scene, progress: Progress) -> Self:
        """From tracks that are each seen at least twice."""
        owner, last = tracks.track_of_rows(), tracks.offsets[1:] - 1
        durations = np.diff(tracks.frames, append=0).astype(np.float32)
        durations[last] = np.nan
        steps = np.diff(tracks.points, axis=0, append=0).astype(np.float32) / (
            durations[:, None] * scene.pixel
        )

        rows = _key_rows(tracks, owner)
        frame, position = tracks.frames[rows], (tracks.points[rows] - scene.centre) / scene.pixel
        key = np.unique(frame, return_inverse=True)[1]
        with ThreadPoolExecutor(1, "napari-gops neighbours") as aside:
            nearest = aside.submit(_nearest, position, key, progress)
            camera = camera_steps(tracks, steps, scene, progress)
        begin = np.maximum(rows - SMOOTHING, tracks.offsets[owner[rows]])
        end = np.minimum(rows + SMOOTHING, last[owner[rows]])
        return cls(
            tracks.lengths,
            owner[rows],
            frame,
            key,
            scene.relative(tracks.points[rows]),
            position,
            _means(np.nan_to_num(steps - camera), begin, end),
            _means(camera, begin, end),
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
    def slip(self) -> np.ndarray:
        """(n, N_NEIGHBOURS) how fast two neighbours move apart, over all the time that they are such."""
        squared = sum(np.square(axis[:, None] - axis[self.neighbours]) for axis in self.velocity.T)
        mine, theirs = self.track[:, None].astype(np.int64), self.track[self.neighbours]
        pairs = np.minimum(mine, theirs) * len(self.lengths) + np.maximum(mine, theirs)
        pair = np.unique(pairs.ravel(), return_inverse=True)[1]
        mean = np.bincount(pair, np.ravel(squared)) / np.bincount(pair)
        return np.sqrt(mean, dtype=np.float32)[pair].reshape(pairs.shape)

    @cached_property
    def counts(self) -> np.ndarray:
        """(N,) how many sightings each track has."""
        return np.bincount(self.track, minlength=len(self.lengths))

    @cached_property
    def weights(self) -> np.ndarray:
        """(N,) how much each track's mean evidence counts: noise averages out with the root of its length."""
        return np.sqrt(self.lengths / KEY_STRIDE)

    def track_means(self, values: np.ndarray) -> np.ndarray:
        """(N,) the mean over each track's sightings."""
        return np.bincount(self.track, values, len(self.lengths)) / np.maximum(self.counts, 1)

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
    return rows[np.argsort(tracks.frames[rows], kind="stable")]


def _means(values: np.ndarray, begin: np.ndarray, end: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=sums[1:])
    return ((sums[end] - sums[begin]) / (end - begin)[:, None]).astype(np.float32)


def _nearest(position: np.ndarray, key: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    neighbours = np.empty((len(key), N_NEIGHBOURS), np.int32)
    gaps = np.empty(neighbours.shape, np.float32)
    for here in np.split(np.arange(len(key)), np.flatnonzero(np.diff(key)) + 1):
        progress.check()
        points = position[here]
        distance, index = KDTree(points, balanced_tree=False).query(points, range(2, N_NEIGHBOURS + 2))
        neighbours[here], gaps[here] = np.where(index < len(here), index + here[0], here[:, None]), distance
    found = np.isfinite(gaps)
    usual = np.median(np.where(found, gaps, 0).max(1))
    return neighbours, gaps / max(REACH * usual, 1e-6)
