"""A partition of the linked tracks, with a rigid motion fitted to each part."""

from typing import NamedTuple

import numpy as np

from napari_gops.motion.rigid import geometry
from napari_gops.motion.rigid.correspondences import Correspondences, key_frames
from napari_gops.motion.rigid.geometry import TINY, Motions
from napari_gops.motion.rigid.links import Links
from napari_gops.motion.rigid.parameters import FitParameters

FIT_TRACKS = 64  # about how many of a body's tracks each step of its motion is fitted to
TRACKS_PER_FIT = 5.5  # a step has 11 parameters, and a track gives two numbers
MOST_LEVERAGE = 0.75
LEAST_NOISE = 1e-9  # a hundredth of a pixel in an ordinary frame, squared
SWEEPS = 3


class Evidence(NamedTuple):
    """Arrays of (bodies, tracks)."""

    residual: np.ndarray
    parallax: np.ndarray


class Bodies:
    """`labels` count from 0 and leave no body empty. Changing them does not refit the motions."""

    def __init__(self, positions: np.ndarray, links: Links, labels: np.ndarray, tuned: FitParameters) -> None:
        self.links, self.labels, self.tuned = links, labels, tuned
        self.keys = key_frames(positions)
        self.steps = Correspondences.between(positions[links.tracks], self.keys)
        self.places = mean_places(positions[links.tracks])
        self.speeds = self.steps.squared_speeds()[0]
        # A wild track far from its body could bend the fit to itself, but its weak links give it away.
        strength = links.graph.sum(1) - links.graph.diagonal()
        self.reliability = np.minimum((strength + TINY) / (np.median(strength) + TINY), 1) ** tuned.link_power
        self.measured = self.steps.counts[0] > 0
        self.motions, self.evidence = self._fit(self.membership().T > 0)
        residuals = self.own_residuals()[self.measured]
        self.noise = LEAST_NOISE + (float(np.median(residuals)) if len(residuals) else 0)

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def membership(self) -> np.ndarray:
        """(tracks, bodies) Ones and zeros."""
        return np.eye(len(self), dtype=np.float32).take(self.labels, 0)

    def shares(self) -> np.ndarray:
        """(tracks, bodies) Weights that average over each body's tracks, but for those without a step."""
        member = self.membership() * self.measured[:, None]
        return member / np.maximum(member.sum(0), 1)

    def own_residuals(self) -> np.ndarray:
        return self.evidence.residual[self.labels, np.arange(len(self.labels))]

    def typical_residuals(self) -> np.ndarray:
        """(bodies, 1)"""
        return geometry.typical(self.evidence.residual, self.shares().T) + LEAST_NOISE

    def refit(self, chosen: np.ndarray) -> None:
        motions, evidence = self._fit(self.labels == chosen[:, None], chosen)
        for old, new in zip((*self.motions, *self.evidence), (*motions, *evidence), strict=True):
            old[chosen] = new

    def join(self, into: np.ndarray) -> None:
        """Move each body into the one that `into` names, whose motion is the guess for their union."""
        kept, renumbered = np.unique(into, return_inverse=True)
        self.labels = renumbered[self.labels]
        self.motions = Motions(*(part[kept] for part in self.motions))
        self.evidence = Evidence(*(part[kept] for part in self.evidence))
        self.refit(np.flatnonzero(np.bincount(renumbered) > 1))

    def residuals_if_joined(self, pairs: np.ndarray) -> np.ndarray:
        """(pairs, tracks) The residuals under one motion fitted to both bodies of each of the (pairs, 2)."""
        larger = pairs[np.arange(len(pairs)), np.bincount(self.labels)[pairs].argmax(1)]
        return self._fit((self.labels == pairs[..., None]).any(1), larger)[1].residual

    def evidence_for(self, steps: Correspondences) -> Evidence:
        return _evidence(steps, self.motions)

    def misfits(self, evidence: Evidence) -> np.ndarray:
        """(tracks, bodies) Each track's cost in each body: its residual, and how odd its depth is."""
        shares = self.shares().T
        middle = (self.evidence.parallax * shares).sum(1, keepdims=True)
        variance = (np.square(self.evidence.parallax - middle) * shares).sum(1, keepdims=True)
        oddness = np.log1p(np.square(evidence.parallax - middle) / (4 * variance + TINY))
        return (
            np.log(evidence.residual + self.tuned.noise_floor * self.typical_residuals())
            + self.tuned.depth_weight * oddness
        ).T

    def costs(self, pinned: np.ndarray | None = None) -> np.ndarray:
        """(tracks, bodies) Misfits, less the support of linked tracks once those have chosen too.

        A track keeps its label where `pinned` is above 0, and that many votes are added to its own.
        """
        misfits = self.misfits(self.evidence) * self.measured[:, None]
        pinned = np.zeros(len(self.labels), np.float32) if pinned is None else pinned
        graph, labels = self.links.graph, self.labels
        for _ in range(SWEEPS):
            ballots = np.eye(len(self), dtype=np.float32).take(labels, 0) * (1 + pinned[:, None])
            costs = self.with_votes(misfits, graph @ ballots - graph.diagonal()[:, None] * ballots)
            labels = np.where(pinned > 0, self.labels, costs.argmin(1))
        return costs

    def with_votes(self, misfits: np.ndarray, votes: np.ndarray) -> np.ndarray:
        shares = np.maximum(votes, 0) / (votes.sum(1, keepdims=True) + TINY)
        return misfits - np.log(shares + self.tuned.fewest_votes)

    def reassign(self, pinned: np.ndarray | None = None, allowed: np.ndarray | bool = True) -> None:
        """Give each track the cheapest body of those `allowed` to it, unless that would empty one."""
        labels = np.where(allowed | (self.membership() > 0), self.costs(pinned), np.inf).argmin(1)
        if pinned is not None:
            labels = np.where(pinned > 0, self.labels, labels)
        emptied = np.bincount(labels, minlength=len(self)) == 0
        while emptied.any():
            labels = np.where(emptied[self.labels], self.labels, labels)
            emptied = np.bincount(labels, minlength=len(self)) == 0
        self.labels = labels

    def _fit(self, inside: np.ndarray, guesses: np.ndarray | None = None) -> tuple[Motions, Evidence]:
        """A motion for the tracks in each row of `inside`, starting from those of the bodies in `guesses`."""
        inside = inside & self.measured
        # The tracks are in random order, so a body's first few are a fair sample. Bodies take turns.
        turn = self.membership().cumsum(0)[np.arange(len(self.labels)), self.labels]
        size = min(inside.sum(1).max(), FIT_TRACKS / (self.steps.seen.mean() + TINY))
        sample = np.argsort(np.where(inside, turn, np.inf), axis=1, kind="stable")[:, : max(int(size), 1)]
        used = np.take_along_axis(inside, sample, 1)
        steps = self.steps.of(sample)
        weights, guess = used * self.reliability[sample], None
        if guesses is not None:
            weights = weights * self.noise / (self.noise + self.tuned.speed_noise * self.speeds[sample])
            guess = Motions(*(part[guesses] for part in self.motions))
        motions = geometry.fit_motions(steps, weights.astype(np.float32), guess, self.tuned.parallax)
        evidence = _evidence(self.steps, motions)
        # Residuals are too small on the tracks that a motion was fitted to, the more so the fewer they are.
        seen = steps.seen[:, :, 0] * used[:, None]
        leverage = np.minimum(TRACKS_PER_FIT / (seen.sum(2, keepdims=True) + TINY), MOST_LEVERAGE)
        residual_share = 1 - (leverage * seen).sum(1) / np.maximum(steps.counts, 1)
        evidence.residual[np.arange(len(sample))[:, None], sample] /= residual_share
        return motions, evidence


def mean_places(positions: np.ndarray) -> np.ndarray:
    """(N, D) Where each track is on average."""
    seen = np.isfinite(positions)
    return np.einsum("nfd->nd", np.where(seen, positions, 0)) / seen[..., 0].sum(1)[:, None]


def _evidence(steps: Correspondences, motions: Motions) -> Evidence:
    predicted = geometry.predict(steps, motions)
    return Evidence(
        predicted.residual, (predicted.parallax * steps.seen).sum((1, 2)) / np.maximum(steps.counts, 1)
    )
