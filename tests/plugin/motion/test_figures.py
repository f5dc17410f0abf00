"""The Measure tab's plots and figure windows, and the names in the picture."""

import numpy as np
import pytest
from arenas import known_result, render, walk
from napari.utils.theme import get_theme

import napari_gops as gops
from napari_gops.plugin.motion.measure import PLOT_HEIGHT
from napari_gops.plugin.motion.plot import Plot

PATHS = [walk((0, 20, 30), (19, 115, 30)), walk((0, 20, 70), (19, 115, 70))]


@pytest.fixture
def measure(viewer, widget, qtbot):
    video = (200 - 190 * render(PATHS, radius=12)).astype(np.uint8)
    viewer.add_image(video, name="pair")
    gops.show(viewer, known_result(PATHS, video))
    widget.tabs.setCurrentWidget(widget.measure.native)
    qtbot.waitUntil(lambda: widget.measure.measured is not None, timeout=60_000)
    return widget.measure


def test_a_quantity_brings_its_group_and_goes_with_it(measure, qtbot):
    measure.quantity.value = "nearest_neighbour_distance"
    qtbot.waitUntil(lambda: measure.measured is not None, timeout=60_000)
    assert measure.plot.axes.lines[0].get_ydata() == pytest.approx(40)
    measure.plot.draw()
    label = measure.plot.axes.yaxis.label.get_window_extent()
    assert label.x0 >= 0 and label.y0 >= 0 and label.y1 <= measure.plot.figure.bbox.y1
    measure.session.set_up(measure.session.result.settings.analysis.changed(measures=()))
    qtbot.waitUntil(lambda: measure.measured is not None, timeout=60_000)
    assert measure.quantity.value == "speed"


@pytest.mark.parametrize(
    "title", ["Speed (micrometer/s)", "Speed (micrometer/frame)", "Turning rate (°/frame)"]
)
def test_the_axis_label_is_whole(qtbot, title):
    plot = Plot()
    qtbot.addWidget(plot)
    plot.resize(310, PLOT_HEIGHT)
    plot.show()
    plot.show_curves([], (0, 1), ("Frame", title), get_theme("dark"))
    plot.draw()
    label = plot.axes.yaxis.label.get_window_extent()
    assert 0 <= label.y0 < label.y1 <= round(plot.figure.bbox.y1) == PLOT_HEIGHT


def test_a_figures_window_follows_the_scale_and_closes_with_its_result(
    viewer, widget, measure, press, finish, qtbot
):
    press(widget, measure.views, "Rose plot")
    window = measure.figures["rose"]
    finish(window.drawing)
    assert window.canvas.figure.axes[0].get_xlabel() == "x (pixel)"
    measure.session.set_up(measure.session.result.calibrated(2, "um").settings.analysis)
    qtbot.waitUntil(lambda: window.canvas.figure.axes[0].get_xlabel() == "x (um)", timeout=60_000)
    measure.session.mark_saved(measure.session.result)
    viewer.layers.clear()
    assert measure.figures == {}


def test_each_name_is_white_on_a_dark_plate_that_is_drawn_first(measure):
    text = measure.session.layers.objects.names.text
    is_plate = np.char.startswith(text.values.astype(str), "█")
    assert is_plate.tolist() == [True] * 40 + [False] * 40
    assert text.color.array[is_plate, :3].max() < 0.2 < 0.9 < text.color.array[~is_plate].min()
