import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from scenes import QUICK, Thing, film, steady, true_labels
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

import napari_gops as gops

pytestmark = pytest.mark.slow

SAMPLES = [
    Path(__file__).parents[2] / f"sample_videos/{name}.mp4" for name in ("orbit", "tabletop", "town_square")
]


@pytest.fixture(scope="module")
def frames():
    return film([Thing(2, (70, 60), steady(20, 20, 3))], 12, (-1, 0))[0]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_each_sample_has_the_right_count_and_few_tracks_wrong(sample):
    result = gops.segment_video(sample)
    truth = true_labels(result.trajectories, np.load(sample.with_suffix(".npz"))["masks"])
    assigned = result.labels > 0
    counts = contingency_matrix(truth[assigned], result.labels[assigned])
    _, matched = linear_sum_assignment(-counts)
    wrong = matched[truth - 1] + 1 != result.labels
    assert result.n_motions == truth.max()
    assert wrong.mean() <= 0.03
    sure = result.confidence > np.median(result.confidence)
    assert wrong[sure].mean() < wrong[~sure & assigned].mean() / 3


def test_the_same_input_gives_the_same_labels(frames):
    first, second = (gops.segment_video(frames, settings=QUICK) for _ in range(2))
    np.testing.assert_array_equal(first.labels, second.labels)


def test_a_cancelled_run_stops_and_leaves_no_thread(frames):
    threads = threading.active_count()
    progress = gops.Progress(lambda stage, done, total: done == 4 and progress.cancel())
    with pytest.raises(gops.Cancelled):
        gops.segment_video(frames, progress=progress)
    assert threading.active_count() == threads


def bounds(model):
    for name, field in model.model_fields.items():
        for rule in field.metadata:
            yield from ((name, getattr(rule, side)) for side in ("ge", "le") if hasattr(rule, side))


@pytest.mark.parametrize(("name", "value"), [*bounds(gops.TrackerSettings), *bounds(gops.MotionSettings)])
def test_each_setting_works_at_its_bounds(frames, name, value):
    value = min(value, 64) if name == "n_motions" else value  # more would need as many tracks
    of_tracker = name in gops.TrackerSettings.model_fields
    fields = {"tracker": {name: value}} if of_tracker else {name: value}
    arenas = gops.arena_grid((0, 0, 160, 90), 1, 2) if name == "per_arena" else {}
    settings = gops.MotionSettings(**fields, arenas=arenas)
    result = gops.segment_video(frames[:5, :90, :160], settings=settings)
    assert result.n_motions >= 1
    assert result.masks[1].shape == (90, 160)


@pytest.mark.parametrize("method", ["paper", "intrinsic", "nonlinear"])
def test_the_comparison_methods_label_a_whole_video(frames, method):
    result = gops.segment_video(frames, 2, settings=QUICK.model_copy(update={"method": method}))
    assert result.motions == [1, 2]
    assert (result.labels > 0).mean() > 0.99


@pytest.mark.parametrize("seed", range(40))
def test_any_tracks_give_a_well_formed_result_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    n_tracks, n_frames = rng.choice([1, 2, 5, 30, 200]), rng.choice([2, 3, 10, 150])
    positions = rng.normal(size=(n_tracks, 1, rng.integers(2, 4))) * rng.choice([0, 1e-4, 100])
    positions = positions + rng.normal(size=(n_tracks, n_frames, 1)).cumsum(1) * rng.choice([0, 1])
    first = rng.integers(n_frames, size=(n_tracks, 1))
    positions[np.abs(np.arange(n_frames) - first) > rng.choice([1, 5, 200])] = np.nan
    positions[rng.random((n_tracks, n_frames)) < rng.choice([0, 0.4])] = np.nan
    count = rng.choice([None, None, 2, 4])
    try:
        result = gops.segment_trajectories(positions, count)
    except ValueError as error:
        assert "tracks" in str(error)
        return
    assert result.labels.shape == result.confidence.shape == (n_tracks,)
    assert np.all((result.confidence >= 0) & (result.confidence <= 1))
    assert result.motions == list(range(1, result.n_motions + 1))
    assert count in (None, result.n_motions) or result.notes


def test_short_tracks_in_three_dimensions_are_segmented():
    rng, time = np.random.default_rng(0), np.arange(100)[:, None]
    is_body = np.arange(6000) < 900
    starts = np.where(is_body[:, None], rng.uniform(20, 40, (6000, 3)), rng.uniform(0, 100, (6000, 3)))
    positions = starts[:, None] + time * np.where(is_body[:, None, None], [0.3, 0.2, 0.4], [0.05, 0, 0])
    positions[np.abs(time.T - rng.integers(100, size=(6000, 1))) > 7] = np.nan
    result = gops.segment_trajectories(positions + rng.normal(0, 0.01, positions.shape))
    assert (result.labels == 1 + is_body).mean() > 0.98


def test_segmenting_vetted_tracks_loads_no_library_for_pictures_or_tables():
    script = (
        "import sys, numpy as np, napari_gops as g\n"
        "tracks = np.random.default_rng(0).normal(size=(60, 9, 2)).cumsum(1)\n"
        "assert g.segment_trajectories(tracks, 2).scene == 'rigid'\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {"cv2", "av", "PIL", "pandas", "shapely", "sklearn", "numba"}.isdisjoint(loaded.split())


def test_a_script_loads_neither_napari_nor_qt():
    script = "import sys, napari_gops as g; g.segment_video, g.load; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {"napari", "qtpy", "PyQt6"}.isdisjoint(loaded.split())
