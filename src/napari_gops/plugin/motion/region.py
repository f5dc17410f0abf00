"""A Shapes or Labels layer as the part of the picture that may be tracked."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from napari.components import Dims
from napari.layers import Labels, Layer, Shapes

from napari_gops.motion.region import Region, packed
from napari_gops.plugin.motion.canvas import EDGES_ACROSS, Canvas
from napari_gops.plugin.motion.mapping import LayerMapping
from napari_gops.plugin.motion.source import Source
from napari_gops.progress import Progress

AREAS = ("rectangle", "ellipse", "polygon")
INK = "#ffb000"  # shows on dark and on pale, and is not that of zones


def can_be_region(layer: Layer) -> bool:
    return isinstance(layer, Shapes | Labels)


def region_layer(source: Source) -> Shapes:
    """An empty one, which lies on the source in every frame."""
    size = max(source.data.shape[axis] for axis in source.plane.axes[-2:])
    return Shapes(
        ndim=2,
        face_color="transparent",
        edge_color=INK,
        edge_width=max(1, size / EDGES_ACROSS),
        **Canvas(source, source.plane, source.layer.name, {}).flat_arguments("region"),
    )


def region_reader(layer: Layer, source: Source, dims: Dims, *, inside: bool) -> Callable[[Progress], Region]:
    """A job that gives the region in the source's pixels.

    Shapes hold for the whole clip, whichever frame they were drawn on. With labels, each frame takes the
    nearest frame that is painted.
    """
    source = source.flat(dims)
    n_frames, *size = (source.data.shape[axis] for axis in source.plane.axes)
    mapping, name = LayerMapping(source, layer, dims.units), layer.name
    if isinstance(layer, Shapes):
        shapes = zip(layer.data, layer.shape_type, strict=True)
        areas = [Shapes([mapping.to_source(v)], shape_type=kind) for v, kind in shapes if kind in AREAS]
        drawn = np.any([area.to_masks(size)[0] for area in areas], axis=0)
        if not drawn.any():
            raise ValueError(f"“{name}” covers none of the video. Draw a rectangle, ellipse or polygon.")
        return lambda _: Region.of(drawn == inside)
    labels = Source.of(layer).data

    def read(progress: Progress) -> Region:
        painted = {}
        for frame in range(n_frames if mapping.per_frame.any() else 1):
            progress.report("Reading the region", frame, n_frames)
            if (mask := mapping.resample(labels, frame, size) > 0).any():
                painted[frame] = packed(mask == inside)
        if not painted:
            raise ValueError(f"Nothing is painted over the video in “{name}”. Paint the region first.")
        planes = {0: painted[min(painted)]}
        for before, after in pairwise(painted):
            if painted[after] != painted[before]:
                planes[(before + after) // 2 + 1] = painted[after]
        return Region(size=(size[1], size[0]), planes=planes)

    return read
