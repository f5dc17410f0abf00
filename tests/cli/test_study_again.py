"""A study that is run again after it was mended, or whose files and trials do not quite agree."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import rigs
import tifffile

import napari_gops as gops
from napari_gops.analysis.groups import grouped
from napari_gops.runs.batch.applying import prepare
from napari_gops.runs.batch.fitting import NO_SCENE
from napari_gops.runs.batch.remeasuring import as_measured
from napari_gops.runs.registering import UNMATCHED
from napari_gops.runs.trials import LIMITED, Recording, assigned, unmatched

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ZONES = {"centre": rigs.CENTRE.tolist()}


def set_up(**analysis):
    return gops.with_scene(gops.MotionSettings(find_by="background", analysis=analysis), "a.mp4")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = rigs.film_open_fields(tmp_path_factory.mktemp("mice"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        gops.run_study(folder, set_up(zones=ZONES))
    return folder


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "mice"))
    return gops.load_study(".")


def test_a_zone_that_is_new_since_the_mending_brings_the_warning_back_and_shows_in_the_run(study):
    path = study.folder / "c.gops"
    moved = (rigs.CENTRE - (0, 70)).tolist()
    gops.load(path).with_analysis(zones={"centre": moved}).save(path)
    assert UNMATCHED not in " ".join(gops.run_study(".", set_up(zones=ZONES)).notes)
    assert as_measured(path).warning is None

    more = set_up(zones=ZONES | {"left": (rigs.CENTRE - (60, 0)).tolist()})
    assert gops.run_study(".", more).summary()["warning"].iloc[2] == UNMATCHED
    seen = as_measured(path)
    assert seen.warning == UNMATCHED and list(seen.settings.analysis.zones) == ["centre", "left"]
    assert np.array_equal(seen.settings.analysis.zones["centre"], moved)
    seen.save(path)
    assert gops.run_study(".", more).summary()["warning"].isna().all()


def test_results_without_a_ledger_are_listed(study):
    shutil.rmtree(study.folder / ".napari-gops")
    assert [entry.run.name for entry in study.entries()] == ["a.gops", "b.gops", "c.gops"]


def test_totals_over_unequal_times_are_called_that(study):
    again = gops.run_study(".", set_up(zones=ZONES), trials=[gops.Trial(file="a", length=2)])
    assert f"a.mp4: {LIMITED}" in again.notes
    assert grouped(again.summary(), "distance").notes == [
        "These are totals over unequal times, from 2 to 3 s."
    ]
    assert not grouped(again.summary(), "mean_speed").notes


def test_arenas_that_the_command_found_in_each_file_stay_when_a_run_is_applied(study, command, segmented):
    Path("c.mp4").unlink()
    command("segment . --arenas --find-by background -e run,summary -o out")
    segmented.clear()
    trials = [gops.Trial(arena="A1", columns={"group": "wt"})]
    table = gops.run_study(".", gops.load("out/a.gops"), trials=trials, output="out").summary()
    assert list(table["group"]) == ["wt", "wt"] and not segmented


def test_one_pixel_size_for_pictures_of_two_sizes_is_pointed_out(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for side in (40, 80):
        labels = np.zeros((6, side, side), np.uint8)
        labels[:, 10:20, 10:20] = 1
        tifffile.imwrite(f"{side}.tif", labels, photometric="minisblack")
    text = command("segment --labels 40.tif 80.tif --pixel-size 2 --unit mm -e summary -o out")
    assert "picture size: 40 × 40 in 40.tif; 80 × 80 in 80.tif" in text


@pytest.mark.parametrize(
    ("rows", "files", "expected"),
    [
        (["7", "10"], ["007", "010"], [[0], [1]]),
        (["7"], ["007", "7"], [[], [0]]),
        (["7", "007"], ["007"], [[1]]),
    ],
)
def test_a_name_whose_zeros_a_spreadsheet_dropped_still_matches(rows, files, expected):
    recordings = [Recording((Path(f"{file}.mp4"),)) for file in files]
    assert assigned([gops.Trial(file=row) for row in rows], recordings) == expected


def test_a_column_that_only_seems_to_limit_the_trial_is_named():
    trials = [gops.Trial(columns={"End time": "5:00", "weekend": "no"})]
    (line,) = unmatched(trials, [[0]], ["a.mp4"])
    assert "only copied as text: “End time”." in line


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [
        ("file,length\na,5\nb,5\nTotal,10", 2),
        ("group,file,length\nwt,a,5\nko,b,5\nSum:,,10", 2),
        ("group,file\npart,a\ntotal,b", 2),
    ],
)
def test_a_row_of_totals_is_no_trial(tmp_path, text, n_rows):
    (tmp_path / "t.csv").write_text(text)
    assert len(gops.read_trials(tmp_path / "t.csv")) == n_rows


def test_a_set_up_that_cannot_follow_the_scene_is_called_that(study):
    bare = set_up(zones=ZONES).model_copy(update={"reference": None})
    assert NO_SCENE in gops.run_study(".", bare, trials=[gops.Trial(columns={"group": "wt"})]).notes


def test_what_a_mended_run_gives_to_all_is_its_own_no_longer(study):
    run = gops.load(study.folder / "b.gops").with_analysis(time_bin=1)
    for for_all in (False, True):
        prepare(run, Path.cwd(), study.folder, gops.Progress(), for_all=for_all)
    bins = gops.run_study(".", set_up(zones=ZONES, time_bin=2)).bins()
    assert set(bins["since_start"]) == {0, 2}
