"""Follow points from one frame to the next."""

import cv2
import numpy as np

from napari_gops.motion.features import pixels_of
from napari_gops.motion.settings import TrackerSettings

PYRAMID_LEVELS = 1  # above the base; dense flow has already found the large motions
STOP_RULE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
MIN_GRADIENT = 1e-5  # lower than OpenCV's default, to keep the tracks on smooth objects
# A patch that changes by more than this share of its contrast, plus the noise, was covered by something.
MAX_CHANGE = 0.5
SENSOR_NOISE = 2.0  # grey levels
CONTRAST_PATCH = (7, 7)
MIN_DENSE_SIDE = 32  # pixels; dense flow needs room for its own pyramid


class PointFollower:
    """Pyramidal Lucas–Kanade with a forward–backward check, started from coarse dense flow."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._dense = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def follow(
        self, before: np.ndarray, after: np.ndarray, points: np.ndarray, last_steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where `points` are in `after`, and which of them were found."""
        contrast = cv2.blur(cv2.absdiff(before, cv2.blur(before, CONTRAST_PATCH)), CONTRAST_PATCH)
        tolerance = MAX_CHANGE * contrast[pixels_of(points)] + SENSOR_NOISE
        moved, found = self._match(before, after, points, self._guess(before, after, points), tolerance)

        # Dense flow smears over small objects, so a lost point tries its own last step too.
        lost = np.flatnonzero(~found)
        if lost.size:
            guess = points[lost] + last_steps[lost]
            moved[lost], found[lost] = self._match(before, after, points[lost], guess, tolerance[lost])
        return moved, found

    def _guess(self, before: np.ndarray, after: np.ndarray, points: np.ndarray) -> np.ndarray:
        if min(before.shape) < MIN_DENSE_SIDE:
            return points
        return points + self._dense.calc(before, after, None)[pixels_of(points)]  # type: ignore[call-overload]

    def _match(
        self,
        before: np.ndarray,
        after: np.ndarray,
        points: np.ndarray,
        guess: np.ndarray,
        tolerance: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        moved, forward, change = self._lucas_kanade(before, after, points, guess)
        returned, backward, _ = self._lucas_kanade(after, before, moved, points)
        miss = np.hypot(*(returned - points).T)
        inside = np.all((moved >= 0) & (moved <= np.subtract(after.shape[::-1], 1)), axis=1)
        return moved, forward & backward & inside & (miss < self._settings.max_error) & (change < tolerance)

    def _lucas_kanade(
        self, before: np.ndarray, after: np.ndarray, points: np.ndarray, guess: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        moved, status, change = cv2.calcOpticalFlowPyrLK(
            before,
            after,
            points,
            guess.copy(),
            winSize=(self._settings.window,) * 2,
            maxLevel=PYRAMID_LEVELS,
            criteria=STOP_RULE,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            minEigThreshold=MIN_GRADIENT,
        )
        found = status[:, 0] > 0
        return moved, found, np.where(found, change[:, 0], np.inf)
