"""The README's first job, from the wheel. `scripts/test_wheel` installs that and runs this."""

import re
import shlex
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import napari
import numpy as np
import pandas as pd
import pytest
from npe2 import PluginManifest
from npe2.manifest.utils import import_python_name
from sklearn.metrics import adjusted_rand_score as agreement
from truth import assert_segments, true_masks

import napari_gops as gops
from napari_gops.cli import main
from napari_gops.plugin.samples import sample_path

CHECKOUT = Path(__file__).resolve().parents[2]
ENVIRONMENT = Path(sys.prefix).resolve()
SAMPLES = sample_path("arena").parent


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """It has the two paths that the README uses in a clone, and both lead to what the wheel installed."""
    (tmp_path / ".venv").symlink_to(ENVIRONMENT)
    (tmp_path / "sample_videos").symlink_to(SAMPLES)
    monkeypatch.chdir(tmp_path)


def first_block(language):
    readme = (CHECKOUT / "README.md").read_text(encoding="utf-8")
    return re.search(rf"^```{language}\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)[1]


def sample_in(text):
    return re.search(r"sample_videos/(\w+)\.mp4", text)[1]


def test_the_package_the_manifest_and_the_samples_come_from_the_wheel():
    assert not ENVIRONMENT.is_relative_to(CHECKOUT)
    installed = {file.locate().resolve() for file in distribution("napari-gops").files}
    package = Path(gops.__file__).parent
    source = CHECKOUT / "src/napari_gops"
    code = [file for pattern in ("*.py", "*.pyi", "py.typed") for file in source.rglob(pattern)]
    wanted = [
        *(package / file.relative_to(source) for file in code),
        *(SAMPLES / file.name for file in (CHECKOUT / "sample_videos").iterdir()),
        SAMPLES.parent / "napari.yaml",
    ]
    assert [file for file in wanted if file.resolve() not in installed] == []
    assert all(file.is_relative_to(ENVIRONMENT) for file in installed)


def test_napari_finds_the_manifest_and_every_command_in_it():
    commands = PluginManifest.from_distribution("napari-gops").contributions.commands
    assert commands == PluginManifest.from_file(CHECKOUT / "napari.yaml").contributions.commands
    assert all(callable(import_python_name(command.python_name)) for command in commands)


def test_the_first_command_labels_the_tracks_of_its_sample():
    command = re.search(r"\.venv/bin/napari-gops segment [^#&\n]+", first_block("sh"))[0]
    subprocess.run(shlex.split(command), check=True)

    sample = sample_in(command)
    truth = true_masks(sample)
    rows = pd.read_csv(f"{sample}.tracks.csv").query("motion > 0")
    frame, y, x = np.rint(rows[["frame", "y", "x"]].to_numpy()).astype(int).T
    assert set(frame) == set(range(len(truth)))
    assert set(rows["motion"]) == set(range(1, truth.max() + 1))
    assert agreement(truth[frame, y, x], rows["motion"]) > 0.85


def test_the_first_script_saves_a_run_with_the_true_objects():
    script = first_block("python")
    subprocess.run([sys.executable, "-c", script], check=True)

    (saved,) = Path().glob("*.gops")
    assert_segments(gops.load(saved), true_masks(sample_in(script)))


def test_the_bare_command_opens_the_dock_on_a_sample(make_napari_viewer, monkeypatch, tmp_path):
    viewer = make_napari_viewer()
    monkeypatch.setattr(napari, "Viewer", lambda: viewer)
    monkeypatch.setattr(napari, "run", lambda: None)
    monkeypatch.setattr("napari_gops.plugin.recovery.FOLDER", tmp_path / "recovery")  # not the user's own
    monkeypatch.setattr("napari_gops.plugin.motion.widget.warm_up", lambda: None)  # it would outlast the test
    assert main([]) == 0

    (layer,) = viewer.layers
    (dock,) = viewer.window.dock_widgets.values()
    assert layer.data.shape[:3] == true_masks(layer.name).shape
    assert dock.run.button.enabled
