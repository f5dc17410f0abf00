"""A video file as a lazy array."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path

import av
import numpy as np

from napari_gops.io.clips.decoding import Numbered, decode_from
from napari_gops.io.clips.folder import open_folder
from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.packet_index import PacketIndex, index_packets
from napari_gops.io.clips.painting import Painter, picture_faults
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.clips.tiff import TiffStack
from napari_gops.io.clips.watch import RecordingChanged, Watch
from napari_gops.io.extensions import TIFF_EXTENSIONS, has_extension
from napari_gops.motion.frames import Size

CACHE_BYTES = 256 * 2**20  # 85 frames of 1080p, which are kept as decoded
SEEK_COST = 16  # about as many frames decode in the time that a seek takes

Check = Callable[[], None]
"""Raises if the file has changed."""


def open_video(
    path: str | os.PathLike[str],
    *,
    channel: int | str | None = None,
    plane: int | None = None,
    position: int | None = None,
) -> FileStack:
    """Open a video file, a folder of frames or a TIFF stack as a lazy array.

    Parameters
    ----------
    path : str or path
        The file or folder. Nothing is decoded in advance.
    channel, plane, position : int, optional
        Which channel, z plane and stage position of a microscope's file is the clip, counted from 0.
        A channel may be given by its name. Without them, every channel and plane is kept.

    Returns
    -------
    array
        (F, H, W[, 3]), with any channel and z axes after the first. `axes` names them, `times` gives each
        frame's seconds, and `spacing` a pixel's width and height in `unit`, where the file says so.

    Examples
    --------
    >>> import numpy as np, tifffile, tempfile
    >>> path = tempfile.mkdtemp() + "/cells.tif"
    >>> tifffile.imwrite(path, np.zeros((5, 2, 8, 8), "u2"), imagej=True, metadata={"axes": "TCYX"})
    >>> gops.open_video(path, channel=1).shape
    (5, 8, 8)
    """
    path = Path(path).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        stack = watched(open_folder(path, position))
    else:
        watch = Watch(path)  # first, since a long video may change while its frames are counted
        is_tiff = has_extension(path, TIFF_EXTENSIONS)
        stack = watched(TiffStack(path, position) if is_tiff else Video(path), watch)
    return stack.picked(PlaneChoice(channel, plane, position))


def watched(stack: FileStack, watch: Watch | None = None) -> FileStack:
    """The stack, which from now on refuses to read if its files change."""
    watch = watch or Watch(stack.path)
    stack.keep_watch(watch)
    watch.check()
    return stack


class Video(FileStack):
    """Upright (F, H, W, 3) uint8 RGB frames, or (F, H, W) uint16 from grey video of more than 8 bits.

    Any frame can be read at any time and from any thread. A damaged frame repeats the one before it.
    """

    def __init__(self, path: Path) -> None:
        self._index = index = index_packets(path)
        with closing(decode_from(index, 0)) as frames:
            self._first, frame = next(frames, (0, None))  # a recording can begin between key frames
        if frame is None or self._first >= index.n_frames:
            raise ValueError(f"No frame of {path.name} can be decoded. Check that it plays elsewhere.")
        self._painter = painter = Painter.for_clip(frame)
        turned = painter.orientation.transposed
        width, height = (frame.height, frame.width) if turned else (frame.width, frame.height)
        count = index.n_frames - self._first
        if painter.is_deep_grey:
            super().__init__(path, (count, height, width), np.uint16)
        else:
            super().__init__(path, (count, height, width, 3), np.uint8)
        if index.times is not None:
            self.times = index.times[self._first :] - index.times[self._first]
        self.notes = tuple(
            f"{path.name} {fault}" for fault in (index.time_fault, *picture_faults(frame)) if fault
        )
        if index.pixel_aspect != 1:
            self.spacing = index.pixel_aspect ** (-1 if turned else 1), 1.0
        if index.cut_short:
            self._note_cut_short()
        self._lost: set[int] = set()
        """The index's numbers of the frames that any decoder has failed on."""
        capacity = max(2, CACHE_BYTES // sum(plane.buffer_size for plane in frame.planes))
        self._cache = _FrameCache(index, capacity, self._lost)
        self._lock = threading.Lock()

    @property
    def key_frames(self) -> list[int]:
        return [key.number - self._first for key in self._index.keys]

    def damaged_frames(self, index: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(number - self._first for number in sorted(self._lost))

    def colour(self, index: int, size: Size) -> np.ndarray:
        """One frame at this size."""
        with self._lock:
            return self._painter.paint(self._cache.get(self._first + index, self._check), size)

    def samples(self, indices: list[int], size: Size) -> Generator[tuple[int, np.ndarray], None, None]:
        """Those frames, in order. The ones between are kept only if all fit, since keeping slows decoding."""
        if indices[-1] - indices[0] < self._cache.capacity:
            yield from ((index, self.colour(index, size)) for index in indices)
            return
        painter = self._painter.twin(grey=False)
        with closing(_FrameCache(self._index, 1, self._lost)) as cache:
            for index in indices:
                yield index, painter.paint(cache.get(self._first + index, self._check), size)

    def stream(
        self, start: int, stop: int, size: Size, grey: bool = False
    ) -> Generator[np.ndarray, None, None]:
        """Frames at this size, in order."""
        painter = self._painter.twin(grey)
        wanted = range(self._first + start, self._first + min(stop, len(self)))
        damaged, previous = (
            f"Some frames of {self.path.name} cannot be decoded, and repeat the one before.",
            None,
        )
        self._check()
        with closing(self._decoded(wanted)) as frames:
            for number, frame in frames:
                if frame is previous and damaged not in self.notes:
                    self.notes += (damaged,)
                previous = frame
                if number in wanted:
                    yield painter.paint(frame, size)
                if number + 1 >= wanted.stop:
                    return

    def close(self) -> None:
        with self._lock:
            self._cache.close()

    def _decoded(self, numbers: range) -> Generator[Numbered, None, None]:
        """A clip that fits in the cache is decoded once, however often it is read.

        A longer one gets a decoder of its own, so that scrubbing does not disturb it.
        """
        with self._lock:
            is_kept = len(self) <= self._cache.capacity or self._cache.holds(numbers)
        if not is_kept:
            yield from _every_frame(self._index, numbers.start, self._lost, self._check)
            return
        for number in numbers:
            with self._lock:
                frame = self._cache.get(number, self._check)
            yield number, frame

    @property
    def _check(self) -> Check:
        """Not a method: a waiting decoder holds it, and would then keep the video and its file open."""
        return (lambda: None) if self.watch is None else partial(self.watch.check_file, self.path)

    def _frame(self, index: int) -> np.ndarray:
        return self.colour(index, (self.shape[2], self.shape[1]))


class _FrameCache:
    """The frames used last, and a decoder that waits where it stopped."""

    def __init__(self, index: PacketIndex, capacity: int, lost: set[int]) -> None:
        self._index = index
        self.capacity = capacity
        self._lost = lost
        self._frames: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._decoder: Generator[Numbered, None, None] | None = None
        self._position = 0

    def get(self, number: int, check: Check) -> av.VideoFrame:
        check()
        if number not in self._frames:
            self._decode_to(number, check)
        self._frames.move_to_end(number)
        return self._frames[number]

    def holds(self, numbers: range) -> bool:
        return all(number in self._frames for number in numbers)

    def close(self) -> None:
        self._frames.clear()
        self._decoder = None

    def _decode_to(self, number: int, check: Check) -> None:
        """Keep the frames on the way too: they are the ones that a step back will ask for."""
        place = self._index.key_before(number)
        key = self._index.keys[place].number if place >= 0 else 0
        decoder, self._decoder = self._decoder, None
        if decoder is None or not key - SEEK_COST <= self._position < number:
            decoder = _every_frame(self._index, number, self._lost, check)
        for self._position, frame in decoder:
            self._frames[self._position] = frame
            self._frames.move_to_end(self._position)
            if len(self._frames) > self.capacity:
                self._frames.popitem(last=False)
            if self._position == number:
                self._decoder = decoder if number + 1 < self._index.n_frames else None
                return
        raise RecordingChanged.at(self._index.path)


def _every_frame(
    index: PacketIndex, start: int, lost: set[int], check: Check
) -> Generator[Numbered, None, None]:
    """As `decode_from`, with the frame before standing in for each lost one, which is added to `lost`."""
    following, previous = 0, None
    with closing(_checked(decode_from(index, start), check)) as frames:
        for number, frame in frames:
            if previous is not None:
                if number < following:
                    continue
                lost.update(range(following, number))
                yield from ((gap, previous) for gap in range(following, number))
            yield number, frame
            following, previous = number + 1, frame
    if previous is not None:
        lost.update(range(following, index.n_frames))
        yield from ((gap, previous) for gap in range(following, index.n_frames))


def _checked(frames: Generator[Numbered, None, None], check: Check) -> Generator[Numbered, None, None]:
    """Lest a frame, an early end or an error that comes of a change be taken for the recording's own."""
    with closing(frames):
        while True:
            try:
                frame = next(frames, None)
            finally:
                check()
            if frame is None:
                return
            yield frame
