"""What lies under each object's mask."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from napari_gops.objects.table import Objects
from napari_gops.progress import Progress

Channels = Callable[[int], Mapping[str, np.ndarray]]
"""A frame's raw (H, W) or (Z, H, W) values, by the name of the channel."""


def measure_masks(
    objects: Objects, masks: Any, channels: Channels, progress: Progress
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each row's area in pixels, and its mean in each channel. NaN where it is hidden."""
    area, means = np.full(len(objects), np.nan), {}
    by_frame = np.argsort(objects.frame, kind="stable")
    frames, firsts = np.unique(objects.frame[by_frame], return_index=True)
    for done, (frame, rows) in enumerate(zip(frames.tolist(), np.split(by_frame, firsts[1:]), strict=False)):
        progress.report("Measuring intensities", done, len(frames))
        mask, motions = masks[frame], objects.motion[rows]
        covered = mask > 0
        labels, n_labels = mask[covered], motions.max() + 1
        counts = np.bincount(labels, minlength=n_labels)[motions]
        area[rows] = np.where(counts > 0, counts, np.nan)
        for name, values in channels(frame).items():
            if name not in means:
                means[name] = np.full(len(objects), np.nan)
            means[name][rows] = np.bincount(labels, values[covered], n_labels)[motions] / area[rows]
    return area, means
