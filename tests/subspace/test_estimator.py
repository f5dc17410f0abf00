from typing import get_args

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from napari_gops.progress import Cancelled, Progress
from napari_gops.settings import Method
from napari_gops.subspace import clustering
from napari_gops.subspace.estimator import GOPSMeanShift

METHODS = get_args(Method)


def union(count, size=50, noise=0.01):
    """Observations, their labels, and the true bases."""
    rng = np.random.default_rng(0)
    bases = np.linalg.qr(rng.normal(size=(count, 15, 3)))[0]
    rows = (rng.normal(size=(count, size, 3)) @ bases.mT).reshape(-1, 15)
    return rows + noise * rng.normal(size=rows.shape), np.repeat(np.arange(count), size), bases


@parametrize_with_checks([GOPSMeanShift()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_parts_clean_subspaces(method):
    rows, truth, _ = union(3)
    assert adjusted_rand_score(truth, GOPSMeanShift(3, 3, method=method).fit_predict(rows)) > 0.85


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_the_count_and_the_bases_are_found(count):
    rows, truth, bases = union(count)
    fitted = GOPSMeanShift(subspace_dim=3).fit(rows)
    assert adjusted_rand_score(truth, fitted.labels_) == 1
    assert np.array_equal(fitted.predict(rows), fitted.labels_)
    for basis, label in zip(bases, fitted.predict(bases[:, :, 0]), strict=True):
        assert subspace_angles(basis, fitted.bases_[label]).max() < 0.03


def test_units_axes_and_order_do_not_matter():
    rows, _, _ = union(3, noise=0.3)  # noisy enough for mistakes, which must be the same mistakes
    rng = np.random.default_rng(1)
    turn, order = np.linalg.qr(rng.normal(size=(15, 15)))[0], rng.permutation(len(rows))
    labels = GOPSMeanShift(3, 3).fit_predict(rows)
    for changed in (rows * 1e6, rows * 1e-6, rows @ turn):
        assert np.array_equal(GOPSMeanShift(3, 3).fit_predict(changed), labels)
    assert np.array_equal(GOPSMeanShift(3, 3).fit_predict(rows[order]), labels[order])


def test_a_stray_observation_has_the_least_confidence():
    rows, _, bases = union(2)
    rows[0] = bases[0, :, 0] + bases[1, :, 0]
    assert GOPSMeanShift(2, 3).fit(rows).confidence_.argmin() == 0


def test_observations_beyond_the_sample_join_their_subspace(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_SAMPLE", 100)
    rows, truth, _ = union(3, size=200)
    assert adjusted_rand_score(truth, clustering.cluster_subspaces(rows, 3, 3).labels) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [np.ones((30, 6)), np.zeros((30, 6)), np.ones((1, 6))])
def test_identical_observations_are_one_cluster(rows, method):
    fitted = GOPSMeanShift(method=method).fit(rows)
    assert not fitted.labels_.any()
    assert np.isfinite(fitted.confidence_).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 51}, "51 clusters"),
        ({"n_clusters": 0}, "0 clusters"),
        ({"subspace_dim": 0}, "one dimension"),
        ({"method": "best"}, "Unknown method"),
        ({"bandwidth": 2}, "share"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        GOPSMeanShift(**settings).fit(union(1)[0])


def test_cancelling_stops_mode_seeking():
    progress = Progress(lambda stage, *_: stage == "Seeking modes" and progress.cancel())
    with pytest.raises(Cancelled):
        clustering.cluster_subspaces(union(2)[0], progress=progress)
