"""A small clip with known truth, and the dock as a user drives it."""

from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog, QMessageBox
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


@pytest.fixture
def press(finish):
    """Click a button, or an entry of its menu, and wait for whatever that starts."""

    def press(widget, button, entry=None):
        assert button.native.isEnabled()
        if entry is None:
            button.native.click()
        else:
            menu = button.native.menu()
            menu.aboutToShow.emit()
            actions = [each for action in menu.actions() for each in (action.menu() or menu).actions()]
            next(action for action in actions if action.text().startswith(entry)).trigger()
        finish(widget.run)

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
