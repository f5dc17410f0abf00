"""A small clip with known truth, and the dock as a user drives it."""

import io
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QCheckBox, QComboBox, QDialog, QFileDialog, QLineEdit, QMessageBox
from scipy.ndimage import gaussian_filter

import napari_gops as gops
from napari_gops.plugin.launch import open_dock


@pytest.fixture(scope="session")
def scene():
    """16 grey frames: the camera pans while two textured cards slide different ways."""
    rng = np.random.default_rng(0)

    def texture(height, width, grey):
        noise = gaussian_filter(rng.normal(size=(height, width)), 1.5)
        return (grey + 35 * noise / noise.std()).clip(0, 255)

    ground, cards = texture(160, 260, 110), [texture(48, 48, 170), texture(48, 48, 70)]
    frames, masks = np.zeros((2, 16, 160, 240), np.uint8)
    for t in range(16):
        frames[t] = ground[:, t : t + 240]
        for label, card, (y, x) in zip((2, 3), cards, [(20, 20 + 2 * t), (95 - 2 * t, 165)], strict=True):
            frames[t, y : y + 48, x : x + 48], masks[t, y : y + 48, x : x + 48] = card, label
    return SimpleNamespace(frames=frames, masks=masks)


@pytest.fixture
def video(scene, tmp_path):
    path = tmp_path / "cards.mp4"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 8, {"crf": "12"})
        stream.height, stream.width = scene.frames.shape[1:]
        for frame in scene.frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    return path


@pytest.fixture
def widget(viewer):
    return open_dock(viewer)


def entry_of(button, words):
    """The first entry of a button's menu, or of its submenus, that begins with these words."""
    menu = button.native.menu()
    menu.aboutToShow.emit()
    actions = [each for action in menu.actions() for each in (action.menu() or menu).actions()]
    return next(action for action in actions if action.text().startswith(words))


@pytest.fixture
def entry():
    return entry_of


@pytest.fixture
def press(finish):
    """Click a button, or an entry of its menu, and wait for whatever that starts."""

    def press(widget, button, entry=None):
        assert button.native.isEnabled()
        if entry is None:
            button.native.click()
        else:
            action = entry_of(button, entry)
            assert action.isEnabled(), action.toolTip()
            action.trigger()
        finish(widget.run)
        QApplication.processEvents()  # the set-up is drawn a moment later

    return press


@pytest.fixture
def segment(widget, press):
    def segment():
        press(widget, widget.run.button)
        assert widget.run.message.value.startswith("Found"), widget.run.message.value
        return widget.session

    return segment


@pytest.fixture(scope="session")
def segmented(scene):
    return gops.segment_video(scene.frames)


@pytest.fixture
def session(viewer, widget, scene, segmented):
    """The scene's tracks on show, with their true labels."""
    tracks = segmented.trajectories
    x, y = tracks.points[tracks.offsets[:-1]].round().astype(int).T
    labels = np.maximum(scene.masks[tracks.spans[:, 0], y, x], 1).astype(np.int32)
    viewer.add_image(scene.frames, name="cards")
    gops.show(viewer, replace(segmented, labels=labels))
    return widget.session


@pytest.fixture
def answer(monkeypatch):
    """Answer the next dialogs with a path or a message box's button."""

    def answer(choice):
        monkeypatch.setattr(QMessageBox, "question", lambda *_: choice)
        monkeypatch.setattr(QMessageBox, "exec", lambda _: choice)
        monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(choice)])

    return answer


@pytest.fixture
def fill(monkeypatch):
    """Answer the next forms, and return the list of what their boxes to tick said as they opened.

    `texts` go into all the fields in order, spin boxes included, or with none the fields stay as they are.
    `unit` is chosen in the first list, and `ticks` sets boxes by their words.
    """

    def fill(*texts, unit=None, ticks=None, accept=True):
        offered = []

        def type_in(dialog):
            boxes = {box.text(): box for box in dialog.findChildren(QCheckBox)}
            offered.append({words: box.isChecked() for words, box in boxes.items()})
            for field, text in zip(dialog.findChildren(QLineEdit) if texts else (), texts, strict=True):
                field.setText(str(text))
                field.editingFinished.emit()
            if unit:
                dialog.findChild(QComboBox).setCurrentText(unit)
            for words, is_ticked in (ticks or {}).items():
                boxes[words].setChecked(is_ticked)
            return accept

        monkeypatch.setattr(QDialog, "exec", type_in)
        return offered

    return fill


@pytest.fixture
def draw(viewer, widget, press, qtbot):
    """Take a tool from a menu, and draw these x and y with it. Two corners serve for a box or an ellipse."""

    def draw(menu, entry, points):
        press(widget, menu, entry)
        layer = viewer.layers.selection.active
        kind = layer.mode.removeprefix("add_")
        if kind in ("rectangle", "ellipse") and len(points) == 2:
            (left, top), (right, bottom) = points
            points = [(left, top), (right, top), (right, bottom), (left, bottom)]
        layer.add(np.array(points)[:, ::-1], shape_type=kind)
        qtbot.waitUntil(lambda: layer.mode == "pan_zoom")

    return draw


@pytest.fixture
def copied(widget, qtbot):
    """The table as it reaches a spreadsheet, once it is measured, without the background."""

    def copied():
        qtbot.waitUntil(lambda: widget.measure.measured is not None, timeout=60_000)
        qtbot.keyClick(widget.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
        table = pd.read_table(io.StringIO(QApplication.clipboard().text()))
        return table[~(table["motion"] <= 1)]

    return copied
