"""Each equation of the paper against a slow, literal computation."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.stats import t as student

from napari_gops.subspace import distance, grassmann, grouping, modes, rivals, subsets
from napari_gops.subspace.clustering import mean_shift_for

M, P, N = 7, 2, 60
C1, C2 = 0.1, 0.9


@pytest.fixture
def observations():
    rng = np.random.default_rng(0)
    planes = [rng.normal(size=(N // 2, P)) @ rng.normal(size=(P, M)) for _ in range(2)]
    return np.concatenate(planes) + 0.05 * rng.normal(size=(N, M))


@pytest.fixture
def points(observations):
    return mean_shift_for(P, 0.3, "paper").points(observations)


def projector(basis):
    return basis @ basis.mT


def equation_3(a, b):
    return P - np.trace(b.T @ a @ a.T @ b)


def equation_4(basis, rows):
    return np.trace(rows @ (np.eye(M) - projector(basis)) @ rows.T)


def equation_2(mode, own, basis, other):
    fit = (equation_4(mode, own) + equation_4(mode, other)) / (len(own) + len(other)) ** 2
    return C1 * equation_3(mode, basis) + C2 * fit


def test_a_point_spans_its_nearest_neighbours(observations, points):
    for row, members, basis in zip(observations, points.members, points.bases, strict=True):
        assert set(members) == set(np.argsort(np.linalg.norm(observations - row, axis=1))[:P])
        assert equation_4(basis, observations[members]) == pytest.approx(0, abs=1e-10)


def test_the_grassmann_distance_is_equation_3_and_sums_the_squared_sines(points):
    a, b = points.bases[:4], points.bases[27:33]
    found = grassmann.squared_distances(a, b)
    for i, j in np.ndindex(found.shape):
        assert found[i, j] == pytest.approx(equation_3(a[i], b[j]))
        assert found[i, j] == pytest.approx(np.sum(np.sin(subspace_angles(a[i], b[j])) ** 2))


def test_exp_undoes_log_whose_length_is_the_arc(points):
    a, b = points.bases[:20], points.bases[25:45]
    tangent = grassmann.log(a, b)
    assert np.allclose(a.mT @ tangent, 0)
    assert np.allclose(projector(grassmann.exp(a, tangent)), projector(b))
    assert np.linalg.norm(tangent[0]) == pytest.approx(np.linalg.norm(subspace_angles(a[0], b[0])))


def test_the_first_shift_is_equations_2_to_8(observations, points):
    starts = np.array([3, 40])
    first, second, *_ = modes.seek_modes_as_written(points, starts, 0.2)
    for row, start in enumerate(starts):
        own, others = observations[points.members[start]], observations[points.members]
        pairs = list(zip(points.bases, others, strict=True))
        apart = np.array([equation_2(points.bases[start], own, *pair) for pair in pairs])
        assert np.allclose(first.distances[row], apart)
        moments = np.zeros((M, M))
        for (basis, other), weight in zip(pairs, apart <= np.sort(apart)[12] + 1e-12, strict=True):
            both = np.concatenate([own, other])
            moments += weight * (C1 * projector(basis) + C2 * both.T @ both / len(both) ** 2)
        assert np.allclose(projector(second.modes[row]), projector(np.linalg.svd(moments)[0][:, :P]))


def test_subset_selection_is_algorithm_2(observations, points):
    basis, reference = points.bases[5], 6
    coordinates = basis.T @ observations.T
    errors = observations.T - basis @ coordinates
    best = np.argsort(np.linalg.norm(errors, axis=0))[:reference]
    hat = coordinates.T @ np.linalg.inv(coordinates @ coordinates.T) @ coordinates
    expected = np.ones(N, bool)
    for j, n in np.ndindex(M, N):
        sigma = np.sqrt(np.sum(errors[j, best] ** 2) / (reference - P))
        score = errors[j, n] / (sigma * np.sqrt(1 - hat[n, n]))
        expected[n] &= 2 * student.sf(abs(score), reference - P - 1) >= 0.05
    assert 0 < expected.sum() < N
    assert np.array_equal(subsets.select_subsets(observations, basis[None])[0], expected)


def test_the_cost_of_equation_6_never_rises(points):
    steps = list(modes.seek_modes_as_written(points, np.arange(N), 0.2))
    bandwidth = modes.bandwidths(steps[0].distances, 0.2)
    assert len(steps) > 2
    for before, after in pairwise(steps):
        weights = modes.kernel_weights(before.distances, bandwidth)
        assert ((weights * (after.distances - before.distances)).sum(1) <= 1e-9).all()


def test_the_default_shift_minimises_its_own_cost(observations):
    points = mean_shift_for(P, 0.3).points(observations)
    first, second, *_ = modes.seek_modes(points, np.array([7]), 0.2)
    inside = np.flatnonzero(first.distances[0] <= np.sort(first.distances[0])[12] + 1e-9)

    def cost(mode):
        fits = [equation_4(mode, observations[points.members[n]]) / (2 * P * points.noise[n]) for n in inside]
        return C1 * sum(equation_3(mode, points.bases[n]) for n in inside) + C2 * sum(fits)

    assert cost(second.modes[0]) == pytest.approx(second.distances[0, inside].sum())
    nudges = 1e-3 * np.random.default_rng(1).normal(size=(20, M, P))
    assert all(cost(np.linalg.qr(second.modes[0] + nudge)[0]) > cost(second.modes[0]) for nudge in nudges)


def test_the_adaptive_distance_tightens_a_cluster(observations):
    first, *_, last = modes.seek_modes(mean_shift_for(P, 0.3).points(observations), np.arange(N // 2), 0.3)
    assert np.median(last.distances[:, : N // 2]) < 0.7 * np.median(first.distances[:, : N // 2])


def test_the_rivals_take_the_steps_of_their_papers(points):
    start = points.bases[3]
    apart = np.array([equation_3(start, basis) for basis in points.bases])
    near = points.bases[apart <= np.sort(apart)[12] + 1e-12]
    _, intrinsic, *_ = rivals.intrinsic_mean_shift(points, np.array([3]), 0.2)
    expected = np.linalg.qr(sum(projector(basis) for basis in near) @ start)[0]
    assert np.allclose(projector(intrinsic.modes[0]), projector(expected))
    _, nonlinear, *_ = rivals.nonlinear_mean_shift(points, np.array([3]), 0.2)
    expected = grassmann.exp(start, np.mean([grassmann.log(start, basis) for basis in near], 0))
    assert np.allclose(projector(nonlinear.modes[0]), projector(expected))


def test_residuals_are_equation_4(observations, points):
    found = distance.residuals(observations, points.bases[:3])
    for s, n in np.ndindex(found.shape):
        assert found[s, n] == pytest.approx(equation_4(points.bases[s], observations[n : n + 1]), abs=1e-10)


def test_the_bipartite_spectrum_is_that_of_the_implied_graph():
    links = np.random.default_rng(0).random((8, 50)) ** 4
    shares = links / links.sum(0)
    wanted = grouping.spectrum(shares.T @ (shares / shares.sum(1, keepdims=True)), 3)[1]
    assert np.abs(wanted.T @ grouping.bipartite_spectrum(links, 3)) == pytest.approx(np.eye(3), abs=1e-6)
