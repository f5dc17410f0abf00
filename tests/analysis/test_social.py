"""Neighbours, contact, polarisation and spread, against scenes with known truth."""

import numpy as np
import pytest
from arenas import in_arenas, known_result, walk
from scipy.spatial.distance import cdist

import napari_gops as gops

SOCIAL = {"measures": ["social"]}


def test_the_nearest_neighbour_is_that_of_all_pairs():
    paths = np.random.default_rng(0).uniform(10, 150, (12, 5, 2))
    paths[1:, 3] = np.nan
    table = known_result(paths).calibrated(2, "mm").to_dataframe(**SOCIAL)
    for frame in 0, 1, 2, 4:
        rows = table[table["frame"] == frame]
        distances = cdist(rows[["x", "y"]], rows[["x", "y"]]) + np.diag(np.full(12, np.inf))
        assert rows["nearest_neighbour_distance"].to_numpy() == pytest.approx(distances.min(1))
        assert rows["nearest_neighbour"].tolist() == (distances.argmin(1) + 2).tolist()
    assert table.query("frame == 3")[["nearest_neighbour", "polarisation", "spread"]].isna().all(axis=None)


def test_animals_on_two_sides_of_a_wall_neither_meet_nor_pair():
    paths = [walk((0, x, 50), (5, x, 50)) for x in (20, 93, 107, 160)]
    result = in_arenas(known_result(paths), gops.arena_grid((0, 0, 200, 100), 1, 2))
    assert result.summary(**SOCIAL)["mean_nearest_neighbour_distance"].tolist() == [73, 73, 53, 53]
    assert result.contacts().empty
    assert result.pairs().groupby(["arena", "motion", "other"]).size().to_dict() == {
        ("A1", 2, 3): 6,
        ("A2", 4, 5): 6,
    }
    assert result.collective().groupby("arena")["spread"].mean().to_dict() == {"A1": 36.5, "A2": 26.5}


def test_a_school_is_polarised_and_a_mill_is_not():
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)[:, None] + np.arange(30) / 20
    mill = known_result(100 + 60 * np.stack([np.cos(angles), np.sin(angles)], axis=2)).collective()
    assert mill["polarisation"][:-1].max() < 0.02
    assert mill["spread"].to_numpy() == pytest.approx(60, abs=0.01)
    square = [
        walk((0, 20, 20), (30, 110, 20)),
        walk((0, 20, 40), (30, 110, 40)),
        walk((0, 150, 20), (30, 150, 110)),
    ]
    school = known_result(square).collective()
    assert school["polarisation"][:-1].to_numpy() == pytest.approx(np.sqrt(5) / 3, abs=0.02)
    assert set(school["n_objects"]) == {3}


def bars(gaps):
    """Two long bars side by side, whose centres are always near, and a third that is never touched."""
    labels = np.zeros((len(gaps), 60, 120), np.uint8)
    for frame, gap in enumerate(gaps):
        labels[frame, 10:16, 10:70] = 1
        labels[frame, 16 + gap : 22 + gap, 10:70] = 2
        labels[frame, 45:51, 50:110] = 3
    return gops.track_labels(labels).calibrated(0.5, "mm", 0.1)


def test_contact_goes_by_the_gap_between_outlines():
    result = bars([6, 4, 1, 0, 0, 1, 4, 6, 4, 1, 0, 4])
    (pair,) = result.contacts().itertuples()
    assert (pair.motion, pair.other, pair.contact_bouts) == (2, 3, 2)
    assert (pair.contact_time, pair.contact_latency) == pytest.approx((0.6, 0.2))
    assert result.summary(**SOCIAL)["contact_time"].tolist() == pytest.approx([0.6, 0.6, 0])
    assert result.contacts(contact_distance=0)["contact_time"].item() == pytest.approx(0.3)
    assert result.contacts(contact_distance=2)["contact_time"].item() == pytest.approx(1.0)


def test_objects_whose_boxes_overlap_need_not_touch():
    y, x = np.mgrid[:70, :90]
    within = (y > 5) & (y < 65)
    frame = (within & (abs(x - y) < 3)) + 2 * (within & (abs(x - y - 22) < 3))
    assert gops.track_labels(np.stack([frame] * 3).astype(np.uint8)).contacts().empty


def test_cells_in_different_planes_do_not_touch():
    labels = np.zeros((3, 20, 30, 30), np.uint8)
    labels[:, 1:5, 5:15, 5:15], labels[:, 5:9, 5:15, 5:15], labels[:, 15:19, 5:15, 5:15] = 1, 2, 3
    assert len(gops.track_labels(labels).contacts()) == 1
