"""Following, painting, learned outlines and mattes, on a scene whose every pixel is known."""

import av
import cv2
import numpy as np
import pytest
from scenes import QUICK, Thing, film, overlap, steady

import napari_gops as gops
from napari_gops.motion.outlines import sam

pytestmark = pytest.mark.slow

N_FRAMES = 16
MOVER = Thing(2, (60, 50), steady(30, 30, 3), (1, 0.3, 0.3))
STONE = Thing(3, (44, 44), steady(240, 110, -2), (0.3, 0.3, 1))  # it goes with the backdrop
LEARNED = QUICK.model_copy(update={"outlines": "sam"})


@pytest.fixture(scope="module")
def scene():
    frames, truth = film([MOVER, STONE], N_FRAMES, (-2, 0))
    result = gops.segment_video(frames, settings=QUICK)
    assert (result.scene, result.motions) == ("moving", [1, 2])
    return frames, truth, result


def worst(result, motion, truth):
    return min(overlap(result.masks[t] == motion, true) for t, true in enumerate(truth))


@pytest.mark.parametrize("prompt", [{"box": (222, 108, 270, 156)}, {"point": (245, 130)}])
def test_what_does_not_move_is_followed_both_ways(scene, prompt):
    _, truth, before = scene
    result, motion = before.follow(8, **prompt)
    assert (motion, result.motions, result.edited, before.motions) == (3, [1, 2, 3], True, [1, 2])
    assert min(worst(result, 3, truth == 3), worst(result, 2, truth == 2)) > 0.8
    assert result.to_dataframe().query("motion == 3").x.tolist() == pytest.approx(
        261.5 - 2 * np.arange(N_FRAMES), abs=2
    )


def test_following_a_found_object_keeps_its_label_and_joins_its_pieces(scene):
    _, truth, whole = scene
    result, motion = whole.rename(2, "Ann").cut(2, 11)[0].follow(4, point=(70, 55))
    assert (result.name(motion), result.motions) == ("Ann", [1, 2])
    assert worst(result, 2, truth == 2) > 0.85


def test_an_object_is_picked_up_under_its_new_label_after_it_was_hidden():
    wall = Thing(0, (80, 180), steady(120, 0, 0))
    frames, truth = film([Thing(2, (45, 45), steady(30, 70, 8), (1, 0.3, 0.3)), wall], 28)
    before = gops.segment_video(frames, 2, settings=QUICK.model_copy(update={"scene": "moving"})).cut(2, 14)[
        0
    ]
    result, motion = before.follow(2, point=(68, 92))
    assert result.motions == [1, motion]
    assert overlap(result.masks[26] == motion, truth[26] == 2) > 0.8


def test_one_animal_in_an_arena_is_followed_and_the_others_stay_as_they_were():
    clip = np.full((24, 90, 160), 200, np.uint8)
    for frame in range(24):
        clip[frame, 20:32, 4 * frame + 10 : 4 * frame + 26] = clip[
            frame, 60:72, 130 - 4 * frame : 146 - 4 * frame
        ] = 50
    whole = gops.segment_video(clip)
    upper = int(whole.masks[0][26, 18])
    result, motion = whole.cut(upper, 15)[0].follow(3, point=(30, 26))
    assert (len(whole.outlines), motion) == (48, upper)
    np.testing.assert_array_equal(result.masks, whole.masks)


def test_a_box_takes_one_of_two_objects_that_share_a_label(scene):
    _, truth, before = scene
    result, motion = before.follow(8, point=(245, 130))[0].merge(3, 2).follow(8, box=(222, 108, 270, 156))
    assert min(worst(result, motion, truth == 3), worst(result, 2, truth == 2)) > 0.8


def joined_to_scenery(result):
    return result.assign(np.flatnonzero(result.trajectories.to_array()[:, 8, 1] > 70), 2)


@pytest.mark.parametrize(
    "spoil", [joined_to_scenery, lambda result: result.remove(2)], ids=["joined", "missing"]
)
def test_a_box_gives_the_same_object_from_a_spoilt_result(scene, spoil):
    _, truth, whole = scene
    (result, motion), (clean, _) = (each.follow(8, box=(54, 30, 114, 80)) for each in (spoil(whole), whole))
    assert worst(result, motion, truth == 2) > 0.9
    assert worst(result, motion, np.asarray(clean.masks) == 2) > 0.95


def test_a_painted_frame_teaches_the_frames_far_from_it():
    """The load is hitched on after the box's frame. By its motion, it is part of the cart."""
    cart = Thing(2, (60, 50), steady(70, 60, 3), (1, 0.3, 0.3))
    load = Thing(3, (36, 36), lambda frame: (34 + 3 * frame, 67 if frame >= 4 else -50), (1, 0.35, 0.7))
    frames, truth = film([cart, load], 40, (-2, 0))
    before = gops.segment_video(frames, 2, settings=QUICK.model_copy(update={"scene": "moving"}))
    result, motion = before.with_mask(14, 2, truth[14] > 0).follow(1, box=(73, 60, 133, 110))
    assert motion == 2
    np.testing.assert_array_equal(result.masks[14] == 2, truth[14] > 0)
    assert overlap(result.masks[38] == 2, truth[38] > 0) > 0.85
    result, motion = before.with_mask(14, 2, truth[14] == 2).follow(1, box=(73, 60, 133, 110))
    assert overlap(result.masks[38] == motion, truth[38] == 2) > 0.85


def test_a_note_says_where_an_object_was_lost():
    stone = STONE._replace(path=lambda frame: (150 - 2 * frame, 70 if frame < 9 else -99))
    frames, _ = film([stone], N_FRAMES, (-2, 0))
    before = gops.segment_video(frames, settings=QUICK)
    assert "draw a box" in before.warning
    result, motion = before.follow(2, box=(146, 70, 190, 114))
    assert result.warning is None
    assert "last seen in frame 8" in result.notes[-1]
    assert not (result.masks[12] == motion).any()


def test_an_object_that_a_fixed_camera_missed_is_followed():
    frames, truth = film([MOVER, STONE._replace(path=steady(240, 110, 0))], N_FRAMES)
    before = gops.segment_video(frames, settings=QUICK)
    result, motion = before.follow(3, box=(238, 108, 286, 156))
    assert before.scene == "still"
    assert worst(result, motion, truth == 3) > 0.85
    assert worst(result, 2, before.masks == 2) > 0.99


@pytest.mark.parametrize(
    ("frame", "prompt", "cause"),
    [
        (8, {}, "either"),
        (8, {"box": (0, 0, 9, 9), "point": (1, 1)}, "either"),
        (99, {"point": (1, 1)}, "Frame 99"),
        (8, {"point": (400, 1)}, "inside the 320 × 180"),
        (8, {"box": (400, 0, 500, 50)}, "too little"),
        (8, {"box": (0, 0, np.nan, 5)}, "four numbers"),
        (8, {"mask": np.zeros((180, 320))}, "empty"),
    ],
)
def test_a_bad_prompt_is_named(scene, frame, prompt, cause):
    with pytest.raises(ValueError, match=cause):
        scene[2].follow(frame, **prompt)


def lower_half(truth, frame):
    return (truth[frame] == 2) & (np.arange(180) >= 55)[:, None]


def test_a_painted_frame_is_kept_exactly_and_those_nearby_follow(scene, tmp_path):
    frames, truth, before = scene
    result = before.with_mask(2, 2, lower_half(truth, 2))
    np.testing.assert_array_equal(result.masks[2] == 2, lower_half(truth, 2))
    assert min(overlap(result.masks[t] == 2, lower_half(truth, t)) for t in (0, 3, 7)) > 0.8
    np.testing.assert_array_equal(result.masks[15], before.masks[15])

    result.save(tmp_path / "run.gops")
    later = gops.load(tmp_path / "run.gops").with_video(frames).with_mask(4, 2, truth[4] == 2)
    for each in (later, later.follow(8, point=(80, 70))[0]):
        np.testing.assert_array_equal(each.masks[2] == 2, lower_half(truth, 2))


def test_painting_can_make_an_object_and_take_from_another(scene):
    _, truth, before = scene
    result = before.with_mask(8, 300, lower_half(truth, 8))
    np.testing.assert_array_equal(
        result.masks[8], np.where(lower_half(truth, 8), np.uint16(300), before.masks[8])
    )
    assert overlap(result.masks[10] == 300, lower_half(truth, 10)) > 0.8
    for motion, mask, cause in [(1, truth[0], "background"), (2, truth[0, :9], "must match")]:
        with pytest.raises(ValueError, match=cause):
            before.with_mask(0, motion, mask)


def test_mattes_and_cut_outs_hold_the_chosen_object_with_a_soft_edge(scene, tmp_path):
    frames, truth, before = scene
    result = before.follow(8, point=(245, 130))[0]
    for name, what in [("m", "mattes"), ("c", "cutouts"), ("c.mov", None)]:
        result.export(tmp_path / name, what, motions=[2])
    matte, bgra = (cv2.imread(str(tmp_path / name / "000005.png"), cv2.IMREAD_UNCHANGED) for name in "mc")
    assert overlap(matte > 127, truth[5] == 2) > 0.9
    assert (matte[55, 75], matte[130, 250]) == (255, 0)
    assert 100 < np.count_nonzero((matte > 0) & (matte < 255)) < 700
    np.testing.assert_array_equal(bgra, np.dstack([frames[5, ..., ::-1], matte]))
    with av.open(tmp_path / "c.mov") as container:
        decoded = [frame.to_ndarray(format="rgba") for frame in container.decode(video=0)]
    assert len(decoded) == N_FRAMES
    assert np.abs(decoded[5] - np.dstack([frames[5], matte]).astype(int)).mean((0, 1)).max() < 3
    for what, motions, cause in [("tracks", [2], "Only"), ("mattes", [9], "no motion 9")]:
        with pytest.raises(ValueError, match=cause):
            result.export(tmp_path / "other", what, motions=motions)


def test_without_the_extra_the_fast_outlines_stay_and_a_note_says_why(scene, monkeypatch):
    frames, _, fast = scene
    monkeypatch.setattr(sam, "is_installed", lambda: False)
    result = gops.segment_video(frames, settings=LEARNED, tracks=fast.trajectories)
    assert "-m pip install" in result.notes[-1] and "transformers>=" in result.notes[-1]
    np.testing.assert_array_equal(result.masks[5], fast.masks[5])


@pytest.mark.skipif(not sam.is_installed(), reason="needs the sam extra")
class TestWithTheModel:
    def test_outlines_are_close_and_reopen_without_the_extra(self, scene, tmp_path, monkeypatch):
        frames, truth = scene[0][:7], scene[1][:7]
        result = gops.segment_video(frames, settings=LEARNED.model_copy(update={"scene": "moving"}))
        assert (result.notes, result.edited, len(result.outlines)) == ((), False, 7)
        assert worst(result, 2, truth == 2) > 0.9
        result, motion = result.follow(3, point=(255, 130))
        assert worst(result, motion, truth == 3) > 0.85
        result.save(tmp_path / "run.gops")
        monkeypatch.setattr(sam, "is_installed", lambda: False)
        np.testing.assert_array_equal(gops.load(tmp_path / "run.gops").with_video(frames).masks, result.masks)

    def test_the_memory_gives_the_whole_object_from_a_part_of_it(self, scene):
        frames, truth = scene[0], scene[1] == 2
        mend = sam.load(LEARNED.sam_model, gops.Progress()).remembering(frames[0], truth[0])
        part = truth[6] & (np.arange(180) < 70)[:, None]
        assert overlap(part, truth[6]) < 0.9 < 0.95 < overlap(mend(frames[6], part), truth[6])

    def test_where_the_memory_sees_nothing_the_rough_mask_stays(self, scene):
        frames, truth = scene[0], scene[1] == 2
        mend = sam.load(LEARNED.sam_model, gops.Progress()).remembering(frames[0], truth[0])
        np.testing.assert_array_equal(mend(np.zeros_like(frames[6]), truth[6]), truth[6])
