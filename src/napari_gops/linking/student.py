"""Student's distribution, whose heavy tails allow for a dart, a change of pose or a faulty outline."""

import numpy as np

DEGREES_OF_FREEDOM = 4


def surprise(squares: np.ndarray, variance: np.ndarray | float, n_axes: int = 1) -> np.ndarray:
    """The negative logarithm of the density at these squared distances. Its constant is exact in 2D."""
    power = (DEGREES_OF_FREEDOM + n_axes) / 2
    return n_axes / 2 * np.log(2 * np.pi * variance) + power * np.log1p(
        squares / variance / DEGREES_OF_FREEDOM
    )


def fitted_variance(squares: np.ndarray, n_axes: int = 1) -> np.ndarray:
    """The variance for `surprise` that gives these squared distances their median along the first axis."""
    return np.median(squares, axis=0) / (1.1 * n_axes - 0.55)
