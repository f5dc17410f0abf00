"""The Heading menu: arrows on the animals, and flipping a stretch."""

import numpy as np
import pytest
from animals import centred, covers, filmed, perform
from faultless import outlined
from qtpy.QtWidgets import QAbstractSpinBox, QDialog

import napari_gops as gops

SIZE = 200, 160
N_FRAMES = 30


@pytest.fixture(scope="module")
def result():
    """It walks to the right."""
    cover = covers("pear", centred(perform([(N_FRAMES, 0.1, 0)], 30, (0, 0)), SIZE), 30, SIZE)
    return outlined([cover > 0.5], filmed(cover))


@pytest.fixture
def choose(viewer, widget, press, result):
    gops.show(viewer, result)
    return lambda entry: press(widget, widget.check.heading.button, entry)


def arrows_in(viewer):
    return next((layer for layer in viewer.layers if layer.name.endswith("headings")), None)


def backward(viewer):
    """The frames whose arrow points to the left."""
    starts, arrows = arrows_in(viewer).data.swapaxes(0, 1)
    return starts[arrows[:, -1] < 0, 0].tolist() if len(starts) else None


def test_a_stretch_is_flipped_and_the_arrows_follow(viewer, widget, choose, entry, qtbot, monkeypatch):
    def shows(frames):
        qtbot.waitUntil(lambda: backward(viewer) == list(frames))
        table = session.result.to_dataframe()
        assert table["frame"][table["heading"].abs() > 90].tolist() == list(frames)

    def answer(dialog):
        dialog.findChildren(QAbstractSpinBox)[1].setValue(14)
        return True

    session = widget.session
    choose("Show arrows")
    shows([])
    assert not entry(widget.check.heading.button, "Flip in every").isEnabled()  # no animal is chosen
    session.choose(2)
    session.go_to(10)
    choose("Flip from frame 10")
    shows(range(10, N_FRAMES))
    assert session.is_unsaved
    session.undo()
    shows([])
    monkeypatch.setattr(QDialog, "exec", answer)
    choose("Flip between")
    shows(range(10, 15))
    session.go_to(12)
    choose("Flip this stretch")
    shows([])
    assert widget.run.message.value == "Flipped Motion 2 in frames 10 to 14."
    choose("Flip in every")
    shows(range(N_FRAMES))
    choose("Hide arrows")
    assert arrows_in(viewer) is None


def test_arrows_follow_the_slider_and_the_scale_and_go_with_the_result(request, viewer, qtbot, monkeypatch):
    monkeypatch.setattr("napari_gops.plugin.motion.overview.WHOLE_CLIP", 10)
    monkeypatch.setattr("napari_gops.plugin.motion.overview.EXCERPT", 8)
    request.getfixturevalue("choose")("Show arrows")
    session, arrows = request.getfixturevalue("widget").session, arrows_in(viewer)
    for frame in (1, 28):
        session.go_to(frame)
        qtbot.waitUntil(lambda frame=frame: frame in arrows.data[:, 0, 0])
        assert len(arrows.data) < N_FRAMES / 2
    session.source.layer.scale = 1, 2, 3
    assert np.array_equal(arrows.scale, (1, 2, 3))
    for layer in list(session.layers):
        viewer.layers.remove(layer)
    qtbot.waitUntil(lambda: arrows_in(viewer) is None)
