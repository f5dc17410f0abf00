"""Things far larger than the objects, such as a hand, and the outlines that are theirs."""

import numpy as np

from napari_gops.detection.background.blobs import Blobs
from napari_gops.detection.background.sizes import Sizes
from napari_gops.objects.outlines import Outlines

GIANT = 10  # times the usual area


def giant_blobs(blobs: Blobs, counts: np.ndarray, sizes: Sizes) -> np.ndarray:
    """Whether each is far too large for the count of objects that it holds."""
    return (counts > 0) & (blobs.area > GIANT * counts * sizes.area_at(blobs.centre[:, 1]))


def swallowed(detections: Outlines, is_giant: np.ndarray) -> np.ndarray:
    """Of the giant rows, those whose object has its own far smaller outline both before and after.

    An object that is large itself, or that ends by coming near the camera, keeps its rows.
    """
    found = np.zeros(len(detections), bool)
    for motion in np.unique(detections.motion[is_giant]):
        rows = np.flatnonzero(detections.motion == motion)
        is_swollen = is_giant[rows] & (detections.area[rows] > GIANT * np.median(detections.area[rows]))
        first, last = np.flatnonzero(~is_swollen)[[0, -1]]
        found[rows[first:last]] = is_swollen[first:last]
    return found
