"""Inferred rows: where an object is taken to be while it is not seen."""

from dataclasses import replace

import numpy as np

from napari_gops.arrays import ranges
from napari_gops.linking.hiding import Stay
from napari_gops.linking.paths import Paths
from napari_gops.linking.tracks import DOUBTFUL
from napari_gops.objects.outlines import Outlines, Repair

LONGEST_GUESS = 8  # crossing times over which a hidden object is taken to have gone straight


class Bridges:
    """The rows are made for some frames at a time, since an animal may hide for hours."""

    def __init__(self, tracks: Paths, outlines: Outlines, kept: np.ndarray, stays: list[Stay]) -> None:
        """The `outlines` are those of the tracks, with their labels. Only the `kept` ones count as seen."""
        self._tracks = tracks
        self._outlines = outlines
        self._stays = stays
        (rows,) = np.nonzero(kept)
        rows = rows[np.argsort(outlines.motion[rows], kind="stable")]
        (gaps,) = np.nonzero((np.diff(outlines.motion[rows]) == 0) & (tracks.lags(rows) > 1))
        before = rows[gaps]
        after = rows[gaps + 1]
        lag = tracks.frame[after] - tracks.frame[before]
        way = tracks.position[after] - tracks.position[before]
        is_brief = lag <= LONGEST_GUESS * tracks.scales.crossing_time
        is_near = np.linalg.norm(way, axis=1) < 2 * tracks.width[after]
        may_have_left = tracks.at_edge[before] & tracks.at_edge[after]
        went_straight = np.where(may_have_left, lag <= tracks.scales.crossing_time, is_brief | is_near)
        self._before = before[went_straight]
        self._lag = lag[went_straight]
        self._velocity = (way / lag[:, None])[went_straight]

    def during(self, frames: range) -> Outlines:
        """In no order."""
        guesses = self._guesses(frames)
        return guesses.replacing(self._hidden(frames)) if self._stays else guesses

    def _guesses(self, frames: range) -> Outlines:
        """On a straight line across each gap, if the object is likely to have gone that way."""
        began = self._tracks.frame[self._before]
        first = np.maximum(frames.start - began, 1)
        counts = (np.minimum(frames.stop - began, self._lag) - first).clip(min=0)
        elapsed = ranges(first, counts)
        shift = np.repeat(self._velocity, counts, axis=0) * elapsed[:, None]
        return self._inferred(np.repeat(self._before, counts), np.repeat(began, counts) + elapsed, shift)

    def _hidden(self, frames: range) -> Outlines:
        stays = [s for s in self._stays if s.frames.start < frames.stop and s.frames.stop > frames.start]
        if not stays:
            return self._outlines.select(slice(0))
        times = [np.arange(max(s.frames.start, frames.start), min(s.frames.stop, frames.stop)) for s in stays]
        rows = np.repeat([stay.exits[0].row for stay in stays], list(map(len, times)))
        places = np.concatenate([stay.places_in(own) for stay, own in zip(stays, times, strict=True)])
        return self._inferred(rows, np.concatenate(times), places - self._tracks.position[rows])

    def _inferred(self, rows: np.ndarray, frames: np.ndarray, shift: np.ndarray) -> Outlines:
        """Outlines that were seen, as guesses in other frames and places."""
        guesses = self._outlines.select(rows)
        low = guesses.box[:, : guesses.n_axes]
        pixels = np.maximum(np.rint(shift / self._tracks.scales.spacing), -low)
        is_exact = self._tracks.traits.is_exact
        return replace(
            guesses,
            frame=frames.astype(np.int32),
            position=(guesses.position + shift).astype(np.float32),
            box=guesses.box + np.tile(pixels, 2).astype(np.int32),
            confidence=np.full(len(shift), DOUBTFUL if is_exact else 1, np.float32),
            inferred=np.ones(len(shift), bool),
            repair=np.full(len(shift), Repair.MISSED * is_exact, np.uint8),
        )
