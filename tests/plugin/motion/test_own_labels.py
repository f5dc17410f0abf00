"""The user's own labels in the dock, in 2D and 3D, and their divisions."""

from types import SimpleNamespace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from napari.layers._layer_actions import _convert_to_labels
from qtpy.QtWidgets import QMessageBox

import napari_gops as gops
from napari_gops.plugin import recovery
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.launch import open_dock
from napari_gops.plugin.motion.picking import _on_press

N_FRAMES = 12
BIRTH = 6
DEPTH = 14  # more planes than frames
PLANES = 3, 7, 10, 10, 10  # of each cell's centre


def cells(frame):
    """Each one's index, y, x and radius: one rests, one walks, and the third divides."""
    others = [(0, 15, 15, 6), (1, 15, 40 + 2 * frame, 6)]
    if frame < BIRTH:
        return [*others, (2, 55, 50, 8)]
    apart = 7 + frame - BIRTH
    return [*others, (3, 55, 50 - apart, 5.6), (4, 55, 50 + apart, 5.6)]


def true_labels(is_volume=False):
    """Each cell has its index plus 1 throughout. Planes are 3 pixels apart."""
    z, y, x = np.indices((DEPTH, 80, 100))
    stack = np.zeros((N_FRAMES, *z.shape), np.uint16)
    for frame in range(N_FRAMES):
        for index, row, column, radius in cells(frame):
            height = 3 * (z - PLANES[index]) * is_volume
            stack[frame][height**2 + (y - row) ** 2 + (x - column) ** 2 <= radius**2] = index + 1
    return stack if is_volume else stack[:, 0].copy()


def shuffled(truth):
    """Numbered afresh in each frame."""
    rng = np.random.default_rng(0)
    return np.stack([np.r_[0, 1 + rng.permutation(9)].astype(np.uint16)[frame] for frame in truth])


FLAT = true_labels()
VOLUME = true_labels(is_volume=True)


def motions_of(masks, truth):
    """The one motion that covers each true cell exactly."""
    masks = np.asarray(masks)
    motions = [int(masks[truth == cell][0]) for cell in range(1, 6)]
    assert np.array_equal(masks, np.r_[0, motions][truth])
    assert len(set(motions)) == 5
    return motions


def entries(button):
    menu = button.native.menu()
    menu.aboutToShow.emit()
    actions = [each for action in menu.actions() for each in (action.menu() or menu).actions()]
    return {action.text(): action for action in actions if action.text()}


def measured(widget, qtbot):
    qtbot.waitUntil(lambda: widget.measure.measured is not None, timeout=60_000)
    return widget.measure.measured


def click(viewer, position, direction=None):
    event = SimpleNamespace(button=1, pos=(0, 0), position=position, type="", view_direction=direction)
    list(_on_press(viewer, event))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda labels: labels,
        da.from_array,
        lambda labels: [labels, labels[:, ::2, ::2]],
        lambda labels: labels[:, None],
    ],
    ids=["array", "dask", "multiscale", "one plane"],
)
def test_labels_are_tracked_and_left_as_they_were(viewer, widget, segment, wrap):
    labels = shuffled(FLAT)
    layer = viewer.add_labels(wrap(labels))
    assert widget.run.button.text == "Track labels"
    session = segment()
    *_, mother, left, right = motions_of(np.squeeze(session.layers.masks.data), FLAT)
    assert session.layers.objects.paths.graph == {left: [mother], right: [mother]}
    assert widget.run.message.value == (
        "Found 5 objects and 1 division by tracking the 2D labels, without a video."
    )
    assert np.array_equal(labels, shuffled(FLAT))
    assert not layer.visible
    assert widget.inputs.layer.choices == (layer,)
    usable = {name for name, control in widget.form.controls.items() if control.enabled}
    assert usable == {"n_motions", "per_arena", "first_frame", "last_frame"}
    assert "Your labels" in widget.form.controls["sensitivity"].tooltip


def test_a_binary_mask_is_tracked_by_its_parts(viewer, segment):
    viewer.add_labels(np.isin(FLAT, (1, 2)))
    masks = np.asarray(segment().layers.masks.data)
    assert np.array_equal(masks, np.select([FLAT == 1, FLAT == 2], [2, 3]))


def test_a_stack_that_was_converted_to_labels_is_tracked(viewer, widget, segment, press, answer, tmp_path):
    tifffile.imwrite(tmp_path / "nuclei.tif", shuffled(VOLUME), imagej=True, metadata={"axes": "TZYX"})
    answer(tmp_path / "nuclei.tif")
    press(widget, widget.open)
    _convert_to_labels(viewer.layers)
    widget.inputs.layer.value = viewer.layers[0]
    motions_of(segment().layers.masks.data, VOLUME)


def test_the_dock_turns_to_a_segmentation_or_a_video_but_not_to_a_region(viewer, widget):
    inputs = widget.inputs
    video = viewer.add_image(FLAT.astype(float))
    viewer.add_labels(np.zeros_like(FLAT))
    assert (inputs.layer.value, widget.run.button.text) == (video, "Segment")
    labels = viewer.add_labels(FLAT)
    assert (inputs.layer.value, inputs.video.value) == (labels, video)
    inputs.region.value = labels
    assert (inputs.layer.value, inputs.region.value) == (video, labels)
    inputs.layer.value = labels
    assert inputs.region.value is None
    dropped = viewer.add_image(np.zeros((5, 20, 20)))
    assert inputs.layer.value is dropped
    assert widget.form.controls["sensitivity"].enabled


@pytest.mark.parametrize("truth", [FLAT, VOLUME], ids=["2D", "3D"])
def test_each_channel_layer_gives_intensities(viewer, widget, segment, qtbot, truth):
    viewer.add_image((100 * truth).astype(np.uint16), name="nuclei")
    reporter = viewer.add_image(0.5 * truth, name="reporter")
    viewer.add_image(truth[..., :50], name="cropped")
    viewer.add_labels(shuffled(truth))
    widget.inputs.layer.value = viewer.layers[-1]
    assert len(widget.inputs.video.choices) == 4
    walker = motions_of(segment().result.masks, truth)[1]
    rows = pd.DataFrame(measured(widget, qtbot).frames).query(f"motion == {walker}")
    assert np.allclose(rows[["intensity_nuclei", "intensity_reporter"]], (200, 1))

    widget.inputs.video.value = reporter
    segment()
    assert np.allclose(pd.DataFrame(measured(widget, qtbot).frames).filter(like="intensity").max(), [2.5])
    widget.inputs.video.value = None
    assert segment().result.frames is None
    assert len(viewer.layers) == 4 + len(list(widget.session.layers))


def test_volumes_under_a_channel_axis_keep_their_paths_and_every_channel(viewer, widget, segment, qtbot):
    viewer.add_image(np.stack([10 * VOLUME, 20 * VOLUME], axis=1))
    viewer.add_labels(shuffled(VOLUME)[:, None])
    layers = segment().layers
    walker = motions_of(layers.masks.data[:, 0], VOLUME)[1]
    paths = layers.objects.paths.data
    assert np.allclose(paths[paths[:, 0] == walker][-1, 1:], (11, 7, 15, 62))
    rows = pd.DataFrame(measured(widget, qtbot).frames).query(f"motion == {walker}")
    assert np.allclose(rows.filter(like="intensity"), (20, 40))


def test_bare_labels_lie_as_their_video_does(viewer, widget, segment, qtbot):
    video = viewer.add_image(FLAT * 9, scale=(2, 0.5, 0.5), translate=(0, 7, 9), units=("s", "um", "um"))
    viewer.add_labels(shuffled(FLAT))
    session = segment()
    assert np.allclose(session.layers.masks.data_to_world((3, 4, 5)), video.data_to_world((3, 4, 5)))
    assert measured(widget, qtbot).summary["mean_speed"].max() == pytest.approx(2 * 0.5 / 2, rel=0.02)


def test_a_region_and_frames_limit_what_is_tracked(viewer, widget, segment):
    viewer.add_labels(shuffled(VOLUME))
    widget.inputs.region.value = viewer.add_shapes([[(0, 0), (0, 99), (30, 99), (30, 0)]])
    widget.form.controls["last_frame"].value = 8
    expected = np.isin(VOLUME, (1, 2))
    expected[9:] = False
    assert np.array_equal(segment().result.masks > 0, expected)


def test_bad_and_empty_labels_are_explained(viewer, widget, press, segment, qtbot):
    layer = viewer.add_labels(-FLAT.astype(np.int32))
    press(widget, widget.run.button)
    assert "must not be negative" in widget.run.message.value
    assert (widget.session, layer.visible) == (None, True)
    layer.data = np.zeros_like(FLAT)
    segment()
    assert "hold no object" in widget.notes.value
    widget.tabs.setCurrentWidget(widget.measure.native)
    measured(widget, qtbot)


def test_preview_and_tracking_again_follow_the_users_brush(viewer, widget, segment, qtbot):
    layer = viewer.add_labels(shuffled(FLAT))
    widget.preview.switch.value = True
    qtbot.waitUntil(lambda: not widget.preview.busy, timeout=60_000)
    motions_of(widget.preview.draft.layer.data, FLAT)
    assert (layer.visible, widget.inputs.layer.choices) == (False, (layer,))
    widget.preview.stop()
    assert layer.visible

    session = segment()
    layer.data[FLAT == 1] = 0
    assert segment() is session
    assert np.array_equal(session.result.masks > 0, FLAT > 1)
    viewer.layers.remove(layer)
    assert np.array_equal(segment().result.masks > 0, FLAT > 1)
    assert widget.session.result.found_by == "labels"


def test_volumes_are_shown_picked_checked_and_measured(viewer, widget, segment, press, qtbot):
    labels = shuffled(VOLUME)
    labels[4][VOLUME[4] == 2] = 0
    place = {"scale": (1, 1.5, 0.5, 0.5), "translate": (0, 30, 5, 0), "units": ("s", "um", "um", "um")}
    layer = viewer.add_labels(labels, **place)
    session = segment()
    assert "3D labels" in widget.run.message.value
    assert session.result.spacing == (0.5, 0.5, 1.5)
    walker = int(session.layers.masks.data[0, 7, 15, 40])
    paths = session.layers.objects.paths
    assert np.allclose(paths.data[paths.data[:, 0] == walker][-1, 1:], (11, 7, 15, 62))
    assert len(paths.graph) == 2

    viewer.dims.set_current_step((0, 1), (2, 7))
    click(viewer, layer.data_to_world((2, 8, 15, 44)))
    assert session.chosen == (walker,)
    viewer.dims.ndisplay = 3
    click(viewer, layer.data_to_world((2, 0, 15, 15)), np.array([0, 1.0, 0, 0]))
    assert session.chosen == (session.result.masks[2][3, 15, 15],)
    viewer.dims.ndisplay = 2

    viewer.dims.set_current_step(1, 0)
    rows = widget.check.doubts.rows
    row = [doubt.kind for doubt in rows.doubts].index("missed")
    widget.check.doubts.setCurrentIndex(rows.index(row))
    assert rows.index(row).data() == f"Frame 4: Motion {walker} has no label"
    assert viewer.dims.current_step[:2] == (4, 7)
    viewer.dims.set_current_step(0, 8)
    press(widget, widget.check.cut)
    assert session.layers.masks.data[11, 7, 15, 62] not in (0, walker)
    press(widget, widget.check.undo)
    assert session.layers.masks.data[11, 7, 15, 62] == walker

    widget.tabs.setCurrentWidget(widget.measure.native)
    measured(widget, qtbot)
    session.choose(walker)
    widget.measure.quantity.value = "volume"
    axes = widget.measure.plot.axes
    assert axes.get_ylabel() == "Volume\n(micrometer³)"
    assert np.nanmax(axes.lines[0].get_ydata()) == pytest.approx(np.sum(VOLUME[0] == 2) * 1.5 / 4)
    assert not widget.outline.paint.enabled
    assert session.result.why_not("paint") in widget.outline.paint.tooltip
    overlay = next(action for text, action in entries(widget.save.export).items() if "verlay" in text)
    assert not overlay.isEnabled()
    assert "only in 2D" in overlay.toolTip()


@pytest.mark.parametrize("truth", [FLAT, VOLUME], ids=["2D", "3D"])
@pytest.mark.parametrize("has_video", [False, True], ids=["alone", "with video"])
def test_a_saved_run_reopens_and_is_tracked_again(
    viewer, widget, segment, press, answer, tmp_path, qtbot, truth, has_video
):
    axes = "TZYX" if truth.ndim == 4 else "TYX"
    stored = {"imagej": True, "resolution": (2, 2), "metadata": {"axes": axes, "unit": "um", "spacing": 1.5}}
    tifffile.imwrite(tmp_path / "cells.tif", truth * 50, **stored)
    tifffile.imwrite(tmp_path / "cells_cp_masks.tif", shuffled(truth), **stored)
    for name in ["cells.tif"] * has_video + ["cells_cp_masks.tif"]:
        answer(tmp_path / name)
        press(widget, widget.open)
    session = segment()
    viewer.layers.selection = {session.layers.masks}
    viewer.layers.save(str(tmp_path / "run.gops"), selected=True, plugin="napari-gops")
    viewer.layers.clear()

    answer(tmp_path / "run.gops")
    press(widget, widget.open)
    for _ in range(2):
        reopened = widget.session
        motions_of(reopened.layers.masks.data, truth)
        assert reopened.result.spacing == (0.5, 0.5, 1.5)[: truth.ndim - 1]
        assert reopened.result.settings == session.result.settings
        assert reopened.result.video_path == (tmp_path / "cells.tif" if has_video else None)
        assert ("intensity_grey" in measured(widget, qtbot).frames) == has_video
        segment()
    if not has_video:
        answer(tmp_path / "cells.tif")
        press(widget, widget.save.locate, "In a file")
        assert np.array_equal(widget.inputs.video.value.data, truth * 50)
        assert measured(widget, qtbot).frames["intensity_grey"].max() == 250


@pytest.mark.parametrize("truth", [FLAT, VOLUME], ids=["2D", "3D"])
def test_a_folder_of_labels_takes_the_layers_scale(viewer, widget, segment, press, answer, tmp_path, truth):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", truth * 50)
        tifffile.imwrite(tmp_path / f"{name}_masks.tif", shuffled(truth))
    viewer.open(tmp_path / "a.tif", plugin="napari")
    viewer.open(tmp_path / "a_masks.tif", plugin="napari", layer_type="labels")
    for layer in viewer.layers:
        layer.scale = (2, 1.5, 0.5, 0.5) if truth.ndim == 4 else (2, 0.5, 0.5)
        layer.units = ("s", *["um"] * (truth.ndim - 1))
    session = segment()
    session.correct(session.result.rename(2, "Ann"))
    answer(tmp_path)
    press(widget, widget.save.batch)
    assert widget.run.message.value.startswith("Measured 2 clips"), widget.run.message.value
    assert "Passed over" not in widget.run.message.value
    table = pd.read_csv(tmp_path / "gops results" / "all-files.summary.csv")
    assert (len(table), list(table["name"]).count("Ann")) == (10, 1)
    numbers = table.filter(regex="speed|area|volume|intensity").to_numpy(float)
    assert np.allclose(numbers[:5], numbers[5:], equal_nan=True)
    assert table["mean_speed"].max() == pytest.approx(0.5, rel=0.02)
    assert "intensity" in "".join(table.columns)


@pytest.mark.parametrize("truth", [FLAT, VOLUME], ids=["2D", "3D"])
def test_divisions_are_removed_added_and_undone(viewer, widget, segment, press, truth):
    viewer.add_labels(shuffled(truth))
    session = segment()
    check = widget.check
    *_, mother, left, right = motions_of(session.result.masks, truth)
    session.choose(left)
    press(widget, check.division, f"Remove: Motion {mother} divides")
    assert (session.result.parents, session.layers.objects.paths.graph) == ({}, {})

    (orphan,) = {left, right} & set(session.result.motions)
    wanted = f"Add: Motion {orphan} splits off Motion {mother} at frame {BIRTH}"
    for chosen in (orphan, mother):
        session.choose(chosen)
        assert next(iter(entries(check.division))) == wanted
    press(widget, check.division, wanted)
    *_, mother, left, right = motions_of(session.result.masks, truth)
    assert session.layers.objects.paths.graph == {left: [mother], right: [mother]}
    press(widget, check.undo)
    assert session.layers.objects.paths.graph == {}

    session.choose(mother)
    viewer.dims.set_current_step(0, BIRTH)
    press(widget, check.cut)
    session.mark_saved(session.result)
    press(widget, check.division, f"Add: Motion {mother} divides into")
    assert set(session.result.parents.values()) == {mother}
    assert session.is_unsaved


def test_corrected_labels_are_recovered(make_napari_viewer, qtbot, press, answer):
    first = make_napari_viewer()
    widget = open_dock(first)
    gops.show(first, gops.track_labels(shuffled(VOLUME), spacing=(3, 1, 1)))
    widget.session.correct(widget.session.result.rename(2, "Ann"))
    qtbot.waitUntil(lambda: len(list(recovery.FOLDER.glob("*.gops"))) == 1)
    guard_of(first).copies[widget.session].release()
    widget = open_dock(make_napari_viewer())
    press(widget, widget.recovery.recover)
    motions_of(widget.session.layers.masks.data, VOLUME)
    assert (widget.session.result.name(2), *widget.session.layers.masks.scale) == ("Ann", 1, 3, 1, 1)
    answer(QMessageBox.StandardButton.Discard)
