"""Which frame is worth marking next."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from napari_gops.detection.trained.finder import FAINT, SURE, Finder
from napari_gops.motion.frames import Frames
from napari_gops.progress import Progress

N_CANDIDATES = 24  # frames; looking at them takes about a second
UNSURE_AS_A_RULE = 0.05  # added to each frame's doubt, so that among sure frames the farthest is chosen


def most_telling_frame(
    frames: Frames, marked: Sequence[int], finder: Finder | None, progress: Progress
) -> int:
    """The farthest from those that are marked, weighed by the share of its objects that are in doubt."""
    every = np.arange(len(frames))
    # A frame near an end has less of the clip round it to stand for.
    novelty = np.minimum(every + 1, len(frames) - every) * 3.0
    for frame in marked:
        novelty = np.minimum(novelty, np.abs(every - frame))
    if finder is None:
        return int(novelty.argmax())
    worth = novelty * 0
    with closing(frames.samples(range(len(frames)), N_CANDIDATES, finder.backdrop.size)) as samples:
        for done, (frame, picture) in enumerate(samples):
            progress.report("Choosing a frame", done, N_CANDIDATES)
            heights = finder.find(frame, picture, FAINT).score
            doubt = np.count_nonzero(heights < SURE) / (len(heights) + 1)
            worth[frame] = (doubt + UNSURE_AS_A_RULE) * np.sqrt(novelty[frame])
    return int((worth if worth.any() else novelty).argmax())
