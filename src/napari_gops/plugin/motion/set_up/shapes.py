"""Named polygons and lines as a Shapes layer that the user can edit, and back."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Shapes

from napari_gops.objects.arenas import ellipse

OPEN_SHAPES = ("line", "path")
UNMOVED = 0.02  # pixels; napari keeps single precision, and points are read to two decimals
Points = tuple[tuple[float, float], ...]


class Place(NamedTuple):
    name: str
    """Empty for a shape that has just been drawn."""
    points: Points
    """x and y in pixels."""
    is_line: bool = False


def shapes_layer(ink: str, edge_width: float, anchor: str, arguments: dict[str, Any]) -> Shapes:
    """It has no time axis, so that a shape shows in every frame."""
    return Shapes(
        ndim=2,
        features={"name": np.empty(0, object)},
        feature_defaults={"name": ""},
        text={"string": "name", "color": ink, "anchor": anchor},
        face_color="transparent",
        edge_color=ink,
        edge_width=edge_width,
        opacity=1,
        **arguments,
    )


def read_places(layer: Shapes, known: Sequence[Place]) -> list[Place]:
    """A shape that has not moved keeps the exact points of the `known` one of its name."""
    by_name = {(place.name, place.is_line): place for place in known}
    places = []
    for vertices, kind, name in zip(layer.data, layer.shape_type, layer.features["name"], strict=True):
        place = Place(name if isinstance(name, str) else "", _points_of(vertices, kind), kind in OPEN_SHAPES)
        before = by_name.get((place.name, place.is_line), place)
        is_unmoved = len(before.points) == len(place.points) and np.allclose(
            before.points, place.points, rtol=0, atol=UNMOVED
        )
        places.append(before if is_unmoved else place)
    return places


def draw_places(layer: Shapes, places: Sequence[Place]) -> None:
    """Shapes that are there already stay as they are, so that an ellipse keeps its handles."""
    layer.selected_data = set() if len(places) != layer.nshapes else layer.selected_data
    drawn = read_places(layer, places)
    if [place[1:] for place in drawn] != [place[1:] for place in places]:
        layer.selected_data = set()
        layer.data = []
        if places:
            kinds = ["path" if place.is_line else "polygon" for place in places]
            layer.add([np.array(place.points)[:, ::-1] for place in places], shape_type=kinds)
    names = [place.name for place in places]
    if list(layer.features["name"]) != names:
        layer.features = {"name": np.array(names, object)}
        layer.feature_defaults = {"name": ""}
        layer.refresh_text()


def as_points(points: Any) -> Points:
    return tuple(map(tuple, np.asarray(points, float).round(2).tolist()))


def unused(name: str, taken: Collection[str]) -> str:
    candidates = (f"{name} {number}" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def _points_of(vertices: np.ndarray, kind: str) -> Points:
    """napari keeps an ellipse as the corners of its box."""
    points = np.asarray(vertices, float)[:, ::-1]
    if kind == "ellipse":
        points = ellipse(points.mean(0), (points[[1, 3]] - points[0]) / 2)
    return as_points(points)
