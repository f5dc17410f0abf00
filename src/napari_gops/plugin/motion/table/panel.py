"""The table under its row of buttons, in the dock or in a window of its own."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from magicgui.widgets import Container
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QMenu, QVBoxLayout, QWidget

from napari_gops.motion.analysis_settings import Measure
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layout import button, menu_button, row
from napari_gops.plugin.motion.measure import MeasurePanel
from napari_gops.plugin.motion.measured import Measured
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.table.columns import VIEWS
from napari_gops.plugin.motion.table.measures import ask_for_options, failing_groups
from napari_gops.plugin.motion.table.view import MotionTable
from napari_gops.plugin.run_controls import RunControls

WINDOW = 900, 480  # pixels
WATCH_MILLISECONDS = 200
UNLIMITED = 2**24 - 1  # pixels; Qt's largest size
NEEDS_TWO_ZONES = "Transitions need two zones or more. Draw them with Zones."


class _Frame(QWidget):
    closed = Signal()

    def closeEvent(self, event: Any) -> None:
        event.ignore()  # it goes back into the dock instead
        self.closed.emit()


class TablePanel(Container):
    def __init__(self, run: RunControls, measure: MeasurePanel) -> None:
        self._run = run
        self._measure = measure
        self._session: Session | None = None
        self.table = MotionTable()
        self.columns = menu_button("Columns", "Add groups of columns.", self._list_columns)
        self.options_button = button(
            "Options…", "Smoothing, rest, freezing, contact and more.", self._ask_for_options
        )
        self.pop_out = button("Pop out", "Show the table in a wide window of its own.", self._move)
        self.put_back = button("Put the table back here", "It is in a window of its own.", self._move)
        self.checking = Latest()
        """For the groups of measures that fail."""
        self._buttons = row(self.columns, self.options_button, self.pop_out)
        super().__init__(widgets=[self.put_back], labels=False)
        self.margins = (0, 0, 0, 0)
        self.put_back.visible = False
        self._frame = _Frame()
        layout = QVBoxLayout(self._frame)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self._buttons.native)
        layout.addWidget(self.table, stretch=1)
        self.native.layout().addWidget(self._frame, stretch=1)
        self._while_blank = QTimer(self.native)
        self._while_blank.timeout.connect(self._look_for_failing_groups)
        measure.measured_changed.connect(self._show_measured)
        self._frame.closed.connect(self.dock)
        self.table.chosen.connect(self._choose)
        self.table.rows.renamed.connect(self._rename)

    def show_session(self, session: Session | None) -> None:
        self._session = session
        self._buttons.enabled = session is not None
        self._frame.setWindowTitle("No result" if session is None else f"The objects of {session.name}")
        self.table.show_result(session.result if session else None, session.focus if session else None)

    def dock(self) -> None:
        if self._frame.isWindow():
            self._move()

    def _show_measured(self, measured: Measured | None) -> None:
        self.table.rows.show_measured(measured)
        if measured is None:
            self._while_blank.start(WATCH_MILLISECONDS)
        else:
            self._while_blank.stop()

    def _look_for_failing_groups(self) -> None:
        """Once measuring has ended without numbers. One group must not leave the whole table blank."""
        session = self._session
        if self._measure.measuring.busy or (session is not None and not session.is_surveyed):
            return
        self._while_blank.stop()
        if session is not None and session.result.settings.analysis.measures:
            result = session.result
            self.checking.start(partial(failing_groups, result), partial(self._drop, result))

    def _drop(self, result: object, outcome: Future[dict[Measure, str]]) -> None:
        from napari_gops.analysis.measures import GROUPS

        session = self._session
        if session is None or session.result is not result or outcome.exception() or not outcome.result():
            return
        said = [
            f"“{GROUPS[group].title}” is left out. {reason}" for group, reason in outcome.result().items()
        ]
        analysis = session.result.settings.analysis
        kept = [group for group in analysis.measures if group not in outcome.result()]
        session.set_up(analysis.changed(measures=kept))
        self._run.say(" ".join(said), error=True)

    def _move(self) -> None:
        is_out = not self._frame.isWindow()
        self._frame.setWindowFlag(Qt.WindowType.Window, is_out)
        self.put_back.visible = is_out
        self.max_height = self.put_back.native.sizeHint().height() if is_out else UNLIMITED
        self.pop_out.text = "Put back" if is_out else "Pop out"
        if is_out:
            self._frame.resize(*WINDOW)
        self._frame.show()

    def _list_columns(self, menu: QMenu) -> None:
        from napari_gops.analysis.measures import GROUPS

        assert self._session is not None
        analysis = self._session.result.settings.analysis
        for title in VIEWS:
            is_on = title in self.table.rows.views
            _add_switch(menu, title, is_on, partial(self._show_view, title, not is_on))
        menu.addSeparator()
        for name, group in GROUPS.items():
            _add_switch(menu, group.title, name in analysis.measures, partial(self._switch_group, name))

    def _show_view(self, title: str, is_on: bool) -> None:
        before = self.table.rows.columns
        if is_on:
            self.table.reveal_new_columns()
        self.table.rows.show_view(title, is_on)
        is_idle = is_on and self.table.rows.columns == before
        self._run.say(f"“{title}” has no columns yet. Draw a zone with Zones." if is_idle else "")

    def _switch_group(self, name: Measure) -> None:
        assert self._session is not None
        analysis = self._session.result.settings.analysis
        groups = [group for group in analysis.measures if group != name]
        if name not in analysis.measures:
            groups.append(name)
            self.table.reveal_new_columns()
        is_idle = name == "transitions" and name in groups and len(analysis.zones) < 2
        self._run.say(NEEDS_TWO_ZONES if is_idle else "")
        self._session.set_up(analysis.changed(measures=groups))

    def _ask_for_options(self) -> None:
        assert self._session is not None
        with self._run.reporting_errors():
            if (analysis := ask_for_options(self.options_button.native, self._session.result)) is not None:
                self._session.set_up(analysis)

    def _choose(self, motion: int) -> None:
        if self._session is not None:
            self._session.choose(motion)

    def _rename(self, motion: int, name: str) -> None:
        if self._session is not None:
            self._session.correct(self._session.result.rename(motion, name))


def _add_switch(menu: QMenu, title: str, is_on: bool, switch: Callable[[], object]) -> None:
    action: Any = menu.addAction(title, switch)
    action.setCheckable(True)
    action.setChecked(is_on)
