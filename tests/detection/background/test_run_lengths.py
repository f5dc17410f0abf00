"""Runs and mosaics against the same work on whole pictures."""

import numpy as np
import pytest
from scipy import ndimage

from napari_gops.detection.background.mosaic import STRONG, Graded, Mosaic
from napari_gops.detection.background.run_lengths import Foreground

EIGHT = np.ones((3, 3))


def random_mask(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(2, 40, 2)) < rng.choice([0, 0.05, 0.2, 0.45, 1])
    mask[:, -1] = False
    return mask


def is_same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize("seed", range(30))
def test_runs_give_the_components_with_their_boxes_and_bitmaps(seed):
    mask = random_mask(seed)
    runs, (labels, count) = Foreground.of(mask), ndimage.label(mask, EIGHT)
    np.testing.assert_array_equal(runs.mask(mask.shape), mask)
    np.testing.assert_array_equal(np.repeat(runs.blob, runs.length) + 1, labels[mask])
    bitmaps, starts = runs.bitmaps(boxes := runs.boxes())
    assert len(boxes) == count
    for blob, (rows, columns) in enumerate(ndimage.find_objects(labels)):
        own = labels[rows, columns] == blob + 1
        assert boxes[blob].tolist() == [columns.start, rows.start, columns.stop, rows.stop]
        np.testing.assert_array_equal(bitmaps[8 * starts[blob] :][: own.size], own.ravel())


@pytest.mark.parametrize("seed", range(30))
def test_groups_are_the_components_of_the_dilated_mask(seed):
    mask, reach = random_mask(seed), np.random.default_rng(seed).integers(1, 6, 2).tolist()
    runs = Foreground.of(mask)
    labels, _ = ndimage.label(ndimage.binary_dilation(mask, np.ones(reach)), EIGHT)
    assert is_same_partition(runs.groups(*reach), labels[runs.y, runs.left])


@pytest.mark.parametrize("seed", range(10))
def test_values_are_read_and_written_at_the_runs(seed):
    mask = random_mask(seed)
    runs, picture = (
        Foreground.of(mask),
        np.random.default_rng(0).integers(256, size=(*mask.shape, 3), dtype="u1"),
    )
    np.testing.assert_array_equal(runs.values_in([picture]), picture[mask])
    grey = picture[..., 1]
    np.testing.assert_array_equal(runs.picture(runs.values_in([grey]), mask.shape), grey * mask)


@pytest.mark.parametrize("seed", range(30))
def test_a_mosaic_keeps_every_patch_with_a_strong_pixel_whole_and_apart(seed):
    rng = np.random.default_rng(seed)
    shape = 3, *rng.integers(1, 70, 2)
    residuals = (rng.random(shape) < rng.choice([0, 0.003, 0.03, 0.3])) * rng.integers(
        256, size=shape, dtype="u1"
    )
    low, high = np.full(shape[1:], 20, "u1"), np.full(shape[1:], 150, "u1")
    mosaic = Mosaic([Graded(residual, low, high) for residual in residuals], int(rng.integers(1, 5)))
    laid = Foreground.of(mosaic.grade)
    runs = mosaic.in_frames(laid)
    np.testing.assert_array_equal(runs.values_in(residuals), laid.values_in([mosaic.residual]))

    labels, _ = ndimage.label(residuals > low, np.pad(EIGHT[None], ((1, 1), (0, 0), (0, 0))))
    clear = np.isin(laid.blob, np.repeat(laid.blob, laid.length)[laid.values_in([mosaic.grade]) == STRONG])
    runs = runs.select(clear)
    assert runs.length.sum() == np.isin(labels, labels[residuals > high]).sum()
    assert is_same_partition(runs.blob, labels[runs.frame, runs.y, runs.left])
