"""A still camera's drift and shake, from corners of the scenery."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import median_filter

from napari_gops.detection.background.alignment import edges_of, likeliest_shift
from napari_gops.motion.frames import fit_within
from napari_gops.progress import Progress

AT_REST = np.eye(2, 3, dtype=np.float32)
WORKING_SIZE = 512  # pixels on the long side, at which raw pictures are compared
BAND = 1.0, 6.0  # working pixels, as σ. Finer is noise, and coarser is the lighting, which does not drift
HALO = 5  # working pixels round each object that are left out, for its glow or shadow
CONTRAST = 32  # grey levels to which the scenery's deviation is raised; four of those fit in a byte each way
ALIKE = 0.4  # the correlation below which two pictures share no scenery; noise alone gives under 0.1
WORN = 0.75  # a reference is replaced when its correlation falls to this share of its best
JUMPS = 0.1  # the share of the steps between sampled frames that may be knocks
SHAKY = 7  # sampled frames, within which a camera that shakes is back where it was
MOST_LOST = 0.2  # the share of frames that may fail to match, and keep the place of the one before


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
    """The share of the corners that must agree."""
    min_spread: float = 0.15
    """The area that they span, as a share of the picture. One object's corners agree too, but span less."""
    negligible: float = 0.3
    """Share of the tolerance below which a camera is at rest. Warping by less would only blur."""
    shears: bool = False
    """Whether the camera may be any affine transform, and not only a similarity."""
    is_checked: bool = False
    """Whether a move must also fit the whole picture better than rest does. The best corner of every cell of
    a plate is an animal, and enough of those agree by chance."""


# In faint scenery each corner is vague, so it takes a wide patch and a loose tolerance.
FAINT = DriftParameters(min_slope=0.5, patch=61, tolerances=(2.0,), negligible=0, shears=True)


class Landmarks:
    """The corners of one grey picture, to be found again in others."""

    def __init__(self, grey: np.ndarray, parameters: DriftParameters) -> None:
        self._grey = grey
        self._parameters = parameters
        self._level = float(np.mean(grey))
        self.corners = _best_corner_of_each_cell(grey, parameters)
        self.is_spread = self._span_picture(self.corners)

    def camera(self, grey: np.ndarray, guess: np.ndarray = AT_REST) -> np.ndarray | None:
        """The (2, 3) transform from this picture to `grey`, or None if the scenery does not agree on one."""
        rules = self._parameters
        if not self.is_spread:
            return None
        grey = cv2.convertScaleAbs(grey, alpha=self._level / max(cv2.mean(grey)[0], 1))
        found, tracked, _ = cv2.calcOpticalFlowPyrLK(
            self._grey,
            grey,
            self.corners,
            self.corners @ guess[:, :2].T + guess[:, 2],
            winSize=(rules.patch, rules.patch),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        before = self.corners[tracked[:, 0] > 0]
        after = found[tracked[:, 0] > 0]
        if not self._span_picture(before):
            return None
        estimate = cv2.estimateAffine2D if rules.shears else cv2.estimateAffinePartial2D
        for tolerance in rules.tolerances:
            camera, agree = estimate(before, after, ransacReprojThreshold=tolerance)
            inliers = before[agree[:, 0] > 0]
            if len(inliers) >= rules.min_share * len(self.corners) and self._span_picture(inliers):
                moves = np.abs(inliers @ camera[:, :2].T + camera[:, 2] - inliers).max()
                is_moved = moves > rules.negligible * tolerance and self._beats_rest(camera, grey)
                return camera.astype(np.float32) if is_moved else AT_REST
        return None

    def find(self, grey: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
        """As `camera`, which is also looked for far from the `guess`, as after a knock."""
        camera = self.camera(grey, guess)
        if camera is None and self.is_spread:
            return self.camera(grey, likeliest_shift(edges_of(self._grey), edges_of(grey), max(grey.shape)))
        return camera

    def cameras(self, greys: list[np.ndarray], own: int) -> tuple[list[np.ndarray], float]:
        """For pictures in time order, of which `own` is this one, and the share in which the scenery agrees.

        Each starts from its neighbour's camera, and keeps that where the scenery is lost.
        """
        cameras = [AT_REST] * len(greys)
        n_found = 1
        for index in (*range(own - 1, -1, -1), *range(own + 1, len(greys))):
            guess = cameras[index + (1 if index < own else -1)]
            camera = self.find(greys[index], guess)
            cameras[index] = guess if camera is None else camera
            n_found = n_found + (camera is not None)
        return cameras, n_found / len(greys)

    def match(self, grey: np.ndarray, guess: np.ndarray) -> tuple[float, np.ndarray]:
        """How well the two pictures correlate under the `camera`, and that camera, or else 0 and `guess`."""
        if (camera := self.camera(grey, guess)) is None:
            return 0.0, guess
        expected = cv2.warpAffine(self._grey, camera, grey.shape[::-1], borderValue=self._level)
        return cv2.matchTemplate(grey, expected, cv2.TM_CCOEFF_NORMED).item(), camera

    def _beats_rest(self, camera: np.ndarray, grey: np.ndarray) -> bool:
        if not self._parameters.is_checked:
            return True
        moved = cv2.warpAffine(self._grey, camera, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        return cv2.norm(moved, grey, cv2.NORM_L1) < cv2.norm(self._grey, grey, cv2.NORM_L1)

    def _span_picture(self, corners: np.ndarray) -> bool:
        if len(corners) < 2 * self._parameters.n_cells:
            return False
        return cv2.contourArea(cv2.convexHull(corners)) >= self._parameters.min_spread * self._grey.size


def follow_scenery(
    picture: Callable[[int], tuple[np.ndarray, np.ndarray]], frames: Sequence[int], progress: Progress
) -> np.ndarray | None:
    """(len(frames), 2, 3) affine transforms from the first, or None if there is no scenery to go by.

    `picture` gives a frame's raw values, in which scenery shows that is too faint for eight bits, and its
    mask of objects.
    """
    values, mask = picture(frames[0])
    key = _scenery(values, mask)
    rules = replace(FAINT, patch=min(FAINT.patch, max(min(key.shape) // 3, 3)))
    landmarks = Landmarks(key, rules)
    key_pose = np.eye(3)
    camera = AT_REST
    best = 0.0
    poses = [key_pose]
    n_lost = 0
    for done, frame in enumerate(frames[1:]):
        progress.report("Measuring the drift", done, len(frames))
        grey = _scenery(*picture(frame))
        likeness, found = landmarks.match(grey, camera)
        if likeness < max(ALIKE, WORN * best):  # the stage may have jumped
            jump = cv2.phaseCorrelate(key - np.float32(128), grey - np.float32(128))[0]
            again = landmarks.match(grey, np.c_[np.eye(2), jump].astype(np.float32))
            likeness, found = max((likeness, found), again, key=lambda match: match[0])
        if likeness >= ALIKE:
            camera = found
            best = max(best, likeness)
        elif (n_lost := n_lost + 1) > MOST_LOST * len(frames):
            return None
        poses.append(np.r_[camera, [[0, 0, 1]]] @ key_pose)
        if ALIKE <= likeness < WORN * best:
            key = grey
            landmarks = Landmarks(key, rules)
            key_pose = poses[-1]
            camera = AT_REST
            best = 0.0
    y, x = np.divide(values.shape, key.shape)
    enlarge = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return enlarge[:2] @ np.array(poses) @ np.linalg.inv(enlarge)


def _scenery(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The detail round the objects, as a uint8 picture of full contrast."""
    size = fit_within((values.shape[1], values.shape[0]), WORKING_SIZE)
    small, covered = (
        cv2.resize(np.nan_to_num(image.astype(np.float32)), size, interpolation=cv2.INTER_AREA)
        for image in (values, mask > 0)
    )
    usable = 1 - cv2.dilate((covered > 0).astype(np.float32), np.ones((2 * HALO + 1,) * 2, np.uint8))
    # Means over the usable pixels alone, so that a bright object leaks into neither.
    fine, coarse = (
        cv2.GaussianBlur(small * usable, (0, 0), sigma) / (cv2.GaussianBlur(usable, (0, 0), sigma) + 1e-12)
        for sigma in BAND
    )
    detail = (fine - coarse) * usable
    is_blank = detail.std() <= 1e-5 * np.abs(small).max()  # all that is left is rounding
    gain = 0 if is_blank else CONTRAST / detail.std()
    return (128 + gain * detail).round().clip(0, 255).astype(np.uint8)


def is_panning(cameras: list[np.ndarray], size: tuple[int, int], most: float) -> bool:
    """Whether a corner of the picture moves by more than this share of the long side.

    Neither a few jumps count, nor shake.
    """
    corners = np.array([[0, 0, 1], [*size, 1]], np.float32)
    places = np.array([corners @ camera.T for camera in cameras]) / max(size)
    jumps = 1 + np.flatnonzero(np.abs(np.diff(places, axis=0)).max((1, 2), initial=0) > most / 2)
    rests = np.split(places, jumps) if len(jumps) <= JUMPS * len(cameras) else [places]
    return any(
        np.ptp(median_filter(rest, (SHAKY, 1, 1), mode="reflect"), axis=0).max() > most for rest in rests
    )


def _best_corner_of_each_cell(grey: np.ndarray, parameters: DriftParameters) -> np.ndarray:
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    # OpenCV scales its Sobel filter so that it gives twice the slope.
    slope = np.sqrt(cv2.cornerMinEigenVal(smooth, 7).clip(0)) / 2
    margin = parameters.patch // 2
    corners = []
    rows, columns = (
        np.linspace(margin, side - margin, parameters.n_cells + 1).astype(int) for side in grey.shape
    )
    for top, bottom in pairwise(rows):
        for left, right in pairwise(columns):
            if bottom > top >= 0 and right > left >= 0:
                _, strongest, _, (x, y) = cv2.minMaxLoc(slope[top:bottom, left:right])
                corners += [(left + x, top + y)] * (strongest >= parameters.min_slope)
    return np.array(corners, np.float32).reshape(-1, 2)
