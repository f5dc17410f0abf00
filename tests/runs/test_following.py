"""Following among look-alike discs before a fixed camera, and what the notes then say."""

from dataclasses import replace

import numpy as np
import pytest
from arenas import render, walk

import napari_gops as gops
from napari_gops.motion.outlines.outliners import box_of
from napari_gops.runs.following_notes import OTHERS_UNSURE
from napari_gops.runs.wording import FEW_UNSURE

pytestmark = pytest.mark.slow

APART = walk((0, 20, 80), (11, 50, 80)), walk((0, 140, 84), (11, 160, 84))


def tracked(*paths, radius=7, are_given=False):
    """The true labels, with later discs in front, and their result. Unless given, they are a detector's."""
    cover = np.array([render([path], radius=radius) for path in paths])
    truth = ((cover > 0.5) * np.arange(1, len(paths) + 1).reshape(-1, 1, 1, 1)).max(0)
    video = 40 + 150 * cover.max(0) + np.random.default_rng(0).normal(0, 3, truth.shape)
    result = gops.track_labels(truth, video.astype(np.uint8))
    outlines = replace(result.outlines, painted=result.outlines.painted & are_given)
    return truth, replace(result, outlines=outlines)


def until(path, stop):
    return np.where(np.arange(len(path))[:, None] < stop, path, np.nan)


@pytest.mark.parametrize("is_painted", [False, True])
def test_an_animal_that_passes_under_its_like_stays_itself(is_painted):
    truth, before = tracked(walk((0, 50, 80), (19, 150, 80)), walk((0, 150, 84), (19, 50, 84)))
    own, other = (int(before.masks[0][truth[0] == disc][0]) for disc in (1, 2))
    if is_painted:
        before = before.with_mask(5, own, truth[5] == 1, nearby=False)
    result, motion = before.follow(2, box=box_of(truth[2] == 1))
    assert (motion, result.motions) == (own, [1, 2, 3])
    np.testing.assert_array_equal(np.asarray(result.masks) == other, truth == 2)
    assert np.mean(result.masks[19][truth[19] == 1] == own) > 0.9


@pytest.mark.parametrize(("y", "n_objects"), [(30, 1), (130, 2)], ids=["on its way", "far off"])
def test_a_lost_animal_comes_back_only_where_it_could_have_got_to(y, n_objects):
    truth, before = tracked(until(walk((0, 40, 30), (15, 85, 30)), 6), walk((10, 70, y), (15, 85, y)))
    if n_objects == 1:
        before = before.cut(2, 10)[0]
    assert before.n_motions == 3
    result, _ = before.follow(2, box=box_of(truth[2] == 1))
    assert result.n_motions - 1 == n_objects


def test_a_loose_box_keeps_the_outlines_of_a_tiny_cell():
    truth, before = tracked(*APART, radius=2.2)
    result, _ = before.follow(4, box=np.add(box_of(truth[4] == 1), [-4, -4, 4, 4]))
    np.testing.assert_array_equal(result.masks, before.masks)


@pytest.mark.parametrize("discs", [[2], [1, 2]], ids=["the other", "both"])
def test_a_painting_of_another_object_under_the_same_label_is_not_learnt(discs):
    truth, before = tracked(*APART)
    shared = before.merge(3, 2).with_mask(8, 2, np.isin(truth[8], discs), nearby=False)
    result, motion = shared.follow(2, box=box_of(truth[2] == 1))
    masks = np.asarray(result.masks)
    assert motion == 3 and (masks[truth == 2] == 2).all()
    assert np.mean(masks[11][truth[11] == 1] == 3) > 0.9


def test_what_lies_within_given_labels_is_refused():
    truth, before = tracked(*APART, are_given=True)
    part = (truth[2] == 1) & (np.arange(160) < 80)[:, None]
    with pytest.raises(ValueError, match="painted or given as labels"):
        before.merge(3, 2).follow(2, mask=part)


def test_a_note_on_an_end_goes_once_the_object_goes_past_it():
    truth, before = tracked(until(walk((0, 40, 60), (11, 70, 60)), 6), walk((3, 150, 120), (11, 130, 120)))
    result = before.follow(8, mask=truth[8] == 2)[0]
    result, motion = result.follow(2, mask=truth[2] == 1)
    first, last = result.notes[-2:]
    assert "first seen in frame 3" in first and "last seen in frame 5" in last
    result = result.with_mask(11, motion, truth[5] == 1, nearby=False)
    assert first in result.notes and last not in result.notes


def test_the_others_are_unsure_until_they_are_followed_or_removed():
    truth, before = tracked(*APART)
    before = replace(before, warning=FEW_UNSURE, confidence=before.confidence / 2)
    result, motion = before.follow(2, mask=truth[2] == 1)
    assert result.warning is None and OTHERS_UNSURE in result.notes
    assert OTHERS_UNSURE not in result.follow(2, mask=truth[2] == 2)[0].notes
    assert OTHERS_UNSURE not in result.remove(5 - motion).notes
