"""Decoded frames as upright arrays of ordinary brightness."""

from math import atan2, degrees

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from napari_gops.io.clips.hdr import HDR_CURVES, standard_range
from napari_gops.io.clips.pixels import Orientation, deinterlaced, resized
from napari_gops.motion.frames import Size

RGB, GREY, DEEP_GREY = "rgb24", "gray", "gray16le"
DEEP_RGB = "rgb48le"
# Colour matrices in ITU-T H.273: those that FFmpeg's scaler takes, and some that it refuses.
_MATRICES, _RESERVED, _BT709, _BT2020 = (0, 1, 2, 4, 5, 6, 7, 9), 3, 1, 9
_WIDE_MATRICES = range(10, 16)
_WITH_LUMA = "yuv420p", "yuv422p", "yuv444p"  # their first plane is the 8-bit grey picture
_BLACK, _WHITE = 16, 235  # in video of limited range


class Painter:
    """It keeps FFmpeg's scalers, so it serves one thread."""

    def __init__(self, layout: str, orientation: Orientation) -> None:
        self._layout, self.orientation = layout, orientation
        self._scaler, self._converter = VideoReformatter(), VideoReformatter()

    @classmethod
    def for_clip(cls, first: av.VideoFrame) -> "Painter":
        deep_grey = first.format.name.startswith("gray") and first.format.components[0].bits > 8
        return cls(DEEP_GREY if deep_grey else RGB, Orientation.from_matrix(*_display_matrix(first)))

    @property
    def is_deep_grey(self) -> bool:
        return self._layout == DEEP_GREY

    def twin(self, grey: bool) -> "Painter":
        return Painter(GREY if grey else self._layout, self.orientation)

    def paint(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        width, height = size[::-1] if self.orientation.transposed else size
        if frame.colorspace not in _MATRICES:
            frame.colorspace = _BT2020 if frame.colorspace in _WIDE_MATRICES else _BT709
        is_hdr = frame.color_trc in HDR_CURVES and not self.is_deep_grey
        decoded, interlaced, layout = frame, frame.interlaced_frame, DEEP_RGB if is_hdr else self._layout
        is_whole = (width, height) == (frame.width, frame.height)
        if layout == GREY and is_whole and frame.format.name in _WITH_LUMA and frame.planes[0].line_size > 0:
            return self.orientation.apply(deinterlaced(_luma(frame)) if interlaced else _luma(frame))
        if frame.format.is_planar and not interlaced:  # shrinking before converting takes half the time
            kept = GREY if layout == GREY else None
            frame = self._scaler.reformat(frame, width, height, kept, interpolation="AREA", threads=1)
        frame = self._converter.reformat(frame, format=layout, threads=1)
        image: np.ndarray = (
            frame.to_ndarray().copy() if frame is decoded else frame.to_ndarray()
        )  # the cache keeps its own
        image = resized(deinterlaced(image) if interlaced else image, (width, height))
        if is_hdr:
            image = standard_range(image, decoded.color_trc, decoded.color_primaries)
            if self._layout == GREY:
                image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        return self.orientation.apply(image)


def _luma(frame: av.VideoFrame) -> np.ndarray:
    """What FFmpeg's scaler gives for grey, in a third of the time."""
    plane = frame.planes[0]
    luma = np.asarray(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
    if frame.color_range == ColorRange.JPEG:
        return luma.copy()
    gain = 255 / (_WHITE - _BLACK)
    return cv2.addWeighted(luma, gain, luma, 0, -_BLACK * gain)


def picture_faults(frame: av.VideoFrame) -> list[str]:
    """What the file asks for that painting does not do."""
    faults = []
    if frame.colorspace not in (*_MATRICES, _RESERVED):
        faults.append(f"has a rare colour matrix (number {frame.colorspace}), so its hues may be wrong.")
    a, b, _, _ = _display_matrix(frame)
    if 1 < (angle := degrees(atan2(b, a)) % 90) < 89:
        faults.append(
            f"is to be shown {min(angle, 90 - angle):.0f}° askew. It is turned only by right angles."
        )
    return faults


def _display_matrix(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1, 0, 0, 1
    a, b, _, c, d, *_ = np.frombuffer(matrix, np.int32).tolist()
    return a, b, c, d
