"""The clip with its masks and tracks drawn in, as an MP4 file that browsers play."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from napari_gops.analysis.calibration import USUAL_RATE
from napari_gops.io.atomic import atomic_path
from napari_gops.io.colours import label_rgb
from napari_gops.io.exports.signature import SOFTWARE
from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames, Size, fit_within
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress

LONG_SIDE = 1920  # every browser and phone decodes this much
TICKS = 90_000  # a second, as in MPEG; fine enough to keep a variable rate
PLAYABLE_RATES = (1, 240)
TINT = 0.4
TAIL = 6  # frames
SUBPIXEL_BITS = 4


def write_overlay(
    path: Path,
    frames: Frames,
    tracks: Trajectories,
    labels: np.ndarray,
    masks: LazyStack,
    progress: Progress,
) -> None:
    """It covers the frames that were tracked."""
    shown = range(int(tracks.frames.min()), min(int(tracks.frames.max()) + 1, len(frames)))
    times, size = play_times(frames.times, shown), _play_size(frames)
    scale = np.divide(size, frames.size)

    def pictures() -> Iterator[np.ndarray]:
        for index in shown:
            progress.report("Writing the video", index - shown.start, len(shown))
            picture = _tinted(frames.colour(index, size), masks[index])
            members, positions = tracks.between(max(index - TAIL, 0), index + 1)
            _draw_tracks(picture, (positions + 0.5) * scale - 0.5, labels[members])
            yield picture

    with atomic_path(path) as draft:
        _encode(draft, pictures(), times, size)


def _encode(path: Path, pictures: Iterator[np.ndarray], times: np.ndarray, size: Size) -> None:
    rate = (len(times) - 1) / times[-1] if len(times) > 1 else USUAL_RATE
    # faststart puts the index first, so that playing can begin before the download ends.
    with av.open(str(path), "w", format="mp4", options={"movflags": "faststart"}) as container:
        container.metadata["comment"] = SOFTWARE
        stream = container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), options={"crf": "20", "preset": "veryfast"}
        )
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        codec = stream.codec_context
        codec.time_base = Fraction(1, TICKS)
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        tick = -1
        for picture, time in zip(pictures, times, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            frame.pts = tick = max(tick + 1, round(time * TICKS))
            frame.time_base = codec.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def play_times(times: np.ndarray | None, shown: range) -> np.ndarray:
    if times is not None and len(shown) > 1:
        own = np.asarray(times[shown.start : shown.stop]) - times[shown.start]
        if PLAYABLE_RATES[0] * own[-1] <= len(shown) - 1 <= PLAYABLE_RATES[1] * own[-1]:
            return own
    return np.arange(len(shown)) / USUAL_RATE


def _play_size(frames: Frames) -> Size:
    """With square pixels, and the even sides that 4:2:0 colour needs."""
    width, height = frames.size
    width, height = fit_within((round(width * getattr(frames, "pixel_aspect", 1)), height), LONG_SIDE)
    return width + width % 2, height + height % 2


def _tinted(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    mask = cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    picture, inside = picture.copy(), mask > 0
    picture[inside] = (1 - TINT) * picture[inside] + TINT * label_rgb(mask[inside])
    return picture


def _draw_tracks(picture: np.ndarray, positions: np.ndarray, labels: np.ndarray) -> None:
    """A dot for each track that is seen in the last of these frames, with a tail if it is on a body."""
    seen = ~np.isnan(positions[:, -1, 0])
    positions, labels = positions[seen], labels[seen]
    for frame in reversed(range(positions.shape[1] - 1)):
        unseen = np.isnan(positions[:, frame, 0])
        positions[unseen, frame] = positions[unseen, frame + 1]
    fixed = (positions.clip(-LONG_SIDE, 2 * LONG_SIDE) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    dot = max(2, round(max(picture.shape) / 400))
    for label in np.unique(labels):
        lines, colour = fixed[labels == label], label_rgb(label).tolist()
        if label > BACKGROUND:
            cv2.polylines(picture, list(lines), False, colour, 1, cv2.LINE_AA, SUBPIXEL_BITS)
        dots = list(lines[:, -1:].repeat(2, axis=1))
        cv2.polylines(picture, dots, False, colour, dot, cv2.LINE_AA, SUBPIXEL_BITS)
