"""Tell a cable from a tail. Both are thin, but a tail's tip goes where its body goes, and a cable's stays."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from napari_gops.objects.detections import Detections

THIN = 0.55  # of a body's girth; a strand is thinner, even when blurred
REACH = 1.5  # girths from the body; legs and ears are shorter
FULL = 0.75  # of its ellipse, which a body with such a strand does not fill
N_FRAMES = 16  # that are looked at
FEWEST_FRAMES = 4  # with a strand; in fewer, tips meet by chance
MOST_IN_FRAME = 16  # animals on cables are never a crowd
ANCHORED = 0.5  # the most that a cable's far end moves, as a share of what its body does
OFTEN = 1 / 3  # of the frames; a cable is short, or out of sight, in some


def cable_width(detections: Detections, fullness: np.ndarray, major: np.ndarray) -> float:
    """A width between that of the cables and that of the bodies on them, or 0 if there are no cables."""
    frames = np.unique(detections.frame[major])
    frames = frames[:: max(len(frames) // N_FRAMES, 1)]
    (rows,) = np.nonzero(major & (fullness < FULL) & np.isin(detections.frame, frames))
    if not OFTEN * len(frames) <= len(rows) <= MOST_IN_FRAME * len(frames):
        return 0.0
    girth, body, tip, reach = map(
        np.array, zip(*(_strand(detections, row) for row in rows.tolist()), strict=True)
    )
    is_long = reach > REACH * girth
    frame = detections.frame[rows[is_long]]
    if len(np.unique(frame)) < FEWEST_FRAMES:
        return 0.0
    travel = _mean_gap(body[is_long], frame)
    is_cable = (_mean_gap(tip[is_long], frame) < ANCHORED * travel) & (travel > girth[is_long] / 2)
    if len(np.unique(frame[is_cable])) < OFTEN * len(frames):
        return 0.0
    return THIN * float(np.median(girth[is_long][is_cable]))


def _strand(detections: Detections, row: int) -> tuple[float, np.ndarray, np.ndarray, float]:
    """A detection's girth, the centre of its thick part, its pixel farthest from that part, and how far."""
    inside = np.pad(detections.bitmap(row), 1)
    depth = _depth(inside)
    is_thick = depth > THIN * depth.max()
    away = _depth(~is_thick) * inside
    corner = detections.box[row, 1::-1]
    tip = corner + np.unravel_index(away.argmax(), away.shape)
    return 2 * depth.max(), corner + np.argwhere(is_thick).mean(0), tip, away.max()


def _depth(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _mean_gap(points: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """From each point to the nearest one in each frame, on average. It needs no identities."""
    firsts = np.unique(frame, return_index=True)[1]
    return np.minimum.reduceat(cdist(points, points), firsts, axis=1).mean(1)
