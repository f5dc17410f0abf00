"""The minimum barrier distance (Strand et al., 2013): how wide a range of colours a path must cross.

Unlike a sum of steps it does not grow with the path's length, so smoke stays close to the sky that it fades
into, and a shadow to the ground.
"""

import cv2
import numpy as np

from napari_gops.compiled import compiled

N_SCANS = 3  # alternately down and up the picture (Zhang et al., 2015); later ones change little
UNREACHED = 1000  # more than any range of colours
NOISE = 4  # CIELAB units; a lower barrier is none
SMOOTHING = 0.7  # pixels, so that noise raises no barrier
CORE = 0.5  # of a mask's greatest depth, from which its pixels are surely the object's
MAX_EVIDENCE = 2  # e-folds


def log_barrier(colours: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The logarithm of `barrier_distance`, with the noise taken out."""
    return np.log(barrier_distance(cv2.GaussianBlur(colours, (0, 0), SMOOTHING), seeds) + NOISE)


def barrier_evidence(colours: np.ndarray, rough: np.ndarray, reach: float) -> np.ndarray | float:
    """By how many e-folds each pixel is nearer to a rough mask's core than to what lies `reach` off it."""
    depth, distance = (cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 3) for side in (rough, ~rough))
    if not rough.any() or distance.max() <= reach:
        return 0.0
    evidence = log_barrier(colours, distance > reach) - log_barrier(colours, depth > CORE * depth.max())
    return evidence.clip(-MAX_EVIDENCE, MAX_EVIDENCE)


def barrier_distance(colours: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """From the seeds to each pixel of (H, W, 3) float32 colours, summed over the three."""
    distance = np.where(seeds, np.float32(0), np.float32(UNREACHED))
    _scan(colours, colours.copy(), colours.copy(), distance)
    return distance


@compiled
def _scan(colours: np.ndarray, lowest: np.ndarray, highest: np.ndarray, distance: np.ndarray) -> None:
    """`lowest` and `highest` hold the extremes along each pixel's best path so far."""
    height, width = distance.shape
    for scan in range(N_SCANS):
        way = 1 - 2 * (scan % 2)
        for row in range(height):
            y = row if way > 0 else height - 1 - row
            for column in range(width):
                x = column if way > 0 else width - 1 - column
                for vertical in range(2):
                    from_y = y - way * vertical
                    from_x = x - way * (1 - vertical)
                    if (row if vertical else column) == 0 or distance[from_y, from_x] >= distance[y, x]:
                        continue
                    barrier = np.float32(0)
                    for axis in range(3):
                        barrier += max(highest[from_y, from_x, axis], colours[y, x, axis])
                        barrier -= min(lowest[from_y, from_x, axis], colours[y, x, axis])
                    if barrier < distance[y, x]:
                        distance[y, x] = barrier
                        for axis in range(3):
                            highest[y, x, axis] = max(highest[from_y, from_x, axis], colours[y, x, axis])
                            lowest[y, x, axis] = min(lowest[from_y, from_x, axis], colours[y, x, axis])
