"""Showing a script's result as the widgets show theirs."""

from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Layer

from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.saved.video_link import mark_of
from napari_gops.plugin.motion.layers import source_of
from napari_gops.plugin.motion.presentation import Presentation
from napari_gops.plugin.motion.session import session_for, sessions_in
from napari_gops.plugin.motion.source import Source
from napari_gops.runs.result import MotionResult


def show(viewer: ViewerModel, result: Any) -> list[Layer]:
    """Add a result's layers, or update those of an earlier result on the same clip, and return them.

    The clip is added too, unless the viewer shows it already.
    """
    if not isinstance(result, MotionResult):
        from napari_gops.plugin.images.session import show_clusters

        return show_clusters(viewer, result)
    for session in sessions_in(viewer):
        if session.result.trajectories is result.trajectories and session.result.frames is result.frames:
            return Presentation(result, session.source, session).at_once(viewer)
    source = source_of(
        result, next((layer for layer in viewer.layers if _shows_clip_of(layer, result)), None)
    )
    return Presentation(result, source, session_for(viewer, source.layer if source else None)).at_once(viewer)


def _shows_clip_of(layer: Layer, result: MotionResult) -> bool:
    if not isinstance(layer, Image):
        return False
    data = Source.of(layer).data
    clip = getattr(result.frames, "array", None)
    if isinstance(data, FileStack) and isinstance(clip, FileStack):
        return (data.path, data.choice, mark_of(data)) == (clip.path, clip.choice, mark_of(clip))
    return data is clip
