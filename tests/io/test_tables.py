"""A CSV file holds what its data frame holds."""

import codecs
import csv

import numpy as np
import pandas as pd
import pytest
from arenas import known_result, walk

from napari_gops.io import tables
from napari_gops.io.exports.tables import combine_tables, write_frame
from napari_gops.io.tracks.files import read_tracks
from napari_gops.progress import Progress

NUMBERS = pd.DataFrame(
    {
        "northing": 5_411_930 + np.arange(4) / 30,
        "mixed": [1e9, 1.234567891e-7, -3e-300, np.nan],
        "time": 1.7e9 + np.arange(4) / 240,
        "single": np.array([0.1, 1234.567, 1e-9, np.inf], np.float32),
        "count": [2**53 + 1, 0, -1, 3],
    }
)


def read(path, **options):
    return pd.read_csv(path, float_precision="round_trip", **options)


def test_numbers_come_back_exactly_from_a_table_and_from_a_combined_one(tmp_path):
    write_frame(tmp_path / "a.csv", NUMBERS, Progress())
    combine_tables(tmp_path / "all.csv", {"a": tmp_path / "a.csv"})
    for name in ("a.csv", "all.csv"):
        written = read(tmp_path / name, dtype={"single": np.float32})
        pd.testing.assert_frame_equal(written[NUMBERS.columns], NUMBERS, check_exact=True)
    assert ",0.1," in (tmp_path / "a.csv").read_text()


def test_any_float32_comes_back():
    bits = np.random.default_rng(0).integers(2**32, size=50_000, dtype=np.uint32).view(np.float32)
    values = np.r_[bits[~np.isnan(bits)], np.float32(0)]
    np.testing.assert_array_equal(np.array([float(str(cell)) for cell in tables.cells(values)], "f4"), values)


@pytest.fixture
def result():
    seen = [(0, 0), (199, 0), (199, 159), (0, 159)]
    true = np.add([(0, 8), (10, 8), (10, 0), (0, 0)], (448_250, 5_411_930))
    paths = [walk((0, 20, 20), (9, 47, 31)), walk((0, 120, 90), (9, 101, 97))]
    return known_result(paths, times=86_400 + np.arange(10) / 240).calibrated(ground=(seen, true))


def test_map_coordinates_and_late_times_reach_the_files(result, tmp_path):
    result.export(tmp_path / "a.objects.csv")
    held = result.to_dataframe().select_dtypes(np.float64)
    pd.testing.assert_frame_equal(read(tmp_path / "a.objects.csv")[held.columns], held, check_exact=True)
    result.export(tmp_path / "a.tracks.csv")
    np.testing.assert_array_equal(read(tmp_path / "a.tracks.csv")["time"].unique(), result.times)
    np.testing.assert_array_equal(read_tracks(tmp_path / "a.tracks.csv").points, result.trajectories.points)


@pytest.mark.parametrize("what", ["tracks", "measurements", "summary", "objects", "pairs", "movement", "mot"])
@pytest.mark.parametrize("name", ["Zoe", "Zoë"])
def test_only_a_table_for_people_with_text_outside_ascii_has_a_mark(result, tmp_path, what, name):
    result.rename(3, name).export(path := tmp_path / "a", what)
    is_marked = name == "Zoë" and what not in ("movement", "mot")
    assert path.read_bytes().startswith(codecs.BOM_UTF8) == is_marked
    assert what == "mot" or name in path.read_text(encoding="utf-8")


def test_a_long_table_is_marked_for_its_last_row_and_stays_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK", 64)
    rows = [*([str(number)] for number in range(999)), ["Tür"]]
    tables.write_table(tmp_path / "a.csv", ["n"], rows)
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["\ufeffn"], *rows]


def test_marked_tracks_are_read_back(result, tmp_path):
    result.rename(2, "Zoë").export(tmp_path / "a.tracks.csv")
    assert len(read_tracks(tmp_path / "a.tracks.csv")) == len(result.trajectories)
