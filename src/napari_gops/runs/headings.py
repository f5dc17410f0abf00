"""The user's word on which end of an animal is its head."""

from dataclasses import replace

import numpy as np

from napari_gops.analysis.bodies import Bodies
from napari_gops.objects.outlines import Outlines
from napari_gops.progress import Progress
from napari_gops.runs.measuring import calibration_of
from napari_gops.runs.segmented import Segmented

SUDDEN_TURN = 90  # degrees from one sighting to the next; beyond it, the other end would have turned less


def bodies_of(result: Segmented, progress: Progress) -> Bodies:
    objects = result.foreground
    calibration = calibration_of(result, result.settings.analysis)
    return Bodies(objects, result.outlines, result.frames, calibration, progress)


def why_no_flip(result: Segmented) -> str | None:
    if result.is_volume:
        return "A heading is measured only in 2D, and these labels are 3D."
    if not len(result.outlines):
        return "These objects have no outlines, so their heading is the way that they travel."
    return None


def stretch_around(result: Segmented, motion: int, frame: int) -> tuple[int, int]:
    """The first and last of the frames round this one in which an object's head does not change ends."""
    bodies = bodies_of(result, Progress())
    rows = bodies.objects.rows_of(motion)
    frames = bodies.objects.frame[rows]
    if frame not in frames:
        raise ValueError(f"{result.name(motion)} is not seen in frame {frame}. Go to one in which it is.")
    (clear,) = np.nonzero(bodies.shows_axis[rows])
    turns = np.abs((np.diff(bodies.heading[rows][clear]) + 180) % 360 - 180)
    (sudden,) = np.nonzero(turns > SUDDEN_TURN)
    starts = np.r_[frames[0], frames[(clear[sudden] + clear[sudden + 1] + 1) // 2], frames[-1] + 1]
    after = np.searchsorted(starts, frame, "right")
    return int(starts[after - 1]), int(starts[after]) - 1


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
