"""What keeps changing and goes nowhere: a burnt-in clock, glare or a blinking lamp.

Left in, its many bright pieces would be taken for the usual object.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

FEWEST_SAMPLES = 12  # in fewer, whatever passes twice seems to flicker
BUSY = 1 / 8  # of the samples, in which a pixel of an island departs from the scene
RIM = np.ones((5, 5), np.uint8)  # the blur round an island, and the strokes that rare digits add
ABRUPT = 0.4  # of a pixel's larger changes from one sample to the next
JIGGLE = 0.5  # of the range round a pixel: the change when a resting cell shifts by one pixel
LULL = 1 / 3  # of the samples, the longest without such a change; a sleeper or a queue holds still for longer
RESTLESS = 0.1  # of an island's pixels, the least with no such lull; a clock's slow digits have one
SPILL = 0.15  # the most of its blobs that lies outside an island; at a feeder or on a lane, more does
TRAVEL = 0.5  # the most variance of an island's centre, over that of its pixels about the centre
ALIKE = 1.5  # the factor in size and in contrast within which blobs are of a kind
SPECK = 50  # times the level of noise; the residuals of a speck of compression add up to less
N_TRAVELLERS = 256  # the heaviest blobs elsewhere, with which those of an island are compared
MOST = 0.1  # of the picture; more than this is the scene's own life
LINE = 3  # times its height, within which the slow digits of a clock lie beside the quick ones


class _Blobs(NamedTuple):
    """A row for each blob in any sample."""

    sample: np.ndarray
    island: np.ndarray
    """One that it touches, or 0."""
    area: np.ndarray
    outside: np.ndarray
    """Its pixels that lie on no island."""
    contrast: np.ndarray
    lift: np.ndarray
    """How much brighter than the scene it is. Strokes of digits come and go, and so have little."""
    centre: np.ndarray
    """(B, 2)"""
    scatter: np.ndarray
    """The mean squared distance of its pixels from its centre."""


def flickering(
    samples: list[np.ndarray], scene: np.ndarray, residuals: list[np.ndarray], level: float, slope: np.ndarray
) -> np.ndarray:
    """(H, W) bool, from (H, W, C) samples in order. `level` is that of noise, and `slope` the scene's."""
    clear = cv2.convertScaleAbs(2 * level + JIGGLE * slope)
    nowhere = np.zeros(clear.shape, bool)
    if len(samples) < FEWEST_SAMPLES:
        return nowhere
    masks = [(residual > clear).view(np.uint8) for residual in residuals]
    is_busy = np.asarray(np.sum(masks, axis=0, dtype=np.uint16) >= BUSY * len(samples))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(is_busy.view(np.uint8), RIM))
    islands = np.asarray(labels, np.int32)
    is_small = stats[:, cv2.CC_STAT_AREA] < MOST * islands.size
    is_small[0] = False
    (pixels,) = np.nonzero((is_busy & is_small[islands]).ravel())
    island = islands.take(pixels)
    churns = np.bincount(island, _never_rest(samples, pixels, clear), count) > RESTLESS * np.bincount(
        island, None, count
    )
    if not churns.any():
        return nowhere
    parts = [
        _blobs(index, *own, islands, scene)
        for index, own in enumerate(zip(samples, residuals, masks, strict=True))
    ]
    blobs = _Blobs(*map(np.concatenate, zip(*parts, strict=True)))
    is_fixture = is_small & _stay(blobs, count)
    is_fixture &= _unlike_travellers(blobs, is_fixture, level)
    lines = np.zeros_like(nowhere)
    for left, top, width, height, _ in stats[is_fixture & churns]:
        lines[top : top + height, max(left - LINE * height, 0) : left + width + LINE * height] = True
    in_line = np.bincount(islands[lines], minlength=count) > stats[:, cv2.CC_STAT_AREA] / 2
    found = (is_fixture & in_line)[islands]
    return found if found.mean() < MOST else nowhere


def _never_rest(samples: list[np.ndarray], pixels: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """Whether each of these pixels, given by flat indices, changes abruptly all through the clip."""
    values = [
        sample.reshape(-1, sample.shape[2]).take(pixels, axis=0).T.astype(np.int16, "C") for sample in samples
    ]
    change = np.array([np.abs(after - before).max(0) for before, after in pairwise(values)])
    usual = np.sort(change, axis=0)[-3]  # the largest two may be those of an object that passed
    is_abrupt = change > np.maximum(ABRUPT * usual, clear.take(pixels))
    step = np.arange(1, len(samples), dtype=np.int16)[:, None]
    lull = (step - np.maximum.accumulate(step * is_abrupt)).max(0)
    return lull < LULL * len(samples)


def _blobs(
    index: int,
    sample: np.ndarray,
    residual: np.ndarray,
    mask: np.ndarray,
    islands: np.ndarray,
    scene: np.ndarray,
) -> _Blobs:
    count, labels = cv2.connectedComponents(mask)
    pixels = np.flatnonzero(mask.view(bool))
    blob = labels.take(pixels).astype(np.intp) - 1
    area = np.bincount(blob, minlength=count - 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(blob, values, count - 1) / area

    under = islands.take(pixels)
    island = np.zeros(count - 1, under.dtype)
    np.maximum.at(island, blob, under)
    y, x = np.divmod(pixels, mask.shape[1])
    centre = np.c_[mean(x), mean(y)]
    seen, usual = (own.reshape(-1, own.shape[2]).take(pixels, axis=0).mean(1) for own in (sample, scene))
    return _Blobs(
        np.full(count - 1, index),
        island,
        area,
        area * mean(under == 0),
        mean(residual.take(pixels)),
        mean(seen - usual),
        centre,
        mean(x * x + y * y) - np.square(centre).sum(1),
    )


def _stay(blobs: _Blobs, count: int) -> np.ndarray:
    """For each island, whether its blobs neither leave it nor, like a fly in a tube, move about in it."""
    # The median over the samples, so that an animal that walks across a clock now and then does not count.
    n_samples = blobs.sample.max() + 1
    cell = blobs.island * n_samples + blobs.sample

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(cell, values, count * n_samples).reshape(count, n_samples)

    area = total(blobs.area)
    is_within = (area > 0) & (total(blobs.outside) <= SPILL * area)
    weight = area * is_within
    mass = weight.sum(1).clip(min=1)
    centres = np.stack([total(blobs.area * axis) / area.clip(min=1) for axis in blobs.centre.T])
    squares = total(blobs.area * (blobs.scatter + np.square(blobs.centre).sum(1))) * is_within
    of_centres = (weight * np.square(centres).sum(0)).sum(1) / mass
    between = of_centres - np.square((weight * centres).sum(2) / mass).sum(0)
    within = squares.sum(1) / mass - of_centres
    return (is_within.sum(1) > (1 - 2 * SPILL) * (area > 0).sum(1)) & (between < TRAVEL * within)


def _unlike_travellers(blobs: _Blobs, stays: np.ndarray, level: float) -> np.ndarray:
    """For each island. One whose blobs are also seen on their way is a haunt, or the place of a queue."""
    energy = blobs.area * blobs.contrast**2
    (own,) = np.nonzero(stays[blobs.island])
    # With nothing but specks elsewhere, what stirs in one place is what was filmed, such as a huddle.
    (others,) = np.nonzero(~stays[blobs.island] & (blobs.area * blobs.contrast > SPECK * level))
    if len(np.unique(blobs.sample[others])) < BUSY * blobs.sample.max():
        return np.zeros_like(stays)
    others = others[np.argsort(energy[others])[-N_TRAVELLERS:]]
    is_alike = np.abs(blobs.lift[own, None] - blobs.lift[others]) < (1 - 1 / ALIKE) * blobs.contrast[others]
    for values in (blobs.area, blobs.contrast, blobs.scatter + 1):
        is_alike &= np.abs(np.log(values[own, None] / values[others])) < np.log(ALIKE)
    votes = np.where(is_alike.sum(1) > 1, -energy[own], energy[own])
    return np.bincount(blobs.island[own], votes, len(stays)) > 0
