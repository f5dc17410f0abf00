"""Four whole jobs, from a rendered clip to the numbers, by point and click."""

import re

import numpy as np
import pandas as pd
import pytest
import tifffile
from arenas import SIZE, known_result, render, walk
from clips import write_video
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication
from scipy.ndimage import gaussian_filter, shift

import napari_gops as gops
from napari_gops.io.saved.settings_file import read_settings
from napari_gops.plugin.motion.measured import Measured
from napari_gops.progress import Progress


def floor(contrast, seed=0):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=SIZE[::-1]), 2)
    return contrast * noise / noise.std()


def filmed(path, paths):
    """Dark discs on a pale floor."""
    cover = render(paths)
    grey = (190 + floor(6)) * (1 - cover) + 40 * cover + np.random.default_rng(0).normal(0, 1, cover.shape)
    return write_video(path, np.repeat(grey[..., None], 3, axis=-1).astype(np.uint8))


def test_an_open_field(viewer, widget, tmp_path, press, segment, answer, fill, draw, copied):
    (folder := tmp_path / "mice").mkdir()
    fast, slow = walk((0, 20.5, 80), (50, 170.5, 80), (70, 170.5, 80)), walk((0, 30, 20), (70, 100, 20))
    answer(filmed(folder / "a.mp4", [fast, slow]))
    filmed(folder / "b.mp4", [slow])
    press(widget, widget.open)
    session, set_up = segment(), widget.set_up
    second = session.result.times[1]
    widget.tabs.setCurrentWidget(widget.measure.native)

    fill("forty")
    draw(set_up.scale, "Draw a line", [(20, 150), (180, 150)])
    assert "not a number" in widget.run.message.value
    fill(40, unit="cm")
    draw(set_up.scale, "Draw a line", [(20, 150), (180, 150)])
    fill("centre")
    draw(set_up.zones, "Ellipse", [(70, 50), (130, 50), (130, 110), (70, 110)])
    assert list(viewer.layers["a zones"].features["name"]) == ["centre"]
    copied()
    widget.table.sortByColumn(widget.table.rows.titles.index("Distance (cm)"), Qt.SortOrder.DescendingOrder)
    table = copied()
    assert table["distance"].tolist() == pytest.approx([37.5, 17.5], rel=0.02)
    assert table["mean_speed"].tolist() == pytest.approx(np.divide([37.5, 17.5], 70 * second), rel=0.02)
    mouse = table.iloc[0][["time_in_centre", "latency_centre", "rest_time"]] / second
    assert mouse.tolist() == pytest.approx([20, 17, 21], abs=1.01)
    assert table["entries_centre"].tolist() == [1, 0]

    press(widget, widget.measure.views, "Heat map")
    heat = viewer.layers["a heat map"].data
    assert np.unravel_index(heat.argmax(), heat.shape) == pytest.approx((80, 170), abs=2)
    for name, start in (("speed.svg", b"<?xml"), ("speed.png", b"\x89PNG")):
        answer(tmp_path / name)
        press(widget, widget.measure.save_plot)
        assert (tmp_path / name).read_bytes().startswith(start)

    answer(folder)
    press(widget, widget.save.batch)
    table = pd.read_csv(folder / "gops results" / "all-files.summary.csv").groupby("file")
    assert table["distance"].sum().to_dict() == pytest.approx({"a.mp4": 55, "b.mp4": 17.5}, rel=0.02)
    assert table["entries_centre"].sum().tolist() == [1, 0]

    viewer.layers.clear()
    answer(folder / "gops results" / "b.gops")
    press(widget, widget.open)
    assert list(viewer.layers["b zones"].features["name"]) == ["centre"]
    viewer.layers["b zones"].selected_data = {0}
    viewer.layers["b zones"].remove_selected()
    QApplication.processEvents()
    assert "time_in_centre" not in copied()


def test_a_street_count(widget, tmp_path, press, segment, answer, fill, draw, copied):
    dithering = [(frame, 150, 80 + 3 * (-1) ** (frame // 5)) for frame in range(20, 45, 5)]
    paths = [walk((0, 60, 21), (60, 60, 141)), walk((0, 150, 140), *dithering, (60, 150, 20))]
    answer(filmed(tmp_path / "street.mp4", paths))
    press(widget, widget.open)
    session, set_up = segment(), widget.set_up
    fill("gate")
    draw(set_up.zones, "Line", [(10, 80), (190, 80)])
    copied()
    assert widget.measure.statement.value.startswith("gate: 1 forward (down), 1 backward.")
    answer(tmp_path / "street.crossings.csv")
    press(widget, widget.save.export, "Crossings")
    crossings = pd.read_csv(tmp_path / "street.crossings.csv")
    assert crossings[["frame", "direction"]].iloc[0].tolist() == [30, "forward"]

    # The first walker's feet go along one side of this patch of ground.
    fill(0, 0, 4, 0, 4, 10, 0, 10, unit="m")
    draw(set_up.scale, "Mark four points", [(60, 28), (140, 28), (190, 148), (60, 148)])
    walker = copied().set_index("motion").loc[crossings["motion"][0]]
    assert (walker["distance"], walker["length_unit"]) == (pytest.approx(10, rel=0.02), "m")
    assert list(session.result.settings.analysis.lines) == ["gate"]


def test_cell_migration_and_drift_correction(viewer, widget, tmp_path, press, segment, answer, copied):
    drift = walk((0, 0, 0), (29, 5.8, -4.35))
    own = np.array([walk((0, 40, 50), (29, 100, 50)), walk((0, 150, 70), (29, 150, 130))])
    ground = np.array([shift(floor(60), step[::-1], mode="reflect") for step in drift])
    cover = render(own + drift)
    channels = [1000 + ground + 4000 * cover, 200 + 700 * (render(own + drift, radius=10) > 0)]
    stack = np.stack([np.stack(channels, axis=1)] * 2, axis=1).astype(np.uint16)
    metadata = {"axes": "TZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "TimeIncrement": 30.0}
    tifffile.imwrite(
        tmp_path / "cells.ome.tif", stack, metadata=metadata | {"Channel": {"Name": ["H2B", "GFP"]}}
    )
    answer(tmp_path / "cells.ome.tif")
    press(widget, widget.open)
    viewer.dims.set_current_step(2, 0)
    segment()

    with_drift = np.linalg.norm(own[:, -1] - own[:, 0] + drift[-1], axis=1) / 2
    assert sorted(copied()["distance"]) == pytest.approx(sorted(with_drift), rel=0.02)
    widget.measure.remove_drift.value = True
    table = copied()
    for column, truth in {
        "displacement": 30,
        "mean_speed": 30 / 870,
        "straightness": 1,
        "intensity_GFP": 900,
    }.items():
        assert table[column].tolist() == pytest.approx([truth] * 2, rel=0.02)
    assert table["mean_area"].tolist() == pytest.approx([np.pi * 3.5**2] * 2, rel=0.2)

    press(widget, widget.measure.views, "The clip without its drift")
    steady = viewer.layers[-1].data
    assert (steady.shape, steady.dtype) == (stack.shape, np.uint16)
    assert np.abs(steady[29, 1, 0, 90:150, 10:120] - stack[0, 1, 0, 90:150, 10:120].astype(int)).mean() < 5
    for entry, name in (("Stack without drift", "steady.ome.tif"), ("Drift", "drift.csv")):
        answer(tmp_path / name)
        press(widget, widget.save.export, entry)
    assert np.array_equal(tifffile.imread(tmp_path / "steady.ome.tif")[29], steady[29])
    assert np.abs(pd.read_csv(tmp_path / "drift.csv")[["shift_x", "shift_y"]] - drift).max().max() < 0.2


def test_the_share_that_is_taken_for_jitter_is_stated():
    path = walk((0, 20, 50), (100, 120, 50))
    noisy = path + np.random.default_rng(0).normal(0, 0.7, path.shape)
    clean, jittery = (
        Measured.of(known_result([one]), False, Progress()).statement() for one in (path, noisy)
    )
    assert "jitter" not in clean
    share = 1 - 100 / np.linalg.norm(np.diff(noisy, axis=0), axis=1).sum()
    assert int(re.search(r"(\d+)% of the raw distance", jittery)[1]) == pytest.approx(100 * share, abs=2)


def test_the_layers_whole_transform_is_saved(viewer, widget, video, segmented, tmp_path, press, answer):
    (layer,) = viewer.open(video, plugin="napari-gops")
    layer.scale, layer.units, layer.rotate, layer.translate = (2, 3, 5), ("s", "um", "um"), 30, (0, 7, -4)
    gops.show(viewer, segmented.with_video(video))
    corner, row = layer.data_to_world((4, 20, 30)), widget.session.result.to_dataframe().iloc[0]
    x, y = widget.session.result.objects.position[widget.session.result.objects.rows_of(2)][0]
    assert row[["y", "x"]].tolist() == pytest.approx(layer.data_to_world((0, y, x))[1:])
    widget.session.result.save(tmp_path / "run.gops")
    answer(tmp_path / "settings.json")
    next(
        button for button in widget.native.findChildren(type(widget.open.native)) if button.text() == "Save…"
    ).click()
    assert read_settings(tmp_path / "settings.json", gops.MotionSettings) == widget.session.result.settings

    viewer.layers.clear()
    answer(tmp_path / "run.gops")
    press(widget, widget.open)
    for reopened in viewer.layers:
        assert reopened.data_to_world((4, 20, 30)) == pytest.approx(corner)
