"""Menus of motions, which stay short however many there are."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from magicgui.widgets import ComboBox
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QMenu

from napari_gops.io.colours import label_hex
from napari_gops.plugin.dialogs import ask_to_fill
from napari_gops.plugin.layout import ICON_SIZE, menu_text

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

LISTED = 12


def add_motions(
    menu: QMenu,
    result: "MotionResult",
    motions: Sequence[int],
    likeliest: Sequence[int],
    act: Callable[[int], None],
) -> None:
    """The `likeliest` of `motions` come first, and those that do not fit are behind a last entry."""
    offered = set(motions)
    listed = [motion for motion in dict.fromkeys([*likeliest, *motions[:LISTED]]) if motion in offered]
    for motion in listed[:LISTED]:
        swatch = QPixmap(ICON_SIZE, ICON_SIZE)
        swatch.fill(QColor(label_hex(motion)))
        menu.addAction(QIcon(swatch), menu_text(result.name(motion)), partial(act, motion))

    def ask() -> None:
        choice = ComboBox()
        choice.native.addItems([result.name(motion) for motion in motions])
        choice.native.setStyleSheet("combobox-popup: 0;")  # a list that scrolls
        if ask_to_fill(menu, "Choose a motion", choice):
            act(motions[choice.native.currentIndex()])

    if len(motions) > LISTED:
        menu.addAction("Another…", ask)
