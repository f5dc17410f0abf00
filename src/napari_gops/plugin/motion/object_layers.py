"""Each object's path and name, as a Tracks and a Points layer."""

from collections.abc import Iterator
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Layer, Points, Tracks

from napari_gops.plugin.motion.canvas import Canvas, redraw_points, redraw_tracks
from napari_gops.plugin.motion.overview import Overview

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

PATH_LENGTH = 60  # frames
FULL_NAMES = 4  # with more objects at once, each that has no name of its own shows only its number
MAX_NAMES = 60  # and with more than this, only those that are chosen or named show anything
RING = 1.5  # the ring round a chosen object, over its long side
ABOVE = 0.5  # how far above its object's centre a name's foot is, over the usual long side
CLEAR = 1 / 80  # of the picture; about half a name's height, with all of the picture in view
MOST_ABOVE = 1 / 25  # of the picture; the name of a large object stands on it, and not on its neighbour
TEXT_SIZE = 9
PLATE = "█"  # napari's text has no backing, so a row of these lies under each name
LETTER_WIDTH = 0.8  # over the width of one of those
PLATE_INK, NAME_INK = (0.1, 0.1, 0.1, 0.85), (1.0, 1.0, 1.0, 1.0)
PALE = 140  # of 255
DARK_INK = 0.2, 0.25, 0.9, 1.0  # black would be lost where a ring runs off the picture, onto the canvas


class ObjectLayers:
    def __init__(self, canvas: Canvas, result: "MotionResult", overview: Overview | None) -> None:
        """Without an `overview` they are empty, until `show` brings one."""
        self._canvas, self._result, self._overview = canvas, result, overview
        self._chosen: tuple[int, ...] = ()
        self._ink = _legible_ink(result)
        self._take_excerpt(0)
        self.paths = self._path_layer("objects", self._rows) if canvas.can_have_tracks else None
        self.names = Points(
            ndim=canvas.plane.ndim,
            features={"name": np.empty(0, str), "text": np.empty(0, str)},
            text={"string": "text", "size": TEXT_SIZE, "color": NAME_INK, "anchor": "center"},
            face_color="transparent",
            canvas_size_limits=(0, 10_000),
            **canvas.arguments("names"),
        )
        self.names.text.blending = "translucent_no_depth"  # or in 3D each object would hide its own name
        self._draw_names()

    def __iter__(self) -> Iterator[Layer]:
        return (layer for layer in (self.paths, self.names) if layer is not None)

    @property
    def shows_whole_paths(self) -> bool:
        return self.paths is not None and self.paths.tail_length > PATH_LENGTH

    @shows_whole_paths.setter
    def shows_whole_paths(self, whole: bool) -> None:
        """napari fades a path over its length, so it is made longer than the clip."""
        if self.paths is not None:
            self.paths.tail_length = PATH_LENGTH + whole * 3 * self._result.trajectories.n_frames

    def show(
        self, result: "MotionResult", overview: Overview | None, chosen: tuple[int, ...], frame: int
    ) -> None:
        is_new = overview is not self._overview
        is_relabelled = (result.names, result.settings.arenas, chosen) != (
            self._result.names,
            self._result.settings.arenas,
            self._chosen,
        )
        self._result, self._overview, self._chosen = result, overview, chosen
        if is_new:
            self.move_to(frame)
        elif is_relabelled:
            self._draw_names()

    def move_to(self, frame: int) -> None:
        self._take_excerpt(frame)
        if self.paths is not None:
            redraw_tracks(self.paths, *self._path_data(self._rows))
            if graph := self._graph(self._rows):
                self.paths.graph = graph
        self._draw_names()

    def whole_paths(self) -> Tracks:
        """A layer with every row, however long napari takes over it. It does not follow corrections."""
        assert self._overview is not None
        layer = self._path_layer("objects, whole", np.arange(len(self._overview.objects)))
        layer.metadata = {}
        return layer

    def _take_excerpt(self, frame: int) -> None:
        everything = range(self._result.trajectories.n_frames), np.empty(0, int)
        self.frames, self._rows = self._overview.around(frame) if self._overview else everything

    def _path_layer(self, kind: str, rows: np.ndarray) -> Tracks:
        style: dict[str, Any] = {"graph": self._graph(rows), "tail_length": PATH_LENGTH, "tail_width": 3}
        return self._canvas.tracks_layer(kind, *self._path_data(rows), **style)

    def _path_data(self, rows: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        if self._overview is None:
            nowhere = np.empty((0, len(self._canvas.plane.axes) - 1))
            return self._canvas.track_rows(rows, rows, nowhere), {"motion": rows, "inferred": rows}
        shown = self._overview.objects.select(rows)
        features = {"motion": shown.motion, "inferred": 1 * shown.inferred}
        return self._canvas.track_rows(shown.motion, shown.frame, shown.position), features

    def _graph(self, rows: np.ndarray) -> dict[int, list[int]]:
        if self._overview is None or not self._result.parents:
            return {}
        drawn = set(np.unique(self._overview.objects.motion[rows]).tolist())
        return {child: [parent] for child, parent in self._result.parents.items() if {child, parent} <= drawn}

    def _draw_names(self) -> None:
        if self._overview is None:
            return
        result, objects, rows = self._result, self._overview.objects, self._rows
        rows = rows[(objects.frame[rows] >= self.frames.start) & (objects.frame[rows] < self.frames.stop)]
        if self._overview.most_at_once > MAX_NAMES:
            rows = rows[np.isin(objects.motion[rows], [*self._chosen, *result.names])]
        if not len(rows) and not len(self.names.data):
            return
        motions, which = np.unique(objects.motion[rows], return_inverse=True)
        in_full = self._overview.most_at_once <= FULL_NAMES
        texts = [result.name(m) if in_full or m in result.own_names else str(m) for m in motions.tolist()]
        plates = [PLATE * ceil(LETTER_WIDTH * len(text)) for text in texts]
        is_plate = np.repeat([True, False], len(rows))
        shown = np.array([*plates, *texts], str)[np.r_[which, which + len(texts)]]
        rows = np.tile(rows, 2)
        which = np.tile(which, 2)
        layer = self.names
        with layer.events.set_data.blocker():  # or napari lays the text out at every step
            redraw_points(layer, self._canvas.plane.coordinates(objects.frame[rows], objects.position[rows]))
            layer.selected_data = set()
            layer.features = {"name": np.array(texts, str)[which], "motion": motions[which], "text": shown}
            if len(rows):
                is_chosen = np.isin(motions, self._chosen)[which] & ~is_plate
                layer.text.color = np.where(is_plate[:, None], PLATE_INK, NAME_INK)
                usual = np.median(self._overview.sides[rows], axis=0)
                span = max(result.size) if result.size else np.ptp(objects.box[rows])
                up = min(ABOVE * usual.max(), MOST_ABOVE * span) + CLEAR * span
                layer.size = self._overview.sizes[rows] * np.where(is_chosen, RING, 1)
                layer.border_width = 0.04 * is_chosen
                layer.border_color = np.outer(is_chosen, self._ink)
                layer.text.translation = -up * np.eye(layer.ndim)[self._canvas.plane.axes[-2]]
        layer.editable = False
        layer.refresh()


def _legible_ink(result: "MotionResult") -> np.ndarray:
    """For the rings: dark over a pale picture, such as a backlight, and otherwise white."""
    frame = min(result.settings.tracker.first_frame, result.trajectories.n_frames - 1)
    is_pale = result.frames is not None and np.median(result.frames.colour(frame, (32, 32))) > PALE
    return np.array(DARK_INK) if is_pale else np.ones(4)
