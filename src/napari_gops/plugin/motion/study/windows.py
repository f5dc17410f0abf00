"""The review list and the plot by group, which show one study between them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from magicgui.widgets import PushButton
from qtpy.QtWidgets import QWidget

from napari_gops.plugin.layout import button

if TYPE_CHECKING:
    from napari_gops.plugin.motion.study.plot import GroupPlotWindow
    from napari_gops.plugin.motion.study.review import ReviewWindow
    from napari_gops.runs.batch.study import Study
    from napari_gops.runs.result import MotionResult


class StudyWindows:
    """Each is made when it is first asked for. `buttons` go under the review list."""

    def __init__(self, parent: QWidget, open_run: Callable[[Path], None], *buttons: PushButton) -> None:
        self.review: ReviewWindow | None = None
        self.plot: GroupPlotWindow | None = None
        self.study: Study | None = None
        self._parent = parent
        self._open_run = open_run
        self._buttons = *buttons, button("Plot by group…", "Of these files.", self.show_plot)
        self._result: MotionResult | None = None
        self._ahead_of: Path | None = None

    def take_result(self, result: "MotionResult | None", ahead_of: Path | None) -> None:
        """The open run, and the folder of results whose tables lack its latest changes, if any."""
        self._result = result
        self._ahead_of = ahead_of
        self._offer(afresh=False)

    def take_study(self, study: "Study") -> None:
        self.study = study
        if self.review is not None:
            self.review.show_study(study)
        self._offer(afresh=True)

    def show_review(self, study: "Study") -> None:
        from napari_gops.plugin.motion.study.review import ReviewWindow

        self.review = self.review or ReviewWindow(self._parent, self._open_run, *self._buttons)
        _bring_up(self.review)
        self.take_study(study)

    def show_plot(self, *, of_this_run: bool = False) -> None:
        from napari_gops.plugin.motion.study.plot import THIS_RUN, GroupPlotWindow

        self.plot = self.plot or GroupPlotWindow(self._parent)
        _bring_up(self.plot)
        self._offer(afresh=True)
        if of_this_run:
            self.plot.source.setCurrentText(THIS_RUN)

    def close(self) -> None:
        for window in filter(None, (self.review, self.plot)):
            window.close()

    def _offer(self, *, afresh: bool) -> None:
        if self.plot is not None and self.plot.isVisible():
            is_behind = self.study is not None and self.study.folder == self._ahead_of
            self.plot.offer(self.study, self._result, afresh=afresh, is_behind=is_behind)


def _bring_up(window: QWidget) -> None:
    window.show()
    window.raise_()
