"""What the parts of the dock that act on a result have in common."""

from magicgui.widgets import Container, Widget
from napari.components import ViewerModel

from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.run_controls import RunControls


class Panel(Container):
    def __init__(self, viewer: ViewerModel, run: RunControls, *widgets: Widget) -> None:
        super().__init__(widgets=widgets, labels=False)
        self.margins = (4, 6, 4, 4)
        self.native.layout().setSpacing(4)
        self._viewer, self._run = viewer, run
        self._session: Session | None = None

    @property
    def session(self) -> Session:
        if self._session is None:
            raise ValueError("There is no result yet. Press Segment first.")
        return self._session

    def show_session(self, session: Session | None) -> None:
        """Called whenever the session, its result or its focus changes."""
        self._session = session
