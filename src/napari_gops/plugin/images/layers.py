"""A clustering as the data of napari layers."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_gops.io.colours import label_rgba
from napari_gops.io.extensions import IMAGE_EXTENSIONS, files_in
from napari_gops.io.stills.images import Boxes, ImageFolder, Stills, as_stills
from napari_gops.io.stills.label_images import LabelledObjects
from napari_gops.plugin.images.reader import layer_data
from napari_gops.plugin.images.sheet import ASPECT, Sheet
from napari_gops.plugin.layers import label_colormap, placement
from napari_gops.runs.clusters import ClusterResult

MARK = 0.3  # of a cell's width
HANDLE = 0.35  # of a cell's width; a drag that begins beside it selects, and one that begins on it moves
UNSELECTED, SELECTED = np.array([1, 1, 1, 0.15]), np.array([1, 0.2, 0.6, 1])
LINE = 0.04  # of a face's width
GAP = 0.05  # between the pictures and the sheet beside them, of their height
CLEAR = np.zeros(4)


class Role(NamedTuple):
    kind: str
    data: Any
    changing: dict[str, Any]
    """The layer's properties that a correction changes."""
    fixed: dict[str, Any]


class Drawing:
    """Each layer's data by its role. This is the slow part, and needs no viewer."""

    def __init__(self, result: ClusterResult, source: Layer | None) -> None:
        self.result, self.roles = result, dict[str, Role]()
        self.sheet = None
        if isinstance(result.stills, LabelledObjects):
            self._place = {} if source is None else placement(source)
            colours = {"colormap": label_colormap(result.clusters)}
            self.roles["clusters"] = Role(
                "labels", result.label_image(), colours, {"opacity": 1, **self._place}
            )
            self.centres, self.size = result.stills.centres(), min(result.stills.typical_size)
            return
        self.sheet = sheet = Sheet(result)
        self.centres, self.size = sheet.cell * (sheet.places + 0.5) - 0.5, sheet.cell.min()
        """(N, axes) The middle of each image, in the data of the layer of clusters."""
        self._place = {"scale": np.ones(2), "translate": np.zeros(2)}
        if result.stills.boxes is not None and source is not None:
            self.roles["faces"] = _boxes(result, result.stills.boxes, source)
            self._place = _next_to(source, sheet)
        self._draw_sheet(sheet)

    def handles(self) -> Role:
        """A point on each image, by which napari's own tools select and drag it."""
        look = {"size": HANDLE * self.size, "face_color": UNSELECTED, "border_color": "white"}
        return Role("points", self.centres.copy(), self._place, look)  # dragging changes the array

    def _draw_sheet(self, sheet: Sheet) -> None:
        result, place, smooth = self.result, self._place, {"rgb": True, "interpolation2d": "linear"}
        self.roles["clusters"] = Role("image", sheet.members(), place, smooth)
        if (summaries := sheet.summaries()) is not None:
            self.roles["mean and basis"] = Role("image", summaries, place, smooth)
        size = MARK * sheet.cell.min()
        marks = {"symbol": "diamond", "size": size, "face_color": "white", "border_color": "black"}
        corners = sheet.cell * (sheet.places[result.least_sure] + (0, 1)) + 0.65 * size * np.array([1, -1])
        self.roles["least sure"] = Role("points", corners, place | marks, {})
        # A clear label over each cell, whose features napari shows under the pointer.
        features = {
            "index": np.arange(len(result.labels) + 1),
            "name": [None, *result.names],
            "cluster": np.array([None, *(result.cluster_names.get(k, k) for k in result.labels.tolist())]),
            "confidence": np.r_[np.nan, result.confidence.astype(float).round(2)],
        }
        scale = place["scale"]
        grid = {"scale": scale * sheet.cell, "translate": place["translate"] + scale * (sheet.cell - 1) / 2}
        clear = {"features": features, "colormap": label_colormap([])}
        self.roles["names"] = Role("labels", sheet.numbers(), place | grid | clear, {"opacity": 1})


def _next_to(source: Layer, sheet: Sheet) -> dict[str, Any]:
    """The sheet goes below wide pictures, and beside others."""
    (top, left), (bottom, right) = source.extent.world[:, -2:]
    scales, gap = np.divide((bottom - top, right - left), sheet.cell * sheet.shape), GAP * (bottom - top)
    is_wide = right - left > ASPECT * (bottom - top)
    return {
        "scale": np.full(2, scales[1] if is_wide else scales.max()),
        "translate": np.array([bottom + gap, left] if is_wide else [top, right + gap]),
        "units": source.units[-2:],
    }


def _boxes(result: ClusterResult, boxes: Boxes, source: Layer) -> Role:
    """A rectangle round each face, on the layer of pictures, which may show them smaller than they are."""
    found = np.isfinite(boxes.corners[:, 0])
    shown = np.array(source.level_shapes[0][1:3])
    corners = (boxes.corners[found] + 0.5) * (shown / boxes.sizes[found]).min(1, keepdims=True) - 0.5
    picture = np.repeat(boxes.pictures[found, None], 4, axis=1)
    rectangles = np.dstack([picture, corners[:, [1, 1, 3, 3]], corners[:, [0, 2, 2, 0]]])
    labels = result.labels[found]
    names = {"name": [result.cluster_names.get(label, str(label or "?")) for label in labels.tolist()]}
    look = {
        "face_color": [CLEAR],
        "edge_width": (LINE * (corners[:, 2] - corners[:, 0])).tolist(),
        "opacity": 1,
        "text": {"string": "{name}", "anchor": "upper_left", "color": "white", "size": 10},
    }
    return Role(
        "shapes", rectangles, {"edge_color": label_rgba(labels), "features": names}, look | placement(source)
    )


def pictures_layer(stills: Stills) -> Layer | None:
    """The photos or frames in which faces were found, if they are still at hand."""
    if stills.boxes is None:
        return None
    try:
        pictures = as_stills(stills.origin)
    except (ValueError, OSError):
        return None
    if len(pictures) != stills.boxes.pictures[-1] + 1:  # the folder has changed
        return None
    if isinstance(pictures, ImageFolder):
        return Layer.create(*layer_data(pictures))
    name = stills.path.stem if stills.path else "pictures"
    return Image(pictures.origin, name=name) if hasattr(pictures.origin, "shape") else None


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


def is_same_source(a: Any, b: Any) -> bool:
    paths = [source if isinstance(source, Path) else getattr(source, "path", None) for source in (a, b)]
    return a is b or (paths[0] is not None and paths[0] == paths[1])
