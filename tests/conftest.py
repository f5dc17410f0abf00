"""Fixtures for the tests that use a real viewer."""

import pytest


@pytest.fixture
def viewer(make_napari_viewer):
    return make_napari_viewer()


@pytest.fixture
def finish(qtbot):
    """Wait until a widget's run controls are free again."""
    return lambda controls: qtbot.waitUntil(lambda: not controls.busy, timeout=180_000)
