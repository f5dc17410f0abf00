import cv2
import dots
import numpy as np
import pytest

import napari_gops as gops
from napari_gops.detection.choice.survey import Survey
from napari_gops.motion.synthetic import arena
from napari_gops.runs.preview import preview
from napari_gops.runs.verdicts import verdict_on

pytestmark = pytest.mark.slow

SUBTRACTION = gops.MotionSettings(find_by="background")


def circling(centres, n_frames=40, radius=14):
    turn = np.arange(n_frames)[:, None] / 4 + np.arange(len(centres))
    return np.array(centres) + radius * np.dstack([np.cos(turn), np.sin(turn)])


def verdict(result):
    return verdict_on(result, Survey(result.frames, range(len(result.frames)), 640, None, gops.Progress()))


@pytest.fixture(scope="module")
def sound():
    return gops.segment_video(np.array(arena(8, 40)))


def test_a_right_result_has_no_warning_and_no_note(sound):
    assert (sound.n_motions, sound.warning, sound.remedy, sound.notes) == (9, None, None, ())


def test_movers_without_an_object_are_told(sound):
    result = sound
    for motion in sound.motions[2:]:
        result = result.remove(motion)
    assert verdict(result) == (
        "Much of what moves belongs to no object: teach a detector with a few boxes.",
        "teach",
    )


@pytest.mark.parametrize("has_walls", [False, True])
def test_a_twin_that_never_moves_is_found_or_told(has_walls):
    paths = np.concatenate([circling([(60, 80)]), np.full((40, 1, 2), (145, 60))], axis=1)
    frames = dots.draw(paths, 9, -120, ground=190)
    if has_walls:
        frames[:, :14] = frames[:, -14:] = frames[:, :, :14] = frames[:, :, -14:] = 90
    result = gops.segment_video(frames)
    assert result.n_motions == 3 or "look like the objects" in result.warning


def test_a_preview_of_a_resting_animal_does_not_ask_to_be_taught():
    paths = circling([(100, 80)], 300, 50)
    paths[80:220] = paths[80]
    assert preview(dots.draw(paths, 8), gops.MotionSettings(), 150, gops.Progress()).warning is None


def test_a_given_count_that_is_right_draws_no_warning_and_one_too_high_does():
    frames = dots.draw(circling([(50, 50), (140, 100)]), 8)
    right = gops.segment_video(frames, 3)
    assert (right.warning, right.notes) == (None, ())
    assert "Only 2 of the 5 objects" in gops.segment_video(frames, 6).warning


def test_beads_draw_no_warning_and_no_note():
    result = gops.segment_video(dots.draw(dots.wander(dots.lattice(28), 60, 1), 2.5))
    assert (result.warning, result.notes) == (None, ())


def test_a_texture_that_seethes_is_not_trusted():
    rng = np.random.default_rng(0)
    fields = [cv2.GaussianBlur(rng.normal(size=(120, 160)), (0, 0), 3) for _ in range(17)]
    frames = np.clip(128 + 300 * (np.array(fields[1:]) + fields[:-1]), 0, 255).astype(np.uint8)
    result = gops.segment_video(frames)
    assert result.warning.count(".") == 1
    assert result.remedy is not None


def test_things_that_come_and_go_in_one_corner_ask_for_a_region():
    frames = dots.draw(circling([(50, 110)], 160), 8)
    rng = np.random.default_rng(0)
    for start in range(0, 150, 3):
        place = rng.uniform((130, 20), (180, 70)) + np.arange(8)[:, None] * rng.normal(0, 1.5, 2)
        for frame, centre in zip(frames[start:], place.astype(int).tolist(), strict=False):
            cv2.circle(frame, centre, int(rng.integers(4, 11)), 160, -1)
    assert gops.segment_video(frames, settings=SUBTRACTION).remedy == "region"


def test_a_few_enclosed_objects_that_fall_apart_ask_for_the_count():
    paths = circling([(50, 50), (140, 50), (100, 110)], 60)
    rng = np.random.default_rng(0)
    frames = np.concatenate([dots.draw([places], rng.uniform(3, 12, 3)) for places in paths])
    result = gops.segment_video(frames, settings=SUBTRACTION)
    assert verdict(result.cut(2, 30)[0]).remedy == "count"


def test_a_blob_that_keeps_growing_may_be_a_colony():
    paths = dots.wander(np.array([(100.0, 80)]), 24, 2)
    frames = np.concatenate([dots.draw([places], 9 + frame) for frame, places in enumerate(paths)])
    assert "colony" in gops.segment_video(frames, settings=gops.MotionSettings(find_by="spots")).warning


def test_no_warning_is_given_where_no_object_is_asked_for():
    assert gops.segment_video(dots.draw(circling([(60, 80)], 12), 8), 1).warning is None
