"""Measurements of paths whose truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from arenas import known_result, render, walk
from scipy.ndimage import gaussian_filter, shift

import napari_gops as gops

pytestmark = pytest.mark.slow

SQUARE = [(80, 60), (120, 60), (120, 100), (80, 100)]


def length(path):
    return np.nansum(np.linalg.norm(np.diff(path, axis=0), axis=1))


def jittered(paths, sigma, seed=0):
    return paths + np.random.default_rng(seed).normal(0, sigma, np.shape(paths))


@pytest.mark.parametrize("sigma", [0, 0.1, 0.5, 1])
def test_jitter_adds_nothing_to_distance(sigma):
    turn = np.arange(401) / 40
    paths = [
        np.c_[100 + 60 * np.cos(turn), 80 + 60 * np.sin(turn)],
        walk((0, 20, 20), (400, 80, 60)),
        walk((0, 20, 140), (80, 180, 140), (320, 180, 140), (400, 180, 20)),
        walk((0, 50, 50), (400, 50, 50)),
    ]
    result = known_result(jittered(paths, sigma)).calibrated(pixel_size=0.5, unit="mm", frame_interval=0.1)
    summary, truth = result.summary(), np.array([length(path) for path in paths]) / 2
    assert summary["distance"].to_numpy() == pytest.approx(truth, rel=0.02)
    assert summary["mean_speed"].to_numpy() == pytest.approx(truth / 40, rel=0.02)
    assert summary["rest_time"].to_numpy() == pytest.approx([0, 0, 24, 40.1], rel=0.05 if sigma else 1e-6)
    assert summary["straightness"][1] == pytest.approx(1, abs=0.02)
    assert summary["mean_area"][0] == pytest.approx(np.pi * 3.5**2, rel=0.05)
    assert set(summary["length_unit"] + summary["time_unit"]) == {"mms"}
    frames = result.to_dataframe()
    assert frames.query("motion == 2")["speed"].median() == pytest.approx(7.5, rel=0.02)
    assert frames.groupby("motion")["distance"].last().to_numpy() == pytest.approx(summary["distance"])
    assert result.summary(10).groupby("motion")["distance"].sum().to_numpy() == pytest.approx(
        summary["distance"]
    )
    assert result.summary(smoothing=0)["distance"][3] == pytest.approx(
        length(jittered(paths, sigma)[3]) / 2, 1e-4
    )


def test_a_random_walk_is_not_taken_for_jitter():
    paths = 500 + np.random.default_rng(0).normal(0, 3, (20, 60, 2)).cumsum(1)
    distances = known_result(paths).summary()["distance"]
    assert distances.sum() == pytest.approx(sum(map(length, paths)), rel=0.02)


@pytest.mark.parametrize("n_frames", [20, 50])
def test_no_lone_random_walk_is_taken_for_jitter(n_frames):
    paths = 500 + np.random.default_rng(0).normal(0, 3, (300, n_frames, 2)).cumsum(1)
    distances = [known_result([path]).summary()["distance"][0] for path in paths]
    assert distances == pytest.approx([length(path) for path in paths], rel=0.02)


@pytest.mark.parametrize(("step", "turning"), [(0.4, 0.8), (0.8, 0.5), (0.6, 3)])
def test_slow_cells_keep_their_distance_and_one_at_rest_has_none(step, turning):
    headings = np.random.default_rng(0).normal(0, turning, (12, 200)).cumsum(1)
    paths = 500 + step * np.stack([np.cos(headings), np.sin(headings)], 2).cumsum(1)
    resting = np.full((1, 200, 2), 100.0)
    distances = known_result(jittered(np.r_[paths, resting], 0.1), radius=10).summary()["distance"]
    assert distances.tolist() == pytest.approx([199 * step] * 12 + [0], rel=0.1)


@pytest.mark.parametrize("smoothing", [0, None])
def test_max_speed_is_the_fastest_step(smoothing):
    path = walk((0, 20, 50), (29, 78, 50), (30, 90, 50), (60, 150, 50))
    summary = known_result(jittered([path], 0.1)).summary(smoothing=smoothing)
    assert summary["max_speed"][0] == pytest.approx(12, abs=0.4)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"smoothing": 0},
        {"remove_drift": True},
        {"pixel_size": 2, "unit": "mm", "frame_interval": 0.1},
        {"unit": "m", "ground": (SQUARE, [(0, 0), (5, 0), (4, 3), (1, 3)])},
    ],
)
def test_measure_has_the_speed_of_the_tables(changes):
    result = known_result(jittered([walk((0, 60, 70), (40, 140, 90))], 0.3)).with_analysis(**changes)
    measured, table = result.measure(), result.to_dataframe()
    for name in ("speed", "relative_speed"):
        assert measured.of(2)[name] == pytest.approx(table["speed"].to_numpy())
        assert measured.units[name] == f"{table['length_unit'][0]}/{table['time_unit'][0]}"


def test_pairs_are_every_two_objects_that_share_a_frame():
    rng = np.random.default_rng(0)
    paths = np.where(rng.random((5, 9, 1)) < 0.7, rng.uniform(20, 140, (5, 9, 2)), np.nan)
    result = known_result(paths).rename(4, "Zoë")
    rows = result.to_dataframe()
    both = (
        rows.merge(rows, on="frame")
        .query("motion_x < motion_y")
        .sort_values(["motion_x", "motion_y", "frame"])
    )
    pairs = result.pairs()
    own = pairs[["motion", "other", "other_name", "frame"]].to_numpy()
    assert own.tolist() == both[["motion_x", "motion_y", "name_y", "frame"]].to_numpy().tolist()
    assert pairs["distance"].to_numpy() == pytest.approx(np.hypot(both.x_x - both.x_y, both.y_x - both.y_y))


@pytest.mark.parametrize("n_stuck", [1, 5])
def test_stuck_neighbours_take_nothing_from_a_random_walk(n_stuck):
    n_cut = 0
    for seed in range(30):
        wanderer = 500 + np.random.default_rng(seed).normal(0, 2, (100, 2)).cumsum(0)
        stuck = jittered(np.full((n_stuck, 100, 2), 100.0), 0.3, seed + 100)
        distances = known_result([wanderer, *stuck]).summary()["distance"]
        n_cut += distances[0] < 0.98 * length(wanderer)
        assert distances[1:].sum() < 0.01 * length(wanderer)
    assert n_cut == 0


def test_the_rests_between_dashes_add_nothing():
    rng = np.random.default_rng(0)
    velocities = rng.normal(0, 2, (10, 30, 2)) * (rng.random((10, 30, 1)) < 0.3)
    paths = 500 + np.repeat(velocities, 8, axis=1).cumsum(1)
    summary = known_result(noisy := jittered(paths, 0.3)).calibrated(pixel_size=2, unit="mm").summary()
    assert summary["distance"].sum() == pytest.approx(2 * sum(map(length, paths)), rel=0.02)
    assert summary["raw_distance"].to_numpy() == pytest.approx([2 * length(p) for p in noisy], rel=1e-4)


def test_the_bins_of_a_rest_hold_no_distance():
    path = walk((0, 30, 40), (45, 180, 40), (355, 180, 40), (399, 60, 120))
    bins = known_result(jittered([path, path[np.minimum(np.arange(400), 45)]], 0.3)).summary(50)
    assert bins["distance"].tolist() == pytest.approx([150, *[0] * 6, 144.2, 150, *[0] * 7], rel=0.02)


def test_a_large_cell_that_crawls_keeps_its_small_turns():
    headings = np.random.default_rng(0).normal(0, 0.8, (5, 200)).cumsum(1)
    paths = 500 + np.stack([np.cos(headings), np.sin(headings)], 2).cumsum(1)
    distances = known_result(paths, radius=25).summary()["distance"]
    assert distances.to_numpy() == pytest.approx(199, rel=0.02)


def test_an_outline_that_is_amiss_adds_nothing():
    blot = {"position": (50, 57), "box": (43, 43, 58, 72)}
    result = known_result([walk((0, 20, 50), (60, 80, 50))], changes={(2, 30): blot})
    assert result.summary()["distance"][0] == pytest.approx(60, rel=1e-3)


def test_zones_give_times_entries_and_latency():
    twice = walk((0, 40.5, 80), (100, 140.5, 80), (200, 40.5, 80))
    on_the_edge = walk((0, 100, 20), (40, 100, 60), (160, 100, 60), (200, 100, 20))
    hidden = {(2, frame): {"inferred": True} for frame in (50, 51)}
    result = known_result(jittered([twice, on_the_edge], 0.2), changes=hidden)
    result = result.calibrated(frame_interval=0.5).with_analysis(zones={"centre": SQUARE})
    visits = result.visits()
    assert visits[
        ["motion", "first_frame", "last_frame", "duration", "inferred_frames"]
    ].to_numpy().tolist() == [
        [2, 40, 79, 20, 2],
        [2, 121, 160, 20, 0],
    ]
    summary = result.summary()[["time_in_centre", "entries_centre", "latency_centre"]]
    np.testing.assert_equal(summary.to_numpy(), [[40, 2, 20], [0, 0, np.nan]])
    assert result.summary(30)["time_in_centre"].tolist()[:4] == [10, 10, 20, 0]
    assert result.to_dataframe().query("inferred")["frame"].tolist() == [50, 51]
    assert result.pairs()["distance"][0] == pytest.approx(np.hypot(59.5, 60), abs=1)


def test_whoever_dithers_on_a_line_counts_once():
    dithering = [(frame, 60, 80 + 4 * (-1) ** (frame // 5)) for frame in range(30, 70, 5)]
    paths = [
        walk((0, 40, 20), (100, 40, 140)),
        walk((0, 60, 140), *dithering, (100, 60, 20)),
        walk((0, 60, 20), *dithering, (100, 60, 20)),
        walk((0, 180, 20), (100, 180, 140)),  # past its end
        walk((0, 90, 20), (40, 90, 140), (100, 90, 20)),
        walk((0, 110, 80), (100, 110, 80)),
    ]
    result = known_result(jittered(paths, 0.1)).calibrated(frame_interval=0.1)
    crossings = result.crossings([(10, 80), (150, 80)])
    assert crossings[["motion", "direction"]].to_numpy().tolist() == [
        [6, "forward"],
        [2, "forward"],
        [3, "backward"],
        [6, "backward"],
    ]
    assert crossings["time"][[0, 1, 3]].tolist() == pytest.approx([2, 5, 7], abs=0.02)


def test_four_points_give_metres_at_the_feet():
    camera = np.array([[22, 8, 20], [0, -2, 150], [0, 0.08, 1]])

    def seen(places):
        projected = np.c_[places, np.ones(len(places))] @ camera.T
        return projected[:, :2] / projected[:, 2:]

    corners, path = np.array([(0, 0), (6, 0), (6, 12), (0, 12)]), walk((0, 1, 1), (80, 6, 13))
    result = known_result([seen(path) - (0, 7)]).calibrated(
        ground=(seen(corners), corners), frame_interval=0.125
    )
    assert np.abs(result.to_dataframe()[["x", "y"]] - path).max().max() < 0.2
    assert result.summary().loc[0, ["distance", "mean_speed"]].tolist() == pytest.approx([13, 1.3], rel=0.02)
    with pytest.raises(ValueError, match="not in the order"):
        result.calibrated(ground=(seen(corners), corners[[0, 1, 3, 2]]))
    with pytest.raises(ValueError, match="one line"):
        result.calibrated(ground=(seen(corners), [(0, 0), (1, 1), (2, 2), (0, 5)]))


def test_on_a_blank_ground_the_drift_is_the_objects_common_movement():
    drift, own = (
        walk((0, 0, 0), (20, 12, 0)),
        np.zeros((6, 21, 2)) + np.arange(1, 7)[:, None, None] * (25, 20),
    )
    own[0] = walk((0, 20, 60), (20, 20, 76))
    video = np.where(render(own + drift, radius=9) > 0, 3000, 100).astype(np.uint16)
    assert known_result(own + drift, video).summary()["distance"][:2].tolist() == pytest.approx(
        [20, 12], rel=1e-3
    )
    without = known_result(own + drift, video).summary(remove_drift=True)
    assert without["distance"].tolist() == pytest.approx([16, 0, 0, 0, 0, 0], rel=1e-3)
    assert (set(without["drift_removed_by"]), set(without["intensity_grey"])) == ({"objects"}, {3000})
    with pytest.raises(ValueError, match="background is blank"):
        known_result(own[:2] + drift, video * 0).summary(remove_drift=True)


def test_a_faint_ground_shows_the_drift_even_when_the_stage_jumps():
    drift = walk((0, 0, 0), (5, 1.5, -1), (6, 19.3, 8.4), (11, 21, 7))
    ground = gaussian_filter(np.random.default_rng(0).normal(size=(160, 200)), 2) * 200
    path = walk((0, 30, 60), (11, 120, 60)) + drift
    video = (
        1000 + np.array([shift(ground, step[::-1], mode="wrap") for step in drift]) + 30_000 * render([path])
    )
    result = known_result([path], jittered(video, 10).astype(np.uint16))
    assert np.abs(result.stabilised().transforms[:, :2, 2] - drift).max() < 0.2


@pytest.mark.parametrize(
    "paths", [np.empty((0, 5, 2)), [[[50, 50]] + [[np.nan] * 2] * 4]], ids=["none", "a blip"]
)
def test_few_objects_still_give_tables(paths):
    result = known_result(paths, np.zeros((5, 160, 200), np.uint8))
    result = result.with_analysis(zones={"a": SQUARE}, lines={"b": SQUARE[:2]})
    assert (len(result.to_dataframe()), len(result.summary()), len(result.summary(2))) == (len(paths),) * 3
    assert len(result.visits()) == len(result.crossings()) == len(result.pairs()) == 0


def test_the_set_up_is_saved_with_the_run(tmp_path):
    result = known_result([walk((0, 20, 20), (9, 29, 20))]).calibrated(650, "µm", 30)
    placement = {"matrix": [[0, -2, 5], [2, 0, 7]], "unit": "mm"}
    result = result.with_analysis(zones={"=A": np.array(SQUARE)}, placement=placement)
    result.save(tmp_path / "run.gops")
    reopened = gops.load(tmp_path / "run.gops")
    assert reopened.settings == result.settings
    assert (reopened.measure().units["speed"], reopened.measure().of(2)["speed"][3]) == (
        "um/s",
        pytest.approx(650 / 30),
    )
    assert reopened.to_dataframe(pixel_size=None).loc[0, ["x", "y", "length_unit"]].tolist() == [
        -35,
        47,
        "mm",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.calibrated(pixel_size=2), "unit of length"),
        (lambda result: result.calibrated(pixel_size=-1, unit="um"), "greater than 0"),
        (lambda result: result.calibrated(unit="um"), "unit alone"),
        (lambda result: result.crossings(), "no line"),
        (lambda result: result.crossings([(5, 5), (5, 5)]), "no length"),
        (lambda result: result.visits({"a": SQUARE[:2]}), "at least 3"),
        (lambda result: result.visits({"a": np.add(SQUARE, 500)}), "outside"),
        (lambda result: result.summary(0), "greater than 0"),
        (lambda result: replace(result, frames=None).summary(intensity="on"), "need the video"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call(known_result([walk((0, 20, 20), (4, 29, 20))], np.zeros((5, 160, 200), np.uint8)))


@pytest.mark.parametrize("step", [1.5, 2, 2.5, 3])
def test_an_outline_that_flickers_gives_a_steady_body_no_spurts(step):
    rng = np.random.default_rng(0)
    floor, coat = (gaussian_filter(rng.normal(size=(160, 200)), 1.5) * 130 + grey for grey in (160, 70))
    path = walk((0, 30, 80), (45, 30 + 45 * step, 80))
    cover = render([path], radius=16)
    coats = np.array([shift(coat, (0, x), order=1, mode="wrap") for x in path[:, 0]])
    result = gops.segment_video((floor * (1 - cover) + coats * cover).clip(0, 255).astype(np.uint8))
    assert result.measure().of(2)["speed"] == pytest.approx(step, rel=0.1)
    assert result.summary()["max_speed"].tolist() == pytest.approx([step], rel=0.1)


def test_a_worm_that_curls_as_it_swims_travels_as_far_as_its_centroid():
    rng, along = np.random.default_rng(0), np.linspace(-0.5, 0.5, 60)
    bodies = np.zeros((100, 120, 370), np.uint8)
    for frame, body in enumerate(bodies):
        heading = 3.5 * np.sin(0.35 * frame) * along
        spine = np.cumsum(1.5 * np.c_[np.cos(heading), np.sin(heading)], axis=0)
        spine += (75 + 2 * frame, 60) - spine.mean(0)
        cv2.polylines(body, [np.int32(16 * spine)], False, 130, 7, cv2.LINE_AA, 4)
    video = (rng.normal(190, 2, bodies.shape) - bodies).astype(np.uint8)
    (worm,) = gops.segment_video(video).summary().itertuples()
    assert worm.distance == pytest.approx(2 * 99, rel=0.03)
    assert worm.max_speed == pytest.approx(2, rel=0.25)


def test_jitter_round_one_place_travels_nothing():
    paths = jittered(np.full((200, 1, 60, 2), 100.0), 1)
    assert not any(known_result(path).summary()["distance"][0] for path in paths)


def test_a_spurt_of_less_than_twice_the_speed_is_the_top_speed():
    steps = np.r_[np.full(20, 3), 5, np.full(25, 3)]
    path = np.c_[20 + np.r_[0, steps.cumsum()], np.full(47, 80)]
    tops = [known_result(jittered([path], 0.1, seed)).summary()["max_speed"][0] for seed in range(6)]
    assert tops == pytest.approx([5] * 6, rel=0.1)
