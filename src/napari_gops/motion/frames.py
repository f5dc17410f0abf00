"""What the motion code asks of a clip. `io.clips.frames` makes one from a file, a folder or an array."""

from collections.abc import Generator, Iterable
from typing import Protocol

import numpy as np

Size = tuple[int, int]
"""Width and height, in OpenCV's order."""


class Frames(Protocol):
    """8-bit frames, at the size that the caller wants. Safe to read from several threads."""

    @property
    def size(self) -> Size:
        """The full size, in which tracks and masks are given."""

    @property
    def times(self) -> np.ndarray | None:
        """Each frame's time in seconds, where known."""

    @property
    def damaged_frames(self) -> tuple[int, ...]:
        """Those that were read so far and could not be decoded."""

    def __len__(self) -> int: ...

    def sample_indices(self, span: range, count: int) -> list[int]:
        """Up to `count` frames that are about evenly spaced and quick to reach."""

    def samples(self, span: range, count: int, size: Size) -> Generator[tuple[int, np.ndarray], None, None]:
        """Those frames in RGB, with their numbers. Close it."""

    def expect(self, indices: Iterable[int]) -> None:
        """These frames will be read soon, so any that `samples` decodes on its way are worth keeping."""

    def colour(self, index: int, size: Size) -> np.ndarray:
        """One (height, width, 3) RGB frame. Reading in order is fast."""

    def stream(self, start: int, stop: int, size: Size) -> Generator[np.ndarray, None, None]:
        """Contiguous RGB frames in order, read ahead on another thread. Close it."""

    def stream_grey(self, start: int, stop: int, size: Size) -> Generator[np.ndarray, None, None]:
        """As `stream`, but (height, width) grey frames, which a video gives faster."""


def fit_within(size: Size, long_side: int) -> Size:
    """Shrink `size` to at most `long_side`, keeping its proportions."""
    scale = min(1.0, long_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
