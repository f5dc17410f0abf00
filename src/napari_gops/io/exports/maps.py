"""Paths and occupancy over the scene's picture, in real units."""

from typing import Any

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from napari_gops.analysis.calibration import Calibration
from napari_gops.analysis.occupancy import hottest
from napari_gops.analysis.tables import Tables
from napari_gops.analysis.titles import title_of
from napari_gops.io.colours import label_rgba
from napari_gops.objects.arenas import repeated_in

MAP_SIDE = 1000  # pixels along the long side of a picture that is laid on the map
GROUND_MARGIN = 0.1  # of what was drawn and walked; the picture itself reaches the horizon
BAR_SHARE = 0.25  # of the map's width, at most
HALO = [withStroke(linewidth=2.2, foreground="white")]
"""Black ink with this shows on any picture."""
EDGE = [withStroke(linewidth=1.3, foreground="0.2")]
"""And so does a pale path with this."""
Bounds = tuple[np.ndarray, np.ndarray]


def map_figure(tables: Tables, size: tuple[int, ...] | None, picture: np.ndarray | None) -> Figure:
    """The paths beside the occupancy. `picture` shows a scene of `size` pixels, and may be shrunk."""
    calibration = tables.calibration
    time, cell = tables.occupancy(size)
    covered = np.multiply(time.shape[::-1], cell)
    sides = covered if size is None else np.array(size[:2])
    low, high = bounds = _bounds(tables, sides)
    width, height = high - low
    figure = Figure(figsize=(10, 1 + 4.2 * min(height / width, 2)), layout="constrained")
    path_axes, heat_axes = figure.subplots(1, 2, sharex=True, sharey=True)
    extent = low[0], high[0], high[1], low[1]
    if picture is not None:
        scene = _laid_out(cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA), sides, calibration, bounds)
        path_axes.imshow(scene, extent=extent)
        heat_axes.imshow(scene, extent=extent)
    firsts = np.unique(tables.paths.stretch, return_index=True)[1]
    paths = np.split(tables.steady_places[:, :2], firsts)[1:]
    colours = label_rgba(tables.objects.motion[firsts]).tolist()
    path_axes.add_collection(LineCollection(paths, colors=colours, linewidths=0.8, path_effects=EDGE))
    heat = _laid_out(time.astype(np.float32), covered, calibration, bounds)
    image = heat_axes.imshow(heat, _heat_colours(), vmin=0, vmax=hottest(time), extent=extent)
    figure.colorbar(image, label=_heat_title(calibration, cell), extend="max", shrink=0.8)
    path_axes.set(title="Paths", ylabel=title_of("y", calibration.unit))
    heat_axes.set(title="Occupancy")
    for axes in (path_axes, heat_axes):
        axes.set(aspect="equal", xlabel=title_of("x", calibration.unit), xlim=extent[:2], ylim=extent[2:])
        _draw_set_up(axes, tables)
        _draw_scale_bar(axes, bounds, calibration.unit)
    return figure


def _flat(calibration: Calibration) -> np.ndarray:
    """(3, 3) the homography of x and y. A volume is seen along z."""
    return calibration.matrix[np.ix_([0, 1, -1], [0, 1, -1])]


def _placed(calibration: Calibration, pixels: Any) -> np.ndarray:
    depth = len(calibration.matrix) - 3
    return calibration.places(np.pad(np.asarray(pixels, float), ((0, 0), (0, depth))))[:, :2]


def _bounds(tables: Tables, sides: np.ndarray) -> Bounds:
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sides - 0.5
    if tables.settings.ground is None:
        places = _placed(tables.calibration, corners)
        return places.min(0), places.max(0)
    places = np.r_[np.array(tables.settings.ground[1]), tables.steady_places]
    low = np.nanmin(places, axis=0)
    high = np.nanmax(places, axis=0)
    margin = GROUND_MARGIN * (high - low).max()
    return low - margin, high + margin


def _laid_out(image: np.ndarray, sides: np.ndarray, calibration: Calibration, bounds: Bounds) -> np.ndarray:
    """An image that covers `sides` pixels of the clip, resampled onto the map. It is 0 past its edges."""
    low, high = bounds
    n_cells = np.ceil(MAP_SIDE * (high - low) / (high - low).max()).astype(int)
    to_clip = _grid(np.full(2, -0.5), sides / image.shape[1::-1])
    to_map = np.linalg.inv(_grid(low, (high - low) / n_cells))
    matrix = to_map @ _flat(calibration) @ to_clip
    laid = cv2.warpPerspective(image, matrix, tuple(n_cells.tolist()))
    back = np.linalg.inv(matrix)[2]
    y, x = np.ogrid[: n_cells[1], : n_cells[0]]
    laid[back[0] * x + back[1] * y + back[2] <= 0] = 0  # behind the camera, where the sky would be mirrored
    return laid


def _grid(corner: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """From a cell's column and row to its centre."""
    x, y = corner + cell / 2
    return np.array([(cell[0], 0, x), (0, cell[1], y), (0, 0, 1)])


def _heat_colours() -> ListedColormap:
    """Clear where nothing has been, so that the picture shows."""
    levels = np.linspace(0, 1, 256)
    colours = colormaps["inferno"](levels)
    colours[:, 3] = levels**0.25
    return ListedColormap(colours)


def _heat_title(calibration: Calibration, cell: int) -> str:
    if calibration.spacing is None:
        return f"Time in each {cell} × {cell} pixels ({calibration.time_unit})"
    width, height = cell * calibration.spacing[:2]
    return f"Time in each {width:.3g} × {height:.3g} {calibration.unit} ({calibration.time_unit})"


def _draw_set_up(axes: Any, tables: Tables) -> None:
    settings = tables.settings
    text = {"color": "black", "path_effects": HALO, "parse_math": False, "clip_on": True}
    for name, arena in tables.arenas.items():
        places = _placed(tables.calibration, arena)
        axes.fill(*places.T, fill=False, edgecolor="0.35", linewidth=0.6)
        if len(tables.arenas) > 1:
            axes.text(*places.min(0), name, va="top", size=min(8, 36 / len(tables.arenas) ** 0.5), **text)
    closed = {name: (*zone, zone[0]) for name, zone in settings.zones.items()}
    for name, points in (*closed.items(), *settings.lines.items()):
        copies = repeated_in(tables.arenas, points).values() if name in settings.repeated else [points]
        for copy in copies:
            axes.plot(*_placed(tables.calibration, copy).T, color="black", linewidth=0.7, path_effects=HALO)
        places = _placed(tables.calibration, points)
        axes.text(*places[places.sum(1).argmin()], f" {name}", va="top", size=8, **text)


def _draw_scale_bar(axes: Any, bounds: Bounds, unit: str) -> None:
    low, high = bounds
    room = BAR_SHARE * (high[0] - low[0])
    ticks = MaxNLocator(2, steps=[1, 2, 5, 10]).tick_values(0, room)
    length = ticks[ticks <= room].max()
    right, bottom = high - 0.03 * (high - low).max()
    ink = {"color": "black", "path_effects": [withStroke(linewidth=4.5, foreground="white")]}
    axes.plot([right - length, right], [bottom, bottom], linewidth=2.5, solid_capstyle="butt", **ink)
    place = right - length / 2, bottom
    label = {"ha": "center", "textcoords": "offset points", "size": 9, "path_effects": HALO}
    axes.annotate(f"{length:g} {unit}", place, (0, 5), **label)
