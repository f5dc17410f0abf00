"""The background's flow in each frame: the widest mode of the tracks' steps, refined."""

import numpy as np

from napari_gops.motion.footage.scene import Scene
from napari_gops.motion.footage.trust import Trust
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.subspace.modes import seek_modes
from napari_gops.subspace.points import gops_points, nearest_neighbours

SEEK_EVERY = 3  # frames; in between, the tracks that followed the camera last are trusted to go on
N_SAMPLED, N_STARTS, N_SHIFTS = 120, 12, 3
KERNEL_SHARE = 0.25  # the background may hold a minority of the tracks, but hardly less
N_REFITS = 4
# A step within this many pixels of the camera's, plus a share of the typical step, follows the camera.
TOLERANCE, TOLERANCE_PER_STEP = 0.5, 0.05
CENTRE_WEIGHT = 0.05  # against 1 at the border: the subject of a shot is seldom at its edge
N_CELLS, SPARSE_CELL = 10, 5  # a textured object must not outvote a smooth background by its many tracks
LEAST_TRUST = 0.1
RIDGE = (1e-6, 0.05, 1.0)  # on the constant, linear and quadratic terms, for frames with few tracks


def camera_steps(tracks: Trajectories, steps: np.ndarray, scene: Scene, progress: Progress) -> np.ndarray:
    """For each row, the step that the background takes there. `steps` is NaN where a track ends.

    The flow is quadratic in the position, as is that of a plane, or a far scene, under perspective.
    """
    rows = np.flatnonzero(np.isfinite(steps[:, 0]))
    rows = rows[np.argsort(tracks.frames[rows], kind="stable")]
    owners, trust = tracks.track_of_rows(), Trust(tracks, N_CELLS**2)
    camera, random = np.zeros_like(steps), np.random.default_rng(0)
    for index, here in enumerate(np.split(rows, np.flatnonzero(np.diff(tracks.frames[rows])) + 1)):
        progress.check()
        position, step, owner = scene.relative(tracks.points[here]), steps[here], owners[here]
        cell = ((position[:, :2] + 1) * N_CELLS / 2).astype(int).clip(0, N_CELLS - 1) @ [N_CELLS, 1]
        trusted = trust.of(owner, cell)
        weights = _area_weights(position, cell) * (trusted + LEAST_TRUST)
        tolerance = TOLERANCE + TOLERANCE_PER_STEP * np.median(np.linalg.norm(step, axis=1))
        if index % SEEK_EVERY == 0:
            follows = _widest_mode(position, step, weights, tolerance, random)
        else:
            follows = trusted**4
        camera[here] = _fit_flow(position, step, weights, follows, tolerance)
        trust.learn(owner, cell, _agreement(step - camera[here], 2 * tolerance))
    return camera


def _area_weights(position: np.ndarray, cell: np.ndarray) -> np.ndarray:
    outward = np.maximum(position[:, 0] ** 2, position[:, 1] ** 2).clip(max=1)
    return (outward + CENTRE_WEIGHT) / (np.bincount(cell)[cell] + SPARSE_CELL)


def _agreement(residual: np.ndarray, tolerance: float) -> np.ndarray:
    """The Geman–McClure weight."""
    return 1 / (1 + np.einsum("...d,...d", residual, residual) / tolerance**2) ** 2


def _widest_mode(
    position: np.ndarray, step: np.ndarray, weights: np.ndarray, tolerance: float, random: np.random.Generator
) -> np.ndarray:
    """How well each track follows the affine motion whose followers spread widest.

    An affine motion is a subspace of the observations (1, position, step), so GOPS MS finds them.
    """
    basis = np.c_[np.ones(len(step)), position]
    dim = basis.shape[1]
    if len(step) < N_STARTS:
        return _agreement(step - np.median(step, axis=0), 4 * tolerance)
    # Sampling by the largest of weighted random keys draws without replacement.
    sample = np.argsort(random.exponential(size=len(step)) / weights)[:N_SAMPLED]
    observations = np.c_[basis[sample], (step[sample] - np.median(step[sample], axis=0)) / (50 * tolerance)]
    points = gops_points(observations, nearest_neighbours(observations, 3 * dim), dim)
    for shift, reached in enumerate(seek_modes(points, np.arange(N_STARTS), KERNEL_SHARE)):
        modes = reached.modes
        if shift == N_SHIFTS:
            break
    maps = np.linalg.pinv(modes[:, :dim].mT) @ modes[:, dim:].mT * (50 * tolerance)
    maps[:, 0] += np.median(step[sample], axis=0)
    follows = _agreement(step[sample] - basis[sample] @ maps, 2 * tolerance)
    spread = np.linalg.det((follows[:, None] * basis[sample].T) @ basis[sample] + 1e-3 * np.eye(dim))
    return _agreement(step - basis @ maps[spread.argmax()], tolerance)


def _fit_flow(
    position: np.ndarray, step: np.ndarray, weights: np.ndarray, follows: np.ndarray, tolerance: float
) -> np.ndarray:
    first, second = np.triu_indices(position.shape[1])
    terms = np.c_[np.ones(len(step)), position, position[:, first] * position[:, second]]
    ridge = np.diag(np.repeat(RIDGE, [1, position.shape[1], len(first)]))
    weights = weights / weights.mean()
    for _ in range(N_REFITS):
        weighted = terms.T * (weights * follows / follows.max())
        flow = terms @ np.linalg.solve(weighted @ terms + ridge, weighted @ step)
        follows = _agreement(step - flow, tolerance)
    return flow
