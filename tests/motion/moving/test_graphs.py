import numpy as np
import pytest

from napari_gops.motion.identity.linkage import Contacts, agglomerate
from napari_gops.motion.moving.residuals import minimax_to_root


@pytest.mark.parametrize("seed", range(5))
def test_minimax_costs_equal_those_of_floyd_and_warshall(seed):
    rng, size = np.random.default_rng(seed), 30
    neighbours = (np.arange(size)[:, None] + rng.choice(np.arange(1, 15), 3, replace=False)) % size
    costs, root_costs = rng.random((size, 3)), 3 * rng.random(size)
    table = np.full((size + 1, size + 1), np.inf)
    table[np.arange(size)[:, None], neighbours], table[:size, size] = costs, root_costs
    table = np.minimum(table, table.T)
    for via in range(size + 1):
        table = np.minimum(table, np.maximum(table[:, via, None], table[via]))
    np.testing.assert_allclose(minimax_to_root(neighbours, costs, root_costs), table[:size, size], atol=1e-6)


def test_one_strong_contact_does_not_join_two_clusters_that_differ_elsewhere():
    first, second = np.triu_indices(12, 1)
    affinity = np.where((first < 6) == (second < 6), 9.0, 0.0)
    affinity[(first == 5) & (second == 6)] = 8
    *_, (cluster, _) = agglomerate(Contacts(first, second, np.full(len(first), 10.0), affinity), 12, 0.3)
    assert cluster.tolist() == [0] * 6 + [1] * 6
