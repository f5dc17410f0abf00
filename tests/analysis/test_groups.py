"""A plate of discs whose speeds are known, by group."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arenas import known_result, walk
from scipy import stats

import napari_gops as gops
from napari_gops.analysis.groups import grouped
from napari_gops.io.exports.figures import write_figure
from napari_gops.io.exports.group_plots import group_figure

pytestmark = pytest.mark.slow

SPEEDS = 1, 2, 3, 4
DOSES = "10", "10", r"$\bad$", r"$\bad$", "2"


@pytest.fixture(scope="module")
def plate():
    """Five tubes, of which the last is empty."""
    paths = [
        walk((0, 20, 16 + 32 * row), (24, 20 + 24 * speed, 16 + 32 * row)) for row, speed in enumerate(SPEEDS)
    ]
    arenas = {name: tube.tolist() for name, tube in gops.arena_grid((0, 0, 200, 160), 5, 1).items()}
    trials = [
        gops.Trial(arena=f"{row}01", columns={"dose": dose}) for row, dose in zip("abcde", DOSES, strict=True)
    ]
    settings = gops.MotionSettings(
        arenas=arenas, analysis={"trials": trials, "frame_interval": 1, "smoothing": 0}
    )
    return replace(known_result(paths), settings=settings)


def test_each_group_has_its_mean_and_error_and_an_empty_arena_is_counted(plate):
    data = grouped(plate.summary(), "distance")
    mean, sem, n = data.statistics().loc["10"]
    assert (mean, sem, n) == pytest.approx((36, stats.sem([24, 48]), 2))
    assert data.notes == ["Arenas or files in which nothing was found: 1."]


def test_a_last_shorter_bin_is_left_out(plate):
    data = grouped(plate.summary(10), "distance", "Dose")
    assert data.statistics().loc["10", "mean"].to_dict() == pytest.approx({5: 15, 15: 15})
    assert "left out: 4" in data.notes[0]


@pytest.mark.parametrize("time_bin", [None, 10, 100])
def test_the_figure_has_units_and_takes_text_as_typed(plate, tmp_path, time_bin):
    figure = group_figure(plate.calibrated(0.5, "mm").summary(time_bin), "mean_speed", "dose")
    write_figure(tmp_path / "plot.pdf", figure)
    axes = figure.axes[0]
    assert axes.get_ylabel() == "Mean speed (mm/s)"
    if time_bin is None:
        points = np.concatenate([dots.get_offsets() for dots in axes.collections[:2]])
        assert points[:, 1].tolist() == pytest.approx([speed / 2 for speed in SPEEDS])


def test_mixed_units_are_refused_where_they_matter(plate):
    parts = {"a.mp4": plate.summary(), "b.mp4": plate.calibrated(0.5, "mm").summary()}
    table = pd.concat(parts, names=["file"]).reset_index("file").reset_index(drop=True)
    assert grouped(table, "duration").unit == "s"
    with pytest.raises(ValueError, match=r"a\.mp4 in pixel, b\.mp4 in mm"):
        grouped(table, "distance")
