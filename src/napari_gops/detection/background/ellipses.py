"""Ellipses that share a blob: where they settle, and which pixels and features each one gets."""

from math import exp, hypot
from typing import NamedTuple

import numpy as np

from napari_gops.compiled import compiled

RIM = 4.0  # the squared Mahalanobis distance of a uniform ellipse's edge
STIFFNESS = 0.2  # the weight of an ellipse's last heading, which holds it where its pixels show none
LOYALTY = 0.2  # of full agreement in step, by which a feature leans to its last owner


class Ellipses(NamedTuple):
    centres: np.ndarray
    covariances: np.ndarray

    def cross(self) -> bool:
        """Whether any covers another's centre."""
        return bool(np.count_nonzero(distances(self, self.centres) < RIM) > len(self.centres))


@compiled
def distances(ellipses: Ellipses, points: np.ndarray) -> np.ndarray:
    """(K, N) squared Mahalanobis distances."""
    centres, covariances = ellipses
    apart = np.empty((len(centres), len(points)))
    for one in range(len(centres)):
        xx, xy, yy = covariances[one, 0, 0], covariances[one, 0, 1], covariances[one, 1, 1]
        scale = 1 / (xx * yy - xy * xy)
        for point in range(len(points)):
            x, y = points[point, 0] - centres[one, 0], points[point, 1] - centres[one, 1]
            apart[one, point] = (yy * x * x - 2 * xy * x * y + xx * y * y) * scale
    return apart


@compiled
def settle(ellipses: Ellipses, pixels: np.ndarray, turning: bool) -> None:
    """Move each, in place, to the pixels that it covers and those that no other does. It keeps its size."""
    (centres, covariances), apart = ellipses, distances(ellipses, pixels)
    for one in range(len(centres)):
        total = x = y = xx = xy = yy = 0.0
        for pixel in range(len(pixels)):
            own = apart[one, pixel]
            is_own = own <= RIM or own <= apart[_nearest(apart, pixel), pixel]
            # An ellipse that covers nothing goes to the nearest pixels.
            weight = 1.0 if is_own else 1e-9 * exp(-own / RIM) + 1e-300
            dx, dy = pixels[pixel, 0] - centres[one, 0], pixels[pixel, 1] - centres[one, 1]
            total, x, y = total + weight, x + weight * dx, y + weight * dy
            xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
        x, y = x / total, y / total
        centres[one, 0] += x
        centres[one, 1] += y
        # Less its circle, a covariance is a vector whose angle is twice the heading.
        circle = (covariances[one, 0, 0] + covariances[one, 1, 1]) / 2
        along, askew = covariances[one, 0, 0] - circle, covariances[one, 0, 1]
        new_along = ((xx - yy) / total - x * x + y * y) / 2 + STIFFNESS * along
        new_askew = xy / total - x * y + STIFFNESS * askew
        length = hypot(new_along, new_askew)
        if turning and length > 0:
            scale = hypot(along, askew) / length
            covariances[one, 0, 0], covariances[one, 1, 1] = (
                circle + scale * new_along,
                circle - scale * new_along,
            )
            covariances[one, 0, 1] = covariances[one, 1, 0] = scale * new_askew


def feature_owners(
    ellipses: Ellipses, points: np.ndarray, follows: np.ndarray, owned: np.ndarray
) -> np.ndarray:
    """Of the ellipses that cover each feature, the one that it `follows`. In doubt it keeps its owner."""
    apart = distances(ellipses, points)
    return (np.where(apart < RIM, follows + LOYALTY * owned, -1) - 1e-3 * apart).argmax(0)


@compiled
def pixel_owners(
    ellipses: Ellipses, pixels: np.ndarray, features: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """The nearest ellipse or, where several cover a pixel, the one whose feature is nearest."""
    apart, owner = distances(ellipses, pixels), np.empty(len(pixels), np.int64)
    for pixel in range(len(pixels)):
        owner[pixel], n_covering = _nearest(apart, pixel), 0
        for one in range(len(apart)):
            n_covering += apart[one, pixel] < RIM
        claimant, least = owner[pixel], np.inf
        for feature in range(len(features) if n_covering > 1 else 0):
            x, y = pixels[pixel, 0] - features[feature, 0], pixels[pixel, 1] - features[feature, 1]
            if x * x + y * y < least:
                claimant, least = owners[feature], x * x + y * y
        if apart[claimant, pixel] < RIM:
            owner[pixel] = claimant
    return owner


@compiled
def _nearest(apart: np.ndarray, point: int) -> int:
    nearest = 0
    for one in range(1, len(apart)):
        if apart[one, point] < apart[nearest, point]:
            nearest = one
    return nearest
