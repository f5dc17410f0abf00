"""What the Segment button does, from its questions to the result on screen."""

from collections.abc import Iterator
from functools import partial

from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QMessageBox

from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.motion.inputs import Inputs
from napari_gops.plugin.motion.job import detecting, findings, segment_again, segment_source, why_not_again
from napari_gops.plugin.motion.model_consent import settled_model
from napari_gops.plugin.motion.placing import place
from napari_gops.plugin.motion.presentation import Presentation
from napari_gops.plugin.motion.session import session_of
from napari_gops.plugin.motion.set_up.chosen import ChosenClip
from napari_gops.plugin.motion.so_far import SoFar
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.motion.teach.panel import TeachPanel
from napari_gops.plugin.motion.teach.trainer import why_not_teach
from napari_gops.plugin.motion.teach.wording import as_it_is
from napari_gops.plugin.motion.teaching import Teaching
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress


class Segmenting:
    def __init__(
        self,
        viewer: ViewerModel,
        inputs: Inputs,
        form: SettingsForm[MotionSettings],
        chosen: ChosenClip,
        run: RunControls,
        teach: TeachPanel,
    ) -> None:
        self._viewer = viewer
        self._inputs = inputs
        self._form = form
        self._chosen = chosen
        self._run = run
        self._teach = teach
        self._so_far: SoFar | None = None
        run.busy_changed.connect(self._on_busy)

    def start(self) -> None:
        source = self._inputs.source()
        needs = source.layers
        settings = self._form.settings
        earlier = self._chosen.session
        if (
            earlier is not None
            and earlier.source is not None
            and earlier.source.is_labels
            and not source.is_labels
        ):
            source = earlier.source  # its layer was deleted, but the session still holds the labels
        if (own := session_of(source.layer)) is not None and (reason := why_not_again(own.result)):
            raise ValueError(reason)
        teaching = self._teach.in_use
        if teaching is not None and (reason := why_not_teach()):
            raise ValueError(f"{reason} To segment by motion alone, untick the box under Segment.")
        if earlier is not None and earlier.result.edited and not self._may_discard_corrections():
            return
        if (settled := settings if source.is_labels else settled_model(self._run.native, settings)) is None:
            return
        self._form.controls["sam_model"].value = settled.sam_model
        start = partial(self._start, source, needs, settled, teaching)
        if teaching is None:
            start()
        else:
            self._teach.trainer.when_trained(teaching, start)

    def _start(
        self, source: Source, needs: list[Layer], settings: MotionSettings, teaching: Teaching | None
    ) -> None:
        earlier = self._chosen.session
        if self._inputs.layer.value is not needs[-1]:  # one was added or deleted during training
            raise ValueError(f"Trained. To segment “{needs[-1].name}”, choose it again under Layer.")
        self._teach.end()
        if earlier is None:
            place(source, settings.analysis.placement)
        read_settings = self._inputs.with_region(settings)
        is_again = earlier is not None and session_of(source.layer) is earlier
        by = detecting(teaching, earlier.source if is_again and earlier and earlier.source else source)

        def segment(progress: Progress) -> Presentation:
            if earlier is not None and is_again:
                result = segment_again(earlier.result, settings, progress, by)
                return Presentation(result, earlier.source, earlier)
            known = earlier.result if earlier is not None and source.is_same(earlier.source) else None
            result = segment_source(source, read_settings(progress), known, progress, by)
            return Presentation(result, source, earlier)

        so_far = SoFar(self._viewer, source) if source.is_video or source.is_labels else None
        present = partial(self._present, settings, as_it_is(teaching.result if teaching else None))
        self._run.start(segment, present, needs, on_partial=so_far.show if so_far else None)
        self._so_far = so_far

    def _may_discard_corrections(self) -> bool:
        buttons = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self._run.native,
            "Discard your corrections?",
            "A new run discards your corrections and names. To keep them, cancel and save first.",
            buttons.Discard | buttons.Cancel,
            buttons.Cancel,
        )
        return answer == buttons.Discard

    def _present(self, asked: MotionSettings, remark: str, presentation: Presentation) -> Iterator[None]:
        yield from presentation.steps(self._viewer)
        result = presentation.session.result
        if presentation.session is self._chosen.session:  # as it was asked for, and not where Cancel ended it
            self._form.controls["last_frame"].value = asked.tracker.last_frame or 0
        if self._so_far is not None:
            yield from self._so_far.leaving(result.settings.tracker.last_frame)
            presentation.hide_source()  # the draft has just shown again what it hid
        self._run.say(f"Found {findings(result)}. {remark}".strip(), error=bool(result.warning))

    def _on_busy(self, busy: bool) -> None:
        if not busy and self._so_far is not None:
            so_far = self._so_far
            self._so_far = None
            for _ in so_far.leaving():
                pass
