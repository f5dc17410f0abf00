"""In shade an object's contrast is as much lower as the light is, which a boost of the residual undoes.

A model cannot tell shade from a dark floor, so the objects decide.
"""

import cv2
import numpy as np

from napari_gops.detection.background.model import largest_channel
from napari_gops.objects.detections import Detections
from napari_gops.objects.sizes import Sizes

WIDTH = 0.1  # of the picture's long side; what is narrower is a mark or a wall, and no shade
LIT = 0.9  # the quantile of the ground's brightness that stands for full light
DIM = 1.4, 2.0  # times less light, at which the boost sets in and at which it is whole
MOST = 12  # times; what is dimmer shows nothing in eight bits
FLOOR = 2  # grey levels that are added to both sides of a ratio, to keep it finite
LEAST_SHARE = 0.03  # of the picture, that must be dim
SIZED = 2.5  # the factor within which a blob's area is an object's
CLEAREST = 0.9  # the quantile of their contrasts, half of which an object reaches
UNEXPLAINED = 0.25  # of the loss of contrast, in its logarithm, that the shade need not account for
ALIKE = 1.25  # the factor within which two contrasts are the same


def boosts_for(scenes: list[np.ndarray]) -> list[np.ndarray]:
    """(H, W) float32 for each of the (H, W, C) models, or none if they have no shade."""
    square = np.ones((int(WIDTH * max(scenes[0].shape[:2])) | 1,) * 2, np.uint8)
    grounds = [
        cv2.morphologyEx(cv2.convertScaleAbs(largest_channel(scene)), cv2.MORPH_CLOSE, square)
        for scene in scenes
    ]
    full = max(
        np.quantile(cv2.morphologyEx(ground, cv2.MORPH_OPEN, square)[::4, ::4], LIT) for ground in grounds
    )
    table = np.interp((full + FLOOR) / (np.arange(256) + FLOOR), [*DIM, MOST], [1, DIM[1], MOST])
    boosts = [table.astype(np.float32)[ground] for ground in grounds]
    return boosts if any(np.mean(boost > DIM[0]) > LEAST_SHARE for boost in boosts) else []


def boosts_at(blobs: Detections, boosts: list[np.ndarray]) -> np.ndarray:
    """At the centre of each blob, from a boost for each frame."""
    x, y = np.rint(blobs.position).astype(int).T
    return np.array([boosts[frame][row, column] for frame, row, column in np.c_[blobs.frame, y, x]])


def dims_objects(blobs: Detections, boosts: list[np.ndarray], sizes: Sizes) -> bool:
    """From the blobs that were found under a boost for each frame: whether those in shade need it."""
    boost = boosts_at(blobs, boosts)
    is_sized = np.abs(np.log(blobs.area / sizes.area_at(blobs.position[:, 1]))) < np.log(SIZED)
    if is_sized.any():  # reflections are of that size too, but faint
        is_sized &= blobs.score > np.quantile(blobs.score[is_sized], CLEAREST) / 2
    shaded = is_sized & (boost > DIM[0])
    lit = is_sized & ~shaded
    if not lit.any():
        return False
    if not shaded.any():  # then a boost brings nothing else up, and is ready for a visit between the samples
        return not np.any(boost > DIM[0])
    usual = np.median(blobs.score[lit])
    boosted, plain = (
        abs(np.log(np.median(scores[shaded]) / usual)) for scores in (blobs.score, blobs.score / boost)
    )
    # An object that is in the shade is missing from the light, and its reflection is not.
    in_light, in_all = (np.bincount(blobs.frame[rows], minlength=len(boosts)) for rows in (lit, is_sized))
    is_alike = boosted < max(np.log(ALIKE), UNEXPLAINED * plain)
    return bool(boosted < plain and (is_alike or 2 * in_all.var() < in_light.var()))
