"""A batch says what is so, and replaces nothing that a person has made."""

import io
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import tifffile
from clips import sliding_square, write_ome_set, write_video

from napari_gops.cli import main
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.batch import cluster, plan, run_batch, tasks
from napari_gops.runs.batch.inputs import find_inputs
from napari_gops.runs.result import load

GREY = sliding_square(6)[..., 1]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """Track files, which are quicker to segment than videos."""
    monkeypatch.chdir(tmp_path)
    starts = np.random.default_rng(0).uniform(0, 100, (30, 2))
    rows = (f"{i},{t},{x + 2 * t * (i < 10)},{y}\n" for i, (x, y) in enumerate(starts) for t in range(6))
    Path("a.csv").write_text("track_id,frame,x,y\n" + "".join(rows))
    shutil.copy("a.csv", "b.csv")


@pytest.fixture
def segment(capsys):
    def run(arguments, code=0):
        returned, text = main(["segment", "--motions", "1", *arguments.split()]), "".join(capsys.readouterr())
        assert returned == code, text
        return text

    return run


@pytest.mark.parametrize("first", ["a.csv", "a.mp4"])
def test_a_corrected_run_is_kept_and_further_results_are_made_from_it(segment, first):
    write_video("a.mp4", sliding_square(6))
    segment(f"{first} b.csv -o out -e run")
    load(run := Path("out/a.gops")).rename(1, "my floor").save(run)
    corrected = run.read_bytes()
    for again in ("b.csv -e run,tracks", "b.csv -e run,tracks --redo", "-e run,tracks", "-e tracks"):
        Path("out/a.tracks.csv").unlink(missing_ok=True)
        assert "holds corrections" in segment(f"{first} {again} -o out")
        assert "my floor" in Path("out/a.tracks.csv").read_text()
    assert "2 skipped" in segment(f"{first} b.csv -o out -e run,tracks")
    assert "with other settings" in segment(f"{first} b.csv -o out -e run --sensitivity 0.9", code=1)
    assert "of another input" in segment(f"b.csv -o {run}", code=1)
    assert run.read_bytes() == corrected


@pytest.mark.parametrize("inputs", ["a.csv", "a.csv b.csv"])
@pytest.mark.parametrize(
    "set_up",
    [
        {"pixel_size": 0.5, "unit": "mm"},
        {"zones": {"nest": [(0, 0), (50, 0), (0, 50)]}},
        {"lines": {"gate": [(0, 0), (50, 50)]}},
    ],
)
def test_a_persons_set_up_is_kept_and_the_commands_own_is_replaced(segment, inputs, set_up):
    run = Path("out/a.gops")
    for smoothing in (2, 3):
        assert " kept" not in segment(f"{inputs} -o out -e run --smoothing {smoothing}")
        assert load(run).settings.analysis.smoothing == smoothing
    load(run).with_analysis(**set_up).save(run)
    saved = run.read_bytes()
    assert "It is kept" in segment(f"{inputs} -o out -e run,measurements")
    assert (",mm," in Path("out/a.measurements.csv").read_text()) == ("unit" in set_up)
    assert "with other settings" in segment(f"{inputs} -o out -e run --sensitivity 0.9", code=1)
    assert run.read_bytes() == saved


def test_a_result_that_was_changed_is_made_again_and_kept_aside(segment):
    segment("a.csv b.csv -o out")
    written = Path("out/a.tracks.csv").read_text()
    Path("out/a.tracks.csv").write_text(written + "my remark")
    assert "kept as a.kept1.tracks.csv" in (text := segment("a.csv b.csv -o out")) and "1 skipped" in text
    assert Path("out/a.kept1.tracks.csv").read_text().endswith("my remark")
    assert Path("out/a.tracks.csv").read_text() == written


def test_an_export_of_corrections_is_kept_aside_even_without_a_record(segment):
    segment("a.csv -o mine.gops")
    load("mine.gops").assign([0, 1]).export("a.tracks.csv")
    assert "kept as a.kept1.tracks.csv" in segment("a.csv")
    assert "kept" not in segment("a.csv")


def test_settings_that_a_source_has_no_use_for_are_named(segment):
    assert "not applied: Last frame, Channel." in segment("a.csv -o a.gops --last-frame 3 --channel 1")
    assert "not applied" not in segment("a.gops --smoothing 2")
    assert "not applied: Motions, First frame." in segment("a.gops --motions 2 --first-frame 1")


@pytest.mark.parametrize(
    ("what", "ending"),
    [
        *[(what, "csv") for what in ("tracks", "measurements", "summary", "transforms", "movement")],
        *[("overlay", "mp4"), ("alpha-video", "mov"), ("heatmap", "png"), ("heatmap", "svg")],
        ("stabilised", "tif"),
    ],
)
def test_another_file_under_the_outputs_name_is_kept_aside_and_a_result_is_replaced(segment, what, ending):
    write_video("a.mp4", sliding_square(6))
    segment("a.mp4 -o a.gops --motions 2")
    shutil.copy("b.csv" if ending == "csv" else "a.mp4", raw := Path(f"raw.{ending}"))
    if ending == "tif":
        tifffile.imwrite(raw, GREY)
    before = raw.read_bytes()
    assert f"kept as raw.kept1.{ending}" in segment(f"a.gops -e {what} -o {raw}")
    assert Path(f"raw.kept1.{ending}").read_bytes() == before
    assert "kept as" not in segment(f"a.gops -e {what} -o {raw}")


def test_only_what_is_still_as_this_version_made_it_is_skipped(segment, monkeypatch):
    segment("a.csv b.csv -o out -e run")
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    assert "0 done, 2 skipped" in segment("a.csv b.csv -o copy -e run")
    segment("a.csv -o out -e run --motions 2")
    assert "1 done, 1 skipped" in segment("a.csv b.csv -o out -e run")
    monkeypatch.setattr(plan, "__version__", "99")
    assert "2 done, 0 skipped" in segment("a.csv b.csv -o out -e run")
    assert len(list(Path("out").glob("*.gops"))) == 2


def task(name, output):
    return tasks.Task(Path(name).absolute(), {"tracks": Path(output).absolute()}, MotionSettings(n_motions=1))


def test_batches_that_share_a_folder_keep_each_others_records():
    work = [task("a.csv", f"{number}.tracks.csv") for number in range(4)]
    list(zip(run_batch(work[:2], Path()), run_batch(work[2:], Path()), strict=True))
    assert {outcome.status for outcome in run_batch(work, Path())} == {"skipped"}


def test_one_inputs_result_does_not_replace_another_input(segment):
    before = Path(shutil.copy("b.csv", "a.tracks.csv")).read_bytes()
    assert "is one of the inputs" in segment("a.csv a.tracks.csv", code=1)
    assert Path("a.tracks.csv").read_bytes() == before


def test_a_folder_gives_bare_streams_and_a_series_once_and_names_what_it_leaves(segment):
    Path("day/more").mkdir(parents=True)
    first, *_ = parts = write_ome_set(Path("day").absolute(), GREY, 2)
    bare = write_video(first.with_name("a.h264"), sliding_square(6))
    Path("day/b.czi").touch(), Path("day/more/c.mp4").touch()
    assert find_inputs([Path("day"), *parts]) == [bare, first]
    assert f"Passed over: b.czi, {Path('more/c.mp4')}." in segment("day -o out")


def test_a_channel_a_plane_and_every_position(segment):
    with tifffile.TiffWriter("a.ome.tif") as writer:
        for frames in (GREY, GREY[::-1]):
            stack = np.zeros((6, 2, 2, *GREY.shape[1:]), np.uint8)
            stack[:, 1, 0] = frames
            writer.write(stack, metadata={"axes": "TZCYX", "Channel": {"Name": ["GFP", "RFP"]}})
    assert "--channel" in segment("a.ome.tif", code=1)
    assert "2 done" in segment("a.ome.tif --channel gfp --plane 1 --position all -e run")
    np.testing.assert_array_equal(load("a.ome_channelgfp_plane1_position1.gops").frames.array, GREY[::-1])


def test_a_name_that_the_code_page_cannot_spell(monkeypatch):
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["segment", shutil.copy("a.csv", "Łódź.csv"), "--motions", "1"]) == 0
    assert b"\\u0141\xf3d" in output.buffer.getvalue()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_the_workers_of_a_killed_batch_end():
    os.mkfifo("endless.npz")
    command = [sys.executable, "-m", "napari_gops.cli", "segment", "a.csv", "endless.npz", "-j", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as batch:
        assert any("a.csv: done" in line for line in batch.stderr)
        workers = psutil.Process(batch.pid).children()
        batch.kill()

    def alive():
        return [child for child in workers if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]

    deadline = time.monotonic() + 60
    while alive() and time.monotonic() < deadline:
        time.sleep(0.1)
    left = alive()
    for worker in left:
        worker.kill()
    assert len(workers) >= 2 and not left


@pytest.fixture
def dask():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as local:
        yield local


def test_a_cluster_without_a_fit_worker_is_named(dask, segment, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "99")
    assert "Install napari-gops 99" in segment(f"a.csv --scheduler {dask.scheduler_address}", code=1)
    dask.scale(0)
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 1)
    while dask.scheduler.workers:
        time.sleep(0.05)
    assert "has had no worker" in segment(f"a.csv --scheduler {dask.scheduler_address}", code=1)


def test_stopping_a_cluster_batch_stops_the_file_that_is_running(dask, monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def endless(_, progress):
        started.set()
        with pytest.raises(Cancelled):
            for _ in range(3000):
                progress.report("Reading")
                time.sleep(0.01)
        stopped.set()
        raise Cancelled

    monkeypatch.setattr(tasks, "read_tracks", endless)
    progress = Progress(lambda *_: started.is_set() and progress.cancel())
    with pytest.raises(Cancelled):
        list(run_batch([task("a.csv", "c.csv")], Path(), scheduler=dask.scheduler_address, progress=progress))
    assert stopped.wait(30) and not Path("c.csv").exists()
