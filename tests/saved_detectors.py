"""Detectors to save and to tell apart, and a look inside saved files. None of it needs PyTorch."""

import zipfile
from dataclasses import replace

import numpy as np
from taught import untrained_detector

from napari_gops.io.saved.detector_file import Lesson, TrainedDetector
from napari_gops.objects.examples import Example

EXAMPLES = (
    Example(1, [(-1.5, 0, 3, 4.1), (2, 1, 7, 4), (0, 0, 2, 1)], (0, 0, 6, 5), [np.eye(3), None, [[0, 1]]]),
    Example(3, []),
)
LESSONS = (Lesson("fourmis 🐜.mp4", "0123", EXAMPLES), Lesson(None, "4567", (Example(0, [(1, 1, 2, 2)]),)))
HIDE_PYTORCH = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest, **named: None if name == "torch" else find(name, *rest, **named)
"""
"""The start of a program that finds no PyTorch. None in `sys.modules` would do it too, but breaks SciPy."""


def example_detector():
    """Its weights repeat, so that its saved copies take little room in the repository."""
    model = untrained_detector().model
    weights = {
        name: np.resize(np.arange(1, place + 3, dtype=np.float32) / 64, array.shape)
        for place, (name, array) in enumerate(model.weights.items())
    }
    return TrainedDetector(replace(model, weights=weights), LESSONS)


def nudged(detector):
    """Another detector, which differs in one weight by as little as it can."""
    name, array = next(iter(detector.model.weights.items()))
    array = array.copy()
    array.flat[0] = np.nextafter(array.flat[0], np.float32(np.inf))
    return replace(detector, model=replace(detector.model, weights={**detector.model.weights, name: array}))


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)
