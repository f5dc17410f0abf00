"""The dock's table: its rows, its groups of columns, and the room that it takes."""

from dataclasses import replace

import numpy as np
import pytest
from arenas import in_arenas, known_result, render, walk
from qtpy.QtWidgets import QDialog, QLabel, QScrollArea

import napari_gops as gops
from napari_gops.objects.arenas import arena_grid
from napari_gops.plugin.dock import WIDTH
from napari_gops.plugin.motion.table.view import MotionTable

PATHS = [
    walk((0, 150, 20), (20, 150, 60)),
    walk((0, 20, 20), (20, 50, 60)),
    walk((0, 20, 100), (20, 80, 100)),
]
SHORT = ["Name", "Distance (pixel)", "Speed (pixel/frame)"]


@pytest.fixture(scope="module")
def result():
    return known_result(PATHS, (190 - 150 * render(PATHS)).astype(np.uint8))


def cells(widget, column):
    rows = widget.table.rows
    return [rows.index(row, column).data() for row in range(rows.rowCount())]


def test_rows_go_by_arena_and_an_empty_one_is_blank(viewer, widget, result, copied):
    trials = [{"arena": "A2", "columns": {"group": "drug"}}, {"columns": {"day": "1"}}]
    gops.show(viewer, in_arenas(result, arena_grid((0, 0, 200, 160), 2, 2)).with_analysis(trials=trials))
    assert {"arena", "day", "straightness"} < set(copied())
    assert widget.table.rows.titles == ["Name", "Group", *SHORT[1:]]
    assert cells(widget, 0) == ["A1", "A2", "B1", "B2", "Background"]
    assert cells(widget, 2) == ["50", "40", "60", "", ""]
    widget.table.selectRow(3)
    assert widget.session.focus is None
    widget.table.selectRow(4)
    assert widget.session.focus == 1


def test_a_group_of_columns_comes_into_view(viewer, widget, result, press, copied):
    viewer.show()
    gops.show(viewer, result)
    table = widget.table
    copied()
    assert table.rows.titles == SHORT
    press(widget, widget.table_panel.columns, "Displacement")
    press(widget, widget.table_panel.columns, "Neighbours")
    assert "mean_nearest_neighbour_distance" in copied()
    assert widget.session.result.settings.analysis.measures == widget.form.settings.analysis.measures
    first = table.rows.columns.index("mean_nearest_neighbour_distance")
    assert 0 <= table.columnViewportPosition(first) < table.viewport().width() - table.columnWidth(first)
    assert table.verticalHeader().isVisible()  # with the names
    press(widget, widget.table_panel.columns, "Displacement")
    press(widget, widget.table_panel.columns, "Neighbours")
    copied()
    assert table.rows.titles == SHORT


def test_a_group_that_fails_says_why_and_leaves_the_others(viewer, widget, result, copied):
    gops.show(viewer, replace(result, frames=None).with_analysis(measures=["freezing", "migration"]))
    assert copied()["distance"].tolist() == pytest.approx([40, 50, 60])
    assert widget.session.result.settings.analysis.measures == ("migration",)
    assert "“Freezing” is left out" in widget.run.message.value
    assert "video" in widget.run.message.value


def test_options_show_their_units(viewer, widget, result, press, monkeypatch):
    labels = []

    def read(dialog):
        labels.extend(label.text() for label in dialog.findChildren(QLabel))
        return False

    monkeypatch.setattr(QDialog, "exec", read)
    for shown in (result, result.calibrated(0.1, "cm", 0.04)):
        gops.show(viewer, shown)
        press(widget, widget.table_panel.options_button)
    assert {"Rest speed (pixel/frame)", "Rest speed (cm/s)", "Time bin (s)", "Contact distance (cm)"} < {
        *labels
    }


def test_the_table_takes_the_free_height_or_a_window(viewer, widget, result, press, qtbot):
    gops.show(viewer, replace(result, warning="Many tracks break off in the open. " * 3, remedy="count"))
    widget.teach.use.visible = True
    content = widget.native.findChild(QScrollArea).widget()
    viewer.show()
    viewer.window.resize(1366, 768)
    qtbot.waitUntil(lambda: content.height() <= widget.native.height())
    assert content.minimumSizeHint().width() <= WIDTH
    gops.show(viewer, result)
    qtbot.waitUntil(lambda: widget.table.height() > 160)

    panel = widget.table_panel
    press(widget, panel.pop_out)
    assert widget.table.window().width() > 2 * WIDTH
    assert widget.table.window() is not widget.native.window()
    widget.table.window().close()
    assert widget.table.window() is widget.native.window()
    assert widget.table.isVisible()


def test_a_table_of_names_alone_reports_no_cells_as_changed(qtbot, result):
    table = MotionTable()
    qtbot.addWidget(table)
    table.show_result(result, None)
    with qtbot.assertNotEmitted(table.rows.dataChanged):
        table.rows.show_measured(None)
