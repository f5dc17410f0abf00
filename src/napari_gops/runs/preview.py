"""A few seconds of a clip, segmented as a run on all of it would."""

from typing import Any

import numpy as np

from napari_gops.io.clips.frames import Clip, as_frames
from napari_gops.io.saved.detector_file import TrainedDetector
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress
from napari_gops.runs.motion import segment_clip
from napari_gops.runs.result import MotionResult

SECONDS = 3
LENGTHS = 30, 100  # frames: enough to see what moves in a time-lapse, and few enough to be quick


def preview(
    video: Any,
    settings: MotionSettings,
    frame: int,
    progress: Progress,
    detector: TrainedDetector | None = None,
) -> MotionResult:
    """The result for those of the chosen frames that lie round `frame`, with the fast outlines.

    The empty scene comes from all the chosen frames, since an animal may not leave its place in a few.
    """
    frames = as_frames(video)
    chosen, length = settings.tracker.frames_of(len(frames)), _length(frames)
    start = max(chosen.start, min(frame - length // 2, chosen.stop - length))
    ends = {"first_frame": start, "last_frame": min(start + length, chosen.stop) - 1}
    settings = settings.model_copy(
        update={"tracker": settings.tracker.model_copy(update=ends), "outlines": "fast"}
    )
    return segment_clip(frames, settings, None, progress, wider=chosen, detector=detector)


def _length(frames: Clip) -> int:
    if frames.times is None:
        return LENGTHS[1]
    return int(np.clip(np.searchsorted(frames.times, frames.times[0] + SECONDS), *LENGTHS))
