import gc
import threading

import numpy as np
import psutil
import pytest
from napari.layers import Image, Labels, Points, Tracks
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox, QScrollArea
from scipy.optimize import linear_sum_assignment

import napari_gops as gops
from napari_gops.io.colours import label_rgba
from napari_gops.plugin.samples import sample_path


def share_wrong(points, masks):
    """Of the tracks in a Points layer, under the best matching of motions to the bodies that they lie on."""
    t, y, x = np.clip(points.data.round().astype(int), 0, np.array(masks.shape) - 1).T
    _, first, track = np.unique(points.features["track_id"], return_index=True, return_inverse=True)
    votes = np.zeros((len(first), masks.max() + 1))
    np.add.at(votes, (track, masks[t, y, x]), 1)
    motions = points.features["motion"].to_numpy()[first]
    counts = np.zeros((masks.max() + 1, motions.max() + 1))
    np.add.at(counts, (votes.argmax(1), motions), 1)
    return 1 - counts[:, 1:][linear_sum_assignment(-counts[:, 1:])].sum() / len(first)


def test_a_sample_is_segmented_at_one_click(make_napari_viewer, qtbot, finish):
    viewer = make_napari_viewer(show=True)
    _, widget = viewer.window.add_plugin_dock_widget("napari-gops", "Motion segmentation")
    viewer.open_sample("napari-gops", "town_square")
    qtbot.mouseClick(widget.run.button.native, Qt.MouseButton.LeftButton)
    finish(widget.run)

    assert [type(layer) for layer in viewer.layers] == [Image, Labels, Tracks, Points, Tracks, Points]
    _, masks, tracks, points, *_ = viewer.layers
    truth = np.load(sample_path("town_square").with_suffix(".npz"))["masks"]
    assert set(points.features["motion"]) - {0} == {1, 2, 3}
    assert share_wrong(points, truth) <= 0.03
    found, moving = masks.data[30] > 0, truth[30] > 0
    assert (found & moving).sum() / (found | moving).sum() > 0.75
    assert tracks.features["confidence"].between(0, 1).all()
    # With its result on show, the dock needs no scrolling in a window 768 pixels high.
    assert widget.native.findChild(QScrollArea).widget().sizeHint().height() < 640


def test_each_motion_has_one_colour_in_every_layer_and_in_the_table(widget, session):
    masks, tracks, points, paths, _ = session.layers
    for layer, colours in [
        (points, points.face_color),
        (tracks, tracks.track_colors),
        (paths, paths.track_colors),
    ]:
        motions = layer.features["motion"]
        assert np.allclose(colours[:, :3], label_rgba(motions)[:, :3], atol=0.005)
        assert np.array_equal(colours[:, 3] == 1, motions > 1)
    assert np.allclose(masks.get_color(2), label_rgba(2))
    rows = widget.table.model()
    assert rows.index(1, 0).data() == "Motion 2"
    assert np.allclose(rows.index(1, 0).data(Qt.ItemDataRole.DecorationRole).getRgbF(), label_rgba(2))


def test_a_new_run_updates_its_layers_and_tracks_again_only_when_it_must(viewer, widget, session, segment):
    layers, tracks = list(viewer.layers), session.result.trajectories
    widget.form.controls["n_motions"].value = 2
    widget.form.controls["sensitivity"].value = 0.7
    assert segment().result.trajectories is tracks
    assert set(session.layers.points.features["motion"]) - {0} == {1, 2}

    widget.form.controls["first_frame"].value, widget.form.controls["last_frame"].value = 3, 12
    segment()
    assert set(session.layers.points.data[:, 0]) == set(range(3, 13))
    assert list(viewer.layers) == layers


def test_a_new_run_asks_before_it_discards_corrections(widget, session, press, segment, answer):
    session.correct(session.result.rename(2, "Card"))
    answer(QMessageBox.StandardButton.Cancel)
    press(widget, widget.run.button)
    assert session.result.name(2) == "Card"
    answer(QMessageBox.StandardButton.Discard)
    assert segment().result.name(2) == "Motion 2"


def test_each_clip_keeps_its_own_result(viewer, widget, scene, session, segment):
    viewer.add_image(scene.frames[::-1], name="backwards")
    assert widget.session is None
    assert segment() is not session
    viewer.layers["backwards"].name = "reversed"
    assert widget.inputs.layer.value.name == "reversed"
    widget.inputs.layer.value = viewer.layers["cards"]
    assert widget.session is session


def test_a_result_outlives_its_source_layer_and_its_dock(viewer, widget, session, press):
    viewer.layers.remove("cards")
    viewer.window.remove_dock_widget(widget.native)
    _, widget = viewer.window.add_plugin_dock_widget("napari-gops", "Motion segmentation")
    widget.form.controls["n_motions"].value = 2
    press(widget, widget.run.button)
    assert (widget.session, session.result.n_motions, len(viewer.layers)) == (session, 2, 5)


def test_a_scene_cut_is_reported(viewer, widget, scene, segment):
    viewer.add_image(np.concatenate([scene.frames[:8], scene.frames[8:, ::-1, ::-1]]))
    segment()
    assert "frame 8" in widget.notes.value


@pytest.mark.parametrize("shape", [None, (64, 64), (1, 64, 64)])
def test_a_failure_is_a_message_and_the_widget_still_works(viewer, widget, scene, press, segment, shape):
    if shape:
        viewer.add_image(np.zeros(shape, np.uint8))
    press(widget, widget.run.button)
    assert widget.session is None
    assert widget.run.message.value.endswith(".")
    assert "Unexpected" not in widget.run.message.value
    viewer.add_image(scene.frames)
    assert share_wrong(segment().layers.points, scene.masks) < 0.1


def test_a_blank_clip_has_no_objects_and_says_so(viewer, widget, segment):
    viewer.add_image(np.zeros((5, 64, 64), np.uint8))
    assert segment().result.motions == [1]
    assert "Nothing was seen to move" in widget.session.result.warning


def test_cancel_leaves_the_earlier_result(widget, session, finish):
    earlier = session.result
    widget.form.controls["n_features"].value = 500
    widget.run.button.native.click()
    widget.run.cancel_button.native.click()
    finish(widget.run)
    assert (session.result, widget.run.message.value) == (earlier, "Cancelled.")
    assert widget.inputs.layer.native.isEnabled()


def test_fifty_runs_with_random_cancels_leak_nothing(viewer, widget, video, segment, qtbot):
    def in_use():
        gc.collect()
        handles = [file for file in psutil.Process().open_files() if file.path == str(video.resolve())]
        results = [thing for thing in gc.get_objects() if type(thing) is gops.MotionResult]
        # The pool that reads masks ahead has a fixed size, and starts its threads as it needs them.
        threads = [thread for thread in threading.enumerate() if "masks" not in thread.name]
        return np.array([len(threads), len(handles), len(viewer.layers), len(results)])

    viewer.open(video, plugin="napari-gops")
    segment()
    before = in_use()
    for run, wait in enumerate(np.random.default_rng(0).exponential(60, 50)):
        widget.form.controls["n_features"].value = 200 + run
        widget.run.button.native.click()
        qtbot.wait(int(wait))
        widget.run.cancel_button.native.click()
    segment()
    qtbot.waitUntil(lambda: bool((in_use() <= before).all()), timeout=30_000)  # reading ahead has to end


def test_a_plain_clip_in_which_nothing_moves_is_shown_without_tracks(viewer, widget, segment, qtbot):
    viewer.add_image(np.random.default_rng(0).normal(150, 1, (30, 96, 128)).astype(np.uint8))
    session = segment()
    assert widget.run.message.value.startswith("Found 0 objects")
    widget.tabs.setCurrentWidget(widget.measure.native)
    session.choose(1)
    qtbot.waitUntil(lambda: widget.measure.plot is not None, timeout=60_000)
    assert not session.layers.masks.data[5].any()
