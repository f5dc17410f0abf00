"""Objects cut out of the clip at full size: as mattes, as RGBA frames, or as a video with alpha."""

from collections.abc import Collection
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from napari_gops.io.atomic import atomic_path
from napari_gops.io.exports.masks import write_frame_images
from napari_gops.io.exports.overlay import TICKS, USUAL_RATE, play_times
from napari_gops.io.exports.signature import SOFTWARE
from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames
from napari_gops.motion.masks.matte import soft_matte
from napari_gops.progress import Progress


class Cutouts:
    """Of these motions or, with None, of every object."""

    def __init__(self, frames: Frames, masks: LazyStack, motions: Collection[int] | None) -> None:
        self._frames, self._masks, self._motions = frames, masks, motions

    def write_mattes(self, folder: Path, progress: Progress) -> None:
        write_frame_images(folder, self._frames, lambda index: self._rgba(index)[..., 3], progress)

    def write_frames(self, folder: Path, progress: Progress) -> None:
        def bgra(index: int) -> np.ndarray:
            return cv2.cvtColor(self._rgba(index), cv2.COLOR_RGBA2BGRA)

        write_frame_images(folder, self._frames, bgra, progress)

    def write_video(self, path: Path, progress: Progress) -> None:
        """ProRes 4444, the format with alpha that video editors read."""
        frames = self._frames
        times = play_times(frames.times, range(len(frames)))
        rate = Fraction((len(times) - 1) / times[-1] if len(times) > 1 else USUAL_RATE).limit_denominator(
            1001
        )
        with atomic_path(path) as draft, av.open(str(draft), "w", format="mov") as container:
            container.metadata["comment"] = SOFTWARE
            stream = container.add_stream("prores_ks", rate, options={"profile": "4444", "qscale": "4"})
            assert isinstance(stream, av.VideoStream)
            (stream.width, stream.height), stream.pix_fmt = frames.size, "yuva444p10le"
            codec, tick = stream.codec_context, -1
            codec.time_base, codec.colorspace = Fraction(1, TICKS), Colorspace.ITU709
            codec.sample_aspect_ratio = Fraction(getattr(frames, "pixel_aspect", 1)).limit_denominator(1000)
            for index, time in enumerate(times):
                progress.report("Writing the video", index, len(times))
                frame = av.VideoFrame.from_ndarray(self._rgba(index), "rgba").reformat(
                    format=stream.pix_fmt, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
                )
                frame.pts = tick = max(tick + 1, round(time * TICKS))
                frame.time_base = codec.time_base
                container.mux(stream.encode(frame))
            container.mux(stream.encode())

    def _rgba(self, index: int) -> np.ndarray:
        """The alpha is straight: the colours are not multiplied by it."""
        labels, picture = self._masks[index], self._frames.colour(index, self._frames.size)
        mask = labels > 0 if self._motions is None else np.isin(labels, list(self._motions))
        return np.dstack([picture, soft_matte(picture, mask)])
