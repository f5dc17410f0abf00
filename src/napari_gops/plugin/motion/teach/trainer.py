"""Training on the dock's background thread: when asked, before a run, and again after each correction."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from psygnal import Signal
from qtpy.QtCore import QTimer

from napari_gops.plugin.layout import counted
from napari_gops.plugin.motion.teach import wording
from napari_gops.plugin.motion.teaching import Taught, Teaching
from napari_gops.plugin.run_controls import RunControls

if TYPE_CHECKING:
    from napari_gops.io.saved.detector_file import TrainedDetector

REST_MILLISECONDS = 600  # after a click, so that a few in a row are learned together
KEEP_OR_NOT = "Keep the detector as far as it has learned, or discard this training? Your marks stay."


def why_not_teach() -> str | None:
    from napari_gops.runs import teaching

    return teaching.why_not_teach()


class Trainer:
    changed = Signal()
    """Training began or ended, or has a newer detector to show."""

    def __init__(self, run: RunControls) -> None:
        self._run = run
        self.in_training: Teaching | None = None
        self._so_far: TrainedDetector | None = None
        self._can_restart = False
        self._due: Teaching | None = None
        self._rest = QTimer(run.native)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._retrain)
        run.busy_changed.connect(self._on_busy)
        run.cancelled.connect(self._on_cancel)

    @property
    def busy(self) -> bool:
        return self.in_training is not None or self._rest.isActive()

    def newest(self, teaching: Teaching) -> "TrainedDetector | None":
        """The detector as far as it has learned."""
        return (self._so_far if teaching is self.in_training else None) or teaching.result.detector

    def train(
        self, teaching: Teaching, then: Callable[[], object] | None = None, *, afresh: bool = False
    ) -> None:
        """`then` is called if it ends well, and may start the next job."""
        taught = teaching.result
        if reason := why_not_teach() or taught.why_not_train():
            raise ValueError(reason)
        self._rest.stop()
        self._run.start(
            partial(taught.trained, afresh=afresh),
            partial(self._take, teaching, taught, then),
            on_partial=self._show_so_far if then is None else None,
            keep_or_not=KEEP_OR_NOT,
        )
        self.in_training = teaching
        self._can_restart = taught.detector is not None and not afresh and then is None
        self.changed.emit()

    def when_trained(self, teaching: Teaching, then: Callable[[], object]) -> None:
        """At once, unless the marks are newer than the detector and can train it."""
        self._rest.stop()
        if teaching.result.trains_first:
            self.train(teaching, partial(self.when_trained, teaching, then))  # marking may go on meanwhile
        else:
            then()

    def follow_marks(self, teaching: Teaching) -> None:
        """Call it after an edit. The first training waits to be asked for, since marking is under way."""
        if teaching is self.in_training and self._can_restart:
            self._run.cancel()
            self._run.say("")
        if teaching.result.detector is not None or teaching is self.in_training:
            self._due = teaching
            self._rest.start(REST_MILLISECONDS)

    def _retrain(self) -> None:
        teaching = self._due
        if teaching is None or self._run.busy:
            self._rest.start(REST_MILLISECONDS)
        elif teaching.result.needs_training and teaching.result.detector is not None:
            if reason := teaching.result.why_not_train():
                self._run.say(reason)
                return
            with self._run.reporting_errors():
                self.train(teaching)

    def _show_so_far(self, detector: "TrainedDetector") -> str:
        self._so_far = detector
        self.changed.emit()
        return "The outlines show what it finds so far."

    def _take(
        self,
        teaching: Teaching,
        taught: Taught,
        then: Callable[[], object] | None,
        detector: "TrainedDetector",
    ) -> None:
        self._so_far = None
        self._can_restart = False
        teaching.take_trained(detector, taught.marks)
        said = f"Trained on {wording.extent(taught)}."
        if taught.n_absent_clips:
            said += (
                f" It may have forgotten the {counted(taught.n_absent_clips, 'clip')} that it knew before."
            )
        self._run.say(said)
        if then is not None:
            then()

    def _on_cancel(self) -> None:
        self._rest.stop()

    def _on_busy(self, busy: bool) -> None:
        if not busy and self.in_training is not None:
            self.in_training = None
            self._so_far = None
            self.changed.emit()
