"""The guide's four recipes, click by click, from the recordings to the table and the figure."""

import numpy as np
import pandas as pd
import plates
import pytest
import rigs
import tifffile
from clips import write_video
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QApplication, QMessageBox

from napari_gops.plugin.motion.study.trials import TrialsDialog

PATIENCE = {"timeout": 60_000}


def film(path, frames):
    write_video(path, frames[..., None].repeat(3, axis=3), options={"crf": "18"})
    return path


@pytest.fixture
def open_file(widget, press, answer):
    def open_file(path):
        answer(path)
        press(widget, widget.open)

    yield open_file
    answer(QMessageBox.StandardButton.Discard)


@pytest.fixture
def give_groups(widget, press, monkeypatch):
    """Paste a column of groups into the trials, as from a spreadsheet."""

    def give_groups(groups):
        def paste(dialog):
            QApplication.clipboard().setText("\r\n".join(groups))
            dialog.paste.native.click()
            dialog.accept()
            return dialog.result()

        widget.tabs.setCurrentWidget(widget.save.native)
        monkeypatch.setattr(TrialsDialog, "exec", paste)
        press(widget, widget.save.study.trials)

    return give_groups


@pytest.fixture
def plot_by_group(widget, press, answer, qtbot):
    """Save the plot of a measure, and return the points of its two groups."""

    def plot_by_group(measure, path):
        press(widget, widget.save.study.plot)
        window = widget.save.study.plot_window
        qtbot.waitUntil(lambda: not window.reading.busy, **PATIENCE)
        window.measure.setCurrentText(measure)
        answer(path)
        press(widget, window.save)
        return [dots.get_offsets()[:, 1].tolist() for dots in window.canvas.figure.axes[0].collections[:2]]

    return plot_by_group


def test_an_open_field_over_a_folder(
    widget, tmp_path, open_file, press, fill, segment, answer, give_groups, plot_by_group
):
    """The controls cross the centre, and the treated pass it by. The last box lies 30 pixels down."""
    for name, shift, row in (("a", 0, 180), ("b", 0, 140), ("c", 0, 115), ("d", 30, 115)):
        rigs.film(tmp_path / f"{name}.mp4", rigs.box(), rigs.pose((0, shift)), row)
    open_file(tmp_path / "a.mp4")
    press(widget, widget.set_up.arenas, "Find")
    press(widget, widget.count_rows.one_each)
    fill(44, unit="cm")
    press(widget, widget.set_up.scale, "From the arena's size")
    press(widget, widget.set_up.zones, "Centre of each arena")
    segment()
    give_groups(["control", "control", "treated", "treated"])
    answer(tmp_path)
    press(widget, widget.save.study.batch)

    table = pd.read_csv(tmp_path / "gops results" / "all-files.summary.csv")
    assert table["group"].tolist() == ["control", "control", "treated", "treated"]
    assert table["warning"].isna().all()
    assert table["distance"].tolist() == pytest.approx([29 * rigs.STEP * 44 / 221] * 4, rel=0.02)
    crossing = pytest.approx(110 / rigs.STEP / 10, abs=0.1)
    assert plot_by_group("Time in centre", tmp_path / "figure.pdf") == [[crossing] * 2, [0, 0]]
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_plate_of_24_wells(
    widget, tmp_path, open_file, press, fill, segment, copied, give_groups, plot_by_group
):
    """The lower two rows are sedated. One of their larvae never moves, and the last well is empty."""
    size = 480, 320
    wells = plates.grid(4, 6, size)
    rng = np.random.default_rng(0)
    speeds = [1.5] * 12 + [0.6] * 10 + [0]
    paths = [
        plates.wander(well, 60, rng, speed=speed, clearance=9)
        for well, speed in zip(wells, speeds, strict=False)
    ]
    open_file(film(tmp_path / "plate.mp4", plates.film(plates.plate(wells, size).picture, paths)))
    press(widget, widget.set_up.arenas, "Find")
    press(widget, widget.count_rows.one_each)
    fill(15.6, unit="mm")
    press(widget, widget.set_up.scale, "From the arena's size")
    segment()
    give_groups(["control"] * 12 + ["sedated"] * 12)

    scale = 15.6 / np.ptp(wells[0].bounds[::2])
    truth = [scale * plates.distance_of(path) for path in paths]
    table = copied()
    assert table["name"].tolist() == [row + str(column) for row in "ABCD" for column in range(1, 7)]
    assert table["distance"].tolist() == pytest.approx([*truth, np.nan], rel=0.08, nan_ok=True)
    assert "D6" in widget.notes.value
    control, sedated = plot_by_group("Distance", tmp_path / "figure.svg")
    assert sorted(control) == pytest.approx(sorted(truth[:12]), rel=0.08)
    assert sorted(sedated) == pytest.approx(sorted(truth[12:]), rel=0.08)
    assert "Distance (mm)" in (tmp_path / "figure.svg").read_text(encoding="utf-8")


def test_a_shoals_polarisation(widget, tmp_path, open_file, press, segment, answer, qtbot):
    """Six fish swim abreast, and then fan out until they face every way."""
    turning = np.clip((np.arange(90) - 30) / 30, 0, 1)
    headings = np.radians(np.linspace(-150, 150, 6))[:, None] * turning
    places = (
        90 + 1j * np.linspace(90, 230, 6)[:, None] + np.cumsum((2 - turning) * np.exp(1j * headings), axis=1)
    )
    paths = np.stack([places.real, places.imag, headings], axis=2)
    tank = plates.plate([], (320, 320), ground=190).picture
    open_file(film(tmp_path / "shoal.mp4", plates.film(tank, paths, half=(9, 3))))
    widget.count_rows.objects.native.setValue(6)
    segment()
    measure = widget.measure
    widget.tabs.setCurrentWidget(measure.native)
    qtbot.waitUntil(lambda: measure.measured is not None, **PATIENCE)
    measure.quantity.native.setCurrentText("Polarisation")
    qtbot.waitUntil(lambda: measure.measured is not None, **PATIENCE)
    answer(tmp_path / "figure.svg")
    press(widget, measure.save_plot)
    answer(tmp_path / "shoal.collective.csv")
    press(widget, widget.save.export, "Polarisation and spread")

    truth = np.abs(np.exp(1j * headings).mean(0))
    assert pd.read_csv(tmp_path / "shoal.collective.csv")["polarisation"].tolist() == pytest.approx(
        truth, abs=0.03
    )
    (curve,) = measure.plot.axes.lines
    assert curve.get_ydata() == pytest.approx(truth, abs=0.03)
    assert "Polarisation" in (tmp_path / "figure.svg").read_text(encoding="utf-8")


def film_nuclei(path):
    """Five nuclei drift right. One divides at frame 10, and its upper daughter at frame 25."""
    y, x = np.indices((200, 220))
    frames = np.random.default_rng(0).normal(200, 10, (36, *y.shape))
    for frame, picture in enumerate(frames):
        first = min(7 + 1.5 * (frame - 10), 22)
        second = 7 + 1.5 * (frame - 25)
        family = [(60, 90, 8)] if frame < 10 else [(60, 90 + first, 6.5)]
        if frame >= 10:
            daughters = [(60, 90 - first, 6.5)], [(60 - second, 90 - first, 5), (60 + second, 90 - first, 5)]
            family += daughters[frame >= 25]
        for across, down, radius in [*family, (20, 25, 7), (140, 30, 7), (30, 170, 7), (130, 150, 7)]:
            picture += 900 * (radius + 0.5 - np.hypot(x - across - frame, y - down)).clip(0, 1)
    clock = {"TimeIncrement": 600, "TimeIncrementUnit": "s", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(path, frames.astype(np.uint16), ome=True, metadata={"axes": "TYX", **clock})
    return path


def test_cell_migration_with_its_lineage(
    viewer, widget, tmp_path, open_file, press, finish, segment, answer, copied, qtbot
):
    open_file(film_nuclei(tmp_path / "nuclei.ome.tif"))
    session = segment()
    press(widget, widget.table_panel.columns, "Diffusion, persistence")
    table = copied().set_index("motion")
    assert sorted(table["generation"]) == [0] * 5 + [1] * 2 + [2] * 2
    assert table["cycle_time"].dropna().tolist() == [15 * 600]
    assert table.query("first_frame == 0")["msd_exponent"].tolist() == pytest.approx([2] * 5, abs=0.05)

    widget.tabs.setCurrentWidget(widget.measure.native)
    for what, title in (("rose", "Rose plot"), ("lineage", "Lineage tree")):
        press(widget, widget.measure.views, title)
        window = widget.measure.figures[what]
        finish(window.drawing)
        answer(tmp_path / f"{what}.pdf")
        press(widget, window.save)
        assert (tmp_path / f"{what}.pdf").read_bytes().startswith(b"%PDF")
    daughter = table["cycle_time"].idxmax()
    window.canvas.draw()
    axes = window.canvas.figure.axes[0]
    _, lane = next(name.xy for name in axes.texts if name.get_text() == session.result.name(daughter))
    x, y = axes.transData.transform((18 * 600, lane)) / window.canvas.device_pixel_ratio
    qtbot.mouseClick(
        window.canvas, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(window.canvas.height() - y))
    )
    assert (session.chosen, viewer.dims.current_step[0]) == ((daughter,), 18)
