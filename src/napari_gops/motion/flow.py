"""Follow points from one frame to the next: pyramidal Lucas–Kanade with a forward–backward check."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.motion.features import pixels_of
from napari_gops.motion.pictures import Flow, Picture
from napari_gops.motion.settings import TrackerSettings

PYRAMID_LEVELS = 1  # above the base; dense flow has already found the large motions
STOP_RULE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
MIN_GRADIENT = 1e-5  # lower than OpenCV's default, to keep the tracks on smooth objects
# A patch that changes by more than this share of its contrast, plus the noise, was covered by something.
MAX_CHANGE = 0.5
SENSOR_NOISE = 2.0  # grey levels
# Dense flow spreads an object's motion over smooth things near it, so it has to beat the camera's.
BETTER_BY = 1.5  # grey levels
CLEARLY_BETTER = 1.3  # times


class Followed(NamedTuple):
    points: np.ndarray
    matched: np.ndarray
    """Which patches were found again."""
    carried: np.ndarray
    """Which were not, but lie on something that plainly moves, and went with its dense flow."""


def follow(
    before: Picture, after: Picture, points: np.ndarray, last_steps: np.ndarray, settings: TrackerSettings
) -> Followed:
    assert after.flow is not None
    guess, moving = _guess(after.flow, points, before.detail.shape)
    tolerance = MAX_CHANGE * before.contrast[pixels_of(points)] + SENSOR_NOISE
    moved, matched = _match(before.detail, after.detail, points, guess, tolerance, settings)

    # Dense flow misses small objects, so a lost point tries its own last step too.
    lost = np.flatnonzero(~matched & (np.abs(points + last_steps - guess).max(1) > 1))
    if lost.size:
        again = points[lost] + last_steps[lost]
        moved[lost], matched[lost] = _match(
            before.detail, after.detail, points[lost], again, tolerance[lost], settings
        )
    carried = ~matched & moving & _inside(guess, after.detail.shape)
    return Followed(np.where(matched[:, None], moved, guess), matched, carried)


def _guess(flow: Flow, points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Where to look for each point, and whether it plainly moves against the camera's flow."""
    scale = np.divide(shape, flow.dense.shape[:2], dtype=np.float32)[::-1]
    coarse = (points + 0.5) / scale - 0.5
    pixels = pixels_of(coarse.clip(0, np.subtract(flow.dense.shape[1::-1], 1)))
    by_camera = points + (cv2.perspectiveTransform(coarse[None], flow.camera)[0] - coarse) * scale
    dense_error, camera_error = flow.dense_error[pixels], flow.camera_error[pixels]
    departs = (camera_error > dense_error + BETTER_BY) & _inside(by_camera, shape)
    guess = np.where(departs[:, None], points + flow.dense[pixels] * scale, by_camera)
    return guess, departs & (camera_error > CLEARLY_BETTER * dense_error + SENSOR_NOISE)


def _match(
    before: np.ndarray,
    after: np.ndarray,
    points: np.ndarray,
    guess: np.ndarray,
    tolerance: np.ndarray,
    settings: TrackerSettings,
) -> tuple[np.ndarray, np.ndarray]:
    moved, change = _lucas_kanade(before, after, points, guess, settings.window, PYRAMID_LEVELS)
    matched = (change < tolerance) & _inside(moved, after.shape)
    if matched.any():
        starts = points[matched]
        returned, change = _lucas_kanade(after, before, moved[matched], starts, settings.window, 0)
        matched[matched] = np.isfinite(change) & (np.hypot(*(returned - starts).T) < settings.max_error)
    return moved, matched


def _lucas_kanade(
    before: np.ndarray, after: np.ndarray, points: np.ndarray, guess: np.ndarray, window: int, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The new positions, and each patch's mean change in grey levels: infinite where it was lost."""
    moved, status, change = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        guess.copy(),
        winSize=(window, window),
        maxLevel=levels,
        criteria=STOP_RULE,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=MIN_GRADIENT,
    )
    return moved, np.where(status.ravel() > 0, change.ravel(), np.inf)


def _inside(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    x, y = points.T
    return (x >= 0) & (y >= 0) & (x <= shape[1] - 1) & (y <= shape[0] - 1)
