"""An ellipse as three numbers that a network can learn: the matrix logarithm of its squared half-axes."""

import numpy as np


def encode(ellipses: np.ndarray) -> np.ndarray:
    """From (N, 2, 2) matrices, whose eigenvalues are the squared half-axes, to (N, 3).

    The first is the logarithm of the radius. The others are the elongation along an axis and a diagonal.
    """
    values, vectors = np.linalg.eigh(ellipses)
    logarithm = vectors * np.log(values)[:, None] / 2 @ vectors.transpose(0, 2, 1)
    xx, xy, _, yy = logarithm.reshape(-1, 4).T
    return np.stack([(xx + yy) / 2, (xx - yy) / 2, xy], axis=1)


def decode(shapes: np.ndarray) -> np.ndarray:
    size, along, diagonal = shapes.T
    logarithm = np.stack([size + along, diagonal, diagonal, size - along], axis=1).reshape(-1, 2, 2)
    values, vectors = np.linalg.eigh(logarithm)
    return vectors * np.exp(2 * values)[:, None] @ vectors.transpose(0, 2, 1)


def squared_distances(ellipse: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of offsets from its centre, in half-axes: 1 on the ellipse."""
    (xx, xy), (_, yy) = ellipse.tolist()
    return (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
