"""Frame-exact decoding of a video file, from any frame.

Each packet carries its frame's number from the index through the decoder. A seek lands only near its target,
so it is checked against the key packets that the index saw.
"""

import heapq
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from math import inf

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from napari_gops.io.clips.packet_index import PacketIndex, Signature, demux, open_stream, signature_of
from napari_gops.threads import usable_cores

MAX_REORDERING = 17  # encoders put at most 16 B-frames in a row
MAX_THREADS = 16  # FFmpeg gains nothing from more

Numbered = tuple[int, av.VideoFrame]


def decode_from(index: PacketIndex, number: int) -> Generator[Numbered, None, None]:
    """Frames and their numbers, from a key frame up to `number`, or else from the first that decodes."""
    place, step = index.key_before(number), 1
    while True:
        with open_stream(index.path) as (container, stream), closing(demux(container, stream)) as packets:
            stream.thread_type = "AUTO"
            stream.thread_count = _decoder_threads()
            if place <= 0:
                yield from _numbered(stream, _counted(packets, index, 0, 0), 0, index.n_frames)
                return
            # The first packet can tell the decoder what no later one does, such as an old encoder's quirks.
            deque(_decode(stream, islice(packets, 1)), maxlen=0)
            stream.codec_context.flush_buffers()
            key = index.keys[place]
            if (first := _seek(container, stream, packets, index, place)) is not None:
                counted = _counted(chain([first], packets), index, key.number, key.place)
                if stream.codec_context.codec.reorder:
                    frames = _numbered(stream, counted, key.number, index.n_frames)
                else:  # a gap after the key frame is then damage, which must stay in view
                    frames = _sort_numbers(_decode(stream, counted), key.number)
                head = next(frames, None)
                if head is not None and head[0] <= number:
                    yield head
                    yield from frames
                    return
        place, step = place - step, step * 2


def _decoder_threads() -> int:
    """FFmpeg's own rule, but it would count cores that belong to a batch's other workers."""
    cores = usable_cores()
    return 1 if cores == 1 else min(cores + 1, MAX_THREADS)


def _seek(
    container: InputContainer,
    stream: VideoStream,
    packets: Iterator[av.Packet],
    index: PacketIndex,
    place: int,
) -> av.Packet | None:
    """Read up to a key packet. None if the seek fails or overshoots, or another could be taken for it."""

    def telling(signature: Signature) -> Signature:
        """Some containers' stamps change with a seek, so they count only where positions are shared."""
        is_shared = signature.position is not None and index.shares_positions
        return signature if is_shared else signature._replace(stamp=None)

    wanted = telling(index.keys[place].signature)
    alike = (key for key in index.keys if key.signature.checksum == wanted.checksum)
    if wanted.position is None and sum(telling(key.signature) == wanted for key in alike) > 1:
        return None
    try:
        container.seek(index.keys[place].timestamp, stream=stream)
    except av.FFmpegError:
        return None
    later = {key.signature[:2] for key in index.keys[place + 1 :]}
    for packet in packets:
        if telling(signature := signature_of(packet)) == wanted:
            return packet
        if signature[:2] in later and (signature.position or 0) > (wanted.position or inf):
            break
    return None


def _counted(
    packets: Iterable[av.Packet], index: PacketIndex, number: int, start: int
) -> Iterator[av.Packet]:
    """Put each packet's number in its `pts`, which the decoder hands on to its frame."""
    for place, packet in enumerate(packets, start):
        is_frame = place not in index.frameless
        if is_frame and number >= index.n_frames:
            return
        packet.pts = packet.dts = number
        number += is_frame
        yield packet


def _decode(stream: VideoStream, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
    """Frames in the order shown. Damaged ones are left out."""
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):
            yield from stream.codec_context.decode(packet)


def _numbered(
    stream: VideoStream, packets: Iterable[av.Packet], start: int, count: int
) -> Iterator[Numbered]:
    """Decode counted packets, of which the first is number `start` of `count`.

    A key frame can be shown after frames that are stored behind it, and that cannot be decoded without what
    came before. So the first frame takes its number from the second.
    """
    numbered = _sort_numbers(_decode(stream, packets), start)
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
