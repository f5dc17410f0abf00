"""The lineage tree: a line for each cell's life, which forks where it divides."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from napari_gops.analysis.lineage import tree_lanes
from napari_gops.analysis.tables import Tables
from napari_gops.analysis.titles import title_of
from napari_gops.io.colours import label_rgba

LANE_HEIGHT = 0.17  # inches, which a name needs
MOST_NAMED = 150  # lanes; a taller figure fits no page, so its lanes get closer and lose their names
LANES_ACROSS = 40  # the figure's width over a lane's height
REACH = 0.6  # lanes; a click farther than this from every line picks nothing


class LineageTree:
    """Of the whole recording, since a trial's period would cut families apart."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        objects = tables.bodies.objects
        self.motions, firsts, counts = np.unique(objects.motion, return_index=True, return_counts=True)
        self.births = tables.clock[objects.frame[firsts]]
        self.ends = tables.clock[objects.frame[firsts + counts - 1] + 1]
        lanes = tree_lanes(self.motions.tolist(), tables.parents)
        self.lanes = np.array([lanes[motion] for motion in self.motions.tolist()])
        self.n_lanes = int(self.lanes.max(initial=0)) + 1

    def figure(self) -> Figure:
        tables = self._tables
        height = max(3, 0.8 + LANE_HEIGHT * min(self.n_lanes, MOST_NAMED))
        figure = Figure(figsize=(7, height), layout="constrained")
        axes = figure.add_subplot()
        lives = np.stack([np.c_[self.births, self.lanes], np.c_[self.ends, self.lanes]], axis=1)
        children, mothers = np.searchsorted(self.motions, np.reshape(list(tables.parents.items()), (-1, 2)).T)
        corners = np.c_[self.births[children], self.lanes[mothers]]
        forks = np.stack([lives[mothers, 1], corners, lives[children, 0]], axis=1)
        is_named = self.n_lanes <= MOST_NAMED
        colours = label_rgba(self.motions).tolist()
        axes.add_collection(LineCollection(list(forks), colors="0.4", linewidths=0.7))
        axes.add_collection(LineCollection(list(lives), colors=colours, linewidths=2.2 if is_named else 0.6))
        for motion, start in zip(self.motions.tolist(), lives[:, 0], strict=True) if is_named else ():
            name = tables.name(motion)
            axes.annotate(name, start, (2, 2.5), textcoords="offset points", size=6.5, parse_math=False)
        title = title_of("time", tables.calibration.time_unit)
        axes.set(xlim=tables.clock[[0, -1]], ylim=(self.n_lanes - 0.5, -1), xlabel=title, yticks=[])
        axes.tick_params(top=True, labeltop=True)  # a tall tree's foot is out of sight
        axes.spines[["left", "right"]].set_visible(False)
        if not tables.parents:
            axes.set_title("No object divides")
        return figure

    def pick(self, time: float, lane: float) -> tuple[int, int] | None:
        """The cell whose line is at this place of the figure, and its frame that is nearest to that time."""
        tables = self._tables
        outside = np.maximum(self.births - time, time - self.ends).clip(min=0) / np.ptp(tables.clock)
        across = np.abs(self.lanes - lane) / max(1, self.n_lanes / MOST_NAMED)
        distances = across + LANES_ACROSS * outside
        if distances.min(initial=np.inf) > REACH:
            return None
        motion = int(self.motions[distances.argmin()])
        frames = tables.bodies.objects.frame[tables.bodies.objects.rows_of(motion)]
        return motion, int(frames[np.abs(tables.clock[frames] - time).argmin()])
