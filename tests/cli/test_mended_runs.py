"""A run that a person mended keeps what they changed, and follows the batch in all else."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches import by_file, strip, write_set_up
from clips import sliding_square, write_video

import napari_gops as gops

pytestmark = pytest.mark.usefixtures("videos")
BATCH = "segment videos --settings s.json -e run,summary -o out"
GATE = [(100, 0), (100, 159)]
RUN = Path("out/b.gops")


def mend(**changes):
    gops.load(RUN).with_analysis(**changes).save(RUN)


@pytest.mark.parametrize(
    "rerun",
    [
        BATCH,
        f"{BATCH} --redo",
        f"{BATCH} --jobs 2",
        "segment videos --settings s.json -e summary -o out",
        "segment videos/b.mp4 --settings s.json -e summary -o out",
        "segment videos/b.mp4 -e summary -o out",
        "segment out/b.gops -e summary -o out",
        "segment out/b.gops --settings s.json -e summary -o out",
    ],
)
def test_a_moved_zone_and_a_scale_hold_on_every_rerun(command, rerun):
    write_set_up(zones={"start": strip(5)}, pixel_size=1, unit="cm")
    command(BATCH)
    mend(zones={"start": strip(12)}, pixel_size=0.1)
    saved = RUN.read_bytes()
    for _ in range(2):
        command(rerun)
        assert by_file("time_in_start") == {"a.mp4": 5, "b.mp4": 12}
        assert by_file("distance") == pytest.approx({"a.mp4": 160, "b.mp4": 16}, abs=1)
    assert round(pd.read_csv("out/b.summary.csv")["time_in_start"].sum()) == 12
    assert RUN.read_bytes() == saved


def test_a_mended_run_follows_its_clip_to_a_new_name(command):
    write_set_up(zones={"start": strip(5)})
    command(BATCH)
    mend(zones={"start": strip(12)})
    Path("videos/b.mp4").rename("videos/mouse7.mp4")
    for _ in range(2):
        command(BATCH)
        assert by_file("time_in_start") == {"a.mp4": 5, "mouse7.mp4": 12}


def test_a_new_zone_overrides_that_of_a_mended_run_which_is_named_as_the_input(command):
    write_set_up(zones={"start": strip(5)})
    command(BATCH)
    mend(zones={"start": strip(12)})
    write_set_up(zones={"start": strip(8)})
    command("segment out/b.gops --settings s.json -e summary -o out")
    assert by_file("time_in_start") == {"a.mp4": 5, "b.mp4": 8}


def test_what_was_not_touched_follows_the_batch(command):
    given = {name: strip(5) for name in ("moved", "left", "deleted", "dropped")}
    write_set_up(zones=given, pixel_size=1, unit="cm")
    command(BATCH)
    rounded = np.add(strip(5), 1e-4).tolist()
    mend(zones={"moved": strip(12), "left": rounded, "dropped": strip(5), "added": strip(3)})
    asked = {name: strip(8) for name in ("moved", "left", "deleted", "new")}
    write_set_up(zones=asked, pixel_size=0.5, unit="cm")
    assert "keeps its own zone “moved”, zone “added”, zone “deleted” (deleted)." in command(BATCH)
    times = {name: list(by_file(f"time_in_{name}").values()) for name in (*asked, "added")}
    assert times == {
        "moved": [8, 12],
        "left": [8, 8],
        "deleted": [8, None],
        "new": [8, 8],
        "added": [None, 3],
    }
    assert "time_in_dropped" not in pd.read_csv("out/all-files.summary.csv")
    assert by_file("distance") == pytest.approx({"a.mp4": 80, "b.mp4": 80}, abs=1)


@pytest.mark.parametrize(
    "scale",
    [
        {"ground": ([(0, 0), (100, 0), (100, 100), (0, 100)], [(0, 0), (2, 0), (2, 2), (0, 2)]), "unit": "m"},
        {"placement": {"matrix": [(0.02, 0, 0), (0, 0.02, 0)], "unit": "m"}},
    ],
)
def test_a_scale_of_any_kind_comes_before_the_batchs_pixel_size(command, scale):
    write_set_up()
    command(BATCH)
    mend(**scale, frame_interval=0.1)
    command(f"{BATCH} --pixel-size 1 --unit cm")
    table = pd.read_csv("out/all-files.summary.csv")
    assert table["length_unit"].tolist() == ["cm", "m"]
    assert table["mean_speed"].tolist() == pytest.approx([4, 0.8], rel=0.02)


def test_a_flag_overrides_a_run_that_is_named(command):
    write_set_up(pixel_size=1, unit="cm")
    command(BATCH)
    mend(pixel_size=0.1)
    command(f"segment {RUN} --pixel-size 2 --unit cm -e summary -o one.csv")
    assert pd.read_csv("one.csv")["distance"].sum() == pytest.approx(320, rel=0.01)


def test_a_run_without_its_only_line_has_no_crossings(command):
    write_set_up(lines={"gate": GATE})
    command(f"{BATCH} -e crossings")
    mend(lines={})
    command(f"{BATCH} -e crossings")
    assert pd.read_csv("out/all-files.crossings.csv")["file"].tolist() == ["a.mp4"]
    assert not Path("out/b.crossings.csv").exists()


@pytest.mark.parametrize("carries_set_up", [True, False])
def test_a_clip_that_was_segmented_again_in_its_own_way_is_used(command, carries_set_up):
    shutil.copy("c.mp4", "videos/b.mp4")
    write_set_up(zones={"start": strip(5)})
    command(BATCH)
    assert by_file("time_in_start") == {"a.mp4": 5, "b.mp4": 10}
    top = np.indices((160, 200))[0] < 80
    settings = gops.load(RUN).settings if carries_set_up else None
    gops.segment_video("videos/b.mp4", settings=settings, region=top).save(RUN)
    saved = RUN.read_bytes()
    assert "keeps its own region" in command(f"{BATCH} --redo")
    assert by_file("time_in_start") == {"a.mp4": 5, "b.mp4": 5}
    write_set_up(zones={"start": strip(9)})
    command(BATCH)
    assert by_file("time_in_start") == {"a.mp4": 9, "b.mp4": 9}
    assert RUN.read_bytes() == saved
    assert "kept as b.kept1.gops" in command(f"{BATCH} --sensitivity 0.6")
    assert Path("out/b.kept1.gops").read_bytes() == saved


def test_a_zone_holds_when_the_clip_must_be_segmented_again(command):
    write_set_up(zones={"start": strip(5)})
    command(BATCH)
    mend(zones={"start": strip(12)})
    assert "are not used" in command("segment videos --settings s.json -e summary -o out --sensitivity 0.6")
    assert by_file("time_in_start") == {"a.mp4": 5, "b.mp4": 12}


def test_a_clip_of_another_size_is_measured_once_it_has_zones_of_its_own(command):
    write_video("videos/b.mp4", sliding_square())
    write_set_up(zones={"start": strip(5), "end": strip(3, first=37)}, drawn_on=(200, 160))
    command(BATCH, code=1)
    whole = [(0, 0), (159, 0), (159, 119), (0, 119)]
    gops.segment_video("videos/b.mp4").with_analysis(zones={"start": whole}).save(RUN)
    command(BATCH)
    assert by_file("entries_start") == {"a.mp4": 1, "b.mp4": 1}
    assert by_file("time_in_end") == {"a.mp4": 3, "b.mp4": None}


def test_a_mended_run_is_found_after_a_namesake_changes_its_clips_name(command):
    write_set_up(zones={"start": strip(5)})
    command(BATCH)
    mend(zones={"start": strip(12)})
    shutil.copy("c.mp4", "videos/b.mov")
    command(BATCH)
    assert by_file("time_in_start") == {"a.mp4": 5, "b.mov": 10, "b.mp4": 12}


def test_a_mended_run_goes_with_its_clip_when_another_takes_that_name(command):
    write_set_up(zones={"start": strip(5)})
    command(BATCH)
    mend(zones={"start": strip(12)})
    Path("videos/b.mp4").rename("videos/d.mp4")
    Path("videos/a.mp4").rename("videos/b.mp4")
    command("segment videos --settings s.json -e summary -o out")
    assert by_file("time_in_start") == {"b.mp4": 5, "d.mp4": 12}


def test_an_added_zone_holds_when_the_run_is_named_with_the_settings_that_it_came_from(command):
    write_set_up(zones={"start": strip(5)})
    command(BATCH)
    mend(zones={"start": strip(5), "own": strip(12)})
    command("segment out/b.gops --settings s.json -e summary -o out")
    assert by_file("time_in_own") == {"a.mp4": None, "b.mp4": 12}
