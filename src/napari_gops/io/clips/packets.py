"""Which packets begin a frame that is shown, read from their headers without decoding.

A packet may hold only the second field of a frame, a reference picture that is never shown, a placeholder, or
no picture at all. One that cannot be understood counts as a frame, which decoding then reports as damaged.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, auto

import av

_START_CODE = re.compile(b"\0\0\1")
_HEADER_BYTES = 32  # enough for the start of a slice or of a plane
_PARAMETER_BYTES = 512  # and for a sequence's parameters, scaling lists included


class Role(Enum):
    FRAME = auto()
    PLACEHOLDER = auto()
    """It stands for a frame that came in an earlier packet, so decoding cannot start from it."""
    NO_FRAME = auto()


def role_reader(codec: str, extradata: bytes) -> Callable[[av.Packet], Role]:
    """A function to give each of a stream's packets to, in the order stored."""
    kinds = {"h264": _H264, "hevc": _Hevc, "mpeg4": _Mpeg4, "vp8": _Vp8, "vp9": _Vp9}
    syntax = kinds.get(codec, _Syntax)(extradata)

    def role(packet: av.Packet) -> Role:
        try:
            return syntax.role(memoryview(packet))
        except IndexError:
            return Role.FRAME

    return role


class _Bits:
    def __init__(self, data: bytes | memoryview) -> None:
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def take(self, count: int = 1) -> int:
        if count > self._left:
            raise IndexError("The header ends early.")
        self._left -= count
        return self._value >> self._left & ((1 << count) - 1)

    def golomb(self) -> int:
        zeros = 0
        while not self.take():
            zeros += 1
        return (1 << zeros) - 1 + self.take(zeros)


class _Syntax:
    """In most codecs each packet is a frame."""

    def __init__(self, extradata: bytes) -> None:
        self._extradata = extradata

    def role(self, data: memoryview) -> Role:
        return Role.FRAME


class _Vp8(_Syntax):
    """RFC 6386, section 9.1."""

    def role(self, data: memoryview) -> Role:
        is_intact = data[0] & 1 or data[3:6] == b"\x9d\x01\x2a"
        return Role.NO_FRAME if is_intact and not data[0] & 0x10 else Role.FRAME


class _Vp9(_Syntax):
    """The VP9 specification, section 6.2. A superframe (annex B) ends in a frame that is shown."""

    def role(self, data: memoryview) -> Role:
        index_length = 2 + ((data[-1] >> 3 & 3) + 1) * ((data[-1] & 7) + 1)
        bits = _Bits(data[:2])
        if (data[-1] >> 5 == 0b110 and data[-index_length] == data[-1]) or bits.take(2) != 0b10:
            return Role.FRAME
        bits.take(bits.take(2) == 0b11)  # the last profile has a reserved bit
        shows_an_earlier_frame = bits.take()
        return Role.FRAME if shows_an_earlier_frame or bits.take(2) & 1 else Role.NO_FRAME


class _Mpeg4(_Syntax):
    """ISO/IEC 14496-2, section 6.2.

    A plane that is not coded marks a dropped frame. DivX and Xvid pack a B-frame into the packet before its
    own, and then use such a plane to hold its place.
    """

    PLANE, LAYERS = 0xB6, range(0x20, 0x30)

    def __init__(self, extradata: bytes) -> None:
        self._time_bits: int | None = None
        self._is_one_ahead = False
        with suppress(IndexError):
            self._planes(memoryview(extradata))

    def role(self, data: memoryview) -> Role:
        planes = self._planes(data)
        if not planes:  # headers alone, or the one byte that Xvid writes while it waits for a B-frame
            return Role.NO_FRAME if len(data) == 1 or data[:3] == b"\0\0\1" else Role.FRAME
        if self._is_coded(_Bits(planes[0])):
            self._is_one_ahead |= len(planes) > 1
            return Role.FRAME
        was_ahead, self._is_one_ahead = self._is_one_ahead, False
        return Role.PLACEHOLDER if was_ahead else Role.NO_FRAME

    def _planes(self, data: memoryview) -> list[memoryview]:
        headers = [data[code.end() : code.end() + _HEADER_BYTES] for code in _START_CODE.finditer(data)]
        for header in headers:
            if header[0] in self.LAYERS:
                self._read_layer(_Bits(header[1:]))
        return [header[1:] for header in headers if header[0] == self.PLANE]

    def _read_layer(self, bits: _Bits) -> None:
        bits.take(9)  # random access, object type
        bits.take(7 * bits.take())  # version and priority
        bits.take(16 * (bits.take(4) == 0xF))  # aspect ratio
        if bits.take():  # control parameters, perhaps with those of the buffer
            bits.take(79 * (bits.take(4) & 1))
        bits.take(3)  # shape, marker
        self._time_bits = max(1, (bits.take(16) - 1).bit_length())

    def _is_coded(self, bits: _Bits) -> bool:
        if self._time_bits is None:
            return True
        bits.take(2)  # type
        while bits.take():  # whole seconds
            pass
        bits.take(1 + self._time_bits)
        return bits.take(2) != 0b10  # a marker, then the flag


class _Hevc(_Syntax):
    """ITU-T H.265, section 7.3.1.2."""

    NO_PICTURE = range(32, 41)

    def role(self, data: memoryview) -> Role:
        size = (self._extradata[21] & 3) + 1 if self._extradata[:1] == b"\1" else 0
        is_picture = (unit[0] >> 1 not in self.NO_PICTURE for unit in _units(data, size))
        return Role.FRAME if any(is_picture) else Role.NO_FRAME


class _H264(_Syntax):
    """ITU-T H.264, sections 7.3.2.1.1 and 7.3.3. Camcorders code each field as a picture of its own."""

    SLICES, SEQUENCE, NO_PICTURE = (1, 2, 5), 7, range(6, 16)
    HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)

    def __init__(self, extradata: bytes) -> None:
        self._may_have_fields, self._plane_bits, self._number_bits = False, 0, 0
        self._lone_field: tuple[int, int] | None = None
        """The frame number and the parity of a field that waits for its partner."""
        self._length_size = (extradata[4] & 3) + 1 if extradata[:1] == b"\1" and len(extradata) > 8 else 0
        with suppress(IndexError):
            if self._length_size:
                self._read_sequence(memoryview(extradata)[8:])
            else:
                self.role(memoryview(extradata))

    def role(self, data: memoryview) -> Role:
        role = Role.NO_FRAME
        for unit in _units(data, self._length_size):
            kind = unit[0] & 0x1F
            if kind == self.SEQUENCE:
                self._read_sequence(unit)
            elif not self._may_have_fields and kind not in self.NO_PICTURE:
                return Role.FRAME
            elif not kind or (kind in self.SLICES and self._begins_frame(_payload(unit, _HEADER_BYTES))):
                role = Role.FRAME
        return role

    def _begins_frame(self, bits: _Bits) -> bool:
        if bits.golomb():  # its first macroblock: this is not a picture's first slice
            return False
        bits.golomb(), bits.golomb(), bits.take(self._plane_bits)  # type, parameter set, colour plane
        number, is_field = bits.take(self._number_bits), bits.take()
        waiting, self._lone_field = self._lone_field, None
        if is_field:
            is_bottom = bits.take()
            if waiting == (number, 1 - is_bottom):
                return False
            self._lone_field = number, is_bottom
        return True

    def _read_sequence(self, unit: memoryview) -> None:
        bits = _payload(unit, _PARAMETER_BYTES)
        profile, _, _ = bits.take(8), bits.take(16), bits.golomb()
        if profile in self.HIGH_PROFILES:
            is_444 = bits.golomb() == 3
            self._plane_bits = 2 * bits.take(is_444)
            bits.golomb(), bits.golomb(), bits.take()  # bit depths, bypass
            for number in range((12 if is_444 else 8) * bits.take()):
                _skip_scaling_list(bits, (16 if number < 6 else 64) * bits.take())
        self._number_bits = bits.golomb() + 4
        if (order := bits.golomb()) == 0:  # how the order of pictures is coded
            bits.golomb()
        elif order == 1:
            bits.take(), bits.golomb(), bits.golomb()
            for _ in range(bits.golomb()):
                bits.golomb()
        bits.golomb(), bits.take(), bits.golomb(), bits.golomb()  # references, gaps, width, height
        self._may_have_fields = not bits.take()


def _skip_scaling_list(bits: _Bits, length: int) -> None:
    scale = 8
    for _ in range(length):
        code = bits.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -(code // 2))) % 256
        if not scale:
            return


def _units(data: memoryview, length_size: int) -> Iterator[memoryview]:
    """From the start of each network unit. MP4 and Matroska put its length first, and others a start code."""
    if not length_size:
        if not _START_CODE.search(data):
            raise IndexError("The packet has no start code.")
        yield from (data[code.end() :] for code in _START_CODE.finditer(data))
        return
    start = 0
    while start < len(data):
        yield data[start + length_size :]
        start += length_size + int.from_bytes(data[start : start + length_size])


def _payload(unit: memoryview, length: int) -> _Bits:
    """Without the bytes that keep it from looking like a start code."""
    return _Bits(bytes(unit[1:length]).replace(b"\0\0\3", b"\0\0"))
