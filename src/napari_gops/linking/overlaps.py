"""Links between detections that cover the same pixels in consecutive frames, as they merge or split."""

from functools import partial
from typing import NamedTuple

import numpy as np

from napari_gops.compiled import compiled
from napari_gops.linking.assignment import Assignment
from napari_gops.linking.matching import NONE, FrameIndex, unique_pairs
from napari_gops.linking.scales import Scales
from napari_gops.objects.detections import Detections, Traits

LEAST_OVERLAP = 0.2  # of the smaller detection


class Links(NamedTuple):
    """From the detections of one frame to those of the next."""

    source: np.ndarray
    target: np.ndarray
    strength: np.ndarray
    """From 0 to 1."""


def find_links(detections: Detections, assignment: Assignment, scales: Scales, traits: Traits) -> Links:
    """The assigned links, and those from each loose end to a detection that it would cover.

    Where the detector `merges`, all overlaps are links too. A taught one sees only the nearer of two
    objects. For any other, a loose end's areas must add up.
    """
    (assigned,) = np.nonzero(assignment.source != NONE)
    origin = assignment.source[assigned]
    drift = np.diff(assignment.drift, axis=0) / scales.spacing
    steps = (detections.position[assigned] - detections.position[origin]) / scales.spacing
    overlaps = partial(_overlaps, detections, detections.area / scales.spacing.prod())
    ends = _loose_ends(detections, drift[detections.frame], origin, assigned, steps)
    starts = _loose_ends(detections, -drift[detections.frame - 1], assigned, origin, -steps)
    gone, fused, taken = overlaps(*ends, 1)
    new, split, given = overlaps(*starts, -1)
    hides = traits.merges or traits.is_scored
    fuses = _adds_up(detections.area, (gone, fused), (origin, assigned)) | hides
    splits = _adds_up(detections.area, (new, split), (assigned, origin)) | hides
    found = [
        (origin, assigned, assignment.confidence[assigned]),
        (gone[fuses], fused[fuses], taken[fuses]),
        (split[splits], new[splits], given[splits]),
    ]
    if traits.merges:
        found.append(overlaps(np.arange(len(detections)), drift[detections.frame], 1))
    source, target, strength = map(np.concatenate, zip(*found, strict=True))
    strongest_first = np.argsort(-strength, kind="stable")
    once = strongest_first[np.unique((source << 32 | target)[strongest_first], return_index=True)[1]]
    return Links(source[once], target[once], strength[once])


def _loose_ends(
    detections: Detections, drift: np.ndarray, leaving: np.ndarray, reached: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that no link leaves, once for each step that they may have made, and those steps.

    One may have drifted, gone on as it came, or moved as the rest of its object did, if it is a piece.
    """
    is_loose = np.bincount(leaving, minlength=len(detections)) == 0
    (loose,) = np.nonzero(is_loose)
    came = is_loose[reached]
    index = FrameIndex(detections.frame[leaving], detections.position[leaving])
    nearest = index.nearest(detections.frame[loose], detections.position[loose], 1)[:, 0]
    rows = loose[nearest != NONE]
    nearest = nearest[nearest != NONE]
    low, high = np.split(detections.box[[rows, leaving[nearest]]], 2, axis=2)
    touches = np.all(low.max(0) <= high.min(0), axis=1)
    return np.r_[loose, reached[came], rows[touches]], np.r_[
        drift[loose], steps[came], steps[nearest[touches]]
    ]


def _adds_up(
    area: np.ndarray, extra: tuple[np.ndarray, np.ndarray], assigned: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Of pairs of a part and a whole, the `extra` ones whose whole is nearer to all its parts than to any."""
    part, whole = unique_pairs(*map(np.concatenate, zip(extra, assigned, strict=True)))
    largest = np.zeros_like(area)
    np.maximum.at(largest, whole, area[part])
    total = np.bincount(whole, area[part], len(area))
    return ((total > largest) & (2 * area > total + largest))[extra[1]]


def _overlaps(
    detections: Detections, n_pixels: np.ndarray, rows: np.ndarray, shifts: np.ndarray, direction: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of these rows and of those in the next or the last frame, with the share that they overlap by.

    Each row is first moved by its `shifts`, in pixels.
    """
    n_axes = detections.n_axes
    low = np.zeros((len(detections), 3), np.int32)
    high = np.ones_like(low)
    low[:, :n_axes] = detections.box[:, :n_axes]
    high[:, :n_axes] = detections.box[:, n_axes:]
    frame = detections.frame[rows]
    shifts = np.pad(np.rint(shifts).astype(np.int64), ((0, 0), (0, 3 - n_axes)))
    others = detections.frame.searchsorted(frame[:, None] + direction + np.arange(2))
    found = np.empty((2 * len(rows), 3), np.int64)
    first_bit = 8 * detections.bitmap_start
    count_shared = partial(_count_shared, rows, others, shifts, low, high, first_bit, detections.bits)
    while (count := count_shared(found)) > len(found):
        found = np.empty((count, 3), np.int64)
    one, other, shared = found[:count].T
    share = shared / np.minimum(n_pixels[one], n_pixels[other])
    return one[share >= LEAST_OVERLAP], other[share >= LEAST_OVERLAP], share[share >= LEAST_OVERLAP]


@compiled
def _count_shared(
    rows: np.ndarray,
    others: np.ndarray,
    shifts: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    first_bit: np.ndarray,
    bits: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill `found`, as far as it has room, with two rows and their common pixels. Returns the room needed."""
    count = 0
    for index in range(len(rows)):
        one = rows[index]
        dx, dy, dz = shifts[index, 0], shifts[index, 1], shifts[index, 2]
        for other in range(others[index, 0], others[index, 1]):
            left = max(low[one, 0] + dx, low[other, 0])
            length = min(high[one, 0] + dx, high[other, 0]) - left
            if length <= 0:
                continue
            shared = 0
            for z in range(max(low[one, 2] + dz, low[other, 2]), min(high[one, 2] + dz, high[other, 2])):
                for y in range(max(low[one, 1] + dy, low[other, 1]), min(high[one, 1] + dy, high[other, 1])):
                    mine = first_bit[one] + _flat_index(low, high, one, left - dx, y - dy, z - dz)
                    theirs = first_bit[other] + _flat_index(low, high, other, left, y, z)
                    for x in range(length):
                        is_mine = bits[(mine + x) >> 3] >> (7 - ((mine + x) & 7))
                        shared += is_mine & bits[(theirs + x) >> 3] >> (7 - ((theirs + x) & 7)) & 1
            if shared and count < len(found):
                found[count, 0] = one
                found[count, 1] = other
                found[count, 2] = shared
            count += shared > 0
    return count


@compiled
def _flat_index(low: np.ndarray, high: np.ndarray, row: int, x: int, y: int, z: int) -> int:
    line = (z - low[row, 2]) * (high[row, 1] - low[row, 1]) + y - low[row, 1]
    return line * (high[row, 0] - low[row, 0]) + x - low[row, 0]
