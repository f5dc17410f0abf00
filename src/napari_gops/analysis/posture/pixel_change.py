"""How much of each animal changes in the picture. docs/method.md explains the method.

Change is judged over a window of time, by each pixel's range. Two frames alone would see less at a higher
frame rate, nothing in a repeated frame, and nothing of a paw that is back where it was.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import minimum_filter1d

from napari_gops.analysis.posture.silhouettes import Silhouettes
from napari_gops.arrays import offsets_of
from napari_gops.motion.frames import Frames, fit_within
from napari_gops.progress import Progress
from napari_gops.spool import release

RELEASED_EVERY = 10_000  # frames, after which the outlines that were read give back their memory


@dataclass(frozen=True)
class ChangeRules:
    """An animal's size is the square root of its area. Pixels are those of the working size."""

    window: float = 0.4
    """Seconds. In this time even a creeping animal moves farther than one that breathes."""
    size: float = 32
    """The picture is shrunk until the usual animal has this size, which still shows its paws."""
    blur: float = 0.8
    """A Gaussian's σ in pixels, against noise."""
    breath: float = 0.04
    """The share of its size by which an edge may move and be no change."""
    least_shift: float = 0.6
    """The same in pixels, for a small animal."""
    margin: float = 0.1
    """The share of its size round an animal that counts as its own, but at least two pixels."""
    n_probes: int = 2000
    """Places of the floor at which the noise is measured."""
    noise: float = 3.5
    """A change exceeds the floor's median range by so many times what its 90th percentile does."""
    least_level: float = 4
    """Grey levels. Compression keeps a plain floor quite still, but not an animal's coat."""
    contrast: tuple[float, float] = (0.05, 0.4)
    """The least and the most of the animal's contrast that is taken for noise."""


def pixel_change(silhouettes: Silhouettes, frames: Frames, interval: float, progress: Progress) -> np.ndarray:
    """For each silhouette, the share that changes in the quietest window that holds its next step.

    Before a gap, the step into the frame counts. NaN where it is seen for less than a window.
    `interval` is the seconds from one frame to the next.
    """
    rules = ChangeRules()
    n_steps = max(1, round(rules.window / interval))

    def measure() -> np.ndarray:
        windows = _change_in_windows(silhouettes, frames, n_steps, rules, progress)
        change = minimum_filter1d(windows, n_steps, mode="constant", cval=np.inf, origin=(n_steps - 1) // 2)
        (lasts,) = np.nonzero(np.diff(silhouettes.keys, append=-1) != 1)
        change[lasts] = change[lasts - 1].copy()
        return np.where(np.isfinite(change), change, np.nan)

    return silhouettes.remembered(("pixel change", n_steps), measure, frames)


def _change_in_windows(
    silhouettes: Silhouettes, frames: Frames, n_steps: int, rules: ChangeRules, progress: Progress
) -> np.ndarray:
    """For the window that begins at each silhouette. Infinite unless the object is seen throughout."""
    keys = silhouettes.keys
    change = np.full(len(keys), np.inf)
    is_whole = np.roll(keys, -n_steps) == keys + n_steps
    if not is_whole.any():
        return change
    shrinking = min(1, rules.size / np.sqrt(np.median(silhouettes.area)))
    size = fit_within(frames.size, round(shrinking * max(frames.size)))
    scale = np.tile(np.divide(size, frames.size), 2)
    sizes = shrinking * np.sqrt(silhouettes.area)
    frame = silhouettes.frame
    by_frame = np.argsort(frame, kind="stable")
    first = int(frame.min())
    starts = offsets_of(np.bincount(frame - first))
    n_frames = len(starts) - 1

    def rows_at(index: int) -> Iterator[tuple[int, np.ndarray]]:
        """The silhouettes of one of the frames that are read, each with its box at the working size."""
        rows = by_frame[starts[index] : starts[index + 1]]
        return zip(rows.tolist(), np.rint(silhouettes.box[rows] * scale).astype(int), strict=True)

    motion = silhouettes.motion
    window = _Window(n_steps + 1, size, rules)
    with closing(frames.stream_grey(first, first + n_frames, size)) as stream:
        for done, picture in enumerate(stream):
            progress.report("Measuring freezing", done, n_frames)
            if done % RELEASED_EVERY == 0:
                release(silhouettes.outlines.bits)
            labels = window.add(picture)
            for row, box in rows_at(done):
                left, top, right, bottom = box.tolist()
                if (crop := labels[top:bottom, left:right]).size:
                    mask = cv2.resize(silhouettes.mask(row) * np.uint8(255), (right - left, bottom - top))
                    crop[mask[: crop.shape[0], : crop.shape[1]] > 127] = motion[row]
            if done >= n_steps:
                noise = window.noise()
                for row, box in rows_at(done - n_steps):
                    if is_whole[row]:
                        change[row] = window.change(motion[row], box, sizes[row], noise)
    return change


class _Window:
    """The latest frames and their labels, in a ring."""

    def __init__(self, n_frames: int, size: tuple[int, int], rules: ChangeRules) -> None:
        self._rules = rules
        self._pictures = np.zeros((n_frames, *size[::-1]), np.uint8)
        self._labels = np.zeros(self._pictures.shape, np.uint16)
        self._oldest = 0
        self._probes = np.random.default_rng(0).integers(size[0] * size[1], size=rules.n_probes)

    def add(self, picture: np.ndarray) -> np.ndarray:
        """In place of the oldest. Returns its empty labels, to be painted."""
        slot = self._oldest
        self._oldest = (slot + 1) % len(self._pictures)
        self._pictures[slot] = cv2.GaussianBlur(picture, (0, 0), self._rules.blur)
        self._labels[slot] = 0
        return self._labels[slot]

    def noise(self) -> float:
        """The range that the floor's pixels hardly ever exceed. It rises at a key frame of the video."""
        n_frames = len(self._pictures)
        floor = self._probes[~self._labels.reshape(n_frames, -1)[:, self._probes].any(0)]
        if not len(floor):
            return 0.0
        values = self._pictures.reshape(n_frames, -1)[:, floor].astype(np.float32)
        light = values.mean(1, keepdims=True).clip(min=1)
        usual, high = np.percentile(np.ptp(values * (light.mean() / light), axis=0), [50, 90])
        return float(usual + self._rules.noise * (high - usual))

    def change(self, motion: int, box: np.ndarray, size: float, noise: float) -> float:
        """The share of an object that changes, given its `box` and `size` in the oldest frame."""
        rules = self._rules
        margin = max(2, round(rules.margin * size))
        left, top, right, bottom = (box + 2 * margin * np.array([-1, -1, 1, 1])).clip(min=0).tolist()
        labels = self._labels[:, top:bottom, left:right]
        body = labels[self._oldest] == motion
        widening = np.ones((2 * margin + 1,) * 2, np.uint8)
        is_near = cv2.dilate(body.view(np.uint8), widening).view(bool)
        others = ((labels != motion) & (labels > 0)).any(0)
        is_free = ~cv2.dilate(others.view(np.uint8), widening).view(bool)
        body &= is_free
        if not body.any() or body.sum() == is_free.sum():
            return np.inf
        patches = self._pictures[:, top:bottom, left:right]
        oldest = patches[self._oldest]
        values = _in_even_light(patches[:, is_free].astype(np.float32))
        floor = oldest[is_free & ~body].mean()
        least, most = np.multiply(rules.contrast, np.abs(oldest[body] - floor).mean())
        level = max(rules.least_level, least, min(noise, most))
        slope = np.hypot(*(cv2.Sobel(oldest, cv2.CV_32F, *way, scale=1 / 8) for way in ((1, 0), (0, 1))))
        slope = cv2.dilate(slope, np.ones((3, 3), np.uint8))  # an edge that moves comes to its neighbours
        allowed = level + max(rules.least_shift, rules.breath * size) * slope[is_free]
        return min(1.0, np.count_nonzero((np.ptp(values, axis=0) > allowed) & is_near[is_free]) / body.sum())


def _in_even_light(values: np.ndarray) -> np.ndarray:
    """(F, P) with the same mean and spread in every frame, so that flicker is no change."""
    values = values - values.mean(1, keepdims=True)
    spread = np.sqrt(np.square(values).mean(1, keepdims=True)).clip(min=1)
    return values * (spread.mean() / spread)
