"""Follow points from one frame to the next: pyramidal Lucas–Kanade with a forward–backward check."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.motion.points import pixels_of
from napari_gops.motion.settings import TrackerSettings
from napari_gops.motion.tracking.lucas_kanade import lucas_kanade
from napari_gops.motion.tracking.parameters import TRACKING, TrackingParameters
from napari_gops.motion.tracking.pictures import Flow, Picture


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
    flow: Flow, points: np.ndarray, shape: tuple[int, ...], tuned: TrackingParameters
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
    moved, change = lucas_kanade(before.detail, after.detail, points, guess, settings.window)
    matched = (change < tolerance) & _inside(moved, after.grey.shape)
    starts, ends = points.compress(matched, axis=0), moved.compress(matched, axis=0)
    returned, change = lucas_kanade(after.detail[:1], before.detail[:1], ends, starts, settings.window)
    matched[matched] = np.isfinite(change) & (np.hypot(*(returned - starts).T) < settings.max_error)
    return moved, matched


def _inside(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    x, y = points.T
    return (x >= 0) & (y >= 0) & (x <= shape[1] - 1) & (y <= shape[0] - 1)
