"""Follow points from one frame to the next: pyramidal Lucas–Kanade with a forward–backward check."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.motion.points import pixels_of
from napari_gops.motion.settings import TrackerSettings
from napari_gops.motion.tracking.parameters import TRACKING, TrackingParameters
from napari_gops.motion.tracking.pictures import FrameFlow, Picture

STOP_RULE = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02  # steps, and pixels in the last one
MIN_GRADIENT = 1e-5  # a tenth of OpenCV's default, to keep the tracks on smooth objects


class Followed(NamedTuple):
    points: np.ndarray
    matched: np.ndarray
    """Which patches were found again."""
    carried: np.ndarray
    """Which were not, but lie on something that plainly moves, and went with its dense flow."""


def follow(
    before: Picture,
    after: Picture,
    points: np.ndarray,
    last_steps: np.ndarray,
    settings: TrackerSettings,
    tuned: TrackingParameters = TRACKING,
) -> Followed:
    assert after.flow is not None
    guess, moving = _guess(after.flow, points, before.grey.shape, tuned)
    tolerance = tuned.max_change * before.contrast[pixels_of(points)] + tuned.sensor_noise
    moved, matched = _match(before, after, points, guess, tolerance, settings)

    # Dense flow misses small objects, so a lost point tries its own last step too.
    lost = np.flatnonzero(~matched & (np.maximum(*np.abs(points + last_steps - guess).T) > 1))
    if lost.size:
        again = points[lost] + last_steps[lost]
        moved[lost], matched[lost] = _match(before, after, points[lost], again, tolerance[lost], settings)
    carried = ~matched & moving & _inside(guess, after.grey.shape)
    return Followed(np.where(matched[:, None], moved, guess), matched, carried)


def _guess(
    flow: FrameFlow, points: np.ndarray, shape: tuple[int, ...], tuned: TrackingParameters
) -> tuple[np.ndarray, np.ndarray]:
    """Where to look for each point, and whether it plainly moves against the camera's flow."""
    # Rows of x and of y: numpy is slow along a last axis of two.
    xy, last = np.ascontiguousarray(points.T), np.array(flow.dense.shape[1::-1], np.float32)[:, None] - 1
    scale = np.array(shape[::-1], np.float32)[:, None] / (last + 1)
    coarse = (xy + 0.5) / scale - 0.5
    x, y = np.rint(coarse.clip(0, last)).astype(np.intp)
    pixels = y * flow.dense.shape[1] + x
    by_camera = xy + (cv2.perspectiveTransform(coarse.T[None], flow.camera)[0].T - coarse) * scale
    dense_error, camera_error = flow.dense_error.take(pixels), flow.camera_error.take(pixels)
    departs = (camera_error > dense_error + tuned.better_by) & _inside(by_camera.T, shape)
    guess = np.where(departs, xy + flow.dense.reshape(-1, 2).take(pixels, axis=0).T * scale, by_camera)
    plainly = departs & (camera_error > tuned.clearly_better * dense_error + tuned.sensor_noise)
    return np.column_stack(guess), plainly


def _match(
    before: Picture,
    after: Picture,
    points: np.ndarray,
    guess: np.ndarray,
    tolerance: np.ndarray,
    settings: TrackerSettings,
) -> tuple[np.ndarray, np.ndarray]:
    moved, change = _lucas_kanade(before, after, points, guess, settings.window, halvings=1)
    matched = (change < tolerance) & _inside(moved, after.grey.shape)
    if matched.any():  # OpenCV returns None for no points
        starts = points[matched]
        returned, change = _lucas_kanade(after, before, moved[matched], starts, settings.window, halvings=0)
        matched[matched] = np.isfinite(change) & (np.hypot(*(returned - starts).T) < settings.max_error)
    return moved, matched


def _lucas_kanade(
    before: Picture, after: Picture, points: np.ndarray, guess: np.ndarray, window: int, halvings: int
) -> tuple[np.ndarray, np.ndarray]:
    """The new positions, and each patch's mean change in grey levels: infinite where it was lost."""
    moved, found, change = cv2.calcOpticalFlowPyrLK(
        before.detail,
        after.detail,
        points,
        guess.astype(np.float32),  # a copy, which OpenCV overwrites
        winSize=(window, window),
        maxLevel=halvings,
        criteria=STOP_RULE,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=MIN_GRADIENT,
    )
    return moved, np.where(found.ravel() > 0, change.ravel(), np.inf)


def _inside(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    x, y = points.T
    return (x >= 0) & (y >= 0) & (x <= shape[1] - 1) & (y <= shape[0] - 1)
