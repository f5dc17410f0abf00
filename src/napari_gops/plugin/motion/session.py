"""A result on show: its layers, its history of corrections, and the motion in focus.

The layers' metadata hold the session, so the dock, the writers and scripts all find the same one.
"""

from collections import deque
from typing import TYPE_CHECKING, Any, Self

from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtCore import QCoreApplication, QTimer

from napari_gops.plugin.motion.layers import ResultLayers, name_of
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

KEY = "gops"
UNDO_STEPS = 100
STEP = 3  # frames; a move no longer than this is playing or stepping, not dragging
# A dragged slider must rest before an excerpt is drawn. The rest is counted in ticks, since a single timeout
# would run out while a slow frame is still being drawn.
REST_TICKS, TICK_MILLISECONDS = 3, 40
PLACEMENT_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")


class Session:
    changed = Signal()
    """The result or the focus."""
    frame_changed = Signal(int)

    def __init__(self, result: "MotionResult", source: Source | None) -> None:
        self.result, self.source = source.calibrated(result) if source else result, source
        self.name = source.layer.name if source else name_of(result)
        self.layers = ResultLayers(self.result, source, self.name, {KEY: self})
        self.focus: int | None = None
        self.frame = 0
        self.stabilised: Layer | None = None
        self.past: deque[MotionResult] = deque(maxlen=UNDO_STEPS)
        self.future: list[MotionResult] = []
        self._viewer: ViewerModel | None = None
        self._rest: QTimer | None = None
        self._ticks = 0
        self.layers.points.events.data.connect(self._restore_points)
        self.layers.points.bind_key("Control-Z", lambda _: self.undo())
        self.layers.points.bind_key("Control-Shift-Z", lambda _: self.redo())
        if source is not None:
            for name in PLACEMENT_EVENTS:
                getattr(source.layer.events, name).connect(self._line_up)

    def __deepcopy__(self, memo: dict) -> Self:
        """napari copies the metadata of a layer that is duplicated."""
        return self

    @property
    def is_corrected(self) -> bool:
        return bool(self.past or self.result.names or self.result.corrected.any())

    @property
    def notes(self) -> list[str]:
        """What the user should know about this result."""
        result, notes = self.result, list(self.result.notes)
        if result.frames is None and result.video_path is not None:
            notes.append(f"{result.video_path.name} was not found. Use Locate video, under Save.")
        if self.layers.tracks is None:
            notes.append("No tails are drawn: a Tracks layer needs time first among at most four axes.")
        return notes

    def follow(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        if self._rest is None and QCoreApplication.instance() is not None:
            self._rest = QTimer()
            self._rest.timeout.connect(self._on_tick)
        viewer.dims.events.point.connect(self._on_slider)
        self._on_slider()
        self._catch_up()

    def restart(self, result: "MotionResult", source: Source | None) -> None:
        """Show a new run in the same layers."""
        self.past.clear()
        self.future.clear()
        self.source, self.focus = source, None
        self._show(result)

    def correct(self, result: "MotionResult") -> None:
        self.past.append(self.result)
        self.future.clear()
        self._show(result)

    def undo(self) -> None:
        if self.past:
            self.future.append(self.result)
            self._show(self.past.pop())

    def redo(self) -> None:
        if self.future:
            self.past.append(self.result)
            self._show(self.future.pop())

    def show_alone(self, motion: int | None) -> None:
        """Hide all but one motion. None shows them all."""
        if motion != self.focus:
            self.focus = motion
            self._show(self.result)

    def go_to(self, frame: int) -> None:
        """Move the viewer's slider."""
        if self._viewer is not None:
            points, plane = self.layers.points, self.layers.plane
            position = list(plane.position)
            position[plane.axes[0]] = frame
            self._viewer.dims.set_point(
                plane.axes[0] - plane.ndim, points.data_to_world(position)[plane.axes[0]]
            )

    def _line_up(self) -> None:
        self.layers.line_up()
        self._show(self.result)

    def _show(self, result: "MotionResult") -> None:
        self.result = result = self.source.calibrated(result) if self.source else result
        if self.focus is not None and self.focus not in result.labels:
            self.focus = None
        self.layers.show(result, self.focus, self.frame)
        self.changed.emit()

    def _on_slider(self) -> None:
        points, dims = self.layers.points, self._viewer.dims if self._viewer else None
        if dims is None or dims.ndim < points.ndim:
            return
        frame = round(points.world_to_data(dims.point)[self.layers.plane.axes[0]])
        frame = min(max(frame, 0), self.result.trajectories.n_frames - 1)
        stepped, self.frame = abs(frame - self.frame) <= STEP, frame
        self.frame_changed.emit(frame)
        if stepped or self._rest is None:
            self._catch_up()
        else:
            self._ticks = 0
            self._rest.start(TICK_MILLISECONDS)

    def _on_tick(self) -> None:
        self._ticks += 1
        if self._rest is not None and self._ticks >= REST_TICKS:
            self._rest.stop()
            self._catch_up()

    def _catch_up(self) -> None:
        if self.frame not in self.layers.frames:
            self.layers.move_to(self.frame)

    def _restore_points(self, event: Any) -> None:
        """A point that was dragged, added or deleted goes back: the layer only pictures the result."""
        if event.action in ("added", "removed", "changed"):
            QTimer.singleShot(0, lambda: self.layers.move_to(self.frame))


def session_of(layer: Layer | None) -> Session | None:
    """The session that this layer pictures."""
    session = None if layer is None else layer.metadata.get(KEY)
    return session if isinstance(session, Session) and layer in session.layers else None


def sessions_in(viewer: ViewerModel) -> list[Session]:
    return list(dict.fromkeys(filter(None, map(session_of, viewer.layers))))


def session_for(viewer: ViewerModel, layer: Layer | None) -> Session | None:
    """The session that was made from this layer, or that it pictures."""
    made_from = (s for s in sessions_in(viewer) if s.source is not None and s.source.layer is layer)
    return session_of(layer) or next(made_from, None)
