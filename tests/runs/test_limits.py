"""A run that cannot end is refused at its start, with the cause and the remedy."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import napari_gops as gops
from napari_gops import spool
from napari_gops.motion.journal import WINDOW
from napari_gops.motion.synthetic import Camera, arena
from napari_gops.objects import detections

pytestmark = pytest.mark.slow

DAY = 24 * 3600 * 25


def blank(n_frames):
    return np.broadcast_to(np.uint8(100), (n_frames, 48, 64))


def unheard():
    return gops.Progress(lambda stage, *_: pytest.fail(f"It came to: {stage}"))


def test_too_many_frames():
    with pytest.raises(ValueError, match="5,200,000 frames"):
        gops.segment_video(blank(3 * DAY), progress=unheard())


def test_a_day_from_a_moving_camera():
    with pytest.raises(ValueError, match=r"at most 217,391 frames.*stands still"):
        gops.segment_video(blank(DAY), settings=gops.MotionSettings(scene="moving"), progress=unheard())


def test_too_many_animals_in_arenas():
    settings = gops.MotionSettings(arenas={"A": ((0, 0), (60, 0), (0, 40))}, per_arena=125)
    with pytest.raises(ValueError, match="Choose at most 2,000,000 frames"):
        gops.segment_video(blank(DAY), settings=settings, progress=unheard())


@pytest.mark.parametrize("lacking", ["rows", "disk"])
def test_the_first_window_shows_that_a_run_is_too_large(lacking, monkeypatch):
    if lacking == "rows":
        monkeypatch.setattr(detections, "MAX_DETECTIONS", 3 * WINDOW)
        refusal = pytest.raises(ValueError, match=r"about 2 objects each.*Choose at most 1,\d\d\d frames")
    else:
        monkeypatch.setattr(spool, "IN_MEMORY", 1000)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
        refusal = pytest.raises(OSError, match=r"for temporary files.*TMPDIR")
    clip = np.tile(arena(2, 64, Camera((128, 96)), radii=(8, 4))[:], (3 * WINDOW // 64, 1, 1))
    read = []
    progress = gops.Progress(lambda _, done, total: total == len(clip) and read.append(done))
    with refusal:
        gops.segment_video(clip, settings=gops.MotionSettings(find_by="background"), progress=progress)
    assert max(read) <= WINDOW
