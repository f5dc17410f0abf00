"""One pass over a video's packets, without decoding, which counts and times its frames.

Headers miscount frames, and timestamps can be missing or out of order, so neither numbers a frame.
"""

import zlib
from array import array
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream
from PIL import Image

from napari_gops.io.clips.limits import check_frame_size, check_length
from napari_gops.io.clips.packets import Role, role_reader
from napari_gops.io.clips.timing import Stamps, frame_times, without_slips

MISSING_SECONDS = 0.5  # a header's duration may be this much too long in a whole file
CHECKED_BYTES = 1024  # these hold a frame's headers, and with them any time code
_OPTIONS = {
    "protocol_whitelist": "file",  # keeps a playlist from reaching the network
    "min_delay": "1",  # FFmpeg would take a GIF's hundredth of a second for a tenth, as browsers do
}


class Signature(NamedTuple):
    """What a packet is known by after a seek."""

    position: int | None
    size: int
    stamp: int | None
    checksum: int
    """Of its first bytes. In an MPEG program stream many packets have no position, and no sure stamp."""


class Key(NamedTuple):
    """A packet from which decoding can start."""

    number: int
    """That of the first frame from here on."""
    place: int
    """How many of the stream's packets come before it."""
    timestamp: int
    signature: Signature


@dataclass(frozen=True)
class PacketIndex:
    path: Path
    keys: list[Key]
    frameless: frozenset[int]
    """The places of the packets that begin no frame that is shown."""
    shares_positions: bool
    """Whether packets lie several to a block, as in WMV, and give the block's position as theirs."""
    n_frames: int
    times: np.ndarray | None
    """In seconds, for each frame."""
    time_fault: str
    pixel_aspect: float
    cut_short: bool

    def key_before(self, number: int) -> int:
        """The place in `keys` of the last one up to this frame, or -1."""
        return bisect_right(self.keys, number, key=lambda key: key.number) - 1


def index_packets(path: Path) -> PacketIndex:
    with open_stream(path) as (container, stream):
        check_frame_size(stream.width, stream.height)
        keys, frameless = list[Key](), set[int]()
        shown, decoded = array("d"), array("d")
        end, torn, last_is_torn, position, shared = 0.0, False, False, None, False
        last_placed = 0
        role_of = role_reader(
            stream.codec_context.codec.canonical_name, stream.codec_context.extradata or b""
        )
        for packet in demux(container):
            stamp = packet.dts if packet.pts is None else packet.pts
            end = max(end, ((stamp or 0) + (packet.duration or 0)) * float(packet.time_base))
            torn = packet.is_corrupt
            if packet.stream_index != stream.index:
                continue
            role, place = role_of(packet), len(shown) + len(frameless)
            shared, position = shared or (position is not None and packet.pos == position), packet.pos
            if packet.is_keyframe and role is Role.FRAME:
                keys.append(Key(len(shown), place, packet.dts or stamp or 0, signature_of(packet)))
            # A clip that was trimmed by stream copy keeps frames that are only there to be decoded from.
            if role is Role.NO_FRAME or packet.is_discard:
                frameless.add(place)
            else:
                last_placed = last_placed if packet.pos is None else len(shown)
                shown.append(np.nan if packet.pts is None else packet.pts)
                decoded.append(np.nan if packet.dts is None else packet.dts)
                check_length(len(shown))
            last_is_torn = torn and place not in frameless
        if last_is_torn:
            del shown[-1], decoded[-1]
        entries, promised = stream.index_entries, (container.duration or 0) / av.time_base
        cut_short = (
            torn
            or promised > end + MISSING_SECONDS
            or (len(entries) > 0 and entries[len(entries) - 1].pos >= path.stat().st_size)
        )
        aspect = float(stream.sample_aspect_ratio or 1)
        times, fault = _times(np.array([shown, decoded]), keys, last_placed, container, stream)
        return PacketIndex(
            path, keys, frozenset(frameless), shared, len(shown), times, fault, aspect, cut_short
        )


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    if path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty. Copy or download it again.")
    unreadable = f"{path.name} is not a video, or is damaged or incomplete. Check that it plays elsewhere."
    try:
        container = av.open(str(path), metadata_errors="ignore", options=_OPTIONS)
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


def demux(container: InputContainer, *streams: VideoStream) -> Generator[av.Packet, None, None]:
    """Packets up to the end of the file, or to where it can no longer be read."""
    with suppress(av.FFmpegError, IndexError):  # the latter for a stream that appears part-way
        yield from (packet for packet in container.demux(*streams) if packet.size)


def signature_of(packet: av.Packet) -> Signature:
    return Signature(packet.pos, packet.size, packet.dts, zlib.crc32(memoryview(packet)[:CHECKED_BYTES]))


def _times(
    stamps: np.ndarray,
    keys: list[Key],
    last_placed: int,
    container: InputContainer,
    stream: VideoStream,
) -> tuple[np.ndarray | None, str]:
    """FFmpeg makes up a rate, and stamps to match, for a bare stream or a GIF that states none."""
    shown, decoded = stamps
    # At a loss, FFmpeg guesses a frame for each tick.
    is_a_guess = (stream.guessed_rate or 0) * (stream.time_base or 0) == 1
    rates = [stream.average_rate] if is_a_guess else [stream.guessed_rate, stream.average_rate]
    is_bare = Flags.no_timestamps in Flags(container.format.flags)
    if is_bare or (container.format.name == "gif" and not _gif_has_delay(container.name)):
        rates = [stream.codec_context.framerate]
        if not rates[0]:
            shown[:] = decoded[:] = np.nan
    stamped = Stamps(shown, decoded, stream.time_base or Fraction(0), [key.number for key in keys])
    stated = [rate for rate in rates if rate]
    if container.format.name == "mpeg" and stated:
        stamped = without_slips(stamped, last_placed, stated[0])
    return frame_times(stamped, stated)


def _gif_has_delay(path: str) -> bool:
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
        return bool(image.info.get("duration"))
    return True
