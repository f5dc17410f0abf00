"""Which tracks move: their own evidence, their neighbours', and the colours of what moves."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array, diags_array

from napari_gops.motion import appearance
from napari_gops.motion.moving.observations import Observations
from napari_gops.motion.moving.parameters import ForegroundParameters
from napari_gops.motion.moving.residuals import Residuals, minimax_to_root
from napari_gops.progress import Progress

N_ROUNDS, N_SWEEPS = 4, 6  # colours are learnt anew between rounds of mean-field sweeps
PATCH_MEMORY = 4  # key frames
SOFTEST, HARDEST = -1.5, 1  # e-folds of a barrier; a hard edge proves less than a soft one disproves
UNREACHED = 200  # in CIELAB, more than any two colours differ by


def moving_log_odds(
    seen: Observations,
    residuals: Residuals,
    colours: np.ndarray | None,
    strictness: float,
    tuned: ForegroundParameters,
    progress: Progress,
) -> np.ndarray:
    """(N,) for each track; above 0 it moves."""
    weight = seen.weights
    lab = None if colours is None else appearance.to_lab(colours)
    affinities = _affinities(seen, residuals, lab, tuned)
    coupling = (
        diags_array(tuned.neighbour_weight * weight / (affinities.sum(1) + tuned.isolation * seen.lengths))
        @ affinities
    )
    own = seen.track_means(residuals.evidence) * weight + tuned.prior
    if lab is not None:
        own += tuned.barrier_weight * _barrier_evidence(seen, residuals, lab, tuned.barrier_margin)
    log_odds, context = own - tuned.prior, np.zeros(len(own))
    for round_ in range(1, N_ROUNDS + 1):
        progress.check()
        for _ in range(N_SWEEPS):
            log_odds = own + context + coupling @ np.tanh(log_odds / 2)
        minor = _minor_patches(seen, residuals, log_odds > 0, tuned.minor_share * strictness**2)
        context = -tuned.minor_penalty * seen.track_means(minor) * weight
        if lab is not None and round_ < N_ROUNDS:
            sure = ((np.tanh(log_odds / 2) + 1) / 2 * (log_odds > 0))[seen.track] * np.exp(-2 * minor)
            context += tuned.colour_weight * _colour_evidence(seen, lab, sure, tuned.on_body)
    return np.where(seen.track_means(minor) < 1, log_odds, np.minimum(log_odds, 0))


def _affinities(
    seen: Observations, residuals: Residuals, lab: np.ndarray | None, tuned: ForegroundParameters
) -> csr_array:
    """(N, N) how strongly two tracks should agree: near each other, moving alike and alike in colour."""
    slower = np.minimum(seen.speed[:, None], seen.speed[seen.neighbours])
    allowed = residuals.threshold[:, None] ** 2 + (tuned.slip_share * slower) ** 2
    strength = np.exp(-(seen.slip**2) / allowed / 2)
    theirs = seen.track[seen.neighbours]
    if lab is not None:
        likeness = appearance.likeness(lab, seen.track[:, None], theirs)
        shorter = np.minimum(seen.lengths[seen.track[:, None]], seen.lengths[theirs])
        same_surface = tuned.same_surface * likeness**4 * np.minimum(1, tuned.brief / shorter)
        strength = strength * (tuned.unlike_colours + likeness) + same_surface
    strength *= np.exp(-(seen.gaps**2))
    ends = np.repeat(seen.track, theirs.shape[1]), theirs.ravel()
    affinities = csr_array((strength.ravel(), ends), (len(seen.lengths),) * 2)
    return affinities + affinities.T


def _minor_patches(seen: Observations, residuals: Residuals, moving: np.ndarray, share: float) -> np.ndarray:
    """For each observation, from 0 to 2: by how many e-folds its moving patch falls short of mattering."""
    moves = moving[seen.track]
    patch = seen.patches(moves, seen.gaps < 1)
    strength = np.maximum(residuals.evidence, 0.2) * np.sqrt(np.maximum(residuals.ratio, 1))
    # What fits the background's subspace, or lies far from the middle, is less likely the subject.
    strength *= np.minimum(residuals.misfit / 2, 1) * np.exp(-np.vecdot(seen.place, seen.place))
    strength *= seen.weights[seen.track]
    # What runs off the edge of the frame along much of its outline is seldom a body.
    cut_off = np.bincount(patch, seen.at_border) / np.sqrt(np.bincount(patch))
    mass = (np.bincount(patch, moves * strength) * np.exp(-cut_off))[patch]
    strongest = gaussian_filter1d(np.maximum.reduceat(mass, seen.key_starts), PATCH_MEMORY, mode="nearest")
    return np.log(share * strongest[seen.key] / (mass + 1e-9) + 1e-9).clip(0, 2) * moves


def _barrier_evidence(seen: Observations, residuals: Residuals, lab: np.ndarray, margin: float) -> np.ndarray:
    """For each track, by how many e-folds a change of colour sets it off from the edge of the picture.

    A body has an outline. Smoke, wakes and the ground that a body drags along fade into the background.
    """
    change = appearance.difference(lab, seen.track[:, None], seen.track[seen.neighbours])
    roots = np.where(seen.at_border & (residuals.evidence < 0), 0, UNREACHED)
    barrier = np.log1p(minimax_to_root(seen.neighbours, change, roots))
    return (seen.track_means(barrier) - barrier.mean() - margin).clip(SOFTEST, HARDEST)


def _colour_evidence(seen: Observations, lab: np.ndarray, moving: np.ndarray, on_body: float) -> np.ndarray:
    """For each track, the log odds from the colours of what moves and what does not."""
    bins = appearance.colour_bins(lab)
    counts = (np.bincount(bins[seen.track], side, appearance.N_BINS) for side in (moving, 1 - moving))
    inside, outside = appearance.shares(*counts)
    odds = appearance.log_odds(inside, outside)
    return np.where(odds < 0, odds / (1 + inside / on_body), odds)[bins]
