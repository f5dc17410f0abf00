"""A whole clip's scan, of which only a few numbers for each frame stay in memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from napari_gops.detection.background.evidence import Checkpoint, Scan
from napari_gops.detection.background.floor import Floor
from napari_gops.motion.journal import Arrays, Journal
from napari_gops.objects.detections import Detections, check_detections
from napari_gops.spool import Shelf, check_room

ROOM = 2  # times the bytes of the scan, which its linking and its result need at most beside it


class Tally(NamedTuple):
    """For each frame. The first three are as in a `Scan`."""

    cameras: np.ndarray
    gains: np.ndarray
    states: np.ndarray
    n_blobs: np.ndarray
    covered: np.ndarray
    """By its blobs, in working pixels."""


class ScanLog:
    """It takes the parts of a scan in order, and keeps each finished window on a shelf and in the journal."""

    def __init__(self, span: range, journal: Journal, step: str) -> None:
        self.span = span
        self.n_frames = self.n_blobs = self.n_features = 0
        self._journal = journal
        self._step = step
        self._windows = Shelf[Scan]()
        self._tallies: list[Tally] = []
        self._stops = [span.start]
        self._parts: list[Scan] = []

    @property
    def n_windows(self) -> int:
        return len(self._windows)

    def resume(self) -> Iterator[tuple[Checkpoint, Arrays]]:
        """Take in each window that an earlier run finished."""
        for arrays in self._journal.kept(self._step):
            checkpoint = Checkpoint.from_arrays(arrays)
            self.add(checkpoint.window)
            self.end_window()
            yield checkpoint, arrays

    def add(self, part: Scan) -> None:
        """Its blobs are numbered on from `n_blobs`."""
        self._parts.append(part)
        self.n_frames += len(part.gains)
        self.n_blobs += len(part.blobs)
        self.n_features += len(part.features.blob)

    def end_window(self) -> Scan:
        """Returns it. The first shows how large the run will be, so one that is too large is refused then."""
        window = self._open_window()
        self._tallies.append(self._tally(window))
        self._windows.append(window)
        self._stops.append(self.span.start + self.n_frames)
        self._parts.clear()
        if self.n_windows == 1:
            check_detections(len(self.span), self.n_blobs / self.n_frames)
            check_room(ROOM * self._windows.n_bytes * len(self.span) / self.n_frames)
        return window

    def keep(self, checkpoint: Checkpoint, **more: np.ndarray) -> None:
        self._journal.keep(self._step, checkpoint.arrays() | more)

    def so_far(self) -> "Scanned":
        latest = [self._tally(self._open_window())] if self._parts else []
        tally = Tally(*map(np.concatenate, zip(*self._tallies, *latest, strict=True)))
        return Scanned(self, self.span[: self.n_frames], *tally, np.zeros(self.n_frames, bool))

    def windows(self, frames: range) -> Iterator[Scan]:
        """Those that hold these frames, and at least one."""
        first, last = np.searchsorted(self._stops, [frames.start, frames.stop - 1], "right") - 1
        latest = self.n_windows - (not self._parts)
        for index in range(min(first, latest), min(max(first, last), latest) + 1):
            yield self._windows[index] if index < self.n_windows else self._open_window()

    def _open_window(self) -> Scan:
        self._parts = [Scan.joined(self._parts)]
        return self._parts[0]

    def _tally(self, window: Scan) -> Tally:
        frame = window.blobs.frame - self._stops[-1]
        n_blobs = np.bincount(frame, minlength=len(window.gains))
        covered = np.bincount(frame, window.blobs.area, len(n_blobs))
        return Tally(window.cameras, window.gains, window.states, n_blobs, covered)


class Scanned(NamedTuple):
    """The frames that were read. The arrays have a row for each, as in a `Tally`."""

    log: ScanLog
    span: range
    cameras: np.ndarray
    gains: np.ndarray
    states: np.ndarray
    n_blobs: np.ndarray
    covered: np.ndarray
    is_left_out: np.ndarray
    """Whether its blobs and features are."""
    floor: Floor | None = None
    """After a knock, the coordinates in which the blobs are linked."""

    def without_frames(self, frames: np.ndarray) -> "Scanned":
        is_left_out = self.is_left_out.copy()
        is_left_out[frames - self.span.start] = True
        return self._replace(is_left_out=is_left_out)

    def during(self, frames: range) -> Scan:
        """The blobs in these frames, counted from 0, with their colours and features."""
        scan = Scan.joined(list(self.log.windows(frames)))
        n_before = self.n_blobs[: scan.blobs.frame[0] - self.span.start].sum() if len(scan.blobs) else 0
        return scan.with_blobs(self._are_in(frames, scan.blobs), int(n_before))

    def detections(self, frames: range) -> Detections:
        """The same blobs, as they would lie without any knock."""
        blobs = Detections.joined([window.blobs for window in self.log.windows(frames)])
        return self._placed(blobs.select(self._are_in(frames, blobs)))

    def everything(self) -> Detections:
        return self.detections(self.span)

    def sample(self, count: int) -> Detections:
        return self._placed(self.thinned(count)[0])

    def thinned(self, count: int) -> tuple[Detections, np.ndarray]:
        """All blobs with their colours or, if they are more than `count`, those of every so many frames."""
        (frames,) = np.nonzero(self.n_blobs * ~self.is_left_out)
        is_chosen = np.zeros(len(self.span), bool)
        is_chosen[frames[:: 1 + self.n_blobs[frames].sum() // count]] = True
        blobs = []
        colours = []
        for window in self.log.windows(self.span):
            rows = is_chosen[window.blobs.frame - self.span.start]
            blobs.append(window.blobs.select(rows).compacted())
            colours.append(window.colours[rows])
        return Detections.joined(blobs), np.concatenate(colours)

    def _are_in(self, frames: range, blobs: Detections) -> np.ndarray:
        is_in = (frames.start <= blobs.frame) & (blobs.frame < frames.stop)
        return is_in & ~self.is_left_out[blobs.frame - self.span.start]

    def _placed(self, blobs: Detections) -> Detections:
        return blobs if self.floor is None else self.floor.placed(blobs)
