"""From boxes to what the network is asked to learn, and from its answer back to objects."""

import cv2
import numpy as np
import pytest
from scipy.special import logit

from napari_gops.detection.measuring import measure_detections
from napari_gops.detection.trained import shapes
from napari_gops.detection.trained.box_masks import mask_in_box
from napari_gops.detection.trained.crops import batches
from napari_gops.detection.trained.marks import marks_by_frame
from napari_gops.detection.trained.model import CENTRE, MASK, N_PLANES, SHAPE, Profile
from napari_gops.detection.trained.peaks import find_peaks, outline_peaks
from napari_gops.detection.trained.planes import CHANGE, GREY, backdrop_of
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.detection.trained.review import reviewed
from napari_gops.detection.trained.scaling import MarkedClip, profile_of
from napari_gops.detection.trained.sheets import sheet_of
from napari_gops.io.clips.frames import as_frames
from napari_gops.objects.examples import Example
from napari_gops.objects.regions import Runs
from napari_gops.progress import Progress

SIZE = 80, 64


def rod(centre, degrees, half_axes=(9, 3)):
    return cv2.ellipse(np.zeros(SIZE[::-1], np.uint8), centre, half_axes, degrees, 0, 360, 1, -1) > 0


def planes_of(mask, contrast=3):
    planes = np.zeros((*mask.shape, N_PLANES), np.float32)
    planes[..., GREY] = contrast * mask + np.random.default_rng(0).normal(0, 0.15, mask.shape)
    return planes


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def sheet(mask, example):
    (marks,) = marks_by_frame([example], SIZE)
    return sheet_of(marks, planes_of(mask), SIZE, True, Recipe(), Progress())


def test_a_shape_comes_back_from_its_code():
    halves = np.random.default_rng(0).normal(0, 4, (50, 2, 2))
    ellipses = halves @ halves.mT + np.eye(2)
    np.testing.assert_allclose(shapes.decode(shapes.encode(ellipses)), ellipses, atol=1e-9)
    np.testing.assert_allclose(shapes.encode(np.diag([64.0, 4.0])[None]), [[np.log(4), np.log(2), 0]])


@pytest.mark.parametrize("contrast", [3, -3, 0])
def test_a_loose_box_gives_the_pixels_that_stand_out_or_else_its_ellipse(contrast):
    truth = rod((40, 30), 35)
    is_ground = np.ones_like(truth)
    is_ground[19:43, 27:51] = False
    window, mask = mask_in_box(planes_of(truth, contrast), np.array([27, 19, 51, 43.0]), is_ground)
    expected = truth if contrast else rod((39, 31), 0, (12, 12))
    assert overlap(mask, expected[window]) > 0.85


def test_a_given_mask_is_taken_as_it_is_and_a_misplaced_box_is_moved_onto_its_object():
    truth = rod((40, 30), 35)
    painted = rod((40, 30), 120)
    assert np.array_equal(sheet(truth, Example.from_labels(0, painted)).targets[..., 1], painted)
    np.testing.assert_allclose(sheet(truth, Example(0, [(31, 17, 53, 39)])).centres, [(40.5, 30.5)], atol=0.3)


def test_nothing_is_learned_outside_the_marked_area_and_a_box_may_overhang():
    targets = sheet(rod((2, 30), 0), Example(0, [(-8, 22, 12, 38)], within=(-5, 10, 30, 50))).targets
    assert targets[10:50, :30, 2].all()
    assert targets[..., 2].sum() == 40 * 30
    assert targets[..., 0].max() > 0.9


def test_targets_stay_on_their_object_however_a_crop_is_turned():
    one = sheet(rod((40, 30), 35), Example(0, [(29, 19, 52, 42)]))
    (batch,) = batches([[one]], False, range(1), Recipe(on_object=1, batch=40))
    whole = ~(batch.mask[:, [0, -1]].any((1, 2)) | batch.mask[:, :, [0, -1]].any((1, 2)))
    assert whole.sum() > 10
    for planes, centre, _, shape, mask, _ in zip(*(column[whole] for column in batch), strict=True):
        assert np.corrcoef(planes[..., GREY].ravel(), mask.ravel())[0, 1] > 0.8
        pixels = np.argwhere(mask > 0.5)[:, ::-1] + 0.5
        peak = np.unravel_index(centre.argmax(), centre.shape)
        np.testing.assert_allclose(2 * np.array(peak[::-1]) + 1, pixels.mean(0), atol=1.3)
        np.testing.assert_allclose(shape[peak], shapes.encode(4 * np.cov(pixels.T)[None])[0], atol=0.15)


def test_a_perfect_answer_gives_two_rods_that_lie_side_by_side():
    rods = rod((36, 30), 60), rod((42, 27), 60)
    one = sheet(rods[0] | rods[1], Example.from_labels(0, np.where(rods[0], 1, 2 * rods[1])))
    output = np.zeros((SIZE[1] // 2, SIZE[0] // 2, MASK.stop), np.float32)
    output[..., CENTRE] = logit(cv2.resize(one.targets[..., 0], None, fx=0.5, fy=0.5).clip(1e-3, 0.999))
    output[..., SHAPE] = shapes.encode(one.ellipses)[one.owner[::2, ::2].astype(int)]
    cells = one.targets[..., 1].reshape(len(output), 2, -1, 2).transpose(0, 2, 1, 3)
    output[..., MASK] = 10 * cells.reshape(*output.shape[:2], 4) - 5
    peaks = find_peaks([output], np.ones((1, 2)), 0.3)
    labels = outline_peaks(peaks, [output], np.ones((1, 2)), SIZE)
    assert labels.max() == 2
    assert all(max(overlap(labels == label, each) for label in (1, 2)) > 0.8 for each in rods)


def test_a_later_example_replaces_a_box_of_the_same_object_and_keeps_its_neighbour():
    first = Example(2, [(10, 10, 20, 20), (16, 10, 26, 20)])
    (marks,) = marks_by_frame([first, Example(2, [(11, 10, 21, 20)], (11, 10, 21, 20))], SIZE)
    assert marks.boxes.tolist() == [[16, 10, 26, 20], [11, 10, 21, 20]]


def test_a_clear_unmarked_object_is_left_open_unless_the_user_said_that_it_is_none():
    corners = np.array([(10, 10), (30, 10), (50, 10), (10, 40)])
    runs = Runs(np.arange(4), corners, np.full(4, 4))
    found = measure_detections(runs, np.zeros(4), np.array([0.7, 0.8, 0.8, 0.6]))
    examples = [Example(0, np.c_[corners - 4, corners + 8][:2])]
    (marks,) = reviewed(marks_by_frame(examples, SIZE), [found])
    assert marks.undecided.tolist() == [[50, 10, 54, 11]]
    (marks,) = reviewed(
        marks_by_frame([*examples, Example(0, examples[0].boxes[1:], (36, 5, 60, 15))], SIZE), [found]
    )
    assert not len(marks.undecided)


def test_the_background_is_the_median_of_the_frames():
    clip = np.random.default_rng(0).integers(0, 256, (9, 12, 16), np.uint8)
    profile = Profile(zoom=1, n_levels=1, radius=5, contrast=1, in_colour=False)
    backdrop = backdrop_of(as_frames(clip), range(9), profile, Progress())
    np.testing.assert_allclose(backdrop.levels[0][..., GREY], np.median(clip, axis=0), atol=1e-3)


@pytest.mark.parametrize(("radii", "has_levels"), [((14, 14, 15), False), ((8, 16, 40), True)])
def test_every_box_has_a_level_that_suits_it(radii, has_levels):
    clip = as_frames(np.zeros((2, 100, 400), np.uint8))
    boxes = [(120 * place + 60 - r, 50 - r, 120 * place + 60 + r, 50 + r) for place, r in enumerate(radii)]
    profile = profile_of([MarkedClip(clip, marks_by_frame([Example(0, boxes)], clip.size))], Recipe())
    octaves = np.log2(np.outer(radii, profile.zoom / 2 ** np.arange(profile.n_levels)) / Recipe().radius)
    assert np.abs(octaves).min(1).max() <= 0.5
    assert (profile.n_levels > 1) == has_levels


def test_a_resting_object_is_outlined_whole_though_only_its_end_stirs():
    truth = rod((40, 30), 0, (9, 6))
    planes = planes_of(truth | (np.arange(SIZE[0]) > 53))  # a wall of its own shade
    planes[:, :38, CHANGE] = 2 * truth[:, :38, None]
    window, mask = mask_in_box(planes, np.array([30, 22, 51, 39.0]), ~rod((40, 30), 0, (13, 11)))
    assert overlap(mask, truth[window]) > 0.85
