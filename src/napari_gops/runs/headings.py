"""The user's word on which end of an animal is its head."""

from dataclasses import replace

import numpy as np

from napari_gops.analysis.bodies import Bodies
from napari_gops.objects.labelling import BACKGROUND
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress
from napari_gops.runs.measuring import calibration_of
from napari_gops.runs.segmented import Segmented


def bodies_of(result: Segmented, progress: Progress) -> Bodies:
    objects = result.objects.select(result.objects.motion > BACKGROUND)
    calibration = calibration_of(result, result.settings.analysis)
    return Bodies(objects, result.outlines, result.frames, calibration, progress)


def why_no_flip(result: Segmented) -> str | None:
    if result.is_volume:
        return "A heading is measured only in 2D, and these labels are 3D."
    if not len(result.outlines):
        return "These objects have no outlines, so their heading is the way that they travel."
    return None


def flipped(result: Segmented, motion: int, first_frame: int, last_frame: int | None) -> Outlines:
    """The new direction is stored, and not the flip, so that it holds whatever is corrected later."""
    if reason := why_no_flip(result):
        raise ValueError(reason)
    end = result.trajectories.n_frames - 1
    last_frame = end if last_frame is None else last_frame
    if not 0 <= first_frame <= last_frame <= end:
        raise ValueError(
            f"Frames {first_frame} to {last_frame} are no stretch of this clip. Give two from 0 to {end}, "
            "the earlier first."
        )
    outlines = result.outlines
    is_within = (outlines.frame >= first_frame) & (outlines.frame <= last_frame)
    (own,) = np.nonzero((outlines.motion == motion) & (outlines.area > 0) & is_within)
    bodies = bodies_of(result, Progress())
    right, down = -bodies.facing[np.searchsorted(bodies.objects.keys(), outlines.keys()[own])].T
    if not np.isfinite(right).any():
        raise ValueError(
            f"{result.name(motion)} has no outline with a heading in frames {first_frame} to {last_frame}. "
            "Choose frames in which it is seen."
        )
    head = outlines.head.copy()
    head[own] = np.degrees(np.arctan2(down, right))
    return replace(outlines, head=head)
