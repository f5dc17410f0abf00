"""What reaches into the picture for most of a clip and dwarfs the objects, such as an onlooker's sleeve."""

import numpy as np

from napari_gops.objects.detections import Detections

EDGE = 0.02  # of the picture's side; the rim of a steadied picture is never foreground
DWARFS = 5  # times the area of the objects, which no few of them in a huddle reach
MOSTLY = 0.6  # of the frames, in which an object must be in the open
CLEAR = 1 / 3  # of the intruder's contrast; what is fainter may be noise or its shadow
ONE_BODY = 1.6  # the most between the quartiles of an object's area, as a factor; debris varies more
TRAVEL = 4  # widths of its own


def intruders(detections: Detections, size: tuple[int, ...]) -> np.ndarray:
    """Whether each detection is one. It never leaves the edge, while a body travels in the open."""
    area = detections.area
    low, high = np.hsplit(detections.box / np.tile(size, 2), 2)
    at_edge = np.minimum(low, 1 - high).min(1) < EDGE
    none = np.zeros_like(at_edge)
    if not at_edge.any():
        return none
    contrast = np.average(detections.score[at_edge], weights=area[at_edge])
    (rows,) = np.nonzero(~at_edge & (detections.score > CLEAR * contrast))
    rows = rows[np.argsort(-area[rows])]
    largest = rows[np.unique(detections.frame[rows], return_index=True)[1]]
    if len(largest) < MOSTLY * len(np.unique(detections.frame)):
        return none
    small, usual, large, most = np.quantile(area[largest], [0.25, 0.5, 0.75, 0.9])
    extent = np.ptp(np.quantile(detections.position[largest], [0.1, 0.9], axis=0), axis=0).max()
    if large > ONE_BODY * small or extent < TRAVEL * usual ** (1 / detections.n_axes):
        return none
    outweighs = area[at_edge & (area > DWARFS * most)].sum() > area[largest].sum()
    return at_edge & (area > most) & outweighs
