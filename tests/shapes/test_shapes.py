from functools import cache

import cv2
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.shapes import contexts, edges
from napari_gops.shapes.comparison import ShapeParameters, compare, describe
from napari_gops.shapes.silhouettes import foreground, landmarks, trimmed
from napari_gops.shapes.synthetic import render_outlines

pytestmark = pytest.mark.slow

OUTLINES, KIND = render_outlines((6, 6, 6))
FISH, HEART = OUTLINES[KIND == 3][0], OUTLINES[KIND == 2][0]


def apart(a, b, stretch=0.6):
    shapes = [describe(trimmed(image > 127), stretch, ShapeParameters()) for image in (a, b)]
    return compare(shapes, ShapeParameters(), gops.Progress()).distances[0, 1]


def warped(image, linear):
    return cv2.warpAffine(image, np.c_[linear, 300 - np.dot(linear, [64, 64])], (600, 600))


@pytest.mark.parametrize("copies", [(20,), (4, 4), (12,) * 6, (40, 10, 4)])
def test_the_outlines_and_their_count_are_found(copies):
    images, kind = render_outlines(copies)
    assert agreement(kind, gops.cluster_shapes(images).labels) == 1


@pytest.mark.parametrize(("angle", "scale"), [(17, 1), (130, 0.7), (251, 4.5)])
@pytest.mark.parametrize("mirror", [1, -1])
def test_rotation_size_and_reflection_do_not_matter(angle, scale, mirror):
    linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] * [1, mirror]
    assert apart(FISH, warped(FISH, linear)) < 0.25 * apart(FISH, HEART)


def test_stretch_counts_for_as_little_as_is_asked():
    sheared = warped(FISH, np.array([[1.6, 0.4], [0, 1]]))
    none, usual, full = (apart(FISH, sheared, stretch) for stretch in (0, 0.6, 1))
    assert full < ShapeParameters().resolution < usual < 0.6 * none


def test_the_distance_is_that_of_the_best_turn_tried_one_by_one(monkeypatch):
    monkeypatch.setattr(edges, "N_TURNS", edges.N_SPOKES)
    fixed, *turning = (edges.edge_map(image > 127, 0.6, 16, 0.35) for image in (FISH, HEART, HEART[::-1]))
    literal = min(np.linalg.norm(fixed - np.roll(m, k, 2)) for m in turning for k in range(edges.N_SPOKES))
    assert edges.EdgeMaps(turning[0][None]).distances(fixed[None]) == pytest.approx(literal, abs=1e-3)


def test_warping_finds_the_cheapest_path_of_all():
    rng, count, reach = np.random.default_rng(0), contexts.N_POINTS, contexts.MOST_WARP
    fish = contexts.shape_contexts(np.pad(FISH > 127, 1).astype(np.uint8), 0.6)
    warped_fish = fish[np.sort((np.arange(count) + rng.integers(-2, 3, count)).clip(0, count - 1))]
    a, b = warped_fish.reshape(count, -1), fish.reshape(count, -1)

    @cache
    def cheapest(point, warp):
        cost = np.linalg.norm(a[point] - b[(point + warp) % count])
        before = [w for w in (warp - 1, warp, warp + 1) if abs(w) <= reach and point]
        return cost + min(
            (cheapest(point - 1, w) + contexts.WARP_COST * abs(w - warp) for w in before), default=0
        )

    literal = min(cheapest(count - 1, warp) for warp in range(-reach, reach + 1)) / count
    found = contexts.Contexts(np.roll(fish, 9, 0)[None]).distances(warped_fish[None], np.array([[0]]))
    assert found == pytest.approx(literal, abs=2e-3)
    assert literal < 0.5 * np.linalg.norm(a - b, axis=1).mean()


def test_polarity_transparency_and_specks_do_not_matter():
    specks = 255 * (np.random.default_rng(0).random(FISH.shape) < 0.002).astype(np.uint8)
    forms = (
        lambda image: 255 - image,
        lambda image: image < 128,
        lambda image: np.dstack([0 * image] * 3 + [image]),
        lambda image: (image | specks) * 1e-3 + 5,
    )
    images = [forms[index % len(forms)](image) for index, image in enumerate(OUTLINES)]
    assert agreement(KIND, gops.cluster_shapes(images).labels) == 1


def test_an_object_that_holds_most_of_the_border_is_still_the_object():
    rounded = np.ones((20, 20), np.float32)
    rounded[np.ix_([0, 1, -2, -1], [0, 1, -2, -1])] = 0
    np.testing.assert_array_equal(foreground(rounded), rounded)
    np.testing.assert_array_equal(foreground(1 - rounded), rounded)


def test_landmarks_run_evenly_and_anticlockwise_from_the_top_left():
    x, y = landmarks(np.pad(np.ones((41, 61), bool), 3)).reshape(2, 200)
    assert list(zip(x[[0, 40, 100, 140]], y[[0, 40, 100, 140]], strict=True)) == [
        pytest.approx(corner) for corner in [(-30, -20), (-30, 20), (30, 20), (30, -20)]
    ]
    np.testing.assert_allclose(np.hypot(np.diff(x), np.diff(y)), 1)


@pytest.mark.parametrize("method", ["default", "paper", "intrinsic", "nonlinear"])
def test_the_papers_path_groups_upright_copies(method):
    rng = np.random.default_rng(0)
    images = [warped(image, np.diag(rng.uniform(1.8, 2.2, 2))) for image in (FISH, HEART) for _ in range(20)]
    result = gops.cluster_shapes(images, 2, settings=gops.ShapeSettings(outline="landmarks", method=method))
    assert agreement(np.repeat([0, 1], 20), result.labels) == 1


@pytest.mark.parametrize("numbered", [True, False])
def test_the_objects_of_a_label_image_are_recoloured_in_place(numbered):
    numbers = 10**9 + np.arange(len(KIND)) if numbered else np.ones(len(KIND), int)
    labels = np.hstack((OUTLINES > 127) * numbers[:, None, None])
    result = gops.cluster_shapes(labels)
    painted = np.array(np.hsplit(result.label_image(), len(KIND)))
    assert agreement(KIND, painted.max((1, 2))) == 1
    np.testing.assert_array_equal(painted, (OUTLINES > 127) * painted.max((1, 2), keepdims=True))
    assert result.names == list(map(str, numbers if numbered else range(1, 19)))


def test_a_dot_and_a_line_are_shapes_too():
    labels = np.zeros((9, 2000), int)
    labels[0, 0], labels[8, 8], labels[2], labels[4] = 1, 2, 3, 4
    assert agreement([0, 0, 1, 1], gops.cluster_shapes(labels, 2).labels) == 1


def test_copies_are_not_parted_to_reach_the_count():
    result = gops.cluster_shapes([FISH] * 8, 2)
    assert result.n_clusters == 1
    assert "2 asked for" in result.summary


@pytest.mark.parametrize(("labels", "message"), [(np.zeros((9, 9), int), "no objects"), (FISH / 1, "whole")])
def test_a_bad_label_image_names_its_cause(labels, message):
    with pytest.raises(ValueError, match=message):
        gops.cluster_shapes(labels)
