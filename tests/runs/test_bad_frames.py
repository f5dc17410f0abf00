"""Frames that show nothing of the scene add nothing to a summary."""

import cv2
import numpy as np
import pytest
from arenas import SIZE, render, walk
from clips import write_video
from scenes import QUICK, Thing, film, steady
from scipy.ndimage import gaussian_filter

import napari_gops as gops
from napari_gops.io.clips.frames import Clip

pytestmark = pytest.mark.slow

PATH = walk((0, 20, 80), (79, 178, 80))
FLOORS = {
    "plain": np.full(SIZE[::-1], 190.0),
    "marked": 170 + 50 * np.random.default_rng(0).random(SIZE[::-1]),
}


def recording(floor="marked"):
    cover = render([PATH])
    noise = np.random.default_rng(1).normal(0, 1, cover.shape)
    return (FLOORS[floor] * (1 - cover) + 40 * cover + noise).astype(np.uint8)


def summary_of(result):
    return result.summary(zones={"far": [(120, 0), (199, 0), (199, 159), (120, 159)]}).iloc[0]


@pytest.mark.parametrize(("floor", "grey"), [("plain", 0), ("marked", 0), ("marked", 16), ("marked", 255)])
def test_a_blank_opening_is_as_if_it_were_not_segmented(floor, grey, tmp_path):
    frames = recording(floor)
    frames[:10] = grey
    gops.segment_video(frames).save(tmp_path / "a.gops")
    result = gops.load(tmp_path / "a.gops").with_video(frames)
    row = summary_of(result)
    assert result.motions == [1, 2] and "10 frames, first at 0" in result.notes[0]
    assert (row.first_frame, row.duration) == (10, 70)
    assert row[["distance", "max_speed", "latency_far"]].tolist() == pytest.approx([138, 2, 40.5], rel=0.05)
    assert row.mean_area == pytest.approx(
        summary_of(gops.segment_video(recording(floor))).mean_area, rel=0.02
    )
    assert not result.masks[5].any()


@pytest.mark.parametrize("fault", ["covered", "damaged"])
def test_an_object_goes_on_across_bad_frames(fault, monkeypatch):
    frames = recording()
    if fault == "covered":
        frames[30:34, :, :150] = (
            np.random.default_rng(2).integers(0, 255, (16, 15)).repeat(10, 0).repeat(10, 1)
        )
    else:
        frames[30:34] = frames[29]
        monkeypatch.setattr(Clip, "damaged_frames", (30, 31, 32, 33))
    result = gops.segment_video(frames)
    row = summary_of(result)
    assert result.motions == [1, 2]
    assert (row.duration, row.missing_frames, row.inferred_frames, row.rest_time) == (76, 4, 0, 0)
    assert row[["distance", "max_speed"]].tolist() == pytest.approx([158, 2], rel=0.05)


@pytest.mark.parametrize("opening", ["noisy", "titled"])
def test_an_opening_that_is_not_plain_black_does_not_change_the_method(opening):
    frames = recording()
    frames[:10] = np.random.default_rng(2).normal(8, 3 * (opening == "noisy"), frames[:10].shape).clip(0)
    frames[:10, 70:90, 40:160:4] += np.uint8(200 * (opening == "titled"))
    result = gops.segment_video(frames)
    assert result.has_empty_scene and result.bad_frames == tuple(range(10))
    assert summary_of(result).distance == pytest.approx(138, rel=0.02)


@pytest.mark.parametrize("grey", [0, 255])
def test_a_body_is_followed_across_a_flash_under_a_moving_camera(grey):
    frames = film([Thing(2, (60, 50), steady(40, 60, 3))], pan=(-2, 0))[0]
    frames[14:16] = grey
    result = gops.segment_video(frames, settings=QUICK)
    summary = result.summary()
    assert result.bad_frames == (14, 15) and summary["missing_frames"].tolist() == [2]
    assert summary.loc[0, ["distance", "max_speed"]].tolist() == pytest.approx([87, 3], rel=0.1)


def test_bins_count_from_the_end_of_a_black_opening_under_a_moving_camera():
    frames = film([Thing(2, (60, 50), steady(40, 60, 3))], pan=(-2, 0))[0]
    frames[:5] = 0
    bins = gops.segment_video(frames, settings=QUICK).summary(10)
    assert bins[["bin_start", "duration"]].to_numpy().tolist() == [[5, 10], [15, 10], [25, 5]]


def test_lights_that_are_off_for_most_of_a_video_add_no_objects(tmp_path):
    dark = np.random.default_rng(2).normal(4, 1, (320, *SIZE[::-1])).clip(0).astype(np.uint8)
    write_video(tmp_path / "a.mp4", np.r_[recording(), dark][..., None].repeat(3, -1))
    result = gops.segment_video(tmp_path / "a.mp4")
    assert result.motions == [1, 2] and result.bad_frames == tuple(range(80, 400))
    assert summary_of(result).distance == pytest.approx(158, rel=0.05)


def test_a_dim_scene_is_not_blank(tmp_path):
    frames = recording().astype(float)
    frames[:, :30] /= 2  # a wall
    frames[55:] *= 0.08
    write_video(tmp_path / "a.mp4", frames.round().astype(np.uint8)[..., None].repeat(3, -1))
    result = gops.segment_video(tmp_path / "a.mp4")
    assert not result.bad_frames and summary_of(result).distance == pytest.approx(158, rel=0.05)


def test_a_title_does_not_hide_that_the_camera_moves():
    rng = np.random.default_rng(0)
    ground, coat = (gaussian_filter(rng.normal(size=shape), 3) for shape in ((120, 380), (36, 36)))
    frames = np.array([160 + 25 / ground.std() * ground[:, 2 * t : 2 * t + 260] for t in range(60)])
    for t, frame in enumerate(frames):
        frame[40:76, 10 + 3 * t : 46 + 3 * t] = 70 + 25 / coat.std() * coat
    frames[:8] = cv2.putText(np.zeros((120, 260), np.uint8), "Trial 7", (50, 70), 0, 1.2, 255, 2)
    summary = gops.segment_video(frames.clip(0, 255).astype(np.uint8)).summary()
    assert summary["distance"].tolist() == pytest.approx([153], rel=0.05)
