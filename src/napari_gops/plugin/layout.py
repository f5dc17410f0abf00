"""Small pieces of layout for the dock widgets."""

from collections.abc import Callable
from html import escape

from magicgui.widgets import Container, Label, PushButton, Widget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QMenu, QScrollArea, QSizePolicy, QWidget

ICON_SIZE = 12  # pixels

FOOTER_HEIGHT = 40  # pixels; two lines
_END_OF_REASON = "<hr>"


def row(*widgets: Widget, label: str | None = None) -> Container:
    container = Container(widgets=widgets, layout="horizontal", labels=False, label=label)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def column(*widgets: Widget, labels: bool = False) -> Container:
    container: Container = Container(widgets=widgets, labels=labels)
    if labels:  # napari's style sheet undoes the one width that magicgui gives them
        container.native.setStyleSheet("QLabel { min-width: 5.6em; }")
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container


def paragraph() -> Label:
    """Plain text that wraps, can be copied, and never widens the dock."""
    label = Label()
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    label.native.setWordWrap(True)
    return label


def button(text: str, tooltip: str, on_click: Callable[[], object]) -> PushButton:
    widget = PushButton(text=text, tooltip=wrapped(tooltip))
    widget.clicked.connect(lambda: on_click())
    return widget


def menu_button(text: str, tooltip: str, fill: Callable[[QMenu], object]) -> PushButton:
    """A button whose menu is filled afresh each time that it opens."""
    widget = PushButton(text=text, tooltip=wrapped(tooltip))
    menu = QMenu(widget.native)
    menu.setStyleSheet("QMenu { menu-scrollable: 1; }")
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(lambda: fill(menu))
    widget.native.setMenu(menu)
    return widget


def allow(widget: Widget, why_not: str | None, is_ready: bool = True) -> None:
    """Grey a control out if there is a reason, which then heads its tooltip, or if it is not ready."""
    own = (widget.tooltip or "").rpartition(_END_OF_REASON)[2]
    widget.tooltip = wrapped(why_not) + _END_OF_REASON + own if why_not else own
    widget.enabled = is_ready and not why_not


def add_action(menu: QMenu, text: str, act: Callable[[], object], why_not: str | None) -> None:
    """An entry that is grey if there is a reason, which is then its tooltip."""
    action = menu.addAction(text, act)
    if action is not None and why_not:
        action.setEnabled(False)
        action.setToolTip(wrapped(escape(why_not)))
        menu.setToolTipsVisible(True)


def menu_text(name: str) -> str:
    """A user's name for a button or a menu, where Qt takes a lone & to mark a shortcut."""
    return name.replace("&", "&&")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def wrapped(tooltip: str) -> str:
    """Qt breaks a tooltip into lines only if it is rich text."""
    return f"<p>{tooltip}</p>"


def holding(native: QWidget) -> Container:
    """A plain Qt widget, as a magicgui one."""
    container = column()
    container.native.layout().addWidget(native)
    return container


def footer(*widgets: Widget) -> Container:
    """Text that takes what room is left and scrolls within it, so that nothing moves as it grows."""
    content, area = column(*widgets), QScrollArea()
    content.native.layout().addStretch()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(content.native)
    container = holding(area)
    policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
    policy.setVerticalStretch(1)
    container.native.setSizePolicy(policy)
    container.native.setMinimumHeight(FOOTER_HEIGHT)
    return container


def growing(container: Container, stretch: int) -> Container:
    """It takes free height, `stretch` times as much as a footer does."""
    policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
    policy.setVerticalStretch(stretch)
    container.native.setSizePolicy(policy)
    return container


def folded(title: str, content: Widget) -> Container:
    """`content` under a heading that opens it."""
    heading = PushButton(text=f"▸ {title}")
    heading.native.setCheckable(True)
    heading.native.setStyleSheet("text-align: left; background: transparent; padding: 1px 4px;")

    def unfold(is_open: bool) -> None:
        heading.text, content.visible = f"{'▾' if is_open else '▸'} {title}", is_open

    heading.native.toggled.connect(unfold)
    container = column(heading, content)
    content.visible = False
    return container
