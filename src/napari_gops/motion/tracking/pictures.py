"""All that the tracker needs of a frame that does not depend on the tracks, so that it can be made ahead."""

from collections.abc import Generator
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.motion.points import pixels_of

PATCH = 7, 7  # over which contrast and mismatch are averaged
CENTRE = 3, 3  # over which a point's colour is averaged
FLOW_SCALE = 2  # dense flow and its checks work on frames shrunk by this much
FLOW_REFINEMENTS = 2
MIN_FLOW_SIDE = 16  # pixels; dense flow needs room for its own pyramid
CAMERA_SAMPLES = 200
SHADING = 17, 17  # about twice the tracker's patch, so that what it matches is kept
SAME_FRAME = 2  # grey levels
MOST_REPEATS = 5  # more equal frames in a row are a scene at rest


class FrameFlow(NamedTuple):
    """Two guesses at how the previous frame became this one, each with its mean error in grey levels."""

    dense: np.ndarray
    """Like the errors, it is `FLOW_SCALE` times coarser than the frame."""
    dense_error: np.ndarray
    camera: np.ndarray
    """A homography."""
    camera_error: np.ndarray
    likeness: float
    """The correlation of the two frames under `camera`."""


class Picture(NamedTuple):
    grey: np.ndarray
    detail: np.ndarray
    """`grey` less its local mean, which exposure and soft shadows hardly change."""
    colour: np.ndarray
    contrast: np.ndarray
    """The mean deviation of the grey levels round each pixel."""
    flow: FrameFlow | None
    is_repeat: bool
    """Whether it only repeats the previous frame, as when a frame rate was raised."""

    def colours_at(self, points: np.ndarray) -> np.ndarray:
        return self.colour.reshape(-1, 3).take(
            np.ravel_multi_index(pixels_of(points), self.grey.shape), axis=0
        )


def prepare(frames: Generator[np.ndarray, None, None]) -> Generator[Picture, None, None]:
    dense = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    dense.setFinestScale(1)
    dense.setVariationalRefinementIterations(FLOW_REFINEMENTS)
    previous, n_repeats = None, 0
    with closing(frames):
        for rgb in frames:
            grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
            size = [max(side // FLOW_SCALE, MIN_FLOW_SIDE) for side in grey.shape[::-1]]
            small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
            contrast = cv2.blur(cv2.absdiff(grey, cv2.blur(grey, PATCH)), PATCH)
            flow = None if previous is None else _flow(dense, previous, small)
            same = previous is not None and cv2.norm(previous, small, cv2.NORM_INF) <= SAME_FRAME
            n_repeats = (n_repeats + 1) * same
            detail = cv2.addWeighted(grey, 1, cv2.blur(grey, SHADING), -1, 128)
            yield Picture(grey, detail, cv2.blur(rgb, CENTRE), contrast, flow, 0 < n_repeats <= MOST_REPEATS)
            previous = small


def _flow(dense: cv2.DISOpticalFlow, before: np.ndarray, after: np.ndarray) -> FrameFlow:
    steps = dense.calc(before, after, None)  # type: ignore[call-overload]
    grid = _grid(before.shape)
    targets = grid + steps
    stride = max(1, int(np.sqrt(before.size / CAMERA_SAMPLES)))
    sample = (slice(stride // 2, None, stride),) * 2
    starts, ends = (field[sample].reshape(-1, 2) for field in (grid, targets))
    camera = cv2.findHomography(starts, ends, cv2.USAC_FAST, 0.5, maxIters=100)[0]
    camera = np.eye(3) if camera is None else camera
    by_flow = cv2.remap(after, targets, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    by_camera = cv2.warpPerspective(
        after, camera, before.shape[::-1], None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    )
    dense_error, camera_error = (
        cv2.blur(cv2.absdiff(before, image), (5, 5)) for image in (by_flow, by_camera)
    )
    likeness = cv2.matchTemplate(before[::4, ::4], by_camera[::4, ::4], cv2.TM_CCOEFF_NORMED).item()
    return FrameFlow(steps, dense_error, camera, camera_error, likeness)


@lru_cache(maxsize=1)
def _grid(shape: tuple[int, ...]) -> np.ndarray:
    return np.dstack(list(np.indices(shape, np.float32)[::-1]))
