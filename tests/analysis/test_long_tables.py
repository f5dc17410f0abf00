"""What lets a long run be measured changes no number."""

import numpy as np
import pandas as pd
import pytest
from arenas import known_result, walk
from pandas.testing import assert_frame_equal

from napari_gops import arrays
from napari_gops.analysis.posture import heading
from napari_gops.analysis.smoothing import BRIDGING, smooth
from napari_gops.io.exports import tables

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def result():
    paths = np.array([walk((0, 20, row), (40, 150, row + 5), (90, 30, row)) for row in (20, 60, 100, 140)])
    paths += np.random.default_rng(0).normal(0, 0.4, paths.shape)
    paths[1, 30:36] = np.nan
    return known_result(paths).with_analysis(zones={"left": [(0, 0), (80, 0), (80, 160), (0, 160)]})


def test_the_smoother_gives_the_least_squares():
    rng = np.random.default_rng(0)
    path = rng.normal(size=(40, 3)).cumsum(0)
    linked = np.arange(40) != 25
    trusted = np.arange(40) % 7 != 3
    bends = np.diff(np.eye(40), 2, axis=0)[linked[:-2] & linked[1:-1]]
    weights = np.diag(np.where(trusted, 1, BRIDGING**2))
    wanted = np.linalg.solve(weights + (5**4 / 64 + BRIDGING) * bends.T @ bends, weights @ path)
    np.testing.assert_allclose(smooth(path, linked, trusted, 5), wanted, atol=1e-9)


def test_an_object_at_a_time_gives_the_same_tables(result, monkeypatch):
    wanted = result.summary(), result.to_dataframe()
    for module in arrays, heading:
        monkeypatch.setattr(module, "BATCH_ROWS", 50)
    assert_frame_equal(result.summary(), wanted[0])
    assert_frame_equal(result.to_dataframe(), wanted[1])


def test_a_table_that_is_written_in_parts_is_whole(result, monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "CHUNK", 700)
    result.export(tmp_path / "objects.csv")
    wanted = result.to_dataframe()
    assert_frame_equal(pd.read_csv(tmp_path / "objects.csv").astype(wanted.dtypes), wanted)


def test_only_results_with_the_same_objects_share_them(result):
    found = result.foreground
    assert result.rename(2, "Ada").calibrated(2, "mm").foreground is found
    assert set(result.remove(2).foreground.motion) == {3, 4, 5}
