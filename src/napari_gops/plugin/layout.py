"""Small pieces of layout for the dock widgets."""

from collections.abc import Callable

from magicgui.widgets import Container, PushButton, Widget
from qtpy.QtWidgets import QWidget
from superqt import QCollapsible


def row(*widgets: Widget) -> Container:
    container = Container(widgets=widgets, layout="horizontal", labels=False)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def column(*widgets: Widget, labels: bool = False) -> Container:
    container = Container(widgets=widgets, labels=labels)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def button(text: str, tooltip: str, on_click: Callable[[], object]) -> PushButton:
    widget = PushButton(text=text, tooltip=wrapped(tooltip))
    widget.clicked.connect(lambda: on_click())
    return widget


def wrapped(tooltip: str) -> str:
    """Qt breaks a tooltip into lines only if it is rich text."""
    return f"<p>{tooltip}</p>"


def holding(native: QWidget) -> Container:
    """A plain Qt widget, as a magicgui one."""
    container = column()
    container.native.layout().addWidget(native)
    return container


def folded(title: str, content: Widget) -> Container:
    """`content` under a heading that opens it."""
    fold = QCollapsible(title)
    fold.setDuration(0)
    fold.layout().setContentsMargins(0, 0, 0, 0)
    fold.content().layout().setContentsMargins(0, 0, 0, 0)
    fold.addWidget(content.native)
    return holding(fold)
