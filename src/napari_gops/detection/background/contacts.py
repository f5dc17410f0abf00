"""Keep objects apart while they share a blob.

Each is an ellipse of the size that it had alone. Its velocity or, where it crosses another, the mode of
its features' motion carries it to the next frame, and there it settles on the pixels. Where ellipses overlap,
the pixels go to the object whose motion the features there follow: the one on top.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_gops.detection.background.ellipses import Ellipses, feature_owners, pixel_owners, settle
from napari_gops.detection.background.features import Features
from napari_gops.detection.background.sizes import Sizes
from napari_gops.subspace.mean_shift import MeanShift

FEWEST_FEATURES = 3  # in a blob, for their modes to be sought
HOMOGENEOUS = 10  # times the steps' spread, so that angles between observations measure differences of steps


@dataclass(frozen=True)
class ContactParameters:
    n_pixels: int = 400
    """Of a blob, on which ellipses are fitted."""
    n_fits: int = 3
    inertia: float = 0.7
    """The share of its velocity that an object keeps from one frame to the next."""
    slip: float = 0.7
    """Working pixels by which a feature's step may differ from its object's."""
    use_features: bool = True
    """Without, velocity carries an object, and its ellipse alone claims pixels."""
    n_shifts: int = 2
    """Of GOPS MS."""


class Bodies(NamedTuple):
    """What is known of each object as it is followed."""

    centre: np.ndarray
    velocity: np.ndarray
    covariance: np.ndarray
    """Of its pixels, over the usual area where it is."""
    frame: np.ndarray
    """The last in which it was placed."""

    def select(self, rows: np.ndarray) -> "Bodies":
        return Bodies(*(column[rows] for column in self))


def share_blob(
    bodies: Bodies,
    frame: int,
    pixels: np.ndarray,
    features: Features,
    owned: np.ndarray,
    sizes: Sizes,
    rules: ContactParameters,
) -> tuple[np.ndarray, np.ndarray]:
    """Move the bodies on to this frame, in place. Returns the one that has each pixel, and each feature.

    `owned` (K, N) says who had the features before.
    """
    points, steps = features.point.astype(float), features.step
    followed = np.isfinite(steps[:, 0])
    owned, moves, witnesses = owned & followed, bodies.velocity, followed & rules.use_features
    elapsed, area = (frame - bodies.frame)[:, None], sizes.area_at(bodies.centre[:, 1])[:, None, None]
    ellipses = Ellipses(bodies.centre + moves * elapsed, bodies.covariance * area)
    # Objects that only touch are placed by their pixels. One that passes over another hides those.
    if ellipses.cross() and np.count_nonzero(witnesses) > FEWEST_FEATURES:
        moves = own_steps(steps[followed], owned[:, followed], moves, rules)
        ellipses = ellipses._replace(centres=bodies.centre + moves * elapsed)
    some = pixels[:: 1 + len(pixels) // rules.n_pixels].copy()
    for _ in range(rules.n_fits):
        settle(ellipses, some, not sizes.upright)
    follows = np.where(followed, _agreement(steps - moves[:, None], rules.slip), 0)
    owners = feature_owners(ellipses, points, follows, owned)

    velocity = (ellipses.centres - bodies.centre) / np.maximum(elapsed, 1)
    np.copyto(bodies.velocity, velocity + rules.inertia * (bodies.velocity - velocity), where=elapsed > 0)
    bodies.centre[:], bodies.covariance[:], bodies.frame[:] = (
        ellipses.centres,
        ellipses.covariances / area,
        frame,
    )
    return pixel_owners(ellipses, pixels, points[witnesses], owners[witnesses]), owners


def motion_modes(steps: np.ndarray, n_objects: int, parameters: ContactParameters) -> np.ndarray:
    """(S, 2) The steps that features share. A shift is a line through the observations (1, step)."""
    scale = HOMOGENEOUS * (steps.std() + parameters.slip)
    observations = np.c_[np.ones(len(steps)), (steps - steps.mean(0)) / scale]
    mean_shift = MeanShift(1, n_neighbours=3, bandwidth=0.5 / n_objects, max_shifts=parameters.n_shifts)
    lines = mean_shift.final_modes(observations).bases[..., 0]
    return lines[:, 1:] / lines[:, :1] * scale + steps.mean(0)


def own_steps(
    steps: np.ndarray, owned: np.ndarray, usual: np.ndarray, parameters: ContactParameters
) -> np.ndarray:
    """(K, 2) For each object, the mode that most of its features follow, or else its `usual` step.

    `owned` is (K, N). Features that another object has dragged along follow that one's mode, so among modes
    of like support the one nearest to the usual step wins.
    """
    tolerance = parameters.slip + np.linalg.norm(usual, axis=1, keepdims=True) / 2
    disputing = owned & (_agreement(usual[:, None] - steps, tolerance) < 0.5)
    if np.all(2 * disputing.sum(1) <= owned.sum(1)):  # each goes on as it went, so no modes need be sought
        return usual
    modes = motion_modes(steps, len(owned), parameters)
    support = owned @ _agreement(steps[:, None] - modes, parameters.slip)
    steady = _agreement(usual[:, None] - modes, tolerance)
    best = (support * (0.5 + steady)).argmax(1)
    return np.where(support[np.arange(len(best)), best, None] > 1, modes[best], usual)


def _agreement(difference: np.ndarray, tolerance: float | np.ndarray) -> np.ndarray:
    return 1 / (1 + np.square(difference).sum(-1) / tolerance**2)
