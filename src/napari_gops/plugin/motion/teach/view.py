"""Between the canvas and a clip's pixels."""

from itertools import product

import numpy as np
from napari.components import ViewerModel
from numpy.typing import ArrayLike

from napari_gops.objects.examples import Box
from napari_gops.plugin.layers import to_data, to_world
from napari_gops.plugin.motion.marks import Point
from napari_gops.plugin.motion.source import Source

PIXEL_CENTRE = 0.5  # napari counts from the centre of the first pixel, and a box from its corner


def shows_picture(viewer: ViewerModel, source: Source) -> bool:
    """Whether the canvas shows the clip's y and x, and nothing else."""
    extra = viewer.dims.ndim - source.plane.ndim
    return {axis - extra for axis in viewer.dims.displayed} == set(source.plane.axes[1:])


def point_at(viewer: ViewerModel, source: Source, position: ArrayLike) -> Point:
    """The place in the picture of a position in the viewer."""
    y, x = to_data(source.layer, position, viewer.dims.units)[list(source.plane.axes[1:])] + PIXEL_CENTRE
    return float(x), float(y)


def position_of(viewer: ViewerModel, source: Source, point: ArrayLike) -> np.ndarray:
    """The inverse of `point_at`, along the two axes that are on screen."""
    coordinates = source.plane.coordinates(np.zeros(1), np.array([point]) - PIXEL_CENTRE)[0]
    world = to_world(source.layer, coordinates, viewer.dims.units)
    return world[np.subtract(viewer.dims.displayed, viewer.dims.ndim)]


def screen_pixel(viewer: ViewerModel, source: Source) -> float:
    """How many of the clip's pixels one of the screen's covers."""
    origin, *steps = (position_of(viewer, source, point) for point in ((0, 0), (1, 0), (0, 1)))
    return float(1 / (viewer.scene.camera.zoom * np.linalg.norm(steps - origin, axis=1).mean()))


def in_view(viewer: ViewerModel, source: Source, picture: Box) -> Box | None:
    """The part of the picture that is on the canvas, if any. Of a layer that is turned, a box within that."""
    camera = viewer.scene.camera
    centre = np.array(camera.center[-2:])
    half = np.array(viewer.canvas.viewbox_size(viewer.layers)) / (2 * camera.zoom)

    def place(offset: ArrayLike) -> Point:
        position = np.array(viewer.dims.point, float)
        position[list(viewer.dims.displayed)] = centre + offset
        return point_at(viewer, source, position)

    corners = np.array([place(half * signs) for signs in product((-1, 1), repeat=2)])
    ends = np.clip([corners.min(0), corners.max(0)], picture[:2], picture[2:])
    overhang = max((np.abs(position_of(viewer, source, at) - centre) / half).max() for at in product(*ends.T))
    middle = np.array(place((0, 0)))
    ends = np.clip(middle + (ends - middle) / max(overhang, 1), picture[:2], picture[2:])
    x0, y0, x1, y1 = ends.round().ravel().tolist()
    return (x0, y0, x1, y1) if x1 > x0 and y1 > y0 else None
