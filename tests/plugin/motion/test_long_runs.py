"""The table of a saved run is filled from its file, and a long curve is drawn by its extremes."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from arenas import in_arenas, known_result, render, walk
from clips import write_video
from pandas.testing import assert_frame_equal

import napari_gops as gops
from napari_gops.objects.arenas import arena_grid
from napari_gops.plugin.motion.measured import Measured, extremes
from napari_gops.runs import known_summaries
from napari_gops.runs.known_summaries import known_summary

PATHS = [walk((0, 150, 20), (20, 150, 60)), walk((0, 20, 20), (20, 50, 60))]


@pytest.fixture
def saved(tmp_path):
    video = write_video(tmp_path / "clip.mp4", np.stack([190 - 150 * render(PATHS)] * 3, -1).astype(np.uint8))
    result = in_arenas(known_result(PATHS).with_video(video), arena_grid((0, 0, 200, 160), 2, 2))
    result = result.with_analysis(trials=[{"arena": "A2", "columns": {"group": "drug"}}])
    result = replace(result, spacing=(1.0, 1.0))  # as the dock leaves it
    Measured.of(result, False, gops.Progress())
    result.save(tmp_path / "run.gops")
    return tmp_path / "run.gops"


def test_the_table_is_filled_before_anything_is_measured(viewer, widget, saved, qtbot, monkeypatch):
    monkeypatch.setattr(widget.measure.measuring, "start", lambda *_: None)
    widget.open_files([saved])
    qtbot.waitUntil(lambda: not widget.run.busy)
    rows = widget.table.rows
    assert rows.table["distance"].dropna().tolist() == pytest.approx([50, 40])
    widget.session.correct(widget.session.result.remove(2, 10))
    assert rows.table["distance"].isna().all()
    widget.session.undo()
    assert rows.table["distance"].dropna().tolist() == pytest.approx([50, 40])


def test_a_saved_summary_holds_only_for_what_it_was_measured_on(saved, monkeypatch):
    result = gops.load(saved)
    assert_frame_equal(known_summary(result), result.summary(), check_exact=True)
    assert known_summary(result.calibrated(2, "mm")) is None
    replace(result, names={2: "Ada"}).save(saved.with_stem("other"))
    assert known_summary(gops.load(saved.with_stem("other"))) is None
    with monkeypatch.context() as patch:
        patch.setattr(known_summaries, "__version__", "another")
        assert known_summary(gops.load(saved)) is None
    result.video_path.unlink()
    assert known_summary(gops.load(saved)) is None


def test_an_earlier_measurement_is_freed_at_once_and_large_numbers_fit(viewer, widget, qtbot):
    gops.show(viewer, known_result(PATHS).calibrated(1e6, "um"))
    qtbot.waitUntil(lambda: widget.measure.measured is not None)
    table = widget.table
    assert table.columnWidth(1) > table.fontMetrics().horizontalAdvance("50,000,000")
    earlier = weakref.ref(widget.measure.measured)
    gc.disable()
    try:
        widget.session.correct(widget.session.result.remove(2, 10))
        qtbot.waitUntil(lambda: widget.measure.measured is not None)
        assert earlier() is None
    finally:
        gc.enable()


def test_a_long_curve_keeps_its_peaks_and_its_gaps():
    curve = np.zeros(10_003)
    curve[[17, 10_002]] = 5, -3
    curve[4000:5000] = np.nan
    kept = extremes(curve, 100)
    assert len(kept) <= 200 and np.all(np.diff(kept) >= 0)
    assert {17, 10_002} <= set(kept) and np.isnan(curve[kept]).any()
