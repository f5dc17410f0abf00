"""The drift of a still scene from its raw pictures, in which faint scenery shows that has no corners."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.motion.frames import fit_within
from napari_gops.progress import Progress

Picture = Callable[[int], tuple[np.ndarray, np.ndarray]]
"""A frame's raw values, and its mask of objects."""


@dataclass(frozen=True)
class SceneryRules:
    working_size: int = 512
    band: tuple[float, float] = (1.0, 6.0)
    """Working pixels, as σ. Finer is noise, and coarser is the lighting, which does not drift."""
    margin: int = 5
    """Working pixels round each object that are left out, for its glow or shadow."""
    alike: float = 0.4
    """The correlation below which two pictures share no scenery. Noise alone gives under 0.1."""
    worn: float = 0.75
    """A reference is replaced when its correlation falls to this share of its first."""
    most_lost: float = 0.2
    """The share of frames that may fail to match, and keep the place of the one before."""


class _View(NamedTuple):
    detail: np.ndarray
    usable: np.ndarray


def follow_scenery(
    picture: Picture, frames: Sequence[int], rules: SceneryRules, progress: Progress
) -> np.ndarray | None:
    """(len(frames), 3, 3) affine transforms from the first, or None if there is no scenery to go by.

    They maximise the enhanced correlation coefficient (Evangelidis and Psarakis, 2008).
    """
    values, mask = picture(frames[0])
    key, key_pose, step, best = _view(values, mask, rules), np.eye(3), np.eye(3), 0.0
    poses, n_lost = [key_pose], 0
    for done, frame in enumerate(frames[1:]):
        progress.report("Measuring the drift", done, len(frames))
        view = _view(*picture(frame), rules)
        likeness, found = _align(key, view, step)
        if likeness < max(rules.alike, rules.worn * best):  # the stage may have jumped
            jump = np.eye(3)
            jump[:2, 2] = cv2.phaseCorrelate(key.detail, view.detail)[0]
            likeness, found = max((likeness, found), _align(key, view, jump), key=lambda match: match[0])
        if likeness >= rules.alike:
            step, best = found, max(best, likeness)
        elif (n_lost := n_lost + 1) > rules.most_lost * len(frames):
            return None
        poses.append(step @ key_pose)
        if rules.alike <= likeness < rules.worn * best:
            key, key_pose, step, best = view, poses[-1], np.eye(3), 0.0
    y, x = np.divide(values.shape, key.detail.shape)
    enlarge = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return enlarge @ np.array(poses) @ np.linalg.inv(enlarge)


def _view(values: np.ndarray, mask: np.ndarray, rules: SceneryRules) -> _View:
    size = fit_within((values.shape[1], values.shape[0]), rules.working_size)
    small, covered = (
        cv2.resize(np.nan_to_num(image.astype(np.float32)), size, interpolation=cv2.INTER_AREA)
        for image in (values, mask > 0)
    )
    usable = 1 - cv2.dilate((covered > 0).astype(np.uint8), np.ones((2 * rules.margin + 1,) * 2, np.uint8))
    # Means over the usable pixels alone, so that a bright object leaks into neither.
    weight = usable.astype(np.float32)
    fine, coarse = (
        cv2.GaussianBlur(small * weight, (0, 0), sigma) / (cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-12)
        for sigma in rules.band
    )
    detail = (fine - coarse) * weight
    is_blank = detail.std() <= 1e-5 * np.abs(small).max()  # all that is left is rounding
    return _View(0 * detail if is_blank else detail / detail.std(), usable)


def _align(key: _View, view: _View, guess: np.ndarray) -> tuple[float, np.ndarray]:
    warp = guess[:2].astype(np.float32)
    shared = view.usable & cv2.warpAffine(key.usable, warp, key.usable.shape[::-1], flags=cv2.INTER_NEAREST)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4
    try:
        likeness, found = cv2.findTransformECC(
            key.detail, view.detail, warp, cv2.MOTION_AFFINE, stop, shared, 1
        )
    except cv2.error:  # it does not converge
        return 0.0, guess
    return likeness, np.r_[found, [[0, 0, 1]]]
