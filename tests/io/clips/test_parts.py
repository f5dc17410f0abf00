"""Several files in order are one recording."""

import pickle
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
import tifffile
from clips import assert_shows, number_on, numbered, write_ome_set, write_video

from napari_gops.io.clips import limits, video
from napari_gops.io.clips.frames import as_frames
from napari_gops.io.clips.part_names import in_recorded_order, order_notes
from napari_gops.io.clips.video import open_video

pytestmark = pytest.mark.slow

FRAMES = numbered(60)
GREY = FRAMES[..., 0]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def videos(*cuts, ending="mp4"):
    options = {"g": "7", "sc_threshold": "0"}
    parts = enumerate(np.split(FRAMES, cuts), 1)
    return [write_video(f"part{number}.{ending}", frames, options=options) for number, frames in parts]


def stack(name, frames, axes="TYX", **options):
    tifffile.imwrite(name, frames, imagej=True, metadata={"axes": axes, "finterval": 2}, **options)
    return name


def dated(name, frames, date):
    with av.open(name, "w") as file:
        file.metadata["creation_time"] = date
        stream = file.add_stream("libx264", 5, width=frames.shape[2], height=frames.shape[1])
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())
    return name


@pytest.mark.parametrize("cache", [0, video.CACHE_BYTES])
@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi"])
def test_frames_and_times_run_on(monkeypatch, cache, ending):
    monkeypatch.setattr(video, "CACHE_BYTES", cache)
    clip = open_video(videos(17, 20, 45, ending=ending))
    assert_shows(clip, range(60))
    np.testing.assert_allclose(clip.times, np.arange(60) / 25, atol=1e-9)
    assert clip.notes == ()
    assert [number_on(frame) for frame in clip.stream(15, 47, (64, 24), grey=True)] == list(range(15, 47))
    assert number_on(pickle.loads(pickle.dumps(clip))[50]) == 50


def test_samples_are_key_frames_of_every_part(monkeypatch):
    monkeypatch.setattr(video, "CACHE_BYTES", 0)
    clip = as_frames(tuple(map(Path, videos(17, 18, 45))))
    samples = {index: number_on(frame) for index, frame in clip.samples(range(60), 5, clip.size)}
    assert list(samples) == list(samples.values()) == [0, 14, 32, 45, 59]
    assert clip.times[-1] == pytest.approx(59 / 25)


def test_stacks_join_with_their_channels():
    both = np.stack([GREY, 255 - GREY], axis=1)
    paths = [stack("a.tif", both[:25], "TCYX"), stack("b.tif", both[25:], "TCYX", compression="zlib")]
    np.testing.assert_array_equal(open_video(paths), both)
    second = pickle.loads(pickle.dumps(open_video(paths, channel=1)))
    np.testing.assert_array_equal(second[::-1], 255 - GREY[::-1])
    np.testing.assert_array_equal(second.times, 2 * np.arange(60))


def test_the_files_of_one_series_count_once(tmp_path):
    np.testing.assert_array_equal(open_video(write_ome_set(tmp_path, GREY[:12], 4)), GREY[:12])


def test_a_list_of_frames_is_still_a_clip():
    assert len(as_frames(list(GREY))) == 60


@pytest.mark.parametrize("is_video", [True, False])
def test_few_files_are_open_at_once(monkeypatch, is_video):
    monkeypatch.setattr(video, "CACHE_BYTES", 0)
    if is_video:
        paths = videos(*range(3, 60, 3))
    else:
        paths = [stack(f"{first}.tif", GREY[first : first + 3]) for first in range(0, 60, 3)]
    before = len(psutil.Process().open_files())
    with open_video(paths) as clip:
        for index in range(0, 60, 2):
            assert number_on(clip[index]) == index
            assert len(psutil.Process().open_files()) <= before + 1
    assert len(psutil.Process().open_files()) <= before


def test_what_cannot_be_a_part_is_named():
    first, second = videos(30)
    Path("junk.mp4").write_bytes(b"no video" * 100)
    write_video("small.mp4", FRAMES[:4, :32])
    write_video("deep.mkv", GREY[:4].astype(np.uint16), "ffv1", "gray16le")
    stack("stack.tif", FRAMES, "TYXS")
    Path("frame.png").touch()
    causes = {
        "gone.mp4": "does not exist",
        "junk.mp4": "is not a video",
        "small.mp4": "has frames of 128 × 32",
        "deep.mkv": "holds grey of 16 bits",
        "stack.tif": "is a stack",
        "frame.png": "is a single picture",
        first: "is given twice",
    }
    for name, cause in causes.items():
        with pytest.raises((ValueError, OSError), match=f"{name} {cause}"):
            open_video([first, second, name])
    with pytest.raises(ValueError, match="empty"):
        open_video([])
    with pytest.raises(ValueError, match="only paths"):
        as_frames([first, GREY])


def test_too_many_frames_are_refused_before_the_rest_are_read(monkeypatch):
    paths = videos(20, 40)
    Path("junk.mp4").write_bytes(b"no video")
    monkeypatch.setattr(limits, "MAX_FRAMES", 50)
    with pytest.raises(ValueError, match="limit of 50 frames"):
        open_video([*paths, "junk.mp4"])


@pytest.mark.parametrize("is_video", [True, False])
def test_the_part_that_changed_is_named(is_video):
    paths = videos(30) if is_video else [stack("part1.tif", GREY[:30]), stack("part2.tif", GREY[30:])]
    clip = as_frames(paths)
    Path(paths[1]).write_bytes(Path(paths[0]).read_bytes())
    for read in clip.check_unchanged, lambda: clip.array[40]:
        with pytest.raises(OSError, match=f"{paths[1]} has changed"):
            read()


def test_another_rate_is_kept_and_noted():
    clip = open_video([write_video("a.mp4", FRAMES[:10]), write_video("b.mp4", FRAMES[:10], rate=10)])
    np.testing.assert_allclose(clip.times, np.r_[np.arange(10) / 25, 0.4 + np.arange(10) / 10])
    assert "b.mp4 has 10" in clip.notes[0]


def test_a_break_in_the_stamps_is_noted():
    a, b, c = (
        write_video(f"{name}.mkv", FRAMES[:20], ticks=start + 40 * np.arange(20))
        for name, start in zip("abc", (0, 800, 1600), strict=True)
    )
    assert open_video([a, b, c]).notes == ()
    assert "c.mkv begins 0.80 s after a.mkv ends" in open_video([a, c]).notes[0]
    assert "a.mkv begins 1.60 s before b.mkv ends" in open_video([b, a]).notes[0]
    np.testing.assert_allclose(open_video([a, c]).times, np.arange(40) / 25)


@pytest.mark.parametrize(("second", "n_notes"), [("00", 0), ("07", 0), ("30", 1), ("02", 1)])
def test_a_break_in_the_dates_is_noted(second, n_notes):
    first = dated("a.mp4", FRAMES[:30], "2024-05-01T10:00:00Z")
    assert (
        len(open_video([first, dated("b.mp4", FRAMES[30:], f"2024-05-01T10:00:{second}Z")]).notes) == n_notes
    )


def test_an_order_against_the_numbers_is_kept_and_noted():
    clip = open_video(videos(30)[::-1])
    assert number_on(clip[0]) == 30
    assert "part2.mp4 before part1.mp4" in clip.notes[0]


def test_a_part_that_is_left_out_is_noted():
    (note,) = open_video(videos(20, 40)[::2]).notes
    assert "skip from part1.mp4 to part3.mp4" in note


@pytest.mark.parametrize(
    ("names", "skips"),
    [
        ("cage2_9 cage2_10 cage2_12", True),
        ("GH010007 GH030007", True),
        ("GOPR0007 GP010007 GOPR0008", False),
        ("0301_2200 0301_2300 0302_0000", False),
    ],
)
def test_only_a_counter_can_skip(names, skips):
    assert len(order_notes([Path(f"{name}.MP4") for name in names.split()])) == skips


@pytest.mark.parametrize(
    "names", ["part1 part2 part10", "GH010007 GH020007 GH010008", "GOPR0007 GP010007 GP020007 GOPR0008"]
)
def test_names_give_the_order(names):
    paths = [Path(f"{name}.MP4") for name in names.split()]
    assert in_recorded_order(paths[::-1]) == paths
