"""Frame-exact decoding of a video file, from any frame.

Headers miscount frames, timestamps can be missing or out of order, and a seek lands only near its target. So
none of them numbers a frame. One pass, without decoding, counts the packets; each packet then carries its
number through the decoder, and a seek is checked against the key packets that the pass saw.
"""

import heapq
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from napari_gops.io.limits import check_frame_size, check_length

MAX_REORDERING = 17  # encoders put at most 16 B-frames in a row
MISSING_SECONDS = 0.5  # a header's duration may be this much too long in a whole file

Numbered = tuple[int, av.VideoFrame]
Signature = tuple[int | None, int | None, int]


class Key(NamedTuple):
    """A packet from which decoding can start."""

    number: int
    timestamp: int
    signature: Signature


@dataclass(frozen=True)
class PacketIndex:
    path: Path
    keys: list[Key]
    times: np.ndarray
    """In seconds, for each packet that is shown."""
    pixel_aspect: float
    cut_short: bool

    def key_before(self, number: int) -> int:
        """The place in `keys` of the last one up to this frame, or -1."""
        return bisect_right(self.keys, number, key=lambda key: key.number) - 1


def index_packets(path: Path) -> PacketIndex:
    with _open(path) as (container, stream):
        check_frame_size(stream.width, stream.height)
        keys, stamps, end, torn = [], list[int | None](), 0.0, False
        last_is_torn = False
        for packet in _demux(container):
            stamp = packet.dts if packet.pts is None else packet.pts
            end = max(end, ((stamp or 0) + (packet.duration or 0)) * float(packet.time_base))
            torn = packet.is_corrupt
            if packet.stream_index != stream.index:
                continue
            last_is_torn = torn and not packet.is_discard
            if packet.is_keyframe:
                keys.append(Key(len(stamps), packet.dts or stamp or 0, _signature(packet)))
            if not packet.is_discard:  # a clip trimmed by stream copy keeps frames that are never shown
                stamps.append(stamp)
                check_length(len(stamps))
        if last_is_torn:
            stamps.pop()
        entries, promised = stream.index_entries, (container.duration or 0) / av.time_base
        cut_short = (
            torn
            or promised > end + MISSING_SECONDS
            or (len(entries) > 0 and entries[len(entries) - 1].pos >= path.stat().st_size)
        )
        aspect = float(stream.sample_aspect_ratio or 1)
        return PacketIndex(path, keys, _times(stamps, stream), aspect, cut_short)


def decode_from(index: PacketIndex, number: int) -> Generator[Numbered, None, None]:
    """Frames and their numbers, from a key frame up to `number`, or else from the first that decodes."""
    place, step = index.key_before(number), 1
    while True:
        with _open(index.path) as (container, stream), closing(_demux(container, stream)) as packets:
            stream.thread_type = "AUTO"
            if place <= 0:
                yield from _numbered(stream, packets, 0, len(index.times))
                return
            # The first packet can tell the decoder what no later one does, such as an old encoder's quirks.
            deque(_decode(stream, islice(packets, 1)), maxlen=0)
            stream.codec_context.flush_buffers()
            key = index.keys[place]
            if (first := _seek(container, stream, packets, index.keys, place)) is not None:
                frames = _numbered(stream, chain([first], packets), key.number, len(index.times))
                head = next(frames, None)
                if head is not None and head[0] <= number:
                    yield head
                    yield from frames
                    return
        place, step = place - step, step * 2


@contextmanager
def _open(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    if path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty. Copy or download it again.")
    unreadable = f"{path.name} is not a video, or is damaged or incomplete. Check that it plays elsewhere."
    try:
        # The whitelist keeps a playlist from reaching the network.
        container = av.open(str(path), metadata_errors="ignore", options={"protocol_whitelist": "file"})
    except PermissionError:
        raise
    except av.FFmpegError as error:
        raise ValueError(unreadable) from error
    with container:
        streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
        if not streams and container.streams.audio:
            raise ValueError(f"{path.name} holds only audio. Choose a file with video in it.")
        # FFmpeg would draw a text file as a film of a terminal.
        if not streams or streams[0].codec_context is None or container.format.name == "tty":
            raise ValueError(unreadable)
        yield container, streams[0]


def _demux(container: InputContainer, *streams: VideoStream) -> Generator[av.Packet, None, None]:
    """Packets up to the end of the file, or to where it can no longer be read."""
    with suppress(av.FFmpegError, IndexError):  # the latter for a stream that appears part-way
        yield from (packet for packet in container.demux(*streams) if packet.size)


def _signature(packet: av.Packet) -> Signature:
    return packet.pos, packet.dts if packet.pos is None else None, packet.size


def _seek(
    container: InputContainer, stream: VideoStream, packets: Iterator[av.Packet], keys: list[Key], place: int
) -> av.Packet | None:
    """Read up to a key packet. None if the seek fails or overshoots."""
    try:
        container.seek(keys[place].timestamp, stream=stream)
    except av.FFmpegError:
        return None
    later = {key.signature for key in keys[place + 1 :]}
    for packet in packets:
        if _signature(packet) == keys[place].signature:
            return packet
        if _signature(packet) in later:
            break
    return None


def _counted(packets: Iterable[av.Packet], number: int, count: int) -> Iterator[av.Packet]:
    """Put each packet's number in its `pts`, which the decoder hands on to its frame."""
    for packet in packets:
        if number >= count:
            return
        packet.pts = packet.dts = number
        number += not packet.is_discard
        yield packet


def _decode(stream: VideoStream, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
    """Frames in the order shown. Damaged ones are left out."""
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):
            yield from stream.codec_context.decode(packet)


def _numbered(
    stream: VideoStream, packets: Iterable[av.Packet], start: int, count: int
) -> Iterator[Numbered]:
    """Decode the packets, of which the first is number `start` of `count`.

    A key frame can be shown after frames that are stored behind it, and that cannot be decoded without what
    came before. So the first frame takes its number from the second.
    """
    numbered = _sort_numbers(_decode(stream, _counted(packets, start, count)), start)
    first, second = next(numbered, None), next(numbered, None)
    if first is None:
        return
    yield (count if second is None else second[0]) - 1, first[1]
    if second is not None:
        yield second
        yield from numbered


def _sort_numbers(frames: Iterator[av.VideoFrame], start: int) -> Iterator[Numbered]:
    """B-frames shuffle the packets' numbers a little; sorted again, they count the frames as shown."""
    waiting: deque[av.VideoFrame] = deque()
    numbers: list[int] = []
    last = start - 1
    for frame in frames:
        waiting.append(frame)
        heapq.heappush(numbers, frame.pts or 0)
        while waiting and (numbers[0] <= last + 1 or len(waiting) > MAX_REORDERING):
            last = heapq.heappop(numbers)
            yield last, waiting.popleft()
    yield from zip(sorted(numbers), waiting, strict=True)


def _times(stamps: list[int | None], stream: VideoStream) -> np.ndarray:
    times = np.sort(np.array(stamps, dtype=float)) * float(stream.time_base or 0)
    if np.isfinite(times).all() and (np.diff(times) > 0).all():
        return times
    return np.arange(len(stamps)) / float(stream.guessed_rate or stream.average_rate or 25)
