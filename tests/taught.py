"""A scene that needs teaching, and detectors for tests."""

from functools import cache

import cv2
import numpy as np
import pytest

from napari_gops.detection.trained.model import Profile, TrainedModel, weight_shapes
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.io.saved.detector_file import Lesson, TrainedDetector
from napari_gops.objects.examples import Example
from napari_gops.progress import Progress

QUICK = Recipe(n_steps=200, n_first_steps=40, n_further_steps=60, batch=8)
N_FRAMES = 30
SIZE = 160, 120
HALF_AXES = 9, 5
COAT = 210, 70, 50


def poses(frame):
    """x, y and degrees of three beetles. The first two brush past each other, and the third never moves."""
    return [(20 + 4 * frame, 40, 0), (140 - 4 * frame, 50, 0), (40, 92, 30)]


def scene(seed=0):
    """Red beetles on mottled ground, with a blue leaf of their size that drifts by."""
    rng = np.random.default_rng(seed)
    ground = 130 + cv2.GaussianBlur(rng.normal(0, 60, SIZE[::-1]), (0, 0), 2)
    clip = np.empty((N_FRAMES, *SIZE[::-1], 3), np.uint8)
    for frame, picture in enumerate(clip):
        picture[:] = (ground + rng.normal(0, 2, ground.shape)).clip(0, 255)[..., None]
        cv2.ellipse(picture, (70 + 2 * frame, 100 - frame), HALF_AXES, 60, 0, 360, COAT[::-1], -1)
        for x, y, angle in poses(frame):
            cv2.ellipse(picture, (x, y), HALF_AXES, angle, 0, 360, COAT, -1)
    return clip


def panned():
    """The beetles over other ground, which passes by at five pixels a frame."""
    rng = np.random.default_rng(1)
    ground = (130 + cv2.GaussianBlur(rng.normal(0, 110, (120, 340)), (0, 0), 2)).clip(0, 255).astype(np.uint8)
    clip = np.array([cv2.cvtColor(ground[:, 5 * t :][:, :160], cv2.COLOR_GRAY2RGB) for t in range(N_FRAMES)])
    for frame, picture in enumerate(clip):
        for x, y, angle in poses(frame):
            cv2.ellipse(picture, (x, y), HALF_AXES, angle, 0, 360, COAT, -1)
    return clip


def boxes(frame):
    return [(x - 10, y - 8, x + 11, y + 9) for x, y, _ in poses(frame)]


def untrained_detector(seed=0):
    """Random weights, which need no PyTorch."""
    rng = np.random.default_rng(seed)
    weights = {name: rng.uniform(0, 0.01, shape).astype("f") for name, shape in weight_shapes().items()}
    model = TrainedModel(Profile(zoom=0.5, n_levels=1, radius=9, contrast=30, in_colour=True), weights)
    return TrainedDetector(model, (Lesson("beetles.mp4", "0" * 64, (Example(3, boxes(3)),)),))


@cache
def taught_scene():
    """The clip, its examples, and a detector that was trained on them."""
    pytest.importorskip("torch")
    from napari_gops.runs.teaching import train_with

    clip = scene()
    examples = [Example(frame, boxes(frame)) for frame in (3, 14, 25)]
    return clip, examples, train_with(QUICK, clip, examples, None, Progress())
