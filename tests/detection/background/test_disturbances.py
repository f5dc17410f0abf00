"""What else is in the picture of a real experiment."""

import cv2
import numpy as np
import pytest

import napari_gops as gops
from napari_gops.motion.synthetic import Camera, Poses, Recording, arena

pytestmark = pytest.mark.slow

N_FRAMES = 60
TIME = np.arange(N_FRAMES)
LANES = np.stack(
    [np.c_[100 + side * (2 * TIME - 60), 0 * TIME + y] for side, y in ((1, 45), (-1, 80), (1, 115))], axis=1
).astype(float)


def three_animals():
    poses = Poses(LANES, np.zeros(LANES.shape[:2]), np.full(LANES.shape, (7.0, 4.0)))
    return Recording(poses, np.full(3, -130), Camera((200, 150)), 0)[:]


def names_on_lanes(result, frames=(5, 55)):
    """For each animal, the labels under it in those frames."""
    return [
        {int(result.masks[frame][int(y), int(x)]) for frame in frames for x, y in [LANES[frame, lane]]}
        for lane in range(3)
    ]


def assert_each_keeps_a_name(result):
    names = names_on_lanes(result)
    assert [len(own) for own in names] == [1, 1, 1]
    assert len(set.union(*names) - {0, 1}) == 3


def test_a_hand_in_view_for_a_while_hides_no_animal_and_is_noted():
    frames = three_animals()
    for frame in range(20, 34):
        cv2.ellipse(
            frames[frame], (100, int(70 * np.sin((frame - 20) / 4.5)) - 20), (40, 45), 0, 0, 360, 100, -1
        )
    result = gops.segment_video(frames)
    assert_each_keeps_a_name(result)
    assert any("such as a hand" in note for note in result.notes)


def test_an_arm_that_touches_an_animal_adds_nothing_to_its_path():
    frames = three_animals()
    for frame in range(26, 34):
        x = int(LANES[frame, 0, 0])
        cv2.rectangle(frames[frame], (x - 5, 0), (x + 55, 43), 60, -1)
    result = gops.segment_video(frames)
    (touched,) = names_on_lanes(result)[0]
    row = result.summary().set_index("motion").loc[touched]
    assert row[["distance", "max_speed", "inferred_frames"]].tolist() == pytest.approx([118, 2, 8], rel=0.1)


def test_an_animal_that_crosses_a_dark_line_keeps_its_name_and_does_not_divide():
    frames = three_animals()
    frames[:, :, 97:103] = 60
    result = gops.segment_video(frames)
    assert_each_keeps_a_name(result)
    assert (result.n_motions, result.parents) == (4, {})


def test_a_count_that_is_too_high_cuts_no_animal_up():
    result = gops.segment_video(three_animals(), 5)
    assert_each_keeps_a_name(result)
    assert result.n_motions == 4
    assert [note for note in result.notes if "asked for" in note] == [
        "The tracks show only 3 of the 4 objects asked for."
    ]


def test_a_clock_is_noted_and_a_given_count_leaves_it_out():
    frames = three_animals()
    frames[:, :22, :70] = 0
    for index, frame in enumerate(frames):
        cv2.putText(frame, f"00:{index // 10:02}.{index % 10}", (4, 16), 0, 0.5, 255)
    assert any("clock" in note for note in gops.segment_video(frames).notes)
    assert_each_keeps_a_name(gops.segment_video(frames, 4))


@pytest.mark.parametrize("is_plain", [False, True])
def test_a_spotted_coat_of_the_ground_s_shade_is_one_object(is_plain):
    rng = np.random.default_rng(1)
    ground, one, other = (
        cv2.normalize(cv2.GaussianBlur(rng.random(shape), (0, 0), 1.5), None, 0, 255, cv2.NORM_MINMAX)
        for shape in ((150, 200), (40, 40), (40, 40))
    )
    frames = np.tile(np.where(is_plain, 128, ground).astype(np.uint8), (N_FRAMES, 1, 1))
    for index, frame in enumerate(frames):
        frame[20:60, 10 + 2 * index : 50 + 2 * index] = one
        frame[90:130, 150 - 2 * index : 190 - 2 * index] = other
    assert gops.segment_video(frames).n_motions == 3


def test_tracks_have_the_colour_of_what_they_lie_on():
    frames = np.stack([three_animals(), *[np.full((N_FRAMES, 150, 200), 190, np.uint8)] * 2], axis=-1)
    result = gops.segment_video(frames)
    colours = result.trajectories.colours
    np.testing.assert_allclose(np.median(colours[result.labels > 1], 0), (80, 190, 190), atol=20)


def test_a_black_opening_leaves_the_rest_of_a_short_clip_as_it_is():
    frames = np.asarray(arena(4, 12, Camera((129, 97), texture=20), radii=(12, 8), crossing=True))
    by_tracks = gops.MotionSettings(find_by="feature tracks")
    plain, result = (
        gops.segment_video(clip, settings=by_tracks) for clip in (frames, np.r_[frames[:3] * 0, frames])
    )
    assert result.bad_frames == (0, 1, 2)
    np.testing.assert_array_equal(result.labels, plain.labels)


def test_a_clip_in_which_no_path_is_kept_gives_no_objects_and_a_warning():
    frames = np.full((30, 97, 129), 200, np.uint8)
    frames[14, 40:52, 60:72] = 50
    result = gops.segment_video(frames)
    assert result.n_motions == 1
    assert result.warning


@pytest.mark.parametrize("scene", ["auto", "still"])
def test_a_flickering_pixel_is_refused_in_plain_words(scene):
    clip = np.random.default_rng(0).integers(0, 255, (12, 1, 1), np.uint8)
    with pytest.raises(ValueError, match="No feature could be followed"):
        gops.segment_video(clip, settings=gops.MotionSettings(scene=scene))
