"""Correcting, measuring, saving and exporting through the dock."""

from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.utils.interactions import mouse_press_callbacks, mouse_release_callbacks
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLineEdit, QPushButton

import napari_gops as gops
from napari_gops.plugin.launch import open_dock
from napari_gops.runs.exports import EXPORTS

LAYER_KINDS = "masks", "tracks", "points", "objects", "names"


def motion_at(session, x, y):
    tracks, points = session.result.trajectories.at(0)
    return int(session.result.labels[tracks[np.hypot(*(points - (x, y)).T).argmin()]])


def click_row(qtbot, table, motion):
    cell = table.visualRect(table.model().index(table.rows.motions.index(motion), 0))
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell.center())


def test_from_opening_a_video_to_reading_every_export_back(
    make_napari_viewer, viewer, widget, video, tmp_path, qtbot, press, segment, answer
):
    answer(video)
    press(widget, widget.open)
    widget.form.controls["n_motions"].value = 3
    session = segment()
    points, found = session.layers.points, session.result.labels
    card, new = motion_at(session, 44, 44), found.max() + 1

    # Correct: give the middle of one card to a new motion.
    press(widget, widget.correct.select)
    t, y, x = points.data.T
    middle = np.flatnonzero((t == 0) & (np.hypot(y - 44, x - 44) < 12))
    chosen = points.features["track_id"][middle].to_numpy()
    points.selected_data = set(middle)
    press(widget, widget.correct.assign, "A new motion")
    assert widget.run.message.value.startswith(f"Moved {len(chosen)} tracks to Motion {new}.")
    corrected = session.result.labels
    assert np.array_equal(np.flatnonzero(corrected == new), chosen)
    assert (session.layers.masks.data[0][44, 44], widget.table.rows.motions[new - 1]) == (new, new)

    press(widget, widget.check.undo)
    assert np.array_equal(points.features["motion"], found[points.features["track_id"]])
    assert session.layers.masks.data[0][44, 44] == card
    press(widget, widget.check.redo)
    assert np.array_equal(points.features["motion"], corrected[points.features["track_id"]])
    press(widget, widget.correct.refine)
    assert (session.result.labels[chosen] == new).all()
    assert (session.result.labels == new).sum() > len(chosen)

    click_row(qtbot, widget.table, new)
    widget.table.edit_name(new)
    editor = widget.table.findChild(QLineEdit)
    editor.setText("=Card é")
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: session.result.name(new) == "=Card é")
    session.choose()

    answer(tmp_path / "run.gops")
    press(widget, widget.save.save)
    tomorrow = make_napari_viewer()
    tomorrow.open(tmp_path / "run.gops", plugin="napari-gops")
    qtbot.waitUntil(lambda: len(tomorrow.window.dock_widgets) == 1)
    widget = open_dock(tomorrow)
    result = widget.session.result
    assert [layer.name for layer in tomorrow.layers] == [layer.name for layer in viewer.layers]
    assert np.array_equal(widget.session.layers.points.data, points.data)
    assert np.array_equal(widget.session.layers.points.face_color, points.face_color)
    assert np.array_equal(result.corrected, session.result.corrected)
    assert widget.form.settings.n_motions == 3

    paths = {
        what: tmp_path / f"out{kind.ending}"
        for what, kind in EXPORTS.items()
        if what not in ("run", "freezing")
        and not kind.lacks(result.settings.analysis)
        and not result.why_not(what)
    }
    for what, path in paths.items():
        answer(path)
        press(widget, widget.save.export, EXPORTS[what].title + "…")
        assert widget.run.message.value == f"Wrote {path}"
    masks = np.asarray(session.result.masks)
    assert np.allclose(gops.read_tracks(paths["tracks"]).points, result.trajectories.points, atol=0.01)
    table = pd.read_csv(paths["measurements"])
    assert np.array_equal(table["frame"], result.measure().columns["frame"])
    assert "'=Card é" in set(table["name"])
    assert np.array_equal(tifffile.imread(paths["masks"]), masks)
    for what, expected in [("mask-pngs", masks), ("colmap", np.where(masks, 0, 255))]:
        assert np.array_equal([Image.open(file) for file in sorted(paths[what].glob("*.png"))], expected)
    with av.open(paths["overlay"]) as overlay:
        assert [frame.height for frame in overlay.decode(video=0)] == [160] * 16


def test_a_motion_is_shown_alone_from_the_table_or_the_canvas(viewer, widget, session, qtbot):
    def click(position):
        event = SimpleNamespace(
            type="mouse_press", button=1, modifiers=(), pos=np.zeros(2), position=position
        )
        mouse_press_callbacks(viewer, event)
        event.type = "mouse_release"
        mouse_release_callbacks(viewer, event)

    _, tracks, points, _, names = session.layers
    click_row(qtbot, widget.table, 2)
    assert np.array_equal(points.shown, points.features["motion"] == 2)
    assert set(names.features["motion"][names.border_width > 0]) == {2}
    assert (tracks.features["motion"] != 2).sum() <= 2

    viewer.dims.set_current_step(0, 0)
    click((0, 140, 20))
    assert points.shown.all()
    click((0, 119, 189))
    assert session.focus == motion_at(session, 189, 119) > 1
    assert widget.table.selectedIndexes()[0].data() == session.result.name(session.focus)


def test_merge_split_and_background(widget, session, press, qtbot):
    before = session.result.labels
    click_row(qtbot, widget.table, 3)
    press(widget, widget.correct.merge, "Motion 2")
    assert np.array_equal(session.result.labels, np.where(before == 3, 2, before))
    click_row(qtbot, widget.table, 2)
    press(widget, widget.correct.split)
    assert {motion_at(session, 44, 44), motion_at(session, 189, 119)} == {2, 3}
    click_row(qtbot, widget.table, motion_at(session, 44, 44))
    press(widget, widget.correct.background)
    assert motion_at(session, 44, 44) == 1


def test_points_that_are_deleted_by_accident_come_back(session, qtbot):
    points = session.layers.points
    data = points.data.copy()
    points.selected_data = {0, 1}
    points.remove_selected()
    qtbot.waitUntil(lambda: np.array_equal(points.data, data))


def test_the_plot_follows_edits_and_is_tied_to_the_slider(viewer, widget, session, qtbot):
    panel = widget.measure
    viewer.show()
    widget.tabs.setCurrentWidget(panel.native)
    qtbot.waitUntil(lambda: panel.plot is not None, timeout=60_000)
    axes = panel.plot.axes
    panel.remove_drift.value = True
    qtbot.waitUntil(lambda: panel.measured is not None)
    speeds = [np.nanmedian(line.get_ydata()) for line in axes.lines]
    assert sorted(speeds) == pytest.approx([np.hypot(1, 2), 3], abs=0.1)

    session.correct(session.result.merge(3, 2))
    qtbot.waitUntil(lambda: len(axes.lines) == 1)
    viewer.dims.set_current_step(0, 11)
    assert panel.plot.time == 11
    panel.plot.draw()
    point = panel.plot.marker.geometry().center()
    viewer.dims.set_current_step(0, 2)
    qtbot.mouseClick(panel.plot, Qt.MouseButton.LeftButton, pos=point)
    assert viewer.dims.current_step[0] == 11


def test_the_stabilised_view_holds_the_chosen_motion_still(viewer, widget, scene, session, press, qtbot):
    session.choose(motion_at(session, 44, 44))
    qtbot.waitUntil(lambda: widget.measure.views.enabled, timeout=60_000)
    press(widget, widget.measure.views, "The clip stabilised")
    card = np.s_[26:62, 26:62]
    assert np.abs(viewer.layers[-1].data[15][card] - scene.frames[0][card].astype(int)).mean() < 8
    assert widget.session is session


def test_a_run_whose_video_has_moved_opens_and_can_find_it(viewer, widget, video, tmp_path, press, answer):
    result = gops.segment_video(video)
    result.save(tmp_path / "run.gops")
    moved = video.rename(tmp_path / "moved.mp4")
    answer(tmp_path / "run.gops")
    press(widget, widget.open)
    assert len(viewer.layers) == 4
    assert "cards.mp4" in widget.notes.value

    answer(moved)
    press(widget, widget.save.locate, "In a file")
    assert [layer.name for layer in viewer.layers] == ["moved", *(f"moved {kind}" for kind in LAYER_KINDS)]
    assert np.array_equal(widget.session.result.labels, result.labels)
    assert widget.notes.value == ""


def test_a_run_on_one_plane_of_a_stack_can_be_put_back_on_it(viewer, widget, scene, segmented, press):
    gops.show(viewer, replace(segmented, frames=None))
    viewer.add_image(np.stack([0 * scene.frames, scene.frames]), name="stack")
    viewer.dims.set_current_step(0, 1)
    widget.inputs.layer.value = viewer.layers["GOPS tracks"]
    press(widget, widget.save.locate, "In the layer stack")
    assert np.array_equal(viewer.layers["stack masks"].data[1, 5], segmented.masks[5])


def test_a_saved_run_keeps_its_region_and_a_stack_that_napari_opened(
    viewer, widget, scene, tmp_path, press, segment, answer
):
    tifffile.imwrite(tmp_path / "stack.tif", scene.frames)
    viewer.open(tmp_path / "stack.tif", plugin="napari")
    widget.inputs.region.value = viewer.add_labels(np.indices((160, 240))[1] < 120)
    segment().result.save(tmp_path / "run.gops")
    viewer.layers.clear()
    answer(tmp_path / "run.gops")
    press(widget, widget.open)
    assert np.array_equal(viewer.layers[0].data, scene.frames)
    tracks = widget.session.result.trajectories
    assert segment().result.trajectories is tracks


def test_a_save_that_fails_loses_nothing(widget, session, tmp_path, press, answer):
    answer(tmp_path / "no such folder" / "run.gops")
    press(widget, widget.save.save)
    assert widget.run.message.value.startswith("Cannot write")
    assert widget.session is session


def test_settings_are_saved_and_loaded(widget, tmp_path, answer):
    buttons = {button.text(): button for button in widget.native.findChildren(QPushButton)}
    widget.form.settings = settings = gops.MotionSettings(n_motions=4, tracker={"window": 15})
    answer(tmp_path / "settings.json")
    buttons["Save…"].click()
    buttons["Defaults"].click()
    assert widget.form.settings == gops.MotionSettings()
    buttons["Load…"].click()
    assert widget.form.settings == settings


def test_the_region_is_saved_and_loaded_with_the_settings(viewer, widget, scene, tmp_path, answer, segment):
    buttons = {button.text(): button for button in widget.native.findChildren(QPushButton)}
    left_half = np.indices((160, 240))[1] < 120
    viewer.add_image(scene.frames)
    widget.inputs.region.value = viewer.add_labels(left_half)
    answer(tmp_path / "settings.json")
    buttons["Save…"].click()
    viewer.layers.clear()
    viewer.add_image(scene.frames.copy())
    buttons["Load…"].click()
    result = segment().result
    assert np.array_equal(result.region, left_half)
    assert result.trajectories.points[:, 0].max() < 120
