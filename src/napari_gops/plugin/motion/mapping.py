"""From a clip's frames and pixels to another layer's coordinates, through the world's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Layer
from scipy import ndimage

from napari_gops.plugin.layers import to_data, to_world
from napari_gops.plugin.motion.source import Source


class LayerMapping:
    def __init__(self, source: Source, layer: Layer, units: Any) -> None:
        steps = np.eye(4, 3)  # one frame, one row, one column, and none
        points = source.plane.coordinates(steps[:, 0], steps[:, :0:-1])
        mapped = np.array(
            [to_data(layer, to_world(source.reference, point, units), units) for point in points]
        )
        self.origin = mapped[3]
        self.per_frame = mapped[0] - mapped[3]
        per_pixel = (mapped[1:3] - self.origin).T
        self.picture_axes = np.sort(np.argsort(np.abs(per_pixel).sum(1))[-2:])
        self.per_pixel = per_pixel[self.picture_axes]

    def to_source(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin)[:, self.picture_axes] @ np.linalg.inv(self.per_pixel).T

    def reaches(self, labels: Any, frame: int) -> bool:
        """Whether the layer has a picture of its own for this frame."""
        start = (self.origin + frame * self.per_frame).round()
        return bool(np.delete((start >= 0) & (start < labels.shape), self.picture_axes).all())

    def resample(self, labels: Any, frame: int, size: Sequence[int]) -> np.ndarray:
        """The layer's nearest picture, on the clip's pixels. `size` is the clip's height and width."""
        start = self.origin + frame * self.per_frame
        key: list[Any] = np.clip(start.round(), 0, np.subtract(labels.shape, 1)).astype(int).tolist()
        for axis in self.picture_axes:
            key[axis] = slice(None)
        picture = np.asarray(labels[tuple(key)])
        if not picture.any():
            return np.zeros(size, picture.dtype)
        offset = start[self.picture_axes]
        return ndimage.affine_transform(picture, self.per_pixel, offset, size, order=0, mode="grid-constant")
