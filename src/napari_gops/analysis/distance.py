"""What each step adds to one object's distance. docs/method.md explains the method."""

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening

from napari_gops.analysis.jitter import JitterRules
from napari_gops.arrays import norms

REST_SHARE = 0.1  # of the speed at which an object covers half of its distance


def leg_lengths(
    shift: np.ndarray, elapsed: np.ndarray, stops: np.ndarray, rest_speed: float | None, rules: JitterRules
) -> tuple[np.ndarray, float]:
    """The step lengths and rest speed of an object that goes straight from each of `stops` to the next."""
    if len(stops) < 2:
        return np.zeros(len(shift)), rest_speed or 0.0
    legs = stops[:-1]
    leg_of = np.repeat(np.arange(len(legs)), np.diff(stops))
    lengths = norms(np.add.reduceat(shift[:-1], legs))
    speeds = lengths / np.add.reduceat(elapsed[:-1], legs)
    if rest_speed is None:
        order = np.argsort(speeds)
        rest_speed = REST_SHARE * speeds[order[np.searchsorted(lengths[order].cumsum(), lengths.sum() / 2)]]
    # A leg may hold a rest, so its length goes to the steps that are faster than rest, if there are any.
    sizes = norms(shift[:-1])
    shares = np.maximum(sizes - rest_speed * elapsed[:-1], 0)
    # In a leg that is mostly a rest, those lie at its ends, where the object stops and starts.
    rows = np.arange(len(leg_of))
    is_inner = np.minimum(rows - legs[leg_of], stops[1:][leg_of] - 1 - rows) >= rules.pause
    is_inner |= (leg_of == len(legs) - 1) & (rows - legs[-1] >= rules.pause)  # the last leads to no move
    shares[is_inner & (speeds <= rest_speed)[leg_of]] = 0
    has_moves = np.add.reduceat(shares, legs) > 0
    if stops[-1] - legs[-1] > rules.pause and speeds[-1] <= rest_speed and not has_moves[-1]:
        lengths[-1] = 0
    shares = np.where(has_moves[leg_of], shares, elapsed[:-1])
    return np.r_[shares * (lengths / np.add.reduceat(shares, legs))[leg_of], 0], rest_speed


def find_rests(is_slow: np.ndarray, rules: JitterRules) -> np.ndarray:
    """The slow stretches that last, and the step at each end, into which smoothing spreads a move."""
    return binary_dilation(binary_opening(is_slow, np.ones(rules.pause)))


def small_turns(
    kept: np.ndarray,
    raw: np.ndarray,
    steps: np.ndarray,
    moving: np.ndarray,
    sigma: float,
    most: float,
    rules: JitterRules,
) -> np.ndarray:
    """What to add to the step lengths that smoothing has `kept`, for the real turns that it took out.

    Jitter across a step lengthens it as by Pythagoras (Rice, 1944), so the mean `raw` length of the steps
    that are `moving` tells the true one. Both lengths are calibrated, while the raw `steps` and the jitter's
    `sigma` are in pixels. The sum grows by no more than the factor `most`.
    """
    cut = (raw - kept) * moving
    if cut.sum() > 0:
        longest_turn = max(rules.outlier * np.abs(cut[moving]).mean(), raw[moving].mean())
        cut = np.minimum(cut, longest_turn)  # more is a slip of the outline
    if cut.sum() <= 0:
        return np.zeros(len(kept))
    pixel_size = raw[moving].sum() / norms(steps)[moving].sum()
    variance_across = 2 * (steps.shape[1] - 1) * (sigma * pixel_size) ** 2
    true = moving.sum() * np.sqrt(max((kept + cut)[moving].mean() ** 2 - variance_across, 0))
    return cut * (np.clip(true, kept.sum(), most * kept.sum()) - kept.sum()) / cut.sum()
