"""Frames that show nothing of the scene: blank, covered or damaged. Nothing is measured in them."""

from dataclasses import replace

import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.linking.notes import when
from napari_gops.runs.result import MotionResult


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
    outlines = result.outlines
    if any(np.isin(block.frame, frames).any() for block in outlines.blocks()):
        outlines = outlines.select(~np.isin(outlines.frame, frames))
    return replace(
        result,
        trajectories=tracks,
        labels=result.labels * (lengths > 0),
        outlines=outlines,
        bad_frames=tuple(frames.tolist()),
        notes=(note, *result.notes),
    )
