"""Proofreading: going through the doubtful moments, and saying who is who from the frame on screen."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from magicgui.widgets import Widget
from napari.components import ViewerModel
from qtpy.QtWidgets import QMenu

from napari_gops.objects.labelling import BACKGROUND
from napari_gops.plugin.layers import to_world
from napari_gops.plugin.layout import allow, button, folded, holding, menu_button, row
from napari_gops.plugin.motion.division_menu import list_divisions
from napari_gops.plugin.motion.doubt_list import WORDING, DoubtList
from napari_gops.plugin.motion.heading_menu import HeadingMenu
from napari_gops.plugin.motion.menus import LISTED, add_motions
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls

if TYPE_CHECKING:
    from napari_gops.linking.doubts import Doubt

NEXT_KEY = "N"
LEGIBLE = 30  # screen pixels; the view zooms in until an object in doubt is so long


class CheckPanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls, feature_tools: Widget) -> None:
        self.doubts = DoubtList()
        self.next = button("", f"Go to the worst moment that you have not seen. Key: {NEXT_KEY}", self.go_on)
        self.undo = button("Undo", "Take back the last correction. Key: Ctrl+Z", lambda: self.session.undo())
        self.redo = button("Redo", "Make it again. Key: Ctrl+Shift+Z", lambda: self.session.redo())
        self.undo.max_width = self.redo.max_width = 64
        self.swap = menu_button(
            "Swap",
            "From this frame on, exchange the chosen object's identity with another's.",
            partial(self._list_others, self._swap),
        )
        self.join = menu_button(
            "Join",
            "From this frame on, the chosen object and another are one. The older keeps its name.",
            partial(self._list_others, self._join),
        )
        self.cut = button("Cut", "From this frame on, the chosen object is a new one.", self._cut)
        self.remove_object = menu_button("Remove", "The chosen object is background.", self._list_removals)
        self.division = menu_button(
            "Division",
            "Say that the chosen object divides or is born in a division, or that it does not.",
            lambda menu: list_divisions(menu, self.session, run),
        )
        self.heading = HeadingMenu(viewer, run)
        super().__init__(
            viewer,
            run,
            row(self.next, self.undo, self.redo),
            holding(self.doubts),
            row(self.swap, self.join, self.cut),
            row(self.remove_object, self.division, self.heading.button),
            folded("Feature tracks", feature_tools),
        )
        self.native.layout().addStretch()
        self.doubts.picked.connect(self._go_to)

    def show_session(self, session: Session | None) -> None:
        super().show_session(session)
        self.doubts.show_session(session)
        self.heading.show_session(session)
        if session is None:
            return
        count = len(self.doubts.rows.doubts)
        self.next.text, self.next.enabled = f"Next of {count:,} doubts ({NEXT_KEY})", count > 0
        if session.overview is None:
            self.next.text = "Looking for doubts…"
        elif count == 1:
            self.next.text = f"Go to the doubt ({NEXT_KEY})"
        elif count == 0:
            self.next.text = "See the warning above" if session.result.warning else "No doubts"
        is_object = (session.focus or BACKGROUND) > BACKGROUND
        self.cut.enabled = self.remove_object.enabled = is_object
        self.swap.enabled = self.join.enabled = is_object and len(self._others()) > 0
        allow(self.division, session.result.why_not("divide"), is_object)
        self.undo.enabled, self.redo.enabled = bool(session.past), bool(session.future)

    def go_on(self) -> None:
        if self._session is not None and not self._run.busy and not self.doubts.pick_next():
            if self.session.result.warning:
                self._run.say("No other moment is listed, but the warning still holds.", error=True)
            else:
                self._run.say("You have seen every doubt.")

    def _go_to(self, doubt: "Doubt") -> None:
        session = self.session
        session.go_to_object(doubt.motions[0], doubt.frame)
        session.choose(*doubt.motions)
        self._run.say(WORDING[doubt.kind][1])
        if (overview := session.overview) and (
            at := overview.row_near(doubt.motions[0], doubt.frame)
        ) is not None:
            self._bring_into_view(overview.objects.position[at], overview.sizes[at])

    def _bring_into_view(self, position: np.ndarray, size: float) -> None:
        layers, camera, dims = self.session.layers, self._viewer.scene.camera, self._viewer.dims
        if dims.ndisplay != 2:
            return
        ends = layers.plane.coordinates(np.zeros(2), position + np.outer([0, size], np.eye(len(position))[0]))
        shown = np.subtract(dims.displayed, dims.ndim)
        place, edge = (to_world(layers.points, end, dims.units)[shown] for end in ends)
        camera.zoom = max(camera.zoom, LEGIBLE / (float(np.linalg.norm(edge - place)) or np.inf))
        room = (np.divide(self._viewer.canvas.size, 2) - LEGIBLE).clip(0) / camera.zoom
        if np.any(np.abs(place - camera.center[-2:]) > room):
            # As near the middle as leaves the canvas filled with the picture.
            low, high = self._viewer.layers.extent.world[:, shown]
            inset = np.minimum(room, (high - low) / 2)
            camera.center = tuple(place.clip(low + inset, high - inset))

    @property
    def _motion(self) -> int:
        return self.session.focus or BACKGROUND

    def _others(self) -> list[int]:
        chosen = self._motion
        return [motion for motion in self.session.result.motions if motion not in (BACKGROUND, chosen)]

    def _list_others(self, act: Callable[[int], None], menu: QMenu) -> None:
        session, likeliest = self.session, list(self.session.chosen)
        if (overview := session.overview) and (
            at := overview.row_near(self._motion, session.frame)
        ) is not None:
            likeliest += overview.nearest(overview.objects.position[at], session.frame, LISTED + 1)
        add_motions(menu, session.result, self._others(), likeliest, act)

    def _list_removals(self, menu: QMenu) -> None:
        menu.addAction("In every frame", partial(self._remove, 0))
        menu.addAction(f"From frame {self.session.frame} on", partial(self._remove, self.session.frame))

    def _swap(self, other: int) -> None:
        result, motion, frame = self.session.result, self._motion, self.session.frame
        with self._run.reporting_errors():
            self.session.correct(result.swap(motion, other, frame))
            self._run.say(f"Swapped {result.name(motion)} and {result.name(other)}{_from(frame)}.")

    def _join(self, other: int) -> None:
        result, overview, frame = self.session.result, self.session.overview, self.session.frame
        older, younger = other, self._motion
        if overview is not None:
            older, younger = sorted((older, younger), key=lambda motion: overview.span(motion).start)
            if overview.span(older).stop <= overview.span(younger).start:
                frame = overview.span(younger).start  # one follows the other, so no stub is left
        with self._run.reporting_errors():
            self.session.correct(result.merge(younger, older, frame=frame), choose=older)
            self._run.say(f"Joined {result.name(younger)} to {result.name(older)}{_from(frame)}.")

    def _cut(self) -> None:
        motion, frame = self._motion, self.session.frame
        with self._run.reporting_errors():
            result, new = self.session.result.cut(motion, frame)
            self.session.correct(result, choose=new)
            self._run.say(f"{result.name(motion)} is {result.name(new)}{_from(frame)}.")

    def _remove(self, frame: int) -> None:
        result, motion = self.session.result, self._motion
        with self._run.reporting_errors():
            self.session.correct(result.remove(motion, frame))
            self._run.say(f"Removed {result.name(motion)}{_from(frame)}.")


def _from(frame: int) -> str:
    return f" from frame {frame} on" if frame else ""
