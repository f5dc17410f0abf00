"""The usual figures of cells and particles: the rose plot and the mean squared displacement."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_gops.analysis.tables import Tables
from napari_gops.analysis.titles import title_of, unit_of
from napari_gops.io.colours import label_rgba

N_PETALS = 12


def rose_figure(tables: Tables) -> Figure:
    """Every path from one origin, beside how many objects end in each direction. Both are as on screen."""
    unit = tables.calibration.unit
    places = tables.steady_places[:, :2]
    motions, firsts = np.unique(tables.objects.motion, return_index=True)
    paths = [path - path[0] for path in np.split(places, firsts)[1:]]
    colours = label_rgba(motions).tolist()
    ends = np.array([path[-1] for path in paths]).reshape(-1, 2)
    reach = 1.08 * max((np.nan_to_num(np.abs(path)).max() for path in paths), default=0) or 1
    figure = Figure(figsize=(8.5, 4.6), layout="constrained")
    axes = figure.add_subplot(1, 2, 1)
    axes.axhline(color="0.8", linewidth=0.6)
    axes.axvline(color="0.8", linewidth=0.6)
    axes.add_collection(LineCollection(paths, colors=colours, linewidths=0.9))
    axes.scatter(ends[:, 0], ends[:, 1], s=10, c=colours, zorder=3)
    axes.set(title="Paths from one origin", aspect="equal", xlim=(-reach, reach), ylim=(reach, -reach))
    axes.set(xlabel=title_of("x", unit), ylabel=title_of("y", unit))
    # The direction of an object that has gone nowhere is that of its jitter.
    has_moved = np.bincount(tables.objects.motion, tables.paths.length)[motions] > 0
    _draw_rose(figure.add_subplot(1, 2, 2, projection="polar"), ends[has_moved & np.isfinite(ends).all(1)])
    return figure


def msd_figure(tables: Tables) -> Figure:
    """Each object's curve, under the mean over all their pairs of frames."""
    msd = tables.msd()
    figure = Figure(figsize=(5.5, 4.2), layout="constrained")
    axes = figure.add_subplot()
    for name, set_title in (("lag", axes.set_xlabel), ("msd", axes.set_ylabel)):
        set_title(title_of(name, unit_of(name, tables.calibration.unit, tables.calibration.time_unit)))
    if not (msd["msd"] > 0).any():
        axes.set_title("Nothing moves")
        return figure
    motions, firsts = np.unique(msd["motion"], return_index=True)
    curves = np.split(msd[["lag", "msd"]].to_numpy(), firsts[1:])
    axes.add_collection(
        LineCollection(curves, colors=label_rgba(motions).tolist(), linewidths=0.7, alpha=0.6)
    )
    sums = msd[["lag", "msd"]].mul(msd["n"], axis=0).groupby(msd["lag_frames"]).sum()
    pooled = sums.div(msd.groupby("lag_frames")["n"].sum(), axis=0)
    axes.loglog(pooled["lag"], pooled["msd"], color="black", linewidth=2, label=f"Mean of {len(motions):,}")
    free = pooled["msd"].iloc[0] * pooled["lag"] / pooled["lag"].iloc[0]
    axes.loglog(pooled["lag"], free, color="black", linewidth=0.8, linestyle="--", label="Free diffusion")
    axes.legend(frameon=False, loc="upper left")
    return figure


def _draw_rose(axes: Any, displacements: np.ndarray) -> None:
    width = 2 * np.pi / N_PETALS
    petals = np.rint(np.arctan2(displacements[:, 1], displacements[:, 0]) / width).astype(int) % N_PETALS
    axes.bar(width * np.arange(N_PETALS), np.bincount(petals, minlength=N_PETALS), width, edgecolor="white")
    axes.set_theta_direction(-1)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set_title(f"Objects by direction (n = {len(displacements):,})")
