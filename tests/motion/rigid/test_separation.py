"""The mixture against SciPy and refits, and when whole tracks may be parted without geometry."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import multivariate_t
from sklearn.metrics import adjusted_rand_score

from napari_gops.motion.rigid import mixture, segment_rigid
from napari_gops.motion.rigid.epipolar import joint_losses
from napari_gops.motion.rigid.mixture import Mixture
from napari_gops.motion.rigid.parameters import SeparationParameters
from napari_gops.motion.rigid.separation import key_views, separate

N_FRAMES = 12


def clouds(sizes, seed=0):
    """(N, F, 2) tracks of clouds that each move by their own affine cameras, and their labels."""
    rng, parts = np.random.default_rng(seed), []
    for size in sizes:
        cameras = np.eye(4, 2) + rng.normal(0, 0.02, (N_FRAMES, 4, 2)).cumsum(0)
        points = np.c_[rng.uniform(-1, 1, (size, 3)), np.ones(size)]
        parts.append(np.einsum("nc,fcd->nfd", points, cameras))
    positions = np.concatenate(parts)
    return positions + rng.normal(0, 3e-4, positions.shape).cumsum(1), np.repeat(range(len(sizes)), sizes)


def street(rng, in_layers):
    """(N, F, 2) pixel tracks under perspective, 200 of the background and 40 of a mover, and their labels."""

    def box(count, centre, half_sides):
        return rng.uniform(-1, 1, (count, 1, 3)) * half_sides + centre

    time = np.arange(25)[:, None]
    background = box(200, (0, 0, 12), (5, 4, 3))
    if in_layers:
        background = np.r_[box(120, (0, 0, 30), (14, 10, 1)), box(80, (-1, 1, 6), (1.5, 1, 0.3))]
    mover = box(40, (2, -1, 10), 0.7) + time * rng.normal(0, 0.03, 3)
    turns = Rotation.from_rotvec(time * rng.normal(0, 0.002, 3)).as_matrix()
    points = np.einsum("fij,nfj->nfi", turns, np.r_[background.repeat(len(time), 1), mover])
    points -= time * rng.normal(0, 0.03, 3)
    positions = 500 * points[..., :2] / points[..., 2:] + 320
    return positions + rng.normal(0, 0.05, positions.shape).cumsum(1), np.repeat([1, 2], [200, 40])


def proposal_for(positions, count):
    return separate(key_views(positions), count, SeparationParameters())


@pytest.fixture
def unshrunk(monkeypatch):
    monkeypatch.setattr(mixture, "SHRINKAGE", 0)
    return np.random.default_rng(0).normal(size=(6, 6)) @ np.random.default_rng(1).normal(size=(6, 400))


def test_costs_are_those_of_students_t(unshrunk):
    halves = np.split(unshrunk * np.repeat([1, 3], 200), 2, axis=1)
    fitted = Mixture.fit(np.hstack(halves), np.repeat(np.eye(2), 200, axis=1) / 200)
    costs = fitted.costs(fitted.distances(unshrunk))
    first, second = (
        multivariate_t(half.mean(1), np.cov(half, bias=True), df=4).logpdf(unshrunk.T) for half in halves
    )
    assert (costs[1] - costs[0]) * (4 + 6) / 2 == pytest.approx(first - second, abs=1e-4)


def test_a_tracks_distance_is_that_from_a_fit_to_the_others(unshrunk):
    unshrunk[0, 0] += 30
    shares = np.full((1, 400), 1 / 400)
    away = unshrunk[:, 0] - unshrunk[:, 1:].mean(1)
    refitted = away @ np.linalg.solve(np.cov(unshrunk[:, 1:]), away)
    assert Mixture.fit(unshrunk, shares).distances(unshrunk, shares)[0, 0] == pytest.approx(refitted, rel=0.1)


@pytest.mark.parametrize("sizes", [(150, 150), (400, 20), (200, 60, 30)])
def test_distinct_motions_are_sure(sizes):
    positions, truth = clouds(sizes)
    proposal = proposal_for(positions, len(sizes))
    assert proposal.is_sure
    assert adjusted_rand_score(truth, proposal.groups.labels) == 1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sizes", [(300,), (100, 100, 100)], ids=["one motion", "three"])
def test_a_wrong_count_is_never_sure(sizes, seed):
    proposal = proposal_for(clouds(sizes, seed)[0], 2)
    assert proposal is None or not proposal.is_sure


def test_layers_share_an_epipolar_geometry_and_a_mover_does_not():
    positions, _ = street(np.random.default_rng(1), in_layers=True)
    sets = np.repeat(np.eye(3), [120, 80, 40], axis=1)
    losses = joint_losses(key_views(positions / 500)[::4], sets / sets.sum(1, keepdims=True))
    assert losses[0, 1] == pytest.approx(1, abs=0.25)
    assert losses[1, 2] > 5


# In each the widest gap is between the layers. In 225 the near layer's piece holds some of the mover too.
@pytest.mark.parametrize("seed", [8, 11, 14, 16, 17, 18, 29, 225])
def test_a_layer_of_the_background_is_not_taken_for_the_mover(seed):
    positions, truth = street(np.random.default_rng(seed), in_layers=True)
    assert adjusted_rand_score(truth, segment_rigid(positions, 2).labels) > 0.9


@pytest.mark.parametrize("seed", [5, 7, 8])
def test_most_tracks_that_wander_are_unassigned(seed):
    rng = np.random.default_rng(seed)
    positions, truth = street(rng, in_layers=False)
    lost = rng.choice(200, 16, replace=False)
    positions[lost] += rng.normal(0, 3, positions[lost].shape).cumsum(1)
    labels, confidence = segment_rigid(positions, 2)
    assert np.mean(labels[lost] == 0) > 0.5
    assert np.median(confidence[lost]) == 0
    assert np.array_equal(np.delete(labels, lost), np.delete(truth, lost))


def test_tracks_beyond_those_that_were_grouped_join_their_motion():
    positions, truth = clouds((9000, 3000))
    assert np.array_equal(segment_rigid(positions, 2).labels, truth + 1)


def test_the_order_of_whole_tracks_does_not_matter():
    positions, _ = clouds((100, 50, 40))
    order = np.random.default_rng(0).permutation(len(positions))
    given, shuffled = segment_rigid(positions, 3), segment_rigid(positions[order], 3)
    assert np.array_equal(given.labels[order], shuffled.labels)
    assert given.confidence[order] == pytest.approx(shuffled.confidence)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_frames", [2, 3, 12])
@pytest.mark.parametrize("flaw", ["copies", "on one line", "one far away", "at rest"])
def test_degenerate_whole_tracks_get_their_count(flaw, n_frames):
    positions = clouds((60, 40))[0][:, :n_frames]
    positions = {
        "copies": np.repeat(positions[::25], 25, 0),
        "on one line": positions * [1, 0],
        "one far away": positions * np.r_[1e9, np.ones(99)][:, None, None],
        "at rest": np.repeat(positions[:, :1], n_frames, 1),
    }[flaw]
    labels, confidence = segment_rigid(positions, 2)
    assert set(labels) - {0} == {1, 2}
    assert np.isfinite(confidence).all()
