"""Which tracks move: their own evidence, their neighbours', and the colours of what moves."""

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from napari_gops.motion import appearance
from napari_gops.motion.footage.departure import Departure
from napari_gops.motion.footage.sightings import Sightings
from napari_gops.progress import Progress

N_ROUNDS, N_SWEEPS = 4, 6  # colours are learnt anew between rounds of mean-field sweeps
PRIOR = -2.0  # the log-odds that a track moves, before any evidence
NEIGHBOUR_WEIGHT = 4  # the log-odds from neighbours that all agree
LONELINESS = 0.35  # a track with few like neighbours listens to them less
SLIP_SHARE = 0.6  # neighbours on one body may differ by this share of their speed

COLOUR_WEIGHT = 3  # a track's colour is a mean over its life, and less noisy than its steps
UNLIKE_COLOURS = 0.3  # neighbours of different colours keep so much of their tie, for patterned things
# A brief track's steps are unreliable, so it is tied to neighbours of its very colour however they move.
SAME_SURFACE, BRIEF = 9, 10
ON_BODY = 0.002  # a colour that covers this share of what moves is half as damning, however common elsewhere
SURROUND_WEIGHT = 5  # the background next to a body is what it must be told from
N_CELLS = 24  # along each side, of the grid that says what is next to a body

MINOR_SHARE = 0.16  # a patch this much weaker than the strongest at its time is probably water or leaves
MINOR_PENALTY = 2
PATCH_MEMORY = 4  # key frames


def moving_log_odds(
    seen: Sightings, departure: Departure, colours: np.ndarray | None, strictness: float, progress: Progress
) -> np.ndarray:
    """(N,) for each track; above 0 it moves."""
    weight = seen.weights
    lab = None if colours is None else appearance.to_lab(colours)
    ties = _ties(seen, departure, lab)
    listening = diags_array(NEIGHBOUR_WEIGHT * weight / (ties.sum(1) + LONELINESS * seen.lengths)) @ ties
    own = seen.track_means(departure.evidence) * weight + PRIOR
    log_odds, context = own - PRIOR, np.zeros(len(own))
    for round_ in range(1, N_ROUNDS + 1):
        progress.check()
        for _ in range(N_SWEEPS):
            log_odds = own + context + listening @ np.tanh(log_odds / 2)
        minor = _minor_patches(seen, departure, log_odds > 0, MINOR_SHARE * strictness**2)
        context = -MINOR_PENALTY * seen.track_means(minor) * weight
        if lab is not None and round_ < N_ROUNDS:
            sure = ((np.tanh(log_odds / 2) + 1) / 2 * (log_odds > 0))[seen.track] * np.exp(-2 * minor)
            context += COLOUR_WEIGHT * _colour_evidence(seen, lab, sure)
    return np.where(seen.track_means(minor) < 1, log_odds, np.minimum(log_odds, 0))


def _ties(seen: Sightings, departure: Departure, lab: np.ndarray | None) -> csr_array:
    """(N, N) how strongly two tracks should agree: near each other, moving alike and alike in colour."""
    slower = np.minimum(seen.speed[:, None], seen.speed[seen.neighbours])
    allowed = departure.threshold[:, None] ** 2 + (SLIP_SHARE * slower) ** 2
    strength = np.exp(-(seen.slip**2) / allowed / 2)
    theirs = seen.track[seen.neighbours]
    if lab is not None:
        likeness = appearance.likeness(lab, seen.track[:, None], theirs)
        shorter = np.minimum(seen.lengths[seen.track[:, None]], seen.lengths[theirs])
        same_surface = SAME_SURFACE * likeness**4 * np.minimum(1, BRIEF / shorter)
        strength = strength * (UNLIKE_COLOURS + likeness) + same_surface
    strength *= np.exp(-(seen.gaps**2))
    ends = np.repeat(seen.track, theirs.shape[1]), theirs.ravel()
    ties = csr_array((strength.ravel(), ends), (len(seen.lengths),) * 2)
    return ties + ties.T


def _minor_patches(seen: Sightings, departure: Departure, moving: np.ndarray, share: float) -> np.ndarray:
    """For each sighting, from 0 to 2: by how many e-folds its moving patch falls short of mattering."""
    moves = moving[seen.track]
    inside = np.flatnonzero(moves)
    node, slot = np.nonzero(moves[seen.neighbours[inside]] & (seen.gaps[inside] < 1))
    touching = csr_array(
        (np.ones(len(node)), (inside[node], seen.neighbours[inside[node], slot])), (len(seen),) * 2
    )
    patch = connected_components(touching, directed=False)[1]
    strength = (
        np.maximum(departure.evidence, 0.2)
        * np.sqrt(np.maximum(departure.ratio, 1))
        * seen.weights[seen.track]
    )
    # What runs off the edge of the frame along much of its outline is seldom a body.
    cut_off = np.bincount(patch, seen.at_border) / np.sqrt(np.bincount(patch))
    mass = (np.bincount(patch, moves * strength) * np.exp(-cut_off))[patch]
    strongest = gaussian_filter1d(np.maximum.reduceat(mass, seen.key_starts), PATCH_MEMORY, mode="nearest")
    return np.log(share * strongest[seen.key] / (mass + 1e-9) + 1e-9).clip(0, 2) * moves


def _colour_evidence(seen: Sightings, lab: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """For each track, the log-odds from the colours of what moves and what does not."""
    bins = appearance.colour_bins(lab)
    still = (1 - moving) * (1 + SURROUND_WEIGHT * np.minimum(10 * _share_nearby(seen, moving), 1))
    counts = (np.bincount(bins[seen.track], weights, appearance.N_BINS) for weights in (moving, still))
    inside, outside = appearance.shares(*counts)
    odds = appearance.log_odds(inside, outside)
    return np.where(odds < 0, odds / (1 + inside / ON_BODY), odds)[bins]


def _share_nearby(seen: Sightings, values: np.ndarray) -> np.ndarray:
    shape = seen.key[-1] + 1, N_CELLS, N_CELLS
    x, y = ((seen.place[:, :2] + 1) * N_CELLS / 2).astype(int).clip(0, N_CELLS - 1).T
    cell = np.ravel_multi_index((seen.key, y, x), shape)
    grids = np.array([np.bincount(cell, weights, np.prod(shape)) for weights in (values, None)], np.float32)
    total, count = gaussian_filter(grids.reshape(2, *shape), 1, radius=2, axes=(1, 2, 3)).reshape(2, -1)
    return total[cell] / count[cell]
