"""Correcting a result by pointing."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QMenu

from napari_gops.io.colours import label_hex
from napari_gops.motion.labelling import BACKGROUND, UNASSIGNED
from napari_gops.plugin.layout import button, menu_button, menu_text, row
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

ICON_SIZE = 12


class CorrectPanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls, rename: Callable[[int], None]) -> None:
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
        self.rename = button("Rename", "Name the chosen motion.", lambda: rename(self._motion))
        self.background = button(
            "Make background", "Measure and mask against the chosen motion.", self._make_background
        )
        self.show_all = button("Show all", "Show every motion again.", lambda: self.session.show_alone(None))
        self.undo = button("Undo", "Take back the last correction.", lambda: self.session.undo())
        self.redo = button("Redo", "Make the correction again.", lambda: self.session.redo())
        super().__init__(
            viewer,
            run,
            row(self.select, self.assign, self.refine),
            row(self.merge, self.split, self.rename),
            row(self.background, self.show_all),
            row(self.undo, self.redo),
        )
        self.native.layout().addStretch()

    def show_session(self, session: Session | None) -> None:
        if self._session is not None:
            self._session.layers.points.events.mode.disconnect(self._show_mode)
        super().show_session(session)
        if session is None:
            return
        session.layers.points.events.mode.connect(self._show_mode)
        self._show_mode()
        chosen = session.focus not in (None, UNASSIGNED)
        self.split.enabled = self.rename.enabled = chosen
        self.merge.enabled = chosen and session.result.n_motions > 1
        self.background.enabled = chosen and session.focus != BACKGROUND
        self.show_all.enabled = session.focus is not None
        self.refine.enabled = bool(session.result.corrected.any())
        self.undo.enabled, self.redo.enabled = bool(session.past), bool(session.future)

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
        self._add_motions(menu, [*self.session.result.motions, UNASSIGNED], self._assign)

    def _list_partners(self, menu: QMenu) -> None:
        self._add_motions(menu, [m for m in self.session.result.motions if m != self._motion], self._merge)

    def _add_motions(self, menu: QMenu, motions: list[int], act: Callable[[int], None]) -> None:
        for motion in motions:
            swatch = QPixmap(ICON_SIZE, ICON_SIZE)
            swatch.fill(QColor(label_hex(motion)))
            text = menu_text(self.session.result.name(motion))
            menu.addAction(QIcon(swatch), text, partial(act, motion))

    def _assign(self, motion: int | None) -> None:
        with self._run.reporting_errors():
            tracks = self.session.layers.selected_tracks()
            if not len(tracks):
                raise ValueError("No points are selected. Press Select points, and drag over some.")
            result = self.session.result.assign(tracks, motion)
            self.session.correct(result)
            name = result.name(int(result.labels[tracks[0]]))
            self._run.say(f"Tracks given to {name}: {len(tracks):,}. Refine lets the rest follow.")

    def _merge(self, into: int) -> None:
        self.session.correct(self.session.result.merge(self._motion, into))

    def _make_background(self) -> None:
        self.session.correct(self.session.result.set_background(self._motion))
        self.session.show_alone(None)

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
            session.show_alone(None)
            self._run.say(f"Tracks that changed motion: {(result.labels != before.labels).sum():,}.")

        self._run.start(
            job, finish, needs=[layer for layer in session.layers if layer in self._viewer.layers]
        )
