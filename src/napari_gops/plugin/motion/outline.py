"""Pointing at an object, painting its mask, and cutting it out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points, Shapes
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QMenu

from napari_gops.objects.labelling import BACKGROUND
from napari_gops.plugin.dialogs import ask_to_save
from napari_gops.plugin.layout import add_action, allow, button, menu_button, row
from napari_gops.plugin.motion.model_consent import settled_model
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult


class OutlinePanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.click = button(
            "Follow a click",
            "Click an object in any frame, found or not. It is followed forwards and back.",
            partial(self._ask, Points, "Click the object.", self._follow_point),
        )
        self.box = button(
            "Follow a box",
            "Drag a box round an object in any frame, found or not. It is followed forwards and back.",
            partial(self._ask, Shapes, "Drag a box round the object.", self._follow_box),
        )
        self.drop = button(
            "Remove by click",
            "Click a false object to make it background in every frame.",
            partial(self._ask, Points, "Click the false object.", self._remove),
        )
        self.paint = button(
            "Paint",
            "Add to the chosen object's mask or, if none is chosen, paint a new one. Frames nearby follow.",
            partial(self._use_tool, "paint"),
        )
        self.erase = button(
            "Erase", "Take from the masks. The frames nearby follow.", partial(self._use_tool, "erase")
        )
        self.cut_out = menu_button(
            "Cut out",
            "Export the chosen object, or all if none is chosen, with a soft edge.",
            self._list_cutouts,
        )
        rows = row(self.click, self.box), row(self.paint, self.erase), row(self.drop, self.cut_out)
        super().__init__(viewer, run, *rows)
        self.native.layout().addStretch()
        self.pointer: Layer | None = None
        """The layer that is waiting for a click or a box."""
        self._previewed: Session | None = None
        run.busy_changed.connect(self._end_preview)

    def show_session(self, session: Session | None) -> None:
        if session is not self._session:
            self._put_pointer_away()
        super().show_session(session)
        if session is None:
            return
        result = session.result
        for control in (self.click, self.box):
            allow(control, result.why_not("follow"))
        for control in (self.paint, self.erase):
            allow(control, result.why_not("paint"))
        is_clickable = session.layers.masks is not None and session.layers.plane.is_flat
        allow(self.drop, None if is_clickable else "Click the object, and press Remove under Check.")
        allow(self.cut_out, result.why_not("mattes"))

    def _ask(self, kind: type[Layer], prompt: str, act: Callable[[np.ndarray], None]) -> None:
        def finish(data: Any) -> None:
            if self.pointer is layer:
                self._put_pointer_away()
                with self._run.reporting_errors():
                    act(np.reshape(data, (-1, 2))[:, ::-1])

        def on_data(event: Any) -> None:
            if event.action == "added" and len(layer.data):  # napari is not done with the layer yet
                QTimer.singleShot(0, partial(finish, np.array(layer.data[-1])))

        with self._run.reporting_errors():
            self._put_pointer_away()
            style = {"face_color": "transparent", "edge_color": "white"} if kind is Shapes else {}
            self.pointer = layer = kind(
                ndim=2, **style, **self.session.layers.canvas.flat_arguments("pointer")
            )
            self._viewer.add_layer(layer)
            layer.mode = "add_rectangle" if kind is Shapes else "add"
            layer.events.data.connect(on_data)
            self._run.say(prompt)

    def _put_pointer_away(self) -> None:
        layer, self.pointer = self.pointer, None
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _follow_point(self, places: np.ndarray) -> None:
        self._follow(None, places[0])

    def _follow_box(self, corners: np.ndarray) -> None:
        self._follow(np.r_[corners.min(0), corners.max(0)] + 0.5, None)

    def _follow(self, box: np.ndarray | None, point: np.ndarray | None) -> None:
        """The outline in this frame is shown first, while the rest of the clip is worked through."""
        from napari_gops.runs.following import first_outline
        from napari_gops.runs.outlining import Footage

        session, before, frame = self.session, self.session.result, self.session.frame
        if (settings := settled_model(self.native, before.settings)) is None:
            return
        result, needs = replace(before, settings=settings), [session.layers.masks]

        def outline(progress: Progress) -> np.ndarray:
            assert result.frames is not None
            return first_outline(Footage(result, result.frames, before.masks), frame, box, point, progress)

        def go_on(mask: np.ndarray) -> None:
            self._run.start(
                lambda progress: result.follow(frame, mask=mask, progress=progress), finish, needs
            )
            self._previewed = session
            labels = before.masks[frame].astype(np.uint16)
            labels[mask] = np.bincount(labels[mask]).argmax() or _new_label(before)
            session.layers.preview(frame, labels)

        def finish(outcome: tuple["MotionResult", int]) -> None:
            if session.result is not before:
                raise ValueError("The result changed in the meantime. Try again.")
            result, motion = outcome
            session.correct(result, choose=motion)
            seen = result.outlines.frame[result.outlines.motion == motion]
            self._run.say(f"Followed {result.name(motion)} from frame {seen.min()} to {seen.max()}.")

        self._run.start(outline, go_on, needs)

    def _end_preview(self, busy: bool) -> None:
        if not busy and self._previewed is not None:
            self._previewed.layers.draw_masks()
            self._previewed = None

    def _remove(self, places: np.ndarray) -> None:
        result, (x, y) = self.session.result, places[0].round().astype(int)
        labels = result.masks[self.session.frame]
        if not (0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] and labels[y, x]):
            raise ValueError("There is no object there. Click inside its outline.")
        self.session.correct(result.remove(motion := int(labels[y, x])))
        self._run.say(f"{result.name(motion)} is now background.")

    def _use_tool(self, mode: str) -> None:
        session, masks = self.session, self.session.layers.masks
        assert masks is not None
        self._put_pointer_away()
        if masks not in self._viewer.layers:
            self._viewer.add_layer(masks)
        self._viewer.layers.selection.active, masks.visible, masks.mode = masks, True, mode
        if mode == "paint":
            masks.selected_label = next(iter(self._chosen()), _new_label(session.result))
            self._run.say(f"Painting {session.result.name(masks.selected_label)}.")

    def _chosen(self) -> list[int]:
        return [motion for motion in self.session.chosen if motion > BACKGROUND]

    def _list_cutouts(self, menu: QMenu) -> None:
        from napari_gops.runs.exports import CUTOUTS, EXPORTS

        def write(what: str) -> None:
            result, kind = self.session.result, EXPORTS[what]
            if path := ask_to_save(self.native, kind.title, self.session.name, kind.ending):
                job = partial(result.export, path, what, motions=self._chosen() or None)
                self._run.start(job, lambda _: self._run.say(f"Wrote {path}"))

        for what in CUTOUTS:
            add_action(
                menu, f"{EXPORTS[what].title}…", partial(write, what), self.session.result.why_not(what)
            )


def _new_label(result: "MotionResult") -> int:
    return min(set(range(BACKGROUND + 1, result.n_motions + 3)).difference(result.motions))
