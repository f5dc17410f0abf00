"""A recording in parts, from segmenting it to opening its run again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches import N_FRAMES, START, STEP, film
from clips import write_video

import napari_gops as gops
from napari_gops.io.clips import video
from napari_gops.io.saved import packet_records

NAMES = ["part1.mp4", "part2.mp4", "part10.mp4"]


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    frames = gops.open_video(film(tmp_path_factory.mktemp("whole") / "whole.mp4", rows=[40, 120]))[:]
    folder = tmp_path_factory.mktemp("split")
    for name, part in zip(NAMES, np.split(frames, [15, 28]), strict=True):
        write_video(folder / name, part)
    return folder


@pytest.fixture
def parts(split, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(split, "day/night")
    return [tmp_path / "day/night" / name for name in NAMES]


@pytest.fixture(scope="module")
def result(split):
    return gops.segment_video([str(split / name) for name in NAMES])


def test_identities_and_times_carry_across(result):
    assert len(result.summary()) == 2
    for _, rows in result.to_dataframe().groupby("motion"):
        np.testing.assert_allclose(rows["time"], np.arange(N_FRAMES) / 25, atol=1e-6)
        np.testing.assert_allclose(rows["x"], START + STEP * np.arange(N_FRAMES), atol=1)


def test_the_run_reopens_with_every_part_after_a_move(result, parts):
    result.with_video(parts).save("day/run.gops")
    Path("day").rename("moved")
    run = gops.load("moved/run.gops")
    assert run.video_paths == tuple(Path("moved/night", name).resolve() for name in NAMES)
    np.testing.assert_array_equal(run.frames.array[-1], result.frames.array[-1])


@pytest.mark.parametrize("n_parts", [1, 3])
def test_a_long_video_is_not_read_through_again(parts, monkeypatch, n_parts):
    monkeypatch.setattr(packet_records, "FEWEST_FRAMES", 0)
    result = gops.segment_video(parts[:n_parts])
    result.save("day/run.gops")
    frames = result.frames.array[:]
    Path("day").rename("moved")
    with monkeypatch.context() as patch:
        patch.setattr(video, "index_packets", None)
        clip = gops.load("moved/run.gops").frames
    np.testing.assert_array_equal(clip.array[::-1], frames[::-1])
    np.testing.assert_array_equal(clip.times, result.frames.times)
    monkeypatch.setattr(packet_records, "__version__", "another")
    monkeypatch.setattr(packet_records, "PacketIndex", lambda **_: pytest.fail("It is out of date."))
    assert len(gops.load("moved/run.gops").frames) == len(frames)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: shutil.copy(path.with_name(NAMES[0]), path)])
def test_a_lost_or_changed_part_is_named_and_the_others_stay_safe(result, parts, harm):
    result.with_video(parts).save("run.gops")
    harm(parts[1])
    run = gops.load("run.gops")
    assert run.frames is None and "part2.mp4" in run.notes[-1]
    with pytest.raises(ValueError, match="the input itself"):
        run.save(parts[2])


def test_no_export_replaces_a_part(result, parts):
    with pytest.raises(ValueError, match="the input itself"):
        result.with_video(parts).export(parts[2], "overlay")


def test_labels_take_a_video_in_parts(result, parts):
    assert gops.track_labels(result.masks[:], parts).video_paths == tuple(parts)
    with pytest.raises(ValueError, match="Labels cannot be split"):
        gops.track_labels(parts)


def test_the_command_joins_a_folder_and_sees_every_part(parts, command, segmented):
    arguments = "segment day --join -e run,summary -o out"
    text = command(arguments)
    assert "One recording of 3 files: part1.mp4, part2.mp4, part10.mp4" in text and "Passed over" not in text
    assert gops.load("out/part1.gops").video_paths == tuple(parts)
    assert len(pd.read_csv("out/all-files.summary.csv")) == 2
    assert "1 skipped" in command(arguments)
    write_video(parts[2], gops.open_video(parts[2])[:-3])
    assert "1 done" in command(arguments)
    assert segmented == ["part1.mp4"] * 2
    assert len(gops.load("out/part1.gops").frames) == N_FRAMES - 3


def test_the_command_refuses_what_cannot_be_joined(parts, command):
    first, second = "day/night/part1.mp4", "day/night/part2.mp4"
    assert "the input itself" in command(f"segment {first} {second} --join -o {second}", 1)
    assert "given twice" in command(f"segment {first} {second} {first} --join", 1)
    assert "gone.mp4 does not exist" in command(f"segment {first} gone.mp4 --join", 1)
    assert "cannot be joined" in command(f"segment {first} tracks.csv --join", 1)
