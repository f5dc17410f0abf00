"""Most vetted tracks fall into the given count of motions by themselves, and need no perspective geometry.

GOPS MS proposes the groups, and a mixture settles them. They stand only if they are far apart, and if no
group has as wide a rift inside it: a background in two layers of depth is as separable as two motions.
For the same reason they are dropped if one epipolar geometry spans two of them.
"""

from typing import NamedTuple

import numpy as np

from napari_gops.motion.rigid.comparison import MOTION_DIM
from napari_gops.motion.rigid.epipolar import joint_losses
from napari_gops.motion.rigid.geometry import TINY
from napari_gops.motion.rigid.mixture import BODY_DIM, LEAST_VARIANCE, Mixture
from napari_gops.motion.rigid.parameters import SeparationParameters
from napari_gops.subspace import grouping
from napari_gops.subspace.clustering import evenly
from napari_gops.subspace.distance import residuals
from napari_gops.subspace.mean_shift import MeanShift

N_STEPS = 8  # more add noise, and no dimension that a motion fills
FEWEST_TRACKS = 2 * MOTION_DIM  # in a GOPS point, and in a group
STARTS_PER_GROUP = 4  # with fewer, some motion is left without a mode
MOST_REFITS = 8
WILD = 0.02  # a track whose weight falls by this factor has bent the fit, which is then made again
SPARE_PIECES = 2  # a cut into this many more parts finds any rift inside a group
STRAY = 0.5  # a track with less weight in its piece may be another body's, and would spoil a linear fit
EDGE = 0.1  # the share of a group's tracks that make up its edge


class Groups(NamedTuple):
    labels: np.ndarray
    mixture: Mixture
    costs: np.ndarray
    """(K, N)"""


class Proposal(NamedTuple):
    groups: Groups
    pieces: np.ndarray
    """(N,) Labels from 0 that cut the groups further, along any rift inside them."""
    is_sure: bool
    """Whether the tracks could fall into so many groups in no other way."""


def key_views(positions: np.ndarray) -> np.ndarray:
    """(T, D, N) The positions in the key frames."""
    return positions[:, evenly(positions.shape[1], N_STEPS + 1)].transpose(1, 2, 0).copy()


def whole_tracks(views: np.ndarray) -> np.ndarray:
    """(m, N) Each track's mean place, then its steps between the `key_views`."""
    # Steps, not positions: a tracker's error accumulates, so the steps' errors are the independent ones.
    return np.concatenate([views.mean(0), (views[1:] - views[:-1]).reshape(-1, views.shape[2])])


def separate(views: np.ndarray, count: int, tuned: SeparationParameters) -> Proposal | None:
    """`count` groups of the tracks in the `key_views`, if they are far apart and move differently."""
    tracks = whole_tracks(views)
    if not 1 < count < min(tracks.shape[1] / FEWEST_TRACKS, tuned.n_starts / STARTS_PER_GROUP):
        return None
    centred = tracks - tracks.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / tracks.shape[1])
    components = axes.T[-tuned.n_components :] @ centred
    for damping in tuned.dampings:
        spreads = np.sqrt(variances[-tuned.n_components :] + damping * variances[-BODY_DIM] + LEAST_VARIANCE)
        vectors = _embedding(components / spreads[:, None], count + SPARE_PIECES, tuned)
        groups = _settled(tracks, grouping.cut(vectors[:, :count]), count)
        if groups is not None and _are_apart(groups, tuned):
            pieces, owners = _pieces(groups.labels, grouping.cut(vectors))
            shares = _shares(pieces == np.arange(len(owners))[:, None])
            mixture, together = Mixture.fit(tracks, shares), owners[:, None] == owners
            distances = mixture.distances(tracks, shares)
            if _splits_a_scene(
                views, _shares(shares * (mixture.weights(distances) > STRAY)), together, tuned
            ):
                return None
            rift = _rift(mixture.costs(distances) @ shares.T, together)
            is_sure = damping == tuned.dampings[0] and rift < tuned.widest_rift
            return Proposal(groups, pieces, is_sure)
    return None


def _embedding(whitened: np.ndarray, count: int, tuned: SeparationParameters) -> np.ndarray:
    """(N, count) The leading eigenvectors of the graph that links each track to the modes that fit it."""
    homogeneous = np.concatenate([whitened, np.ones((1, whitened.shape[1]))])
    observations = (homogeneous / np.sqrt(np.einsum("mn,mn->n", homogeneous, homogeneous))).T
    mean_shift = MeanShift(
        MOTION_DIM, FEWEST_TRACKS, tuned.bandwidth, tuned.n_shifts, by_angle=True, fit_weight=tuned.fit_weight
    )
    modes = mean_shift.final_modes(observations, anchors=_far_apart(observations, tuned.n_starts)).bases
    return grouping.bipartite_spectrum((1 - residuals(observations, modes)) ** tuned.sharpness, count)


def _far_apart(observations: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling of unit rows, by angle. It reaches a small body, which a draw may miss."""
    chosen, nearness = [], np.zeros(len(observations))
    for _ in range(min(count, len(observations))):
        chosen.append(nearness.argmin())
        np.maximum(nearness, np.abs(observations @ observations[chosen[-1]]), out=nearness)
    return np.array(chosen)


def _settled(tracks: np.ndarray, labels: np.ndarray, count: int) -> Groups | None:
    """Fit and reassign until nothing changes. None if a group is left too small to fit."""
    weights = np.ones(len(labels))
    for _ in range(MOST_REFITS):
        if np.bincount(labels, minlength=count).min() < FEWEST_TRACKS:
            return None
        shares = (labels == np.arange(count)[:, None]) * weights
        shares /= shares.sum(1, keepdims=True)
        mixture = Mixture.fit(tracks, shares)
        distances = mixture.distances(tracks, shares)
        groups = Groups(labels, mixture, mixture.costs(distances))
        labels = groups.costs.argmin(0)
        before, weights = weights, mixture.weights(distances[labels, np.arange(len(labels))])
        if np.array_equal(labels, groups.labels) and (weights > WILD * before).all():
            break
    return groups


def _are_apart(groups: Groups, tuned: SeparationParameters) -> bool:
    """Whether hardly a track is a close call, and even the edge of each group is far from the others."""
    own = groups.labels == np.arange(len(groups.costs))[:, None]
    margins = np.where(own, np.inf, groups.costs).min(0) - (groups.costs * own).sum(0)
    near = (own & (margins < tuned.edge_margin)).sum(1) / own.sum(1)
    return near.max() <= EDGE and np.mean(margins < tuned.close_margin) <= tuned.most_close


def _pieces(labels: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each track's piece, where the `parts` cut the groups, and each piece's group."""
    n_parts = parts.max() + 1
    sizes = np.bincount(labels * n_parts + parts, minlength=(labels.max() + 1) * n_parts).reshape(-1, n_parts)
    # A sliver is too small to fit, and goes with its group's largest piece.
    parts = np.where(sizes[labels, parts] < FEWEST_TRACKS, sizes.argmax(1)[labels], parts)
    names, pieces = np.unique(labels * n_parts + parts, return_inverse=True)
    return pieces, names // n_parts


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum(1, keepdims=True) + TINY)


def _splits_a_scene(
    views: np.ndarray, shares: np.ndarray, together: np.ndarray, tuned: SeparationParameters
) -> bool:
    """Whether pieces of two groups share an epipolar geometry, and do so better than some of one group.

    Pieces are compared, since the group that holds one layer of a background may hold the mover too.
    """
    if views.shape[1] == 3:  # without perspective, depth parts nothing
        return False
    losses = joint_losses(views[[0, len(views) // 2, -1]], shares)
    return bool(losses[~together].min() < min(tuned.rigid_loss, losses[together].max()))


def _rift(costs: np.ndarray, together: np.ndarray) -> float:
    """The widest margin between pieces of one group, over the narrowest between those of different groups."""
    margins = costs - costs.diagonal()
    margins = np.minimum(margins, margins.T)
    narrowest = margins[~together].min()
    return float(margins[together].max() / narrowest) if narrowest > 0 else np.inf
