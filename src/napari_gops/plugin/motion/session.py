"""A result on show: its layers, its history of corrections, and the motion in focus.

The layers' metadata hold the session, so the dock, the writers and scripts all find the same one.
"""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtCore import QCoreApplication, QTimer
from qtpy.QtWidgets import QWidget

from napari_gops.io.extensions import RUN_EXTENSION
from napari_gops.motion.analysis_settings import ROLES, SCALES, AnalysisSettings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layers import to_data
from napari_gops.plugin.modal import run_modal
from napari_gops.plugin.motion.canvas import show_frame
from napari_gops.plugin.motion.layers import ResultLayers
from napari_gops.plugin.motion.lesson_files import may_replace
from napari_gops.plugin.motion.overview import Overview
from napari_gops.plugin.motion.placing import placed
from napari_gops.plugin.motion.source import Source, move_slider
from napari_gops.plugin.motion.strokes import Strokes
from napari_gops.plugin.motion.teaching import restore_teaching, teaching_of
from napari_gops.plugin.work import Work
from napari_gops.progress import Cancelled

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

KEY = "gops"
AT_ONCE = 150_000  # points and outlines; the objects of a larger result are found in the background
STEP = 3  # frames; a move no longer than this is playing or stepping, not dragging
# A dragged slider must rest before an excerpt is drawn. The rest is counted in ticks, since a single timeout
# would run out while a slow frame is still being drawn.
REST_TICKS, TICK_MILLISECONDS = 3, 40
PLACEMENT_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")


class Session(Work):
    extension = RUN_EXTENSION
    result: "MotionResult"
    frame_changed = Signal(int)

    def __init__(self, result: "MotionResult", source: Source | None, path: Path | None = None) -> None:
        super().__init__()
        self.result, self.source = placed(result, source), source
        self.path = path
        """The file that it was opened from or last saved in."""
        self.overview = Overview(self.result) if _is_quick(result) else None
        """Of the objects. After a correction to a long clip it is out of date for a moment."""
        self.layers = ResultLayers(self.result, self.overview, source, {KEY: self})
        self.name = self.layers.canvas.name
        self.chosen: tuple[int, ...] = ()
        """The motions that are picked out, such as two that touch. The first is the focus."""
        self.seen_doubts: set[tuple[int, frozenset[int]]] = set()
        self.frame = 0
        self._saved = _corrections(self.result)
        self.saved_set_up = drawn_by_hand(self.result.settings)
        """What a file holds of its arenas, scale and zones."""
        self._surveying = Latest()
        self._viewer: ViewerModel | None = None
        self._rest: QTimer | None = None
        self._ticks = 0
        self.strokes = self._new_strokes()
        self.layers.points.events.data.connect(self._restore_points)
        for layer in self.layers:
            layer.bind_key("Control-Z", lambda _: self.undo(), overwrite=True)
            layer.bind_key("Control-Shift-Z", lambda _: self.redo(), overwrite=True)
        for layer in source.layers if source else ():
            for name in PLACEMENT_EVENTS:
                getattr(layer.events, name).connect(self._line_up)

    def is_shown_by(self, layer: Layer) -> bool:
        return layer in self.layers

    def all_layers(self) -> list[Layer]:
        sources = self.source.layers if self.source else []
        return [*sources, *self.layers]

    @property
    def focus(self) -> int | None:
        return self.chosen[0] if self.chosen else None

    @property
    def is_surveyed(self) -> bool:
        """Whether the overview is that of the result on show."""
        return self.overview is not None and self.overview.describes(self.result)

    @property
    def is_unsaved(self) -> bool:
        """Whether it holds corrections, arenas, zones, a scale or trials that no file does."""
        now = _corrections(self.result)
        set_up = drawn_by_hand(self.result.settings)
        is_corrected = self.result.edited and any(a is not b for a, b in zip(now, self._saved, strict=True))
        return is_corrected or (any(set_up) and set_up != self.saved_set_up)

    def write(self, path: Path, parent: QWidget) -> None:
        result = self.result
        if not may_replace(parent, path, result.detector):
            raise Cancelled
        run_modal(f"Writing {path.name}", partial(result.save, path))
        self.mark_saved(result, path)

    def mark_saved(self, result: "MotionResult | None", path: Path | None = None) -> None:
        self.path = path or self.path
        self._saved = (None,) * len(self._saved) if result is None else _corrections(result)
        self.saved_set_up = () if result is None else drawn_by_hand(result.settings)
        if result is not None and self.source is not None and (teaching := teaching_of(self.source.layer)):
            teaching.mark_detector_saved(result.detector, path)
        self.changed.emit()

    @property
    def notes(self) -> list[str]:
        """What the user should know about this result."""
        result, notes = self.result, list(self.result.notes)
        if result.frames is None and result.video_path is not None:
            lost = next((path for path in result.video_paths if not path.exists()), result.video_path)
            notes.append(f"{lost.name} was not found. Use Locate video, under Save.")
        if self.layers.tracks is None:
            notes.append("No paths are drawn: a Tracks layer needs time first, or y and x last.")
        elif self.overview is not None and not self.overview.is_whole:
            notes.append("The objects layer holds the frames near the slider. Export adds a whole one.")
        return notes

    def follow(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        restore_teaching(self.result, self.source, self.path)
        if self._rest is None and QCoreApplication.instance() is not None:
            self._rest = QTimer()
            self._rest.timeout.connect(self._on_tick)
        viewer.dims.events.point.connect(self._on_slider)
        self._on_slider()
        self._catch_up()
        if not self._surveying.busy:
            self._survey()

    def restart(self, result: "MotionResult", overview: Overview, source: Source | None) -> None:
        """Show a new run in the same layers. Call `draw_objects` next."""
        self._end_history()
        self.seen_doubts.clear()
        self._surveying.cancel()
        self.source, self.chosen, self.overview = source, (), overview
        self.result = placed(result, source)
        self._saved = _corrections(result)
        self.layers.show(self.result, self.chosen, self.frame)
        if self.layers.masks is not None:  # the old strokes would keep the old run in memory
            self.layers.masks.events.paint.disconnect(self.strokes)
            self.strokes = self._new_strokes()

    def draw_objects(self) -> None:
        self.layers.objects.show(self.result, self.overview, self.chosen, self.frame)
        self.changed.emit()

    def correct(self, result: "MotionResult", choose: int | None = None) -> None:
        self.chosen = self.chosen if choose is None else (choose,)
        self._begin_step()
        self._show(result)

    def set_up(self, analysis: AnalysisSettings, arenas: dict[str, Any] | None = None) -> None:
        """Measure in another way. That is no correction, and Undo leaves it as it is.

        `arenas` are those of the run, under other names.
        """
        result = self.result
        if arenas is not None and arenas != result.settings.arenas:
            result = replace(result, settings=result.settings.model_copy(update={"arenas": arenas}))
        if analysis != result.settings.analysis:
            result = result.with_analysis(**dict(analysis))
        if result is not self.result:
            self._show(result)

    def choose(self, *motions: int) -> None:
        """Ring these motions, and hide the feature tracks of the rest. With none, all are shown."""
        if motions != self.chosen:
            self.chosen = motions
            self._show(self.result)

    def go_to(self, frame: int, z: int | None = None) -> None:
        """Move the viewer's sliders."""
        if self._viewer is not None:
            move_slider(self._viewer.dims, self.layers.points, self.layers.plane, frame, z)

    def go_to_object(self, motion: int, frame: int) -> None:
        """To this frame and, in 3D, to the plane of the object's centre."""
        z = None
        if self.overview is not None and not self.layers.plane.is_flat:
            row = self.overview.row_near(motion, frame)
            z = None if row is None else round(self.overview.objects.position[row, 2])
        self.go_to(frame, z)

    def _new_strokes(self) -> Strokes | None:
        masks = self.layers.masks
        return None if masks is None else Strokes(masks, lambda: self.result, self.correct, self._show)

    def _return_to(self, result: "MotionResult") -> None:
        settings = self.result.settings
        self._show(result if result.settings == settings else replace(result, settings=settings))

    def _line_up(self) -> None:
        for layer in self.layers:
            self.layers.canvas.line_up(layer)
        self._show(self.result)

    def _show(self, result: "MotionResult") -> None:
        earlier = self.result
        self.result = result = placed(result, self.source)
        if earlier is not result:
            earlier.forget()
        self.chosen = tuple(m for m in self.chosen if m in result.motions or m in result.labels)
        self.layers.show(result, self.chosen, self.frame)
        self._survey()
        self.draw_objects()

    def _survey(self) -> None:
        result = self.result
        if self.is_surveyed:
            self._surveying.cancel()
        elif _is_quick(result):
            self._surveying.cancel()
            self.overview = Overview(result)
        else:
            self._surveying.start(lambda _: Overview(result), self._take_overview)

    def _take_overview(self, outcome: Future[Overview]) -> None:
        self.overview = outcome.result()
        self.draw_objects()

    def _on_slider(self) -> None:
        points, dims = self.layers.points, self._viewer.dims if self._viewer else None
        if dims is None or dims.ndim < points.ndim:
            return
        frame = round(to_data(points, dims.point, dims.units)[self.layers.plane.axes[0]])
        frame = min(max(frame, 0), self.result.trajectories.n_frames - 1)
        stepped, self.frame = abs(frame - self.frame) <= STEP, frame
        for layer in self.layers:
            show_frame(layer, frame)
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
        self.layers.catch_up(self.frame)

    def _restore_points(self, event: Any) -> None:
        """A point that was dragged, added or deleted goes back: the layer only pictures the result."""
        if event.action in ("added", "removed", "changed"):
            QTimer.singleShot(0, lambda: self.layers.move_to(self.frame))


def _is_quick(result: "MotionResult") -> bool:
    """Without a window there is nothing to hold up."""
    is_small = len(result.trajectories.frames) + len(result.outlines) <= AT_ONCE
    return is_small or QCoreApplication.instance() is None


def _corrections(result: "MotionResult") -> tuple[object, ...]:
    return result.labels, result.outlines, result.names, result.divisions


def drawn_by_hand(settings: MotionSettings) -> tuple[object, ...]:
    """The part of the settings that would be work to give again."""
    names = (*SCALES, "zones", "lines", *ROLES, "trials")
    return settings.arenas, *(getattr(settings.analysis, name) for name in names)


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
