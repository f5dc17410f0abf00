"""A combined table has the latest rows of every file that a batch has measured into its folder, once."""

import codecs
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from batches import by_file, strip, write_set_up

pytestmark = pytest.mark.usefixtures("videos")
TABLE = Path("out/all-files.summary.csv")


@pytest.fixture
def measure(command):
    """With a zone that each disc is in for so many frames."""

    def measure(inputs, n_frames, code=0):
        write_set_up(zones={"z": strip(n_frames)})
        return command(f"segment {inputs} --settings s.json -e summary -o out", code)

    return measure


def test_later_batches_and_single_clips_add_to_it_and_bring_it_up_to_date(measure):
    measure("videos", 5)
    assert "rows of a.mp4 are from an earlier batch" in measure("c.mp4 videos/b.mp4", 7)
    assert by_file("time_in_z") == {"a.mp4": 5, "b.mp4": 7, "c.mp4": 14}
    measure("videos/a.mp4", 9)
    assert by_file("time_in_z") == {"a.mp4": 9, "b.mp4": 7, "c.mp4": 14}
    assert not list(Path("out").glob("*kept*"))
    TABLE.unlink()
    measure("videos", 5)
    assert by_file("time_in_z") == {"a.mp4": 5, "b.mp4": 5}


def test_a_result_under_a_name_of_its_own_stays_out_of_it(measure, command):
    measure("videos", 5)
    command("segment videos/a.mp4 -e summary -o out/trial.csv")
    assert by_file("time_in_z") == {"a.mp4": 5, "b.mp4": 5}


def test_a_file_that_fails_keeps_its_rows_and_is_named(measure):
    measure("videos", 5)
    Path("videos/b.mp4").write_text("damaged")
    assert "rows of b.mp4 are from an earlier batch" in measure("videos", 7, code=1)
    assert by_file("time_in_z") == {"a.mp4": 7, "b.mp4": 5}


@pytest.mark.parametrize("has_ledger", [True, False])
def test_namesakes_from_other_folders_are_told_apart(measure, has_ledger):
    Path("day2").mkdir()
    shutil.copy("c.mp4", "day2/a.mp4")
    measure("videos -e run", 5)
    if not has_ledger:
        shutil.rmtree("out/.napari-gops")
    measure("day2", 7)
    first, second = (str(Path(folder, "a.mp4").resolve()) for folder in ("videos", "day2"))
    assert by_file("time_in_z") == {first: 5, second: 14, "b.mp4": 5}
    measure("videos day2", 9)
    assert by_file("time_in_z") == {first: 9, second: 18, "b.mp4": 9}


def test_clips_that_were_moved_renamed_or_copied_with_their_results_count_once(
    measure, monkeypatch, tmp_path
):
    measure("videos", 5)
    Path("videos").rename("archive")
    Path("archive/b.mp4").rename("archive/mouse.mp4")
    measure("archive", 7)
    assert by_file("time_in_z") == {"a.mp4": 7, "mouse.mp4": 7}
    for folder in ("archive", "out"):
        shutil.copytree(folder, f"copy/{folder}")
    monkeypatch.chdir(tmp_path / "copy")
    measure("archive", 9)
    assert by_file("time_in_z") == {"a.mp4": 9, "mouse.mp4": 9}


def test_an_edited_table_is_kept_and_its_edits_reach_no_other(measure):
    measure("videos", 5)
    pd.read_csv(TABLE).assign(genotype="wt", time_in_z=0).to_csv(TABLE, sep=";")
    Path("out/a.summary.csv").write_text("my remark")
    mine = TABLE.read_bytes()
    assert "kept as all-files.kept1.summary.csv" in measure("c.mp4 videos/b.mp4", 7)
    assert Path("out/all-files.kept1.summary.csv").read_bytes() == mine
    assert by_file("time_in_z") == {"a.mp4": 5, "b.mp4": 7, "c.mp4": 14}


def test_a_table_without_its_ledger_keeps_its_rows_and_its_text(measure):
    Path("videos/a.mp4").rename("videos/=Zoë.mp4")
    measure("videos", 5)
    shutil.rmtree("out/.napari-gops")
    assert "all-files.kept" not in measure("c.mp4 videos/b.mp4", 7)
    assert by_file("time_in_z") == {"'=Zoë.mp4": 5, "b.mp4": 7, "c.mp4": 14}
    assert TABLE.read_bytes().startswith(codecs.BOM_UTF8) and TABLE.read_bytes().count(codecs.BOM_UTF8) == 1


def test_a_table_that_is_open_in_excel_stops_no_other_and_loses_no_rows(measure, monkeypatch):
    measure("videos -e bins", 5)
    replace = os.replace

    def locked(source, target):
        if Path(target).name == TABLE.name:
            raise PermissionError(13, "Access is denied", str(source))
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", locked)
        assert "Excel" in measure("c.mp4 videos/b.mp4 -e bins", 7, code=1)
    assert by_file("time_in_z", "out/all-files.bins.csv") == {"a.mp4": 5, "b.mp4": 7, "c.mp4": 14}
    measure("videos/a.mp4", 5)
    assert by_file("time_in_z") == {"a.mp4": 5, "b.mp4": 7, "c.mp4": 14}
