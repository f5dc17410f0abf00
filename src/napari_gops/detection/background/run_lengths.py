"""Masks as runs of pixels along rows, whose cost does not grow with the empty ground."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_gops.arrays import offsets_of, ranges
from napari_gops.compiled import compiled


class Foreground(NamedTuple):
    """The blobs of some consecutive frames, as runs in the order of reading."""

    frame: np.ndarray
    """Each run's frame, from 0."""
    y: np.ndarray
    left: np.ndarray
    length: np.ndarray
    blob: np.ndarray
    """From 0, in the order of the frames."""

    @classmethod
    def of(cls, mask: np.ndarray) -> "Foreground":
        """The components of a mask whose last column is empty, so that no run goes round the edge."""
        inside = np.zeros(mask.size + 1, bool)
        np.greater(mask.ravel(), 0, out=inside[1:])
        (edges,) = (inside[1:] != inside[:-1]).nonzero()
        (y, left) = np.divmod(edges[::2], mask.shape[1])
        length = edges[1::2] - edges[::2]
        return cls(np.zeros_like(y), y, left, length, _components(y, left, length, 1, 1))

    @classmethod
    def of_pixels(cls, x: np.ndarray, y: np.ndarray, blob: np.ndarray) -> "Foreground":
        """The runs keep the pixels' order."""
        begins = np.ones(len(x), bool)
        begins[1:] = (x[1:] - x[:-1] != 1) | (y[1:] != y[:-1]) | (blob[1:] != blob[:-1])
        (firsts,) = begins.nonzero()
        return cls(np.zeros_like(firsts), y[firsts], x[firsts], np.diff(firsts, append=len(x)), blob[firsts])

    @property
    def n_blobs(self) -> int:
        return int(self.blob.max(initial=-1)) + 1

    def select(self, runs: np.ndarray | slice) -> "Foreground":
        return Foreground(*(column[runs] for column in self))

    def by_frame(self, n_frames: int) -> list["Foreground"]:
        starts = np.searchsorted(self.frame, np.arange(n_frames + 1)).tolist()
        return [self.select(slice(*runs)) for runs in pairwise(starts)]

    def groups(self, rows: int, columns: int) -> np.ndarray:
        """For each run of one frame, its component if pixels this many rows and columns apart are joined."""
        return _components(self.y, self.left, self.length, rows, columns)

    def boxes(self) -> np.ndarray:
        """(B, 4) the left, top, right and bottom edges."""
        box = np.zeros((4, self.n_blobs), self.y.dtype)
        box[:2] = np.iinfo(box.dtype).max
        np.minimum.at(box[0], self.blob, self.left)
        np.minimum.at(box[1], self.blob, self.y)
        np.maximum.at(box[2], self.blob, self.left + self.length)
        np.maximum.at(box[3], self.blob, self.y + 1)
        return box.T

    def pixels(self, width: int) -> np.ndarray:
        """Flat indices, each into its own frame."""
        return ranges(self.y * width + self.left, self.length)

    def blob_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The blob at each pixel, or −1. There must be some runs, all of one frame."""
        run = np.searchsorted((self.y << 32) + self.left, (y << 32) + x, "right") - 1
        inside = (self.y[run] == y) & (x >= self.left[run]) & (x < self.left[run] + self.length[run])
        return np.where(inside, self.blob[run], -1)

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Each run's highest value, from a value for each pixel."""
        return np.maximum.reduceat(values, offsets_of(self.length)[:-1])

    def values_in(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """(N, ...) at each pixel, from an (H, W, ...) uint8 picture for each frame."""
        _, width, *channels = pictures[0].shape
        depth = int(np.prod(channels))
        starts = (self.y * width + self.left) * depth
        lengths = self.length * depth
        places = offsets_of(lengths)
        values = np.empty(places[-1], np.uint8)
        firsts = np.searchsorted(self.frame, np.arange(len(pictures) + 1)).tolist()
        for picture, (a, b) in zip(pictures, pairwise(firsts), strict=True):
            copy_runs(picture.ravel(), starts[a:b], values, places[a:b], lengths[a:b])
        return values.reshape(len(values) // depth, *channels)

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        return filled(shape[0] * shape[1], self.y * shape[1] + self.left, self.length).reshape(shape)

    def picture(self, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """One frame as a picture, from a byte for each pixel. The rest is 0."""
        picture = np.zeros(shape, np.uint8)
        places = self.y * shape[1] + self.left
        copy_runs(values.view(np.uint8), offsets_of(self.length), picture.ravel(), places, self.length)
        return picture

    def bitmaps(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The booleans of each blob's box, end to end, and where each begins, in eights."""
        left, top, right, bottom = boxes.T
        starts = offsets_of(((right - left) * (bottom - top) + 7) // 8)
        own = self.blob
        places = (8 * starts[:-1] - left)[own] + (self.y - top[own]) * (right - left)[own] + self.left
        return filled(8 * starts[-1], places, self.length), starts[:-1]


def filled(size: int, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Booleans that are true in these runs."""
    flags = np.zeros(size, np.uint8)
    copy_runs(np.ones(lengths.max(initial=0), np.uint8), np.zeros_like(starts), flags, starts, lengths)
    return flags.view(bool)


@compiled
def copy_runs(
    source: np.ndarray, starts: np.ndarray, target: np.ndarray, places: np.ndarray, lengths: np.ndarray
) -> None:
    for run in range(len(lengths)):
        old = source[starts[run] :]
        new = target[places[run] :]
        for step in range(lengths[run]):
            new[step] = old[step]


def _components(y: np.ndarray, left: np.ndarray, length: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Each run's component, numbered in the order of reading."""
    starts = (y.astype(np.int64) << 32) + left
    component = np.arange(len(y), dtype=np.int64)
    _join_runs(starts, starts + length, int(rows), int(columns), component)
    return component


@compiled
def _join_runs(starts: np.ndarray, stops: np.ndarray, rows: int, columns: int, parent: np.ndarray) -> None:
    """Union-find, in which a run's `parent` comes before it. At the end, that is its component's number."""
    for above in range(rows + 1):
        # The runs that one reaches in its own row, or in a row above, are consecutive.
        first = 0
        for run in range(len(starts)):
            while stops[first] <= starts[run] - (above << 32) - columns:
                first += 1
            for reached in range(first, run):
                if starts[reached] >= stops[run] - (above << 32) + columns:
                    break
                one = run
                other = reached
                while parent[one] != parent[other]:  # Rem's algorithm, which shortens the paths as it goes
                    if parent[one] < parent[other]:
                        one, other = other, one
                    onward = parent[one]
                    parent[one] = parent[other]
                    one = onward
    count = 0
    for run in range(len(parent)):
        if parent[run] == run:
            parent[run] = count
            count += 1
        else:
            parent[run] = parent[parent[run]]
