"""The parts of one recording open as one layer."""

import numpy as np
import pytest
from clips import number_on, numbered, write_video
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication

from napari_gops.plugin.launch import open_dock


@pytest.fixture
def parts(tmp_path):
    """In the order of the alphabet, which is not that of their numbers."""
    pieces = zip((8, 9, 10), np.split(numbered(12), 3), strict=True)
    return sorted(write_video(tmp_path / f"part{number}.mp4", frames) for number, frames in pieces)


def test_files_opened_as_a_stack_are_one_layer(viewer, parts):
    (layer,) = viewer.open(parts, stack=True, plugin="napari-gops")
    assert list(map(number_on, layer.data)) == list(range(12))


def test_shift_makes_one_layer_of_what_is_dropped(make_napari_viewer, parts, qtbot):
    viewer = make_napari_viewer(show=True)
    widget = open_dock(viewer)
    qtbot.waitUntil(widget.native.isVisible)
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path)) for path in parts])
    for keys in Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier:
        rest = Qt.DropAction.CopyAction, mime, Qt.MouseButton.LeftButton, keys
        QApplication.sendEvent(viewer.window._qt_viewer, QDragEnterEvent(QPoint(50, 50), *rest))
        QApplication.sendEvent(viewer.window._qt_viewer, QDropEvent(QPointF(50, 50), *rest))
        qtbot.waitUntil(lambda: not widget.run.busy)
    assert [len(layer.data) for layer in viewer.layers] == [4, 4, 4, 12]
    assert list(map(number_on, widget.inputs.layer.value.data)) == list(range(12))
    assert widget.run.message.value == "One recording of 3 files: part8.mp4, part9.mp4, part10.mp4."
