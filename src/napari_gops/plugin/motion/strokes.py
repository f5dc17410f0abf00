"""Turning the strokes of napari's brush, eraser and fill into corrections."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Labels
from napari.utils.notifications import show_warning
from qtpy.QtCore import QTimer

from napari_gops.objects.labelling import BACKGROUND
from napari_gops.plugin.latest import Latest
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

Stroke = tuple[int, int, np.ndarray]
"""A frame, a motion, and its new mask there."""


class Strokes:
    """A painted frame is kept at once, as one step of Undo. The frames nearby follow in the background."""

    def __init__(
        self,
        layer: Labels,
        shown: Callable[[], "MotionResult"],
        correct: Callable[["MotionResult"], None],
        amend: Callable[["MotionResult"], None],
    ) -> None:
        self._layer, self._shown, self._correct, self._amend = layer, shown, correct, amend
        self._carrying = Latest()
        self._pending: list[Stroke] = []
        """What turned `_before` into `_kept`, and is still to be carried."""
        self._before = self._kept = shown()
        layer.events.paint.connect(self._on_paint)

    @property
    def busy(self) -> bool:
        return bool(self._layer.data.drafts) or self._carrying.busy

    def _on_paint(self) -> None:
        QTimer.singleShot(0, self._keep)  # napari may not have written the stroke yet

    def _keep(self) -> None:
        result, drafts = self._shown(), self._layer.data.drafts
        strokes = [
            (frame, motion, draft == motion)
            for frame, draft in drafts.items()
            for motion in _changed(result.masks[frame], draft)
        ]
        drafts.clear()
        if result.outlines is not self._kept.outlines:
            self._pending = []
        if not self._pending:
            self._before = result
        try:
            self._kept = _with_strokes(result, strokes, nearby=False)
        except ValueError as error:
            show_warning(str(error))
            strokes = []
        if not strokes:
            self._layer.refresh()
            return
        self._pending += strokes
        self._correct(self._kept)
        before, pending = self._before, list(self._pending)
        self._carrying.start(lambda progress: _with_strokes(before, pending, progress=progress), self._take)

    def _take(self, outcome: Future["MotionResult"]) -> None:
        """Unless another stroke is under way, which will carry these too, or something else has changed."""
        if self._layer.data.drafts:
            return
        shown, self._pending = self._shown(), []
        if shown.outlines is self._kept.outlines:
            self._amend(replace(shown, outlines=outcome.result().outlines))


def _changed(before: np.ndarray, after: np.ndarray) -> list[int]:
    differs = before != after
    return [motion for motion in np.union1d(before[differs], after[differs]).tolist() if motion > BACKGROUND]


def _with_strokes(
    result: "MotionResult", strokes: list[Stroke], nearby: bool = True, progress: Progress | None = None
) -> "MotionResult":
    latest = {(frame, motion): mask for frame, motion, mask in strokes}
    for (frame, motion), mask in latest.items():
        result = result.with_mask(frame, motion, mask, nearby=nearby, progress=progress)
    return result
