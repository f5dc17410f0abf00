"""Which axes of a layer are time, z and the picture's."""

from typing import Any

import numpy as np
from napari.components import Dims
from napari.layers import Image, Labels, Layer

from napari_gops.io.clips.hyperstack import UNNAMED
from napari_gops.plugin.motion.layer_file import file_of

_LETTERS = {
    "t": "T",
    "time": "T",
    "frame": "T",
    "z": "Z",
    "c": "C",
    "ch": "C",
    "channel": "C",
    "p": "P",
    "position": "P",
}


def clip_axes(layer: Layer, dims: Dims, time_axis: int) -> tuple[int, ...]:
    """Time, z if these are 3D labels, y and x."""
    return time_axis, *_depth_axes(layer, time_axis), *_picture_axes(layer, dims)


def _picture_axes(layer: Layer, dims: Dims) -> list[int]:
    """The layer's two axes that are on screen, in the layer's own order. Labels keep their last two."""
    shown = [axis - (dims.ndim - layer.ndim) for axis in dims.displayed[-2:]]
    is_chosen = isinstance(layer, Image) and layer.ndim > 3 and min(shown) >= 0
    return sorted(shown) if is_chosen else [layer.ndim - 2, layer.ndim - 1]


def _depth_axes(layer: Layer, time_axis: int) -> list[int]:
    """The z axis of labels, if they have one: that which is named so, or else the last that has no name."""
    if not isinstance(layer, Labels):
        return []
    letters = axis_letters(layer)
    free = [axis for axis in range(layer.ndim - 2) if axis != time_axis and layer.level_shapes[0][axis] > 1]
    return [axis for letter in (UNNAMED, "Z") for axis in free if letters[axis] == letter][-1:]


def slider_axes(layer: Layer, dims: Dims) -> list[int]:
    return [axis for axis in range(layer.ndim) if axis not in _picture_axes(layer, dims)]


def axis_names(layer: Layer) -> list[str]:
    """The layer's own labels or, where napari has only numbered them, the letters of its file."""
    file = file_of(layer, full_size(layer), tiff_only=True)
    letters = (file and file.axes) or UNNAMED * layer.ndim
    return [
        letter if label.lstrip("-").isdigit() and letter != UNNAMED else label
        for label, letter in zip(layer.axis_labels, letters, strict=False)
    ]


def likely_time_axis(layer: Image | Labels, dims: Dims) -> int:
    """The axis that is named as time, or else the longest. For labels, whose z may be longer, the first."""
    letters = axis_letters(layer)
    lengths = layer.level_shapes[0]
    if isinstance(layer, Labels):
        lengths = (lengths > 1) & np.equal(letters, UNNAMED)
    return max(slider_axes(layer, dims), key=lambda axis: (letters[axis] == "T", lengths[axis]))


def axis_letters(layer: Layer) -> list[str]:
    return [_LETTERS.get(name.lower(), UNNAMED) for name in axis_names(layer)]


def full_size(layer: Layer) -> Any:
    return layer.data[0] if getattr(layer, "multiscale", False) else layer.data
