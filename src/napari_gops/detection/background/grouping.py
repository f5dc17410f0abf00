"""Which of the sampled frames show the scene in the same state.

Objects change small patches from each sample to the next. A knock or a lamp changes the scenery far and wide,
but only now and then.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import groupby, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.detection.background.alignment import Alignment, align
from napari_gops.detection.background.light import fit_light, middle, shrunk
from napari_gops.detection.background.model import NEIGHBOURS, distance
from napari_gops.detection.background.subtraction import View, grey_of
from napari_gops.motion.exposure import are_blank
from napari_gops.motion.frames import fit_within

SIDE = 192  # pixels on the long side, at which samples are compared
CHANGE = 6  # grey levels at least, and times the usual difference, by which a pixel must change
LONG = 0.25  # of the picture's short side; a changed patch of this length may be a wall
SPREAD = 0.1  # of the picture, which such patches must span
UNUSUAL = 2.5  # times the usual changed share, which makes a new state
BEYOND = 0.005, 0.04, 0.15  # shares of the picture on top of that; the least that gives few states is taken
RELIT = 0.25  # of the picture; a change of so much that moves no edge is one of the light
SWITCHED = 1.25  # the factor on a channel's brightness from which the light is another
MOVED = 0.4, 0.05  # the correlation of the edges after a move, and what the move must add to it
RESTLESS = 0.2  # of the steps between samples; if the scenery changes in more, the camera may shake
SHAKE = 0.02  # of the long side, by which it then moves and stays in the same state
THROUGHOUT = 0.5  # of the picture, over which a change of state must then reach
KEPT = 0.25  # the correlation of the edges in another light, which adds edges of its own
ENOUGH = 12  # samples for a state's model; more are taken round a state that has fewer
FEWEST = 4  # samples, below which a state gets no model
N_ROUNDS = 2  # of taking more
MOST_STATES = 8  # with more, the scene changes all the time


class Change(NamedTuple):
    """Between two pictures."""

    share: float
    """Of the picture."""
    wide_share: float
    """That of long patches, or 0 unless they are spread widely."""
    is_switched: bool
    """Whether the light as a whole is another."""
    mask: np.ndarray
    """uint8: the changed pixels and those near them."""


def group_samples(
    samples: dict[int, np.ndarray], span: range, take_more: Callable[[range, int], None]
) -> dict[int, int]:
    """The state of each RGB sample by its frame, with 0 for the commonest. Those between states are left out.

    `take_more` adds so many frames of a stretch to the `samples`.
    """
    as_one = dict.fromkeys(samples, 0)
    view = View(fit_within(next(iter(samples.values())).shape[1::-1], SIDE), in_colour=True)
    if len(samples) < 2 * FEWEST or min(view.size) < 4 * CHANGE:
        return as_one
    picture = cache(lambda index: view.of(shrunk(samples[index], view.size)))
    change = cache(lambda one, other: change_between(picture(one), picture(other)))

    def shown() -> list[int]:
        indices = sorted(samples)
        return np.array(indices)[~are_blank([*map(picture, indices)])].tolist()

    if len(indices := shown()) < 2 * FEWEST:
        return as_one
    usual, usual_wide = np.quantile([change(*pair)[:2] for pair in pairwise(indices)], 0.25, axis=0)

    def differ(least: float, one: int, other: int) -> bool:
        found = change(one, other)
        is_wide = found.wide_share > UNUSUAL * usual_wide + least
        return is_wide or (found.is_switched and found.share > UNUSUAL * usual + least)

    is_restless = np.mean([differ(BEYOND[0], *pair) for pair in pairwise(indices)]) > RESTLESS

    def is_beyond_shake(alignment: Alignment) -> bool:
        centre = np.divide(view.size, 2)
        return np.abs(alignment.transform @ [*centre, 1] - centre).max() > SHAKE * max(view.size)

    @cache
    def is_new_state(one: int, other: int) -> bool:
        """Unlike a hand or a queue of cars, which leave the scenery as it is, and a cut to another scene."""
        found = change(one, other)
        alignment = align(grey_of(picture(one)), grey_of(picture(other)), found.mask)
        is_relit = found.is_switched or found.share > RELIT
        if not is_moved(alignment):
            return is_relit and alignment.unmoved > KEPT
        return not is_restless or is_beyond_shake(alignment)

    for least in BEYOND:  # large objects that move by fits and starts look like many small changes of state
        groups = _alike(indices, partial(differ, least))
        if len(set(groups.values())) <= MOST_STATES:
            break
    if not 1 < len(set(groups.values())) <= MOST_STATES:
        return as_one
    groups = _merged(groups, is_new_state)
    for _ in range(N_ROUNDS):
        if not (stretches := _round_rare(groups, span)):
            break
        for stretch, count in stretches:
            take_more(stretch, count)
        groups = _merged(_alike(shown(), partial(differ, least)), is_new_state, FEWEST)
    kept = [group for group, count in Counter(groups.values()).most_common(MOST_STATES) if count >= FEWEST]
    if len(kept) < 2:
        return as_one
    # Animals that meet make a long patch too, but they leave the median of a group's samples as it was.
    medians = [
        np.median([picture(index) for index in groups if groups[index] == group], axis=0).astype(np.uint8)
        for group in kept
    ]

    def is_real(median: np.ndarray) -> bool:
        found = change_between(medians[0], median)
        if found.is_switched or not is_restless:
            return found.is_switched or found.wide_share > UNUSUAL * usual_wide
        # Under shake, or beside a sleeve that sways, any two medians differ somewhere.
        alignment = align(grey_of(medians[0]), grey_of(median), found.mask)
        return found.mask.mean() > THROUGHOUT and is_moved(alignment) and is_beyond_shake(alignment)

    if not any(map(is_real, medians[1:])):
        return as_one
    return {index: kept.index(group) for index, group in groups.items() if group in kept}


def change_between(one: np.ndarray, other: np.ndarray) -> Change:
    """Of two (H, W, C) uint8 pictures."""
    levels = np.array([cv2.mean(picture)[: one.shape[2]] for picture in (one, other)]) + CHANGE
    if levels[0].sum() > levels[1].sum():  # dimming the brighter one amplifies no noise
        one, other = other, one
    light = fit_light(one, other)
    expected = cv2.addWeighted(other, light.gain, other, 0, light.offset).reshape(one.shape)
    difference = distance(one, expected)
    noise = middle(np.abs(np.diff(difference[::4].astype(np.int16), axis=1)).ravel())
    changed = (difference > CHANGE * max(noise, 1)).view(np.uint8)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(changed)
    is_long = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) > LONG * min(changed.shape)
    is_long[0] = False
    wide = is_long.take(patches).view(np.uint8)
    is_spread = wide.any() and cv2.contourArea(cv2.convexHull(cv2.findNonZero(wide))) > SPREAD * wide.size
    hues = [np.ptp(cv2.split(picture[::4, ::4]), axis=0).mean() for picture in (one, other)]
    loses_colour = min(hues) < 1 and max(hues) > 2
    is_switched = loses_colour or np.abs(np.log(levels[0] / levels[1])).max() > np.log(SWITCHED)
    mask = cv2.dilate(changed, NEIGHBOURS, iterations=CHANGE)
    return Change(float(changed.mean()), float(wide.mean() * is_spread), bool(is_switched), mask)


def is_moved(alignment: Alignment) -> bool:
    return alignment.likeness > max(MOVED[0], alignment.unmoved + MOVED[1])


def _alike(indices: list[int], differ: Callable[[int, int], bool]) -> dict[int, int]:
    """Each sample's group, which is named after its first."""
    groups: dict[int, int] = {}
    latest: list[int] = []  # of each group, the latest first
    for index in indices:
        match = next((other for other in latest[:MOST_STATES] if not differ(other, index)), None)
        groups[index] = index if match is None else groups[match]
        latest = [index, *(other for other in latest if other != match)]
    return groups


def _merged(
    groups: dict[int, int], is_new_state: Callable[[int, int], bool], fewest: int = 1
) -> dict[int, int]:
    """A group joins the one before it unless it is a new state. Those of under `fewest` are not asked."""
    counts = Counter(groups.values())
    indices = [index for index, group in groups.items() if counts[group] >= fewest]
    names = {group: group for group in counts}
    for before, index in pairwise(indices):
        if groups[index] == index and not is_new_state(before, index):
            names[index] = names[groups[before]]
    return {index: names[group] for index, group in groups.items()}


def _round_rare(groups: dict[int, int], span: range) -> list[tuple[range, int]]:
    """The stretches in which to look for more samples, and how many to take in each."""
    counts = Counter(groups.values())
    bounds = [span.start - 1, *groups, span.stop]
    stretches = []
    done = 0
    for group, run in groupby(groups.values()):
        length = len(list(run))
        stretch = range(bounds[done] + 1, bounds[done + length + 1])
        done += length
        if counts[group] < ENOUGH and len(stretch) > length:
            stretches.append((stretch, ENOUGH * length // counts[group] + FEWEST))
    return stretches
