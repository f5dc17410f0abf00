"""From the motions that were found among some tracks to a label and a confidence for every track."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_gops.motion.rigid import geometry
from napari_gops.motion.rigid.bodies import FIT_TRACKS, LEAST_NOISE, Bodies
from napari_gops.motion.rigid.correspondences import Correspondences
from napari_gops.motion.rigid.separation import Groups, whole_tracks
from napari_gops.motion.rigid.window import Window

N_VOTERS = 8
BATCH = 5000
# An outlier's squared error is this many times its body's usual one, and this share of its squared step.
OUTLIER_RATIO = 1000.0
OUTLIER_SHARE = 0.05
# A mixture's usual error includes perspective, which hides outliers. From this ratio the geometry decides.
SUSPECT_RATIO = 30.0
# What a mixture's cost is worth in log odds. Its likelihood would count a track's steps as independent.
COST_WEIGHT = 3.0


class Assignment(NamedTuple):
    labels: np.ndarray
    """From 0."""
    confidence: np.ndarray
    is_outlier: np.ndarray
    """Whether the track fits no motion at all."""


def to_bodies(window: Window, bodies: Bodies) -> Assignment:
    costs = np.zeros((len(window.rows), len(bodies)), np.float32)
    residual, speeds = np.zeros_like(costs), np.zeros(len(costs))
    linked = bodies.links.tracks
    costs[linked], residual[linked] = bodies.costs(), bodies.evidence.residual.T
    speeds[linked] = bodies.speeds
    others = np.delete(np.arange(len(costs)), linked)
    for start in range(0, len(others), BATCH):
        batch = others[start : start + BATCH]
        steps = Correspondences.between(window.positions[batch], bodies.keys)
        evidence = bodies.evidence_for(steps)
        voters = KDTree(bodies.places).query(window.places[batch], min(N_VOTERS, len(linked)))[1]
        misfits = bodies.misfits(evidence) * (steps.counts.T > 0)
        costs[batch] = bodies.with_votes(misfits, bodies.membership()[voters].sum(1))
        residual[batch], speeds[batch] = evidence.residual.T, steps.squared_speeds()[0]
    labels = costs.argmin(1)
    labels[linked] = bodies.labels
    own = residual[np.arange(len(labels)), labels]
    return _judged(labels, costs.T, _misfit(own, bodies.typical_residuals()[labels, 0], speeds))


def to_groups(views: np.ndarray, groups: Groups) -> Assignment:
    """For the tracks in the `key_views`. The groups hold the first of them."""
    tracks, dim = whole_tracks(views), views.shape[1]
    mixture, n_grouped = groups.mixture, len(groups.labels)
    others = [tracks[:, start : start + BATCH] for start in range(n_grouped, tracks.shape[1], BATCH)]
    costs = np.concatenate([groups.costs, *(mixture.costs(mixture.distances(batch)) for batch in others)], 1)
    residual = np.concatenate([mixture.residuals(batch) for batch in (tracks[:, :n_grouped], *others)], 1)
    labels = costs.argmin(0)
    labels[:n_grouped] = groups.labels
    typical = geometry.typical(residual, labels == np.arange(len(costs))[:, None])[labels, 0]
    own, speeds = residual[labels, np.arange(len(labels))], dim * np.square(tracks[dim:]).mean(0)
    is_suspect = _misfit(own, typical, speeds, SUSPECT_RATIO) > 1
    for label in np.unique(labels[is_suspect]):
        suspects, sound = (np.flatnonzero((labels == label) & kind) for kind in (is_suspect, ~is_suspect))
        own[suspects], typical[suspects] = _under_perspective(views, sound[:FIT_TRACKS], suspects)
    return _judged(labels, COST_WEIGHT * costs, _misfit(own, typical, speeds))


def _under_perspective(
    views: np.ndarray, sample: np.ndarray, suspects: np.ndarray
) -> tuple[np.ndarray, float]:
    """The suspects' residuals under the rigid motion of the sample, and the sample's typical one."""
    steps = Correspondences.between(
        views[..., np.r_[sample, suspects]].transpose(2, 0, 1), np.arange(len(views))
    )
    weights = np.ones((1, len(sample)), np.float32)
    motion = geometry.fit_motions(steps.of(np.arange(len(sample))[None]), weights)
    fitted, judged = np.split(geometry.predict(steps, motion).residual, [len(sample)], 1)
    return judged[0], geometry.typical(fitted, weights).item() + LEAST_NOISE


def _misfit(
    residual: np.ndarray, typical: np.ndarray, speeds: np.ndarray, ratio: float = OUTLIER_RATIO
) -> np.ndarray:
    """Each track's residual over the most that it may have."""
    return residual / (ratio * typical + OUTLIER_SHARE * speeds)


def _judged(labels: np.ndarray, costs: np.ndarray, misfit: np.ndarray) -> Assignment:
    """The winner's share of the evidence, lowered for a poor fit. Motions are rows, and tracks columns."""
    likelihoods = np.exp(costs.min(0) - costs)
    share = likelihoods[labels, np.arange(len(labels))] / likelihoods.sum(0)
    return Assignment(labels, share / (1 + misfit), misfit > 1)
