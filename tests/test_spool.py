"""What goes into a temporary file comes back as it was."""

import numpy as np
import pytest

from napari_gops import spool
from napari_gops.progress import Progress


@pytest.mark.parametrize("in_memory", [100, 10**6])
def test_columns_come_back_joined_even_after_their_memory_is_released(in_memory, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", in_memory)
    rng = np.random.default_rng(0)
    parts = [
        {"odd": rng.random(count) < 0.5, "wide": rng.random((2, count)).T, "none": np.empty((0, 3), "i4")}
        for count in (7, 0, 301, 0)
    ]
    columns = spool.Columns()
    for part in parts:
        columns.append(**part)
    whole = columns.joined(Progress())
    del columns
    for name, column in whole.items():
        spool.release(column)
        np.testing.assert_array_equal(column, np.concatenate([part[name] for part in parts]), strict=True)


def test_a_shelf_is_read_between_appends(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 100)
    shelf = spool.Shelf()
    for count in range(50):
        shelf.append("x" * count)
        assert shelf[count // 2] == "x" * (count // 2)
    assert list(map(len, shelf)) == list(range(50))
