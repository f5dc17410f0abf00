"""Each example runs as a user would run it, and what it shows, prints and writes agrees with the truth."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import napari
import numpy as np
import pandas as pd
import pytest
from napari.layers import Labels, Points
from scenes import overlap, true_labels
from sklearn.metrics import adjusted_rand_score as agreement
from truth import assert_outlines, assert_segments, true_masks

import napari_gops as gops

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(request, make_napari_viewer, monkeypatch, tmp_path, capsys):
    """Run the example that the test is named after, in an empty folder."""
    path = EXAMPLES / f"{request.node.name.removeprefix('test_')}.py"
    layers = []
    monkeypatch.setattr(napari, "Viewer", make_napari_viewer)
    monkeypatch.setattr(napari, "run", lambda: layers.extend(napari.current_viewer().layers))
    monkeypatch.setattr(sys, "argv", [str(path)])
    monkeypatch.chdir(tmp_path)
    variables = runpy.run_path(str(path), run_name="__main__")
    return SimpleNamespace(variables=variables, layers=layers, printed=capsys.readouterr().out)


def first(kind, layers):
    return next(layer for layer in layers if isinstance(layer, kind))


def centres(masks):
    """x and y in each frame."""
    return np.array([np.argwhere(mask).mean(0)[::-1] for mask in masks])


def test_every_example_has_its_test():
    assert [path.name for path in EXAMPLES.glob("*.py") if f"test_{path.stem}" not in globals()] == []


def test_segment_a_video(example):
    truth = true_masks("tabletop")
    result = example.variables["result"]
    assert_segments(result, truth)
    assert_outlines(first(Labels, example.layers).data, truth)

    counts = [int(count) for count in re.findall(r": (\d+) tracks", example.printed)]
    true_counts = np.bincount(true_labels(result.trajectories, truth))[1:]
    np.testing.assert_allclose(sorted(counts), sorted(true_counts), rtol=0.15)


def test_segment_3d_tracks(example):
    ball = np.repeat([1, 2], [300, 200])
    assert agreement(ball, example.variables["result"].labels) == 1

    points = first(Points, example.layers)
    track = points.features["track_id"].to_numpy()
    assert set(track) == set(range(len(ball)))
    assert agreement(ball[track], points.features["motion"]) == 1
    true_places = example.variables["positions"][track, points.data[:, 0].astype(int)]
    np.testing.assert_allclose(points.data[:, :0:-1], true_places, atol=0.6)  # six times the noise


def test_correct_and_export(example):
    truth = true_masks("town_square")
    on_bus = truth == 2
    saved = gops.load("town_square.gops")
    (bus,) = (motion for motion in saved.motions if saved.name(motion) == "Bus")
    assert_segments(saved, truth)
    assert overlap(first(Labels, example.layers).data[30] == bus, on_bus[30]) > 0.75
    assert saved.corrected.any() and set(saved.labels[saved.corrected]) == {bus}
    assert saved.trajectories.points[:, 1].min() > 29  # nothing under the time stamp

    path = centres(on_bus)
    rows = pd.read_csv("town_square.measurements.csv").query("name == 'Bus'")
    assert rows["frame"].tolist() == list(range(len(truth)))
    assert np.linalg.norm(rows[["x", "y"]] - path, axis=1).max() < 20  # the bus is about 250 pixels long

    video = example.variables["video"]
    ends = [cv2.cvtColor(video[frame], cv2.COLOR_RGB2GRAY).astype(np.float32) for frame in (29, 31)]
    camera_step = np.divide(cv2.phaseCorrelate(*ends)[0], 2)
    true_speed = np.linalg.norm(np.diff(path, axis=0) - camera_step, axis=1).mean() * 24
    speed = re.search(r"at (\d+) pixel/s", example.printed)[1]
    assert float(speed) == pytest.approx(true_speed, rel=0.2)  # parallax leaves the camera's step vague

    def change_on_bus(clip):
        return np.abs(clip[10].astype(int) - clip[0])[on_bus[0]].mean()

    riding = next(layer for layer in example.layers if layer.name == "riding with the bus")
    assert change_on_bus(riding.data) < change_on_bus(video) / 2


def test_figure_1(example):
    """The mode draws in the person that it started from, and nobody else."""
    person = example.variables["person"]
    own = person == person[example.variables["start"]]
    panels = example.variables["figure"].axes
    distances = [np.asarray(axes.collections[0].get_offsets())[:, 1] for axes in panels]
    assert len(distances) == 3
    assert own[np.argsort(distances[-1])[: own.sum() // 2]].all()
    means = np.array([(drawn[own].mean(), drawn[~own].mean()) for drawn in distances])
    own_change, others_change = means[-1] / means[0]
    assert own_change < 0.8 and others_change > 0.95

    printed = np.array(re.findall(r"same person ([\d.]+), others ([\d.]+)", example.printed), float)
    np.testing.assert_allclose(printed, means, atol=0.051)
    picture = cv2.imread("figure_1.png")
    assert all(np.ptp(panel, axis=2).max() > 50 for panel in np.array_split(picture, 3, axis=1))  # in colour
