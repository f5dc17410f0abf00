"""A rigid motion under perspective: a plane, and each point's parallax about it.

In each step a point at x moves to y ≃ H x + d e. The homography H and the epipole e belong to the motion
and the step. The parallax d, an inverse depth measured from the plane, belongs to the track, and is divided
by the third coordinate as it goes. This is the epipolar constraint of every step, with one depth through
them all. A flat or distant body, or a camera that only turns, is the case of small d. Tracks in 3D have no
parallax, and H alone is fitted.
"""

from typing import NamedTuple

import numpy as np

from napari_gops.motion.rigid.correspondences import Correspondences

ITERATIONS = 2
DAMPING = 0.02  # H can trade a plane's worth of parallax with d, which leaves the undamped system singular
RIDGE = 1e-6
PERSPECTIVE_RIDGE = 1e-5  # a small patch says next to nothing about the last row of H
DIVISOR_RANGE = (0.5, 2.0)  # no point halves or doubles its depth in one step
ROBUST_SCALE = 5.0  # in typical residuals
TINY = 1e-13


class Motions(NamedTuple):
    centres: np.ndarray
    """(K, T, D, 1) The origin of each map."""
    maps: np.ndarray
    """(K, T, D + 1, D + 2) [H − I | e]"""


class Prediction(NamedTuple):
    residual: np.ndarray
    """(K, N) The squared error for each degree of freedom."""
    errors: np.ndarray
    parallax: np.ndarray
    """d at each step."""
    along: np.ndarray
    """How the predicted positions move with the track's d."""
    divisor: np.ndarray


def fit_motions(
    steps: Correspondences, weights: np.ndarray, guess: Motions | None = None, with_parallax: bool = True
) -> Motions:
    """A linear estimate of each group's motion. Given a `guess`, the better of the two is also polished."""
    shares = _shares(steps, weights)
    centres = (steps.before * shares).sum(3, keepdims=True) / (shares.sum(3, keepdims=True) + TINY)
    local = steps.about(centres)
    flow = local.after - local.before
    maps = _solve(local, shares, flow)
    if not with_parallax or steps.before.shape[2] == 3:
        for _ in range(ITERATIONS):
            maps = _solve(local, _shares(steps, _robust(weights, _predict(local, maps).residual)), flow)
        return Motions(centres, maps)

    errors = _planar_errors(local, maps)
    shares = _shares(steps, _robust(weights, _dot(errors, errors) / np.maximum(steps.counts, 1)))
    parallax = _first_parallax(local, shares, errors)
    maps = _solve(local, shares, flow, parallax)
    if guess is None:
        return Motions(centres, maps)

    best = _predict(local, maps, parallax)
    parallax = _unit(predict(steps, guess).parallax * steps.seen)
    other = _solve(local, shares, flow, parallax)
    _keep_better(maps, best, other, _predict(local, other, parallax), weights)
    stride = np.ones((len(maps), 1, 1, 1), np.float32)
    for _ in range(ITERATIONS):
        robust = _robust(weights, best.residual)
        predicted = local._replace(after=local.after - best.errors)
        other = maps + stride * _solve(predicted, _shares(steps, robust), best.errors, best.parallax, best)
        improved = _keep_better(maps, best, other, _predict(local, other, best.parallax), robust)
        stride[~improved] *= 0.4
    return Motions(centres, maps)


def predict(steps: Correspondences, motions: Motions) -> Prediction:
    """How well each motion explains each track, at the parallax that suits the track best."""
    return _predict(steps.about(motions.centres), motions.maps, passes=2)


def typical(residual: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(K, 1) The weighted geometric mean of each row, which outliers hardly move."""
    total = (np.log(residual + TINY) * weights).sum(1, keepdims=True)
    return np.exp(total / (weights.sum(1, keepdims=True) + TINY))


def _robust(weights: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Geman–McClure weights, under which a wild track has no pull at all."""
    return weights / (1 + residual / (ROBUST_SCALE * typical(residual, weights) + TINY)) ** 2


def _shares(steps: Correspondences, weights: np.ndarray) -> np.ndarray:
    return steps.seen * (weights / (weights.sum(1, keepdims=True) + TINY))[:, None, None]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ktdn,ktdn->kn", a, b)


def _unit(parallax: np.ndarray) -> np.ndarray:
    return parallax / (np.sqrt(np.square(parallax).mean((1, 3), keepdims=True)) + TINY)


def _keep_better(
    maps: np.ndarray, best: Prediction, other: np.ndarray, tried: Prediction, weights: np.ndarray
) -> np.ndarray:
    """Overwrite `maps` and `best` for the groups where `other` does better, and say which those are."""
    better = ((tried.residual - best.residual) * weights).sum(1) < 0
    for old, new in zip((maps, *best), (other, *tried), strict=True):
        old[better] = new[better]
    return better


def _through_plane(steps: Correspondences, maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """H x, as its first coordinates and its last."""
    dim = steps.before.shape[2]
    shift = (maps[..., :dim] @ steps.before + maps[..., dim : dim + 1]) * steps.seen
    return steps.before + shift[:, :, :dim], 1 + shift[:, :, dim:]


def _planar_errors(steps: Correspondences, maps: np.ndarray) -> np.ndarray:
    moved, tilt = _through_plane(steps, maps)
    return steps.after - moved / tilt.clip(*DIVISOR_RANGE)


def _predict(
    steps: Correspondences, maps: np.ndarray, parallax: np.ndarray | None = None, passes: int = 1
) -> Prediction:
    """d is linear given the divisors, which depend on it a little: so alternate, from `parallax`."""
    moved, tilt = _through_plane(steps, maps)
    epipole, approach = maps[:, :, :-1, -1:] * steps.seen, maps[:, :, -1:, -1:] * steps.seen
    miss, towards = steps.after * tilt - moved, epipole - steps.after * approach
    divisor = (tilt if parallax is None else tilt + approach * parallax).clip(*DIVISOR_RANGE)
    for _ in range(passes):
        growth = 1 / divisor
        for step in range(1, growth.shape[1]):  # many times faster than cumprod along this axis
            growth[:, step] *= growth[:, step - 1]
        along = towards * growth
        amount = _dot(along, miss / divisor) / (_dot(along, along) + TINY)
        found = amount[:, None, None] * growth * divisor
        divisor = (tilt + approach * found).clip(*DIVISOR_RANGE)
    errors = steps.after - (moved + epipole * found) / divisor
    freedom = np.maximum(errors.shape[2] * steps.counts - 1, 1)
    return Prediction(_dot(errors, errors) / freedom, errors, found, along, divisor)


def _solve(
    steps: Correspondences,
    shares: np.ndarray,
    errors: np.ndarray,
    parallax: np.ndarray | None = None,
    current: Prediction | None = None,
) -> np.ndarray:
    """The least-squares change of H, of e too given `parallax`, and with d free given `current`."""
    groups, n_steps, dim, count = steps.before.shape
    root = np.sqrt(shares)
    inputs = np.concatenate([steps.before, steps.seen, *([] if parallax is None else [parallax])], 2)
    inputs *= root if current is None else root / current.divisor
    width = inputs.shape[2]
    jacobian = np.zeros((groups, n_steps, dim + 1, width, dim, count), np.float32)
    for axis in range(dim):
        jacobian[:, :, axis, :, axis] = inputs
    np.multiply(inputs[:, :, :, None], -steps.after[:, :, None], out=jacobian[:, :, dim])
    jacobian[:, :, dim, dim] = 0  # the corner of H stays 1
    size = (dim + 1) * width
    rows = jacobian.reshape(groups, n_steps, size, -1)
    normal = (rows @ rows.mT).astype(float)
    diagonal = normal.reshape(groups, n_steps, -1)[..., :: size + 1]
    diagonal[..., :-width] += RIDGE
    diagonal[..., -width:] += PERSPECTIVE_RIDGE
    diagonal *= 1 + RIDGE  # stays ahead of single precision's rounding
    gradient = rows @ (errors * root).reshape(groups, n_steps, -1, 1)
    if current is not None:
        # Eliminating each track's d (the Schur complement) couples the steps.
        along = current.along * root
        along /= np.sqrt(_dot(along, along) + TINY**2)[:, None, None]
        coupling = np.einsum("ktpdn,ktdn->ktpn", rows.reshape(groups, n_steps, size, dim, count), along)
        coupling = coupling.reshape(groups, -1, count)
        reduced = np.negative(coupling @ coupling.mT, dtype=float)
        blocks = np.einsum("ktptq->ktpq", reduced.reshape(groups, n_steps, size, n_steps, size))
        blocks += (1 + DAMPING) * normal
        normal, gradient = reduced, gradient.reshape(groups, -1, 1)
    change = np.zeros((groups, n_steps, dim + 1, dim + 2), np.float32)
    change[..., :width] = np.linalg.solve(normal, gradient).reshape(groups, n_steps, dim + 1, width)
    return change


def _first_parallax(steps: Correspondences, shares: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A linear estimate of d from what a homography leaves over, which points at each step's epipole."""
    shares = shares / (shares.sum(3, keepdims=True) + TINY)
    places = steps.before / np.sqrt((steps.before**2 * shares).sum((2, 3), keepdims=True) + TINY)
    x, y, u, v = places[:, :, :1], places[:, :, 1:], errors[:, :, :1], errors[:, :, 1:]
    # The epipolar constraint says that e · lines is a quadratic in x and y, so take the quadratics out.
    lines = np.concatenate([-v, u, x * v - y * u], 2)
    terms = np.concatenate([steps.seen, places, places**2, x * y], 2)
    weighted = terms * shares
    gram = weighted @ terms.mT + 1e-4 * np.eye(6, dtype=np.float32)
    lines -= np.linalg.solve(gram, weighted @ lines.mT).mT @ terms
    epipole = np.linalg.eigh((lines * shares) @ lines.mT)[1][..., :1]
    towards = (epipole[:, :, :2] - places * epipole[:, :, 2:]) * steps.seen
    amounts = (towards * errors).sum(2) / (np.square(towards).sum(2) + 0.05)  # finite at the epipole
    # An eigenvector's sign is arbitrary: make each step agree with the one before.
    agreement = (amounts[:, 1:] * amounts[:, :-1] * shares[:, 1:, 0]).sum(2, keepdims=True)
    amounts[:, 1:] *= np.cumprod(np.where(agreement < 0, -1, 1), 1)
    return _unit((amounts.sum(1) / np.maximum(steps.counts, 1))[:, None, None]) * steps.seen
