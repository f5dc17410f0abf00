"""Thread and worker counts follow the cores that the process may use, and not the machine's."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from clips import sliding_square, write_video

from napari_gops import threads
from napari_gops.motion.settings import MotionSettings
from napari_gops.progress import Progress
from napari_gops.runs.batch import run_batch
from napari_gops.runs.batch.tasks import Task

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux's CPU affinity"),
]


@pytest.fixture
def one_core_of_many(monkeypatch):
    allowed = os.sched_getaffinity(0)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def test_a_pool_has_a_thread_for_each_allowed_core(one_core_of_many, monkeypatch):
    sizes = []
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda n, _: sizes.append(n) or ThreadPoolExecutor(n))
    assert threads.on_all_cores(abs, [-1, 2]) == [1, 2]
    assert sizes == [1]


def test_more_jobs_than_cores_start_a_worker_for_each_core(one_core_of_many, tmp_path):
    video = write_video(tmp_path / "a.mp4", sliding_square())
    tasks = [Task(video, {"tracks": tmp_path / f"{name}.csv"}, MotionSettings()) for name in "abc"]
    counts = []
    progress = Progress(lambda *_: counts.append(len(multiprocessing.active_children())))
    assert [outcome.status for outcome in run_batch(tasks, tmp_path, jobs=8, progress=progress)] == [
        "done"
    ] * 3
    assert max(counts) == 1


IN_A_WORKER = """
import os, sys
from napari_gops.threads import keep_to_cores, usable_cores
keep_to_cores(1)

import sklearn.cluster  # it brings a BLAS and an OpenMP of its own
from threadpoolctl import threadpool_info
from napari_gops import open_video

video = open_video(sys.argv[1])
before = len(os.listdir("/proc/self/task"))
video.colour(5, video.shape[2:0:-1])
decoding = 1 + len(os.listdir("/proc/self/task")) - before
print({usable_cores(), decoding, *(pool["num_threads"] for pool in threadpool_info())})
"""


def test_a_share_of_the_cores_holds_for_the_decoder_and_for_libraries_that_load_later(tmp_path):
    video = write_video(tmp_path / "a.mp4", sliding_square())
    assert subprocess.check_output([sys.executable, "-c", IN_A_WORKER, video], text=True).strip() == "{1}"
