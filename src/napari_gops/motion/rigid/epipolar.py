"""Whether two sets of tracks could be one rigid scene, by a linear fit of the epipolar constraint."""

import numpy as np

from napari_gops.motion.rigid.mixture import LEAST_VARIANCE

VIEW_PAIRS = np.array([[0, 1, 0], [1, 2, 2]])  # each with each, of the first, middle and last view


def joint_losses(views: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(K, K) The squared error of one fundamental matrix for two sets, over that of one for each.

    `views` are (3, 2, N) positions, and `shares` (K, N) weights that add up to 1 in each set.
    """
    points = np.concatenate([views, np.ones_like(views[:, :1])], 1)
    before, after = points[VIEW_PAIRS]
    terms = (before[:, :, None] * after[:, None]).reshape(len(before), 9, -1)
    moments = (terms * shares[:, None, None]) @ terms.mT
    first, second = np.nonzero(np.tri(len(shares)))
    errors = np.empty((len(shares), len(shares)))
    errors[first, second] = errors[second, first] = _least_errors((moments[first] + moments[second]) / 2).sum(
        1
    )
    return 2 * errors / np.add.outer(errors.diagonal(), errors.diagonal())


def _least_errors(moments: np.ndarray) -> np.ndarray:
    """Taubin's fit to (..., 9, 9) moments: the constraint's mean square over that of its gradient."""
    gradients = np.zeros((*moments.shape[:-2], 3, 3, 3, 3))
    for axis in range(2):
        gradients[..., :, axis, :, axis] += moments[..., 2::3, 2::3]
        gradients[..., axis, :, axis, :] += moments[..., 6:, 6:]
    # The last term is the constant, which has no gradient and is fitted by centring the others.
    scatter = moments[..., :8, :8] - moments[..., :8, 8:] * moments[..., 8:, :8]
    metric = gradients.reshape(moments.shape)[..., :8, :8]
    metric += LEAST_VARIANCE * np.eye(8) * (1 + metric)  # ahead of rounding, even for tracks on one line
    whitening = np.linalg.inv(np.linalg.cholesky(metric))
    return np.maximum(np.linalg.eigvalsh(whitening @ scatter @ whitening.mT)[..., 0], LEAST_VARIANCE)
