"""A result's objects, arranged for looking things up while the slider moves."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

# napari takes about two milliseconds for each thousand rows, as a path and as a name.
WHOLE_CLIP = 30_000  # a clip with no more rows than this is drawn whole, once
EXCERPT = 8_000  # rows, which are drawn again whenever the slider leaves them
FRAMES_PER_BODY = 10  # an object that was seen so long ago counts as one body length farther away


class Overview:
    """Making one is slow for a long clip, and can be done on a background thread."""

    def __init__(self, result: "MotionResult") -> None:
        self._made_from = _makings(result)
        self.objects = objects = result.foreground
        self.doubts = result.doubts()
        self.is_whole = len(objects) <= WHOLE_CLIP
        self.sides = objects.box[:, 2:] - objects.box[:, :2]
        """Each row's width and height, in pixels."""
        self.sizes = np.maximum(*self.sides.T).clip(min=1)
        """Each row's long side, in pixels."""
        self._by_frame = np.argsort(objects.frame, kind="stable")
        counts = np.bincount(objects.frame, minlength=result.trajectories.n_frames)
        self._starts = np.r_[0, np.cumsum(counts)]
        self.most_at_once = int(counts.max(initial=0))

    def describes(self, result: "MotionResult") -> bool:
        return all(a is b for a, b in zip(self._made_from, _makings(result), strict=True))

    def around(self, frame: int) -> tuple[range, np.ndarray]:
        """The frames that an excerpt serves, and its rows. Half lie before those frames, to give a path."""
        n_frames = len(self._starts) - 1
        if self.is_whole:
            return range(n_frames), np.arange(len(self.objects))
        width = max(4, EXCERPT // self.most_at_once)
        served = range(max(0, frame - width // 8), min(n_frames, frame + width // 2))
        return served, np.sort(self._between(max(0, served.start - width // 2), served.stop))

    def row_near(self, motion: int, frame: int) -> int | None:
        """The object's row in this frame, or else in the nearest in which it is seen."""
        rows = self.objects.rows_of(motion)
        gaps = np.abs(self.objects.frame[rows] - frame)
        return int(rows.start + gaps.argmin()) if len(gaps) else None

    def span(self, motion: int) -> range:
        frames = self.objects.frame[self.objects.rows_of(motion)]
        return range(frames[0], frames[-1] + 1) if len(frames) else range(0)

    def nearest(self, point: np.ndarray, frame: int, count: int) -> list[int]:
        """The objects nearest to this place and moment, whether or not they are seen then."""
        objects = self.objects
        motions, firsts = np.unique(objects.motion, return_index=True)
        lasts = np.r_[firsts[1:], len(objects)][: len(firsts)] - 1
        rows = np.searchsorted(objects.keys(), motions.astype(np.int64) << 32 | frame).clip(firsts, lasts)
        distances = np.linalg.norm(objects.position[rows] - point, axis=1)
        distances += np.abs(objects.frame[rows] - frame) * self.sizes[rows] / FRAMES_PER_BODY
        return motions[np.argsort(distances, kind="stable")[:count]].tolist()

    def born_near(self, motion: int, frame: int, count: int) -> list[int]:
        """The objects that begin after this one does, and nearest to it and to this moment."""
        objects = self.objects
        own = objects.select(objects.rows_of(motion))
        firsts = np.unique(objects.motion, return_index=True)[1]
        firsts = firsts[objects.frame[firsts] > own.frame[0]]
        then = np.searchsorted(own.frame, objects.frame[firsts]) - 1
        distances = np.linalg.norm(objects.position[firsts] - own.position[then], axis=1)
        elapsed = np.abs(objects.frame[firsts] - frame) + objects.frame[firsts] - own.frame[then]
        distances += elapsed * self.sizes[firsts] / FRAMES_PER_BODY
        return objects.motion[firsts[np.argsort(distances, kind="stable")[:count]]].tolist()

    def _between(self, start: int, stop: int) -> np.ndarray:
        return self._by_frame[self._starts[start] : self._starts[stop]]


def _makings(result: "MotionResult") -> tuple[object, ...]:
    return result.trajectories, result.labels, result.outlines, result.divisions
