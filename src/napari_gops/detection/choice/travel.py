"""Whether a stretch shows scenery that streams past, as it does when the camera pans or travels."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_gops.detection.background.drift import DriftParameters, Landmarks
from napari_gops.detection.background.light import middle, shrunk
from napari_gops.motion.frames import fit_within

SIDE = 320  # pixels on the long side, at which corners are followed
PATCH = 11, 11
CORNERS = DriftParameters()
LEAST_TRAVEL = 0.75  # pixels through a stretch; compression and vibration give less
STRAIGHT = 0.8  # of a corner's path, that it must gain in distance; shake gains little
N_NEIGHBOURS = 4  # half of which must go with a corner, as those in a swarm do not
ALONG = 0.3  # of a corner's travel, by which such a neighbour's may differ
WIDELY = 0.3  # of the picture; sky, water and the subject may take up the rest
PLAIN = 0.12  # of the objects' contrast; on ground that varies more, any patch may look like one
PEAK = 0.995  # the quantile of the departures from the usual shade that stands for the objects' contrast


def streams_past(frames: Sequence[np.ndarray]) -> bool:
    """From consecutive grey frames. No one transform need fit, so parallax does no harm."""
    size = fit_within(frames[0].shape[::-1], SIDE)
    greys = [shrunk(frame, size)[..., 0] for frame in frames]
    corners = Landmarks(greys[0], CORNERS).corners
    fewest = WIDELY * CORNERS.n_cells**2
    if len(corners) < fewest or is_plain(greys[0]):
        return False
    places = corners
    path = np.zeros(len(corners))
    for earlier, later in pairwise(greys):
        found, is_found, _ = cv2.calcOpticalFlowPyrLK(earlier, later, places, places.copy(), winSize=PATCH)
        path += np.where(is_found[:, 0], np.linalg.norm(found - places, axis=1), np.inf)
        places = found
    shifts = places - corners
    travel = np.linalg.norm(shifts, axis=1)
    neighbours = KDTree(corners).query(corners, range(2, N_NEIGHBOURS + 2))[1]
    is_along = np.linalg.norm(shifts[neighbours] - shifts[:, None], axis=2) < ALONG * travel[:, None]
    streams = (travel > np.maximum(STRAIGHT * path, LEAST_TRAVEL)) & (2 * is_along.sum(1) >= N_NEIGHBOURS)
    return bool(streams.sum() >= fewest)


def is_plain(grey: np.ndarray) -> bool:
    """Whether most of the picture has one shade. What streams across that may be a herd or a shoal."""
    shades = grey[::2, ::2].ravel().astype(np.float32)
    departures = np.abs(shades - middle(shades))
    return bool(middle(departures) < PLAIN * np.quantile(departures, PEAK))
