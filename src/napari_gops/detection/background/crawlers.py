"""What crawls less than its own length never shows the ground under its middle, so the median holds it.

Its ends give it away: they lay the ground bare a little at a time, as nothing does that is knocked.
"""

import cv2
import numpy as np

FEWEST_SAMPLES = 8  # in fewer, no step is small
BARE = 1 / 3  # of its usual contrast with the ground, below which a pixel shows the ground
LAID_BARE = 0.06  # the least share of a crawler's place that it leaves, and that it never leaves
STEP = 0.4  # the most that changes from one sample to the next, as a share of all that does
DISTINCT = 1.4  # times the mottling; of anything fainter only scraps stand out
FEWEST_PIXELS = 8  # that are laid bare
FRINGE = np.ones((7, 7), np.uint8)  # the blur round a crawler


def remove_crawlers(
    scene: np.ndarray,
    ground: np.ndarray,
    contrast: np.ndarray,
    samples: list[np.ndarray],
    clear: float,
    longest: float,
) -> None:
    """In place. `contrast` (H, W) is with the guessed `ground`, whose mottling is below `clear`.

    No crawler spans more than `longest` pixels.
    """
    stands_out = contrast > clear
    if len(samples) < FEWEST_SAMPLES or not stands_out.any():
        return
    count, patches, stats, _ = cv2.connectedComponentsWithStats(stands_out.view(np.uint8))
    pixels = np.flatnonzero(stands_out)
    patch = patches.take(pixels).astype(np.intp)
    usual = contrast.take(pixels)
    peak = np.zeros(count, np.float32)
    np.maximum.at(peak, patch, usual)
    is_body = usual > peak[patch] / 2
    patch = patch[is_body]
    is_bare = _departures(samples, ground, pixels[is_body]) < BARE * usual[is_body]
    area = np.bincount(patch, minlength=count)

    def most(marks: np.ndarray) -> np.ndarray:
        return np.max([np.bincount(patch[own], minlength=count) for own in marks], axis=0)

    progress = most(is_bare != is_bare[0])
    crawls = (progress > np.maximum(LAID_BARE * area, FEWEST_PIXELS)) & (
        most(~is_bare.any(0, keepdims=True)) > LAID_BARE * area
    )
    crawls &= stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) <= longest
    crawls &= peak > DISTINCT * clear
    crawls &= most(is_bare[1:] != is_bare[:-1]) < STEP * progress
    if not crawls.any():
        return
    covered = np.flatnonzero(cv2.dilate(crawls[patches].view(np.uint8), FRINGE))
    y, x = np.divmod(covered, scene.shape[1])
    departures = _departures(samples, ground, covered)
    shown = departures < clear / 2
    total = np.sum([sample[y, x] * own[:, None] for sample, own in zip(samples, shown, strict=True)], axis=0)
    times = shown.sum(0)[:, None]
    scene[y, x] = np.where(times > 0, total / times.clip(min=1), ground[y, x])


def _departures(samples: list[np.ndarray], ground: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(samples, pixels) from the ground, at these flat indices."""
    expected = ground.reshape(-1, ground.shape[2]).take(pixels, axis=0).round().astype(np.int16)
    values = (sample.reshape(-1, sample.shape[2]).take(pixels, axis=0) for sample in samples)
    return np.array([np.maximum.reduce(list(np.abs(own - expected).T)) for own in values])
