"""Each kind of result takes its drift from the best that it has."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from arenas import SIZE, known_result, render, walk
from clips import texture, write_video

import napari_gops as gops
from napari_gops.progress import Progress
from napari_gops.runs.drift import drift_of

DRIFT = walk((0, 0, 0), (7, 7, -3.5))
PLACES = np.arange(1, 7)[:, None, None] * (25, 20) + DRIFT
CAMERAS = np.array([np.c_[np.eye(2), shift] for shift in DRIFT], np.float32)


def without_tracks(result, **fields):
    none = np.zeros(len(result.labels), bool)
    columns = {name: getattr(result, name)[none] for name in ("labels", "confidence", "corrected")}
    return replace(result, trajectories=result.trajectories.select(none), **columns, **fields)


def filmed(cameras):
    scene = texture(*SIZE[::-1])
    return np.array(
        [cv2.warpAffine(scene, camera, SIZE, borderMode=cv2.BORDER_REFLECT) for camera in cameras]
    )


def assert_drifts(result, basis, tolerance=1e-3):
    drift = drift_of(result, 1, "auto", Progress())
    assert drift.basis == basis
    np.testing.assert_allclose(drift.transforms[:, :2, 2], DRIFT, atol=tolerance)


def test_stored_cameras_need_neither_tracks_nor_a_clip_and_count_from_the_first_frame():
    cameras = CAMERAS - np.c_[np.zeros((2, 2)), DRIFT[3]]
    assert_drifts(without_tracks(known_result(PLACES[:1]), cameras=cameras), "background")


def test_a_run_that_was_saved_without_cameras_drifts_with_or_without_its_video(tmp_path):
    result = known_result(PLACES[:1], drift=DRIFT)
    assert_drifts(result, "background")
    video = gops.open_video(write_video(tmp_path / "a.mp4", filmed(CAMERAS)))
    assert_drifts(result.with_video(video), "background", 0.2)


def test_labels_drift_with_their_scenery_and_otherwise_with_each_other():
    result = without_tracks(known_result(PLACES), found_by="labels")
    assert_drifts(result, "objects")
    assert_drifts(result.with_video(filmed(CAMERAS)), "background", 0.2)


def test_noise_is_no_scenery():
    video = np.random.default_rng(0).normal(1000 + 2000 * render(PLACES), 20).astype(np.uint16)
    assert_drifts(known_result(PLACES, video), "objects")


def test_a_shear_of_the_scenery_is_found():
    cameras = np.eye(2, 3) + np.arange(8)[:, None, None] * [[0, 0.003, 0], [0, 0, 0]]
    found = drift_of(known_result(PLACES[:1], filmed(cameras)), 1, "affine", Progress()).transforms
    assert found[:, 0, 1] == pytest.approx(cameras[:, 0, 1], abs=0.002)
