"""Zones and lines as a Shapes layer that the user draws on."""

from collections.abc import Collection
from typing import Any

import numpy as np
from napari.layers import Shapes

from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.plugin.motion.canvas import Canvas

OPEN_SHAPES = ("line", "path")
ELLIPSE_CORNERS = 96  # the polygon's area is then within 0.1% of the ellipse's
EDGES_ACROSS = 400  # an edge's width goes this many times into the picture's long side
INK = "#ff3dd2"  # shows on dark and on pale, and is no motion's colour


def zones_layer(canvas: Canvas, size: float) -> Shapes:
    """It has no time axis, so that a shape shows in every frame."""
    return Shapes(
        ndim=2,
        features={"name": np.empty(0, object)},
        feature_defaults={"name": ""},
        text={"string": "name", "size": 10, "color": INK, "anchor": "upper_left"},
        face_color="transparent",
        edge_color=INK,
        edge_width=max(1, size / EDGES_ACROSS),
        opacity=1,
        **canvas.flat_arguments("zones"),
    )


def read_places(layer: Shapes) -> dict[str, Any]:
    """The `zones` and `lines` of the shapes that have a name. One that is taken gets a number."""
    places: dict[str, Any] = {"zones": {}, "lines": {}}
    for vertices, kind, name in zip(layer.data, layer.shape_type, layer.features["name"], strict=True):
        if isinstance(name, str) and name:
            named = places["lines" if kind in OPEN_SHAPES else "zones"]
            named[unused(name, named)] = tuple(map(tuple, points_of(vertices, kind).tolist()))
    return places


def draw_places(layer: Shapes, settings: AnalysisSettings) -> None:
    if read_places(layer) == {"zones": settings.zones, "lines": settings.lines}:
        return
    layer.data = []
    for kind, places in (("polygon", settings.zones), ("path", settings.lines)):
        if places:
            layer.add([np.array(points)[:, ::-1] for points in places.values()], shape_type=kind)
    name_shapes(layer, [*settings.zones, *settings.lines])


def name_shapes(layer: Shapes, names: list[str]) -> None:
    layer.features = {"name": np.array(names, object)}
    layer.feature_defaults = {"name": ""}
    layer.refresh_text()


def points_of(vertices: np.ndarray, kind: str) -> np.ndarray:
    """x and y in pixels. napari keeps an ellipse as the corners of its box."""
    points = np.asarray(vertices, float)[:, ::-1]
    if kind == "ellipse":
        angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)
        points = points.mean(0) + np.c_[np.cos(angles), np.sin(angles)] @ (points[[1, 3]] - points[0]) / 2
    return points.round(2)


def unused(name: str, taken: Collection[str]) -> str:
    candidates = (f"{name} {number}" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
