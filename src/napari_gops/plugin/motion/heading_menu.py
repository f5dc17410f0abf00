"""The menu that shows which way the animals face, and exchanges the head and tail of the chosen one."""

from collections.abc import Callable
from functools import partial

from magicgui.widgets import SpinBox
from napari.components import ViewerModel
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QMenu

from napari_gops.objects.labelling import BACKGROUND
from napari_gops.plugin.dialogs import ask_to_fill
from napari_gops.plugin.layout import add_action, allow, column, menu_button
from napari_gops.plugin.motion.heading_arrows import HeadingArrows
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls

FindStretch = Callable[[], tuple[int, int] | None]
"""Gives the first and last frames, or None if the user thinks better of it."""


class HeadingMenu:
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self._viewer = viewer
        self._run = run
        self._session: Session | None = None
        self.arrows: HeadingArrows | None = None
        self.button = menu_button(
            "Heading",
            "Show which way each animal faces, and flip the chosen one's head and tail.",
            self._fill,
        )

    def show_session(self, session: Session | None) -> None:
        self._session = session
        if self.arrows is not None and self.arrows.session is not session:
            # napari may be part-way through deleting several layers. Qt would not keep a bound method alive.
            QTimer.singleShot(0, partial(HeadingArrows.close, self.arrows))
            self.arrows = None
        is_flat = session is None or session.layers.plane.is_flat
        allow(self.button, None if is_flat else "A heading is measured only in 2D.")

    def _fill(self, menu: QMenu) -> None:
        from napari_gops.runs.headings import stretch_around, why_no_flip

        if (session := self._session) is None:
            return
        if self.arrows is not None and self.arrows.is_shown:
            menu.addAction("Hide arrows", self._hide_arrows)
        else:
            menu.addAction("Show arrows", partial(self._show_arrows, session))
        menu.addSeparator()
        motion = session.focus or BACKGROUND
        frame = session.frame
        end = session.result.trajectories.n_frames - 1
        stretches: dict[str, FindStretch] = {
            "Flip this stretch, between sudden turns": lambda: stretch_around(session.result, motion, frame),
            f"Flip from frame {frame} on": lambda: (frame, end),
            "Flip between two frames…": partial(self._ask_for_frames, frame, end),
            "Flip in every frame": lambda: (0, end),
        }
        why_not = why_no_flip(session.result) or ("Click an animal first." if motion == BACKGROUND else None)
        for text, find_stretch in stretches.items():
            add_action(menu, text, partial(self._flip, session, motion, find_stretch), why_not)

    def _flip(self, session: Session, motion: int, find_stretch: FindStretch) -> None:
        with self._run.reporting_errors():
            if (stretch := find_stretch()) is None:
                return
            session.correct(session.result.flip_heading(motion, *stretch))
            self._show_arrows(session)
            self._run.say(f"Flipped {session.result.name(motion)} in frames {stretch[0]} to {stretch[1]}.")

    def _ask_for_frames(self, frame: int, end: int) -> tuple[int, int] | None:
        first = SpinBox(value=frame, max=end, label="First frame")
        last = SpinBox(value=frame, max=end, label="Last frame")
        is_given = ask_to_fill(self.button.native, "Flip head and tail", column(first, last, labels=True))
        return (first.value, last.value) if is_given else None

    def _show_arrows(self, session: Session) -> None:
        if self.arrows is None or not self.arrows.is_shown:
            self._hide_arrows()
            self.arrows = HeadingArrows(self._viewer, session)

    def _hide_arrows(self) -> None:
        arrows, self.arrows = self.arrows, None
        if arrows is not None:
            arrows.close()
