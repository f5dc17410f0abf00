"""From a clip's frames to what the network sees."""

from contextlib import closing
from itertools import compress
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from napari_gops.detection.trained.model import N_PLANES, Profile
from napari_gops.motion.exposure import are_blank
from napari_gops.motion.frames import Frames, Size
from napari_gops.progress import Progress

GREY = 0
COLOUR = slice(1, 3)
CHANGE = slice(3, 5)
TEXTURE = 5
N_SAMPLES = 25  # frames whose median is the background
N_GLIMPSES = 5
DETAIL = 2  # pixels of the picture across a working pixel, so that it still shows texture and fine outlines
TEXTURE_GAIN = 4  # fine detail is this much fainter than the objects, as a rule
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [1 / 2, 1 / 2, -1]], np.float32)


def picture_size(size: Size, zoom: float) -> Size:
    """At which frames are read. It is even, since a video gives colour at an odd size far more slowly."""
    if DETAIL * zoom >= 1:
        return size
    width, height = (min(side, 2 * max(round(side * DETAIL * zoom / 2), 1)) for side in size)
    return width, height


class Sample(NamedTuple):
    """RGB pictures from all through a clip."""

    background: np.ndarray
    """The median of those that are not blank."""
    glimpses: list[np.ndarray]
    """A few of them."""


class Backdrop(NamedTuple):
    """One clip as one detector sees it: its background at each level of the pyramid."""

    profile: Profile
    size: Size
    """Of the pictures that it takes."""
    levels: list[np.ndarray]
    """(height, width, 3) float32 grey and colour."""
    grey: float
    """The usual grey level."""
    glimpses: list[np.ndarray]
    enlargement: np.ndarray
    """The clip's pixels along x and y, for each of the pictures'."""

    @classmethod
    def of(cls, sample: Sample, full_size: Size, profile: Profile) -> Self:
        background, glimpses = sample
        zooms = profile.zoom / 2 ** np.arange(profile.n_levels)
        sizes = np.rint(np.outer(zooms, full_size)).clip(min=1).astype(int).tolist()
        levels = [_opponents(_resized(background, size)) for size in sizes]
        return cls(
            profile,
            background.shape[1::-1],
            levels,
            float(np.median(levels[0][..., GREY])),
            glimpses,
            np.divide(full_size, background.shape[1::-1]),
        )

    def looks(self, colours: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """(N, 4) the `Look` of objects with these mean RGB colours, and these areas in its pictures."""
        opponents = (colours @ _OPPONENTS.T - (self.grey, 0, 0)) / self.profile.contrast
        return np.c_[opponents, np.log(areas * self.enlargement.prod()) / 2]

    def planes(self, picture: np.ndarray) -> list[np.ndarray]:
        """For each level, (height, width, N_PLANES) float32, from an RGB picture of this `size`."""
        found = []
        for background in self.levels:
            size = background.shape[1::-1]
            grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
            texture = cv2.absdiff(grey, cv2.GaussianBlur(grey, (5, 5), 1), dst=grey).astype(np.float32)
            picture = _resized(picture, size)
            colours = _opponents(picture)
            change = colours - background
            planes = np.zeros((*size[::-1], N_PLANES), np.float32)
            planes[..., GREY] = colours[..., GREY] - self.grey
            planes[..., CHANGE.start] = change[..., GREY]
            planes[..., CHANGE.stop - 1] = np.abs(change[..., GREY])
            if self.profile.in_colour:
                planes[..., COLOUR] = colours[..., COLOUR]
                planes[..., CHANGE.stop - 1] += np.hypot(change[..., 1], change[..., 2])
            planes[..., TEXTURE] = _resized(texture, size) * TEXTURE_GAIN
            planes /= self.profile.contrast
            found.append(planes)
        return found


_SAMPLES: WeakKeyDictionary[Frames, tuple[tuple[range, Size], Sample]] = WeakKeyDictionary()
"""Kept, since a user trains and looks many times over on one clip."""


def backdrop_of(frames: Frames, span: range, profile: Profile, progress: Progress) -> Backdrop:
    size = picture_size(frames.size, profile.zoom)
    known, sample = _SAMPLES.get(frames, (None, None))
    if sample is None or known != (span, size):
        sample = _sample_of(frames, span, size, progress)
        _SAMPLES[frames] = (span, size), sample
    return Backdrop.of(sample, frames.size, profile)


def _sample_of(frames: Frames, span: range, size: Size, progress: Progress) -> Sample:
    pictures = []
    with closing(frames.samples(span, N_SAMPLES, size)) as samples:
        for done, (_, picture) in enumerate(samples):
            progress.report("Looking at the scene", done, N_SAMPLES)
            pictures.append(picture)
    shown = list(compress(pictures, ~are_blank(pictures))) or pictures
    return Sample(_median(shown), shown[:: -(-len(shown) // N_GLIMPSES)])


def _median(pictures: list[np.ndarray]) -> np.ndarray:
    """Bit by bit from the highest, which is several times faster than sorting at each pixel."""
    median = np.zeros_like(pictures[0])
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        trial = median | bit
        n_below = np.zeros_like(median)
        for picture in pictures:
            n_below += (picture < trial).view(np.uint8)
        median |= (n_below <= len(pictures) // 2).view(np.uint8) * np.uint8(bit)
    return median


def _opponents(picture: np.ndarray) -> np.ndarray:
    return cv2.transform(picture.astype(np.float32), _OPPONENTS)


def _resized(picture: np.ndarray, size: Size) -> np.ndarray:
    shrinks = size[0] < picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
