import numpy as np
import pytest
from scenes import HEIGHT, QUICK, WIDTH, Thing, film, overlap, steady

import napari_gops as gops
from napari_gops.motion.masks.guided_filter import guided_filter

pytestmark = pytest.mark.slow

THINGS = [
    Thing(2, (80, 60), steady(20, 30, 3), (1, 0.3, 0.3)),
    Thing(3, (50, 50), steady(200, 70, -3), (0.3, 0.3, 1)),
]


@pytest.fixture(scope="module")
def scene():
    frames, masks = film(THINGS, 24, (-1, 0))
    return gops.segment_video(frames, settings=QUICK), masks


def test_each_body_carries_its_tracks_label_out_to_its_edges(scene):
    result, truth = scene
    masks = np.asarray(result.masks)
    assert masks.shape == truth.shape
    assert set(np.unique(masks)) == {0, 2, 3}
    for label in (2, 3):
        assert (
            min(overlap(mask == label, true == label) for mask, true in zip(masks, truth, strict=True)) > 0.85
        )


def test_motion_outlines_a_grey_body_that_looks_like_its_backdrop():
    frames, truth = film([Thing(2, (70, 60), steady(60, 50, 3))], 16, (-2, 0))
    masks = gops.segment_video(frames.mean(3).astype(np.uint8), settings=QUICK).masks
    assert min(overlap(masks[t] > 0, truth[t] > 0) for t in (0, 8, 15)) > 0.88


def test_masks_do_not_flicker(scene):
    held_still = [np.roll(scene[0].masks[t] == 2, -3 * t, axis=1) for t in range(12)]
    assert min(map(overlap, held_still, held_still[1:])) > 0.95


def test_a_mask_is_the_same_whatever_was_read_before(scene):
    in_order = list(scene[0].masks)
    fresh = scene[0].rename(2, "same").masks
    for index in (17, 3, -1, 4):
        np.testing.assert_array_equal(fresh[index], in_order[index])


def test_masks_follow_an_edit(scene):
    assert set(np.unique(scene[0].merge(3, 2).masks[5])) == {0, 2}


def test_masks_keep_to_the_region():
    region = np.zeros((HEIGHT, WIDTH), bool)
    region[50:] = True
    mask = gops.segment_video(film(THINGS, 10)[0], settings=QUICK, region=region).masks[5]
    assert mask[50:60].any()
    assert not mask[:50].any()


def test_the_guided_filter_equals_a_ridge_regression_in_each_window():
    rng = np.random.default_rng(0)
    guide, image = rng.random((9, 9, 3), np.float32), rng.random((9, 9), np.float32)
    predictions = []
    for y, x in np.ndindex(3, 3):
        colours, values = (
            guide[y + 2 : y + 5, x + 2 : x + 5].reshape(9, 3),
            image[y + 2 : y + 5, x + 2 : x + 5].ravel(),
        )
        centred = colours - colours.mean(0)
        slope = np.linalg.solve(centred.T @ centred / 9 + 0.1 * np.eye(3), centred.T @ values / 9)
        predictions.append(values.mean() + (guide[4, 4] - colours.mean(0)) @ slope)
    assert guided_filter(guide, image, 3, 0.1)[4, 4] == pytest.approx(np.mean(predictions), abs=1e-4)


def test_a_part_that_is_given_its_own_label_keeps_to_its_tracks():
    frames, truth = film([Thing(2, (120, 80), steady(60, 50, 2))], 12, (-1, 0))
    whole = gops.segment_video(frames, settings=QUICK)
    tracks = whole.trajectories
    first = tracks.points[tracks.offsets[:-1], 0] - 2 * tracks.spans[:, 0]
    result = whole.assign((whole.labels == 2) & (first < 120))
    assert overlap(result.masks[5] == 3, (truth[5] == 2) & (np.arange(320) < 130)) > 0.85
