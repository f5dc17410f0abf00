"""Clips that nothing was tuned on, made from those with known masks."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

SHRINKAGE = 0.45
KEPT = 0.7  # of each side, in a cropped clip
PASTED_SIZE = 0.3  # of the picture's height: the root of a pasted object's usual area, at most
SWAY = 0.25  # of each side: how far a pasted object wanders from the middle


class Footage(NamedTuple):
    frames: np.ndarray
    """(F, H, W, 3) RGB."""
    truth: np.ndarray
    """(F, H, W): 1 on the subject, and 2 on any other mover that is known."""


def reversed_and_mirrored(clip: Footage) -> Footage:
    return Footage(*(np.ascontiguousarray(stack[::-1, :, ::-1]) for stack in clip))


def shrunk(clip: Footage) -> Footage:
    def resized(stack: np.ndarray, how: int) -> np.ndarray:
        return np.array([cv2.resize(plane, None, None, SHRINKAGE, SHRINKAGE, how) for plane in stack])

    return Footage(resized(clip.frames, cv2.INTER_AREA), resized(clip.truth, cv2.INTER_NEAREST_EXACT))


def cropped(clip: Footage) -> Footage:
    """To the corner that holds most of the subject, which so lies off centre and often at the edge."""
    height, width = (2 * round(KEPT * side / 2) for side in clip.truth.shape[1:])
    corners = [
        np.s_[:, rows, columns]
        for rows in (slice(height), slice(-height, None))
        for columns in (slice(width), slice(-width, None))
    ]
    corner = max(corners, key=lambda corner: np.count_nonzero(clip.truth[corner][::4]))
    return Footage(*(np.ascontiguousarray(stack[corner]) for stack in clip))


def pasted(clip: Footage, host: Footage, seed: int) -> Footage:
    """The subject of `clip` wanders over `host`, whose own subject is then a second mover."""
    n_frames = min(len(clip.frames), len(host.frames))
    size = np.array(host.truth.shape[:0:-1])
    frames = np.array(host.frames[:n_frames])
    truth = 2 * host.truth[:n_frames]
    areas = np.count_nonzero(clip.truth[:n_frames], axis=(1, 2))
    scale = min(1, PASTED_SIZE * size[1] / np.sqrt(np.median(areas)))
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 2)
    time = np.arange(n_frames)[:, None]
    path = size * (0.5 + SWAY * np.sin(phases + time / [20, 28]))
    shifts = path - scale * _smooth_centres(clip.truth[:n_frames])
    for index, shift in enumerate(shifts):
        move = np.c_[scale * np.eye(2), shift]
        picture = cv2.warpAffine(clip.frames[index], move, size)
        alpha = cv2.GaussianBlur(cv2.warpAffine(np.float32(clip.truth[index]), move, size), (0, 0), 0.7)
        frames[index] = cv2.blendLinear(picture, frames[index], alpha, 1 - alpha)
        truth[index][alpha > 0.5] = 1
    return Footage(frames, truth)


def _smooth_centres(masks: np.ndarray) -> np.ndarray:
    """(F, 2) x and y, by a polynomial, so that the jumps of a centroid do not shake the object."""
    shown = np.flatnonzero(masks.any((1, 2)))
    moments = [cv2.moments(masks[index], binaryImage=True) for index in shown]
    centres = [(each["m10"] / each["m00"], each["m01"] / each["m00"]) for each in moments]
    return np.polyval(np.polyfit(shown, centres, 5), np.arange(len(masks))[:, None])


ALTERATIONS: dict[str, Callable[[Footage], Footage]] = {
    "Reversed and mirrored": reversed_and_mirrored,
    "Cropped": cropped,
    "Shrunk": shrunk,
}
