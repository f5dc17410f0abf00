"""An arrow on each animal that points the way it faces, as a Vectors layer."""

from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from napari.components import ViewerModel
from napari.layers import Vectors

from napari_gops.io.colours import label_rgba
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.motion.overview import Overview
from napari_gops.plugin.motion.session import KEY, Session
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

REACH = 0.9  # of an object's usual diagonal, from its centre, so that the point stands clear of its nose
WIDTH = 0.07  # of the usual arrow's length


class HeadingArrows:
    """They follow the session's corrections, slider and placement until they are closed."""

    def __init__(self, viewer: ViewerModel, session: Session) -> None:
        self._viewer = viewer
        self.session = session
        self._measuring = Latest()
        self._overview: Overview | None = None
        self._arrows: np.ndarray | None = None
        """(R, 2) in pixels, for each of the overview's rows. None until they are measured."""
        self._frames = range(0)
        canvas = session.layers.canvas
        arguments = canvas.arguments("headings") | {
            "metadata": {KEY: None}
        }  # ours, but no part of the result
        self.layer = Vectors(ndim=canvas.plane.ndim, vector_style="arrow", opacity=0.8, **arguments)
        selected = set(viewer.layers.selection)
        viewer.add_layer(self.layer)
        viewer.layers.selection = selected  # the result's layers have the keys for Undo and Redo
        session.changed.connect(self._follow)
        session.frame_changed.connect(self._catch_up)
        self._follow()

    @property
    def is_shown(self) -> bool:
        return self.layer in self._viewer.layers and self.layer.visible

    def close(self) -> None:
        self._measuring.cancel()
        self.session.changed.disconnect(self._follow)
        self.session.frame_changed.disconnect(self._catch_up)
        with suppress(ValueError):  # the user has deleted it
            self._viewer.layers.remove(self.layer)

    def _follow(self) -> None:
        session = self.session
        session.layers.canvas.line_up(self.layer)
        if session.is_surveyed and session.overview is not self._overview:
            result = session.result
            self._overview = session.overview
            self._arrows = None
            self._measuring.start(lambda progress: _arrows_of(result, progress), self._take)

    def _take(self, outcome: Future[np.ndarray]) -> None:
        self._arrows = outcome.result()
        self._frames = range(0)
        self._catch_up(self.session.frame)

    def _catch_up(self, frame: int) -> None:
        if self._overview is None or self._arrows is None or frame in self._frames:
            return
        self._frames, rows = self._overview.around(frame)
        rows = rows[np.isfinite(self._arrows[rows, 0])]
        shown = self._overview.objects.select(rows)
        arrows = self._arrows[rows]
        plane = self.session.layers.plane
        starts = plane.coordinates(shown.frame, shown.position)
        tips = plane.coordinates(shown.frame, shown.position + arrows)
        self.layer.data = np.stack([starts, tips - starts], axis=1)
        if len(rows):
            self.layer.edge_color = label_rgba(shown.motion)
            self.layer.edge_width = WIDTH * float(np.median(np.hypot(*arrows.T)))


def _arrows_of(result: "MotionResult", progress: Progress) -> np.ndarray:
    from napari_gops.runs.headings import bodies_of

    bodies = bodies_of(result, progress)
    objects = bodies.objects
    _, owner, counts = np.unique(objects.motion, return_inverse=True, return_counts=True)
    diagonals = np.bincount(owner, np.hypot(*(objects.box[:, 2:] - objects.box[:, :2]).T)) / counts
    return bodies.facing * (REACH * diagonals[owner] / np.hypot(*bodies.facing.T))[:, None]
