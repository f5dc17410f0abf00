"""Features on the foreground alone, followed from frame to frame."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from napari_gops.arrays import offsets_of, ranges
from napari_gops.detection.background.run_lengths import Foreground, copy_runs
from napari_gops.detection.background.subtraction import grey_of
from napari_gops.motion.frames import Size

ACROSS = 3  # features across the usual object
MIN_SPACING = 4  # working pixels
ENOUGH = 0.7  # of the features that fit on a blob; with fewer, it gets new ones
DARKEST = 64  # the grey level that a black object is given, to stand out from the black ground
N_LEVELS = 3  # of the pyramid, which lets a feature move about four patches a frame
CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03

Lines = tuple[np.ndarray, np.ndarray]
"""The numbers of some columns and of some rows."""


class Features(NamedTuple):
    """Those of one frame or, joined, of a clip."""

    track: np.ndarray
    point: np.ndarray
    step: np.ndarray
    """From the frame before. NaN for a new one."""
    blob: np.ndarray
    mismatch: np.ndarray
    """The mean change of its patch over that step, in grey levels. An outline that changes raises it."""


class Silhouettes(NamedTuple):
    """One frame's foreground, as the tracker sees it."""

    runs: Foreground
    """Its runs, with the blobs numbered through the clip."""
    shades: np.ndarray
    """The grey level of each of their pixels."""


class TrackerState(NamedTuple):
    alive: Features
    before: Silhouettes
    n_tracks: int

    @classmethod
    def fresh(cls) -> Self:
        nowhere = np.empty((0, 2), np.float32)
        none = np.empty(0, np.int32)
        nothing = Silhouettes(Foreground(*np.empty((5, 0), int)), np.empty(0, np.uint8))
        return cls(Features(none, nowhere, nowhere, none, nowhere[:, 0]), nothing, 0)


class ForegroundTracker:
    """It sees the objects against black, so that a plain one has edges and the floor cannot hold it."""

    def __init__(self, size: Size, width: float, patch: int, state: TrackerState) -> None:
        """`width` is that of the usual object."""
        self._size = size
        self._spacing = max(round(width / ACROSS), MIN_SPACING)
        self._patch = max(patch, self._spacing) | 1
        self.state = state

    def advance(self, found: Foreground, colours: np.ndarray, n_frames: int) -> Features:
        """The features in each of the next frames. `colours` is (P, 1 or 3), for each pixel of `found`."""
        grey = grey_of(colours[None])[0] if len(colours) else colours[:, 0]
        starts = np.searchsorted(found.frame, np.arange(1, n_frames))
        shades = np.split(grey // 4 * 3 + DARKEST, offsets_of(found.length)[starts])
        seeds, wanted = self._seeds(found)
        first_blob = int(found.blob[0]) if len(found.blob) else 0
        rows = []
        for runs, shade, own in zip(found.by_frame(n_frames), shades, seeds.by_frame(n_frames), strict=True):
            now = Silhouettes(runs, shade)
            old = self._followed(now)
            new = self._new(own.select(self._chosen(own, old, wanted, first_blob)))
            rows.append(Features(*map(np.concatenate, zip(old, new, strict=True))))
            self.state = TrackerState(rows[-1], now, self.state.n_tracks + len(new.blob))
        return Features(*map(np.concatenate, zip(*rows, strict=True)))

    def _followed(self, now: Silhouettes) -> Features:
        (track, point, step, _, _), before, _ = self.state
        if not (len(track) and len(now.shades)):
            return TrackerState.fresh().alive
        guesses = np.where(step == step, point + step, point)
        moved, followed, mismatch = self._flow(before, now, point, guesses)
        # With the empty floor left out, a feature could leap to an object that is far away.
        followed &= np.abs(moved - guesses).max(1) <= self._patch * 2 ** (N_LEVELS - 1)
        x, y = np.rint(moved).astype(int).T
        blob = now.runs.blob_at(x, y)
        (kept,) = (followed & (blob >= 0)).nonzero()
        # Features that slide together say the same, so the oldest in each half cell stays.
        kept = kept[np.sort(np.unique(self._cells(2 * x[kept], 2 * y[kept]), return_index=True)[1])]
        moved = moved[kept]
        return Features(track[kept], moved, moved - point[kept], blob[kept].astype(np.int32), mismatch[kept])

    def _flow(
        self, before: Silhouettes, now: Silhouettes, points: np.ndarray, guesses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Lucas–Kanade, in pictures from which the rows and columns far from any object are left out."""
        y, left, length = (np.concatenate(pair) for pair in zip(before.runs[1:4], now.runs[1:4], strict=True))
        columns = self._near(left, left + length, self._size[0])
        rows = self._near(y, y + 1, self._size[1])
        pictures = np.zeros((2, len(rows), len(columns)), np.uint8)
        places = rows.searchsorted(y) * len(columns) + columns.searchsorted(left)
        places[len(before.runs.y) :] += pictures[0].size
        shades = np.concatenate([before.shades, now.shades])
        copy_runs(shades, length.cumsum() - length, pictures.ravel(), places, length)
        whole = (columns, rows)
        kept = (np.arange(len(columns)), np.arange(len(rows)))
        moved, followed, mismatch = cv2.calcOpticalFlowPyrLK(
            pictures[0], pictures[1], _mapped(points, whole, kept), _mapped(guesses, whole, kept), None, None,
            (self._patch,) * 2, N_LEVELS - 1, CRITERIA, cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        return _mapped(moved, kept, whole), followed[:, 0] > 0, mismatch[:, 0]

    def _near(self, starts: np.ndarray, stops: np.ndarray, side: int) -> np.ndarray:
        """The rows or columns within a patch of some stretch. They may lie outside the picture."""
        length = side + 2 * self._patch + 1
        depth = np.bincount(starts, None, length) - np.bincount(stops + 2 * self._patch, None, length)
        return depth.cumsum().nonzero()[0] - self._patch

    def _cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return y // self._spacing * 2 * self._size[0] + x // self._spacing

    def _seeds(self, found: Foreground) -> tuple[Foreground, np.ndarray]:
        """The points of a grid that lie on blobs, or else a blob's middle, and how many each blob wants."""
        on_grid = found.select(found.y % self._spacing == self._spacing // 2)
        skipped = (self._spacing // 2 - on_grid.left) % self._spacing
        counts = (on_grid.length - skipped + self._spacing - 1) // self._spacing
        seeds = on_grid._replace(left=on_grid.left + skipped).select(
            np.repeat(np.arange(len(counts)), counts)
        )
        seeds.left[:] += self._spacing * ranges(np.zeros_like(counts), counts)
        blob = found.blob - found.blob[:1]
        area = np.bincount(blob, found.length)
        n_runs = np.bincount(blob)
        bare = np.bincount(seeds.blob - found.blob[:1], minlength=len(area)) == 0
        middles = found.select(np.argsort(blob, kind="stable")[(n_runs.cumsum() - (n_runs + 1) // 2)[bare]])
        middles.left[:] += middles.length // 2
        seeds = Foreground(*map(np.concatenate, zip(seeds, middles, strict=True)))
        wanted = np.maximum(area // self._spacing**2 * ENOUGH, 1)
        return seeds.select(np.argsort(seeds.frame, kind="stable")), wanted

    def _chosen(self, seeds: Foreground, old: Features, wanted: np.ndarray, first_blob: int) -> np.ndarray:
        """The seeds in the empty cells of blobs that are short of features."""
        have = np.bincount(old.blob - first_blob, minlength=len(wanted))
        blob = seeds.blob - first_blob
        (short,) = (have[blob] < wanted[blob]).nonzero()
        if not (len(short) and len(old.blob)):
            return short
        taken = np.sort(self._cells(*np.rint(old.point).astype(int).T))
        cells = self._cells(seeds.left[short], seeds.y[short])
        is_free = taken.take(taken.searchsorted(cells), mode="clip") != cells
        return short[is_free | (have[blob[short]] == 0)]

    def _new(self, seeds: Foreground) -> Features:
        point = np.empty((len(seeds.y), 2), np.float32)
        point[:, 0] = seeds.left
        point[:, 1] = seeds.y
        track = np.arange(self.state.n_tracks, self.state.n_tracks + len(point), dtype=np.int32)
        return Features(track, point, point * np.nan, seeds.blob.astype(np.int32), point[:, 0] * np.nan)


def _mapped(points: np.ndarray, source: Lines, target: Lines) -> np.ndarray:
    """From one pair of column and row numbers to another."""
    mapped = np.empty(points.shape, np.float32)
    for axis in (0, 1):
        mapped[:, axis] = np.interp(points[:, axis], source[axis], target[axis])
    return mapped
