"""Whether the camera moves, and whether a model's findings in a clip can be trusted."""

import cv2
import numpy as np

from napari_gops.detection.trained.finder import FAINT, SURE, Finder
from napari_gops.detection.trained.planes import CHANGE

UNREST = 0.3  # of the objects' contrast; shake and noise change the scenery by half that, and travel by twice
MOSTLY_SURE = 0.5  # the share of the peaks; on footage that a model does not know, most are faint

NOTHING_FOUND = (
    "The detector finds no object here. If there are some, this footage is unlike what it was taught on: "
    "mark a few of them, and train again."
)
UNSURE = (
    "The detector is unsure of {:.0%} of what it sees, so objects may be missed or false. This footage may "
    "be unlike what it was taught on. Mark another frame of it, and train again."
)


def camera_moves(finder: Finder) -> bool:
    """Whether much of the scenery between the objects departs from the background."""
    unrest = []
    for picture in finder.backdrop.glimpses:
        change = cv2.blur(finder.backdrop.planes(picture)[0][..., CHANGE.start], (3, 3))
        is_scenery = np.ones(change.shape, bool)
        zoom = change.shape[1] / picture.shape[1]
        for left, top, right, bottom in np.rint(finder.find(0, picture, FAINT).box * zoom).astype(int):
            is_scenery[top:bottom, left:right] = False
        scenery = change[is_scenery]
        unrest.append(np.quantile(np.abs(scenery - np.median(scenery)), 0.75) if len(scenery) else 0)
    return bool(np.median(unrest) > UNREST)


def warning_for(scores: np.ndarray, has_objects: bool) -> str | None:
    """From the scores of all peaks from `FAINT` on, whether or not they became objects."""
    if not has_objects:
        return NOTHING_FOUND
    sure = np.mean(scores >= SURE)
    return None if sure >= MOSTLY_SURE else UNSURE.format(1 - sure)
