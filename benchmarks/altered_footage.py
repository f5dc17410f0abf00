"""DAVIS made harder: altered copies of its clips, and boxes drawn on results that were spoilt on purpose."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from footage import box_j, clips, mask_j, summary
from scoring import header, row

import napari_gops as gops

SHRINKAGE = 0.45
KEPT = 0.7  # of each side, in a cropped clip
PASTED_SIZE = 0.3  # of the picture's height: the root of a pasted object's usual area, at most
SWAY = 0.25  # of each side: how far a pasted object wanders from the middle
HOST = 7  # clips later in the alphabet, onto which an object is pasted
FAILED, GOOD = 0.6, 0.75  # mask J
N_SLABS = 5
FOOT = 0.3  # of the picture's height, whose scenery is joined to the object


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


def altered(data: Path) -> None:
    """Reversed, cropped, shrunk and pasted clips, each of every second clip, with a box and without."""
    files = [file for file, _ in clips(data / "davis")]

    def read(index: int) -> Footage:
        file = files[index % len(files)]
        return Footage(
            np.array(list(gops.open_video(file))), np.load(file.with_suffix(".npz"))["masks"].astype("u1")
        )

    copies: dict[str, Callable[[int], Footage]] = {
        "Reversed and mirrored": lambda index: reversed_and_mirrored(read(index)),
        "Cropped": lambda index: cropped(read(index)),
        "Shrunk": lambda index: shrunk(read(index)),
        "Pasted": lambda index: pasted(read(index), read(index + HOST), index),
    }
    header("Copy", "Mask J", "From a box", "Silent failures", "False alarms")
    for number, (name, copy) in enumerate(copies.items()):
        scores = []
        for frames, truth in map(copy, range(number % 2, len(files), 2)):
            result = gops.segment_video(frames)
            scores.append((mask_j(result, truth), box_j(result, truth == 1), result.warning is not None))
        button, box, warned = np.transpose(scores)
        silent, alarmed = warned[button < FAILED] == 0, warned[button > GOOD] == 1
        row(
            name,
            summary(button),
            summary(box),
            *(f"{each.sum()} of {len(each)}" for each in (silent, alarmed)),
        )


def _first_places(result: gops.MotionResult) -> np.ndarray:
    return result.trajectories.points[result.trajectories.offsets[:-1]]


def joined_to_scenery(result: gops.MotionResult) -> gops.MotionResult:
    return result.assign(np.flatnonzero(_first_places(result)[:, 1] > (1 - FOOT) * result.size[1]), 2)


def in_slabs(result: gops.MotionResult) -> gops.MotionResult:
    moving = np.flatnonzero(result.labels > 1)
    for slab in np.array_split(moving[np.argsort(_first_places(result)[moving, 0])], N_SLABS):
        result = result.assign(slab)
    return result


def missing(result: gops.MotionResult) -> gops.MotionResult:
    return result.assign(np.flatnonzero(result.labels > 1), 1)


def spoilt(data: Path) -> None:
    """From a box, when the result of the feature tracks has been spoilt first."""
    ways = {
        "As found": lambda result: result,
        "Joined to scenery": joined_to_scenery,
        "Cut in slabs": in_slabs,
        "Missing": missing,
    }
    scores = []
    for file, truth in clips(data / "davis"):
        result = gops.segment_video(file, settings=gops.MotionSettings(find_by="feature tracks"))
        scores.append([box_j(spoil(result), truth) for spoil in ways.values()])
    header("Result", "From a box", "Largest loss on a clip")
    for name, column in zip(ways, np.transpose(scores), strict=True):
        row(name, summary(column), np.max(np.array(scores)[:, 0] - column))


PARTS = altered, spoilt
