"""A result's figures, by the name of their export. matplotlib is slow to load, so each imports it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from napari_gops.analysis.tables import Tables
from napari_gops.motion.scenery import scene_picture
from napari_gops.runs.segmented import Segmented

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def paths_and_heat_map(result: Segmented, tables: Tables) -> Figure:
    from napari_gops.io.exports.maps import MAP_SIDE, map_figure

    return map_figure(tables, result.size, _backdrop(result, tables, MAP_SIDE))


def rose_plot(_: Segmented, tables: Tables) -> Figure:
    from napari_gops.io.exports.migration_plots import rose_figure

    return rose_figure(tables)


def msd_plot(_: Segmented, tables: Tables) -> Figure:
    from napari_gops.io.exports.migration_plots import msd_figure

    return msd_figure(tables)


def lineage_tree(_: Segmented, tables: Tables) -> Figure:
    from napari_gops.io.exports.lineage_tree import LineageTree

    return LineageTree(tables).figure()


FIGURES: dict[str, Callable[[Segmented, Tables], Figure]] = {
    "heatmap": paths_and_heat_map,
    "rose": rose_plot,
    "msd-plot": msd_plot,
    "lineage": lineage_tree,
}


def _backdrop(result: Segmented, tables: Tables, long_side: int) -> np.ndarray | None:
    """The scene in the coordinates of the paths: those of the first frame, if the camera moves."""
    if result.frames is None:
        return None
    span = result.settings.tracker.frames_of(result.trajectories.n_frames)
    if tables.drift is not None or result.scene != "still":
        span = range(result.first_good_frame, result.first_good_frame + 1)
    return scene_picture(result.frames, span, long_side, tables.progress)
