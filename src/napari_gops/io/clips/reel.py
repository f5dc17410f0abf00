"""The decoded frames of a video file, or of several in a row, under one count."""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import av

from napari_gops.io.clips.decoding import Numbered, decode_from
from napari_gops.io.clips.packet_index import PacketIndex
from napari_gops.io.clips.watch import RecordingChanged

SEEK_COST = 16  # about as many frames decode in the time that a seek takes

Check = Callable[[Path], None]
"""Raises if this file has changed."""


class VideoFile(NamedTuple):
    packets: PacketIndex
    first: int
    """The first frame that decodes. A recording can begin between key frames."""


class Reel:
    """Frames count from the first that decodes. A decoder has one file open at a time."""

    def __init__(self, files: Sequence[VideoFile]) -> None:
        self.files = files
        self._starts = [0, *accumulate(packets.n_frames - first for packets, first in files)]
        self.lost: set[int] = set()
        """The frames that any decoder has failed on."""

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def key_frames(self) -> list[int]:
        return [
            start + key.number - first
            for (packets, first), start in zip(self.files, self._starts, strict=False)
            for key in packets.keys
            if key.number >= first
        ]

    def key_before(self, number: int) -> int:
        """The frame from which this one is decoded."""
        place = self._place_of(number)
        packets, first = self.files[place]
        key = packets.key_before(number - self._starts[place] + first)
        return self._starts[place] + (max(0, packets.keys[key].number - first) if key >= 0 else 0)

    def path_of(self, number: int) -> Path:
        return self.files[self._place_of(number)].packets.path

    def frames_from(self, number: int, check: Check) -> Generator[Numbered, None, None]:
        """From a key frame up to `number`, to the end. The frame before stands in for each that is lost."""
        for place in range(self._place_of(number), len(self.files)):
            packets, first = self.files[place]
            start = self._starts[place]
            decoded = decode_from(packets, max(0, number - start) + first)
            with closing(_checked(decoded, packets.path, check)) as frames:
                shifted = ((start + own - first, frame) for own, frame in frames if own >= first)
                yield from self._without_gaps(shifted, self._starts[place + 1])

    def _without_gaps(
        self, frames: Generator[Numbered, None, None], stop: int
    ) -> Generator[Numbered, None, None]:
        following = 0
        previous = None
        for number, frame in frames:
            if previous is not None:
                if number < following:
                    continue
                self.lost.update(range(following, number))
                yield from ((gap, previous) for gap in range(following, number))
            yield number, frame
            following = number + 1
            previous = frame
        if previous is None:
            raise RecordingChanged.at(self.path_of(stop - 1))
        self.lost.update(range(following, stop))
        yield from ((gap, previous) for gap in range(following, stop))

    def _place_of(self, number: int) -> int:
        return min(bisect_right(self._starts, number), len(self.files)) - 1


class FrameCache:
    """The frames used last, and a decoder that waits where it stopped."""

    def __init__(
        self, reel: Reel, capacity: int, on_decoded: Callable[[int, av.VideoFrame], None] | None = None
    ) -> None:
        self._reel = reel
        self._on_decoded = on_decoded
        self.capacity = capacity
        self._frames: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._decoder: Generator[Numbered, None, None] | None = None
        self._position = 0

    def get(self, number: int, check: Check) -> av.VideoFrame:
        check(self._reel.path_of(number))
        if number not in self._frames:
            self._decode_to(number, check)
        self._frames.move_to_end(number)
        return self._frames[number]

    def keep(self, number: int, frame: av.VideoFrame) -> None:
        self._frames[number] = frame
        self._frames.move_to_end(number)
        if len(self._frames) > self.capacity:
            self._frames.popitem(last=False)

    def holds(self, numbers: range) -> bool:
        return all(number in self._frames for number in numbers)

    def close(self) -> None:
        self._frames.clear()
        self._decoder = None

    def _decode_to(self, number: int, check: Check) -> None:
        """Keep the frames on the way too: they are the ones that a step back will ask for."""
        decoder, self._decoder = self._decoder, None
        if decoder is None or not self._reel.key_before(number) - SEEK_COST <= self._position < number:
            decoder = self._reel.frames_from(number, check)
        for self._position, frame in decoder:
            self.keep(self._position, frame)
            if self._on_decoded is not None:
                self._on_decoded(self._position, frame)
            if self._position == number:
                self._decoder = decoder if number + 1 < len(self._reel) else None
                return
        raise RecordingChanged.at(self._reel.path_of(number))


def _checked(
    frames: Generator[Numbered, None, None], path: Path, check: Check
) -> Generator[Numbered, None, None]:
    """Lest a frame, an early end or an error that comes of a change be taken for the recording's own."""
    with closing(frames):
        while True:
            try:
                frame = next(frames, None)
            finally:
                check(path)
            if frame is None:
                return
            yield frame
