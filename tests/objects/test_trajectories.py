import numpy as np
import pytest

from napari_gops import Trajectories


def ragged(seed):
    rng = np.random.default_rng(seed)
    positions = rng.normal(size=(40, 200, rng.integers(2, 4))).astype(np.float32)
    first, last = np.sort(rng.integers(200, size=(2, 40, 1)), axis=0)
    positions[(np.arange(200) < first) | (np.arange(200) > last) | (rng.random((40, 200)) < seed / 8)] = (
        np.nan
    )
    positions[7] = np.nan
    return positions


@pytest.mark.parametrize("seed", range(6))
def test_every_view_of_the_ragged_store_agrees_with_the_dense_array(seed):
    positions = ragged(seed)
    tracks = Trajectories.from_array(positions)
    np.testing.assert_array_equal(tracks.to_array(), positions)
    np.testing.assert_array_equal(tracks.select([9, 7, 2]).to_array(), positions[[9, 7, 2]])
    for start, stop in [(0, 200), (63, 65), (64, 65), (10, 140), (199, 200)]:
        ids, excerpt = tracks.between(start, stop)
        np.testing.assert_array_equal(ids, np.flatnonzero(np.isfinite(positions[:, start:stop]).any((1, 2))))
        np.testing.assert_array_equal(excerpt, positions[ids, start:stop])


def test_rows_in_any_order_give_the_same_tracks():
    positions = ragged(1)
    track, frame = np.nonzero(np.isfinite(positions[..., 0]))
    order = np.random.default_rng(0).permutation(len(track))
    tracks = Trajectories.from_rows(10 * track[order], frame[order], positions[track, frame][order])
    np.testing.assert_array_equal(tracks.to_array(), positions[tracks.ids // 10, : tracks.n_frames])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Trajectories.from_array(np.zeros((4, 6))), "shape"),
        (lambda: Trajectories.from_array(np.full((4, 6, 2), np.inf)), "infinite"),
        (lambda: Trajectories.from_array([[[np.inf, -np.inf]]]), "infinite"),
        (lambda: Trajectories.from_rows([1, 1], [3, 3], np.zeros((2, 2))), "two positions in frame 3"),
        (lambda: Trajectories.from_rows([1, 1], [0, 0.04], np.zeros((2, 2))), "whole numbers"),
    ],
)
def test_bad_tracks_are_refused_with_the_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_sample_is_that_part_of_the_array():
    rng = np.random.default_rng(0)
    positions = rng.random((30, 20, 2), np.float32)
    positions[rng.random((30, 20)) < 0.4] = positions[[0, -1]] = np.nan
    tracks, frames = np.array([29, 0, 7, 7, 28]), np.array([0, 3, 4, 11, 19])
    sample = Trajectories.from_array(positions).sample(tracks, frames)
    np.testing.assert_array_equal(sample, positions[tracks][:, frames])
