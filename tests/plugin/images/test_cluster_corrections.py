import numpy as np
import pytest
from portraits import changing_faces, contents, write_portraits
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.faces.synthetic import render_meeting
from napari_gops.io.colours import label_rgba
from napari_gops.plugin import recovery
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.images import widgets
from napari_gops.shapes.synthetic import render_outlines


@pytest.fixture
def press(finish):
    def press(widget, button):
        button.native.click()
        finish(widget.controls)

    return press


@pytest.fixture
def clustered(viewer, press):
    def cluster(kind, **settings):
        widget = viewer.window.add_plugin_dock_widget("napari-gops", f"{kind} clustering")[1]
        widget.form.settings = widget.model(**settings)
        press(widget, widget.controls.button)
        return widget

    return cluster


def choose(button, text):
    menu = button.native.menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text() == text).trigger()


def click_row(qtbot, widget, row):
    table = widget.table.native
    qtbot.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(table.item(row, 0)).center()
    )


def test_merge_move_refine_split_and_undo(viewer, clustered, press, qtbot):
    viewer.add_image(render_outlines((8, 7, 6))[0], name="leaves")
    widget = clustered("Shape")
    tools, first, sheet = widget.corrections, widget.result, viewer.layers["leaves clusters"].data
    click_row(qtbot, widget, 2)
    names = viewer.layers["leaves names"]
    assert first.labels[names.get_value((viewer.scene.camera.center[1], 200), world=True) - 1] == 3
    assert [names.get_color(first.members(k)[0] + 1)[3] > 0 for k in (1, 2, 3)] == [True, True, False]
    choose(tools.merge, "Cluster 1")
    assert widget.table.to_dict("list")["Members"] == [14, 7]

    choose(tools.move, "A new cluster")
    assert "No images are selected" in widget.controls.message.value
    press(widget, tools.select)
    assert viewer.layers.selection.active.mode == "select"
    viewer.layers.selection.active.selected_data = {first.members(3)[0]}
    choose(tools.move, "A new cluster")
    press(widget, tools.refine)
    assert widget.controls.message.value == "5 images followed."
    assert agreement(first.labels, widget.result.labels) == 1

    for _ in range(2):
        press(widget, tools.undo)
    click_row(qtbot, widget, 0)
    press(widget, tools.split)
    assert agreement(first.labels, widget.result.labels) == 1
    for _ in range(2):
        press(widget, tools.undo)
    assert widget.result is first
    np.testing.assert_array_equal(viewer.layers["leaves clusters"].data, sheet)


def test_names_survive_saving_and_reach_the_folders(viewer, clustered, press, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(widgets, "ask_to_save", lambda parent, title, stem, end: tmp_path / (stem + end))
    write_portraits(tmp_path / "people")
    viewer.open(tmp_path / "people", plugin="napari-gops")
    widget = clustered("Face")
    widget.table.native.item(0, 1).setText("007")
    qtbot.waitUntil(lambda: widget.result.name(1) == "007")
    press(widget, widget.save_button)
    saved = widget.result
    assert not widget.session.is_unsaved

    viewer.layers.clear()
    viewer.open(tmp_path / "clusters.gopsc", plugin="napari-gops")
    qtbot.waitUntil(lambda: widget.result is not saved)
    assert widget.table.native.item(0, 1).text() == "007"
    press(widget, widget.copy_button)
    assert len(contents(tmp_path / "clusters/007")) == 12


def test_unsaved_names_are_asked_about_and_recovered(viewer, make_napari_viewer, clustered, press, qtbot):
    viewer.add_image(render_outlines((6, 4))[0], name="leaves")
    widget = clustered("Shape")
    session, window, layers = widget.session, widget.native.window(), list(viewer.layers)
    assert not session.is_unsaved
    session.correct(session.result.rename(2, "oak"))
    viewer.layers.clear()
    qtbot.waitUntil(lambda: window.findChild(QMessageBox) is not None)
    window.findChild(QMessageBox).button(QMessageBox.StandardButton.Cancel).click()
    assert list(viewer.layers) == layers

    qtbot.waitUntil(lambda: len(list(recovery.FOLDER.glob("*.gopsc"))) == 1)
    guard_of(viewer).copies[session].release()
    widget = make_napari_viewer().window.add_plugin_dock_widget("napari-gops", "Shape clustering")[1]
    press(widget, widget.recovery.recover)
    assert (widget.result.name(2), widget.session.is_unsaved) == ("oak", True)


def test_the_sensitivity_regroups_without_the_images_and_can_be_undone(viewer, clustered, press, qtbot):
    images = viewer.add_image(render_outlines((6,) * 4)[0]).data
    widget = clustered("Shape")
    images[:] = 0
    slider = widget.form.controls["sensitivity"]
    slider.value = 0
    qtbot.waitUntil(lambda: widget.result.n_clusters == 1 and not widget.controls.busy)
    press(widget, widget.corrections.undo)
    assert (widget.result.n_clusters, slider.value) == (4, 0.5)
    widget.form.controls["n_clusters"].value = 2
    assert not slider.enabled
    qtbot.waitUntil(lambda: widget.result.n_clusters == 2 and not widget.controls.busy)


def test_faces_in_a_video_get_boxes_that_follow_corrections(viewer, clustered):
    frames, centres = render_meeting(2, 24)
    video = viewer.add_image(frames, name="meeting", scale=(1, 2, 2), translate=(0, 50, 0))
    widget = clustered("Face", smallest_face=0.3)
    boxes = viewer.layers["meeting faces"]
    places = np.array([video.world_to_data(boxes.data_to_world(box.mean(0))) for box in boxes.data])
    misses = np.linalg.norm(places[:, None, :0:-1] - centres[places[:, 0].astype(int)], axis=2)
    assert video.visible
    assert misses.min(1).max() < 8
    assert agreement(misses.argmin(1), widget.result.labels) == 1
    np.testing.assert_allclose(boxes.edge_color, label_rgba(widget.result.labels))
    widget.session.correct(widget.result.merge(2, 1))
    assert (boxes.edge_color == label_rgba(1)).all()


def test_the_dock_warns_and_then_takes_features_instead(viewer, clustered, press, tmp_path, monkeypatch):
    viewer.add_image(changing_faces(), name="party")
    widget = clustered("Face")
    assert "not to be trusted" in widget.warning.value
    np.save(tmp_path / "a.npy", np.arange(16)[:, None] % 2 + np.random.default_rng(0).normal(0, 0.1, (16, 8)))
    monkeypatch.setattr(widgets, "ask_to_open", lambda *_: tmp_path / "a.npy")
    press(widget, widget.features_button)
    press(widget, widget.controls.button)
    assert (widget.result.labels.tolist(), widget.warning.value) == ([1, 2] * 8, "")
    assert [layer.name for layer in viewer.layers][1:] == [
        "party clusters",
        "party least sure",
        "party names",
    ]
    press(widget, widget.corrections.undo)
    assert isinstance(widget.result.settings, gops.FaceSettings)
    assert "party mean and basis" in viewer.layers


def test_labelled_objects_are_grouped_by_their_features_and_moved(viewer, clustered, press):
    labels = np.kron([[1, 2, 3], [4, 5, 6]], np.pad(np.ones((5, 5), int), 1))
    cells = viewer.add_labels(labels, name="cells", features={"index": range(1, 7), "glow": [1, 9] * 3})
    widget = clustered("Shape")
    widget.features.value = cells
    press(widget, widget.controls.button)
    assert viewer.layers["cells clusters"].data[3::7, 3::7].ravel().tolist() == [1, 2] * 3
    press(widget, widget.corrections.select)
    points = viewer.layers.selection.active
    points.selected_data = {points.get_value((10, 17), world=True)}
    choose(widget.corrections.move, "Cluster 1")
    assert viewer.layers["cells clusters"].data[10, 17] == 1
