"""The scene without its objects, from frames that are spread over the clip.

Each pixel's median holds whatever rests for half of the clip. Such a ghost gives itself away by its outline:
a darker or brighter rank of the same pixels joins the surroundings without a seam.
"""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.arrays import MAD_TO_SIGMA
from napari_gops.compiled import compiled
from napari_gops.detection.background.crawlers import remove_crawlers
from napari_gops.detection.background.flicker import RIM, flickering

NEIGHBOURS = np.ones((3, 3), np.uint8)
TEXTURE = 12  # grey levels; a smaller difference is shading


@dataclass(frozen=True)
class ModelParameters:
    significance: float = 4.0
    """Standard deviations of noise by which two pictures must differ."""
    min_noise: float = 0.6
    """Grey levels. Rounding and compression leave this much, even where frames repeat exactly."""
    jitter: float = 0.15
    """Pixels by which an edge of the scenery may seem to move, through compression or vibration."""
    seam_gain: tuple[float, float] = (0.5, 0.85)
    """Another rank replaces a patch if that leaves at most this share of the seam along its outline: the
    first for a patch that is as steady as scenery, the second for one that stirs."""
    wobble: float = 0.15
    """What stays in place is an object if its outline varies by this share of its contrast."""
    plain: float = 0.3
    """The ground is plain, and can be guessed under an object, if at most this share stands out from it."""
    ground_width: float = 0.25
    """Share of the picture's long side whose median stands for the ground under such an object."""
    longest_crawler: float = np.inf
    """Pixels. A thin wall would pass for a crawler, with the animals that rest against it for its ends."""
    may_flicker: bool = True
    """Whether a clock or a lamp may be in view. Among wells, what stirs in one place is a sluggish animal."""


class BackgroundModel(NamedTuple):
    picture: np.ndarray
    """(H, W, C) float32."""
    noise: float
    """The usual standard deviation of a frame about it, in grey levels."""
    level: np.ndarray
    """(H, W) uint8: the residual that noise does not reach. It is higher on edges and on foliage."""
    texture: float
    """How far the usual pixel stands out from its surroundings, in grey levels."""
    has_flicker: bool = False
    """Whether `level` was raised over a clock, glare or a blinking lamp."""


def largest_channel(difference: np.ndarray) -> np.ndarray:
    """(H, W) from (H, W, C)."""
    size = difference if difference.dtype == np.uint8 else np.abs(difference)
    if size.shape[2] == 1:
        return size[..., 0]
    largest = np.empty(size.shape[:2], size.dtype)
    _largest_of_three(size.ravel(), largest.ravel())
    return largest


def distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(H, W) between two (H, W, C) uint8 pictures."""
    return largest_channel(cv2.absdiff(one, other).reshape(one.shape))


@compiled
def _largest_of_three(values: np.ndarray, largest: np.ndarray) -> None:
    for pixel in range(len(largest)):
        red = values[3 * pixel]
        green = values[3 * pixel + 1]
        blue = values[3 * pixel + 2]
        most = red if red > green else green
        largest[pixel] = most if most > blue else blue


def fit_background(samples: list[np.ndarray], parameters: ModelParameters) -> BackgroundModel:
    """From smoothed (H, W, C) uint8 frames, in register and in the same light."""
    ranks = _sorted_by_pixel(samples)
    count = len(samples)
    scene = ranks[count // 2].copy()
    quartiles = (ranks[count // 4], ranks[count - 1 - count // 4])
    below, above = (distance(scene, quartile).astype(np.float32) for quartile in quartiles)
    noise = max(_noise(below, above), parameters.min_noise)
    level = parameters.significance * noise
    stirs = np.minimum(below, above) > level / 2
    _take_steadiest(scene, ranks, level)
    for rank in dict.fromkeys((count // 4, count // 10, 0)):
        for other in (ranks[rank], ranks[count - 1 - rank]):
            _remove_ghosts(scene, other, stirs, level, parameters)
    # No rank is the road under a waiting car with a bright roof and dark windows, but the clip's ends may be.
    for end in (samples[:5], samples[-5:], samples[:1], samples[-1:]):
        _remove_ghosts(scene, _sorted_by_pixel(end)[len(end) // 2], stirs, level, parameters)
    flicker = np.zeros(scene.shape[:2], np.uint8)
    if parameters.may_flicker:
        flicker = _flicker(scene, samples, ranks, level)
    scene, ground = scene.astype(np.float32), _ground(scene, parameters.ground_width)
    relief = largest_channel(scene - ground)[::2, ::2]
    texture = float(np.median(relief))
    mottling = parameters.significance * MAD_TO_SIGMA * texture
    stands_out = np.maximum(largest_channel(scene - ground), largest_channel(ranks[count // 2] - ground))
    remove_crawlers(scene, ground, stands_out, samples, max(3 * level, mottling), parameters.longest_crawler)
    if np.mean(relief > max(level, TEXTURE)) <= parameters.plain:
        _remove_residents(scene, ground, below + above, flicker > 0, level, mottling, parameters)
    # Noise lies on both sides of the median, and passing objects mostly on one.
    local = cv2.blur(np.minimum(below, above), (5, 5)) * MAD_TO_SIGMA * parameters.significance
    local[
        cv2.dilate(
            (largest_channel(scene - ranks[count // 2]) > level).view(np.uint8), NEIGHBOURS, iterations=3
        )
        > 0
    ] = 0
    levels = np.maximum(local, level) + parameters.jitter / 2 * _slope(scene)
    levels = np.maximum(cv2.convertScaleAbs(levels), flicker)
    return BackgroundModel(scene, noise, levels, texture, bool(flicker.any()))


def _flicker(
    scene: np.ndarray, samples: list[np.ndarray], ranks: list[np.ndarray], level: float
) -> np.ndarray:
    """(H, W) uint8: the range of what flickers, or 0. What stands out further is still seen there."""
    flickers = flickering(
        samples, scene, [distance(sample, scene) for sample in samples], level, _slope(scene)
    )
    if not flickers.any():
        return flickers.view(np.uint8)
    # The last two ranks at each end may be those of an object that passed.
    swing = distance(np.maximum(ranks[-3], scene), np.minimum(ranks[2], scene))
    return cv2.dilate(swing * flickers, RIM, iterations=2) * flickers


def _sorted_by_pixel(samples: list[np.ndarray]) -> list[np.ndarray]:
    """Batcher's merge exchange, on whole pictures. It is many times faster than sorting each pixel."""
    ranks = list(samples)
    count = len(samples)
    top = 1 << max((count - 1).bit_length() - 1, 0)
    stride = top
    while stride:
        limit = top
        wanted = 0
        distance = stride
        while True:
            for i in range(count - distance):
                if i & stride == wanted:
                    first = ranks[i]
                    second = ranks[i + distance]
                    ranks[i] = np.minimum(first, second)
                    ranks[i + distance] = np.maximum(first, second)
            if limit == stride:
                break
            limit, wanted, distance = limit // 2, stride, limit - stride
        stride //= 2
    return ranks


def _noise(below: np.ndarray, above: np.ndarray) -> float:
    """From the quartiles' distances to the median. Objects mostly lie on one side, so the other counts."""
    sides = (np.sort(side[::3, ::3], axis=None) for side in (below, above))
    # The mean of the lower four fifths is as robust as a median, and finer than whole grey levels.
    return MAD_TO_SIGMA * min(float(side[: max(4 * len(side) // 5, 1)].mean()) for side in sides)


def _take_steadiest(scene: np.ndarray, ranks: list[np.ndarray], level: float) -> None:
    """Where something textured slides over a pixel for most of the clip, only the ground's value recurs."""
    run = max(len(ranks) // 4, 2)
    middle = len(ranks) // 2
    if len(ranks) < 8:  # too few for any value to recur
        return

    def width(first: int) -> np.ndarray:
        return cv2.blur(largest_channel(ranks[first + run] - ranks[first]), (3, 3))

    usual = width(middle - run // 2)
    least = np.minimum(usual // 3, min(ceil(level), 255))
    for first in range(0, len(ranks) - run, 2):
        steadier = (here := width(first)) < least
        cv2.copyTo(ranks[first + run // 2], steadier.view(np.uint8), scene)
        np.minimum(least, here, out=least)


def _remove_ghosts(
    scene: np.ndarray, other: np.ndarray, stirs: np.ndarray, level: float, rules: ModelParameters
) -> None:
    difference = distance(other, scene)
    differs = difference > int(level)
    count, patches = cv2.connectedComponents(cv2.dilate(differs.view(np.uint8), NEIGHBOURS))
    inside = np.flatnonzero(differs)
    patch_of = patches.ravel()
    patch = patch_of[inside].astype(np.intp)
    values = difference.ravel()[inside]
    area, total, stirring, clear = (
        np.bincount(patch, weights, count)
        for weights in (None, values, stirs.ravel()[inside], values > 2 * level)
    )
    # The seam lies where the difference falls to half, and not out in a faint fringe.
    body = np.zeros_like(difference)
    body.ravel()[inside] = values > (total / area.clip(min=1) / 2).astype(np.float32)[patch]
    inner = np.flatnonzero(body > cv2.erode(body, NEIGHBOURS, iterations=2))
    outer = np.flatnonzero(cv2.dilate(body, NEIGHBOURS, iterations=2) > body)
    seam = np.flatnonzero(cv2.morphologyEx(body, cv2.MORPH_GRADIENT, NEIGHBOURS) > 0)
    near = cv2.dilate(patches.astype(np.float32), NEIGHBOURS).ravel()[outer].astype(np.intp)
    beside = _means(near, scene, outer, count)
    before, after = (
        np.bincount(patch_of[seam], _slope(image).ravel()[seam], count) for image in (scene, other)
    )
    # On textured ground a smooth trail of objects has less slope too, but its mean gives it away.
    step_before, step_after = (
        np.linalg.norm(_means(patch_of[inner], image, inner, count) - beside, axis=1)
        for image in (scene, other)
    )
    mended = (after < np.take(rules.seam_gain, stirring > area / 4) * before) & (
        step_after < 1.2 * step_before
    )
    cv2.copyTo(other, (mended & (clear > 0)).view(np.uint8).take(patches), scene)


def _means(group: np.ndarray, picture: np.ndarray, pixels: np.ndarray, count: int) -> np.ndarray:
    """(count, C) over some pixels of an (H, W, C) picture, given by flat indices."""
    sizes = np.bincount(group, minlength=count).clip(min=1)
    values = picture.reshape(-1, picture.shape[2]).take(pixels, axis=0)
    return np.stack([np.bincount(group, channel, count) / sizes for channel in values.T], axis=1)


def _remove_residents(
    scene: np.ndarray,
    ground: np.ndarray,
    spread: np.ndarray,
    flickers: np.ndarray,
    level: float,
    mottling: float,
    rules: ModelParameters,
) -> None:
    """Cells that barely move never show the ground beneath them. They stand out beyond its `mottling`."""
    contrast = largest_channel(scene - ground)
    stands_out = cv2.morphologyEx(
        (contrast > level).astype(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS, iterations=2
    )
    count, labels, stats, _ = cv2.connectedComponentsWithStats(stands_out)
    patch = labels.astype(np.intp)
    peak = np.zeros(count, np.float32)
    np.maximum.at(peak, patch[stands_out > 0], contrast[stands_out > 0])
    outline = stands_out > cv2.erode(stands_out, NEIGHBOURS)
    wobbles = cv2.dilate(spread, NEIGHBOURS)[outline] > np.maximum(rules.wobble * peak[patch[outline]], level)
    resident = np.bincount(patch[outline], wobbles, count) > np.bincount(patch[outline], minlength=count) / 2
    compact = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) < 2 * rules.ground_width * max(
        scene.shape
    )
    area = stats[:, cv2.CC_STAT_AREA]
    candidate = compact & (peak > max(3 * level, mottling))
    candidate[patch[flickers]] = False
    resident &= candidate
    if resident.sum() > candidate.sum() / 2:  # then the rest that are of their size are of their kind
        resident |= candidate & (np.abs(np.log(area / np.median(area[resident]))) < np.log(2))
    covered = cv2.dilate(resident[patch].astype(np.uint8), NEIGHBOURS) > 0
    scene[covered] = ground[covered]


def _ground(scene: np.ndarray, width: float) -> np.ndarray:
    (height, length) = scene.shape[:2]
    kernel = 21
    shrink = min(kernel / (width * max(height, length)), 1)
    size = max(round(length * shrink), 1), max(round(height * shrink), 1)
    small = cv2.resize(scene, size, interpolation=cv2.INTER_AREA)
    padded = cv2.medianBlur(
        cv2.copyMakeBorder(small, kernel, kernel, kernel, kernel, cv2.BORDER_REFLECT), kernel
    )
    median = padded[kernel:-kernel, kernel:-kernel].astype(np.float32)
    return cv2.resize(median, (length, height)).reshape(scene.shape)


def _slope(picture: np.ndarray) -> np.ndarray:
    return largest_channel(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, NEIGHBOURS).reshape(picture.shape))
