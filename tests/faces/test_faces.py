import cv2
import numpy as np
import pytest
from portraits import changing_faces, read_rows
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.faces.comparison import FaceParameters
from napari_gops.faces.lighting import normalise_lighting
from napari_gops.faces.registration import Registration, aligned, register
from napari_gops.faces.synthetic import render_heads
from napari_gops.subspace import neighbours

pytestmark = pytest.mark.slow

HEADS, PERSON = render_heads(3, 24, height=48)


@pytest.mark.parametrize("n_people", [1, 2, 5])
def test_the_people_and_their_count_are_found(n_people):
    images, person = render_heads(n_people, 24)
    result = gops.cluster_faces(images)
    assert result.n_clusters == n_people
    assert agreement(person, result.labels) == 1


def test_dozens_of_people_are_not_counted_as_a_few():
    images, person = render_heads(30, 10, height=48)
    assert agreement(person, gops.cluster_faces(images).labels) == 1


def test_a_rare_person_gets_a_cluster_and_the_largest_is_first():
    images, person = render_heads(3, 60, height=48)
    kept = np.concatenate([np.flatnonzero(person == k)[:size] for k, size in ((1, 8), (2, 60), (3, 25))])
    assert gops.cluster_faces(images[kept], 3).labels.tolist() == [3] * 8 + [1] * 60 + [2] * 25


def test_normalising_takes_out_exposure_and_a_soft_shadow():
    face = HEADS[HEADS.mean((1, 2)).argmax()].astype(np.float32)
    shadowed = 40 * face * np.linspace(0.15, 1, face.shape[1], dtype=np.float32)
    details = normalise_lighting(np.array([face, shadowed]), FaceParameters().detail)
    assert np.corrcoef(details.reshape(2, -1))[0, 1] > 0.97


def roughly_cropped(images, seed=0):
    """Each is off by up to 3 pixels, 5 degrees and 8%."""
    rng, size = np.random.default_rng(seed), images.shape[:0:-1]
    maps = [cv2.getRotationMatrix2D((20, 24), rng.uniform(-5, 5), rng.uniform(0.92, 1.08)) for _ in images]
    maps = [affine + np.c_[np.zeros((2, 2)), rng.uniform(-3, 3, 2)] for affine in maps]
    crops = zip(images, maps, strict=True)
    return np.array([cv2.warpAffine(*crop, size, borderMode=cv2.BORDER_REPLICATE) for crop in crops])


def test_registration_undoes_a_rough_crop():
    face = HEADS[HEADS.mean((1, 2)).argmax()].astype(np.float32)
    crops = roughly_cropped(np.array([face] * 20))
    poses = register(crops, Registration(), gops.Progress())
    middle = np.s_[:, 8:-8, 8:-8]
    assert aligned(crops, poses)[middle].std(0).mean() < 0.15 * crops[middle].std(0).mean()


def test_rough_crops_of_any_size_give_the_answer_of_aligned_ones_and_a_sharp_mean():
    sizes = np.random.default_rng(0).uniform(1, 2, len(HEADS))
    crops = [
        cv2.resize(crop, None, fx=f, fy=f) for crop, f in zip(roughly_cropped(HEADS), sizes, strict=True)
    ]
    result = gops.cluster_faces(crops)
    assert agreement(PERSON, result.labels) == 1
    assert result.notes() == []
    blurred = np.mean([cv2.resize(crops[i], result.means.shape[:0:-1]) for i in result.members(1)], axis=0)
    assert np.abs(np.diff(result.means[0], axis=0)).mean() > 1.3 * np.abs(np.diff(blurred, axis=0)).mean()


def test_faces_that_vary_in_more_than_light_are_not_trusted(tmp_path):
    result = gops.cluster_faces(changing_faces())
    assert "not to be trusted" in result.summary
    assert "one pose under changing light" in result.notes()[0]
    assert not result.confidence.any()
    result.write_csv(tmp_path / "a.csv")
    assert read_rows(tmp_path / "a.csv")["0"]["note"] == "not to be trusted"


def test_copied_files_do_not_pass_for_matches():
    assert gops.cluster_faces([*changing_faces()] * 2).warning


def test_faces_that_hold_still_are_trusted_and_keep_their_clusters():
    frontal = [HEADS[k == PERSON][HEADS[k == PERSON].mean((1, 2)).argmax()] for k in (1, 2, 3)]
    result = gops.cluster_faces(frontal * 10)
    assert (result.labels.tolist(), result.warning) == ([1, 2, 3] * 10, None)


@pytest.mark.parametrize("shape", [(1, 48, 40), (2, 48, 40), (7, 2, 2), (7, 1, 9), (7, 9, 1)])
def test_the_smallest_inputs_get_a_label_each(shape):
    assert gops.cluster_faces(np.random.default_rng(0).random(shape)).labels.all()


def test_size_depth_and_colour_may_be_mixed():
    forms = (
        lambda image: image,
        lambda image: cv2.resize(image, None, fx=2, fy=2),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: np.dstack([image] * 3),
        lambda image: np.where(np.eye(*image.shape), np.nan, image / 255),
    )
    images = [forms[index % len(forms)](image) for index, image in enumerate(HEADS)]
    assert agreement(PERSON, gops.cluster_faces(images).labels) == 1


@pytest.mark.parametrize("n_clusters", [None, 3])
@pytest.mark.parametrize("fault", ["noise", "near black", "repeated", "cut short"])
def test_bad_shots_take_no_cluster(fault, n_clusters):
    rng, shape = np.random.default_rng(0), (12, *HEADS.shape[1:])
    bad = {
        "noise": rng.integers(256, size=shape),
        "near black": rng.integers(5, size=shape[1:]) + rng.integers(2, size=shape),
        "repeated": np.broadcast_to(rng.integers(256, size=shape[1:]), shape),
        "cut short": np.where(np.arange(shape[1])[:, None] < 14, HEADS[:12], 128),
    }[fault]
    result = gops.cluster_faces(np.concatenate([HEADS, bad.astype(np.uint8)]), n_clusters)
    assert result.n_clusters == 3
    assert agreement(PERSON, result.labels[:-12]) == 1
    assert result.confidence[-12:].max() < np.median(result.confidence[:-12])
    assert result.least_sure[-12:].sum() > result.least_sure[:-12].sum()


def test_a_blank_shot_is_unassigned():
    result = gops.cluster_faces([np.zeros_like(HEADS[0]), *HEADS])
    assert (result.labels[0], result.unassigned, result.n_clusters) == (0, {"0": "blank"}, 3)


def test_rough_crops_beyond_the_anchors_join_their_person(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_ANCHORS", 54)
    assert agreement(PERSON, gops.cluster_faces(roughly_cropped(HEADS)).labels) == 1


def test_the_basis_images_span_their_own_person():
    result = gops.cluster_faces(HEADS, 3)
    rows, bases = result.thumbnails[..., 0].reshape(len(HEADS), -1), result.bases.reshape(3, 3, -1)
    np.testing.assert_allclose(bases @ bases.mT, [np.eye(3)] * 3, atol=1e-4)
    np.testing.assert_allclose(result.means[0].ravel(), rows[result.labels == 1].mean(0), atol=0.01)
    assert np.mean(np.square(bases @ rows.T).sum(1).argmax(0) + 1 == result.labels) > 0.9


@pytest.mark.parametrize("method", ["default", "paper", "intrinsic", "nonlinear"])
def test_the_papers_path_separates_exact_lighting_subspaces(method):
    rng, person = np.random.default_rng(0), np.repeat([0, 1], 60)
    lights = rng.uniform(0.5, 1, (120, 3))
    images = np.einsum("nl,nlhw->nhw", lights, rng.random((2, 3, 12, 10))[person])
    result = gops.cluster_faces(images, 2, settings=gops.FaceSettings(lighting="plain", method=method))
    assert agreement(person, result.labels) == 1


def test_cancel_stops_the_run():
    progress = gops.Progress(lambda stage, *_: stage == "Seeking modes" and progress.cancel())
    with pytest.raises(gops.Cancelled):
        gops.cluster_faces(HEADS, progress=progress)


@pytest.mark.parametrize(
    ("images", "n_clusters", "message"),
    [
        ([], None, "no images"),
        (HEADS[0], None, "stack of images"),
        (np.zeros((48, 40, 3)), None, "stack of images"),
        (np.zeros((5, 8, 8)), None, "blank"),
        (HEADS[:3].astype(complex), None, "real numbers"),
        (HEADS[:3], 4, "4 clusters of 3"),
        (HEADS, 0, "greater than or equal to 1"),
    ],
)
def test_bad_input_names_its_cause(images, n_clusters, message):
    with pytest.raises(ValueError, match=message):
        gops.cluster_faces(images, n_clusters)
