"""The background's flow in each frame: the widest mode of the tracks' steps, refined."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from napari_gops.motion.camera.extent import Extent
from napari_gops.motion.camera.inliers import InlierPrior, rim_weights
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.subspace.distance import FIT_WEIGHT
from napari_gops.subspace.mean_shift import MeanShift

N_SAMPLED, N_STARTS, N_REFITS = 120, 12, 4
ANCHORS = slice(40)  # of the sample. Their neighbourhoods cover it several times over
N_CELLS = 10  # along each side of the picture
RIDGE = (1e-6, 0.05, 1.0)  # on the constant, linear and quadratic terms, for frames with few tracks


@dataclass(frozen=True)
class CameraParameters:
    seek_every: int = 3
    """Frames. In between, the last inliers are taken to stay so."""
    n_shifts: int = 3
    bandwidth: float = 0.25
    """The share of the tracks in the kernel. The background may hold a minority, but hardly less."""
    fit_weight: float = FIT_WEIGHT
    """λ of Eq. 2."""
    tolerance: float = 0.5
    """An inlier's step is within this many pixels of the camera's, plus `step_share` of the typical step."""
    step_share: float = 0.05
    centre_weight: float = 0.05
    """Against 1 at the border: the subject of a shot is seldom at its edge."""
    rim_power: float = 1
    """On the `rim_weights`, by which a colour that is missing from the rim counts less."""
    sparse_cell: float = 5
    """Tracks. Fuller cells weigh hardly more, so a textured object does not outvote a smooth background."""
    outlier_weight: float = 0.1
    """Of a track that has never followed the camera, against 1 for one that always has."""


def camera_steps(
    tracks: Trajectories, steps: np.ndarray, extent: Extent, tuned: CameraParameters, progress: Progress
) -> np.ndarray:
    """For each row, the step that the background takes there. `steps` is NaN where a track ends.

    The flow is quadratic in the position, as is that of a plane, or a far scene, under perspective.
    """
    rows = by_frame(tracks, np.flatnonzero(np.isfinite(steps[:, 0])))
    owners, prior = tracks.track_of_rows(), InlierPrior(tracks, N_CELLS**2)
    by_colour = rim_weights(tracks, extent) ** tuned.rim_power
    camera, random = np.zeros_like(steps), np.random.default_rng(0)
    for index, here in enumerate(np.split(rows, np.flatnonzero(np.diff(tracks.frames[rows])) + 1)):
        progress.check()
        position, owner = extent.relative(tracks.points.take(here, axis=0)), owners[here].astype(np.intp)
        step, cell = np.asfortranarray(steps.take(here, axis=0), float), grid_cells(position)
        inlier = prior.of(owner, cell)
        weights = _area_weights(position, cell, tuned) * by_colour[owner] * (inlier + tuned.outlier_weight)
        tolerance = tuned.tolerance + tuned.step_share * np.median(np.linalg.norm(step, axis=1))
        if index % tuned.seek_every == 0:
            follows = _widest_mode(position, step, weights, tolerance, tuned, random)
        else:
            follows = inlier**4
        flow = _fit_flow(position, step, weights, follows, tolerance)
        prior.learn(owner, cell, _agreement(step - flow, 2 * tolerance))
        for column, values in zip(camera.T, flow.T, strict=True):
            column[here] = values
    return camera


def by_frame(tracks: Trajectories, rows: np.ndarray) -> np.ndarray:
    """These rows in the order of their frames. Small integers are sorted by radix, which is fastest."""
    return rows[np.argsort(tracks.frames[rows].astype(np.min_scalar_type(tracks.n_frames)), kind="stable")]


def grid_cells(position: np.ndarray) -> np.ndarray:
    """The cell of each position from −1 to 1."""
    column, row = ((position.T[:2] + 1) * N_CELLS / 2).clip(0, N_CELLS - 1).astype(int)
    return column * N_CELLS + row


def quadratic_terms(position: np.ndarray) -> np.ndarray:
    """1, the coordinates, and their products."""
    products = (first * second for first, second in combinations_with_replacement(position.T, 2))
    return np.array([np.ones(len(position)), *position.T, *products]).T


def weighted_sample(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Indices drawn without replacement, by the least of weighted random keys."""
    return np.argsort(random.exponential(size=len(weights)) / weights)[:N_SAMPLED]


def _area_weights(position: np.ndarray, cell: np.ndarray, tuned: CameraParameters) -> np.ndarray:
    outward = np.maximum(position[:, 0] ** 2, position[:, 1] ** 2).clip(max=1)
    return (outward + tuned.centre_weight) / (np.bincount(cell)[cell] + tuned.sparse_cell)


def _agreement(residual: np.ndarray, tolerance: float) -> np.ndarray:
    """The Geman–McClure weight."""
    return 1 / (1 + np.square(residual) @ np.full(residual.shape[-1], tolerance**-2)) ** 2


def _widest_mode(
    position: np.ndarray,
    step: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    tuned: CameraParameters,
    random: np.random.Generator,
) -> np.ndarray:
    """How well each track follows the affine motion whose followers spread widest.

    An affine motion is a subspace of the observations (1, position, step), so GOPS MS finds them.
    """
    basis = np.vstack([np.ones(len(step)), position.T]).T
    dim = basis.shape[1]
    if len(step) < N_STARTS:
        return _agreement(step - np.median(step, axis=0), 4 * tolerance)
    sample = weighted_sample(weights, random)
    middle = np.median(step[sample], axis=0)
    observations = np.c_[basis[sample], (step[sample] - middle) / (50 * tolerance)]
    mean_shift = MeanShift(dim, 3 * dim, tuned.bandwidth, tuned.n_shifts, fit_weight=tuned.fit_weight)
    modes = mean_shift.final_modes(observations, anchors=ANCHORS, starts=np.arange(N_STARTS)).bases
    maps = np.linalg.pinv(modes[:, :dim].mT) @ modes[:, dim:].mT * (50 * tolerance)
    maps[:, 0] += middle
    follows = _agreement(step[sample] - basis[sample] @ maps, 2 * tolerance)
    spread = np.linalg.det((follows[:, None] * basis[sample].T) @ basis[sample] + 1e-3 * np.eye(dim))
    return _agreement(step - basis @ maps[spread.argmax()], tolerance)


def _fit_flow(
    position: np.ndarray, step: np.ndarray, weights: np.ndarray, follows: np.ndarray, tolerance: float
) -> np.ndarray:
    terms, dim = quadratic_terms(position), position.shape[1]
    ridge = np.diag(np.repeat(RIDGE, [1, dim, terms.shape[1] - 1 - dim]))
    weights = weights / weights.mean()
    for _ in range(N_REFITS):
        weighted = terms.T * (weights * follows / follows.max())
        flow = (np.linalg.solve(weighted @ terms + ridge, weighted @ step).T @ terms.T).T  # by column
        follows = _agreement(step - flow, tolerance)
    return flow
