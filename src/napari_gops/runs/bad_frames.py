"""Frames that show nothing of the scene: blank, covered or damaged. Nothing is measured in them."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.motion.frames import Frames
from napari_gops.motion.still.notes import when
from napari_gops.motion.trajectories import Trajectories
from napari_gops.runs.result import MotionResult

GLANCE = 64, 64  # pixels, at which a frame's noise has averaged out
BLANK = 0.05  # of the range of grey levels in the first frame that has tracks


def blank_opening(frames: Frames, span: range, tracks: Trajectories) -> np.ndarray:
    """The blank frames before the first track. Later ones have no tracks, and so add nothing anyway."""
    first = int(tracks.frames.min(initial=span[-1]))
    if first <= span.start:
        return np.empty(0, int)
    limit = BLANK * np.ptp(frames.colour(first, GLANCE).mean(2))
    blank = takewhile(
        lambda frame: np.ptp(frames.colour(frame, GLANCE).mean(2)) < limit, range(span.start, first)
    )
    return np.fromiter(blank, int)


def without_frames(result: MotionResult, frames: np.ndarray) -> MotionResult:
    """With no track or outline in these frames, and a note that says so. Objects go on across them."""
    if not len(frames):
        return result
    tracks = result.trajectories
    kept = ~np.isin(tracks.frames, frames)
    lengths = np.bincount(tracks.track_of_rows()[kept], minlength=len(tracks))
    if not kept.all():
        tracks = replace(
            tracks, offsets=offsets_of(lengths), frames=tracks.frames[kept], points=tracks.points[kept]
        )
    note = (
        f"The picture is blank, damaged or mostly unlike the scene {when(frames)}. Nothing is measured there."
    )
    return replace(
        result,
        trajectories=tracks,
        labels=result.labels * (lengths > 0),
        detections=result.detections.select(~np.isin(result.detections.frame, frames)),
        bad_frames=tuple(frames.tolist()),
        notes=(note, *result.notes),
    )
