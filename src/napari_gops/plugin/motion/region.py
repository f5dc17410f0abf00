"""A Shapes or Labels layer as the part of the picture that may be tracked."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from napari.components import Dims
from napari.layers import Labels, Layer, Shapes
from scipy import ndimage

from napari_gops.motion.region import Region, packed
from napari_gops.plugin.layers import to_data, to_world
from napari_gops.plugin.motion.source import Source
from napari_gops.progress import Progress

AREAS = ("rectangle", "ellipse", "polygon")


def can_be_region(layer: Layer) -> bool:
    return isinstance(layer, Shapes | Labels)


def region_reader(layer: Layer, source: Source, dims: Dims, *, inside: bool) -> Callable[[Progress], Region]:
    """A job that gives the region in the source's pixels.

    Shapes hold for the whole clip, whichever frame they were drawn on. With labels, each frame takes the
    nearest frame that is painted.
    """
    source = source.flat(dims)
    n_frames, *size = (source.data.shape[axis] for axis in source.plane.axes)
    mapping, name = _Mapping(source, layer, dims.units), layer.name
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
            if (mask := mapping.resample(labels, frame, size)).any():
                painted[frame] = packed(mask == inside)
        if not painted:
            raise ValueError(f"Nothing is painted over the video in “{name}”. Paint the region first.")
        planes = {0: painted[min(painted)]}
        for before, after in pairwise(painted):
            if painted[after] != painted[before]:
                planes[(before + after) // 2 + 1] = painted[after]
        return Region(size=(size[1], size[0]), planes=planes)

    return read


class _Mapping:
    """From the source's frames and pixels to another layer's coordinates, through the world's."""

    def __init__(self, source: Source, layer: Layer, units: Any) -> None:
        steps = np.eye(4, 3)  # one frame, one row, one column, and none
        points = source.plane.coordinates(steps[:, 0], steps[:, :0:-1])
        mapped = np.array(
            [to_data(layer, to_world(source.reference, point, units), units) for point in points]
        )
        self.origin, self.per_frame = mapped[3], mapped[0] - mapped[3]
        per_pixel = (mapped[1:3] - self.origin).T
        self.picture_axes = np.sort(np.argsort(np.abs(per_pixel).sum(1))[-2:])
        self.per_pixel = per_pixel[self.picture_axes]

    def to_source(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin)[:, self.picture_axes] @ np.linalg.inv(self.per_pixel).T

    def resample(self, labels: Any, frame: int, size: list[int]) -> np.ndarray:
        start = self.origin + frame * self.per_frame
        key: list[Any] = np.clip(start.round(), 0, np.subtract(labels.shape, 1)).astype(int).tolist()
        for axis in self.picture_axes:
            key[axis] = slice(None)
        painted = np.asarray(labels[tuple(key)]) > 0
        if not painted.any():
            return painted
        offset = start[self.picture_axes]
        return ndimage.affine_transform(painted, self.per_pixel, offset, size, order=0, mode="grid-constant")
