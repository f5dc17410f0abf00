"""A warning reaches the report and the combined tables, however a clip's results come."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from batches import strip, write_set_up

import napari_gops as gops
from napari_gops.motion.settings import MotionSettings
from napari_gops.runs.batch import tasks

pytestmark = pytest.mark.usefixtures("videos")
BATCH = "segment videos --settings s.json -e run,summary,bins,visits -o out"
WARNING = '=2 objects, named "Zoë", come and go. Give the count.'
IN_TABLE = f"'{WARNING}"


@pytest.fixture
def changes(monkeypatch):
    """What is done to each clip's result, by the clip's name. At first, b.mp4 is warned of."""
    changes = {"b.mp4": lambda result: replace(result, warning=WARNING, remedy="count", found_by="spots")}
    real = tasks.segment_clip

    def changed(clip, settings, *arguments):
        result = real(clip, settings.model_copy(update={"find_by": "background"}), *arguments)
        result = replace(result, settings=settings, warning=None, remedy=None)
        return changes.get(clip.path.name, lambda same: same)(result)

    monkeypatch.setattr(tasks, "segment_clip", changed)
    write_set_up(zones={"z": strip(5)})
    return changes


def warnings_in(kind):
    table = pd.read_csv(f"out/all-files.{kind}.csv", keep_default_na=False)
    assert list(table.columns[:2]) == ["file", "warning"]
    return {file: set(rows) for file, rows in table.groupby("file")["warning"]}


def test_it_is_in_the_report_and_the_tables_whether_done_or_skipped(command, changes):
    for status in ("done", "skipped"):
        printed = command(BATCH)
        first, second = (line for line in printed.splitlines() if line.startswith("videos"))
        assert status in first and "by subtraction" in first and "Warning" not in first
        assert status in second and "as spots" in second and second.count(WARNING) == 1
        for kind in ("summary", "bins", "visits"):
            assert warnings_in(kind) == {"a.mp4": {""}, "b.mp4": {IN_TABLE}}
        Path("out/all-files.summary.csv").unlink()
    assert "warning" not in pd.read_csv("out/b.summary.csv")


def test_it_outlasts_mending_and_goes_with_a_better_run(command, changes):
    command(BATCH)
    gops.load("out/b.gops").rename(2, "Bea").save("out/b.gops")
    assert WARNING in command(BATCH)
    assert warnings_in("summary")["b.mp4"] == {IN_TABLE}
    Path("out/b.gops").unlink()
    changes.clear()
    assert "found by subtraction" in command(BATCH.replace("videos", "videos/b.mp4 --motions 2"))
    assert warnings_in("summary") == {"a.mp4": {""}, "b.mp4": {""}}


def test_a_clip_without_objects_has_a_row_that_says_so_even_without_the_ledger(command, changes):
    changes["a.mp4"] = lambda result: replace(result.remove(2), edited=False)
    changes["b.mp4"] = lambda result: replace(result.remove(2), edited=False, warning="Teach it.")
    command(BATCH)
    wanted = {"a.mp4": {"No object was found."}, "b.mp4": {"No object was found. Teach it."}}
    assert warnings_in("summary") == warnings_in("bins") == wanted
    assert warnings_in("visits") == {}
    shutil.rmtree("out/.napari-gops")
    shutil.copy("c.mp4", "d.mp4")
    assert "all-files.kept1.summary" not in command(BATCH.replace("videos", "c.mp4 d.mp4"))
    assert warnings_in("summary") == wanted | {"c.mp4": {""}, "d.mp4": {""}}


def test_it_is_in_the_tables_when_another_export_fails(command, changes, monkeypatch):
    def refuse(*_):
        raise OSError("The disk is full.")

    monkeypatch.setattr("napari_gops.runs.measured_exports.write_mot", refuse)
    command(f"{BATCH} -e mot", code=1)
    assert warnings_in("summary") == {"a.mp4": {""}, "b.mp4": {IN_TABLE}}


def test_it_comes_back_from_a_cluster(command, changes):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        assert "have a warning: b.mp4." in command(f"{BATCH} --scheduler {cluster.scheduler_address}")
    assert warnings_in("summary") == {"a.mp4": {""}, "b.mp4": {IN_TABLE}}


def test_a_batch_from_before_find_by_is_segmented_again_but_for_its_mended_runs(command, changes):
    command(BATCH)
    gops.load("out/a.gops").rename(2, "Ann").save("out/a.gops")
    for path in filter(Path.is_file, Path("out/.napari-gops").iterdir()):
        recipe, contents, summary, segmentation, settings, *rest = json.loads(path.read_text())
        if settings is not None:
            del settings["find_by"]
            assert MotionSettings.model_validate(settings).find_by == "auto"
            older = [recipe[::-1], contents, summary[:5], segmentation[::-1], settings, *rest]
            path.write_text(json.dumps(older))
    changes.clear()
    assert "kept1" not in command(BATCH)
    assert warnings_in("summary") == {"a.mp4": {""}, "b.mp4": {""}}
    assert "Ann" in Path("out/all-files.summary.csv").read_text()
