"""Windows will not replace, rename or remove a file that another program has open."""

import os
from pathlib import Path

import numpy as np
import pytest
from arenas import known_result

from napari_gops.io.errors import explain
from napari_gops.io.exports.clusters import copy_files
from napari_gops.io.tables import write_table
from napari_gops.progress import Progress

ADVICE = "such as Excel, close it"


def refusal(path):
    return PermissionError(13, "The process cannot access the file", str(path))


@pytest.fixture
def refuse(monkeypatch):
    """Fail each move or removal for whose paths `is_refused` holds."""

    def refuse(is_refused):
        def guarded(real):
            def call(*paths, **options):
                if is_refused([Path(path) for path in paths]):
                    raise refusal(paths[0])
                return real(*paths, **options)

            return call

        for name in ("replace", "rename", "unlink"):
            monkeypatch.setattr(os, name, guarded(getattr(os, name)))

    return refuse


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def still_disc(x, n_frames):
    return known_result(np.full((1, n_frames, 2), x), np.zeros((n_frames, 160, 200), np.uint8))


def test_a_table_that_is_open_gets_the_advice_and_stays(tmp_path, refuse):
    (path := tmp_path / "a.csv").write_text("old")
    refuse(lambda paths: path in paths)
    with pytest.raises(OSError, match=rf"a\.csv.*{ADVICE}"):
        write_table(path, ["a"], [])
    assert contents(tmp_path) == {path: b"old"}
    assert ADVICE in explain(refusal(path))


@pytest.mark.parametrize(
    ("what", "name"),
    [
        ("ctc", "res_track.txt"),
        ("ctc", "mask004.tif"),
        ("mask-pngs", "000001.png"),
        ("mask-pngs", "000004.png"),
        ("colmap", "images/000002.png"),
    ],
)
def test_a_folder_with_an_open_file_stays_as_it_was(tmp_path, refuse, what, name):
    still_disc(50, 5).export(tmp_path, what)
    before = contents(tmp_path)
    refuse(lambda paths: tmp_path / name in paths)
    with pytest.raises(OSError, match=rf"{Path(name).name}.*{ADVICE}"):
        still_disc(90, 3).export(tmp_path, what)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", range(10))
def test_a_folder_stays_as_it_was_whichever_move_fails(tmp_path, refuse, failing):
    still_disc(50, 2).export(tmp_path, "colmap")
    before = contents(tmp_path)
    moves = iter(range(99))
    refuse(lambda paths: len(paths) == 2 and next(moves) == failing)
    with pytest.raises(OSError, match=ADVICE):
        still_disc(90, 3).export(tmp_path, "colmap")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", ["one", "two"])
def test_copies_arrive_all_or_not_at_all(tmp_path, refuse, failing):
    (original := tmp_path / "a.png").write_text("picture")
    refuse(lambda paths: tmp_path / "sorted" / failing in paths)
    with pytest.raises(OSError, match=ADVICE):
        copy_files(tmp_path / "sorted", {"one/a.png": original, "two/a.png": original}, Progress())
    assert not contents(tmp_path / "sorted")
