"""The part of the picture that the user wants tracked: (H, W) or (F, H, W) booleans."""

import cv2
import numpy as np

from napari_gops.motion.frames import Frames, Size


def check_region(region: np.ndarray | None, frames: Frames) -> None:
    shape = frames.size[::-1]
    if region is not None and tuple(region.shape) not in (shape, (len(frames), *shape)):
        raise ValueError(
            f"The region has the shape {tuple(region.shape)}. It must match one frame, {shape}, "
            f"or the clip, {(len(frames), *shape)}."
        )


def allowed_at(region: np.ndarray, index: int, size: Size) -> np.ndarray:
    """The region in one frame at the given size, as uint8 ones and zeros."""
    plane = np.asarray(region if region.ndim == 2 else region[index], dtype=bool)
    return cv2.resize(plane.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
