"""The choice of method and the warning, on altered copies of the still camera's clips."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from identities import Places, Truth
from scoring import header, row
from speed import write_clip
from still import SUITES, by_suite, clips, read_truth

import napari_gops as gops
from napari_gops.detection.background.finishing import find_objects
from napari_gops.detection.choice.survey import Survey
from napari_gops.detection.single_frames import SingleFrameDetector
from napari_gops.detection.spots.finder import SpotFinder
from napari_gops.detection.spots.model import SpotParameters, fit_spots
from napari_gops.detection.spots.response import shade_of
from napari_gops.io.clips.frames import as_frames
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.motion.journal import NO_JOURNAL
from napari_gops.motion.synthetic import BACKLIGHT, arena

LONGEST = 300  # frames of each clip, which keeps its seven copies to a few minutes
SHRINK = 0.6
NOISE = 8  # grey levels
TEN_MINUTES = 18_000  # frames
BAD, GOOD = 0.7, 0.9  # of found: below the first a warning is owed, and from the second it is a false alarm
PATCH = gops.TrackerSettings().window
SPOT_VARIANTS = [
    SpotParameters(),
    *(SpotParameters(plateau=plateau) for plateau in (0.9, 0.96)),
    *(SpotParameters(saddle=saddle) for saddle in (0.55, 0.85)),
    *(SpotParameters(bandwidth=bandwidth) for bandwidth in (0.15, 0.4)),
]

Clip = tuple[np.ndarray, Truth]


def kept(truth: Truth, n_frames: int, stride: int = 1) -> Truth:
    """For every `stride`-th of the first frames."""
    frame, name, position = truth.places
    rows = (frame < n_frames) & (frame % stride == 0)
    places = Places(frame[rows] // stride, name[rows], position[rows])
    return Truth(places, truth.half_axes[rows], truth.complete[:n_frames:stride])


def shrunk(frames: np.ndarray, truth: Truth) -> Clip:
    small = [cv2.resize(frame, None, fx=SHRINK, fy=SHRINK, interpolation=cv2.INTER_AREA) for frame in frames]
    places = truth.places._replace(position=(truth.places.position + 0.5) * SHRINK - 0.5)
    return np.array(small), Truth(places, truth.half_axes * SHRINK, truth.complete)


def noisy(frames: np.ndarray, truth: Truth) -> Clip:
    rng = np.random.default_rng(0)
    shape = *frames.shape[1:3], 1
    grainy = [
        (frame + NOISE * rng.standard_normal(shape, "f4")).clip(0, 255).astype("u1") for frame in frames
    ]
    return np.array(grainy), truth


ALTERATIONS: dict[str, Callable[[np.ndarray, Truth], Clip]] = {
    "As it is": lambda frames, truth: (frames, truth),
    "Mirrored": lambda frames, truth: (frames[:, :, ::-1].copy(), truth.mirrored(frames.shape[2])),
    "Reversed": lambda frames, truth: (frames[::-1], truth.backwards()),
    "Shrunk": shrunk,
    "Inverted": lambda frames, truth: (255 - frames, truth),
    "Half the frame rate": lambda frames, truth: (frames[::2], kept(truth, len(frames), 2)),
    "With noise": noisy,
}


def copies(path: Path) -> Iterator[Clip]:
    clip = as_frames(path)
    frames = np.array(list(clip.stream(0, min(len(clip), LONGEST), clip.size)))
    truth = kept(read_truth(path), LONGEST)
    return (alter(frames, truth) for alter in ALTERATIONS.values())


def robustness(data: Path) -> None:
    """IDF1 and the warnings, with each clip mirrored, reversed, shrunk, inverted, thinned and made noisy."""

    def figures(frames: np.ndarray, truth: Truth) -> tuple[float, float, bool]:
        result = gops.segment_video(frames)
        return *truth.scores(Places.of(result)), result.warning is not None

    suites, paths = zip(*clips(data), strict=True)
    table = np.array([[figures(*copy) for copy in copies(path)] for path in paths])
    header("Copy", *(suite.title() for suite in SUITES), "Silent failures", "False alarms")
    for name, own in [*zip(ALTERATIONS, table.swapaxes(0, 1)[:, :, None], strict=True), ("All", table)]:
        idf1, found, is_warned = own.transpose(2, 0, 1)
        silent = f"{np.sum(is_warned[found < BAD] == 0)} of {np.sum(found < BAD)}"
        false = f"{np.sum(is_warned[found >= GOOD] == 1)} of {np.sum(found >= GOOD)}"
        row(name, *(mean.mean() for mean in by_suite(list(suites), idf1)), silent, false)


def spot_scores(path: Path) -> list[float]:
    """IDF1 of the spots under each of the `SPOT_VARIANTS`."""
    frames, truth = as_frames(path), read_truth(path)
    span = range(len(frames))
    survey = Survey(frames, span, max(frames.size), None, gops.Progress())
    greys = [shade_of(frames.colour(own[0], frames.size)) for own in survey.stretches.spans]
    scores = []
    for parameters in SPOT_VARIANTS:
        models = fit_spots(greys, [np.ones_like(grey) for grey in greys], parameters)
        model = next(model for model in models if model.sign == survey.finder.model.sign)
        detector = SingleFrameDetector(frames, span, SpotFinder(model, parameters), None, PATCH, NO_JOURNAL)
        detector.read(gops.Progress())
        found = find_objects(detector, None, None, LinkingParameters(), gops.Progress())
        scores.append(truth.scores(Places.of(found.outlines))[0])
    return scores


def cross_validation(data: Path) -> None:
    """Each clip of cells that has spots, under the constants that do best on the others."""
    paths = [path for suite, path in clips(data) if suite == "cells" and _has_spots(path)]
    scores = np.array([*map(spot_scores, paths)])
    held_out = scores[np.arange(len(scores)), (scores.sum(0) - scores).argmax(1)].mean()
    header("Clips", "IDF1: held out", "At the defaults", "Worst variant", "Best variant")
    means = scores.mean(0)
    row(len(paths), *(f"{mean:.3f}" for mean in (held_out, means[0], means.min(), means.max())))


def _has_spots(path: Path) -> bool:
    frames = as_frames(path)
    return Survey(frames, range(len(frames)), max(frames.size), None, gops.Progress()).spots is not None


def cost(_: Path) -> None:
    """Ten minutes of an arena: what the choice adds to the time, and the wait for the first outlines."""

    def run(path: Path, find_by: str) -> tuple[float, float]:
        shown = []
        progress = gops.Progress(on_partial=lambda _: shown.append(time.perf_counter()))
        start = time.perf_counter()
        gops.segment_video(path, settings=gops.MotionSettings(find_by=find_by), progress=progress)
        return time.perf_counter() - start, shown[0] - start

    with TemporaryDirectory() as folder:
        scene = arena(8, 250)
        gops.segment_video(arena(8, 30))  # loads the libraries
        path = write_clip(Path(folder, "arena.mp4"), BACKLIGHT.size, TEN_MINUTES, scene)
        (chosen, first), (told, _) = run(path, "auto"), run(path, "background")
    header("Time over that of subtraction alone", "Seconds to the first outlines")
    row(chosen / told, first)


PARTS = robustness, cross_validation, cost
