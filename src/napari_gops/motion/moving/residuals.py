"""Each observation's residual to the background, as evidence that it moves."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from napari_gops.compiled import compiled
from napari_gops.motion.moving.near_scenery import near_scenery
from napari_gops.motion.moving.observations import Observations
from napari_gops.motion.moving.parallax import beyond_parallax
from napari_gops.motion.moving.parameters import MovingParameters, ResidualParameters

TIME_BLUR = 2  # key frames
BRIEFEST = 0.7  # of the usual length; a shorter track is taken to be no noisier


class Residuals(NamedTuple):
    threshold: np.ndarray
    """The speed at which an observation begins to count as moving."""
    ratio: np.ndarray
    """Its residual to the background over that threshold."""
    evidence: np.ndarray
    """The log odds, bounded, that it moves."""
    misfit: np.ndarray
    """Its `subspace_misfit`."""
    is_excused: np.ndarray
    """Whether it would move, were it not taken for near scenery."""


def background_residuals(seen: Observations, strictness: float, tuned: MovingParameters) -> Residuals:
    """`strictness` scales the threshold."""
    own = tuned.residuals
    threshold = strictness * speed_thresholds(seen, own)

    def evidence(ratio: np.ndarray) -> np.ndarray:
        return (own.steepness * np.log(ratio + 1e-6)).clip(-own.max_evidence, own.max_evidence)

    # A body that stops for a while is still a body.
    speed, unexplained = (
        np.maximum(now, _track_rms(seen, now)) for now in (seen.speed, beyond_parallax(seen))
    )
    # Scenery meets the ground without a jump in velocity, however near it is.
    jump = minimax_to_root(seen.neighbours, seen.slip, unexplained)
    ratio = speed ** (1 - own.jump_weight) * jump**own.jump_weight / threshold

    static = (seen.track_means(evidence(ratio)) < 0)[seen.track]
    is_scenery, misfit = near_scenery(seen, static, ratio, threshold, tuned.subspace)
    is_excused = is_scenery & ~static
    ratio = np.where(is_scenery, np.minimum(ratio, own.scenery_discount * misfit), ratio)
    # Among scenery of many depths a slow body hardly stands out, but it lies far off the subspace.
    off_subspace = np.nan_to_num(misfit, posinf=0) / own.clear_misfit
    ratio = np.maximum(ratio, np.sqrt(ratio * off_subspace))
    ratio[_track_rms(seen, seen.image_speed) < own.overlay_share * _track_rms(seen, seen.camera_speed)] = 0
    return Residuals(threshold, ratio, evidence(ratio), misfit, is_excused)


def speed_thresholds(seen: Observations, tuned: ResidualParameters) -> np.ndarray:
    """For each observation, the speed that noise alone could give it."""
    noise, lengths = seen.key_percentiles(seen.speed, 20), seen.lengths[seen.track]
    by_key = [
        tuned.noise_multiple * np.minimum(noise, tuned.max_noise_rise * np.median(noise)),
        tuned.fastest_share * seen.key_percentiles(seen.local_median(seen.speed), 98),
        seen.key_percentiles(lengths, 50),
    ]
    noise, blur, usual_length = gaussian_filter1d(by_key, TIME_BLUR, mode="nearest")[:, seen.key]
    noise /= np.maximum(lengths / usual_length, BRIEFEST) ** tuned.persistence
    return np.sqrt(noise**2 + blur**2 + tuned.min_speed**2).astype(np.float32)


def _track_rms(seen: Observations, values: np.ndarray) -> np.ndarray:
    return np.sqrt(seen.track_means(values**2))[seen.track]


def minimax_to_root(neighbours: np.ndarray, costs: np.ndarray, root_costs: np.ndarray) -> np.ndarray:
    """For each node, the least over all paths to a shared root of the dearest edge on the path."""
    dearest = root_costs.astype(np.float32)
    _relax(neighbours.astype(np.intp, copy=False), costs.astype(np.float32, copy=False), dearest)
    return dearest


@compiled
def _relax(neighbours: np.ndarray, costs: np.ndarray, dearest: np.ndarray) -> None:
    """Bellman–Ford. Every node has its own edge to the root, so best paths are short and the sweeps few."""
    changed = True
    while changed:
        changed = False
        for node in range(len(neighbours)):
            for slot in range(neighbours.shape[1]):
                other = neighbours[node, slot]
                mine, theirs = dearest[node], dearest[other]
                through = max(min(mine, theirs), costs[node, slot])
                if through < max(mine, theirs):
                    dearest[node if mine > theirs else other], changed = through, True
