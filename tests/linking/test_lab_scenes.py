"""Animals that hide, marks that last and things that flicker, in drawn clips whose truth is known."""

import cv2
import numpy as np
import pytest

import napari_gops as gops
from tests.arenas import render, walk
from tests.linking.test_linker import BLOBS, linked, scene_of

pytestmark = pytest.mark.slow

SIZE = 200, 140
LID = 140  # the column from which the floor is covered
UNDER_LID = {"lid": [(LID, 0), (200, 0), (200, 140), (LID, 140)]}
TOUR = walk((0, 25, 110), (20, 40, 30), (45, 130, 35), (65, 130, 35), (90, 125, 110), (119, 40, 70))


def filmed(paths, under=None, over=None, radius=7):
    """Each further animal is paler. `under` and `over` paint on a frame before the animals and after."""
    frames = np.full((len(paths[0]), *SIZE[::-1]), 190.0)
    for index, frame in enumerate(frames if under else ()):
        under(frame, index)
    for index, path in enumerate(paths):
        frames += (40 + 30 * index - frames) * render([path], SIZE, radius)
    frames = frames.astype(np.uint8)
    for index, frame in enumerate(frames if over else ()):
        over(frame, index)
    return (frames + np.random.default_rng(0).normal(0, 1.5, frames.shape)).clip(0, 255).astype(np.uint8)


def lid(frame, _):
    frame[:, LID:] = 110


def errors(result, path):
    """In each frame, for the object that keeps nearest to the path. NaN where that has no row."""
    found = []
    for _, own in result.to_dataframe().groupby("motion"):
        places = own.set_index("frame")[["x", "y"]].reindex(range(len(path))).to_numpy()
        found.append(np.linalg.norm(places - path, axis=1))
    return min(found, key=lambda misses: np.nan_to_num(misses, nan=100).mean())


def visits_to(x, *stays, y=70):
    """A path of 160 frames that roams on the left, and is at `x` in each stay of first and last frame."""
    stops = [(0, x, 70) if stays[0][0] == 0 else (0, 30, y)]
    for first, last in stays:
        stops += [(first - 12, x - 60, 70), (first, x, 70)] * (first > 0) + [(last, x, 70)]
        stops += [(last + 12, x - 60, 70), (last + 26, x - 120, y)] * (last < 159)
    return walk(*stops, *[(159, 30, 140 - y)] * (stops[-1][0] < 159))


@pytest.mark.parametrize(
    "stays", [[(35, 55), (105, 125)], [(0, 40), (100, 120)], [(50, 159)]], ids=["twice", "start", "end"]
)
def test_time_under_a_lid_counts_for_its_zone_and_is_marked(stays):
    path = visits_to(170, *stays, y=25)
    result = gops.segment_video(filmed([path], over=lid)).with_analysis(zones=UNDER_LID)
    (row,) = result.summary().itertuples()
    inside = np.sum(path[:, 0] > LID)
    assert (row.entries_lid, row.first_frame, row.last_frame) == (len(stays), 0, 159)
    assert row.time_in_lid == pytest.approx(inside, abs=3 * len(stays))
    assert row.inferred_time_in_lid == pytest.approx(np.sum(path[:, 0] > LID + 7), abs=3 * len(stays))
    assert row.rest_time <= row.duration - row.inferred_frames
    assert ["out of sight" in note for note in result.notes] == [True]


def test_an_animal_that_walks_off_the_picture_waits_at_its_edge_and_comes_back_as_itself():
    path = visits_to(225, (40, 55), (105, 120), y=25)
    zone = [(170, 40), (200, 40), (200, 100), (170, 100)]
    (row,) = gops.segment_video(filmed([path])).with_analysis(zones={"arm": zone}).summary().itertuples()
    assert (row.entries_arm, row.missing_frames) == (2, 0)
    assert row.time_in_arm == pytest.approx(np.sum(path[:, 0] > 170), abs=3)


@pytest.mark.parametrize("n_motions", [None, 3])
def test_two_that_hide_together_come_out_as_themselves(n_motions):
    paths = visits_to(170, (30, 90), y=20), visits_to(170, (60, 120), y=120)
    result = gops.segment_video(filmed(paths, over=lid), n_motions)
    assert result.n_motions == 3
    for path in paths:
        assert errors(result, path)[path[:, 0] < LID - 7].max() < 3


@pytest.mark.parametrize("n_motions", [None, 5])
def test_those_who_pass_through_are_newcomers_although_each_enters_where_the_last_left(n_motions):
    sides = [(-20, 220), (220, -20)] * 2
    paths = [
        walk((0, start, 70), (40 * turn + 1, start, 70), (40 * turn + 32, end, 70), (165, end, 70))
        for turn, (start, end) in enumerate(sides)
    ]
    result = gops.segment_video(np.minimum.reduce([filmed([path]) for path in paths]), n_motions)
    assert result.summary().inferred_frames.tolist() == [0] * 4


@pytest.mark.parametrize("n_motions", [None, 2])
@pytest.mark.parametrize("radius", [7, 11])
def test_a_stain_takes_neither_the_name_nor_a_part_of_the_path(n_motions, radius):
    def stain(frame, index):
        if index > 50:
            cv2.circle(frame, (130, 35), min(index - 50, radius), 80, -1)

    result = gops.segment_video(filmed([TOUR], under=stain), n_motions)
    assert (result.n_motions, result.notes) == (2, ())
    assert errors(result, TOUR)[70:].max() < 4
    walked = np.linalg.norm(np.diff(TOUR, axis=0), axis=1).sum()
    assert result.summary().distance.sum() == pytest.approx(walked, rel=0.05)


def test_a_sleeper_that_another_brushes_past_is_no_stain():
    sleeper = walk((0, 180, 120), (15, 138, 75), (119, 138, 75))
    result = gops.segment_video(filmed([TOUR, sleeper]))
    assert result.n_motions == 3
    assert errors(result, sleeper).max() < 4


def test_two_that_sleep_in_turn_and_wake_each_other_are_not_one_animal_and_its_stains():
    def shifts(bed, far, first):
        stops = [(0, bed, 70)]
        for start in range(first, 960, 120):
            stops += [
                (start + 1, bed, 70),
                (start + 25, far, 30),
                (start + 35, far, 110),
                (start + 59, bed, 70),
            ]
        return walk(*stops, (960, bed, 70))

    paths = shifts(94, 20, 0), shifts(106, 180, 60)
    result = gops.segment_video(filmed(paths))
    assert result.n_motions == 3
    assert max(np.nanmedian(errors(result, path)) for path in paths) < 2


def sleeve(frame, index):
    reach = int(22 * np.sin(index / 6))
    cv2.ellipse(frame, (222 - reach, 70 + reach // 2), (20, 25), 0, 0, 360, 70, -1)


def clock(frame, index):
    frame[:18, :110] = 0
    cv2.putText(frame, f"10:{index // 25:02}.{index % 25 * 40:03}", (2, 14), 0, 0.5, 255, 2)


@pytest.mark.parametrize("n_motions", [None, 2])
@pytest.mark.parametrize("nuisance", [sleeve, clock])
def test_what_only_flickers_or_sways_is_no_animal(nuisance, n_motions):
    result = gops.segment_video(filmed([TOUR], over=nuisance), n_motions)
    assert result.n_motions == 2
    assert errors(result, TOUR).max() < 2
    assert not any("raise it" in note for note in result.notes)


def test_the_linker_drops_and_notes_what_waxes_and_wanes_but_keeps_a_sleeper():
    time = np.arange(len(TOUR))
    sway = np.c_[np.sin(time / 5), np.cos(time / 7)]
    radii = np.full((3, len(TOUR)), 7.0)
    radii[2] = 9 + 5 * np.sin(time / 4)
    answer = linked(scene_of([TOUR, np.add((220, 40), sway), (220, 110) + 4 * sway], radii), BLOBS)
    assert {name for _, name in answer.motion} == {0, 1}
    assert ["sways in place" in note for note in answer.notes] == [True]


def test_steps_longer_than_the_body_are_followed():
    turns = np.random.default_rng(3).uniform(0.6, 1.1, (3, 50)).cumsum(1)
    paths = [(35 + 65 * k, 70) + np.c_[15 * np.cos(turn), 40 * np.sin(turn)] for k, turn in enumerate(turns)]
    result = gops.segment_video(filmed(paths, radius=4))
    assert (result.n_motions, result.notes) == (4, ())
    assert max(errors(result, path).max() for path in paths) < 2


def test_a_right_count_is_not_questioned_for_a_passing_speck():
    def fly(frame, index):
        if 10 < index < 25:
            cv2.circle(frame, (190, 9 * index - 90), 6, 40, -1)

    assert gops.segment_video(filmed([TOUR], over=fly), 2).notes == ()


def test_a_large_thing_that_does_not_reach_in_from_outside_is_not_called_a_hand():
    def clump(frame, index):
        if 30 < index < 60:
            cv2.circle(frame, (50 + index // 2, 85), 22, 40, -1)

    assert not any(
        "far larger" in note for note in gops.segment_video(filmed([TOUR], over=clump, radius=5)).notes
    )
