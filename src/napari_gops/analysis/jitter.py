"""How large each object's jitter is. Paths lie end to end, and `linked` says which rows lead to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.fft import dst
from scipy.ndimage import convolve1d, median_filter, morphological_gradient
from scipy.special import softmax

from napari_gops.arrays import MAD_TO_SIGMA, norms

JITTER_COSINE = -0.4  # the mean, between successive steps of pure jitter; a walk's is 0
N_BANDS = 32  # of frequency; the spectra that are fitted are smooth
_GAIN = 2 - 2 * np.cos(np.pi * (np.arange(N_BANDS) + 0.5) / N_BANDS)  # in power, of taking differences
FORGETTING = 0, 0.03, 0.1, 0.3, 1  # one over the square of the frames for which a velocity persists
_SHARES = np.array([mix for mix in product([0, *0.5 ** np.arange(10)], repeat=3) if max(mix) == 1])
_MIXTURES = np.tile(_SHARES, (len(FORGETTING), 1))
"""The variances that jitter, a random walk and a persistent walk give the bends, in proportion."""
_PERSISTENT = [_GAIN / (_GAIN + rate) for rate in FORGETTING]
_SPECTRA = np.concatenate([_SHARES @ [_GAIN**2 / 6, _GAIN / 2, walk / walk.mean()] for walk in _PERSISTENT])
_INVERSE_SPECTRA = 1 / _SPECTRA
_LOG_SPECTRA = np.log(_SPECTRA)


@dataclass(frozen=True)
class JitterRules:
    sigmas: float = 8
    """A move counts once it is this many σ of the jitter long. Jitter then lengthens it by under 2%."""
    body_share: float = 0.05
    """And this share of the body's size, since an outline wobbles as an animal breathes or grooms."""
    pixels: float = 0.75
    """And this many pixels, since one more row of pixels moves a centre by half of one."""
    brisk: int = 10
    """Frames. An object that gets so far within this many is under way,"""
    turn_sigmas: float = 2
    """and its moves then count from this many σ, since longer legs would cut its corners."""
    evidence: float = 8
    """The log likelihood that jitter must add, which under one random walk in 10,000 does by chance."""
    rest_evidence: float = 2
    """The same for a fixed place against a walk. It is a far keener test, and so needs less."""
    rest_sigmas: float = 3.5
    """By how many σ small steps must turn back more often than by chance, to be rests between moves."""
    prior_rows: int = 200
    """What the other objects' bends count for, in judging one object's,"""
    prior_limit: float = 6
    """and the most log likelihood that they add. It settles a short path, and leaves a long one be."""
    outlier: float = 3
    """In σ. A bend that is sharper is taken for a real one."""
    memory: int = 21
    """Frames, over which an outline's usual area and height are taken."""
    amiss: float = 0.1
    """An outline is not amiss unless its area is off by this share."""
    long_leg: float = 3
    """Times the usual leg. What such legs cut off a path shows how much it winds."""
    hidden_turns: float = 4
    """The power of that winding by which a path may grow as its small turns are put back."""
    pause: int = 5
    """Frames. A shorter rest may be a winding that smoothing took out."""


class Jitter(NamedTuple):
    """Each object's σ along one axis, in pixels."""

    expected: np.ndarray
    """The mean over all mixtures, by their likelihoods. A random walk shows some by chance."""
    evident: np.ndarray
    """That for which there is evidence, or 0."""


class Bends(NamedTuple):
    """What each object's own path says of its jitter."""

    spreads: np.ndarray
    sizes: np.ndarray
    """How many bends it has."""
    rests: np.ndarray
    scales: np.ndarray
    likelihoods: np.ndarray
    """Like the scales, for each of the mixtures."""


def fit_bends(paths: np.ndarray, linked: np.ndarray, firsts: np.ndarray, rules: JitterRules) -> Bends:
    """`firsts` are the rows at which objects begin."""
    spreads, counts, rests = np.zeros((3, len(firsts)))
    scales, likelihoods = np.zeros((2, len(firsts), len(_MIXTURES)))
    for index, (path, link) in enumerate(
        zip(*(np.split(a, firsts[1:]) for a in (paths, linked)), strict=True)
    ):
        steps = np.diff(path, axis=0).compress(link[:-1], axis=0)
        bends = np.diff(path, 2, axis=0).compress(link[:-2] & link[1:-1], axis=0)
        if len(bends) < 2 or (spread := MAD_TO_SIGMA * np.median(np.abs(bends))) == 0:
            continue
        spreads[index], counts[index] = spread, len(bends)
        rests[index] = _stays_put(path, steps, rules) or _has_rests(steps, spread / np.sqrt(6), rules)
        bends = np.where(np.abs(bends) <= 2 * rules.outlier * spread, bends / spread, 0)
        scales[index], likelihoods[index] = _whittle_fits(bends)
    return Bends(spreads, counts, rests, scales, likelihoods)


def estimate_jitter(everyone: Sequence[Bends], rules: JitterRules) -> list[Jitter]:
    """Jitter shows in a path's bends, but so do a cell's random walk and an animal's turns, which are real.

    The three differ in their spectra, so the likeliest mixture of them gives the jitter's share.
    """
    prior_weight = min(1, rules.prior_rows / max(sum(each.sizes.sum() for each in everyone), 1))
    pooled = np.sum([each.likelihoods.sum(0) for each in everyone], axis=0)
    return [_jitter_of(bends, pooled, prior_weight, rules) for bends in everyone]


def _jitter_of(bends: Bends, pooled: np.ndarray, prior_weight: float, rules: JitterRules) -> Jitter:
    spreads, _, rests, scales, likelihoods = bends
    evident_shares, expected = np.zeros((2, len(spreads)))
    # An object at a time, since each temporary table for thousands of them would take hundreds of megabytes.
    for index, (own, scale) in enumerate(zip(likelihoods, scales, strict=True)):
        prior = prior_weight * (pooled - own)
        posterior = own + np.maximum(prior - prior.max(), -rules.prior_limit)
        shares = scale * _MIXTURES[:, 0]
        if posterior.max() - posterior[_MIXTURES[:, 0] == 0].max() > rules.evidence:
            evident_shares[index] = min(shares[posterior.argmax()], 1)
        expected[index] = softmax(posterior) @ shares
    # Bouts of movement fit no one spectrum, and a short path shows none, but their rests are all jitter.
    evident_shares = np.maximum(evident_shares, rests)
    return Jitter(spreads * np.sqrt(expected / 6), spreads * np.sqrt(evident_shares / 6))


def _whittle_fits(bends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each mixture, the scale that suits these bends best, and Whittle's log likelihood at that scale."""
    count, n_axes = bends.shape
    band = np.arange(1, count + 1) * N_BANDS // (count + 1)
    squares = sum(np.square(dst(axis, 1, norm="ortho")) for axis in bends.T)  # one by one, for room
    power = np.bincount(band, squares / n_axes, N_BANDS)
    scales = _INVERSE_SPECTRA @ power / count
    return scales, -n_axes / 2 * (count * np.log(scales) + _LOG_SPECTRA @ np.bincount(band, None, N_BANDS))


def _stays_put(path: np.ndarray, steps: np.ndarray, rules: JitterRules) -> bool:
    """Whether jitter round one place explains the path better than a random walk, by their likelihoods."""
    count, n_axes = path.shape
    ratio = np.square(steps).mean() / path.var(axis=0, ddof=1).mean()
    return bool(n_axes / 2 * ((count - 1) * np.log(ratio) - np.log(count)) > rules.rest_evidence)


def _has_rests(steps: np.ndarray, sigma: float, rules: JitterRules) -> bool:
    """Whether the steps that are small enough to be jitter turn back, and more often than by chance."""
    lengths = norms(steps)
    is_small = (lengths > 0) & (lengths <= rules.outlier * np.sqrt(2) * sigma)
    first = np.flatnonzero(is_small[1:] & is_small[:-1])
    cosines = (steps[first] * steps[first + 1]).sum(1) / (lengths[first] * lengths[first + 1])
    by_chance = rules.rest_sigmas * np.sqrt(len(first) / steps.shape[1])
    return bool(cosines.sum() < min(len(first) * JITTER_COSINE / 2, -by_chance))


def find_darts(steps: np.ndarray, area: np.ndarray, sigma: float, rules: JitterRules) -> np.ndarray:
    """Which of one object's steps are sudden real moves, which smoothing would spread over their neighbours.

    They depart from the usual step by more than half its length, by more than the jitter and the outline's
    change explain, and are not undone.
    """
    if sigma <= 0:
        return np.zeros(len(steps), bool)
    usual = np.column_stack([_running_median(axis, rules.brisk | 1) for axis in steps.T])
    size = norms(steps - usual)
    lasting = norms(convolve1d(steps - usual, np.ones(rules.pause), axis=0, mode="constant"))
    # A piece that is gained or lost, as far as a diameter away, moves the centre by its share of that.
    change = morphological_gradient(area, rules.pause)
    by_outline = np.nan_to_num(2 * change / np.sqrt(np.pi * area))
    by_chance = np.maximum(norms(usual) / 2, max(rules.sigmas * sigma, rules.pixels))
    return (size > np.maximum(by_chance, by_outline)) & (lasting > size / 2)


def _running_median(values: np.ndarray, width: int) -> np.ndarray:
    """Mirrored at the ends, however few the values. SciPy is several times faster in 1D than in 2D."""
    half = width // 2
    return median_filter(np.pad(values, half, mode="reflect"), width)[half : half + len(values)]


def outline_jitter(area: np.ndarray, rules: JitterRules) -> tuple[float, np.ndarray]:
    """The σ that one object's wavering outline gives its centre, and the rows in which the outline is amiss.

    A piece that is gained or lost at the rim moves the centre by its share of the area, times the radius.
    """
    usual = median_filter(np.nan_to_num(area), rules.memory, mode="mirror")
    shares = np.nan_to_num(np.abs(area - usual) / np.maximum(usual, 1))
    spread = MAD_TO_SIGMA * np.median(shares)
    is_amiss = shares > max(rules.outlier * spread, rules.amiss)
    return float(spread * np.sqrt(np.median(usual) / np.pi / 2)), is_amiss
