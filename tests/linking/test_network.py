import numpy as np
import pytest
from scipy.optimize import linprog

from napari_gops.linking.network import UNLIMITED, cheapest_circulation
from napari_gops.progress import Progress


@pytest.mark.parametrize("seed", range(40))
def test_the_circulation_is_as_cheap_as_a_linear_program_finds(seed):
    """Whole costs make many ties."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 30))
    each, ground, owner = np.arange(count), np.full(count, 2 * count), rng.integers(count, size=3 * count)
    source, target = np.sort(rng.integers(count, size=(2, 3 * count)), axis=0)
    source, target = source[source < target], target[source < target]
    tail, head = (
        np.r_[owner, count + source, ground, count + each],
        np.r_[count + owner, target, each, ground],
    )
    cost = np.r_[rng.normal(-1, 4, len(owner)), rng.exponential(2, len(tail) - len(owner))]
    cost = cost.round() if seed % 2 else cost
    capacity = np.where(np.arange(len(cost)) < len(owner), 1, UNLIMITED)

    flow = cheapest_circulation(tail, head, cost, capacity, Progress())

    incidence = np.eye(2 * count + 1)[:, head] - np.eye(2 * count + 1)[:, tail]
    bounds = np.c_[np.zeros(len(cost)), np.minimum(capacity, len(owner))]
    best = linprog(cost, A_eq=incidence, b_eq=np.zeros(len(incidence)), bounds=bounds)
    assert np.all((flow >= 0) & (flow <= capacity)) and not np.any(incidence @ flow)
    assert cost @ flow == pytest.approx(best.fun, abs=1e-6)
