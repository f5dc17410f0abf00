"""GOPS points: for each observation, a subspace and the neighbours that it was fitted to (§3.1, §4.1)."""

from typing import NamedTuple

import numpy as np

# Residuals below this share of the observations' energy are rounding error.
ROUNDING = 1e-12
# A neighbourhood can fit by luck, so its noise is taken to be at least this share of the typical one.
NOISE_FLOOR = 0.1


class GOPSPoints(NamedTuple):
    observations: np.ndarray
    """(N, m)"""
    members: np.ndarray
    """(N, k) The observations of each point."""
    bases: np.ndarray
    """(N, m, p) The subspace of each point."""
    noise: np.ndarray
    """(N,) The squared residual to expect of a member under the true subspace."""


def nearest_neighbours(
    observations: np.ndarray, count: int, *, of: np.ndarray | slice = slice(None), by_angle: bool = False
) -> np.ndarray:
    """`count` indices, in no order, for each row in `of`. `by_angle` takes unit rows, and ignores sign."""
    products = observations[of] @ observations.T
    apart = -np.abs(products) if by_angle else np.vecdot(observations, observations) - 2 * products
    count = min(count, len(observations))
    return np.argpartition(apart, count - 1, axis=1)[:, :count]


def gops_points(observations: np.ndarray, members: np.ndarray, dim: int) -> GOPSPoints:
    """Fit a subspace of `dim` dimensions to each row of `members`."""
    count = members.shape[1]
    _, spread, axes = np.linalg.svd(observations[members], full_matrices=False)
    noise = np.square(spread[:, dim:]).sum(1) / max(count - dim, 1)
    floor = NOISE_FLOOR * np.median(noise) + ROUNDING * (
        np.vdot(observations, observations) / len(observations) or 1
    )
    return GOPSPoints(observations, members, np.ascontiguousarray(axes[:, :dim].mT), noise + floor)
