from dataclasses import replace

import numpy as np
import pytest
from clips import write_video
from scenes import QUICK, Thing, film, steady, true_labels

import napari_gops as gops

pytestmark = pytest.mark.slow

THINGS = [Thing(2, (70, 60), steady(20, 20, 3), (1, 0.5, 0.5)), Thing(3, (55, 50), steady(230, 110, -2, -1))]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    frames, masks = film(THINGS, 20)
    result = gops.segment_video(
        write_video(tmp_path_factory.mktemp("clip") / "two.mp4", frames), settings=QUICK
    )
    return result, true_labels(result.trajectories, masks)


def test_an_edit_leaves_the_earlier_result_alone(scene):
    result, _ = scene
    before = result.labels.copy()
    edited = result.assign([0, 1])
    assert edited.labels[:2].tolist() == [4, 4]
    assert np.flatnonzero(edited.corrected).tolist() == [0, 1]
    np.testing.assert_array_equal(result.labels, before)


def test_a_merge_keeps_the_other_labels_and_a_split_undoes_it(scene):
    result, truth = scene
    assert result.merge(2, 1).motions == [1, 3]
    assert (result.merge(3, 2).split(2).labels == truth)[truth > 1].mean() > 0.9


def test_names_go_with_their_tracks(scene):
    result = scene[0].rename(3, " cart ").set_background(3)
    assert (result.name(1), result.name(3)) == ("cart", "Motion 3")
    np.testing.assert_array_equal(result.labels == 1, scene[0].labels == 3)
    assert result.merge(1, 2).names == {}


@pytest.mark.parametrize("lost_to", [1, 2, 0])
def test_one_click_and_refine_mend_a_whole_body(scene, lost_to):
    result, truth = scene
    wrong = replace(result, labels=np.where(result.labels == 3, lost_to, result.labels))
    clicked = np.argmax(result.confidence * result.trajectories.lengths * (truth == 3))
    mended = wrong.assign([clicked]).refine()
    assert (mended.labels[truth == 3] == 3).mean() > 0.85
    assert (mended.labels[truth != 3] == 3).mean() < 0.01


def test_a_slip_of_the_hand_does_not_take_the_background_with_it(scene):
    result, _ = scene
    slipped = result.assign([np.flatnonzero(result.labels == 1)[300]], 2).refine()
    assert 1 <= (slipped.labels != result.labels).sum() <= 31


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda result: result.merge(9, 1), "no motion 9"),
        (lambda result: result.assign([10**7], 2), "tracks 0 to"),
        (lambda result: result.refine(), "Assign some tracks"),
        (lambda result: result.assign([0]).split(4), "cannot be split"),
        (lambda result: result.with_video(np.zeros((5, 30, 30))), "not the clip"),
    ],
)
def test_an_impossible_edit_says_why(scene, edit, cause):
    with pytest.raises(ValueError, match=cause):
        edit(scene[0])


def test_a_saved_run_opens_with_the_same_masks_and_can_be_segmented_again(scene, tmp_path):
    scene[0].save(tmp_path / "run.gops")
    loaded = gops.load(tmp_path / "run.gops")
    np.testing.assert_array_equal(loaded.masks[7], scene[0].masks[7])
    np.testing.assert_array_equal(gops.segment_trajectories(loaded.trajectories).labels, scene[0].labels)


def test_tracks_open_without_their_video(tmp_path):
    video = write_video(tmp_path / "clip.mp4", film(THINGS, 12)[0])
    gops.segment_video(video, settings=QUICK).save(tmp_path / "run.gops")
    moved = video.rename(tmp_path / "elsewhere.mp4")
    loaded = gops.load(tmp_path / "run.gops")
    with pytest.raises(ValueError, match=r"clip\.mp4 cannot be opened"):
        _ = loaded.masks
    assert loaded.with_video(moved).masks[5].any()
