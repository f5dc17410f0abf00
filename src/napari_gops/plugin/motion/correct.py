"""Correcting which motion the feature tracks belong to."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from qtpy.QtWidgets import QMenu

from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED
from napari_gops.plugin.layout import allow, button, counted, menu_button, row
from napari_gops.plugin.motion.menus import LISTED, add_motions
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult


class CorrectPanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.select = button(
            "Select points",
            "Drag over points in the picture, or Shift-click them. Press again to pan and zoom.",
            self._toggle_selecting,
        )
        self.select.native.setCheckable(True)
        self.assign = menu_button(
            "Assign to", "Give the selected points' tracks to a motion.", self._list_homes
        )
        self.refine = button(
            "Refine", "Hold the corrected tracks fixed and let the rest follow.", self._refine
        )
        self.merge = menu_button("Merge into", "Join the chosen motion to another.", self._list_partners)
        self.split = button(
            "Split", "Cut the chosen motion in two where its tracks differ most.", self._split
        )
        self.background = button(
            "Make background", "Measure and mask against the chosen motion.", self._make_background
        )
        super().__init__(
            viewer,
            run,
            row(self.select, self.assign, self.refine),
            row(self.merge, self.split, self.background),
        )
        self.margins = (0, 0, 0, 0)

    def show_session(self, session: Session | None) -> None:
        if self._session is not None:
            self._session.layers.points.events.mode.disconnect(self._show_mode)
        super().show_session(session)
        if session is None:
            return
        session.layers.points.events.mode.connect(self._show_mode)
        self._show_mode()
        chosen = session.focus not in (None, UNASSIGNED)
        allow(self.split, session.result.why_not("split"), chosen)
        self.merge.enabled = chosen and session.result.n_motions > 1
        why_not = (
            "Labels have no background tracks to exchange." if session.result.found_by == "labels" else None
        )
        allow(self.background, why_not, chosen and session.focus != BACKGROUND)
        allow(self.refine, session.result.why_not("refine"), bool(session.result.corrected.any()))

    @property
    def _motion(self) -> int:
        return self.session.focus or UNASSIGNED

    def _show_mode(self) -> None:
        self.select.native.setChecked(self.session.layers.points.mode == "select")

    def _toggle_selecting(self) -> None:
        points = self.session.layers.points
        selecting = points.mode != "select"
        if points not in self._viewer.layers:
            self._viewer.add_layer(points)
        self._viewer.layers.selection.active = points
        points.visible = True
        points.mode = "select" if selecting else "pan_zoom"

    def _list_homes(self, menu: QMenu) -> None:
        menu.addAction("A new motion", partial(self._assign, None))
        session, near = self.session, []
        selected = sorted(session.layers.points.selected_data)
        if session.overview is not None and selected:
            place = session.layers.points.data[selected].mean(0)[list(session.layers.plane.axes[:0:-1])]
            near = session.overview.nearest(place, session.frame, LISTED)
        motions = list(dict.fromkeys([BACKGROUND, *session.result.motions, UNASSIGNED]))
        add_motions(menu, session.result, motions, [BACKGROUND, UNASSIGNED, *near], self._assign)

    def _list_partners(self, menu: QMenu) -> None:
        result, chosen = self.session.result, self._motion
        add_motions(menu, result, [motion for motion in result.motions if motion != chosen], [], self._merge)

    def _assign(self, motion: int | None) -> None:
        with self._run.reporting_errors():
            tracks = self.session.layers.selected_tracks()
            if not len(tracks):
                raise ValueError("No points are selected. Press Select points, and drag over some.")
            result = self.session.result.assign(tracks, motion)
            self.session.correct(result)
            name = result.name(int(result.labels[tracks[0]]))
            self._run.say(f"Moved {counted(len(tracks), 'track')} to {name}. Refine lets the rest follow.")

    def _merge(self, into: int) -> None:
        with self._run.reporting_errors():
            self.session.correct(self.session.result.merge(self._motion, into))

    def _make_background(self) -> None:
        with self._run.reporting_errors():
            self.session.correct(self.session.result.set_background(self._motion))
            self.session.choose()

    def _split(self) -> None:
        self._correct_in_background(partial(self.session.result.split, self._motion))

    def _refine(self) -> None:
        self._correct_in_background(self.session.result.refine)

    def _correct_in_background(self, job: Callable[[Progress], "MotionResult"]) -> None:
        session, before = self.session, self.session.result

        def finish(result: "MotionResult") -> None:
            if session.result is not before:
                raise ValueError("The result changed in the meantime. Try again.")
            session.correct(result)
            session.choose()
            self._run.say(f"Moved {counted(int((result.labels != before.labels).sum()), 'track')}.")

        self._run.start(
            job, finish, needs=[layer for layer in session.layers if layer in self._viewer.layers]
        )
