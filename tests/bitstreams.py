"""Video that the encoders in PyAV cannot write, put together from the standards' own syntax."""

from fractions import Fraction

import av
import numpy as np


def golomb(value):
    return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)


def _unit(header, bits):
    bits += "1" + "0" * (-(len(bits) + 1) % 8)
    data, escaped = int(bits, 2).to_bytes(len(bits) // 8), bytearray()
    for byte in data:
        escaped += bytes([3] * (escaped[-2:] == b"\0\0" and byte < 4) + [byte])
    return b"\0\0\0\1" + bytes([header]) + escaped


def h264_fields(frames, key_every=12):
    """Uncompressed H.264 with a picture for each field, as a list of (bytes, is key). It states no rate."""
    height, width = frames[0].shape[:2]
    columns, rows = width // 16, height // 32
    main_profile = f"{77:08b}{0:08b}{30:08b}"
    sequence = (
        main_profile + "".join(map(golomb, (0, 4, 2, 2))) + "0" + golomb(columns - 1) + golomb(rows - 1)
    )
    parameters = _unit(0x67, sequence + "00100") + _unit(0x68, "1100111" + "000" + "111" + "100")
    pictures = []
    for index, frame in enumerate(frames):
        for bottom in (0, 1):
            is_key = index % key_every == 0 and not bottom
            bits = golomb(0) + golomb(7) + golomb(0) + f"{index % key_every:08b}1{bottom}"
            bits += (golomb(index % 7) + "00" if is_key else "0") + golomb(0) + golomb(1)
            for block in (
                frame[bottom::2, :, 1].reshape(rows, 16, columns, 16).swapaxes(1, 2).reshape(-1, 256)
            ):
                bits += golomb(25)  # raw samples follow
                bits += (
                    "0" * (-len(bits) % 8) + f"{int.from_bytes(block.tobytes() + bytes([128] * 128)):03072b}"
                )
            pictures.append((parameters * is_key + _unit(0x65 if is_key else 0x61, bits), is_key))
    return pictures


def packets_of(path):
    with av.open(str(path)) as container:
        return [(bytes(packet), packet.is_keyframe) for packet in container.demux() if packet.size]


def mux(path, like, packets, rate=25, ticks=None):
    """These (bytes, is key) as a stream like that in the file `like`, one tick apart unless given."""
    with av.open(str(like)) as source, av.open(str(path), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0], opaque=True)
        stream.time_base = 1 / Fraction(rate)
        for (data, is_key), tick in zip(packets, ticks or range(len(packets)), strict=True):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / Fraction(rate), is_key
            packet.pts = packet.dts = tick
            container.mux(packet)
    return path


def uncoded_plane(kind=1):
    """An MPEG-4 plane without a picture, in a stream of 25 ticks a second."""
    return b"\0\0\1\xb6" + int(f"{kind:02b}01{0:05b}10" + "01111", 2).to_bytes(2)


def packed(packets):
    """MPEG-4 as Xvid stores it: each first B-frame joins the packet before, and a placeholder follows."""
    kinds = [data[data.index(b"\0\0\1\xb6") + 4] >> 6 for data, _ in packets]
    result = []
    for group in np.split(np.arange(len(packets)), np.flatnonzero(np.not_equal(kinds, 2))[1:]):
        (data, is_key), *b_frames = (packets[place] for place in group)
        data = data.replace(b"\0\0\1\xb3", b"\0\0\1\xb2DivX503b1393p\0\0\1\xb3")
        if b_frames:
            result += [
                (data + b_frames[0][0], is_key),
                *b_frames[1:],
                (uncoded_plane(kinds[group[0]]), is_key),
            ]
        else:
            result.append((data, is_key))
    return result
