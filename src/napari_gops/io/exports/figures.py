"""Figures of where objects went, for a paper or a lab book."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from napari_gops.analysis.tables import Tables
from napari_gops.io.atomic import atomic_path
from napari_gops.io.colours import label_rgba
from napari_gops.io.exports.signature import SOFTWARE

FORMATS = (".png", ".svg", ".pdf")
DPI = 200
HOTTEST = 99.5  # the percentile that is white, so that one long rest does not blacken all else


def write_figure(path: Path, figure: Figure) -> None:
    suffix = path.suffix.lower() or FORMATS[0]
    if suffix not in FORMATS:
        raise ValueError(f"A figure is saved as {', '.join(FORMATS)}, and {path.name} is none of those.")
    maker = {"Software" if suffix == ".png" else "Creator": SOFTWARE}
    with atomic_path(path) as draft:
        figure.savefig(draft, format=suffix[1:], dpi=DPI, metadata=maker)


def hottest(time: np.ndarray) -> float:
    return float(np.percentile(time[time > 0], HOTTEST)) if time.any() else 1.0


def heat_map_figure(tables: Tables, size: tuple[int, ...] | None) -> Figure:
    """The paths beside the occupancy, each under the zones and lines."""
    time, cell = tables.occupancy(size)
    bottom, right = np.multiply(time.shape, cell) - 0.5
    figure = Figure(figsize=(10, 1 + 4.2 * min(bottom / right, 2)), layout="constrained")
    path_axes, heat_axes = figure.subplots(1, 2, sharex=True, sharey=True)
    motions, firsts = np.unique(tables.objects.motion, return_index=True)
    paths = np.split(tables.paths.pixels[:, :2], firsts)[1:]
    path_axes.add_collection(LineCollection(paths, colors=label_rgba(motions).tolist(), linewidths=0.8))
    path_axes.set(title="Paths", aspect="equal", xlabel="x (pixel)", ylabel="y (pixel)")
    image = heat_axes.imshow(time, "inferno", vmin=0, vmax=hottest(time), extent=(-0.5, right, bottom, -0.5))
    heat_axes.set(title="Occupancy", xlabel="x (pixel)", xlim=(-0.5, right), ylim=(bottom, -0.5))
    label = f"Time in each {cell} × {cell} pixels ({tables.calibration.time_unit})"
    figure.colorbar(image, label=label, extend="max", shrink=0.8)
    closed = [(name, (*zone, zone[0])) for name, zone in tables.settings.zones.items()]
    for axes, ink in ((path_axes, "black"), (heat_axes, "white")):
        for name, points in (*closed, *tables.settings.lines.items()):
            axes.plot(*np.transpose(points), color=ink, linewidth=0.8)
            axes.text(*points[0], f" {name}", color=ink, va="top", parse_math=False, clip_on=True)
    return figure
