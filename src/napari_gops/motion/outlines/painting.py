"""Carry what a person painted in one frame into the frames nearby."""

from collections.abc import Callable, Iterator

import numpy as np

from napari_gops.motion.frames import Frames
from napari_gops.motion.masks.refinement import RefinementParameters
from napari_gops.motion.outlines.flow import CloseUpFlow

REACH = 10  # frames each way; by then flow has drifted as far as the mask was wrong
CERTAINTY = 3  # log odds of the carried stroke; colour and edges may still trim it
TRIMMING = RefinementParameters(colour_weight=0.2, local_weight=0.2, n_rounds=1)


def carry_strokes(
    frames: Frames, mask_at: Callable[[int], np.ndarray], way: range, painted: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Each frame of `way` after its first, where the mask became `painted`, and the mended mask there.

    Only the strokes are carried. Away from them each frame keeps the mask that it had.
    """
    before, old, new = frames.colour(way.start, frames.size), mask_at(way.start), painted
    stroked = old ^ new
    for index in way[1:]:
        if not stroked.any():
            return
        picture, flow_of = frames.colour(index, frames.size), old | new | stroked
        flow, old = CloseUpFlow(before, picture, flow_of), mask_at(index)
        if new.any():
            stroked = flow.close_up.mask(flow.carried(stroked) + 0.3, old.shape)
            new = np.where(stroked, flow.outline(CERTAINTY * flow.carried(new), TRIMMING), old)
        else:  # the whole object was erased
            stroked, new = old, np.zeros_like(old)
        before = picture
        yield index, new
