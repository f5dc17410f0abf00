"""A study through the dock: trials, Apply to a folder, the review list and the plot by group."""

import shutil

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QMessageBox, QPushButton, QTableWidgetSelectionRange
from rigs import BOX, CENTRE, film_open_fields, placed, pose

import napari_gops as gops
from napari_gops.io.saved.settings_file import read_settings
from napari_gops.plugin.motion.study.trials import TrialsDialog

CROSSING = pytest.approx(1.35, abs=0.1)  # seconds


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    return film_open_fields(tmp_path_factory.mktemp("recordings"))


@pytest.fixture
def folder(recordings, tmp_path):
    return shutil.copytree(recordings, tmp_path / "mice")


@pytest.fixture
def open_clip(widget, folder, press, answer):
    def open_clip(name):
        answer(folder / name)
        press(widget, widget.open)
        widget.form.controls["find_by"].value = "background"

    return open_clip


def type_in(qtbot, grid, *texts):
    for text in texts:
        qtbot.keyClicks(grid, text[0])
        editor = grid.findChildren(type(grid.focusWidget()))[-1]
        qtbot.keyClicks(editor, text[1:])
        grid.setCurrentCell(grid.currentRow() + 1, grid.currentColumn())


def test_from_a_folder_to_the_figure(
    viewer, widget, folder, open_clip, segment, press, answer, qtbot, monkeypatch
):
    desk = widget.save.study
    open_clip("a.mp4")
    session = segment()
    session.set_up(session.result.settings.analysis.changed(zones={"centre": CENTRE.tolist()}, time_bin=1))

    def fill(dialog):
        type_in(qtbot, dialog.grid, "wt", "-/-", "wt")
        dialog.accept()
        return dialog.result()

    monkeypatch.setattr(TrialsDialog, "exec", fill)
    press(widget, desk.trials)
    answer(folder)
    press(widget, desk.batch)
    review = desk.review_window
    assert review.isVisible() and not review.isModal()
    assert [entry.title for entry in review.entries] == ["c.mp4", "a.mp4", "b.mp4"]
    assert "could not be matched" in review.cards.item(0).text()
    assert "b.mp4 · -/-\nThe set-up was moved" in review.cards.item(2).text()
    qtbot.waitUntil(lambda: review.cards.item(2).icon().availableSizes()[0].width() > 100, timeout=30_000)

    def points():
        qtbot.waitUntil(lambda: not desk.plot_window.reading.busy, timeout=30_000)
        desk.plot_window.measure.setCurrentText("Time in centre")
        return [
            dots.get_offsets()[:, 1].tolist()
            for dots in desk.plot_window.canvas.figure.axes[0].collections[:2]
        ]

    press(widget, desk.plot)
    assert points() == [[0, CROSSING], [CROSSING]]

    def click(place):
        middle = review.cards.visualItemRect(review.cards.item(place)).center()
        qtbot.mouseClick(review.cards.viewport(), Qt.MouseButton.LeftButton, pos=middle)
        qtbot.waitUntil(lambda: not widget.run.busy, timeout=30_000)

    click(0)
    assert widget.session.path.name == "c.gops" and not widget.warning.native.isHidden()
    widget.session.set_up(
        widget.session.result.settings.analysis.changed(zones={"centre": (CENTRE - (0, 70)).tolist()})
    )
    press(widget, desk.save_in_place)
    assert "updated the tables" in widget.run.message.value
    assert not any(entry.warning for entry in review.entries)
    assert points() == [[CROSSING, CROSSING], [CROSSING]]

    # The whole table is edited from any one run, and nothing else is lost by that.
    click(1)
    assert widget.session.path.name == "b.gops" and "c" not in viewer.layers

    def regroup(dialog):
        assert [cells[:2] for cells in dialog.grid.cells()[1:]] == [
            ["a.mp4", "wt"],
            ["b.mp4", "-/-"],
            ["c.mp4", "wt"],
        ]
        type_in(qtbot, dialog.grid, "ko")
        dialog.accept()
        return dialog.result()

    monkeypatch.setattr(TrialsDialog, "exec", regroup)
    press(widget, desk.trials)
    press(widget, desk.batch)
    summary = gops.load_study(folder).summary()
    assert list(summary["group"]) == ["ko", "-/-", "wt"]
    assert list(summary["time_in_centre"]) == [CROSSING] * 3
    assert not list(folder.rglob("*kept*"))

    desk.plot_window.over_time.setChecked(True)
    qtbot.waitUntil(lambda: desk.plot_window.canvas is not None, timeout=30_000)
    answer(folder / "figure.svg")
    press(widget, desk.plot_window.save)
    assert "Time in centre (s)" in (folder / "figure.svg").read_text()
    answer(QMessageBox.StandardButton.Discard)


def test_a_settings_file_is_moved_onto_each_clip_that_takes_it_up(widget, folder, open_clip, answer, qtbot):
    def click(text):
        answer(folder / "s.json")
        buttons = widget._settings.native.findChildren(QPushButton)
        next(button for button in buttons if button.text() == text).click()

    open_clip("a.mp4")
    widget.form.settings = gops.MotionSettings(analysis={"zones": {"centre": CENTRE.tolist()}})
    click("Save…")
    open_clip("b.mp4")
    click("Load…")
    assert "50.0 pixels down" in widget.run.message.value
    assert np.allclose(
        widget.form.settings.analysis.zones["centre"], placed(CENTRE, pose((12, 50))), atol=0.5
    )
    assert widget.form.settings.reference is None
    open_clip("a.mp4")
    assert np.array_equal(widget.form.settings.analysis.zones["centre"], CENTRE)
    open_clip("c.mp4")
    qtbot.waitUntil(lambda: "could not be matched" in widget.run.message.value, timeout=30_000)
    open_clip("b.mp4")
    qtbot.waitUntil(lambda: "50.0 pixels down" in widget.run.message.value, timeout=30_000)
    assert np.allclose(
        widget.form.settings.analysis.zones["centre"], placed(CENTRE, pose((12, 50))), atol=0.5
    )
    answer(QMessageBox.StandardButton.Discard)


def test_a_plates_rows_are_filled_pasted_and_checked(qtbot, tmp_path):
    dialog = TrialsDialog(None, (), [tmp_path / "plate.mp4"], ["A1", "A2", "B1", "B2"])
    qtbot.addWidget(dialog)
    grid = dialog.grid
    assert grid.headings == ["file", "arena", "group", "start", "length"]
    QApplication.clipboard().setText("007\t0:30\r\n")
    dialog.paste.native.click()
    grid.setRangeSelected(QTableWidgetSelectionRange(0, 2, 2, 3), True)
    dialog.fill_down.native.click()
    grid.item(3, 1).setText("a01")
    dialog.accept()
    assert "Rows 1 and 4 are both for" in dialog.message.value and not dialog.result()
    grid.item(3, 1).setText("C9")
    assert "match no arena: C9" in dialog.message.value and "no row in the trials: B2" in dialog.message.value
    dialog.accept()
    assert dialog.trials[2] == gops.Trial(arena="B1", start=30, columns={"group": "007"})


def test_going_back_to_the_first_run_loses_nothing_and_says_what_is_behind(
    viewer, widget, folder, open_clip, segment, press, answer, qtbot, monkeypatch
):
    desk = widget.save.study

    def give_group(text):
        def fill(dialog):
            type_in(qtbot, dialog.grid, text)
            dialog.accept()
            return dialog.result()

        monkeypatch.setattr(TrialsDialog, "exec", fill)
        press(widget, desk.trials)

    def open_b():
        desk.review_window.cards.itemClicked.emit(desk.review_window.cards.item(1))
        qtbot.waitUntil(lambda: not widget.run.busy, timeout=30_000)

    (folder / "c.mp4").unlink()
    open_clip("a.mp4")
    first = segment()
    give_group("wt")
    assert first.is_unsaved
    answer(folder)
    press(widget, desk.batch)
    open_b()
    widget.session.correct(widget.session.result.rename(2, "Bea"))
    press(widget, desk.save_in_place)
    give_group("ko")
    press(widget, desk.batch)
    assert not widget.session.is_unsaved

    choice = widget.inputs.layer.native
    choice.setCurrentText("a")
    choice.activated.emit(choice.currentIndex())
    assert viewer.layers.index("a") > viewer.layers.index("b names")
    widget.chosen.draw(zones={"centre": CENTRE.tolist()})
    press(widget, desk.plot)
    qtbot.waitUntil(lambda: "this plot lacks" in desk.plot_window.message.value, timeout=30_000)
    press(widget, desk.batch)
    qtbot.waitUntil(lambda: not desk.plot_window.message.value, timeout=30_000)
    assert gops.load_study(folder).summary()["group"][0] == "ko"
    open_b()
    assert list(widget.chosen.analysis.zones) == ["centre"] and not widget.session.is_unsaved

    press(widget, widget.set_up.arenas, "Find")
    for button in (desk.batch, desk.save_in_place):
        widget.run.say("")
        press(widget, button)
        assert "Press Segment first" in widget.run.message.value
    viewer.window.remove_dock_widget(widget.native)
    assert not desk.review_window.isVisible() and not desk.plot_window.isVisible()
    answer(QMessageBox.StandardButton.Discard)


def test_a_set_up_that_is_saved_on_closing_has_its_scene_and_region(
    viewer, widget, folder, open_clip, answer
):
    open_clip("a.mp4")
    widget.chosen.draw(zones={"centre": CENTRE.tolist()})
    widget.inputs.region.value = viewer.add_shapes([BOX[:, ::-1]], shape_type="polygon")
    set_up = widget.chosen.set_up
    open_clip("b.mp4")
    set_up.write(folder / "s.json", widget.native)
    saved = read_settings(folder / "s.json", gops.MotionSettings)
    assert saved.reference == gops.with_scene(saved, folder / "a.mp4").reference
    assert saved.region.mask(1).sum() == pytest.approx(220 * 200, rel=0.02)
