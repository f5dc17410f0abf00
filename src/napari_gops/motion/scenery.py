"""A picture of a recording's scene, to draw on or to compare with another's."""

from contextlib import closing

import numpy as np

from napari_gops.motion.frames import Frames, fit_within
from napari_gops.progress import Progress

N_SAMPLES = 15  # an animal that is elsewhere in eight of them leaves no trace


def scene_picture(frames: Frames, span: range, long_side: int, progress: Progress) -> np.ndarray:
    """(H, W, 3) the median of frames across the span, shrunk to at most `long_side`."""
    return np.median(scene_samples(frames, span, long_side, progress), axis=0).astype(np.uint8)


def scene_samples(frames: Frames, span: range, long_side: int, progress: Progress) -> list[np.ndarray]:
    """Those frames, in RGB."""
    pictures: list[np.ndarray] = []
    with closing(frames.samples(span, N_SAMPLES, fit_within(frames.size, long_side))) as samples:
        for _, picture in samples:
            progress.report("Looking at the scene", len(pictures), N_SAMPLES)
            pictures.append(picture)
    return pictures
