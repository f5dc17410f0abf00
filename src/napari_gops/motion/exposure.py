"""Telling blank frames, such as those of a black opening or a flash, from frames of the scene."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple, Self

import cv2
import numpy as np

BLANK = 0.1  # of the scene's range of grey levels
OTHER_LIGHT = 0.1  # the share by which a blank frame's grey level must differ from the ground's,
ROUNDING = 2  # and the grey levels
NOISE_RANGE = 12  # standard deviations, which noise alone does not span
BLOCK = 4  # pixels a side that are averaged, which calms the noise and keeps a small object


class Exposure(NamedTuple):
    median: float
    range: float
    """From the darkest grey level to the brightest."""

    @classmethod
    def of(cls, picture: np.ndarray) -> Self:
        size = [max(side // BLOCK, 1) for side in picture.shape[1::-1]]
        blocks = picture[: BLOCK * size[1], : BLOCK * size[0]]  # a whole ratio is several times quicker
        small = cv2.resize(blocks, size, interpolation=cv2.INTER_AREA).reshape(size[0] * size[1], -1)
        return cls(float(np.median(small[::BLOCK])), max(float(np.ptp(channel)) for channel in small.T))

    def is_lit_like(self, other: Self, share: float = OTHER_LIGHT) -> bool:
        return abs(self.median - other.median) <= share * max(self.median, other.median) + ROUNDING

    def is_blank_beside(self, scene: Self) -> bool:
        """A plain floor with nothing on it has no range either, but it keeps its light."""
        return self.range < BLANK * scene.range and not self.is_lit_like(scene)


def are_blank(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Each beside the one whose range is the upper quartile, among those that hold more than noise."""
    exposures = list(map(Exposure.of, pictures))
    medians = [exposure.median for exposure in exposures]
    if np.ptp(medians) <= OTHER_LIGHT * min(medians) + ROUNDING:  # all are lit alike
        return np.zeros(len(pictures), bool)
    by_noise = map(_noise_range, pictures)
    shown = [exposure for exposure, noise in zip(exposures, by_noise, strict=True) if exposure.range > noise]
    ranked = sorted(shown or exposures, key=lambda exposure: exposure.range)
    scene = ranked[3 * len(ranked) // 4]
    return np.array([exposure.is_blank_beside(scene) for exposure in exposures])


def _noise_range(picture: np.ndarray) -> float:
    """The median difference between neighbouring pixels is about the standard deviation of their noise."""
    sigma = np.median(np.abs(np.diff(picture[::BLOCK].astype(np.int16), axis=1, prepend=0)))
    return NOISE_RANGE * float(sigma) / BLOCK + 2 * ROUNDING


def bridged(
    frames: Generator[np.ndarray, None, None], first: int, blanks: set[int], opening: range
) -> Generator[np.ndarray, None, None]:
    """The frames, numbered from `first`, with the last good one in place of each that is blank.

    Those are added to `blanks`. So are all the frames before one in `opening` beside which they are blank.
    """
    with closing(frames):
        good = next(frames)
        scene = richest = Exposure.of(good)
        yield good
        for index, frame in enumerate(frames, first + 1):
            exposure = Exposure.of(frame)
            if exposure.is_blank_beside(scene):
                blanks.add(index)
            else:
                if index in opening and richest.is_blank_beside(exposure):
                    blanks.update(range(first, index))
                good = frame
                scene = exposure
                richest = max(richest, exposure, key=lambda each: each.range)
            yield good
