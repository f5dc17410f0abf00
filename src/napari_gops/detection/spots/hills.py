"""A watershed that parts a picture into hills, and joins two of them unless a clear valley lies between."""

from typing import NamedTuple, Self

import numpy as np

from napari_gops.compiled import compiled


class Hills(NamedTuple):
    """The highest comes first. Pixels are given by their flat indices."""

    summit: np.ndarray
    height: np.ndarray
    pixels: np.ndarray
    """(P,) those that lie on a hill."""
    hill: np.ndarray
    """(P,) the one that each of them lies on."""

    @classmethod
    def of(cls, relief: np.ndarray, foot: float, saddle: float) -> Self:
        """Of all above `foot` ≥ 0. Two are one if their pass keeps a share `saddle` of the lower."""
        pixels = np.flatnonzero(relief > foot)
        # Positive floats rank as their bits do, and plain integers sort several times faster than by argsort.
        bits = relief.ravel()[pixels].astype(np.float32).view(np.int32).astype(np.int64)
        pixels = np.sort(pixels - (bits << 32)) & 0xFFFFFFFF
        heights = relief.ravel()[pixels]
        width = relief.shape[1] + 2  # with a margin, so that every pixel has its neighbours
        places = pixels + 2 * (pixels // relief.shape[1]) + width + 1
        hill = _flood(places, heights, width, len(relief) + 2, saddle)
        is_summit = hill == np.arange(len(hill))
        hill = (is_summit.cumsum() - 1)[hill]
        return cls(pixels[is_summit], heights[is_summit], pixels, hill)


@compiled
def _flood(places: np.ndarray, heights: np.ndarray, width: int, n_rows: int, saddle: float) -> np.ndarray:
    """For each of these places, which come from the highest down, the rank of its summit among them."""
    rank_at = np.full(width * n_rows, -1, np.int32)
    uphill = np.arange(len(places))
    for rank in range(len(places)):
        place = places[rank]
        own = steepest = rank
        for neighbour in (place - 1, place + 1, place - width, place + width):
            other = beside = rank_at[neighbour]
            if beside < 0:
                continue
            while uphill[other] != other:
                other = uphill[other]
            if own not in (rank, other) and heights[rank] > saddle * heights[max(own, other)]:
                uphill[max(own, other)] = min(own, other)
                own = min(own, other)
            elif beside < steepest:
                own = other
            steepest = min(steepest, beside)
        uphill[rank] = own
        rank_at[place] = rank
    for rank in range(len(places)):
        uphill[rank] = uphill[uphill[rank]]
    return uphill
