"""A clustering as napari layers."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer

from napari_gops.io.extensions import IMAGE_EXTENSIONS, files_in
from napari_gops.io.objects import LabelledObjects
from napari_gops.plugin.images.sheet import Sheet
from napari_gops.plugin.layers import label_colormap, placement
from napari_gops.runs.clusters import ClusterResult

RESULT = "gops_clusters"  # the key of the result in its layers' metadata
MARK = 0.3  # of a cell's width

Drawing = dict[str, tuple[np.ndarray, dict[str, Any], str]]


def show_clusters(viewer: ViewerModel, result: ClusterResult) -> list[Layer]:
    """Add a result's layers, in place of those of an earlier result on the same images, and return them."""
    source = next((layer for layer in viewer.layers if _holds(layer, result.stills.origin)), None)
    return present(viewer, result, draw(result), source)


def draw(result: ClusterResult) -> Drawing:
    """Each layer's data by its role. This is the slow part, and needs no viewer."""
    if isinstance(result.stills, LabelledObjects):
        colours = label_colormap(range(1, result.n_clusters + 1))
        return {"clusters": (result.label_image(), {"colormap": colours, "opacity": 1}, "labels")}
    sheet = Sheet(result)
    drawing: Drawing = {"clusters": (sheet.members(), {"rgb": True, "interpolation2d": "linear"}, "image")}
    if (summaries := sheet.summaries()) is not None:
        drawing["mean and basis"] = summaries, {"rgb": True, "interpolation2d": "linear"}, "image"
    size = MARK * sheet.cell.min()
    marks = {"symbol": "diamond", "size": size, "face_color": "white", "border_color": "black"}
    corners = sheet.cell * (sheet.places[result.least_sure] + (0, 1)) + 0.65 * size * np.array([1, -1])
    drawing["least sure"] = corners, marks, "points"
    # A clear label over each cell, whose features napari shows under the pointer.
    features = {
        "index": np.arange(len(result.labels) + 1),
        "name": [None, *result.names],
        "cluster": np.array([None, *result.labels.tolist()]),
        "confidence": np.r_[np.nan, result.confidence.astype(float).round(2)],
    }
    grid = {"scale": sheet.cell, "translate": (sheet.cell - 1) / 2, "colormap": label_colormap([])}
    drawing["names"] = sheet.numbers(), {"features": features, **grid}, "labels"
    return drawing


def present(
    viewer: ViewerModel, result: ClusterResult, drawing: Drawing, source: Layer | None
) -> list[Layer]:
    origin, in_place = result.stills.origin, isinstance(result.stills, LabelledObjects)
    for layer in list(viewer.layers):
        if RESULT in layer.metadata and _is_same(layer.metadata[RESULT].stills.origin, origin):
            viewer.layers.remove(layer)
        elif layer is source or (RESULT in layer.metadata and not in_place):
            layer.visible = False  # it would show through, or around
    stem = source.name if source is not None else origin.name if isinstance(origin, Path) else ""
    layers = []
    for role, (data, options, kind) in drawing.items():
        options = {**options, "name": f"{stem} {role}".strip(), "metadata": {RESULT: result}}
        if in_place and source is not None:
            options |= placement(source)
        layers.append(viewer.add_layer(Layer.create(data, options, kind)))
    if not in_place:
        layers[-1].editable = False
        viewer.tooltip.visible = True
        viewer.reset_view()
    return layers


def source_of(layer: Layer) -> Any:
    """The folder that a layer shows, so that the files keep their names, or else its data."""
    data = layer.data[0] if layer.multiscale else layer.data
    if isinstance(layer, Labels):
        return data
    if hasattr(data, "stills"):
        return data.stills.origin
    # The folder may have been opened as a clip, or by napari's own reader.
    path = getattr(data, "path", None) or layer.source.path
    return Path(path) if path and Path(path).is_dir() and files_in(Path(path), IMAGE_EXTENSIONS) else data


def _holds(layer: Layer, origin: Any) -> bool:
    return (
        hasattr(layer, "multiscale") and RESULT not in layer.metadata and _is_same(source_of(layer), origin)
    )


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, Path) and isinstance(b, Path) and a == b)
