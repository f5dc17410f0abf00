"""Which track of a section goes on from which of the section before, by the frames that both have."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.linking.matching import NONE, FrameIndex
from napari_gops.objects.outlines import keys_of

N_NEAREST = 4  # objects that may share a detection, in which two sections place them differently
SAME = 0.25  # body widths between two outlines of one detection


class Sighted(NamedTuple):
    """A row for each track and frame."""

    frame: np.ndarray
    position: np.ndarray
    track: np.ndarray
    is_alone: np.ndarray

    @classmethod
    def nothing(cls, n_axes: int) -> Self:
        return cls(np.empty(0, int), np.empty((0, n_axes)), np.empty(0, int), np.empty(0, bool))

    def select(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self))


def continuations(earlier: Sighted, later: Sighted, width: float) -> list[tuple[int, int]]:
    """Pairs of their tracks, each used once. The last detection that an object has to itself decides.

    So a contact at the seam is resolved by the later section, which sees it end. Objects that are never
    alone go by their last places.
    """
    later = later.select(np.flatnonzero(later.frame <= earlier.frame.max(initial=-1)))
    if not len(later.frame):
        return []
    later = later.select(np.argsort(later.frame, kind="stable"))
    first = min(earlier.frame.min(), later.frame[0])
    index = FrameIndex(later.frame - first, later.position)
    nearest = index.nearest(earlier.frame - first, earlier.position, N_NEAREST)
    one = earlier.select(np.nonzero(nearest != NONE)[0])
    other = later.select(nearest[nearest != NONE])
    apart = np.linalg.norm(one.position - other.position, axis=1) / width
    is_sure = one.is_alone & other.is_alone & (apart < SAME)
    order = np.lexsort((apart, -one.frame, ~is_sure))
    order = order[(is_sure | (~(one.is_alone & other.is_alone) & (apart < 1)))[order]]
    best = order[np.sort(np.unique(keys_of(one.track, other.track)[order], return_index=True)[1])]
    pairs: dict[int, int] = {}
    taken = set()
    for before, after in zip(one.track[best].tolist(), other.track[best].tolist(), strict=True):
        if before not in pairs and after not in taken:
            pairs[before] = after
            taken.add(after)
    return list(pairs.items())
