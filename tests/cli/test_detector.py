"""A detector in the command and in batches: it is a setting, an input, and a need of the workers."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from batches import by_file, strip, write_set_up
from saved_detectors import HIDE_PYTORCH, example_detector, nudged

import napari_gops as gops
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress
from napari_gops.runs.batch import open_run, run_batch, tasks
from napari_gops.runs.batch.plan import Task
from napari_gops.threads import usable_cores

pytestmark = pytest.mark.usefixtures("videos")
BATCH = "segment videos -e run,summary -o out"
ONE = example_detector()
OTHER = nudged(ONE)
WARNING = "This clip is unlike its training."
LOCAL = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}


@pytest.fixture(autouse=True)
def detector_files(videos):
    ONE.save("one.gopsd")
    OTHER.save("other.gopsd")


@pytest.fixture
def used(monkeypatch):
    """Each clip that is segmented, with its detector. Subtraction stands in for the network.

    `OTHER` loses the disc after ten steps, so that its rows differ, and warns of b.mp4.
    """
    calls = []
    real = tasks.segment_clip

    def stand_in(clip, settings, tracks, progress, journal, wider, detector):
        calls.append((clip.path.name, detector))
        result = real(clip, settings, tracks, progress, journal, wider)
        if detector == OTHER:
            result = replace(result.remove(2, frame=11), edited=False)
        warning = WARNING if detector == OTHER and clip.path.name == "b.mp4" else None
        return replace(result, detector=detector, warning=warning)

    monkeypatch.setattr(tasks, "segment_clip", stand_in)
    monkeypatch.setattr(tasks, "why_not_teach", lambda: None)
    return calls


def without_pytorch(arguments):
    program = HIDE_PYTORCH + "from napari_gops.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", program, *arguments.split()], capture_output=True, text=True)


def batch_tasks(detector):
    here = Path.cwd()
    return [
        Task(
            here / f"videos/{name}.mp4",
            {"run": here / f"out/{name}.gops", "summary": here / f"out/{name}.summary.csv"},
            MotionSettings(),
            detector=detector,
        )
        for name in "ab"
    ]


def test_another_detector_or_none_segments_again_and_the_same_one_does_not(command, used):
    shutil.copy("one.gopsd", "videos/copy.gopsd")
    steps = [
        ("", None, True),
        ("--detector one.gopsd", ONE, True),
        ("--detector videos/copy.gopsd", ONE, False),
        ("--detector other.gopsd", OTHER, True),
        ("--detector other.gopsd --smoothing 0", OTHER, False),
        ("", None, True),
    ]
    for flags, detector, is_segmented in steps:
        used.clear()
        assert "Passed over" not in command(f"{BATCH} {flags}")
        assert used == [("a.mp4", detector), ("b.mp4", detector)] * is_segmented
        assert gops.load("out/a.gops").detector == detector
        walked = 40 if detector == OTHER else 160
        assert by_file("distance") == pytest.approx({"a.mp4": walked, "b.mp4": walked}, abs=1)


def test_a_file_that_is_taught_again_under_its_name_is_another_detector(command, used):
    command(f"{BATCH} --detector one.gopsd")
    state = Path("one.gopsd").stat()
    OTHER.save("one.gopsd")
    os.utime("one.gopsd", ns=(state.st_atime_ns, state.st_mtime_ns))
    assert "2 done" in command(f"{BATCH} --detector one.gopsd")
    assert used[-1] == ("b.mp4", OTHER)


def test_a_killed_run_is_carried_on_only_with_its_own_detector(command, monkeypatch):
    taken = []

    def killed(clip, settings, tracks, progress, journal, wider, detector):
        taken.append(len(list(journal.kept("scan"))))
        journal.keep("scan", {"frames": np.arange(3)})
        raise KeyboardInterrupt

    monkeypatch.setattr(tasks, "segment_clip", killed)
    for flags in ("--detector one.gopsd", "--detector other.gopsd", "", "--detector one.gopsd"):
        command(f"segment c.mp4 {flags}", code=130)
    assert taken == [0, 0, 0, 1]


def test_a_saved_run_gives_its_detector_and_is_not_replaced(command, used):
    command(f"{BATCH} --detector one.gopsd")
    saved = Path("out/a.gops").read_bytes()
    command("segment c.mp4 --detector out/a.gops")
    assert used[-1] == ("c.mp4", ONE)
    assert "a.gops is one of the inputs" in command(f"{BATCH} --detector out/a.gops --redo", code=1)
    assert "is the input itself" in command("segment c.mp4 --detector out/a.gops -o out/a.gops", code=1)
    assert Path("out/a.gops").read_bytes() == saved


def test_no_export_replaces_a_detector_file(command, used):
    command("segment c.mp4 -o c.gops")
    with pytest.raises(ValueError, match="is a detector, and would be overwritten"):
        gops.load("c.gops").save("one.gopsd")
    assert gops.load_detector("one.gopsd") == ONE


def test_a_mended_run_serves_only_the_detector_that_it_answered(command, used):
    command(f"{BATCH} --detector one.gopsd")
    gops.load("out/b.gops").remove(2, frame=21).save("out/b.gops")
    saved = Path("out/b.gops").read_bytes()
    command(f"{BATCH} --detector one.gopsd")
    assert by_file("distance")["b.mp4"] == pytest.approx(80, abs=1)
    for flags, walked in (("--detector other.gopsd", 40), ("", 160)):
        assert "or another detector, and is left as it is" in command(f"{BATCH} {flags}", code=1)
        assert "corrections are not used" in command(f"segment videos -e summary -o out {flags}")
        assert by_file("distance")["b.mp4"] == pytest.approx(walked, abs=1)
    assert Path("out/b.gops").read_bytes() == saved


def test_a_clip_that_was_mended_by_teaching_keeps_its_own_detector(command, used):
    command(BATCH)
    replace(gops.load("out/b.gops"), detector=ONE).save("out/b.gops")
    used.clear()
    assert "This clip keeps its own detector." in command(BATCH)
    assert not used
    assert gops.load("out/b.gops").detector == ONE


def test_the_open_run_stands_in_only_for_its_own_detector(command, used):
    command(f"{BATCH} --detector one.gopsd")
    result = gops.load("out/a.gops")
    assert open_run.earlier_detector(batch_tasks(OTHER)) == ONE
    assert open_run.earlier_detector(batch_tasks(None)) == ONE

    used.clear()
    taught_again = replace(result, detector=OTHER)
    open_run.save_open_run(taught_again, batch_tasks(OTHER)[0], [result], Progress(), is_reopened=False)
    assert {outcome.status for outcome in run_batch(batch_tasks(OTHER), Path("out"))} == {"done"}
    assert used == [("b.mp4", OTHER)]
    assert gops.load("out/a.gops").detector == OTHER

    for run in Path("out").glob("*.gops"):
        run.unlink()
    with pytest.raises(ValueError, match="none of their saved runs holds"):
        open_run.earlier_detector(batch_tasks(ONE))


def test_a_warning_is_printed_however_the_result_comes(command, used):
    assert f"Warning: {WARNING}" in command("segment videos/b.mp4 --detector other.gopsd")
    for status in ("done", "skipped"):
        printed = command(f"{BATCH} --detector other.gopsd")
        rows = [line for line in printed.splitlines() if line.startswith("videos")]
        assert [status in row and f"Warning: {WARNING}" in row for row in rows] == [False, True]
        assert "have a warning: b.mp4." in printed
    assert f"Warning: {WARNING}" in command("segment out/b.gops")


def test_a_saved_run_is_not_segmented_with_another_detector_in_silence(command, used):
    command(f"{BATCH} --detector one.gopsd")
    assert "not applied" not in command("segment out/a.gops --detector one.gopsd")
    assert "not applied: Detector" in command("segment out/a.gops --detector other.gopsd -o again.gops")
    assert gops.load("again.gops").detector == ONE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--labels c.tif --detector one.gopsd", "--labels gives them already"),
        ("c.csv --detector one.gopsd", "c.csv holds tracks"),
        ("one.gopsd", "give --detector one.gopsd"),
        ("videos --detector missing.gopsd", "missing.gopsd: No such file"),
        ("videos --detector c.mp4", "c.mp4 cannot be read as a detector"),
    ],
)
def test_a_misplaced_detector_is_refused_before_anything_is_written(command, arguments, message):
    Path("c.csv").write_text("track_id,frame,x,y\n1,0,1,1\n1,1,2,2\n")
    assert message in command(f"segment {arguments} -o out", code=1)
    assert not list(Path("out").glob("*"))


def test_without_pytorch_runs_are_measured_again_and_new_clips_say_how_to_get_it(command, used):
    command(f"{BATCH} --detector one.gopsd")
    shutil.copy("c.mp4", "videos")
    write_set_up(zones={"start": strip(5)})
    done = without_pytorch(f"{BATCH} --detector one.gopsd --settings s.json")
    assert "2 done, 0 skipped, 1 failed" in done.stdout
    assert "[1/3] c.mp4: failed" in done.stderr and "-m pip install" in done.stderr
    assert by_file("time_in_start") == {"a.mp4": 5, "b.mp4": 5}
    assert without_pytorch("segment out/a.gops -e run,masks,summary -o again").returncode == 0
    assert gops.load("out/a.gops").detector == gops.load("again/a.gops").detector == ONE


@pytest.fixture
def cluster():
    """Two workers in this process."""
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **LOCAL) as local:
        yield local


def test_a_worker_without_pytorch_is_passed_by_and_if_all_are_so_that_is_said(
    command, used, cluster, monkeypatch
):
    from distributed import get_worker

    arguments = f"{BATCH} --detector one.gopsd --scheduler {cluster.scheduler_address}"
    lacking = {worker.address for worker in cluster.workers.values()}
    monkeypatch.setattr(
        tasks, "why_not_teach", lambda: "Get it." if get_worker().address in lacking else None
    )
    assert "cannot run a detector. Get it." in command(arguments, code=1)
    assert not used
    lacking.pop()
    command(arguments)
    assert dict(used) == {"a.mp4": ONE, "b.mp4": ONE}


def test_tasks_on_one_machine_share_its_cores_and_give_them_back(command, used, cluster, monkeypatch):
    cores = usable_cores()
    seen = []
    stand_in = tasks.segment_clip

    def counting(*arguments):
        seen.append(usable_cores())
        return stand_in(*arguments)

    monkeypatch.setattr(tasks, "segment_clip", counting)
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    command(f"{BATCH} --detector one.gopsd --scheduler {cluster.scheduler_address}")
    command(f"segment c.mp4 --detector one.gopsd --scheduler {cluster.scheduler_address}")
    assert seen == [max(1, cores // 2), max(1, cores // 2), cores]
    assert usable_cores() == cores


def test_a_trained_detector_finds_the_same_in_a_script_in_workers_and_on_a_cluster(command, cluster):
    pytest.importorskip("torch")
    from taught import panned, taught_scene

    clip = panned()
    _, _, detector = taught_scene()
    detector.save("taught.gopsd")
    Path("clips").mkdir()
    for name in "ab":
        tifffile.imwrite(f"clips/{name}.tif", clip)
    wanted = gops.segment_video("clips/a.tif", detector=detector)
    assert wanted.found_by == "trained" and wanted.n_motions > 1
    for folder, where in {"jobs": "--jobs 2", "dask": f"--scheduler {cluster.scheduler_address}"}.items():
        command(f"segment clips --detector taught.gopsd -e run -o {folder} {where}")
        result = gops.load(f"{folder}/b.gops")
        assert (result.found_by, result.detector, result.examples) == ("trained", detector, wanted.examples)
        pd.testing.assert_frame_equal(result.to_dataframe(), wanted.to_dataframe())
    assert not multiprocessing.active_children()

    shutil.rmtree("clips")
    assert without_pytorch("segment jobs/b.gops -e masks,summary,ctc,transforms -o again").returncode == 0
    np.testing.assert_array_equal(tifffile.imread("again/b.masks.tif").any(axis=(1, 2)), True)
