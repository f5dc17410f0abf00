"""Proofreading: swap, cut, join and remove, from a frame on."""

import numpy as np
import pytest
from scenes import QUICK, Thing, film, overlap, steady

import napari_gops as gops
from napari_gops.motion.synthetic import Camera, arena

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["still", "moving"])
def result(request):
    if request.param == "still":
        return gops.segment_video(arena(2, 24, Camera((256, 192)), seed=2))
    things = [Thing(2, (70, 60), steady(20, 20, 3), (1, 0.5, 0.5)), Thing(3, (55, 50), steady(230, 75, -2))]
    return gops.segment_video(film(things, 24, (-2, 1))[0], settings=QUICK)


def place(result, motion, frame):
    rows = result.measure().of(motion)
    return np.c_[rows["x"], rows["y"]][rows["frame"] == frame]


def test_a_swap_exchanges_masks_and_places_from_that_frame_and_undoes_itself(result):
    swapped = result.swap(2, 3, frame=12)
    assert overlap(swapped.masks[11] == 2, result.masks[11] == 2) > 0.99
    assert overlap(swapped.masks[12] == 2, result.masks[12] == 3) > 0.98
    np.testing.assert_allclose(place(swapped, 2, 18), place(result, 3, 18), atol=3)
    assert overlap(swapped.swap(3, 2, frame=12).masks[18] == 2, result.masks[18] == 2) > 0.99
    assert (swapped.edited, result.edited) == (True, False)


def test_a_cut_is_a_doubt_until_it_is_joined_again_and_is_saved(result, tmp_path):
    cut, new = result.cut(3, frame=12)
    assert (new, cut.motions) == (4, [1, 2, 3, 4])
    assert cut.measure().of(3)["frame"].max() + 1 == cut.measure().of(new)["frame"].min() == 12
    assert (12, "appears", (new,)) in [doubt[:3] for doubt in cut.doubts()]
    cut.save(tmp_path / "cut.gops")
    joined = gops.load(tmp_path / "cut.gops").with_video(result.frames).merge(new, 3)
    assert overlap(joined.masks[18] == 3, result.masks[18] == 3) > 0.99
    assert "appears" not in [doubt.kind for doubt in joined.doubts()]


def test_what_is_removed_is_background_from_then_on(result):
    assert result.rename(3, "Ann").remove(3).names == {}
    assert result.remove(3).motions == [1, 2]
    later = result.remove(3, frame=12)
    assert [(later.masks[frame] == 3).any() for frame in (11, 12)] == [True, False]


def test_outlines_go_with_their_tracks(result):
    moved = result.assign(result.labels == 3)
    assert overlap(moved.masks[12] == 4, result.masks[12] == 3) > 0.98
    parted = result.merge(3, 2).assign(result.labels == 3)
    assert overlap(parted.masks[12] == 3, result.masks[12] == 3) > 0.98


def test_a_split_is_a_guess_and_not_the_users_word(result):
    merged = result.merge(3, 2)
    split = merged.split(2)
    assert not split.corrected[split.labels == 3].any()
    assert split.confidence[split.labels == 3].min() < 1


def test_a_result_is_read_only_compares_as_arrays_do_and_prints_one_line(result):
    for array in (result.labels, result.confidence, result.trajectories.points, result.objects.position):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    np.testing.assert_array_equal(result.masks == 2, result.masks[:] == 2)
    assert (
        repr(result)
        == f"<MotionResult: 3 motions, {len(result.labels):,} tracks, 24 frames, {result.scene} scene>"
    )


def test_measurements_are_found_by_name(result):
    measured = result.rename(3, "Ann").measure()
    np.testing.assert_array_equal(measured.of("Ann")["x"], measured.of(3)["x"])
    with pytest.raises(ValueError, match='named "Bob"'):
        measured.of("Bob")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda result: result.swap(2, 2, 5), "two different"),
        (lambda result: result.swap(1, 2, 5), "is the background"),
        (lambda result: result.swap(2, 3, 24), "no frame 24"),
        (lambda result: result.cut(2, 0), "not seen before"),
        (lambda result: result.remove(2, 12).cut(2, 15), "Nothing of Motion 2"),
    ],
)
def test_an_impossible_edit_says_why(result, edit, cause):
    with pytest.raises(ValueError, match=cause):
        edit(result)
