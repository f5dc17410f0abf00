"""Geometry of the Grassmann manifold. A point is an orthonormal (m, p) basis; leading axes are batches."""

import numpy as np

# The most values that one temporary array of a batched product may hold: 64 MB.
BLOCK = 8_000_000


def leading_basis(moments: np.ndarray, dim: int) -> np.ndarray:
    """The subspace whose projector is nearest to a symmetric matrix (Eq. 7)."""
    return np.linalg.eigh(moments)[1][..., : -dim - 1 : -1]


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Eq. 3 between each of (A, m, p) and each of (B, m, p)."""
    dim = a.shape[-1]
    cosines = columns(a) @ columns(b).T
    overlap = np.square(cosines, out=cosines).reshape(len(a), dim, -1).sum(1).reshape(len(a), -1, dim)
    return np.maximum(dim - overlap @ np.ones(dim), 0)


def columns(bases: np.ndarray) -> np.ndarray:
    """Every basis vector of (B, m, p) as a row of (B p, m)."""
    return bases.mT.reshape(-1, bases.shape[1])


def weighted_moments(weights: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Σ w X Xᵀ over the (N, m, p) factors X, for each row of the (S, N) weights."""
    size = factors.shape[1]
    used = np.flatnonzero(weights.any(0))
    total = np.zeros((len(weights), size * size))
    step = max(BLOCK // (size * size), 1)
    for start in range(0, len(used), step):
        block = used[start : start + step]
        chosen = factors[block]
        # A matrix product of single columns would be many times slower than broadcasting.
        outer = chosen * chosen.mT if factors.shape[2] == 1 else chosen @ chosen.mT.copy()
        total += weights[:, block] @ outer.reshape(-1, size * size)
    return total.reshape(-1, size, size)


def log(base: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The tangent at `base` whose geodesic reaches `target` in unit time."""
    left, cosines, right = np.linalg.svd(target.mT @ base)
    across = target @ left - base @ right.mT * cosines[..., None, :]
    angles = np.arccos(np.minimum(cosines, 1))
    return across / np.sinc(angles / np.pi)[..., None, :] @ right


def exp(base: np.ndarray, tangent: np.ndarray) -> np.ndarray:
    """Where the geodesic that leaves `base` along `tangent` is after unit time."""
    left, angles, right = np.linalg.svd(tangent, full_matrices=False)
    angles = angles[..., None, :]
    return (base @ right.mT * np.cos(angles) + left * np.sin(angles)) @ right
