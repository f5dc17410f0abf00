from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import napari_gops as gops
from napari_gops.objects.trajectories import Trajectories

# Points in the plane are complex numbers here, so that a similarity is a product and a sum.
FRAMES = np.arange(150)


def cloud(count, radius, seed=0):
    points = np.random.default_rng(seed).uniform(-radius, radius, (count, 2)) @ [1, 1j]
    return (points - points.mean())[:, None]


def tracks_of(*bodies):
    points = np.concatenate([np.broadcast_to(body, (len(body), len(FRAMES))) for body in bodies])
    labels = np.repeat(np.arange(len(bodies)) + 1, [len(body) for body in bodies])
    return Trajectories.from_array(np.stack([points.real, points.imag], -1)), labels


def measure(tracks, labels, times=None, **fields):
    blank = np.zeros(len(tracks))
    settings = gops.MotionSettings()
    return gops.MotionResult(tracks, labels, blank, blank > 0, settings, times=times, **fields).measure()


def assert_columns(table, atol=0.01, **wanted):
    for name, values in wanted.items():
        np.testing.assert_allclose(table[name], values, atol=atol, err_msg=name)


def test_a_body_under_a_moving_camera_is_measured_in_the_image_and_against_the_background():
    path = 50 + 20j + (3 + 4j) * FRAMES
    body = path + cloud(40, 15) * 1.002**FRAMES * np.exp(1j * np.radians(5) * FRAMES)
    camera, pan = 0.999**FRAMES * np.exp(1j * np.radians(-1) * FRAMES), -2 * FRAMES
    measured = measure(*tracks_of(cloud(300, 300) * camera + pan, body * camera + pan))
    seen = path * camera + pan
    assert_columns(
        measured.of(2), x=seen.real, y=seen.imag, rotation=4 * FRAMES, scale=(1.002 * 0.999) ** FRAMES
    )
    assert_columns(measured.of(2), atol=0.05, speed=np.abs(np.gradient(seen)))
    assert_columns(
        measured.of(2),
        relative_x=path.real,
        relative_y=path.imag,
        relative_speed=5 * np.abs(camera),
        relative_rotation=5 * FRAMES,
        relative_scale=1.002**FRAMES,
    )
    assert_columns(
        measured.of(1), n_tracks=300, speed=2, relative_speed=0, relative_rotation=0, relative_scale=1
    )
    assert measured.units["relative_speed"] == "pixel/frame" and "time" not in measured.columns


def test_units_uneven_times_and_pixels_that_are_not_square():
    times = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.1, len(FRAMES)))
    tracks, labels = tracks_of(7 * times + cloud(30, 10) * np.exp(1j * times))
    in_pixels = replace(tracks, points=tracks.points / np.float32([0.5, 2]))
    measured = measure(in_pixels, labels, times, spacing=(0.5, 2), unit="mm")
    assert_columns(
        measured.of(1), time=times, x=7 * times, speed=7, rotation=np.degrees(times - times[0]), scale=1
    )
    assert (measured.units["x"], measured.units["speed"]) == ("mm", "mm/s")


def test_the_centroid_does_not_jump_when_half_the_tracks_end():
    shape = cloud(100, 50)
    body = np.where((shape.real < 0) & (FRAMES >= 70), np.nan, shape + 2 * FRAMES)
    table = measure(*tracks_of(body)).of(1)
    plain = np.nanmean(body, axis=0).real
    assert np.diff(plain).max() > 20
    assert np.abs(np.diff(table["x"]) - 2).max() < 0.8
    assert table["x"][-1] == pytest.approx(plain[-1], abs=0.1)
    assert_columns(table, speed=2, rotation=0, scale=1)


def test_mislabelled_tracks_do_not_turn_or_slow_a_body():
    body = cloud(60, 20) + 3 * FRAMES
    body[:4] = cloud(4, 20, seed=1) + np.arange(4)[:, None] * 1j + 2.0 * FRAMES
    table = measure(*tracks_of(body)).of(1)
    assert_columns(table, atol=0.02, speed=3)


def test_what_cannot_be_known_is_nan_and_what_is_not_seen_has_no_row():
    background = np.where(FRAMES < 100, cloud(20, 100), np.nan)
    point = np.where((FRAMES < 5) | (FRAMES == 9) | (FRAMES > 140), 2.0 * FRAMES, np.nan)[None] + 0j
    table = measure(*tracks_of(background, point)).of(2)
    assert table["frame"].tolist() == [*range(5), 9, *range(141, 150)]
    assert_columns(table, x=2 * table["frame"], speed=2, rotation=0, scale=1)
    assert np.isnan(table["relative_x"]).tolist() == (table["frame"] > 100).tolist()


def test_unassigned_tracks_are_not_measured():
    tracks, labels = tracks_of(cloud(5, 10))
    assert all(len(column) == 0 for column in measure(tracks, 0 * labels).columns.values())


def test_three_dimensions():
    shape = np.random.default_rng(0).normal(0, 10, (30, 3))
    turns = Rotation.from_rotvec(np.outer(FRAMES, [2, 1, 2]) / 3, degrees=True).as_matrix()
    positions = np.einsum("fij,nj->nfi", turns, shape - shape.mean(0)) + np.outer(FRAMES, [1, 2, 2])
    table = measure(Trajectories.from_array(positions), np.ones(30, int)).of(1)
    assert_columns(table, z=2 * FRAMES, speed=3, rotation=FRAMES, scale=1)
