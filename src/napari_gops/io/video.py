"""A video file as a lazy array."""

import os
import threading
from collections import OrderedDict
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from napari_gops.io.decoding import Numbered, PacketIndex, decode_from, index_packets
from napari_gops.io.extensions import TIFF_EXTENSIONS, has_extension
from napari_gops.io.pixels import deinterlaced, resized, turned
from napari_gops.io.stacks import FileStack, FrameFolder, TiffStack
from napari_gops.motion.frames import Size

CACHE_BYTES = 256 * 2**20  # 85 frames of 1080p, which are kept as decoded
SEEK_COST = 16  # about as many frames decode in the time that a seek takes


def open_video(path: str | os.PathLike[str]) -> FileStack:
    """A video file, a folder of frames or a TIFF stack, as a lazy array. Nothing is decoded in advance."""
    path = Path(path).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        return FrameFolder(path)
    return TiffStack(path) if has_extension(path, TIFF_EXTENSIONS) else Video(path)


class Video(FileStack):
    """Upright (F, H, W, 3) uint8 RGB frames, or (F, H, W) uint16 from grey video of more than 8 bits.

    Any frame can be read at any time and from any thread. A damaged frame repeats the one before it.
    """

    times: np.ndarray

    def __init__(self, path: Path) -> None:
        self._index = index = index_packets(path)
        with closing(decode_from(index, 0)) as frames:
            self._first, frame = next(frames, (0, None))  # a recording can begin between key frames
        if frame is None:
            raise ValueError(f"No frame of {path.name} can be decoded. Check that it plays elsewhere.")
        turns = round(frame.rotation / 90) % 4
        width, height = (frame.height, frame.width) if turns % 2 else (frame.width, frame.height)
        times = index.times[self._first :]
        deep_grey = frame.format.name.startswith("gray") and frame.format.components[0].bits > 8
        self._painter = _Painter("gray16le" if deep_grey else "rgb24", turns)
        if deep_grey:
            super().__init__(path, (len(times), height, width), np.uint16)
        else:
            super().__init__(path, (len(times), height, width, 3), np.uint8)
        self.times = times - times[0]
        self.pixel_aspect = index.pixel_aspect ** (-1 if turns % 2 else 1)
        if index.cut_short:
            self._note_cut_short()
        self._cache = _FrameCache(index, max(2, CACHE_BYTES // sum(p.buffer_size for p in frame.planes)))
        self._lock = threading.Lock()

    def colour(self, index: int, size: Size) -> np.ndarray:
        """One frame at this size."""
        with self._lock:
            return self._painter.paint(self._cache.get(self._first + index), size)

    def stream(self, start: int, stop: int, size: Size) -> Generator[np.ndarray, None, None]:
        """Frames at this size from a decoder of their own, so that scrubbing does not disturb it."""
        painter = self._painter.twin()
        wanted = range(self._first + start, self._first + min(stop, len(self)))
        damaged, previous = (
            f"Some frames of {self.path.name} cannot be decoded, and repeat the one before.",
            None,
        )
        with closing(_every_frame(self._index, wanted.start)) as frames:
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
            self._cache.clear()

    def _frame(self, index: int) -> np.ndarray:
        return self.colour(index, (self.shape[2], self.shape[1]))


class _Painter:
    """Turns decoded frames into upright arrays. It keeps FFmpeg's scalers, so it serves one thread."""

    def __init__(self, layout: str, turns: int) -> None:
        self._layout, self._turns = layout, turns
        self._scaler, self._converter = VideoReformatter(), VideoReformatter()

    def twin(self) -> "_Painter":
        return _Painter(self._layout, self._turns)

    def paint(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        width, height = size[::-1] if self._turns % 2 else size
        interlaced = frame.interlaced_frame
        if frame.format.is_planar and not interlaced:  # shrinking before converting takes half the time
            frame = self._scaler.reformat(frame, width, height, interpolation="AREA", threads=1)
        image = self._converter.reformat(frame, format=self._layout, threads=1).to_ndarray()
        if frame.format.name == self._layout:  # it is the cache's own memory
            image = image.copy()
        return turned(resized(deinterlaced(image) if interlaced else image, (width, height)), self._turns)


class _FrameCache:
    """The frames used last, and a decoder that waits where it stopped."""

    def __init__(self, index: PacketIndex, capacity: int) -> None:
        self._index, self._capacity = index, capacity
        self._frames: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._decoder: Generator[Numbered, None, None] | None = None
        self._position = 0

    def get(self, number: int) -> av.VideoFrame:
        if number not in self._frames:
            self._decode_to(number)
        self._frames.move_to_end(number)
        return self._frames[number]

    def clear(self) -> None:
        self._frames.clear()
        self._decoder = None

    def _decode_to(self, number: int) -> None:
        """Keep the frames on the way too: they are the ones that a step back will ask for."""
        place = self._index.key_before(number)
        key = self._index.keys[place].number if place >= 0 else 0
        decoder, self._decoder = self._decoder, None
        if decoder is None or not key - SEEK_COST <= self._position < number:
            decoder = _every_frame(self._index, number)
        for self._position, frame in decoder:
            self._frames[self._position] = frame
            self._frames.move_to_end(self._position)
            if len(self._frames) > self._capacity:
                self._frames.popitem(last=False)
            if self._position == number:
                self._decoder = decoder
                return
        raise OSError(f"{self._index.path.name} has changed since it was opened. Open it again.")


def _every_frame(index: PacketIndex, start: int) -> Generator[Numbered, None, None]:
    """As `decode_from`, with the frame before standing in for each one that is lost."""
    following, previous = 0, None
    with closing(decode_from(index, start)) as frames:
        for number, frame in frames:
            if previous is not None:
                if number < following:
                    continue
                yield from ((lost, previous) for lost in range(following, number))
            yield number, frame
            following, previous = number + 1, frame
    if previous is not None:
        yield from ((lost, previous) for lost in range(following, len(index.times)))
