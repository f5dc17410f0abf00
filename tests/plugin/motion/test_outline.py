"""Pointing and painting in a real viewer."""

from copy import deepcopy

import numpy as np
import pytest
from napari.layers import Labels
from qtpy.QtWidgets import QMessageBox

from napari_gops.motion.outlines import sam
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.motion.model_consent import settled_model
from napari_gops.plugin.motion.paintable import Paintable
from napari_gops.plugin.motion.plane import Plane


def test_a_click_removes_an_object_and_a_box_brings_it_back(widget, session, scene, press, qtbot, viewer):
    panel, n_layers = widget.outline, len(viewer.layers)
    session.go_to(5)
    press(widget, panel.drop)
    panel.pointer.add([44, 54])
    qtbot.waitUntil(lambda: session.result.motions == [1, 3])
    press(widget, panel.box)
    panel.pointer.add_rectangles([[18, 28], [70, 80]])
    qtbot.waitUntil(
        lambda: widget.run.message.value == "Followed Motion 2 from frame 0 to 15.", timeout=30_000
    )
    found, true = session.layers.masks.data[12] == 2, scene.masks[12] == 2
    assert (found & true).sum() / (found | true).sum() > 0.7
    assert (len(viewer.layers), len(session.past), session.layers.masks.editable) == (n_layers, 2, True)


def test_strokes_are_kept_carried_and_undone(widget, session, press, qtbot):
    masks, before = session.layers.masks, session.result
    session.choose(2)
    press(widget, widget.outline.paint)
    masks.brush_size = 16
    masks.paint((5, 72, 54), masks.selected_label)
    expected = masks.data[5]
    qtbot.waitUntil(lambda: not session.strokes.busy, timeout=30_000)
    np.testing.assert_array_equal(session.result.masks[5], expected)
    assert (before.masks[5][76, 54], expected[76, 54], masks.data[6][74, 55], masks.mode) == (
        0,
        2,
        2,
        "paint",
    )

    masks.fill((5, 110, 190), 0)
    qtbot.waitUntil(lambda: not session.strokes.busy, timeout=30_000)
    assert (session.result.masks[5][110, 190], session.is_unsaved) == (0, True)
    session.undo()
    session.undo()
    assert session.result.outlines is before.outlines
    assert masks.data[6][74, 55] == 0


def test_a_duplicate_is_painted_on_its_own(session):
    twin = Labels(deepcopy(session.layers.masks.data))
    twin.paint((5, 140, 20), 7)
    twin.data_setitem((np.array([3, 4]), np.array([150, 150]), np.array([5, 6])), 9)
    assert (twin.data[5, 140, 20], twin.data[4, 150, 6], session.layers.masks.data[5, 140, 20]) == (7, 9, 0)


def test_strokes_land_in_the_tracked_plane_of_a_larger_stack(segmented):
    data = Paintable(segmented.masks, Plane(axes=(1, 2, 3), position=(1, 0, 0, 0)), (2, 16, 160, 240))
    data[:, 5, 140:142, 20] = [[4, 5], [6, 7]]
    assert data[:, 5, 140:142, 20].tolist() == [[0, 0], [6, 7]]


@pytest.mark.parametrize("choice", ["Yes", "Cancel"])
def test_the_first_download_is_asked_for(widget, answer, monkeypatch, choice):
    monkeypatch.setattr(sam, "needs_download", lambda _: True)
    answer(QMessageBox.StandardButton[choice])
    settings = MotionSettings(outlines="sam")
    assert settled_model(widget.native, settings) == (settings if choice == "Yes" else None)
