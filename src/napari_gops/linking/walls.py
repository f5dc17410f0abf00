"""Which arena each detection is in. One that covers two animals on either side of a wall is parted."""

from dataclasses import replace

import numpy as np

from napari_gops.objects.detections import Detections
from napari_gops.objects.layout import ArenaMap
from napari_gops.objects.regions import PIXEL_VARIANCE, Runs, regions_of

PAIR = 1.3  # of the usual area; a smaller detection is one animal, on whichever side
PART = 0.4  # of the usual area, the least of an animal that lies in its own arena


def are_within(detections: Detections, arenas: ArenaMap) -> np.ndarray:
    """Whether each has its centre in an arena, or reaches into one as an animal does that leans on a wall."""
    distance = arenas.at(detections.position).distance
    (outside,) = np.nonzero(distance)
    distance[outside] -= 2 * np.sqrt(np.linalg.eigvalsh(detections.covariance[outside, :2, :2])[:, -1])
    return distance <= 0


def parted_at_walls(detections: Detections, arenas: ArenaMap, usual: float) -> tuple[Detections, np.ndarray]:
    """The detections, and the row that each comes from. `usual` is the number of pixels in an object."""
    (large,) = np.nonzero(detections.area > PAIR * usual)
    low = detections.box[large, :2]
    high = detections.box[large, detections.n_axes :][:, :2] - 1
    corners = [np.where(is_high, high, low) for is_high in np.ndindex(2, 2)]
    spans_wall = np.ptp([arenas.at(corner).nearest for corner in corners], axis=0) > 0
    parts = []
    origins = []
    for row in large[spans_wall].tolist():
        pixels = detections.pixels(row)
        nearest, distance = arenas.at(pixels)
        (held,) = np.nonzero(np.bincount(nearest, distance == 0) >= PART * usual)
        if len(held) > 1:
            parts += [pixels[nearest == arena] for arena in held]
            origins += [row] * len(held)
    whole = np.delete(np.arange(len(detections)), origins)
    if not parts:
        return detections, whole
    region = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    regions = regions_of(Runs.of_pixels(np.concatenate(parts), region), detections.frame[origins])
    covariance = [np.cov(part.T, bias=True) + PIXEL_VARIANCE * np.eye(detections.n_axes) for part in parts]
    pieces = replace(
        detections.select(np.array(origins)),
        **regions.geometry(),
        covariance=np.array(covariance, np.float32),
    )
    origin = np.r_[whole, origins]
    order = np.argsort(detections.frame[origin], kind="stable")
    return Detections.joined([detections.select(whole), pieces]), origin[order]
