"""Figures show what the tables say, in real units."""

import numpy as np
import pytest
from arenas import known_result, render, walk
from matplotlib.backends.backend_agg import FigureCanvasAgg

pytestmark = pytest.mark.slow

PATHS = [
    walk((0, 20, 20), (30, 140, 20)),
    walk((0, 100, 60), (30, 100, 120)),
    walk((0, 30, 90), (30, 30, 90)),
]


@pytest.fixture(scope="module")
def result():
    video = (200 - 150 * render(PATHS)).astype(np.uint8)
    video[:, 130:150, 160:190] = 0  # a landmark
    return known_result(PATHS, video).calibrated(0.5, "cm", 0.1)


def colour_at(axes, x, y):
    canvas = FigureCanvasAgg(axes.figure)
    canvas.draw()
    column, row = axes.transData.transform((x, y)).round().astype(int)
    return np.asarray(canvas.buffer_rgba())[-row, column, :3]


def test_paths_lie_over_the_picture_in_real_units_with_a_true_scale_bar(result):
    axes = result.figure().axes[0]
    assert axes.get_xlabel() == "x (cm)"
    assert axes.collections[0].get_segments()[0][-1] == pytest.approx((70, 10))
    assert colour_at(axes, 82, 66).max() < 20 < colour_at(axes, 78, 66).min()
    length, unit = axes.texts[-1].get_text().split()
    assert (np.ptp(axes.lines[-1].get_xdata()), unit) == (pytest.approx(float(length)), "cm")


def test_on_a_calibrated_ground_the_picture_is_seen_from_above(result):
    corners = [(160, 130), (190, 130), (196, 150), (154, 150)]
    figure = result.calibrated(ground=(corners, [(0, 0), (3, 0), (3, 3), (0, 3)])).figure(anchor="centre")
    assert colour_at(figure.axes[0], 1.5, 0.5).max() < 20 < colour_at(figure.axes[0], 1.5, -1).min()


def test_the_rose_counts_the_objects_that_moved_by_their_direction(result):
    paths, rose = result.figure("rose").axes
    assert paths.collections[1].get_offsets().tolist() == [[60, 0], [0, 30], [0, 0]]
    assert [petal.get_height() for petal in rose.patches] == [1, 0, 0, 1] + [0] * 8


def test_the_mean_curve_of_the_msd_is_that_of_all_objects(result):
    mean = result.figure("msd-plot").axes[0].lines[0]
    assert mean.get_ydata() == pytest.approx((20**2 + 10**2) / 3 * np.square(mean.get_xdata()))


@pytest.mark.parametrize(
    ("name", "start"), [("a.heatmap.pdf", b"%PDF"), ("a.rose.svg", b"<?xml"), ("a.lineage.png", b"\x89PNG")]
)
def test_the_name_of_the_file_chooses_the_figure_and_its_format(result, tmp_path, name, start):
    result.rename(2, "$5 or $_6").export(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert "svg" not in name or "Objects by direction" in (tmp_path / name).read_text(encoding="utf-8")
