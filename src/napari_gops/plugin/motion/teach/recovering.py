"""Opening the clips of a recovery copy, with their marks."""

from functools import cache
from pathlib import Path

from napari.layers import Layer

from napari_gops.plugin.motion.marks import marks_of
from napari_gops.plugin.motion.marks_copy import ClipCopy, MarksCopy
from napari_gops.plugin.motion.opening import open_parts
from napari_gops.plugin.motion.plane import Plane
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.motion.teaching import Teaching
from napari_gops.progress import Progress


def open_marks(path: Path, progress: Progress) -> list[Layer]:
    try:
        first, *others = MarksCopy.model_validate_json(path.read_bytes()).clips
    except ValueError as error:
        raise ValueError("The copy of those marks is damaged, and can only be discarded.") from error
    layers_of = cache(lambda paths: open_parts(paths, progress))  # several planes may share a layer
    teaching = Teaching(_layer_of(first, layers_of(first.paths)))
    for clip in (first, *others):
        layer = _layer_of(clip, layers_of(clip.paths))
        if not teaching.is_shown_by(layer):
            teaching.take_in(layer)
        footage = teaching.footage(Source.of(layer, Plane(clip.axes, clip.position)))
        teaching.mark(footage, marks_of(clip.examples(), footage.picture))
    teaching.past.clear()
    return teaching.all_layers()


def _layer_of(clip: ClipCopy, layers: list[Layer]) -> Layer:
    same = (layer for layer in layers if getattr(layer.data, "position", None) == clip.stage_position)
    layer = next(same, layers[-1])
    if tuple(layer.data.shape) != clip.shape:
        raise ValueError(f"{clip.path} is no longer the clip that was marked: its shape has changed.")
    return layer
