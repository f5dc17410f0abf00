import runpy
import sys
from pathlib import Path

import napari
import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_shows_layers_or_writes_a_file(example, make_napari_viewer, monkeypatch, tmp_path):
    layers = []
    monkeypatch.setattr(napari, "Viewer", make_napari_viewer)
    monkeypatch.setattr(napari, "run", lambda: layers.extend(napari.current_viewer().layers))
    monkeypatch.setattr(sys, "argv", [str(example)])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    assert layers or any(tmp_path.iterdir())
