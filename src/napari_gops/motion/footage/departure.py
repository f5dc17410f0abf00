"""How far each sighting's motion sets it apart from the background."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from napari_gops.motion.footage.parallax import beyond_parallax
from napari_gops.motion.footage.sightings import N_NEIGHBOURS, Sightings

# The threshold adds these in quadrature.
NOISE_PERCENTILE, NOISE_MULTIPLE = 20, 6  # a low percentile, which stays on the background
MIN_SPEED = 0.15  # pixels a frame; below this, compression alone moves tracks
CAMERA_SHARE = 0.03  # of the camera's speed: what a quadratic flow leaves of lens and shutter
FASTEST_SHARE = 0.05  # of the fastest things' speed, which blur and shake what is near them
MAX_NOISE_RISE = 3  # over the clip's median; beyond it an object has filled the frame
TIME_BLUR = 2  # key frames
# On water the noise is in the brief tracks, and one that outlasts them is on something solid.
PERSISTENCE, BRIEFEST = 2, 0.7  # noise falls with this power of a track's length over the usual, from here up

JUMP_WEIGHT = 0.7  # the jump from the background counts more than the speed, since parallax rises smoothly

# A moving edge drags the short tracks beside it along, more slowly.
DRAG_SHARE, DRAG_HOPS, DRAG_LENGTH = 0.4, 3, 6
DRAG_ROUGHNESS = 2.5  # it does so unevenly: by at most this many times the slip between neighbours

STEEPNESS = 2  # log-odds for each e-fold of departure
MAX_EVIDENCE = 1.7  # a fast track is no likelier to be sound than a slower one that clearly moves


class Departure(NamedTuple):
    threshold: np.ndarray
    """The speed at which a sighting begins to count as moving."""
    ratio: np.ndarray
    """Its departure from the background over that threshold."""
    evidence: np.ndarray
    """The log-odds, bounded, that it moves."""


def departure(seen: Sightings, strictness: float) -> Departure:
    """`strictness` scales the threshold."""
    local_speed = np.sort(np.c_[seen.speed, seen.speed[seen.neighbours]], axis=1)[:, N_NEIGHBOURS // 2]
    threshold = strictness * _thresholds(seen, local_speed).astype(np.float32)
    # A body that stops for a while is still a body.
    speed, unexplained = (
        np.maximum(now, np.sqrt(seen.track_means(now**2))[seen.track])
        for now in (seen.speed, beyond_parallax(seen))
    )
    # Scenery meets the ground without a jump in velocity, however near it is.
    jump = minimax_to_root(seen.neighbours, seen.slip, unexplained)
    ratio = speed ** (1 - JUMP_WEIGHT) * jump**JUMP_WEIGHT / threshold

    for _ in range(DRAG_HOPS):
        local_speed = np.maximum(local_speed, local_speed[seen.neighbours].max(1))
    dragged = DRAG_SHARE * local_speed * np.minimum(1, DRAG_LENGTH / seen.lengths)[seen.track]
    dragged = np.minimum(dragged, DRAG_ROUGHNESS * np.sort(seen.slip, axis=1)[:, N_NEIGHBOURS // 2])
    evidence = STEEPNESS * np.log(np.minimum(ratio, speed / (dragged + 1e-6)) + 1e-6)
    return Departure(threshold, ratio, evidence.clip(-MAX_EVIDENCE, MAX_EVIDENCE))


def _thresholds(seen: Sightings, local_speed: np.ndarray) -> np.ndarray:
    noise = seen.key_percentiles(seen.speed, NOISE_PERCENTILE)
    lengths = seen.lengths[seen.track]
    by_key = [
        NOISE_MULTIPLE * np.minimum(noise, MAX_NOISE_RISE * np.median(noise)),
        CAMERA_SHARE * seen.key_percentiles(np.linalg.norm(seen.camera_velocity, axis=1), 50),
        FASTEST_SHARE * seen.key_percentiles(local_speed, 98),
        seen.key_percentiles(lengths, 50),
    ]
    noise, lens, blur, usual_length = gaussian_filter1d(by_key, TIME_BLUR, mode="nearest")[:, seen.key]
    noise /= np.maximum(lengths / usual_length, BRIEFEST) ** PERSISTENCE
    return np.sqrt(noise**2 + lens**2 + blur**2 + MIN_SPEED**2)


def minimax_to_root(neighbours: np.ndarray, costs: np.ndarray, root_costs: np.ndarray) -> np.ndarray:
    """For each node, the least over all paths to a shared root of the dearest edge on the path."""
    root = len(neighbours)
    # An edge dearer than the direct way from both its ends is on no best path, and most edges are.
    node, slot = np.nonzero(costs < np.maximum(root_costs[:, None], root_costs[neighbours]))
    ends = np.r_[node, np.arange(root)], np.r_[neighbours[node, slot], np.full(root, root)]
    graph = csr_array((np.r_[costs[node, slot], root_costs] + 1e-9, ends), (root + 1, root + 1))
    tree = minimum_spanning_tree(graph, overwrite=True).tocoo()
    parent = breadth_first_order(tree, root, directed=False)[1]
    parent[root] = root
    dearest = np.zeros(root + 1)
    dearest[np.where(parent[tree.row] == tree.col, tree.row, tree.col)] = tree.data
    while (parent != root).any():
        dearest, parent = np.maximum(dearest, dearest[parent]), parent[parent]
    return dearest[:root]
