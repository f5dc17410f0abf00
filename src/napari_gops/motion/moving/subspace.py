"""The static world as one subspace, whatever its depth.

Over a few frames the camera is all but affine, so the observation (1, position, displacements) of every
static point lies in one subspace of four dimensions: three for a plane, and one for the parallax about it.
"""

from typing import NamedTuple

import numpy as np

from napari_gops.motion.camera.flow import ANCHORS, grid_cells, quadratic_terms, weighted_sample
from napari_gops.motion.moving.observations import LAGS, Observations
from napari_gops.motion.moving.parameters import SubspaceParameters
from napari_gops.subspace.distance import residuals
from napari_gops.subspace.mean_shift import MeanShift
from napari_gops.subspace.neighbours import TINY

N_STARTS, N_REFITS = 8, 3
MIN_TRACKS, MIN_SHARE = 40, 0.25  # of the background must last through a span, or a shorter one is taken


class _Subspace(NamedTuple):
    plane: np.ndarray
    """From `quadratic_terms` to displacements. Those terms take up what the camera's flow removed."""
    parallax: np.ndarray
    """The unit direction in which depth changes the displacements."""
    noise: float
    """The median squared residual."""
    depth: float
    """The spread along `parallax`, over the next largest."""


def subspace_misfit(seen: Observations, background: np.ndarray, tuned: SubspaceParameters) -> np.ndarray:
    """Each observation's residual over the most that scenery's would be, so that inliers are below 1.

    It is infinite where the subspace cannot tell. `background` weighs the observations to seek that among.
    """
    log_misfit = np.full(len(seen), np.nan)
    if seen.place.shape[1] == 2:
        followed = seen.image_speed < seen.camera_speed
        slip = seen.speed * np.where(followed, tuned.followed_slip_share, tuned.slip_share)
        random = np.random.default_rng(0)
        for here in map(slice, seen.key_starts, [*seen.key_starts[1:], None]):
            found = _residuals(seen.place[here], seen.displacements[here], background[here], tuned, random)
            if found is not None:
                allowed = np.hypot(tuned.noise_multiple * found[1], slip[here])
                log_misfit[here] = np.log(found[0] / allowed + 1e-3)
    # Single residuals are noisy, so take a track's mean, and then the median among its neighbours.
    judged = seen.track_means(np.isfinite(log_misfit))
    means = seen.track_means(np.nan_to_num(log_misfit)) / (judged + TINY)
    return np.exp(seen.local_median(np.where(judged < 0.5, np.inf, means)[seen.track]))


def _residuals(
    place: np.ndarray,
    displacements: np.ndarray,
    background: np.ndarray,
    tuned: SubspaceParameters,
    random: np.random.Generator,
) -> tuple[np.ndarray, float] | None:
    """In one key frame, each residual and the usual one as speeds. None if the background shows no depth."""
    visible = np.isfinite(displacements[..., 0])
    used = _longest_span(visible[background > 0])
    if used is None:
        return None
    lags, visible = np.abs(LAGS[used]), visible[:, used]
    known = visible.repeat(2, axis=1)
    # A tracker's error is a random walk, so this gives every coordinate the same noise.
    moved = np.where(known, displacements.reshape(len(place), -1)[:, used.repeat(2)], 0) / np.sqrt(
        lags.repeat(2)
    )
    terms, lasting = quadratic_terms(place), (background > 0) & visible.all(1)
    cell = grid_cells(place)[lasting]
    weights = background[lasting] / (np.bincount(cell)[cell] + 5)
    found = _fit(terms[lasting], moved[lasting], weights, tuned.mean_shift, random)
    if found.depth < tuned.min_parallax:
        return None
    # A short track is judged on the coordinates that it has.
    off_plane = (moved - terms @ found.plane) * known
    along = np.square(off_plane @ found.parallax) / (known @ np.square(found.parallax) + TINY)
    squared, duration = np.maximum(np.vecdot(off_plane, off_plane) - along, 0), visible @ lags
    return np.sqrt(squared / np.where(duration > 0, duration, np.nan)), np.sqrt(found.noise / lags.sum())


def _longest_span(visible: np.ndarray) -> np.ndarray | None:
    """Which of `LAGS` enough tracks are seen at, all together."""
    in_clip = visible.sum(0) > 0.1 * len(visible)
    for reach in np.unique(np.abs(LAGS))[::-1]:
        used = in_clip & (np.abs(LAGS) <= reach)
        if used.any() and visible[:, used].all(1).sum() > max(MIN_TRACKS, MIN_SHARE * len(visible)):
            return used
    return None


def _fit(
    terms: np.ndarray,
    moved: np.ndarray,
    weights: np.ndarray,
    mean_shift: MeanShift,
    random: np.random.Generator,
) -> _Subspace:
    """The mode that most of the picture lies in, refitted with Geman–McClure weights."""
    sample = weighted_sample(weights, random)
    scale = 2 * np.linalg.norm(moved[sample]) / np.sqrt(len(sample)) + TINY
    observations = np.c_[terms[:, :3], moved / scale]
    modes = mean_shift.final_modes(observations[sample], anchors=ANCHORS, starts=np.arange(N_STARTS)).bases
    fits = residuals(observations, modes) + TINY
    squared = fits[(np.log(fits + np.median(fits, axis=1).min()) @ weights).argmin()]
    for _ in range(N_REFITS):
        found, squared = _least_squares(terms, moved, weights / (1 + squared / (4 * np.median(squared))) ** 2)
    return found


def _least_squares(terms: np.ndarray, moved: np.ndarray, weights: np.ndarray) -> tuple[_Subspace, np.ndarray]:
    weighted = terms.T * weights
    plane = np.linalg.solve(weighted @ terms + 1e-4 * np.eye(terms.shape[1]), weighted @ moved)
    off_plane = moved - terms @ plane
    spreads, axes = np.linalg.eigh((off_plane.T * weights) @ off_plane / weights.sum())
    squared = np.maximum(np.vecdot(off_plane, off_plane) - np.square(off_plane @ axes[:, -1]), TINY)
    depth = np.sqrt(max(spreads[-1], 0) / max(spreads[-2], TINY))
    return _Subspace(plane, axes[:, -1], float(np.median(squared)), depth), squared
