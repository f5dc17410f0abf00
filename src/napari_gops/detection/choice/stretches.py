"""A few short stretches of a clip, kept in memory, on which each way of finding objects is tried."""

from collections.abc import Generator
from contextlib import closing
from typing import Self

import cv2
import numpy as np

from napari_gops.motion.exposure import are_blank
from napari_gops.motion.frames import Frames, Size
from napari_gops.progress import Progress

N_STRETCHES = 4  # one knock or change of light then spoils only one of the three leaps between them
STAGE = "Trying a few stretches"
LENGTH = 6  # frames; enough for the linker to tell objects from flicker


def spread_over(span: range, frames: Frames) -> list[range]:
    """Where the stretches lie: away from the ends, where a hand or a title is most often in view."""
    length = int(np.clip(len(span) // N_STRETCHES, 2, LENGTH))
    margin = max(len(span) // N_STRETCHES - length, 0) // 2
    spans: list[range] = []
    for start in frames.sample_indices(span[margin : len(span) - length - margin + 1], N_STRETCHES):
        if not spans or start >= spans[-1].stop:
            spans.append(range(start, start + length))
    return spans


class Stretches:
    """The `Frames` of the whole clip, of which those in `spans` need not be decoded again."""

    def __init__(self, frames: Frames, spans: list[range], pictures: dict[int, np.ndarray]) -> None:
        self.spans = spans
        self.pictures = pictures
        """RGB, by frame."""
        self.size = frames.size
        self.times = frames.times
        self.damaged_frames = frames.damaged_frames
        self.samples = frames.samples
        self.sample_indices = frames.sample_indices
        self.expect = frames.expect
        self._frames = frames

    @classmethod
    def read(cls, frames: Frames, spans: list[range], size: Size, progress: Progress) -> Self:
        """Those with a blank frame are left out, unless all have one."""
        pictures: dict[int, np.ndarray] = {}
        for span in spans:
            progress.report(STAGE)
            with closing(frames.stream(span.start, span.stop, size)) as stream:
                pictures.update(enumerate(stream, span.start))
        blanks = are_blank(list(pictures.values())).reshape(len(spans), -1)
        shown = [span for span, own in zip(spans, blanks, strict=True) if not own.any()]
        return cls(frames, shown or spans, pictures)

    def __len__(self) -> int:
        return len(self._frames)

    def colour(self, index: int, size: Size) -> np.ndarray:
        if index not in self.pictures:
            return self._frames.colour(index, size)
        return cv2.resize(self.pictures[index], size, interpolation=cv2.INTER_AREA)

    def stream(self, start: int, stop: int, size: Size) -> Generator[np.ndarray, None, None]:
        return (self.colour(index, size) for index in range(start, stop))

    def stream_grey(self, start: int, stop: int, size: Size) -> Generator[np.ndarray, None, None]:
        return (self._grey(index, size) for index in range(start, stop))

    def _grey(self, index: int, size: Size) -> np.ndarray:
        picture = self.pictures[index] if index in self.pictures else self._frames.colour(index, size)
        return cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
