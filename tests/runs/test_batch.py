import multiprocessing
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from clips import sliding_square, write_video

from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Cancelled, Progress
from napari_gops.runs.batch import run_batch
from napari_gops.runs.batch.inputs import find_inputs, result_names
from napari_gops.runs.batch.tasks import Task

pytestmark = pytest.mark.slow


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("files", "clips"),
    [
        (["10.mp4", "2.MOV", "2.npz", "._2.MOV", "2.overlay.mp4", "a.png", "b.png"], ["2.MOV", "10.mp4"]),
        (["1.png", "2.png", "log.csv"], ["."]),
        (["a.csv", "b.mat", "a.tracks.csv"], ["a.csv", "b.mat"]),
        (["a/1.jpg", "a/2.jpg", "b/c.avi", "a.masks/1.png", "a.masks/2.png"], ["a", "b/c.avi"]),
    ],
)
def test_a_folder_gives_its_clips_and_not_earlier_results(tmp_path, files, clips):
    touch(tmp_path, *files)
    assert find_inputs([tmp_path, tmp_path / clips[0]]) == [tmp_path / clip for clip in clips]


@pytest.mark.parametrize(("shape", "clips"), [((8, 8), ["."]), ((5, 8, 8), ["a.tif", "b.tif"])])
def test_tiff_files_are_frames_or_clips_by_what_they_hold(tmp_path, shape, clips):
    for name in ("a.tif", "b.tif"):
        tifffile.imwrite(tmp_path / name, np.zeros(shape, np.uint8))
    assert find_inputs([tmp_path]) == [tmp_path / clip for clip in clips]


def test_results_never_share_a_name():
    sources = ["x/a.mp4", "x/b.mp4", "x/B.mov", "x/c.mp4", "y/c.mp4", "1/z/d.mp4", "2/z/d.mp4"]
    names = result_names([Path(source) for source in sources])
    assert names[:5] == ["a", "b.mp4", "B.mov", "x-c.mp4", "y-c.mp4"]
    assert len(set(names)) == len(sources)


class Crashing(Task):
    def __reduce__(self):
        return os._exit, (1,)


@pytest.fixture
def task(tmp_path):
    video = write_video(tmp_path / "a.mp4", sliding_square())
    return Task(video, {"tracks": tmp_path / "a.csv"}, MotionSettings(n_motions=2))


def test_a_worker_that_dies_fails_its_own_file_only(task, tmp_path):
    crashing = Crashing(task.source, {"tracks": tmp_path / "b.csv"}, task.settings)
    outcomes = run_batch([crashing, crashing, task], tmp_path, jobs=2)
    assert sorted(outcome.status for outcome in outcomes) == ["done", "failed", "failed"]
    assert not multiprocessing.active_children()


def test_cancelling_stops_the_workers(task, tmp_path):
    progress = Progress(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        list(run_batch([task], tmp_path, jobs=2, progress=progress))
    assert not multiprocessing.active_children() and not task.outputs["tracks"].exists()
