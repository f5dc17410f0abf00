"""The folders of slow tests, and fixtures for the tests that use a real viewer."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("truth")

# Nearly every test in these opens a window or segments a batch. test_routes.py stands in for them.
SLOW_FOLDERS = [Path(__file__).parent / name for name in ("cli", "plugin")]


def pytest_itemcollected(item):
    if any(item.path.is_relative_to(folder) for folder in SLOW_FOLDERS):
        item.add_marker(pytest.mark.slow)


@pytest.fixture
def viewer(make_napari_viewer):
    return make_napari_viewer()


@pytest.fixture
def finish(qtbot):
    """Wait until a widget's run controls are free again."""
    return lambda controls: qtbot.waitUntil(lambda: not controls.busy, timeout=180_000)
