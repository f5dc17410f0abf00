import cv2
import dots
import numpy as np
import pytest
from scenes import Thing, film, steady

import napari_gops as gops
from napari_gops.motion import synthetic

pytestmark = pytest.mark.slow

STILL = gops.MotionSettings(scene="still")


def drifting_tissue():
    """The nuclei fill the field, and move as one, which looks like a camera's pan."""
    paths = dots.wander(dots.lattice(17), 12, 0.3) + np.linspace((-6, -6), (6, 6), 12)[:, None]
    return dots.draw(paths, 6.5, np.random.default_rng(0).uniform(80, 180, paths.shape[1])), paths


def mostly_at_rest():
    paths = np.repeat(dots.lattice(24)[None], 16, axis=0)
    paths[:, ::2] = dots.wander(paths[0, ::2], 16, 0.6)
    return dots.draw(paths, 5), paths


def barely_moving():
    paths = dots.wander(dots.lattice(36), 30, 0.05)
    return dots.draw(paths, 6), paths


def at_rest():
    paths = np.repeat(dots.lattice(40)[None], 8, axis=0)
    return dots.draw(paths, 4, -90, ground=180), paths


@pytest.mark.parametrize("scene", [drifting_tissue, mostly_at_rest, barely_moving, at_rest])
def test_every_spot_is_followed_at_one_press(scene):
    frames, paths = scene()
    result = gops.segment_video(frames)
    assert (result.scene, result.n_motions - 1, result.warning) == ("still", paths.shape[1], None)
    assert dots.followed(result, paths, 3) > 0.98


def test_animals_are_found_by_subtraction_and_marks_on_their_floor_are_not():
    frames = np.array(synthetic.arena(3, 40))
    for frame in frames:
        for place in (40, 40), (470, 40), (40, 340), (470, 340):
            cv2.circle(frame, place, 5, 60, -1)
    result = gops.segment_video(frames)
    assert (result.found_by, result.n_motions, result.warning) == ("background", 4, None)


@pytest.mark.parametrize("pitch", [50, 30])
def test_wells_are_not_taken_for_what_swims_in_them(pitch):
    wells = dots.lattice(pitch, jitter=0)
    turn = np.arange(40)[:, None] / 3 + np.arange(len(wells))
    paths = wells + pitch / 5 * np.dstack([np.cos(turn), np.sin(turn)])
    frames = dots.draw([wells], 0.42 * pitch, 80, 120, 0) - dots.draw(paths, 2.5, 110, 10)
    result = gops.segment_video(frames)
    assert (result.n_motions - 1, result.warning) == (len(wells), None)
    assert dots.followed(result, paths, 2) > 0.98


def test_an_empty_arena_has_no_objects():
    frames = dots.draw(np.empty((8, 0, 2)), 1, ground=180)
    frames[:, :10] = frames[:, -10:] = frames[:, :, :10] = frames[:, :, -10:] = 70
    result = gops.segment_video(frames)
    assert result.motions == [1]
    assert "Nothing was seen to move" in result.warning


@pytest.mark.parametrize(
    "frames",
    [
        lambda: drifting_tissue()[0],
        lambda: np.array(synthetic.arena(3, 30)),
        lambda: film([Thing(2, (50, 40), steady(30, 60, 3))])[0],
    ],
    ids=["spots", "animals", "camouflaged"],
)
def test_auto_still_and_still_give_one_result(frames):
    auto, still = gops.segment_video(frames()), gops.segment_video(frames(), settings=STILL)
    assert (auto.scene, auto.found_by, auto.warning) == ("still", still.found_by, still.warning)
    assert auto.to_dataframe().equals(still.to_dataframe())


def test_a_pan_is_a_moving_scene_and_warns_if_it_is_called_still():
    frames, _ = film([Thing(2, (50, 40), steady(30, 60, 3, 1))], pan=(4, 0))
    auto = gops.segment_video(frames)
    assert (auto.scene, auto.found_by, auto.warning) == ("moving", "feature tracks", None)
    assert "camera seems to move" in gops.segment_video(frames, settings=STILL).warning


@pytest.mark.parametrize("pan", [(0, 0), (0.3, 0.1), (1, 0), (-6, 1)])
def test_textured_scenery_alone_gives_no_object_however_the_camera_drifts(pan):
    assert gops.segment_video(film([], 20, pan)[0]).motions == [1]


@pytest.mark.parametrize("seed", range(2))
def test_animals_on_a_faint_floor_that_drifts_and_shakes_are_in_a_still_scene(seed):
    recording = synthetic.arena(8, 60, synthetic.Camera(drift=(20, 8), shake=0.7), seed=seed)
    result = gops.segment_video(recording[:])
    assert (result.scene, result.found_by, result.n_motions) == ("still", "background", 9)


def test_a_body_that_fills_the_picture_is_one_or_is_warned_of():
    result = gops.segment_video(film([Thing(2, (240, 135), steady(20, 22, 1.5), (1, 0.5, 0.5))], 20)[0])
    assert result.motions == [1, 2] or result.warning


@pytest.mark.parametrize("find_by", ["background", "spots", "feature tracks"])
def test_the_user_can_overrule_the_choice(find_by):
    frames = dots.draw(dots.wander(dots.lattice(50), 12, 2), 7)
    assert gops.segment_video(frames, settings=gops.MotionSettings(find_by=find_by)).found_by == find_by


@pytest.mark.parametrize("n_frames", [2, 3, 5, 9])
def test_the_shortest_clips_are_tried_too(n_frames):
    paths = dots.wander(dots.lattice(30), n_frames, 1)
    assert dots.followed(gops.segment_video(dots.draw(paths, 5)), paths, 2) > 0.95
