"""The frame of a dock widget, and a list of layers that keeps itself up to date."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import ComboBox, Container, Widget
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QFrame, QScrollArea, QSizePolicy

from napari_gops.plugin.layout import column, wrapped

WIDTH = 340  # pixels; leaves most of a laptop's screen to the canvas


class Dock(Container):
    """Widgets in a column that scrolls, so that a dock never pushes the window past the screen."""

    def __init__(self, *widgets: Widget) -> None:
        super().__init__(labels=False)
        self._content = column(*widgets)
        self._content.margins = (6, 4, 6, 4)
        self._content.native.layout().addStretch()
        area = QScrollArea()
        area.setWidgetResizable(True)
        area.setFrameShape(QFrame.Shape.NoFrame)
        area.setMinimumWidth(WIDTH)
        area.setWidget(self._content.native)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(area)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)


class Undocking(QObject):
    """Calls back when the dock is closed, for which napari takes the widget from its parent."""

    def __init__(self, dock: Dock, on_undock: Callable[[], object]) -> None:
        super().__init__(dock.native)
        self._on_undock = on_undock
        self.is_closed = False
        dock.native.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            self.is_closed = watched.parent() is None
            if self.is_closed:
                self._on_undock()
        return False


class _LayerChoice(ComboBox):
    def reset_choices(self, *_: object) -> None:
        """magicgui keeps the choice by its name, and so would lose a layer that is renamed."""
        chosen = self.value
        with self.changed.blocked():
            super().reset_choices()
            if chosen is not None and chosen in self.choices:
                self.value = chosen
        if self.value is not chosen:
            self.changed.emit(self.value)


def layer_choice(
    viewer: ViewerModel,
    accepts: Callable[[Layer], bool],
    label: str,
    tooltip: str,
    first: Callable[[], list[tuple[str, object]]] = list,
) -> ComboBox:
    """A choice among the layers that `accepts` passes. `first` gives any entries that go before them."""
    choice = _LayerChoice(
        choices=lambda _: first() + [(layer.name, layer) for layer in viewer.layers if accepts(layer)],
        label=label,
        tooltip=wrapped(tooltip),
    )
    # A long name must not widen the dock.
    choice.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    events = viewer.layers.events
    for event in (events.inserted, events.removed, events.reordered, events.renamed):
        event.connect(choice.reset_choices)
    return choice
