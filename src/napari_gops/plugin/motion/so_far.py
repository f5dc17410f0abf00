"""Showing a run's objects while it goes on."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from napari.components import ViewerModel

from napari_gops.plugin.motion.draft import Draft
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult


class SoFar:
    """The slider keeps to the newest frame that is done, until the user takes it."""

    def __init__(self, viewer: ViewerModel, source: Source) -> None:
        self._dims, self._source = viewer.dims, source
        self._draft = Draft(viewer, "so far")
        self._began_at = source.frame_on_screen(self._dims)
        self._left_at: int | None = self._began_at

    def show(self, result: "MotionResult") -> str:
        """Returns a sentence on what is shown."""
        done = result.settings.tracker.frames_of(result.trajectories.n_frames)
        self._lead(self._began_at if self._began_at in done else done[-1])
        self._draft.show(result, self._source)
        return f"Frames {done[0]:,} to {done[-1]:,} are shown."

    def leaving(self, last_frame: int | None = None) -> Iterator[None]:
        """The slider goes back to where it was, or as near as a result that ends at `last_frame` allows."""
        if self._draft.layer is not None:
            yield from self._draft.clearing()
            yield
            self._lead(self._began_at if last_frame is None else min(self._began_at, last_frame))

    def _lead(self, frame: int) -> None:
        if self._source.frame_on_screen(self._dims) == self._left_at:
            self._source.bring_on_screen(self._dims, frame)
            self._left_at = frame
        else:
            self._left_at = None
