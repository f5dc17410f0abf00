"""What every result layer takes from its source layer and from the palette."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import DirectLabelColormap

from napari_gops.io.colours import label_rgba


def placement(layer: Layer, axes: Sequence[int] | None = None) -> dict[str, Any]:
    """The arguments that line a new layer up with these axes of `layer`, or with all of them."""
    axes = list(range(layer.ndim) if axes is None else axes)
    grid = np.ix_(axes, axes)
    shear = layer.shear
    if shear.ndim == 1:  # napari keeps only the upper triangle
        shear = np.eye(layer.ndim)
        shear[np.triu_indices(layer.ndim, 1)] = layer.shear
    return {
        "scale": np.take(layer.scale, axes),
        "translate": np.take(layer.translate, axes),
        "rotate": layer.rotate[grid],
        "shear": shear[grid],
        "affine": layer.affine.set_slice(axes).affine_matrix,
        "units": tuple(layer.units[axis] for axis in axes),
        "axis_labels": tuple(layer.axis_labels[axis] for axis in axes),
    }


def label_colormap(labels: Iterable[int]) -> DirectLabelColormap:
    """These labels in their colours, whatever their number. Any other label is transparent."""
    labels = [int(label) for label in labels]
    colours: dict[int | None, np.ndarray] = dict(zip(labels, label_rgba(labels), strict=True))
    return DirectLabelColormap(color_dict=colours | {None: np.zeros(4)})
