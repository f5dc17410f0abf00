"""No command destroys a file that a person made or changed."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from batches import strip, write_set_up
from PIL import Image

import napari_gops as gops
from napari_gops.runs.exports import EXPORTS
from napari_gops.shapes.synthetic import render_outlines

pytestmark = pytest.mark.usefixtures("videos")


def contents(path):
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file.relative_to(path): file.read_bytes() for file in files if file.is_file()}


def edit(path):
    """In a folder, the last file. A picture is painted, and saved as another program would."""
    file = max(filter(Path.is_file, path.iterdir())) if path.is_dir() else path
    if file.suffix == ".png":
        Image.fromarray(255 - np.array(Image.open(file))).save(file)
    else:
        file.write_bytes(file.read_bytes() + b"my remark")


def test_every_result_of_one_clip_is_replaced_if_untouched_and_kept_if_not(command):
    write_set_up(zones={"start": strip(5)}, lines={"gate": [(40, 0), (40, 159)]})
    kinds = [what for what in EXPORTS if what != "run"]
    everything = f"segment videos/a.mp4 --last-frame 12 --settings s.json -o out -e {','.join(kinds)}"
    command(everything)
    assert "kept" not in command(f"{everything} --frame-interval 2")
    edited = {}
    for ending in (EXPORTS[what].ending for what in kinds):
        edit(Path(f"out/a{ending}"))
        edited[ending] = contents(Path(f"out/a{ending}"))
    text = command(everything)
    for ending, mine in edited.items():
        assert f"kept as a.kept1{ending}" in text
        assert contents(Path(f"out/a.kept1{ending}")) == mine
        assert contents(Path(f"out/a{ending}")).keys() == mine.keys()


def test_a_file_without_a_record_is_kept_only_if_it_differs(command):
    command("segment videos/a.mp4 -e summary,ctc")
    shutil.rmtree(".napari-gops")
    assert "kept" not in command("segment videos/a.mp4 -e summary,ctc")
    shutil.rmtree(".napari-gops")
    assert "kept as a.kept1.summary.csv" in command("segment videos/a.mp4 -e summary --frame-interval 2")
    assert [path.name for path in Path().glob("*kept*")] == ["a.kept1.summary.csv"]


@pytest.mark.parametrize("name", ["shapes", "faces"])
def test_a_table_of_clusters_and_a_strangers_file_are_kept(command, name):
    tifffile.imwrite("leaves.tif", render_outlines((5, 5))[0])
    clustering = f"{name} leaves.tif --save a.gopsc --clusters"
    command(f"{clustering} 1")
    assert "kept" not in command(f"{clustering} 2")
    edit(Path("leaves.clusters.csv"))
    gops.load_clusters("a.gopsc").rename(1, "Quercus").save("a.gopsc")
    text = command(f"{clustering} 2")
    assert "kept as leaves.kept1.clusters.csv" in text and "kept as a.kept1.gopsc" in text
    assert Path("leaves.kept1.clusters.csv").read_text().endswith("my remark")
    Path("weights.csv").write_text("mouse,grams\n1,22\n")
    command(f"{name} a.gopsc -o weights.csv")
    assert Path("weights.kept1.csv").read_text() == "mouse,grams\n1,22\n"


@pytest.mark.parametrize("what", ["summary", "ctc"])
def test_a_persons_file_stays_in_its_place_if_the_write_fails(command, monkeypatch, what):
    command(f"segment videos/a.mp4 -e {what},run")
    edit(path := Path(f"a{EXPORTS[what].ending}"))
    mine = contents(path)

    def fail(*_):
        raise OSError("The disk is full")

    monkeypatch.setattr(os, "replace", fail)
    command(f"segment a.gops -e {what}", code=1)
    assert contents(path) == mine and not list(Path().glob("*kept*"))


def test_a_script_replaces_the_path_that_it_is_given():
    Path("a.summary.csv").write_text("mine")
    gops.segment_video("videos/a.mp4").export("a.summary.csv")
    assert sorted(path.name for path in Path().iterdir()) == ["a.summary.csv", "c.mp4", "videos"]
    assert Path("a.summary.csv").read_text().startswith("motion")
