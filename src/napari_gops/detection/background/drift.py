"""A still camera's drift and shake, from corners of the scenery."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

AT_REST = np.eye(2, 3, dtype=np.float32)
MOST_CHANGE = 0.25  # of its variance, in a patch that is still the same; a blank one differs by all of it
SCHARR_GAIN = 32  # what that filter gives for a slope of 1


@dataclass(frozen=True)
class DriftParameters:
    n_cells: int = 10
    """Along each side. Each gives one corner, so that textured objects cannot outvote the scenery."""
    min_slope: float = 2.0
    """Grey levels a pixel, in a corner's weaker direction. Noise and plain floors have less."""
    patch: int = 15
    """Working pixels."""
    tolerances: tuple[float, ...] = (0.7, 3.0)
    """Working pixels by which a corner may miss the camera's motion: on a mount, or else in a hand."""
    min_share: float = 0.33
    """Of the corners, that must agree."""
    min_spread: float = 0.15
    """The area that they span, as a share of the picture. One object's corners agree too, but span less."""
    negligible: float = 0.3
    """Of the tolerance. Warping by less would only blur."""


class Landmarks:
    """The corners of one grey picture, to be found again in others."""

    def __init__(self, grey: np.ndarray, parameters: DriftParameters) -> None:
        self._grey, self._parameters = grey, parameters
        self._level = float(np.mean(grey))
        self.corners = _best_corner_of_each_cell(grey, parameters)
        self._is_spread = self._span_picture(self.corners)
        x, y = self.corners.astype(int).T[..., None]
        down, across = np.indices((parameters.patch,) * 2).reshape(2, -1) - parameters.patch // 2
        self._patches = (y + down) * grey.shape[1] + x + across
        self._shades = grey.take(self._patches).astype(np.float32)
        slopes = np.stack(
            [cv2.Scharr(grey, cv2.CV_16S, *axis).take(self._patches) for axis in ((1, 0), (0, 1))], 2
        )
        self._to_shift = np.linalg.pinv(slopes.astype(np.float32) / SCHARR_GAIN)

    def camera(self, grey: np.ndarray, guess: np.ndarray = AT_REST) -> np.ndarray | None:
        """The (2, 3) similarity from this picture to `grey`, or None if the scenery does not agree on one."""
        rules = self._parameters
        if not self._is_spread:
            return None
        gain = self._level / max(cv2.mean(grey)[0], 1)
        if guess is AT_REST and self._stand_still(grey, gain):
            return AT_REST
        grey = cv2.convertScaleAbs(grey, alpha=gain)
        found, tracked, _ = cv2.calcOpticalFlowPyrLK(
            self._grey,
            grey,
            self.corners,
            self.corners @ guess[:, :2].T + guess[:, 2],
            winSize=(rules.patch, rules.patch),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        before, after = self.corners[tracked[:, 0] > 0], found[tracked[:, 0] > 0]
        if not self._span_picture(before):
            return None
        for tolerance in rules.tolerances:
            camera, agree = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=tolerance)
            inliers = before[agree[:, 0] > 0]
            if len(inliers) >= rules.min_share * len(self.corners) and self._span_picture(inliers):
                moves = np.abs(inliers @ camera[:, :2].T + camera[:, 2] - inliers).max()
                return camera.astype(np.float32) if moves > rules.negligible * tolerance else AT_REST
        return None

    def cameras(self, greys: list[np.ndarray], own: int) -> tuple[list[np.ndarray], float]:
        """For pictures in time order, of which `own` is this one, and the share in which the scenery agrees.

        Each starts from its neighbour's camera, and keeps that where the scenery is lost.
        """
        cameras, n_found = [AT_REST] * len(greys), 1
        for index in (*range(own - 1, -1, -1), *range(own + 1, len(greys))):
            guess = cameras[index + (1 if index < own else -1)]
            camera = self.camera(greys[index], guess)
            cameras[index], n_found = guess if camera is None else camera, n_found + (camera is not None)
        return cameras, n_found / len(greys)

    def _stand_still(self, grey: np.ndarray, gain: float) -> bool:
        """One step of Lucas–Kanade, with no pyramid, shows when most corners are well within their places."""
        change, rules = gain * grey.take(self._patches) - self._shades, self._parameters
        shifts = np.abs(self._to_shift @ change[..., None]).max((1, 2))
        is_near = shifts < rules.negligible * rules.tolerances[0] / 2
        # A speck that has left its patch altogether gives no step either.
        still = self.corners[is_near & (change.var(1) < MOST_CHANGE * self._shades.var(1))]
        return 2 * len(still) > len(self.corners) and self._span_picture(still)

    def _span_picture(self, corners: np.ndarray) -> bool:
        if len(corners) < 2 * self._parameters.n_cells:
            return False
        return cv2.contourArea(cv2.convexHull(corners)) >= self._parameters.min_spread * self._grey.size


def largest_shift(cameras: list[np.ndarray], size: tuple[int, int]) -> float:
    """Of a corner of the picture, between any two cameras, as a share of the long side."""
    corners = np.array([[0, 0, 1], [*size, 1]], np.float32)
    return float(np.ptp([corners @ camera.T for camera in cameras], axis=0).max() / max(size))


def _best_corner_of_each_cell(grey: np.ndarray, parameters: DriftParameters) -> np.ndarray:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    # OpenCV scales its Sobel filter so that it gives twice the slope.
    slope = np.sqrt(cv2.cornerMinEigenVal(smooth, 7).clip(0)) / 2
    margin, corners = parameters.patch // 2, []
    rows, columns = (
        np.linspace(margin, side - margin, parameters.n_cells + 1).astype(int) for side in grey.shape
    )
    for top, bottom in pairwise(rows):
        for left, right in pairwise(columns):
            if bottom > top >= 0 and right > left >= 0:
                _, strongest, _, (x, y) = cv2.minMaxLoc(slope[top:bottom, left:right])
                corners += [(left + x, top + y)] * (strongest >= parameters.min_slope)
    return np.array(corners, np.float32).reshape(-1, 2)
