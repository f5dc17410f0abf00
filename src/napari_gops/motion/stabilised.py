"""The clip as seen by a camera that rides on one motion."""

import cv2
import numpy as np

from napari_gops.motion.frames import Frames
from napari_gops.motion.lazy import LazyStack
from napari_gops.motion.trajectories import Trajectories
from napari_gops.motion.transforms import chained, fit_steps
from napari_gops.progress import Progress


class StabilisedView(LazyStack):
    """(F, H, W, 3) RGB frames in which the motion keeps the place, angle and size that it first had.

    Where the motion is not seen, the view holds still. It starts afresh at each scene cut.
    """

    def __init__(
        self,
        frames: Frames,
        tracks: Trajectories,
        labels: np.ndarray,
        motion: int,
        *,
        pixel_aspect: float = 1.0,
        progress: Progress | None = None,
    ) -> None:
        if tracks.points.shape[1] != 2:
            raise ValueError("A stabilised view needs tracks in the image's plane, and these are 3D.")
        width, height = frames.size
        super().__init__((len(frames), height, width, 3), np.uint8)
        spacing = np.array([pixel_aspect, 1.0])
        steps = fit_steps(tracks, (labels == motion).astype(np.int32), spacing, progress or Progress())
        if not len(steps.frame):
            raise ValueError(f"Motion {motion} has no tracks to stabilise on. Choose another.")
        stretch = np.diag([*spacing, 1])
        each_frame = np.tile(np.eye(3), (max(len(frames), tracks.n_frames), 1, 1))
        each_frame[steps.frame] = np.linalg.inv(stretch) @ steps.transform @ stretch
        self._poses = np.concatenate([chained(scene) for scene in np.split(each_frame, tracks.cuts)])
        self._frames = frames

    def _frame(self, index: int) -> np.ndarray:
        size = self._frames.size
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._frames.colour(index, size), self._poses[index, :2], size, flags=flags)
