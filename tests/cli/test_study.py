"""A folder of open fields with two groups, one box that lies aside and one that cannot be matched."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from rigs import BOX, CENTRE, film_open_fields, placed, pose

import napari_gops as gops
from napari_gops.io.saved.settings_file import write_settings
from napari_gops.runs.batch.applying import prepare
from napari_gops.runs.batch.folders import run_tasks
from napari_gops.runs.registering import UNMATCHED

TABLE = "file,group,start,length\na,wt,,\nB.MP4,-/-,,\nc.mp4,wt,,\n"
AGAIN = "segment mice --settings s.json --trials t.csv -e run,summary,bins -o out"
CROSSING = pytest.approx(1.35, abs=0.1)  # seconds


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    (root / "mice").mkdir()
    film_open_fields(root / "mice")
    (root / "t.csv").write_text(TABLE)
    analysis = {"zones": {"centre": CENTRE.tolist()}, "time_bin": 1.2}
    settings = gops.MotionSettings(arenas={"A1": BOX.tolist()}, find_by="background", analysis=analysis)
    write_settings(root / "s.json", gops.with_scene(settings, root / "mice/a.mp4"))
    with pytest.warns(UserWarning, match="Warning for c.mp4"):
        gops.run_study(root / "mice", root / "s.json", trials=root / "t.csv", output=root / "out")
    return root


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))
    return gops.load_study("out")


def column(study, name):
    return study.summary().set_index("file")[name].fillna("").to_dict()


def test_the_box_that_lies_aside_is_measured_rightly_and_the_other_rig_is_flagged(study):
    assert column(study, "time_in_centre") == {"a.mp4": CROSSING, "b.mp4": CROSSING, "c.mp4": 0}
    assert column(study, "warning") == {"a.mp4": "", "b.mp4": "", "c.mp4": UNMATCHED}
    assert column(study, "group") == {"a.mp4": "wt", "b.mp4": "-/-", "c.mp4": "wt"}
    assert set(study.table("visits")["group"]) == set(study.bins()["group"]) == {"wt", "-/-"}
    assert [entry.title for entry in study.entries()] == ["c.mp4", "a.mp4", "b.mp4"]
    run = gops.load("out/b.gops")
    assert any("moved 12.0 pixels right and 50.0 pixels down" in note for note in run.notes)
    assert run.settings.reference == gops.with_scene(run.settings, "mice/b.mp4").reference
    assert list(run.summary()["group"]) == ["-/-"]


def test_an_edit_to_the_table_measures_only_its_file_and_misfits_are_named_first(study, command, segmented):
    Path("t.csv").write_text(TABLE.replace("-/-,,", "ko,0:01.5,9").replace("c.mp4", "d.mp4"))
    text = command(AGAIN)
    before = text.partition("[1/3]")[0]
    assert "match no file: d.mp4" in before and "no row in the trials: c.mp4" in before
    assert "b.mp4: The trial runs from 1.5 to 10.5 s" in before
    assert "a.mp4: skipped" in text and not segmented
    assert column(study, "group") == {"a.mp4": "wt", "b.mp4": "ko", "c.mp4": ""}
    assert column(study, "duration")["b.mp4"] == pytest.approx(1.5)
    assert "less of it is measured" in column(study, "warning")["b.mp4"]
    assert [trial.file for trial in study.trials()] == ["a", "B.MP4", "d.mp4"]


def test_only_what_a_person_changed_is_a_mended_runs_own(study, command, segmented):
    gops.load("out/b.gops").rename(2, "Bea").save("out/b.gops")
    zone = (CENTRE - (0, 70)).tolist()
    gops.load("out/c.gops").with_analysis(zones={"centre": zone}, repeated=["centre"]).save("out/c.gops")
    Path("t.csv").write_text(TABLE.replace("-/-", "ko"))
    text = command(AGAIN)
    assert text.count("keeps its own") == 1 and "zone “centre”, repeated zones" in text and not segmented
    assert list(column(study, "time_in_centre").values()) == [CROSSING] * 3
    assert not any(column(study, "warning").values())
    assert (column(study, "name")["b.mp4"], column(study, "group")["b.mp4"]) == ("Bea", "ko")


def test_a_new_zone_for_all_from_a_moved_clip_segments_nothing_again(study, segmented):
    run = gops.load("out/b.gops")
    left = placed(CENTRE - (40, 0), pose((12, 50))).tolist()
    run = run.with_analysis(zones={**run.settings.analysis.zones, "left": left})
    tasks, *_ = prepare(run, Path("mice").absolute(), study.folder, gops.Progress(), for_all=True)
    run_tasks(tasks, study.folder, [], [], gops.Progress())
    assert list(column(study, "time_in_left").values()) == [CROSSING, CROSSING, 0] and not segmented
    assert list(column(study, "group").values()) == ["wt", "-/-", "wt"]


def test_the_command_finds_the_arena_of_one_file_and_groups_by_it(study, command):
    Path("wells.csv").write_text("Well;Dose\nA01;0,5\nB01;1")
    flags = "--arenas --per-arena 1 --arena-size 50 --unit cm --trials wells.csv --plot distance"
    assert "match no arena: B01" in command(f"segment mice/b.mp4 {flags} -o one")
    (row,) = gops.load_study("one").summary().itertuples()
    assert (row.arena, row.Dose, row.distance) == ("A1", "0.5", pytest.approx(174 / 221 * 50, rel=0.03))


def test_the_command_writes_the_plots(study, command):
    command(AGAIN + " --plot time_in_centre --plot-format svg")
    assert "-/-" in Path("out/all-files.time_in_centre.plot.svg").read_text()
    assert Path("out/all-files.time_in_centre.bins.plot.svg").is_file()
    assert "Choose from: distance" in command(AGAIN + " --plot distnace", code=1)


def test_saved_runs_take_their_recordings_rows(study, command):
    Path("t.csv").write_text("file,dose\nb.mp4,007\na.gops,1")
    command("segment out/a.gops out/b.gops --trials t.csv -o other")
    assert column(gops.load_study("other"), "dose") == {"a.gops": "1", "b.gops": "007"}


def test_label_files_and_a_file_without_objects_get_their_columns(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = np.zeros((6, 40, 40), np.uint8)
    tifffile.imwrite("empty_masks.tif", labels, photometric="minisblack")
    labels[:, 10:20, 10:20] = 1
    tifffile.imwrite("cell_masks.tif", labels, photometric="minisblack")
    Path("t.csv").write_text("file,group\ncell,drug\nempty,=control")
    command("segment --labels cell_masks.tif empty_masks.tif --trials t.csv --measures migration -o out")
    assert column(gops.load_study("out"), "group") == {
        "cell_masks.tif": "drug",
        "empty_masks.tif": "=control",
    }
