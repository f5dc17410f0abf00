"""Objects on show, mending who is who, and never losing that work."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from arenas import known_result, render, walk
from napari.layers import Tracks
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox, QScrollArea

import napari_gops as gops
from napari_gops.plugin import recovery
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.launch import open_dock
from napari_gops.plugin.motion import overview
from napari_gops.plugin.motion import session as sessions

Button = QMessageBox.StandardButton
TRUTH = np.array([walk((0, 10, 40), (39, 190, 120)), walk((0, 10, 120), (39, 190, 40))])


@pytest.fixture
def slipped():
    """Two discs cross and exchange names at frame 20. One is renamed at 30, and a speck is no object."""
    paths = np.full((4, 40, 2), np.nan)
    paths[:2, :20], paths[:2, 20:] = TRUTH[:, :20], TRUTH[::-1, 20:]
    paths[2, 30:], paths[0, 30:] = paths[0, 30:], np.nan
    paths[3] = 100, 12
    video = (255 * render(TRUTH)).astype(np.uint8)
    return known_result(paths, video, changes={(2, 20): {"confidence": 0.1}})


def paths_in(layer):
    return {int(name): layer.data[layer.data[:, 0] == name, :1:-1] for name in np.unique(layer.data[:, 0])}


def test_doubts_lead_to_each_slip_and_the_buttons_mend_it(make_napari_viewer, slipped, press, qtbot):
    viewer = make_napari_viewer(show=True)
    widget = open_dock(viewer)
    gops.show(viewer, slipped)
    session, check = widget.session, widget.check
    assert widget.form.controls["scene"].native.currentText() == "Auto: still"
    assert not widget.form.controls["n_features"].enabled
    assert "still scene" in widget.form.controls["n_features"].tooltip
    assert set(session.layers.objects.names.features["name"]) == {f"Motion {m}" for m in (2, 3, 4, 5)}
    window = widget.native.window()
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)

    qtbot.keyClick(window, Qt.Key.Key_N)
    assert (viewer.dims.current_step[0], session.chosen) == (20, (2, 3))
    assert check.doubts.currentIndex().data() == "Frame 20: Motion 2 touches Motion 3"
    press(widget, check.swap, "Motion 3")
    assert widget.run.message.value == "Swapped Motion 2 and Motion 3 from frame 20 on."

    qtbot.keyClick(window, Qt.Key.Key_N)
    assert (viewer.dims.current_step[0], session.chosen) == (30, (4,))
    viewer.dims.set_current_step(0, 33)
    press(widget, check.join, "Motion 3")
    session.choose(5)
    press(widget, check.cut)
    assert session.result.objects.frame[session.result.objects.rows_of(4)].tolist() == list(range(33, 40))
    press(widget, check.undo)
    session.choose(5)
    press(widget, check.remove_object, "In every frame")

    paths = paths_in(session.layers.objects.paths)
    assert list(paths) == [2, 3]
    assert np.allclose(list(paths.values()), TRUTH, atol=1e-4)
    assert (session.layers.masks.data[39][120, 190], check.next.text) == (2, "No doubts")
    assert widget.native.findChild(QScrollArea).widget().sizeHint().height() < 640
    places = []
    for message in ("", "A long message. " * 20):
        widget.run.say(message)
        qtbot.wait(100)
        places.append(check.cut.native.mapTo(window, check.cut.native.rect().center()))
    assert places[0] == places[1]


def test_a_tzcyx_stack_gets_a_plain_tracks_layer_with_the_lineage(viewer, widget, press):
    paths = np.full((3, 12, 2), np.nan)
    paths[0, :6], paths[1, 6:], paths[2, 6:] = (100, 80), (90, 80), (110, 80)
    gops.show(viewer, known_result(paths, parents={3: 2, 4: 2}))
    viewer.add_image(np.zeros((12, 3, 2, 160, 200), np.uint8), name="stack")
    widget.inputs.layer.value = viewer.layers["GOPS tracks"]
    press(widget, widget.save.locate, "In the layer stack")
    layer = viewer.layers["stack objects"]
    assert isinstance(layer, Tracks)
    assert (layer.data[-1].tolist(), layer.graph) == ([4, 11, 80, 110], {3: [2], 4: [2]})
    assert layer.as_layer_data_tuple()[2] == "tracks"
    viewer.dims.set_current_step(0, 7)
    assert (viewer.dims.nsteps[:3], layer.current_time) == ((12, 3, 2), 7)


def test_hundreds_of_objects_are_drawn_near_the_slider_and_menus_stay_short(
    viewer, widget, press, qtbot, monkeypatch
):
    monkeypatch.setattr(sessions, "AT_ONCE", 0)
    monkeypatch.setattr(overview, "WHOLE_CLIP", 0)
    places = np.mgrid[10:310:15, 10:235:15].reshape(2, -1).T
    gops.show(viewer, known_result(places[:, None] + np.arange(60)[:, None] / 10, radius=2))
    session = widget.session
    qtbot.waitUntil(lambda: session.is_surveyed)
    paths = session.layers.objects.paths
    viewer.dims.set_current_step(0, 59)
    qtbot.waitUntil(lambda: (paths.data[:, 1] == 59).sum() == 300)
    assert len(paths.data) < 300 * 60

    session.choose(300)
    menu = widget.check.swap.native.menu()
    menu.aboutToShow.emit()
    entries = [action.text() for action in menu.actions()]
    assert (set(entries[:3]), len(entries)) == ({"Motion 285", "Motion 299", "Motion 301"}, 13)
    press(widget, widget.check.remove_object, "In every frame")
    qtbot.waitUntil(lambda: session.is_surveyed)
    press(widget, widget.save.export, "All objects")
    assert len(viewer.layers[-1].data) == 299 * 60


def test_the_points_have_the_ids_of_the_exported_table(viewer, widget, tmp_path):
    tracks = gops.Trajectories.from_rows([7, 7, 30, 30], [0, 1, 0, 1], [[0, 0], [1, 1], [5, 5], [9, 9]])
    result = gops.segment_trajectories(tracks, 1)
    gops.show(viewer, result)
    result.export(tmp_path / "a.tracks.csv")
    exported = pd.read_csv(tmp_path / "a.tracks.csv")["track_id"].tolist()
    assert widget.session.layers.points.features["track_id"].tolist() == exported == [7, 7, 30, 30]
    assert "already tracks" in widget.form.controls["window"].tooltip


def test_unsaved_corrections_are_asked_about(viewer, widget, slipped, tmp_path, qtbot, press, answer):
    gops.show(viewer, slipped)
    session, window, layers = widget.session, widget.native.window(), list(viewer.layers)
    session.correct(slipped.set_background(5))

    def delete_and_answer(button):
        viewer.layers.clear()
        qtbot.waitUntil(lambda: any(box.isVisible() for box in window.findChildren(QMessageBox)))
        next(box for box in window.findChildren(QMessageBox) if box.isVisible()).button(button).click()

    delete_and_answer(Button.Cancel)
    assert (list(viewer.layers), widget.session) == (layers, session)
    answer(Button.Cancel)
    assert not window.close()

    answer(tmp_path / "run.gops")
    delete_and_answer(Button.Save)
    assert not list(recovery.FOLDER.glob("*"))
    press(widget, widget.open)
    reopened = widget.session.result
    assert np.array_equal(reopened.labels, session.result.labels)
    answer(Button.Cancel)
    press(widget, widget.run.button)
    assert widget.session.result is reopened


def test_zones_count_as_unsaved_work(viewer, widget, slipped, tmp_path, press, answer):
    gops.show(viewer, slipped)
    session = widget.session
    assert not session.is_unsaved
    session.set_up(slipped.settings.analysis.changed(lines={"gate": [(100, 0), (100, 150)]}))
    assert session.is_unsaved
    answer(tmp_path / "run.gops")
    press(widget, widget.save.save)
    assert not session.is_unsaved


def test_a_doubt_at_the_edge_is_shown_with_the_picture_and_not_the_void(make_napari_viewer):
    viewer, paths = make_napari_viewer(show=True), np.full((2, 40, 2), np.nan)
    paths[0], paths[1, 20:] = (100, 80), (180, 140)
    widget = open_dock(viewer)
    gops.show(viewer, known_result(paths, (255 * render(paths[:1])).astype(np.uint8)))
    camera = viewer.scene.camera
    camera.zoom *= 3
    widget.check.go_on()
    far_corner = camera.center[-2:] + np.divide(viewer.canvas.size, 2 * camera.zoom)
    assert np.all((far_corner > (140, 180)) & (far_corner < (175, 215)))


def test_the_next_start_offers_what_was_never_saved(make_napari_viewer, slipped, qtbot, press):
    first = make_napari_viewer()
    widget = open_dock(first)
    gops.show(first, slipped)
    widget.session.correct(slipped.rename(2, "Ann"))
    qtbot.waitUntil(lambda: len(list(recovery.FOLDER.glob("*.gops"))) == 1)
    assert recovery.abandoned(".gops") is None  # its owner still runs
    guard_of(first).copies[widget.session].release()

    (path,) = recovery.FOLDER.glob("*.gops")
    crash = (
        "import os, sys; from qtpy.QtCore import QLockFile as L; l = L(sys.argv[1]); l.lock(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", crash, f"{path}.lock"], check=True)
    widget = open_dock(make_napari_viewer())
    press(widget, widget.recovery.recover)
    assert (widget.session.result.name(2), widget.session.is_unsaved) == ("Ann", True)
    assert widget.recovery.native.isHidden()
