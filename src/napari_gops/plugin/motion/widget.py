"""The "Motion segmentation" dock."""

from html import escape
from inspect import unwrap
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QMessageBox, QTabWidget

from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dock import Dock
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import column, folded, holding, paragraph, row, wrapped
from napari_gops.plugin.motion.correct import CorrectPanel
from napari_gops.plugin.motion.drops import Drops
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.job import segment_again, segment_source
from napari_gops.plugin.motion.measure import MeasurePanel
from napari_gops.plugin.motion.picking import enable_picking
from napari_gops.plugin.motion.presentation import Presentation, Steps
from napari_gops.plugin.motion.save import SavePanel, open_button, settings_buttons
from napari_gops.plugin.motion.session import KEY, Session, session_for, session_of, sessions_in
from napari_gops.plugin.motion.table import MotionTable
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

SHOWN_NOTES = 3  # a film has hundreds of cuts; the rest go in the tooltip


class MotionWidget(Dock):
    def __init__(self, napari_viewer: ViewerModel) -> None:
        # Through napari's proxy, a layer is a new object at each look-up and would never be recognised.
        self.viewer = viewer = unwrap(napari_viewer)
        self.session: Session | None = None
        """The result of the chosen layer."""
        self.inputs = inputs = Inputs(viewer)
        self.form = form = SettingsForm(MotionSettings, unset={"last_frame": "End"})
        self.run = run = RunControls(viewer, "Segment", "Track features and group them by their motion.")
        self.open = open_button(viewer, run)
        self.open.max_width = 64
        self.table = MotionTable()
        self.notes = paragraph()
        self.correct = CorrectPanel(viewer, run, self.table.edit_name)
        self.measure = MeasurePanel(viewer, run)
        self.save = SavePanel(viewer, run)
        self._panels = {"Correct": self.correct, "Measure": self.measure, "Save": self.save}
        self.tabs = QTabWidget()
        for title, panel in self._panels.items():
            self.tabs.addTab(panel.native, title)

        self._frame_range = row(*form.take("first_frame", "last_frame"), label="Frames")
        main = column(
            *(row(inputs.layer, self.open, label="Layer"), inputs.time_axis, inputs.plane),
            *form.take("n_motions", "sensitivity"),
            *(self._frame_range, inputs.region_row),
            labels=True,
        )
        self._settings = column(
            main, folded("More settings", column(form.rest(), settings_buttons(form, run)))
        )
        self._results = column(self.notes, holding(self.table), holding(self.tabs))
        super().__init__(self._settings, run, self._results)
        self._drops = Drops(self.native, viewer, run)

        run.button.clicked.connect(self.segment)
        run.busy_changed.connect(self._show_busy)
        inputs.layer.changed.connect(self._find_session)
        self.tabs.currentChanged.connect(self._on_tab)
        self.table.chosen.connect(self._show_alone)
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

    def segment(self) -> None:
        """What the Segment button does."""
        with self.run.reporting_errors():
            source, settings, earlier = self.inputs.source(), self.form.settings, self.session
            if earlier is not None and earlier.is_corrected and not self._may_discard_corrections():
                return
            read_region = self.inputs.region_reader(source)

            def segment(progress: Progress) -> Presentation:
                if earlier is not None and session_of(source.layer) is earlier:
                    return Presentation(
                        segment_again(earlier.result, settings, progress), earlier.source, earlier
                    )
                known = earlier.result if earlier is not None and source.is_same(earlier.source) else None
                result = segment_source(source, settings, read_region(progress), known, progress)
                return Presentation(result, source, earlier)

            self.run.start(segment, self._present, needs=[source.layer])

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

    def _present(self, presentation: Presentation) -> Steps:
        yield from presentation.steps(self.viewer)
        result = presentation.session.result
        motions = "1 motion" if result.n_motions == 1 else f"{result.n_motions:,} motions"
        self.run.say(f"Found {motions} in {len(result.labels):,} tracks.")

    def _on_inserted(self, event: Any) -> None:
        if (session := session_of(event.value)) is not None:
            session.follow(self.viewer)
        if session is not None or KEY not in event.value.metadata:
            self._choose(event.value)
        self._find_session()

    def _choose(self, layer: Layer) -> None:
        """Turn to this layer or, if it pictures a result, to that result's source."""
        session = session_of(layer)
        source = session.source.layer if session and session.source else layer
        for candidate in (layer, source):
            if candidate in self.inputs.layer.choices:
                self.inputs.layer.value = candidate

    def _find_session(self) -> None:
        self._frame_range.enabled = self.inputs.is_video
        session = session_for(self.viewer, self.inputs.layer.value)
        if session is self.session:
            return
        if self.session is not None:
            self.session.changed.disconnect(self._show_session)
        self.session = session
        if session is not None:
            session.changed.connect(self._show_session)
            self.form.settings = session.result.settings
        if not self.run.busy:
            self.run.say("")
        self._show_session()

    def _show_session(self) -> None:
        session = self.session
        self._results.visible = session is not None
        self.table.show_result(session.result if session else None, session.focus if session else None)
        self.inputs.offer_region(session.result.region if session else None)
        for panel in self._panels.values():
            panel.show_session(session)
        notes = session.notes if session else []
        more = [f"({len(notes) - SHOWN_NOTES} more in the tooltip.)"] * (len(notes) > SHOWN_NOTES)
        self.notes.value, self.notes.visible = " ".join(notes[:SHOWN_NOTES] + more), bool(notes)
        self.notes.tooltip = wrapped(escape(" ".join(notes)))

    def _show_busy(self, busy: bool) -> None:
        self._settings.enabled = self._results.enabled = not busy

    def _on_tab(self) -> None:
        self.measure.set_open(self.tabs.currentWidget() is self.measure.native)

    def _show_alone(self, motion: int) -> None:
        if self.session is not None:
            self.session.show_alone(motion)

    def _rename(self, motion: int, name: str) -> None:
        if self.session is not None:
            self.session.correct(self.session.result.rename(motion, name))
