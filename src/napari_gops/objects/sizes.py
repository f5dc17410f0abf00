"""What the usual object of a clip looks like. Every other scale comes from this."""

from math import gamma, pi, prod, sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from napari_gops.arrays import MAD_TO_SIGMA
from napari_gops.objects.cables import cable_width
from napari_gops.objects.detections import Detections

MINOR = 0.1  # of the mass of the detection that the average foreground pixel lies in; lighter ones are debris
TALL = 1.6  # height over width, in the median detection, where things stand as people do
LEAN = 0.25  # the sine of the angle by which a walker may lean
SLIM = 2.3, 4.5  # height over width for one person alone: two side by side have less, and two in line more
WHOLE = 0.45  # the least share of its ellipse that such a person fills, in full stride
MIN_SPREAD = 0.15  # of the logarithm of the area; even clones differ this much in pose
HEIGHT_SQUARED = 14  # in variances: 12 for a bar, and 16 for an ellipse
GUESSED_AREA = 150  # pixels
SMALLEST_PERSON = 80  # pixels
STATURE = 0.08  # the standard deviation of the logarithm of people's heights, with some error in the outline
MAX_GROWTH = 0.6  # in a height's σ for each row; a camera at eye level gives 2 / √12
BINS = 4  # in the vote on the growth, for each `STATURE`
CLEAR_LEAD = 1.02  # in votes, that a steeper growth needs over a gentler one
FEWEST_ALONE = 0.05  # of the detections; with fewer lone people, all tall detections have to serve
BEYOND = 0.8  # of the scale of the farthest people, who may yet walk on
SMALLEST_SCALE = 0.25  # near the horizon


class Sizes(NamedTuple):
    """In the pixels of the detections."""

    area: float
    score: float
    spread: float
    """The standard deviation of the logarithm of the area."""
    score_spread: float
    """The standard deviation of the logarithm of the score."""
    variances: tuple[float, ...]
    """Of its pixels along each of its axes, the shortest first, over its squared `width`."""
    upright: bool = False
    """Whether objects stand on a ground as people do, and so grow towards the bottom of the picture."""
    row: float = 0.0
    growth: float = 0.0
    """The share by which height grows for each row that the centre lies below `row`."""
    smallest: float = 1.0
    """The least scale at which objects are seen, far away."""
    cable: float = 0.0
    """If the objects are on cables, the width below which nothing is part of them."""

    @classmethod
    def of(cls, detections: Detections, earlier: Self | None = None) -> Self:
        """Many of the detections may be debris, and some may hold several objects.

        Objects that stood in an `earlier` estimate, or were on cables, still are.
        """
        area = detections.area
        score = detections.score
        y = detections.position[:, 1]
        single = major = _major(detections.frame, area * score**2, score)
        sizes = cls(float(np.median(area[major])), float(np.median(score[major])), 0.0, 0.0, ())
        may_stand = detections.n_axes == 2 and sizes.area >= SMALLEST_PERSON
        stood = earlier is not None and earlier.upright
        if earlier is not None and earlier.cable:
            sizes = sizes._replace(cable=earlier.cable)
        elif detections.n_axes == 2 and not stood:
            fullness = fullness_of(area, np.linalg.det(detections.covariance), 2)
            sizes = sizes._replace(cable=cable_width(detections, fullness, major))
        # An animal on a cable from above is tall too.
        if stood or (may_stand and not sizes.cable and _stand(detections.covariance[major])):
            sizes, single = sizes._in_perspective(detections, major)
        variances = np.linalg.eigvalsh(detections.covariance[single]) / area[single, None] ** (
            2 / detections.n_axes
        )
        return sizes._replace(
            spread=_spread(np.log(area / sizes.area_at(y))[single]),
            # From the clear side, which debris does not reach: 93% lie below 1.5 standard deviations.
            score_spread=float(np.log(np.quantile(score[major], 0.93) / sizes.score)) / 1.5,
            variances=tuple(np.median(variances, axis=0).tolist()),
        )

    def _in_perspective(self, detections: Detections, major: np.ndarray) -> tuple[Self, np.ndarray]:
        """The sizes of standing people, and the detections that are one such person each."""
        area = detections.area
        y = detections.position[:, 1]
        width, height = np.sqrt(np.diagonal(detections.covariance, axis1=1, axis2=2)).T
        tall = major & (height > TALL * width)
        if not tall.any():
            return self, major
        fullness = area / (4 * pi * width * height)
        single = (fullness > WHOLE) & (height > SLIM[0] * width) & (height < SLIM[1] * width)
        single &= (detections.score > self.score / 2) & (area > MINOR * self.area)
        single = single if single.sum() >= FEWEST_ALONE * major.sum() else tall
        row = float(np.median(y[major]))
        growth, fits = _perspective(y[single] - row, height[single], fullness[single] ** 4)
        single[single] = fits
        farthest = 1 + growth * (float(np.quantile(y[single], 0.05)) - row)
        smallest = max(BEYOND * farthest, SMALLEST_SCALE)
        sizes = self._replace(area=1.0, upright=True, row=row, growth=growth, smallest=smallest)
        return sizes._replace(area=float(np.median(area[single] / sizes.area_at(y[single])))), single

    @classmethod
    def guessed(cls, noise: float) -> Self:
        """Of a small, faint disc, for a clip in which nothing has been seen yet."""
        return cls(GUESSED_AREA, 4 * noise, MIN_SPREAD, 0.0, (1 / (4 * pi),) * 2)

    @property
    def fullness(self) -> float:
        """The share of its ellipse that the usual object fills."""
        return float(fullness_of(1.0, prod(self.variances), len(self.variances)))

    @property
    def minor_axis(self) -> float:
        """Length of the minor axis, less the share of its ellipse that the object leaves empty."""
        return 4 * sqrt(self.variances[0]) * self.width * min(self.fullness, 1)

    @property
    def width(self) -> float:
        """The side of a square of the usual area, or of a cube."""
        return float(self.area ** (1 / len(self.variances)))

    def height_at(self, y: float) -> float:
        """Of the usual standing person whose centre is at `y`."""
        return float(np.sqrt(HEIGHT_SQUARED * self.variances[-1] * self.area_at(y)))

    def area_at(self, y: np.ndarray | float) -> np.ndarray:
        """Of the usual object whose centre is at `y`."""
        return self.area * np.square(np.maximum(1 + self.growth * (y - self.row), self.smallest))


def fullness_of(area: np.ndarray | float, determinant: np.ndarray | float, n_axes: int) -> np.ndarray:
    """An area over that of the uniform ellipse or ellipsoid whose covariance has this determinant."""
    unit_ball = pi ** (n_axes / 2) / gamma(n_axes / 2 + 1)
    return area / (unit_ball * np.sqrt((n_axes + 2) ** n_axes * determinant))


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(total, total[-1] / 2)]])


def _major(frame: np.ndarray, energy: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Which detections are neither debris nor an intruder, such as a hand, that briefly outweighs all."""
    clear = score > weighted_median(score, energy) / 2
    heaviest = np.zeros(frame.max() + 1)
    np.maximum.at(heaviest, frame[clear], energy[clear])
    usual = heaviest[frame] <= np.quantile(heaviest[heaviest > 0], 0.5, method="higher") / MINOR
    return usual & (energy >= MINOR * weighted_median(energy[usual], energy[usual]))


def _stand(covariance: np.ndarray) -> bool:
    """Whether tall detections prevail, and do not lean. Animals seen from above head anywhere."""
    aspect = np.sqrt(covariance[:, 1, 1] / covariance[:, 0, 0])
    tall, wide = aspect > TALL, aspect < 1 / TALL
    if tall.mean() <= max(1 / 4, 3 * wide.mean()):
        return False
    return bool(np.median(np.abs(np.linalg.eigh(covariance[tall])[1][:, 0, 1])) < LEAN)


def _spread(errors: np.ndarray) -> float:
    return max(MAD_TO_SIGMA * float(np.median(np.abs(errors))), MIN_SPREAD)


def _perspective(rows: np.ndarray, heights: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The growth that most of the heights agree with, and which those are. Groups agree with none."""
    best, limit = (0.0, 0.0, np.ones(len(rows), bool)), np.quantile(heights, 0.75)
    for growth in np.linspace(0, MAX_GROWTH / np.median(heights), 40):
        scale = np.log(heights / np.maximum(1 + growth * rows, SMALLEST_SCALE))
        bins = ((scale - scale.min()) / STATURE * BINS).astype(int)
        votes = gaussian_filter1d(
            np.bincount(bins, weights * np.minimum(heights, limit)), BINS, mode="constant"
        )
        if votes.max() > CLEAR_LEAD * best[0]:
            best = votes.max(), float(growth), np.abs(bins - votes.argmax()) <= 2 * BINS
    return best[1:]
