"""The outline of the object in a box, without weights.

All that lies outside the box is not the object. Within it, the object is what differs from the outside in
look and in motion, and what was found there counts as far as it keeps to the box.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_gops.motion.masks.barriers import log_barrier
from napari_gops.motion.masks.guided_filter import guided_filter
from napari_gops.motion.masks.photometric import pixel_grid
from napari_gops.motion.masks.refinement import guide_of
from napari_gops.motion.outlines.ferns import Ferns, features_of, log_odds_of, shares_of
from napari_gops.motion.outlines.flow import FLATNESS, WINDOW, CloseUpFlow, overlap
from napari_gops.motion.outlines.outliners import Box, box_mask, box_of

MIDDLE = 0.8  # of the way to the box's ellipse, within which most pixels move as the object does
ON_OBJECT = 70  # the percentile of the box's barriers that is an object's; it fills about half of its box
SOFTEST, HARDEST = -2, 0.5  # e-folds of a barrier; a hard edge proves less than a soft one disproves
LEAST_FILL = 0.05  # of the box; a smaller outline is a detail of what the user meant
SLIGHT = 0.1  # a label with less credit says nothing of the object's extent


@dataclass(frozen=True)
class BoxParameters:
    """The weights are log odds."""

    centre_weight: float = 0.5
    """At the box's centre, falling to 0 on its ellipse."""
    found_weight: float = 2
    """Of a label that lies wholly in the box."""
    leak_cost: float = 2
    """Each of its pixels outside the box cancels so many inside."""
    not_found_weight: float = 2.5
    """Against a pixel without a label, if what was found spans `spanned` of the box or more."""
    spanned: float = 0.3
    motion_weight: float = 1
    barrier_weight: float = 1.5
    looks_weight: float = 1.5
    gain: float = 0.4
    """On the log odds, before they are smoothed."""
    n_rounds: int = 3
    """The looks are learnt again from each outline."""


BOXES = BoxParameters()


def outline_in_box(
    picture: np.ndarray,
    nearby: Sequence[np.ndarray],
    labels: np.ndarray,
    box: Box,
    tuned: BoxParameters = BOXES,
) -> np.ndarray:
    """`nearby` are one or two frames next to the picture, and `labels` what was found in it.

    Where nothing tells the object from the rest, it is the box's ellipse.
    """
    whole_box = box_mask(box, labels.shape)
    flows = [CloseUpFlow(other, picture, whole_box) for other in nearby]
    close_up, lab = flows[0].close_up, flows[0].lab
    guide = guide_of(lab)
    inside = close_up.belief(whole_box) > 0
    low, high = close_up.points(np.reshape(box, (2, 2)))
    radius = np.linalg.norm((2 * pixel_grid(lab.shape) + 1 - low - high) / (high - low), axis=2)

    log_odds = tuned.centre_weight * (1 - radius) + _by_labels(close_up.labels(labels), inside, tuned)
    log_odds += tuned.motion_weight * np.mean([flow.moves(inside & (radius < MIDDLE)) for flow in flows], 0)
    barrier = log_barrier(guide, ~inside)
    log_odds += tuned.barrier_weight * (barrier - np.percentile(barrier[inside], ON_OBJECT)).clip(
        SOFTEST, HARDEST
    )
    log_odds[~inside] = -np.inf

    features = features_of(lab, inside)
    cells = Ferns(features, inside, n_placed=0).cells(features)
    belief = np.tanh(log_odds / 2)
    for _ in range(tuned.n_rounds):
        by_looks = tuned.looks_weight * log_odds_of(cells, shares_of(cells, belief))
        smooth = guided_filter(guide, np.tanh(tuned.gain * (log_odds + by_looks)), WINDOW, FLATNESS)
        belief = np.where(inside, smooth.clip(-1, 1), -1)
    if np.count_nonzero(belief > 0) < LEAST_FILL * np.count_nonzero(inside):
        belief = 1 - radius
    return close_up.mask(belief.astype(np.float32), labels.shape) & whole_box


def box_fit(labels: np.ndarray, box: Box) -> float:
    """From 0 to 1, how well the labels that lie mostly in the box bear it out, by their own box."""
    inside = box_mask(box, labels.shape)
    in_box, in_all = (
        np.bincount(part, minlength=int(labels.max()) + 1) for part in (labels[inside], labels.ravel())
    )
    is_own = 2 * in_box > in_all
    is_own[0] = False
    return overlap(box_mask(box_of(is_own[labels]), labels.shape), inside)


def _by_labels(labels: np.ndarray, inside: np.ndarray, tuned: BoxParameters) -> np.ndarray:
    n_labels = int(labels.max()) + 1
    within, beyond = (np.bincount(labels[side], minlength=n_labels) for side in (inside, ~inside))
    credit = (within / (within + tuned.leak_cost * beyond + 1))[labels] * (inside & (labels > 0))
    span = overlap(box_mask(box_of(credit > SLIGHT), inside.shape), inside)
    return tuned.found_weight * credit - tuned.not_found_weight * min(span / tuned.spanned, 1) * (labels == 0)
