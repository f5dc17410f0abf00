"""Whether the camera moves, and whether a model's findings in a clip can be trusted."""

import cv2
import numpy as np

from napari_gops.detection.background.scan_log import Scanned
from napari_gops.detection.trained.finder import FAINT, SURE, Finder
from napari_gops.detection.trained.planes import CHANGE, Backdrop

UNREST = 0.3  # of the objects' contrast; shake and noise change the scenery by half that, and travel by twice
MOSTLY_SURE = 0.5  # the share of the peaks; on footage that a model does not know, most are faint
GAIN = 1.6  # the change in contrast that training covers
LEEWAY = 0.4  # in a `Look`, beyond that: some of the contrast, or half as large again
N_JUDGED = 100_000  # peaks, which stand for those of a longer clip
ASPECTS = "brightness", "colour", "colour", "size"

UNLIKE = (
    "What the detector finds here differs in {} from its examples, so this footage is unlike what it was "
    "taught on. Check the objects, or mark a frame of it and train again."
)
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


def warning_for(scanned: Scanned, backdrop: Backdrop, has_objects: bool) -> str | None:
    """From all peaks from `FAINT` on, whether or not they became objects."""
    if not has_objects:
        return NOTHING_FOUND
    peaks, colours = scanned.thinned(N_JUDGED)
    is_sure = peaks.score >= SURE
    if is_sure.mean() < MOSTLY_SURE:
        return UNSURE.format(1 - is_sure.mean())
    if backdrop.profile.looks is None:
        return None
    usual = np.median(backdrop.looks(colours[is_sure], peaks.area[is_sure]), axis=0)
    taught = np.array(backdrop.profile.looks)
    taught = np.r_[taught * (GAIN, GAIN, GAIN, 1), taught / (GAIN, GAIN, GAIN, 1)]
    is_unlike = np.abs(usual - usual.clip(taught.min(0), taught.max(0))) > LEEWAY
    return UNLIKE.format(ASPECTS[is_unlike.argmax()]) if is_unlike.any() else None
