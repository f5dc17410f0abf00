"""Objects come out whole and alone: without their cables, however slow they are, and beside what flickers."""

import cv2
import numpy as np
import pytest

import napari_gops as gops
from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.model import ModelParameters, fit_background
from napari_gops.detection.background.subtraction import View, subtract

pytestmark = pytest.mark.slow

SIZE = 240, 160
N_FRAMES = 64
TIME = np.arange(N_FRAMES)
ARC = np.c_[120 - 80 * np.cos(TIME / 22), 85 + 45 * np.sin(TIME / 22)]


def floor(grey=170):
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 20, SIZE[::-1]), (0, 0), 1.5)
    return np.tile((grey + grain).astype(np.uint8), (N_FRAMES, 1, 1))


def line(frame, points, grey, width):
    cv2.polylines(
        frame, [np.rint(np.multiply(points, 16)).astype(np.int32)], False, grey, width, cv2.LINE_AA, 4
    )


def disc(frame, place, radius, grey):
    cv2.circle(frame, np.rint(place * 16).astype(int).tolist(), 16 * radius, grey, -1, cv2.LINE_AA, 4)


def segmented(frames):
    noise = np.random.default_rng(2).normal(0, 1.5, frames.shape)
    return gops.segment_video(
        (frames + noise).clip(0, 255).astype(np.uint8), settings=gops.MotionSettings(find_by="background")
    )


def assert_follows(result, paths, area, within=2.5):
    rows = result.to_dataframe().query("motion > 1")
    assert rows.motion.nunique() == len(paths)
    for _, own in rows.groupby("motion"):
        misses = np.linalg.norm(np.array(paths)[:, own.frame] - own[["x", "y"]].to_numpy(), axis=2)
        assert np.sum(misses < within, axis=1).max() > 0.9 * N_FRAMES
    assert result.summary().mean_area.to_numpy() == pytest.approx(area, rel=0.3)


@pytest.mark.parametrize(
    ("ground", "coat", "cable", "anchor"), [(170, 40, 40, (120, -5)), (50, 160, 250, (120, 40))]
)
def test_a_cable_is_no_part_of_its_animal(ground, coat, cable, anchor):
    frames = floor(ground)
    for time, (frame, place) in enumerate(zip(frames, ARC, strict=True)):
        disc(frame, place, 11, coat)
        line(frame, [place, (place + anchor) / 2 + (10 * np.sin(time / 2), 0), anchor], cable, 2)
    assert_follows(segmented(frames), [ARC], np.pi * 11**2)


def test_a_long_tail_stays_on_its_larva():
    frames = floor()
    tips = ARC - 45 * np.c_[np.sin(TIME / 22), np.cos(TIME / 22)]
    for frame, place, tip in zip(frames, ARC, tips, strict=True):
        disc(frame, place, 7, 40)
        line(frame, [place, tip], 40, 2)
    mask = segmented(frames).masks[30]
    assert [mask[round(y), round(x)] for x, y in (ARC[30], 0.1 * ARC[30] + 0.9 * tips[30])] == [2, 2]


@pytest.mark.parametrize(("ground", "coat", "travel"), [(170, 50, 20), (40, 150, 55)])
def test_a_worm_that_crawls_less_than_its_length_is_whole(ground, coat, travel):
    frames = floor(ground)
    x = 30 + np.arange(110) + travel * TIME[:, None] / N_FRAMES
    bodies = np.dstack([x, 80 + 8 * np.cos(x / 10)])
    for frame, body in zip(frames, bodies, strict=True):
        line(frame, body, coat, 6)
    area = np.sum(np.abs(frames[0].astype(int) - coat) < abs(ground - coat) / 2)
    assert_follows(segmented(frames), [bodies.mean(1)], area)


@pytest.mark.parametrize("wait", [22, 38])
def test_cars_with_dark_windows_stay_whole_while_they_wait(wait):
    frames = floor(120)
    paths = []
    for lane, roof in enumerate((220, 180, 60)):
        x = np.interp(TIME, [0, 12, 12 + wait, N_FRAMES], [22, 120, 120, 218]).round()
        paths.append(np.c_[x, np.full(N_FRAMES, 35 + 45 * lane)])
        for frame, (x, y) in zip(frames, paths[-1].astype(int), strict=True):
            frame[y - 9 : y + 10, x - 18 : x + 19] = roof
            frame[y - 7 : y + 8, x + 3 : x + 10] = 20
    assert_follows(segmented(frames), paths, 19 * 37)


def clock(frame, time):
    cv2.putText(frame, f"9:{41 + time // 9}.{time * 37 % 100:02}", (4, 18), 0, 0.6, 255, 2)


def boxed_clock(frame, time):
    frame[:24, :110] = 0
    clock(frame, time)


def lamp(frame, time):
    if time % 7 < 3:
        disc(frame, np.array([200, 25]), 16, 255)


@pytest.mark.parametrize("fixture", [clock, boxed_clock, lamp])
def test_what_flickers_in_one_place_is_no_object_and_spoils_none(fixture):
    frames = floor(140)
    paths = [ARC, np.c_[190 - 2 * TIME, np.full(N_FRAMES, 60)]]
    for time, frame in enumerate(frames):
        fixture(frame, time)
        for path in paths:
            disc(frame, path[time], 8, 50)
    assert_follows(segmented(frames), paths, np.pi * 8.5**2)


def test_a_faint_animal_is_found_beside_a_bright_clock_which_is_noted():
    frames = np.full_like(floor(), 140)
    for time, frame in enumerate(frames):
        boxed_clock(frame, time)
        disc(frame, ARC[time], 8, 120)
    result = segmented(frames)
    assert_follows(result, [ARC], np.pi * 8.5**2)
    assert any("clock" in note for note in result.notes)


def test_an_animal_that_fidgets_alone_among_specks_is_not_taken_for_flicker():
    rng = np.random.default_rng(0)
    frames = np.full_like(floor(), 140)
    for frame in frames:
        disc(frame, rng.normal((120, 80), 2), 14, 50)
        frame[rng.integers(160), rng.integers(240)] = 190
    assert not fit_background(
        [View(SIZE, False).of(frame) for frame in frames[::2]], ModelParameters()
    ).has_flicker


@pytest.mark.parametrize("cloth", [30, 245])
def test_a_huge_sleeve_at_the_edge_does_not_set_the_size_of_the_animal(cloth):
    frames = floor(140)
    path = ARC * (0.7, 1)
    for time, frame in enumerate(frames):
        disc(frame, path[time], 6, 50)
        reach = 25 * np.sin(time / 3) + 10 * np.sin(time / 1.3)
        cv2.ellipse(
            frame, (round(240 - reach), round(80 + 10 * np.sin(time / 4))), (40, 70), 0, 0, 360, cloth, -1
        )
    result = segmented(frames)
    (name,) = {int(result.masks[time][round(y), round(x)]) for time, (x, y) in enumerate(path)}
    assert result.summary().set_index("motion").mean_area[name] == pytest.approx(np.pi * 6.5**2, rel=0.3)
    assert not any("shifts" in note or "light changes" in note for note in result.notes)


def test_a_large_plain_hand_is_not_taken_for_a_shadow():
    scene = np.full((*SIZE[::-1], 1), 190, np.uint8)
    picture = cv2.ellipse(scene.copy(), (120, 45), (48, 54), 0, 0, 360, 100, -1)
    assert subtract(picture, scene, AT_REST).residual[45, 120] == pytest.approx(90, abs=3)


def test_a_small_animal_that_paces_a_short_tube_is_not_taken_for_flicker():
    frames = floor()
    pacing = np.c_[120 + 14 * np.sin(TIME / 3.3), np.full(N_FRAMES, 25)]
    for frame, large, small in zip(frames, ARC, pacing, strict=True):
        disc(frame, large, 8, 40)
        disc(frame, small, 6, 40)
    mask = segmented(frames).masks
    assert all(mask[time][25, round(pacing[time, 0])] > 1 for time in TIME[::5])
