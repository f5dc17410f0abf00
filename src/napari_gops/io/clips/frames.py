"""Whatever the user calls a clip, as the 8-bit frames that the motion code reads."""

from collections.abc import Generator, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from napari_gops.io.clips.hyperstack import Hyperstack, PlaneStack
from napari_gops.io.clips.limits import check_frame_size, check_length
from napari_gops.io.clips.pixels import resized, without_gaps
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.clips.video import Video, names_files, open_video
from napari_gops.io.clips.watch import WatchedArray
from napari_gops.io.units import PIXEL
from napari_gops.motion.frames import Size
from napari_gops.threads import made_ahead

N_SAMPLES = 16  # frames on which contrast is measured; enough to follow a fade
SAMPLE_SIDE = 256  # and about how many pixels a side are looked at in each
CLIPPED = 0.05  # the percentage of pixels at each end that may saturate, such as hot pixels
UNLIT = 0.2  # of the usual range; a frame with less holds only noise, as in a black opening
DIM = 128  # 8-bit frames are left alone unless their brightest pixels fall below this


def as_frames(source: Any) -> "Clip":
    """From a path or several, a `Video`, a list of frames, or any (F, H, W[, C]) array, lazy or not."""
    if isinstance(source, Clip):
        return source
    if names_files(source):
        source = open_video(source)
    if isinstance(source, Video) and source.dtype == np.uint8:
        return _VideoClip(source)
    return Clip(source if hasattr(source, "shape") else np.asarray(source))


class Clip:
    """`motion.frames.Frames` over an array, which also knows where it came from."""

    def __init__(self, array: Any, times: np.ndarray | None = None) -> None:
        _check(tuple(array.shape), np.dtype(array.dtype))
        stack = array if isinstance(array, FileStack) else None
        self.whole = array.whole if isinstance(array, FileStack | PlaneStack) else Hyperstack.of(array)
        """The values as they were given, with every channel and z plane."""
        if len(array.shape) > 3 + self.whole.axes.endswith("S"):
            self.whole.check_chosen(stack.path.name if stack else f"The array of shape {array.shape}")
            array = PlaneStack(self.whole)
        check_frame_size(array.shape[2], array.shape[1])
        check_length(array.shape[0])
        self.array = array
        """The (F, H, W[, C]) frames as they were given, for showing."""
        self.size: Size = int(array.shape[2]), int(array.shape[1])
        self.times = stack.times if times is None and stack is not None else times
        self.beats = None if stack is None else stack.beats
        self.path = None if stack is None else stack.path
        self.later_parts = () if stack is None else stack.later_parts
        self.spacing = None if stack is None else stack.spacing
        """A pixel's width and height in `unit`. None for square pixels of unknown size."""
        self.unit = PIXEL if stack is None else stack.unit
        self.pixel_aspect = 1.0 if stack is None else stack.pixel_aspect

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about the file. Damage comes to light only as it is read."""
        return self.array.notes if isinstance(self.array, FileStack) else ()

    @property
    def damaged_frames(self) -> tuple[int, ...]:
        """In order, those known so far that could not be read, and repeat a neighbour or are blank."""
        file = self.whole.data
        return file.damaged_frames(self.whole.index) if isinstance(file, FileStack) else ()

    def check_unchanged(self) -> None:
        """Raise OSError if any part of the recording has changed on disk since it was opened."""
        file = self.whole.data
        if isinstance(file, FileStack | WatchedArray) and file.watch is not None:
            file.watch.check()

    def __len__(self) -> int:
        return int(self.array.shape[0])

    def sample_indices(self, span: range, count: int) -> list[int]:
        return sorted(set(np.linspace(span.start, span.stop - 1, count).round().astype(int).tolist()))

    def samples(self, span: range, count: int, size: Size) -> Generator[tuple[int, np.ndarray], None, None]:
        return ((index, self.colour(index, size)) for index in self.sample_indices(span, count))

    def expect(self, indices: Iterable[int]) -> None:
        """Any frame of an array is as quick to reach as another."""

    def colour(self, index: int, size: Size) -> np.ndarray:
        image = self._eight_bit(index, size)
        return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)

    def stream(self, start: int, stop: int, size: Size) -> Generator[np.ndarray, None, None]:
        return made_ahead(self._in_order(start, min(stop, len(self)), size))

    def stream_grey(self, start: int, stop: int, size: Size) -> Generator[np.ndarray, None, None]:
        return made_ahead(self._in_order(start, min(stop, len(self)), size, grey=True))

    def _in_order(
        self, start: int, stop: int, size: Size, grey: bool = False
    ) -> Generator[np.ndarray, None, None]:
        return ((self._grey if grey else self.colour)(index, size) for index in range(start, stop))

    def _grey(self, index: int, size: Size) -> np.ndarray:
        image = self._eight_bit(index, size)
        return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)

    def _read(self, index: int) -> np.ndarray:
        image = np.asarray(self.array[index])
        if image.ndim == 2:
            return image
        return image[..., 0] if image.shape[2] == 1 else image[..., :3]

    def _eight_bit(self, index: int, size: Size) -> np.ndarray:
        if self._contrast is None:
            return resized(self._read(index), size)
        sampled, lows, highs = self._contrast
        low, high = np.interp(index, sampled, lows), np.interp(index, sampled, highs)
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (self._read(index) - low) * (255 / (high - low) if high > low else 0.0)
            image = resized(without_gaps(scaled.astype(np.float32)), size)
        return image.clip(0, 255).round().astype(np.uint8)

    @cached_property
    def _contrast(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Some frames, and the values that are black and white in each. None leaves the frames alone.

        The limits follow the clip, so that a fade neither breaks tracks nor runs out of grey levels.
        """
        sampled = np.unique(np.linspace(0, len(self) - 1, N_SAMPLES).round().astype(int))
        limits = np.array([self._limits_in(int(index)) for index in sampled])
        ranges = limits[:, 1] - limits[:, 0]
        lit = ranges > UNLIT * np.median(ranges)
        if self.array.dtype == np.uint8 and np.all(limits[lit, 1] >= DIM):
            return None
        if lit.any():
            sampled, limits = sampled[lit], limits[lit]
        # A running median keeps a fade and drops a flash.
        limits[1:-1] = np.median([limits[:-2], limits[1:-1], limits[2:]], axis=0)
        return sampled, limits[:, 0], limits[:, 1]

    def _limits_in(self, index: int) -> tuple[float, float]:
        with suppress(ValueError):  # a damaged frame stops only a run that reaches it
            return contrast_limits(self._read(index))
        return 0.0, 0.0


class _VideoClip(Clip):
    _expected: frozenset[int] = frozenset()

    def sample_indices(self, span: range, count: int) -> list[int]:
        """Key frames, where they are close enough: no other frame need be decoded to reach them."""
        even = np.array(super().sample_indices(span, count))
        keys = np.array([key for key in self.array.key_frames if key in span] or [span.start])
        nearest = keys[np.searchsorted((keys[1:] + keys[:-1]) / 2, even)]
        chosen = np.where(np.abs(nearest - even) < len(span) / count / 2, nearest, even)
        return sorted(set(chosen.tolist()))

    def samples(self, span: range, count: int, size: Size) -> Generator[tuple[int, np.ndarray], None, None]:
        return self.array.samples(self.sample_indices(span, count), size, self._expected)

    def expect(self, indices: Iterable[int]) -> None:
        self._expected = frozenset(indices)

    def colour(self, index: int, size: Size) -> np.ndarray:
        return self.array.colour(index, size)

    def _in_order(
        self, start: int, stop: int, size: Size, grey: bool = False
    ) -> Generator[np.ndarray, None, None]:
        return self.array.stream(start, stop, size, grey)


def contrast_limits(image: np.ndarray) -> tuple[float, float]:
    """The values that are to be black and white."""
    step = max(1, min(image.shape[:2]) // SAMPLE_SIDE)
    values = image[::step, ::step].astype(float)
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 0.0
    low, high = np.percentile(values, [CLIPPED, 100 - CLIPPED])
    return (low, high) if high > low else (values.min(), values.max())


def _check(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "buif":
        raise ValueError(f"A clip must hold real numbers, not {dtype}. Give a path or an array of frames.")
    if len(shape) < 3 or (len(shape) == 3 and shape[2] in (3, 4)):
        raise ValueError(f"The shape {shape} is that of a single image. Motion needs at least two frames.")
    if 0 in shape:
        raise ValueError(f"The clip is empty: its shape is {shape}.")
