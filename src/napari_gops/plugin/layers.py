"""Placing, colouring and adding the layers of any result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from napari.utils.colormaps import DirectLabelColormap
from numpy.typing import ArrayLike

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


def to_data(layer: Layer, position: ArrayLike, units: Sequence[Any] | None) -> np.ndarray:
    """A layer's coordinates at a position in the viewer, whose `dims.units` need not be the layer's."""
    world = np.r_[np.zeros(layer.ndim), np.asarray(position, float)][-layer.ndim :]
    return np.array(layer.world_to_data(world / _in_units(layer, units)))


def to_world(layer: Layer, coordinates: ArrayLike, units: Sequence[Any] | None) -> np.ndarray:
    """The inverse of `to_data`, along the layer's own axes."""
    return np.array(layer.data_to_world(coordinates)) * _in_units(layer, units)


def _in_units(layer: Layer, units: Sequence[Any] | None) -> np.ndarray:
    """The layer's units in the viewer's. napari converts only while all layers' units agree in kind."""
    if units is None or len(units) < layer.ndim:
        return np.ones(layer.ndim)
    pairs = zip(layer.units, units[-layer.ndim :], strict=True)
    return np.array([(1 * own).m_as(unit) if own.is_compatible_with(unit) else 1.0 for own, unit in pairs])


def label_colormap(labels: Iterable[int]) -> DirectLabelColormap:
    """These labels in their colours, whatever their number. Any other label is transparent."""
    labels = [int(label) for label in labels]
    colours: dict[int | None, np.ndarray] = dict(zip(labels, label_rgba(labels), strict=True))
    return DirectLabelColormap(color_dict=colours | {None: np.zeros(4)})


def add_layers(viewer: ViewerModel, layers: Iterable[Layer]) -> Iterator[None]:
    """Those that the viewer lacks. It takes napari a tenth of a second to add one, and to first draw it."""
    missing = {layer: layer.visible for layer in layers if layer not in viewer.layers}
    for layer in missing:
        yield
        layer.visible = False
        viewer.add_layer(layer)
    for layer, is_visible in missing.items():
        yield
        layer.visible = is_visible


def uncover(viewer: ViewerModel, own: list[Layer]) -> None:
    """Put any picture that hides these layers beneath them, with all that is drawn on it."""
    layers = viewer.layers
    places = [place for place, layer in enumerate(layers) if layer in own]
    covers = (
        place
        for place, layer in enumerate(layers)
        if place > places[0] and layer not in own and _hides_what_is_below(layer)
    )
    if (first := next(covers, None)) is not None:
        layers.move_multiple([place for place in range(first, len(layers)) if place not in places], places[0])


def _hides_what_is_below(layer: Layer) -> bool:
    is_solid = layer.opacity == 1 and layer.blending not in ("additive", "minimum", "multiplicative")
    return isinstance(layer, Image) and layer.visible and is_solid
