"""Which way each object faces. docs/method.md explains the method.

Angles are radians, clockwise from +x. Evidence and costs are logarithms of odds.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_gops.analysis.posture.trunks import Trunks
from napari_gops.arrays import BATCH_ROWS, batches
from napari_gops.compiled import compiled
from napari_gops.objects.table import Objects


@dataclass(frozen=True)
class HeadingRules:
    round: float = 0.15
    """The elongation below which a trunk has no axis. The pixels of a small disc give it up to about 0.1."""
    usual_turn: float = np.radians(4)
    """The least scale of the turn from one frame to the next."""
    tail_power: float = 4
    """The odds of a turn fall with this power of its angle, so that a sudden one is rare but possible."""
    travel: float = 1.5
    """The evidence of moving one body length head first. A flip costs about 12, so backing up makes none."""
    tail: float = 3
    """The evidence, over an object's whole path, that a long thin part is a tail and not a feeler."""
    long_part: float = 0.3
    """How far such a part reaches beyond the trunk, in the trunk's lengths."""
    least_asymmetry: float = 0.03
    """What pixels alone give a symmetric body. It is added to the scatter of each kind of asymmetry."""
    own_share: float = 15
    """The evidence from its travel at which an object's own asymmetry counts as much as everyone's."""
    most_shape: float = 2
    """The most evidence that one view of the shape gives, since a bent body or a neighbour can mislead."""
    new_view: float = 0.2
    """The share of its length that a body must move to give a new view, with errors of its own."""
    resting_view: float = 0.05
    """The share of a new view that a frame gives in which it does not move."""
    leg: float = 0.15
    """The share of its size, but at least a pixel, that an object without an axis must go to show its way."""


def find_headings(objects: Objects, trunks: Trunks, aspect: float, rules: HeadingRules) -> np.ndarray:
    """For each row. `trunks` has a row for each too, which is NaN where it has no outline.

    An object that is mostly round or without an outline faces the way that it travels, if it ever does.
    """
    owner = np.cumsum(np.diff(objects.motion, prepend=-1) != 0, dtype=np.int32) - 1
    is_clear = trunks.elongation > np.float64(rules.round)
    has_axis = (2 * np.bincount(owner, is_clear) > np.bincount(owner, ~objects.inferred))[owner]
    heading = np.full(len(objects), np.nan)
    if len(clear := np.flatnonzero(is_clear & has_axis)):
        heading[clear] = _head_directions(trunks, clear, owner[clear], objects.frame[clear], rules)
    for rows in _by_owner(owner):
        own = objects.select(rows)
        if len(rest := np.flatnonzero(~has_axis[rows])):
            sizes = np.sqrt((own.box[rest, 2:] - own.box[rest, :2]).prod(1), dtype=float)
            ways = np.full(len(rest), np.nan)
            _follow_legs(
                own.position[rest] * (aspect, 1), owner[rows][rest], (rules.leg * sizes).clip(min=1), ways
            )
            heading[rows][rest] = ways
        heading[rows] = _bridged(heading[rows], owner[rows], own.frame)
    return heading


def _by_owner(owner: np.ndarray) -> list[slice]:
    return batches(np.flatnonzero(np.diff(owner, prepend=-1)), len(owner))


def _head_directions(
    trunks: Trunks, rows: np.ndarray, owner: np.ndarray, frame: np.ndarray, rules: HeadingRules
) -> np.ndarray:
    """The axis in these `rows`, turned towards the head. They go by `owner`, and then by frame."""
    cues = np.empty((3, len(rows)))
    for part in _by_owner(owner):
        cues[:, part] = _cues(trunks.select(rows[part]), owner[part], frame[part], rules)
    evidence, keeping, newness = cues
    sign = _likeliest_signs(evidence, keeping)
    evidence += _shape_evidence(trunks.asymmetry[rows], sign, evidence, owner, rules) * newness
    return trunks.axis[rows] + np.pi * (_likeliest_signs(evidence, keeping) < 0)


def _cues(
    trunks: Trunks, owner: np.ndarray, frame: np.ndarray, rules: HeadingRules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The evidence that each axis points to the head, that for keeping the sign of the row before, and how
    new a view of the shape each row gives.
    """
    trunks = Trunks(*(column.astype(float) for column in trunks))
    axis = trunks.axis
    begins = np.diff(owner, prepend=-1) != 0
    owner = np.cumsum(begins) - 1
    n_rows = np.bincount(owner)[owner]
    length = (np.bincount(owner, trunks.length)[owner] / n_rows)[:, None]
    step = np.where(begins[:, None], 0, trunks.centre - np.roll(trunks.centre, 1, axis=0)) / length
    distance = np.hypot(*step.T)
    turn = np.where(begins, 0, np.abs(wrapped(axis - np.roll(axis, 1))))
    least_turn = np.minimum(turn, np.pi - turn)

    # The axis says less of the next after a gap or a leap, and where the body is round or changes its shape.
    elongation = trunks.elongation
    earlier = np.roll(elongation, 1)
    usual = (np.bincount(owner, least_turn)[owner] / n_rows).clip(min=rules.usual_turn)
    scale = usual * np.diff(frame, prepend=0).clip(min=1) + distance**2
    scale += (rules.usual_turn + np.abs(elongation - earlier)) / np.minimum(elongation, earlier) / 2
    keeping = rules.tail_power * np.log(np.hypot(scale, np.pi - turn) / np.hypot(scale, turn)) * ~begins

    forward = (step[:, 0] * np.cos(axis) + step[:, 1] * np.sin(axis)) / distance.clip(min=1)
    overhang = trunks.asymmetry[:, 2]
    tail = np.sign(overhang) * (np.abs(overhang) > rules.long_part)
    evidence = rules.travel * forward - rules.tail * tail / n_rows
    moved = distance + least_turn / 2
    return evidence, keeping, (rules.resting_view + moved / rules.new_view).clip(max=1)


def wrapped(angles: np.ndarray) -> np.ndarray:
    """From −π to π."""
    return angles - 2 * np.pi * np.rint(angles / (2 * np.pi))


def _shape_evidence(
    asymmetry: np.ndarray, sign: np.ndarray, evidence: np.ndarray, owner: np.ndarray, rules: HeadingRules
) -> np.ndarray:
    """Fisher's discriminant between the two ends, learned from each row's `sign` and the `evidence` for it.

    A mouse's narrow end leads and a fish's trails. An animal that gets nowhere is taken to be like the rest.
    """
    sureness = np.bincount(owner, sign * evidence).clip(min=0)
    if not sureness.any():
        return np.zeros(len(sign))
    weight = np.abs(evidence) * (sureness / np.bincount(owner, np.abs(evidence)).clip(min=1e-9))[owner]
    sums = np.transpose([np.bincount(owner, weight * sign * column) for column in asymmetry.T])
    common = sums.sum(0) / (sureness.sum() + rules.travel)  # so that jitter alone teaches next to nothing
    means = (sums + rules.own_share * common) / (sureness + rules.own_share)[:, None]
    blocks = [slice(first, first + BATCH_ROWS) for first in range(0, len(sign), BATCH_ROWS)]
    squares = np.zeros((3, 3))
    for rows in blocks:
        residuals = asymmetry[rows] * sign[rows, None] - means[owner[rows]]
        squares += (residuals.T * weight[rows]) @ residuals
    scatter = squares / weight.sum() + rules.least_asymmetry**2 * np.eye(3)
    discriminants = 2 * means @ np.linalg.inv(scatter)
    found = [np.einsum("ij,ij->i", asymmetry[rows], discriminants[owner[rows]]) for rows in blocks]
    return np.concatenate(found).clip(-rules.most_shape, rules.most_shape)


def _bridged(heading: np.ndarray, owner: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """An object turns steadily between two known directions, and not before the first or after the last."""
    (gaps,) = np.nonzero(np.isnan(heading))
    if not len(gaps):
        return heading
    known = pd.Series(np.where(np.isnan(heading), np.nan, np.arange(len(heading)))).groupby(owner)
    before = known.ffill().to_numpy()[gaps]
    after = known.bfill().to_numpy()[gaps]
    ends = np.array([np.fmin(before, after), np.fmax(before, after)])
    is_bridged = np.isfinite(ends[0])
    gaps = gaps[is_bridged]
    before, after = ends[:, is_bridged].astype(int)
    share = (frame[gaps] - frame[before]) / np.maximum(frame[after] - frame[before], 1)
    heading[gaps] = heading[before] + share * wrapped(heading[after] - heading[before])
    return heading


def _likeliest_signs(evidence: np.ndarray, keeping: np.ndarray) -> np.ndarray:
    """1 or −1 for each row, given the `evidence` for 1, and that for `keeping` the sign of the row before."""
    signs = np.empty(len(evidence))
    _viterbi(evidence, keeping, signs)
    return signs


@compiled
def _viterbi(evidence: np.ndarray, keeping: np.ndarray, signs: np.ndarray) -> None:
    """With two states, all that need be carried is how far the best path to one leads that to the other."""
    lead = 0.0
    for row in range(len(signs)):
        limit = abs(keeping[row])
        lead = evidence[row] + np.sign(keeping[row]) * min(max(lead, -limit), limit)
        signs[row] = lead
    pull = 0.0
    for row in range(len(signs) - 1, -1, -1):
        signs[row] = 1.0 if signs[row] + pull >= 0 else -1.0
        pull = signs[row] * keeping[row]


@compiled
def _follow_legs(places: np.ndarray, owner: np.ndarray, reach: np.ndarray, ways: np.ndarray) -> None:
    """A leg ends once the object is out of `reach` of its start, and gives its direction to its last step."""
    start = 0
    for row in range(1, len(places)):
        right = places[row, 0] - places[start, 0]
        down = places[row, 1] - places[start, 1]
        if owner[row] != owner[start]:
            start = row
        elif np.hypot(right, down) > reach[row]:
            for resting in range(start, row - 1):
                ways[resting] = ways[start]
            ways[row - 1] = ways[row] = np.arctan2(down, right)
            start = row
