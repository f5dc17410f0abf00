"""Trying the settings on the few seconds round the slider."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from magicgui.widgets import CheckBox
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.latest import Latest
from napari_gops.plugin.layout import wrapped
from napari_gops.plugin.motion.draft import Draft
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.job import detecting, findings, preview_source
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.motion.teach.panel import TeachPanel
from napari_gops.plugin.motion.teach.wording import as_it_is
from napari_gops.plugin.run_controls import RunControls

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

REST_MILLISECONDS = 300  # for which the settings and the slider must stay as they are


class Preview:
    changed = Signal()
    """Its `result` came or went."""

    def __init__(
        self,
        viewer: ViewerModel,
        inputs: Inputs,
        form: SettingsForm[MotionSettings],
        run: RunControls,
        teach: TeachPanel,
    ) -> None:
        self._viewer, self._inputs, self._form, self._run = viewer, inputs, form, run
        self._teach = teach
        self._is_due = False
        """Whether the detector has just been trained for it."""
        self.switch = CheckBox(
            text="Preview",
            tooltip=wrapped(
                "Outline the objects in the few seconds round the slider, and again whenever a setting "
                "changes. What rests throughout those seconds may be left out."
            ),
        )
        self.draft = Draft(viewer, "preview")
        self.result: MotionResult | None = None
        """What the draft shows."""
        self._working = Latest()
        self._arenas: object = None
        """Those that were last previewed."""
        self._served: tuple[Source, range] | None = None
        self._rest = QTimer(self.switch.native)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._start)

        self.switch.changed.connect(self._on_switch)
        for control in (
            *form.controls.values(),
            inputs.video,
            inputs.time_axis,
            inputs.region,
            inputs.inside,
            teach.use,
        ):
            control.changed.connect(self._outdate)
        form.on_replace.append(self._on_settings)
        inputs.layer.changed.connect(self._on_layer)
        run.busy_changed.connect(self._on_layer)
        teach.state_changed.connect(self._on_teach)
        viewer.dims.events.point.connect(self._on_slider)
        viewer.layers.events.removed.connect(self._on_removed)
        self._on_layer()

    @property
    def busy(self) -> bool:
        return self._rest.isActive() or self._working.busy

    def stop(self) -> None:
        self.switch.value = False

    def _on_switch(self, is_on: bool) -> None:
        if is_on:
            self._teach.end()
            self._start()
            return
        self._rest.stop()
        self._working.cancel()
        self._clear()
        if not self._run.busy:
            self._run.say("")

    def _on_layer(self) -> None:
        self.stop()
        self.switch.enabled = self._inputs.has_pixels and not self._run.busy
        if self._is_due and not self._run.busy:
            self._is_due = False
            self.switch.value = True

    def _on_teach(self) -> None:
        if self._teach.marking is not None:
            self.stop()

    def _on_removed(self) -> None:
        if self.draft.layer is not None and self.draft.layer not in self._viewer.layers:
            self.stop()

    def _on_slider(self) -> None:
        if not self.switch.value or not self._inputs.has_pixels:
            return
        source, frames = self._served or (None, range(0))
        now = self._inputs.source()
        if not now.is_same(source) or now.frame_on_screen(self._viewer.dims) not in frames:
            self._outdate()

    def _on_settings(self) -> None:
        if self._form.kept["arenas"] != self._arenas:
            self._outdate()

    def _outdate(self) -> None:
        if self.switch.value:
            self._served = None
            self._working.cancel()
            self._rest.start(REST_MILLISECONDS)

    def _start(self) -> None:
        self._served = None
        self._arenas = self._form.kept["arenas"]
        teaching = self._teach.in_use
        if teaching is not None and teaching.result.trains_first:
            self.stop()
            with self._run.reporting_errors():
                self._teach.trainer.train(teaching, partial(setattr, self, "_is_due", True))
            return
        self._run.say("Previewing…")
        with self._run.reporting_errors(), self._cleared_on_error():
            source, settings = self._inputs.source(), self._form.settings
            read_settings = self._inputs.with_region(settings)
            frame = source.frame_on_screen(self._viewer.dims)
            if isinstance(region := self._inputs.region.value, Layer):
                (region.events.paint if isinstance(region, Labels) else region.events.data).connect(
                    self._outdate
                )
            self._served = source, range(frame, frame + 1)
            by = detecting(teaching, source)
            self._working.start(
                lambda progress: preview_source(source, read_settings(progress), frame, progress, by),
                partial(self._show, source, settings),
            )

    def _show(self, source: Source, settings: MotionSettings, outcome: Future["MotionResult"]) -> None:
        with self._run.reporting_errors(), self._cleared_on_error():
            result = outcome.result()
            frames = result.settings.tracker.frames_of(result.trajectories.n_frames)
            self._served = source, frames
            self.draft.show(result, source)
            self.result = result
            self.changed.emit()
            said = [f"Preview of frames {frames[0]:,} to {frames[-1]:,}: {findings(result)}."]
            said += ["The outlines are the fast ones."] * (settings.outlines == "sam" and source.is_video)
            if (teaching := self._teach.in_use) is not None and (remark := as_it_is(teaching.result)):
                said.append(remark)
            self._run.say(" ".join([*said, *result.notes]), error=bool(result.warning))

    def _clear(self) -> None:
        self.draft.clear()
        self.result = None
        self.changed.emit()

    @contextmanager
    def _cleared_on_error(self) -> Iterator[None]:
        """Outlines from other settings must not stand for these."""
        try:
            yield
        except Exception:
            self._clear()
            raise
