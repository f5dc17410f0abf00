"""The "Motion segmentation" dock."""

from contextlib import suppress
from functools import partial
from html import escape
from inspect import unwrap
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Labels, Layer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QSizePolicy, QTabWidget

from napari_gops.io.exports.tables import ALL_FILES
from napari_gops.io.extensions import DETECTOR_EXTENSION, RUN_EXTENSION, has_extension
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dock import Dock, Undocking
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.layout import column, folded, footer, growing, holding, paragraph, row, wrapped
from napari_gops.plugin.motion.check import NEXT_KEY, CheckPanel
from napari_gops.plugin.motion.correct import CorrectPanel
from napari_gops.plugin.motion.drops import Drops
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.marks_copy import MARKS_EXTENSION
from napari_gops.plugin.motion.measure import MeasurePanel
from napari_gops.plugin.motion.opening import open_in_background, open_layers, open_parts
from napari_gops.plugin.motion.outline import OutlinePanel
from napari_gops.plugin.motion.picking import enable_picking
from napari_gops.plugin.motion.preview import Preview
from napari_gops.plugin.motion.route import SEGMENT, show_route
from napari_gops.plugin.motion.save import SavePanel, open_button
from napari_gops.plugin.motion.segmenting import Segmenting
from napari_gops.plugin.motion.session import KEY, Session, session_for, session_of, sessions_in
from napari_gops.plugin.motion.set_up.chosen import ChosenClip
from napari_gops.plugin.motion.set_up.count import CountRows, ObjectCount
from napari_gops.plugin.motion.set_up.panel import SetUpPanel
from napari_gops.plugin.motion.settings_buttons import SettingsButtons
from napari_gops.plugin.motion.source import holds_numbered_objects
from napari_gops.plugin.motion.table.panel import TablePanel
from napari_gops.plugin.motion.teach.panel import TeachPanel
from napari_gops.plugin.motion.teach.recovering import open_marks
from napari_gops.plugin.motion.warm_up import warm_up
from napari_gops.plugin.motion.warning_box import WarningBox
from napari_gops.plugin.recovery_offer import RecoveryOffer
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Cancelled

SHOWN_NOTES = 3  # a film has hundreds of cuts; the rest go in the tooltip
TABLE_SHARE = 11  # the results get so many times the height of the messages below them


class MotionWidget(Dock):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        # Through napari's proxy, a layer is a new object at each look-up and would never be recognised.
        self.viewer = viewer = unwrap(napari_viewer)
        self.session: Session | None = None
        """The result of the chosen layer."""
        self.inputs = inputs = Inputs(viewer)
        self.form = form = SettingsForm(
            MotionSettings, unset={"last_frame": "End"}, without=["analysis"], own=[ObjectCount()]
        )
        self.chosen = chosen = ChosenClip(inputs, form)
        self.run = run = RunControls(viewer, *SEGMENT, with_message=False)
        self.teach = teach = TeachPanel(viewer, inputs, run)
        teach.switch.max_width = 72
        run.buttons.append(teach.switch)
        self.preview = Preview(viewer, inputs, form, run, teach)
        self.preview.switch.max_width = 84
        run.buttons.append(self.preview.switch)
        self._segmenting = Segmenting(viewer, inputs, form, chosen, run, teach)
        self._settings_buttons = SettingsButtons(form, inputs, chosen, run)
        self.open = open_button(run, self.open_files)
        self.open.max_width = 64
        self.notes = paragraph()
        self.warning = WarningBox(viewer, inputs, teach)
        self.correct = CorrectPanel(viewer, run)
        self.check = CheckPanel(viewer, run, self.correct)
        self.set_up = SetUpPanel(viewer, chosen, run)
        self.count_rows = CountRows(form)
        self.measure = MeasurePanel(viewer, run)
        self.table_panel = TablePanel(run, self.measure)
        self.table = self.table_panel.table
        self.save = SavePanel(viewer, run)
        self.outline = OutlinePanel(viewer, run)
        self._panels = {
            "Check": self.check,
            "Outline": self.outline,
            "Measure": self.measure,
            "Save": self.save,
        }
        self.tabs = QTabWidget()
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        for title, panel in self._panels.items():
            self.tabs.addTab(panel.native, title)

        self.recovery = RecoveryOffer(viewer, run, RUN_EXTENSION, open_layers)
        self.marks_recovery = RecoveryOffer(
            viewer, run, MARKS_EXTENSION, open_marks, lambda _: teach.begin(), "Marks"
        )
        main = column(
            *(row(inputs.layer, self.open, label="Layer"), inputs.video, inputs.time_axis, inputs.plane),
            labels=True,
        )
        more = column(
            *form.take("scene", "find_by", "sensitivity"),
            *(row(*form.take("first_frame", "last_frame"), label="Frames"), inputs.region_row),
            labels=True,
        )
        more = folded(
            "More settings",
            column(more, form.rest(), self._settings_buttons),
        )
        self._settings = column(self.recovery, self.marks_recovery, main, self.set_up, self.count_rows, more)
        self._results = growing(column(growing(self.table_panel, 1), holding(self.tabs)), TABLE_SHARE)
        self._results.native.layout().addStretch()  # for when the table has popped out
        # Text comes last, so that no button moves as it grows.
        super().__init__(
            self._settings,
            run,
            teach.use,
            self.set_up.notice,
            teach,
            self.warning,
            self._results,
            footer(run.message, self.notes),
        )
        self._guard = guard_of(viewer)
        self._bind_keys()
        self._drops = Drops(self.native, run, self.open_files, self.open_as_one)
        self._undocking = Undocking(self, self._on_undock)

        run.button.clicked.connect(self.segment)
        run.busy_changed.connect(self._show_busy)
        inputs.layer.changed.connect(self._find_session)
        inputs.layer.native.activated.connect(lambda _: self.set_up.uncover())
        teach.state_changed.connect(self._show_teaching)
        self.preview.changed.connect(self._show_warning)
        self.warning.counted.connect(self._take_count)
        self.warning.box_wanted.connect(self._ask_for_box)
        self.tabs.currentChanged.connect(self._on_tab)
        chosen.changed.connect(self._show_route)
        for name in ("scene", "find_by", "n_motions", "per_arena", "method", "outlines"):
            form.controls[name].changed.connect(self._show_route)
        self.measure.measured_changed.connect(self.set_up.show_measured)
        viewer.layers.events.inserted.connect(self._on_inserted, position="last")
        viewer.layers.events.removed.connect(self._find_session, position="last")
        enable_picking(viewer)
        for session in sessions_in(viewer):
            session.follow(viewer)
        inputs.offer_axes()
        if viewer.layers.selection.active is not None:
            self._choose(viewer.layers.selection.active)
        self._find_session()
        self._show_session()
        self.recovery.offer_next()
        self.marks_recovery.offer_next()
        self._warm_up_soon()

    def segment(self) -> None:
        """What the Segment button does."""
        with self.run.reporting_errors(), suppress(Cancelled):
            self._settings_buttons.match_scene()
            self._segmenting.start()

    def open_files(self, paths: list[Path]) -> None:
        """A detector goes to the clip that is chosen once the rest are open. A combined table is reviewed."""
        detectors = [path for path in paths if has_extension(path, (DETECTOR_EXTENSION,))]
        others = [path for path in paths if path not in detectors]
        if len(paths) == 1 and paths[0].match(f"{ALL_FILES}.*.csv"):
            self.save.study.open_study(paths[0].parent)
        elif len(detectors) > 1:
            self.run.say("A clip has one detector. Open one at a time.", error=True)
        elif not detectors:
            open_in_background(self.viewer, self.run, others)
        elif others:
            open_in_background(self.viewer, self.run, others, partial(self.teach.load, *detectors))
        else:
            self.teach.load(*detectors)

    def open_as_one(self, parts: list[Path]) -> None:
        open_in_background(
            self.viewer, self.run, parts[:1], read=lambda _, progress: open_parts(parts, progress)
        )

    def _warm_up_soon(self) -> None:
        """It waits for the event loop, since two threads that import one package can deadlock, and a script
        that opens the dock goes straight on to open a clip.
        """
        timer = QTimer(self.native)
        timer.setSingleShot(True)
        timer.timeout.connect(warm_up)
        timer.start(0)

    def _bind_keys(self) -> None:
        QShortcut(QKeySequence(NEXT_KEY), self.native).activated.connect(self._go_on)
        # Elsewhere in the window, these keys belong to the layer that is selected.
        for keys, name in (("Ctrl+Z", "undo"), ("Ctrl+Shift+Z", "redo")):
            shortcut = QShortcut(QKeySequence(keys), self.native)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(partial(self._press, name))

    def _go_on(self) -> None:
        if self.teach.marking is None:
            self.check.go_on()
        else:
            self._press("next")

    def _press(self, name: str) -> None:
        """The button of this name, in Teach while that is open."""
        getattr(self.check if self.teach.marking is None else self.teach, name).native.click()

    def _on_inserted(self, event: Any) -> None:
        if (session := session_of(event.value)) is not None:
            session.follow(self.viewer)
        if session is not None or KEY not in event.value.metadata:
            self._choose(event.value)
        self._find_session()

    def _choose(self, layer: Layer) -> None:
        """Turn to this layer or, if it pictures a result, to that result's source.

        Labels that may be a region, or examples for Teach, wait to be chosen.
        """
        if isinstance(layer, Labels) and self.teach.marking is not None:
            return
        if isinstance(layer, Labels) and KEY not in layer.metadata and not holds_numbered_objects(layer):
            return
        session = session_of(layer)
        source = session.source.layer if session and session.source else layer
        for candidate in (layer, source):
            if candidate in self.inputs.layer.choices:
                self.inputs.layer.value = candidate

    def _find_session(self) -> None:
        session = session_for(self.viewer, self.inputs.layer.value)
        if session is self.session:
            self._turn()
            return
        if self.session is not None:
            self.session.changed.disconnect(self._show_session)
        self.session = session
        if session is not None:
            session.changed.connect(self._show_session)
            if session.source is not None:
                self.inputs.choose_videos(session.source)
        if not self.run.busy:
            self.run.say("")
        self._show_session()

    def _turn(self) -> None:
        if self._undocking.is_closed:  # it must not decide for a dock that is opened in its place
            return
        self.chosen.turn_to(self.session)
        if self._guard is not None:
            self._guard.watch()

    def _show_session(self) -> None:
        session = self.session
        self._turn()
        self.teach.update_state()
        self._show_warning()
        self.inputs.offer_region(session.result.settings.region if session else None)
        for panel in (self.table_panel, *self._panels.values(), self.correct):
            panel.show_session(session)
        notes = session.notes if session else []
        if self._guard and session:
            notes = self._guard.notes_on(session) + notes
        more = [f"({len(notes) - SHOWN_NOTES} more in the tooltip.)"] * (len(notes) > SHOWN_NOTES)
        self.notes.value, self.notes.visible = " ".join(notes[:SHOWN_NOTES] + more), bool(notes)
        self.notes.tooltip = wrapped(escape(" ".join(notes)))

    def _show_teaching(self) -> None:
        self._results.visible = self.session is not None and self.teach.marking is None
        self._show_warning()
        self._show_route()

    def _show_warning(self) -> None:
        """A preview without one leaves that of the result, whose table is still on show."""
        previewed = self.preview.result
        if previewed is not None and previewed.warning:
            self.warning.show_result(previewed, is_preview=True)
        else:
            session = self.session if self.teach.marking is None else None
            self.warning.show_result(session.result if session else None)

    def _ask_for_box(self) -> None:
        self.tabs.setCurrentWidget(self.outline.native)
        self.outline.box.native.click()

    def _take_count(self, n_objects: int) -> None:
        self.count_rows.take(n_objects)
        self.segment()

    def _show_route(self) -> None:
        self.count_rows.show_for(self.chosen.set_up.result)
        self.warning.count_by_arena(bool(self.chosen.arenas))
        show_route(
            self.form, self.run.button, self.inputs, self.session, is_taught=self.teach.in_use is not None
        )

    def _on_undock(self) -> None:
        self.teach.end()
        self.chosen.leave()
        self.set_up.remove_layers()
        self.table_panel.dock()
        self.measure.close_figures()
        self.save.study.windows.close()

    def _show_busy(self, busy: bool) -> None:
        self._settings.enabled = self.warning.enabled = self._results.enabled = not busy

    def _on_tab(self) -> None:
        self.measure.set_open(self.tabs.currentWidget() is self.measure.native)
