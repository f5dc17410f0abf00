"""Kernels outlast any damage to numba's cache, and mend it."""

import importlib.util
import os
import sys

import numba
import pytest

SOURCE = """
from napari_gops.compiled import compiled

@compiled
def inner(x):
    return 3 * x

@compiled
def outer(x):
    return inner(x) + 1
"""
DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "garbage": lambda data: data[::-1],
    "a hole": lambda data: data[: len(data) // 4] + bytes(len(data) // 4) + data[len(data) // 4 * 2 :],
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def run(tmp_path, cache, monkeypatch):
    """Load the kernels as a new process would, check their answers, and count what had to be compiled."""
    (tmp_path / "kernels.py").write_text(SOURCE)

    def run():
        spec = importlib.util.spec_from_file_location("kernels", tmp_path / "kernels.py")
        kernels = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "kernels", kernels)
        spec.loader.exec_module(kernels)
        assert (kernels.outer(2), kernels.outer(0.5), kernels.inner(2)) == (7, 2.5, 6)
        return sum(len(kernel._dispatcher.stats.cache_misses) for kernel in (kernels.inner, kernels.outer))

    return run


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("files", ["*.nbi", "*.nbc", "*inner*.nb?"])
def test_a_damaged_cache_is_mended(run, cache, files, damage):
    run()
    for file in cache.rglob(files):
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert run() > 0
    assert run() == 0


def test_one_signatures_code_is_not_run_for_another(run, cache):
    run()
    first, second = cache.rglob("*outer*.nbc")
    second.write_bytes(first.read_bytes())
    assert run() > 0


def test_a_cache_that_is_damaged_and_cannot_be_written_is_done_without(run, cache, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    run()
    for file in cache.rglob("*.nbi"):
        file.write_bytes(b"")
    monkeypatch.setattr(os, "replace", full)
    assert run() == run() == 4
