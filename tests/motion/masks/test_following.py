"""A box is the user's word: the object is followed, whatever labels come with it."""

import numpy as np
import pytest
from scenes import Thing, film, overlap, steady

from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.outlines.boxes import box_fit, outline_in_box
from napari_gops.motion.outlines.ferns import Ferns, features_of, log_odds_of, shares_of
from napari_gops.motion.outlines.following import follow
from napari_gops.motion.outlines.object_model import Lesson, ObjectModel
from napari_gops.motion.outlines.outliners import box_of

pytestmark = pytest.mark.slow

N_FRAMES = 14


def followed(clip, labels, first, are_exact=False):
    frames = as_frames(clip)
    model = ObjectModel(Lesson(frames.colour(0, frames.size), labels[0], first), [])
    return dict(follow(frames, labels, range(len(clip)), first, model, are_exact))


@pytest.fixture(scope="module")
def scene():
    """An L, so that its box is no outline of it."""
    parts = [((70, 26), (60, 90)), ((26, 50), (60, 42))]
    frames, masks = film(
        [Thing(2, size, steady(*at, 3), (1, 0.3, 0.3)) for size, at in parts], N_FRAMES, (-2, 0)
    )
    return frames, masks > 0


def joined_to_scenery(truth):
    return 2 * (truth | (np.arange(180) >= 112)[:, None]).astype(np.uint8)


def joined_later(truth):
    return np.concatenate([2 * truth[:4].astype(np.uint8), joined_to_scenery(truth)[4:]])


def in_slabs(truth):
    return truth * (2 + np.arange(320, dtype=np.uint16) // 20)


def missing(truth):
    return np.zeros(truth.shape, np.uint8)


def half_missing(truth):
    return 2 * (truth & (np.arange(180) >= 85)[:, None]).astype(np.uint8)


@pytest.mark.parametrize("are_exact", [False, True])
@pytest.mark.parametrize("spoilt", [joined_to_scenery, joined_later, in_slabs, missing, half_missing])
def test_spoilt_labels_do_not_spoil_the_object(scene, spoilt, are_exact):
    frames, truth = scene
    labels = spoilt(truth)
    first = outline_in_box(frames[0], [frames[1]], labels[0], box_of(truth[0]))
    masks = followed(frames, labels, first, are_exact)
    assert min(overlap(mask, truth[index]) for index, mask in {0: first, **masks}.items()) > 0.85


@pytest.mark.parametrize("margin", [0, 10])
def test_a_loose_box_in_grey_gives_the_object(scene, margin):
    frames, truth = scene
    grey = frames.mean(3, keepdims=True).astype(np.uint8).repeat(3, axis=3)
    box = tuple(np.add(box_of(truth[5]), [-margin, -margin, margin, margin]))
    assert overlap(outline_in_box(grey[5], grey[[4, 6]], missing(truth)[5], box), truth[5]) > 0.8


def test_a_box_round_nothing_is_about_its_ellipse():
    blank = np.full((90, 120, 3), 128, np.uint8)
    mask = outline_in_box(blank, [blank], np.zeros((90, 120), np.uint8), (20, 20, 80, 60))
    assert mask.sum() == pytest.approx(np.pi * 30 * 20, rel=0.15)


def test_labels_bear_out_a_box_only_if_they_keep_to_it(scene):
    truth = scene[1]
    fits = [box_fit(spoilt(truth)[0], box_of(truth[0])) for spoilt in (in_slabs, joined_to_scenery, missing)]
    assert fits == [1, 0, 0]


@pytest.mark.parametrize(
    ("begins", "gap", "joins"),
    [(2, 0, True), (2, 30, False), (0, 0, False)],
    ids=["limb", "apart", "neighbour"],
)
def test_only_a_label_that_begins_on_the_object_joins_it(begins, gap, joins):
    labels = np.zeros((4, 120, 160), np.uint8)
    labels[:, 30:90, 40:80] = 2
    labels[begins:, 50:60, 80 + gap : 90 + gap] = 3
    masks = followed((labels > 0) * np.uint8(200), labels, labels[0] == 2, are_exact=True)
    np.testing.assert_array_equal(masks[3], labels[3] > 0 if joins else labels[3] == 2)


def test_ferns_tell_like_shades_apart_by_their_place():
    """A wheel is as dark as the shadow below it."""
    lab = np.full((90, 60, 3), (200, 128, 128), np.uint8)
    body = np.zeros((90, 60), bool)
    body[10:45, 15:45] = True
    lab[10:80, 15:45, 0] = 40
    features = features_of(lab, body)
    cells = Ferns(features, body).cells(features)
    log_odds = log_odds_of(cells, shares_of(cells, 2.0 * body - 1))
    assert log_odds[25, 30] > 1 > 0 > log_odds[65, 30]
