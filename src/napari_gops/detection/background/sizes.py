"""What the usual object of a clip looks like. Every other scale comes from this."""

from math import pi, prod, sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

MINOR = 0.1  # of the mass of the blob that the average foreground pixel lies in; lighter ones are debris
UPRIGHT = 1.6  # height over width, in the median blob, where things stand as people do
LEAN = 0.25  # the sine of the angle by which a walker may lean
SLIM = 2.3, 4.5  # and for one person alone: two side by side have less, and two in line more
WHOLE = 0.45  # the least share of its ellipse that such a person fills, in full stride
MIN_SPREAD = 0.15  # of the logarithm of the area; even clones differ this much in pose
MAD_TO_SIGMA = 1.4826
HEIGHT_SQUARED = 14  # in variances: 12 for a bar, and 16 for an ellipse
GUESSED_AREA = 150  # working pixels
SMALLEST_PERSON = 80  # working pixels
STATURE = 0.08  # the standard deviation of the logarithm of people's heights, with some error in the outline
MAX_GROWTH = 0.6  # in a height's σ for each row; a camera at eye level gives 2 / √12
BINS = 4  # in the vote on the growth, for each `STATURE`
CLEAR_LEAD = 1.02  # in votes, that a steeper growth needs over a gentler one
FEWEST_ALONE = 0.05  # of the blobs; with fewer lone people, all tall blobs have to serve
BEYOND = 0.8  # of the scale of the farthest people, who may yet walk on
SMALLEST_SCALE = 0.25  # near the horizon


class Sizes(NamedTuple):
    """In working pixels and grey levels."""

    area: float
    contrast: float
    spread: float
    """The standard deviation of the logarithm of the area."""
    contrast_spread: float
    """And of the contrast."""
    variances: tuple[float, float]
    """Along the long and the short axis, over the area."""
    upright: bool = False
    """Whether objects stand on a ground, and so grow towards the bottom of the picture."""
    row: float = 0.0
    growth: float = 0.0
    """The share by which height grows for each row that the centre lies below `row`."""
    smallest: float = 1.0
    """The least scale at which objects are seen, far away."""

    @classmethod
    def of(
        cls,
        frame: np.ndarray,
        area: np.ndarray,
        contrast: np.ndarray,
        covariance: np.ndarray,
        y: np.ndarray,
        upright: bool,
    ) -> Self:
        """From some blobs, of which many may be debris and some may hold several objects.

        `upright` says that they are already known to be.
        """
        major = _major(frame, area * contrast**2, contrast)
        sizes = cls(float(np.median(area[major])), float(np.median(contrast[major])), 0.0, 0.0, (0.0, 0.0))
        width, height = np.sqrt(covariance[:, 0, 0]), np.sqrt(covariance[:, 1, 1])
        tall, single = height > UPRIGHT * width, major
        stand = sizes.area >= SMALLEST_PERSON and _stand(covariance[major])
        if (upright or stand) and tall[major].any():
            fullness = area / (4 * pi * width * height)
            single = (fullness > WHOLE) & (height > SLIM[0] * width) & (height < SLIM[1] * width)
            single &= (contrast > sizes.contrast / 2) & (area > MINOR * sizes.area)
            single = single if single.sum() >= FEWEST_ALONE * major.sum() else tall & major
            row = float(np.median(y[major]))
            growth, fits = _perspective(y[single] - row, height[single], fullness[single] ** 4)
            single[single] = fits
            farthest = 1 + growth * (float(np.quantile(y[single], 0.05)) - row)
            smallest = max(BEYOND * farthest, SMALLEST_SCALE)
            sizes = sizes._replace(area=1.0, upright=True, row=row, growth=growth, smallest=smallest)
            sizes = sizes._replace(area=float(np.median(area[single] / sizes.area_at(y[single]))))
        short, long = np.median(np.linalg.eigvalsh(covariance[single]) / area[single, None], axis=0)
        return sizes._replace(
            spread=_spread(np.log(area / sizes.area_at(y))[single]),
            # From the clear side, which debris does not reach: 93% lie below 1.5 standard deviations.
            contrast_spread=float(np.log(np.quantile(contrast[major], 0.93) / sizes.contrast)) / 1.5,
            variances=(float(long), float(short)),
        )

    @classmethod
    def guessed(cls, level: float) -> Self:
        """Of a small, faint disc, for a clip in which nothing has been seen yet."""
        return cls(GUESSED_AREA, 4 * level, MIN_SPREAD, 0.0, (1 / (4 * pi),) * 2)

    @property
    def fullness(self) -> float:
        """The share of its ellipse that the usual object fills. A uniform ellipse has the area 4π √det Σ."""
        return 1 / (4 * pi * sqrt(prod(self.variances)))

    @property
    def thickness(self) -> float:
        """Its short diameter."""
        return 4 * sqrt(self.variances[1] * self.area) * min(self.fullness, 1)

    @property
    def width(self) -> float:
        """The side of a square of the usual area."""
        return sqrt(self.area)

    def height_at(self, y: float) -> float:
        """Of the usual upright object."""
        return float(np.sqrt(HEIGHT_SQUARED * self.variances[0] * self.area_at(y)))

    def area_at(self, y: np.ndarray | float) -> np.ndarray:
        """Of the usual object whose centre is at `y`."""
        return self.area * np.square(np.maximum(1 + self.growth * (y - self.row), self.smallest))


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(total, total[-1] / 2)]])


def _major(frame: np.ndarray, energy: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Which blobs are neither debris nor an intruder, such as a hand, that outweighs all else for a while."""
    clear = contrast > weighted_median(contrast, energy) / 2
    heaviest = np.zeros(frame.max() + 1)
    np.maximum.at(heaviest, frame[clear], energy[clear])
    usual = heaviest[frame] <= np.quantile(heaviest[heaviest > 0], 0.5, method="higher") / MINOR
    return usual & (energy >= MINOR * weighted_median(energy[usual], energy[usual]))


def _stand(covariance: np.ndarray) -> bool:
    """Whether tall blobs prevail, and do not lean. Animals seen from above head anywhere."""
    aspect = np.sqrt(covariance[:, 1, 1] / covariance[:, 0, 0])
    tall, wide = aspect > UPRIGHT, aspect < 1 / UPRIGHT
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
