"""Mean squared displacement, turning and lineage, on walks whose laws are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arenas import known_result, walk

from napari_gops.analysis.lineage import tree_lanes
from napari_gops.analysis.measures.migration import diffusion, mean_squared_displacement, turning_angles
from napari_gops.progress import Progress

MIGRATION = {"measures": ["migration"]}


def table_of(paths, interval=1.0):
    n_paths, n_frames, n_axes = paths.shape
    frames = np.tile(np.arange(n_frames), n_paths)
    columns = dict(zip("xyz", paths.reshape(-1, n_axes).T, strict=False))
    return pd.DataFrame(
        {"motion": np.arange(n_paths).repeat(n_frames), "frame": frames, "time": frames * interval, **columns}
    )


def test_msd_is_the_mean_over_every_pair_of_frames_that_were_seen():
    path = 300 + np.random.default_rng(0).normal(0, 2, (40, 2)).cumsum(0)
    path[[7, 8, 21]] = np.nan
    msd = known_result([path]).calibrated(0.5, "um", 0.1).msd()
    assert msd["lag_frames"].tolist() == list(range(1, 40))
    for row in msd.itertuples():
        squares = np.square(0.5 * (path[row.lag_frames :] - path[: -row.lag_frames])).sum(1)
        assert (row.lag, row.n) == (pytest.approx(0.1 * row.lag_frames), np.isfinite(squares).sum())
        assert row.msd == pytest.approx(np.nanmean(squares), rel=1e-4)


def test_no_displacement_is_measured_across_a_scene_cut():
    result = known_result([np.r_[walk((0, 20, 20), (9, 29, 20)), walk((0, 150, 90), (9, 159, 90))]])
    msd = replace(result, trajectories=replace(result.trajectories, cuts=(10,))).msd()
    assert msd["msd"].to_numpy() == pytest.approx(np.arange(1, 10) ** 2)


@pytest.mark.parametrize("n_axes", [2, 3])
@pytest.mark.parametrize("error", [0, 1])
def test_brownian_walks_give_their_diffusion_coefficient_whatever_the_error_of_each_place(n_axes, error):
    rng = np.random.default_rng(1)
    coefficient, interval = 3.0, 0.2
    paths = rng.normal(0, np.sqrt(2 * coefficient * interval), (100, 300, n_axes)).cumsum(1)
    table = table_of(paths + rng.normal(0, error, paths.shape), interval)
    fits = diffusion(mean_squared_displacement(table, 10, Progress()), n_axes)
    assert fits["diffusion_coefficient"].mean() == pytest.approx(coefficient, rel=0.04)
    assert error or fits["msd_exponent"].mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("exponent", [0.5, 1.5])
def test_fractional_brownian_motion_gives_its_exponent(exponent):
    time = np.arange(1, 301.0)
    covariance = time**exponent + time[:, None] ** exponent - np.abs(time - time[:, None]) ** exponent
    paths = np.linalg.cholesky(covariance) @ np.random.default_rng(2).normal(size=(60, 300, 2))
    fits = diffusion(mean_squared_displacement(table_of(paths), 10, Progress()), 2)
    assert fits["msd_exponent"].mean() == pytest.approx(exponent, abs=0.05)


def test_the_summary_tells_a_straight_run_from_a_walk_a_rest_and_a_glimpse():
    rng = np.random.default_rng(3)
    glimpse = np.full((401, 2), np.nan)
    glimpse[:4] = walk((0, 10, 10), (3, 16, 10))
    wandering = 500 + rng.normal(0, 2, (401, 2)).cumsum(0)
    paths = [walk((0, 20, 20), (400, 820, 20)), wandering, walk((0, 50, 90), (400, 50, 90)), glimpse]
    summary = known_result(paths).summary(**MIGRATION)
    assert summary["msd_exponent"].tolist() == pytest.approx([2, 1, np.nan, np.nan], abs=0.15, nan_ok=True)
    assert summary["diffusion_coefficient"][1:].tolist() == pytest.approx(
        [2, 0, np.nan], rel=0.25, nan_ok=True
    )
    assert summary["persistence"][:3].tolist() == pytest.approx([1, 0, np.nan], abs=0.1, nan_ok=True)


def test_turns_are_clockwise_on_screen_and_unknown_beside_a_gap():
    path = np.array([(10, 10), (20, 10), (20, 20), (30, 20), (np.nan, np.nan), (50, 20), (60, 20), (50, 20)])
    angles = known_result([path]).to_dataframe(**MIGRATION)["turning_angle"]
    assert angles.abs().tolist() == pytest.approx([np.nan, 90, 90, np.nan, np.nan, 180, np.nan], nan_ok=True)
    assert angles[1] > 0 > angles[2]


def test_a_correlated_walk_has_the_persistence_of_its_law():
    turns = np.random.default_rng(4).normal(0, 0.8, (20, 500)).cumsum(1)
    angles = turning_angles(table_of(np.stack([np.cos(turns), np.sin(turns)], axis=2).cumsum(1)))
    assert np.nanmean(np.cos(np.radians(angles))) == pytest.approx(np.exp(-(0.8**2) / 2), abs=0.01)


def test_only_a_cell_that_is_born_and_divides_has_a_cycle_time():
    lives = [(0, 9), (10, 24), (10, 39), (25, 39), (25, 39)]
    paths = np.full((5, 40, 2), np.nan)
    for place, (first, last) in enumerate(lives):
        paths[place, first : last + 1] = 20 + 20 * place, 50
    result = known_result(paths, parents={3: 2, 4: 2, 5: 3, 6: 3}).calibrated(frame_interval=60)
    summary = result.summary(**MIGRATION)
    assert summary["generation"].tolist() == [0, 1, 1, 2, 2]
    assert summary["cycle_time"].tolist() == pytest.approx([np.nan, 900, np.nan, np.nan, np.nan], nan_ok=True)


def test_a_mother_lies_between_her_daughters_and_lone_cells_come_last():
    lanes = tree_lanes([2, 3, 4, 5, 6, 7], {4: 3, 5: 3, 6: 4, 7: 4})
    assert lanes == {6: 0, 7: 1, 4: 0.5, 5: 2, 3: 1.25, 2: 3}
