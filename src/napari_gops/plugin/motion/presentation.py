"""Putting a result on screen without holding up the window."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.layers import Layer
from vispy.visuals.line.dash_atlas import DashAtlas

from napari_gops.plugin.layers import add_layers
from napari_gops.plugin.motion.overview import Overview
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult


class Presentation:
    """A result over its source, in the layers of the `earlier` session where they fit.

    Making one is slow and touches no viewer, so it can be done on a background thread.
    """

    def __init__(self, result: "MotionResult", source: Source | None, earlier: Session | None = None) -> None:
        self._result, self._source, self._earlier = result, source, earlier
        result.trajectories.at(0)  # builds the index by frame
        DashAtlas()  # vispy caches it, and would otherwise draw it up as the first Labels layer is added
        if earlier is not None and (source is earlier.source or (source and source.is_same(earlier.source))):
            self.session = earlier
            self._overview = Overview(result)
        else:
            self.session = Session(result, source, earlier.path if earlier else None)

    def steps(self, viewer: ViewerModel) -> Iterator[None]:
        session, source = self.session, self._source
        if session is self._earlier:
            session.restart(self._result, self._overview, source)
            yield
            session.draw_objects()
        elif self._earlier is not None:
            for layer in self._earlier.layers:
                if layer in viewer.layers:
                    viewer.layers.remove(layer)
        self.hide_source()
        yield from add_layers(viewer, source.layers if source and session is not self._earlier else [])
        session.follow(viewer)
        yield from add_layers(viewer, session.layers)

    def hide_source(self) -> None:
        """The colours of the user's own labels or tracks would mix with the motions'."""
        if self._source is not None and not self._source.is_video:
            self._source.layer.visible = False

    def at_once(self, viewer: ViewerModel) -> list[Layer]:
        for _ in self.steps(viewer):
            pass
        return list(self.session.layers)
