"""Points on the ground, as a camera that looks down at a slant sees them."""

from dataclasses import replace

import numpy as np
import pytest
from arenas import known_result, walk

import napari_gops as gops

CAMERA = np.array([[22, 8, 20], [0, -2, 150], [0, 0.08, 1]]) * [[4], [4], [1]]
GRID = np.array([(0, 0), (3, 0), (6, 0), (0, 12), (3, 12), (6, 12), (1, 5)], float)
KERB = np.array([(0, 0), (2, 0), (4, 0), (6, 0), (2, 9)], float)
RESULT = known_result([walk((0, 200, 500), (9, 290, 500))])


def seen(places, error=0.0):
    projected = np.c_[places, np.ones(len(places))] @ CAMERA.T
    return projected[:, :2] / projected[:, 2:] + np.random.default_rng(0).uniform(-error, error, places.shape)


def mistyped(places, index):
    return places + (np.arange(len(places)) == index)[:, None] * (1.5, 0)


def test_the_residual_says_how_well_the_points_agree():
    exact = RESULT.calibrated(ground=(seen(GRID), GRID))
    clicked = RESULT.calibrated(ground=(seen(GRID, 1.5), GRID))
    assert exact.calibration.ground_residuals == pytest.approx(0, abs=1e-4)
    misses = np.linalg.norm(clicked.calibration.places(seen(GRID, 1.5)) - GRID, axis=1)
    assert clicked.summary()["ground_residual"][0] == pytest.approx(misses.max())
    assert 0.01 < misses.max() < 0.2
    assert clicked.summary()["distance"][0] == pytest.approx(exact.summary()["distance"][0], rel=0.03)


@pytest.mark.parametrize(
    ("picture", "true", "message"),
    [
        (seen(KERB), KERB, "points 1, 2, 3 and 4 lie on one line"),
        (seen(KERB, 1.5), KERB + np.random.default_rng(0).normal(0, 0.03, (5, 2)), "one line"),
        (seen(KERB[[0, 1, 2, 4, 4]]), KERB[[0, 1, 2, 4, 4]], "points 1, 2 and 3 lie on one line"),
        (
            [(10, 130), (85, 135), (160, 130), (60, 30)],
            [(0.1, 1.3), (0.85, 1.32), (1.6, 1.3), (0.6, 0.3)],
            "points 1, 2 and 3 lie on one line, or nearly",
        ),
        (seen(GRID[:6]), GRID[[0, 4, 2, 3, 1, 5]], "exchange those of 2 and 5"),
        *((seen(GRID, 1), mistyped(GRID, index), f"Point {index + 1},") for index in range(len(GRID))),
        (seen(GRID[[0, 2, 3, 5, 6]]), mistyped(GRID[[0, 2, 3, 5, 6]], 4), "Point 5 is the worst"),
    ],
)
def test_points_that_fix_no_plane_or_disagree_are_refused(picture, true, message):
    with pytest.raises(ValueError, match=message):
        RESULT.calibrated(ground=(picture, true))


def test_a_long_road_is_no_line():
    road = np.array([(0, 0), (6, 0), (6, 150), (0, 150)], float)
    assert RESULT.calibrated(ground=(seen(road), road)).calibration.places(seen(GRID)) == pytest.approx(
        GRID, abs=1e-3
    )


def test_a_run_that_was_saved_with_such_points_opens_and_can_be_mended(tmp_path):
    analysis = {"unit": "m", "ground": (seen(KERB).tolist(), KERB.tolist())}
    replace(RESULT, settings=gops.MotionSettings(analysis=analysis)).save(tmp_path / "a.gops")
    reopened = gops.load(tmp_path / "a.gops")
    with pytest.raises(ValueError, match="one line"):
        reopened.summary()
    assert reopened.calibrated(0.5, "m").summary()["distance"][0] == pytest.approx(45)


def test_a_far_point_does_not_make_a_line_of_a_small_square():
    picture = np.array([(100, 500), (220, 500), (220, 620), (100, 620), (1800, 560)], float)
    assert RESULT.calibrated(ground=(picture, picture / 100)).summary()["distance"][0] == pytest.approx(0.9)
