"""One small job by each main route, so that a quick run notices if any of them breaks."""

from dataclasses import replace

import cells
import dots
import numpy as np
import pandas as pd
import pytest
import taught
from batches import N_FRAMES, START, STEP
from batches import film as film_discs
from napari.layers import Labels
from qtpy.QtCore import Qt
from scenes import QUICK, Thing, film, steady
from sklearn.metrics import adjusted_rand_score as agreement
from truth import assert_outlines, assert_segments

import napari_gops as gops
from napari_gops.cli import main
from napari_gops.faces.synthetic import render_heads
from napari_gops.motion import synthetic
from napari_gops.plugin.launch import open_dock
from napari_gops.runs.teaching import train_with
from napari_gops.shapes.synthetic import render_outlines


def test_the_dock_outlines_animals_at_one_click(viewer, qtbot, finish, monkeypatch, tmp_path):
    monkeypatch.setattr("napari_gops.plugin.recovery.FOLDER", tmp_path)  # not the user's own
    monkeypatch.setattr("napari_gops.plugin.motion.widget.warm_up", lambda: None)  # it would outlast the test
    recording = synthetic.arena(3, 30, synthetic.Camera(size=(240, 180)))
    widget = open_dock(viewer)
    viewer.add_image(np.array(recording))
    qtbot.mouseClick(widget.run.button.native, Qt.MouseButton.LeftButton)
    finish(widget.run)

    assert widget.session.result.found_by == "background"
    (masks,) = (layer for layer in viewer.layers if isinstance(layer, Labels))
    assert_outlines(masks.data, np.array([recording.masks(frame) for frame in range(len(recording))]))


def test_the_command_measures_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film_discs("videos/a.mp4", rows=[80])
    film_discs("videos/b.mp4", rows=[40, 120])
    assert main(["segment", "videos", "-e", "run,summary", "-o", "out"]) == 0

    summary = pd.read_csv("out/all-files.summary.csv")
    assert summary["file"].tolist() == ["a.mp4", "b.mp4", "b.mp4"]
    np.testing.assert_allclose(summary["distance"], STEP * (N_FRAMES - 1), rtol=0.03)
    places = gops.load("out/a.gops").to_dataframe()
    np.testing.assert_allclose(places["x"], START + STEP * places["frame"], atol=1)


def test_spots_that_barely_move_are_followed():
    paths = dots.wander(dots.lattice(36), 8, 0.05)
    result = gops.segment_video(dots.draw(paths, 6))
    assert (result.found_by, result.n_motions - 1) == ("spots", paths.shape[1])
    assert dots.followed(result, paths, 3) > 0.98


def test_a_body_is_parted_from_the_backdrop_under_a_moving_camera():
    frames, masks = film([Thing(2, (70, 60), steady(20, 20, 3))], 12, pan=(-2, 0))
    result = gops.segment_video(frames, settings=QUICK)
    assert result.found_by == "feature tracks"
    assert_segments(result, masks)


def test_given_tracks_are_parted_by_their_motion():
    rng = np.random.default_rng(0)
    body = np.repeat([0, 1], [60, 40])
    start = rng.uniform(0, 100, (100, 2)) @ (1, 1j)
    places = start[:, None] * np.exp(1j * np.outer(np.where(body, 0.04, -0.01), np.arange(15)))
    positions = np.stack([places.real, places.imag], axis=-1) + rng.normal(0, 0.05, (100, 15, 2))
    assert agreement(body, gops.segment_trajectories(positions, 2).labels) == 1


@pytest.mark.parametrize("depth", [None, 12], ids=["2D", "3D"])
def test_labels_are_tracked_through_a_division_and_saved(depth, tmp_path):
    truth = cells.true_labels(depth)
    gops.track_labels(cells.renumbered(truth)).save(tmp_path / "cells.gops")
    result = gops.load(tmp_path / "cells.gops")
    motion = cells.motion_of(result, truth)
    assert result.parents == {motion[cell]: motion[cells.MOTHER] for cell in (cells.DAUGHTER, cells.SISTER)}


def test_teaching_finds_the_beetles_and_not_the_leaf():
    pytest.importorskip("torch")
    clip = taught.scene()
    examples = [gops.Example(frame, taught.boxes(frame)) for frame in (3, 14, 25)]
    detector = train_with(replace(taught.QUICK, n_steps=100), clip, examples, None, gops.Progress())
    result = gops.segment_video(clip, detector=detector)

    found = result.to_dataframe().query("frame == 0").sort_values("x")[["x", "y"]]
    assert result.n_motions - 1 == 3
    np.testing.assert_allclose(found, np.array(sorted(taught.poses(0)))[:, :2], atol=2)


def test_faces_are_sorted_by_person():
    images, person = render_heads(n_people=3, n_lights=16, height=48)
    assert agreement(person, gops.cluster_faces(images, 3).labels) == 1


def test_shapes_are_sorted_by_outline():
    images, kind = render_outlines((5, 5))
    assert agreement(kind, gops.cluster_shapes(images, 2).labels) == 1
