"""Labelled tracks to a mask for every frame."""

import cv2
import numpy as np

from napari_gops.motion.frames import Frames
from napari_gops.motion.lazy import LazyStack
from napari_gops.motion.trajectories import Trajectories


class Masks(LazyStack):
    def __init__(
        self, frames: Frames, tracks: Trajectories, labels: np.ndarray, region: np.ndarray | None
    ) -> None:
        super().__init__((len(frames), *frames.size[::-1]), np.uint8)
        self._tracks, self._labels = tracks, labels

    def _frame(self, index: int) -> np.ndarray:
        mask = np.zeros(self.shape[1:], np.uint8)
        ids, points = self._tracks.at(index)
        for label, (x, y) in zip(self._labels[ids], points.astype(int), strict=True):
            if label > 1:
                cv2.circle(mask, (x, y), 9, int(label), -1)
        return mask
