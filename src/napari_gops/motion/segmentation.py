"""Trajectories to labels."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_gops.motion.labelling import Labelling
from napari_gops.motion.settings import MotionSettings
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress


def segment(tracks: Trajectories, settings: MotionSettings, progress: Progress) -> Labelling:
    """Tracks that depart from each frame's homography are motion 2."""
    departure = np.zeros(len(tracks))
    for frame in range(tracks.n_frames - 1):
        progress.report("Finding the background", frame, tracks.n_frames)
        ids, positions = tracks.between(frame, frame + 2)
        both = np.isfinite(positions).all((1, 2))
        before, after = np.ascontiguousarray(positions[both, :, :2].transpose(1, 0, 2))
        camera = cv2.findHomography(before, after, cv2.RANSAC, 1.0)[0] if both.sum() > 8 else None
        if camera is not None:
            departure[ids[both]] += np.hypot(*(cv2.perspectiveTransform(before[None], camera)[0] - after).T)
    moving = (departure > tracks.lengths) & (settings.n_motions != 1)
    return Labelling(1 + moving.astype(np.int32), np.full(len(tracks), 0.5, np.float32))


def refine(
    tracks: Trajectories, labelling: Labelling, corrected: np.ndarray, progress: Progress
) -> Labelling:
    first = tracks.points[tracks.offsets[:-1]]
    distance, nearest = KDTree(first[corrected]).query(first)
    labels = np.where(distance < 20, labelling.labels[corrected][nearest], labelling.labels)
    return Labelling(np.where(corrected, labelling.labels, labels), labelling.confidence)


def split(tracks: Trajectories, progress: Progress) -> np.ndarray:
    x = tracks.points[tracks.offsets[:-1], 0]
    return x > np.median(x)
