"""A recording that changes on disk, under a run, an open result or a saved one."""

import json
import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest
import tifffile
from clips import write_ome_set, write_video
from PIL import Image

import napari_gops as gops
from napari_gops.io.clips import fingerprints

pytestmark = pytest.mark.slow

CHANGED = "has changed on disk.*open it again"
N_FRAMES = 20


def footage(grey=50, edited=None, count=N_FRAMES):
    """A square of this grey crosses the picture. In the `edited` frame, one of its pixels differs."""
    frames = np.full((count, 60, 120), 200, np.uint8)
    for number, frame in enumerate(frames):
        frame[25:35, 4 * number + 10 : 4 * number + 24] = grey
    if edited is not None:
        frames[edited, 30, 4 * edited + 15] += 1
    return frames


def write(kind, folder, frames):
    """Returns the path to open. Files are written in place."""
    folder.mkdir(exist_ok=True)
    if kind == "video":
        return write_video(folder / "a.y4m", frames, "rawvideo", "gray")
    if kind == "stack":
        tifffile.imwrite(folder / "a.tif", frames)
        return folder / "a.tif"
    if kind == "series":
        return write_ome_set(folder, frames, per_file=2)[0]
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"frame{number}.bmp")
    return folder


def bring_over(source, target, how):
    """Only the files that differ, as a sync tool would, and with their old dates."""
    for new in source.iterdir():
        old = target / new.name
        if not old.exists():
            shutil.copy(new, old)
        elif old.read_bytes() != new.read_bytes():
            dates = old.stat()
            new.replace(old) if how == "renamed" else old.write_bytes(new.read_bytes())
            os.utime(old, ns=(dates.st_atime_ns, dates.st_mtime_ns))


CHANGES = {
    "replaced": (footage(grey=90), "renamed"),
    "rewritten": (footage(grey=90), "in place"),
    "one pixel": (footage(edited=7), "in place"),
    "grown": (footage(count=N_FRAMES + 2), "in place"),
}


@pytest.fixture(params=["video", "stack", "series", "folder"])
def kind(request):
    return request.param


@pytest.fixture
def path(kind, tmp_path):
    return write(kind, tmp_path / "own", footage())


@pytest.fixture(params=CHANGES)
def change(request, kind, tmp_path):
    frames, how = CHANGES[request.param]
    write(kind, tmp_path / "other", frames)
    return lambda: bring_over(tmp_path / "other", tmp_path / "own", how)


def intensity(result):
    return result.summary(intensity="on").filter(like="intensity").iloc[0, 0]


def test_a_run_is_refused(path, change):
    progress = gops.Progress(lambda stage, *_: stage == "Finding objects" and change())
    with pytest.raises(OSError, match=CHANGED):
        gops.segment_video(path, progress=progress)


def test_an_open_result_refuses_pixels_and_keeps_its_corrections(path, change, tmp_path):
    result = gops.segment_video(path).rename(2, "Ann")
    distance = result.summary(intensity="off").distance[0]
    change()
    for read in (
        lambda: intensity(result),
        lambda: result.export(tmp_path / "cut", "cutouts"),
        lambda: result.follow(5, box=(28, 23, 46, 37)),
        lambda: gops.segment_video(result.frames),
    ):
        with pytest.raises(OSError, match=CHANGED):
            read()
    assert result.summary(intensity="off").distance[0] == distance
    result.save(tmp_path / "a.gops")
    again = gops.load(tmp_path / "a.gops")
    assert again.name(2) == "Ann" and again.frames is None and "has changed" in again.notes[-1]


def test_a_loaded_run_notices_a_change_in_frames_that_it_has_not_read(path, change, tmp_path):
    gops.segment_video(path).save(tmp_path / "a.gops")
    result = gops.load(tmp_path / "a.gops")
    change()
    with pytest.raises(OSError, match=CHANGED):
        intensity(result)


def test_the_original_may_be_put_back(kind, path, change, tmp_path):
    result = gops.segment_video(path)
    before = set((tmp_path / "own").iterdir())
    change()
    result.save(tmp_path / "a.gops")
    with pytest.raises(OSError, match=CHANGED):
        intensity(result)
    for file in set((tmp_path / "own").iterdir()) - before:
        file.unlink()
    write(kind, tmp_path / "own", footage())
    assert intensity(gops.load(tmp_path / "a.gops")) == pytest.approx(50, abs=1)


def touch(file):
    os.utime(file, (1e9, 1e9))


def copy_over(file):
    shutil.copy(file, file.with_name("copy")).replace(file)


@pytest.mark.parametrize("disturb", [touch, copy_over, lambda file: file.write_bytes(file.read_bytes())])
def test_the_same_bytes_are_no_change(path, tmp_path, disturb):
    stack = gops.open_video(path)
    for step in ("run", "measure"):
        for file in list((tmp_path / "own").iterdir()):
            disturb(file)
        if step == "run":
            result = gops.segment_video(stack)
    assert intensity(result) == pytest.approx(50, abs=1)
    result.save(tmp_path / "a.gops")
    assert gops.load(tmp_path / "a.gops").frames is not None


def test_results_and_other_pictures_may_be_put_beside_the_frames(path, tmp_path):
    result = gops.segment_video(path)
    Image.new("L", (9, 9)).save(tmp_path / "own" / "screenshot.png")
    result.export(tmp_path / "own" / "a.masks.tif")
    result.save(tmp_path / "own" / "a.gops")
    assert intensity(result) == intensity(gops.load(tmp_path / "own" / "a.gops")) == pytest.approx(50, abs=1)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not move a file that is open")
@pytest.mark.parametrize("kind", ["video", "stack"])
def test_a_file_that_has_moved_goes_on_working_and_is_known_again(path, tmp_path):
    result = gops.segment_video(path)
    moved = path.rename(tmp_path / path.name)
    assert intensity(result) == pytest.approx(50, abs=1)
    result.save(tmp_path / "a.gops")
    assert gops.load(tmp_path / "a.gops").frames.path == moved


def test_an_edit_between_the_pieces_of_a_large_stack_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "BLOCK_BYTES", 0)
    result = gops.segment_video(write("stack", tmp_path, footage()))
    write("stack", tmp_path, footage(edited=7))
    with pytest.raises(OSError, match=CHANGED):
        intensity(result)


def test_a_series_that_was_still_being_written_is_noticed(tmp_path):
    files = write_ome_set(tmp_path, footage(), per_file=2)
    last = files[-1].rename(tmp_path / "later")
    stack = gops.open_video(files[0])
    np.testing.assert_array_equal(stack[3], footage()[3])
    last.rename(files[-1])
    with pytest.raises(OSError, match=CHANGED):
        stack[3]


def test_a_copy_of_a_stack_knows_the_original(path, change):
    pickled = pickle.dumps(gops.open_video(path))
    change()
    with pytest.raises(OSError, match=CHANGED):
        np.asarray(pickle.loads(pickled))


def test_a_run_that_holds_only_a_fingerprint_still_finds_its_clip(path, tmp_path):
    gops.segment_video(path).save(tmp_path / "new.gops")
    with zipfile.ZipFile(tmp_path / "new.gops") as new, zipfile.ZipFile(tmp_path / "old.gops", "w") as old:
        header = json.loads(new.read("run.json"))
        header["video_mark"] = header["video_mark"][:2]
        for name in new.namelist():
            old.writestr(name, json.dumps(header) if name == "run.json" else new.read(name))
    assert gops.load(tmp_path / "old.gops").frames is not None
