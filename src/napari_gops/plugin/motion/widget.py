"""The "Motion segmentation" dock."""

from collections.abc import Iterator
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
from qtpy.QtWidgets import QMessageBox, QTabWidget

from napari_gops.io.extensions import DETECTOR_EXTENSION, RUN_EXTENSION, has_extension
from napari_gops.motion.analysis_settings import AnalysisSettings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dock import Dock, Undocking
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.layout import column, folded, footer, holding, paragraph, row, wrapped
from napari_gops.plugin.motion.check import NEXT_KEY, CheckPanel
from napari_gops.plugin.motion.correct import CorrectPanel
from napari_gops.plugin.motion.drops import Drops
from napari_gops.plugin.motion.idle import idle_settings
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.job import detecting, findings, segment_again, segment_source, why_not_again
from napari_gops.plugin.motion.marks_copy import MARKS_EXTENSION
from napari_gops.plugin.motion.measure import MeasurePanel
from napari_gops.plugin.motion.model_consent import settled_model
from napari_gops.plugin.motion.opening import open_in_background, open_layers
from napari_gops.plugin.motion.outline import OutlinePanel
from napari_gops.plugin.motion.picking import enable_picking
from napari_gops.plugin.motion.placing import place
from napari_gops.plugin.motion.presentation import Presentation
from napari_gops.plugin.motion.preview import Preview
from napari_gops.plugin.motion.save import SavePanel, open_button
from napari_gops.plugin.motion.session import KEY, Session, session_for, session_of, sessions_in
from napari_gops.plugin.motion.set_up import SetUpPanel
from napari_gops.plugin.motion.settings_buttons import settings_buttons
from napari_gops.plugin.motion.so_far import SoFar
from napari_gops.plugin.motion.source import Source, holds_numbered_objects
from napari_gops.plugin.motion.table import MotionTable
from napari_gops.plugin.motion.teach.panel import TeachPanel
from napari_gops.plugin.motion.teach.recovering import open_marks
from napari_gops.plugin.motion.teach.trainer import why_not_teach
from napari_gops.plugin.motion.teach.wording import as_it_is
from napari_gops.plugin.motion.teaching import Teaching
from napari_gops.plugin.motion.warm_up import warm_up
from napari_gops.plugin.motion.warning_box import WarningBox
from napari_gops.plugin.recovery_offer import RecoveryOffer
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

SHOWN_NOTES = 3  # a film has hundreds of cuts; the rest go in the tooltip
USE_HEIGHT = 26  # pixels that the detector's box takes, with its spacing
SEGMENT = "Segment", "Find what moves, and follow each object."
TRACK = "Track labels", "Link your labels from frame to frame, and find divisions. Your layer is not changed."


class MotionWidget(Dock):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        # Through napari's proxy, a layer is a new object at each look-up and would never be recognised.
        self.viewer = viewer = unwrap(napari_viewer)
        self.session: Session | None = None
        """The result of the chosen layer."""
        self.inputs = inputs = Inputs(viewer)
        self.form = form = SettingsForm(MotionSettings, unset={"last_frame": "End"}, without=["analysis"])
        self.run = run = RunControls(viewer, *SEGMENT, with_message=False)
        self.teach = teach = TeachPanel(viewer, inputs, run)
        teach.switch.max_width = 72
        run.buttons.append(teach.switch)
        self.preview = Preview(viewer, inputs, form, run, teach)
        self.preview.switch.max_width = 84
        run.buttons.append(self.preview.switch)
        self._so_far: SoFar | None = None
        self.open = open_button(run, self.open_files)
        self.open.max_width = 64
        self.table = MotionTable()
        self.notes = paragraph()
        self.warning = WarningBox(viewer, inputs, teach)
        self.correct = CorrectPanel(viewer, run)
        self.check = CheckPanel(viewer, run, self.correct)
        self.set_up = SetUpPanel(viewer, run)
        self.measure = MeasurePanel(viewer, run)
        self.save = SavePanel(viewer, run)
        self.outline = OutlinePanel(viewer, run)
        self._panels = {
            "Check": self.check,
            "Outline": self.outline,
            "Measure": self.measure,
            "Save": self.save,
        }
        self.tabs = QTabWidget()
        for title, panel in self._panels.items():
            self.tabs.addTab(panel.native, title)

        self.recovery = RecoveryOffer(viewer, run, RUN_EXTENSION, open_layers)
        self.marks_recovery = RecoveryOffer(
            viewer, run, MARKS_EXTENSION, open_marks, lambda _: teach.begin(), "Marks"
        )
        main = column(
            *(row(inputs.layer, self.open, label="Layer"), inputs.video, inputs.time_axis, inputs.plane),
            *form.take("scene", "n_motions"),
            labels=True,
        )
        more = column(
            *form.take("sensitivity", "find_by"),
            *(row(*form.take("first_frame", "last_frame"), label="Frames"), inputs.region_row),
            labels=True,
        )
        more = folded(
            "More settings", column(more, form.rest(), settings_buttons(form, inputs, run, self._take_set_up))
        )
        self._settings = column(self.recovery, self.marks_recovery, main, more)
        self._results = column(self.set_up, holding(self.table), holding(self.tabs))
        # Text comes last, so that no button moves as it grows.
        super().__init__(
            self._settings,
            run,
            teach.use,
            teach,
            self.warning,
            self._results,
            footer(run.message, self.notes),
        )
        self._guard = guard_of(viewer)
        self._bind_keys()
        self._drops = Drops(self.native, run, self.open_files)
        self._undocking = Undocking(self, teach.end)

        run.button.clicked.connect(self.segment)
        run.busy_changed.connect(self._show_busy)
        inputs.layer.changed.connect(self._find_session)
        teach.state_changed.connect(self._show_teaching)
        self.preview.changed.connect(self._show_warning)
        self.warning.counted.connect(self._take_count)
        self.tabs.currentChanged.connect(self._on_tab)
        self.table.chosen.connect(self._choose_motion)
        for name in ("scene", "find_by", "n_motions", "method", "outlines"):
            form.controls[name].changed.connect(self._show_route)
        self.measure.measured_changed.connect(self.table.rows.show_measured)
        self.table.rows.renamed.connect(self._rename)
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
        with self.run.reporting_errors():
            source = self.inputs.source()
            needs = source.layers
            settings = self.form.settings
            earlier = self.session
            if (
                earlier is not None
                and earlier.source is not None
                and earlier.source.is_labels
                and not source.is_labels
            ):
                source = earlier.source  # its layer was deleted, but the session still holds the labels
            if (own := session_of(source.layer)) is not None and (reason := why_not_again(own.result)):
                raise ValueError(reason)
            teaching = self.teach.in_use
            if teaching is not None and (reason := why_not_teach()):
                raise ValueError(f"{reason} To segment by motion alone, untick the box under Segment.")
            if earlier is not None and earlier.result.edited and not self._may_discard_corrections():
                return
            if (settled := settings if source.is_labels else settled_model(self.native, settings)) is None:
                return
            self.form.settings = settings = settled
            start = partial(self._start, source, needs, settings, teaching)
            if teaching is None:
                start()
            else:
                self.teach.trainer.when_trained(teaching, start)

    def open_files(self, paths: list[Path]) -> None:
        """A detector goes to the clip that is chosen once the other files are open."""
        detectors = [path for path in paths if has_extension(path, (DETECTOR_EXTENSION,))]
        others = [path for path in paths if path not in detectors]
        if len(detectors) > 1:
            self.run.say("A clip has one detector. Open one at a time.", error=True)
        elif not detectors:
            open_in_background(self.viewer, self.run, others)
        elif others:
            open_in_background(self.viewer, self.run, others, partial(self.teach.load, *detectors))
        else:
            self.teach.load(*detectors)

    def _start(
        self, source: Source, needs: list[Layer], settings: MotionSettings, teaching: Teaching | None
    ) -> None:
        earlier = self.session
        if self.inputs.layer.value is not needs[-1]:  # one was added or deleted during training
            raise ValueError(f"Trained. To segment “{needs[-1].name}”, choose it again under Layer.")
        self.teach.end()
        if earlier is None:
            place(source, settings.analysis.placement)
        read_settings = self.inputs.with_region(settings)
        is_again = earlier is not None and session_of(source.layer) is earlier
        by = detecting(teaching, earlier.source if is_again and earlier and earlier.source else source)

        def segment(progress: Progress) -> Presentation:
            if earlier is not None and is_again:
                result = segment_again(earlier.result, settings, progress, by)
                return Presentation(result, earlier.source, earlier)
            known = earlier.result if earlier is not None and source.is_same(earlier.source) else None
            result = segment_source(source, read_settings(progress), known, progress, by)
            return Presentation(result, source, earlier)

        so_far = SoFar(self.viewer, source) if source.is_video or source.is_labels else None
        present = partial(self._present, settings, as_it_is(teaching.result if teaching else None))
        self.run.start(segment, present, needs, on_partial=so_far.show if so_far else None)
        self._so_far = so_far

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

    def _may_discard_corrections(self) -> bool:
        buttons = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self.native,
            "Discard your corrections?",
            "A new run discards your corrections and names. To keep them, cancel and save first.",
            buttons.Discard | buttons.Cancel,
            buttons.Cancel,
        )
        return answer == buttons.Discard

    def _present(self, asked: MotionSettings, remark: str, presentation: Presentation) -> Iterator[None]:
        yield from presentation.steps(self.viewer)
        result = presentation.session.result
        self.form.controls["last_frame"].value = asked.tracker.last_frame or 0  # not where Cancel ended it
        if self._so_far is not None:
            yield from self._so_far.leaving(result.settings.tracker.last_frame)
            presentation.hide_source()  # the draft has just shown again what it hid
        self.run.say(f"Found {findings(result)}. {remark}".strip(), error=bool(result.warning))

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
            self._show_route()
            self.set_up.show_session(session)  # its zones go on top, once its layers are in
            return
        if self.session is not None:
            self.session.changed.disconnect(self._show_session)
            self.form.kept["analysis"] = AnalysisSettings()  # or one clip's scale would pass to the next
        self.session = session
        if session is not None:
            session.changed.connect(self._show_session)
            self.form.settings = session.result.settings
            if session.source is not None:
                self.inputs.choose_videos(session.source)
        if not self.run.busy:
            self.run.say("")
        self._show_session()

    def _show_session(self) -> None:
        session = self.session
        self.teach.update_state()
        self._show_warning()
        if session is not None:
            self.form.kept["analysis"] = session.result.settings.analysis
        self.table.show_result(session.result if session else None, session.focus if session else None)
        self.inputs.offer_region(session.result.settings.region if session else None)
        for panel in (*self._panels.values(), self.correct, self.set_up):
            panel.show_session(session)
        self._show_route()
        notes = session.notes if session else []
        if self._guard and session:
            notes = self._guard.notes_on(session) + notes
        more = [f"({len(notes) - SHOWN_NOTES} more in the tooltip.)"] * (len(notes) > SHOWN_NOTES)
        self.notes.value, self.notes.visible = " ".join(notes[:SHOWN_NOTES] + more), bool(notes)
        self.notes.tooltip = wrapped(escape(" ".join(notes)))

    def _show_teaching(self) -> None:
        self._results.visible = self.session is not None and self.teach.marking is None
        self.table.give_way(0 if self.teach.use.native.isHidden() else USE_HEIGHT)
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

    def _take_count(self, n_motions: int) -> None:
        self.form.controls["n_motions"].value = n_motions
        self.segment()

    def _take_set_up(self) -> None:
        """That of a settings file which has just been loaded."""
        analysis = self.form.kept["analysis"]
        if self.session is not None:
            if self.session.source is not None:
                place(self.session.source, analysis.placement)
            self.session.set_up(analysis)

    def _show_route(self) -> None:
        """Say what Auto chose, and grey out the settings that would do nothing."""
        result, layer = self.session.result if self.session else None, self.inputs.layer.value
        was_auto = result is not None and (result.settings.scene, result.settings.method) == (
            "auto",
            "default",
        )
        found_by = "labels" if self.inputs.is_labels else result.found_by if result else None
        if self.teach.in_use is not None:
            found_by = "trained"
        elif (
            result is not None
            and found_by != "labels"
            and (result.detector or result.settings.find_by != "auto")
        ):
            found_by = None  # what found it can be switched off, so this result says nothing about the next
        self.run.button.text, self.run.button.tooltip = TRACK if found_by == "labels" else SEGMENT
        found = result.scene if result is not None and was_auto and found_by != "labels" else None
        self.form.controls["scene"].native.setItemText(0, f"Auto: {found}" if found else "Auto")
        is_chosen = found is not None and found_by != "trained"
        self.form.controls["find_by"].native.setItemText(0, f"Auto: {found_by}" if is_chosen else "Auto")
        has_own_clip = result is not None and session_of(layer) is not None and result.frames is not None
        has_pictures = layer is None or self.inputs.has_pixels or has_own_clip
        with suppress(ValueError):  # settings that contradict each other are reported by Segment
            idle = idle_settings(self.form.settings, found, has_pictures=has_pictures, found_by=found_by)
            self.form.grey_out(idle)

    def _show_busy(self, busy: bool) -> None:
        self._settings.enabled = self.warning.enabled = self._results.enabled = not busy
        if not busy and self._so_far is not None:
            so_far, self._so_far = self._so_far, None
            for _ in so_far.leaving():
                pass

    def _on_tab(self) -> None:
        self.measure.set_open(self.tabs.currentWidget() is self.measure.native)

    def _choose_motion(self, motion: int) -> None:
        if self.session is not None:
            self.session.choose(motion)

    def _rename(self, motion: int, name: str) -> None:
        if self.session is not None:
            self.session.correct(self.session.result.rename(motion, name))
