"""Animals, people and cells before a still camera."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from identities import Places, Truth, proofread
from scoring import header, row, time_ratios
from subtraction import subtract

import napari_gops as gops
from napari_gops.detection.background.assembly import at_full_size
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.sampling import sample_scene
from napari_gops.detection.background.scan import BackgroundDetector
from napari_gops.detection.detector import identify
from napari_gops.io.clips.frames import as_frames
from napari_gops.linking.parameters import LinkingParameters
from napari_gops.motion.journal import NO_JOURNAL
from napari_gops.motion.synthetic import Camera, arena, cells
from napari_gops.objects.detections import Detections
from napari_gops.progress import Progress

SUITES = "animals", "street", "cells"
N_DOUBTS = 10
N_SEEDS = 3
LEAST_GAIN = 0.002  # in mean IDF1, for a constant to be changed at all


ABLATIONS = {
    "None": LinkingParameters(),
    "Appearance": LinkingParameters(appearance_weight=0),
    "Undoing swaps": LinkingParameters(contact_distance=0),
    "Joining across long gaps": LinkingParameters(rejoining=-np.inf),
}
TUNED = "tolerance", "crowding_cost", "appearing_cost", "entering_cost", "appearance_weight", "trust"
SCENES = {
    "Eight animals of 30 × 12 px": arena,
    "4 × 3 px": partial(arena, radii=(2, 1.5), speed=1),
    "100 × 40 px, four": partial(arena, 4, radii=(50, 20), speed=6),
    "0.3 px a frame": partial(arena, speed=0.3),
    "15 px a frame": partial(arena, speed=15),
    "Contrast 15, noise 2": partial(arena, contrast=-15),
    "Contrast 130, noise 20": partial(arena, camera=Camera(noise=20)),
    "Bright on dark": partial(arena, camera=Camera(ground=30), contrast=130),
    "One": partial(arena, 1),
    "Forty": partial(arena, 40),
    "300 of 12 × 6 px": partial(arena, 300, 100, Camera(size=(1024, 768)), radii=(6, 3), speed=1.5),
    "Passing over each other": partial(arena, crossing=True),
    "Passing over each other, all alike": partial(arena, crossing=True, variety=0),
    "One rests for 80%": partial(arena, resting=0.8),
    "Flicker and shadows": partial(arena, camera=Camera(flicker=0.05, shadow=0.2)),
    "Drift of 20 px and shake": partial(arena, camera=Camera(drift=(20, 8), shake=0.7)),
    "Cells that divide and bleach": cells,
}


def clips(data: Path) -> list[tuple[str, Path]]:
    return [
        (suite, path)
        for suite in SUITES
        for path in sorted((data / suite).iterdir())
        if path.suffix != ".npz"
    ]


def read_truth(path: Path) -> Truth:
    saved = np.load(path.with_suffix(".npz"))
    rows, complete = saved["objects"], saved.get("labelled")
    places = Places(rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2:4])
    if complete is None:
        complete = np.ones(len(gops.open_video(path)), bool)
    return Truth(places, rows[:, 4:], complete)


def views(path: Path) -> Iterator[tuple[np.ndarray, Truth]]:
    """A clip as it is, mirrored, backwards, and both. One swap moves a score far, so one view says little."""
    frames, truth = np.asarray(gops.open_video(path)), read_truth(path)
    for pictures, answer in (frames, truth), (frames[::-1], truth.backwards()):
        yield pictures, answer
        yield pictures[:, :, ::-1], answer.mirrored(frames.shape[2])


class Scanned(NamedTuple):
    """A clip after the reading of its frames, from where the later steps can be run again."""

    detections: Detections
    detector: BackgroundDetector
    enlargement: np.ndarray
    truth: Truth

    @classmethod
    def of(cls, video: np.ndarray, truth: Truth) -> Self:
        frames = as_frames(video)
        parameters = StillParameters()
        size = gops.TrackerSettings().working_size
        sampled = sample_scene(frames, range(len(frames)), size, None, parameters.sampling, Progress())
        detector = BackgroundDetector(frames, sampled, None, parameters, NO_JOURNAL)
        detections = detector.detect(Progress())
        del detector.frames  # all views of all clips would fill the memory
        return cls(detections, detector, np.divide(frames.size, sampled.view.size), truth)

    def scores(self, parameters: LinkingParameters) -> tuple[float, float]:
        linked = identify(self.detections, self.detector, None, parameters, Progress())
        return self.truth.scores(Places.of(at_full_size(linked.outlines, self.enlargement)))


def by_suite(suites: list[str], scores: np.ndarray) -> list[np.ndarray]:
    return [scores[np.equal(suites, suite)].mean(0) for suite in SUITES]


def accuracy(data: Path) -> None:
    """IDF1 and found, also after ten doubts are mended from the truth, and of plain subtraction."""
    header("Clip", "IDF1", "Found", f"IDF1 after {N_DOUBTS} doubts", "Subtraction's IDF1", "Its found")
    table = []
    for _, path in clips(data):
        truth, result = read_truth(path), gops.segment_video(path)
        mended, _ = truth.scores(Places.of(proofread(result, truth, N_DOUBTS)))
        table.append([*truth.scores(Places.of(result)), mended, *truth.scores(subtract(path))])
        row(path.stem, *table[-1])
    for suite, means in zip(
        SUITES, by_suite([suite for suite, _ in clips(data)], np.array(table)), strict=True
    ):
        row(f"**{suite}**", *means)


def mean_idf1(scans: list[Scanned], parameters: LinkingParameters) -> float:
    return float(np.mean([scanned.scores(parameters)[0] for scanned in scans]))


@cache
def scans_of(data: Path) -> tuple[list[str], list[list[Scanned]]]:
    return [suite for suite, _ in clips(data)], [
        [Scanned.of(*view) for view in views(path)] for _, path in clips(data)
    ]


def ablation(data: Path) -> None:
    """IDF1 without each step, as the mean over four views of each clip."""
    suites, scans = scans_of(data)
    header("Step left out", *SUITES)
    for name, parameters in ABLATIONS.items():
        means = by_suite(suites, np.array([mean_idf1(own, parameters) for own in scans]))
        row(name, *(f"{mean:.3f}" for mean in means))


def rendered(_: Path) -> None:
    """Rendered scenes with exact truth, each changed in one way from eight dark animals on a backlight."""
    header("Scene", "IDF1", "Found")
    for name, render in SCENES.items():
        recordings = (render(seed=seed) for seed in range(N_SEEDS))
        scores = [Truth.of(each).scores(Places.of(gops.segment_video(each))) for each in recordings]
        row(name, *np.mean(scores, 0))


def cross_validation(data: Path) -> None:
    """Each clip is scored with the constants that the other clips choose, from half, once and twice each."""
    suites, scans = scans_of(data)
    usual = LinkingParameters()
    defaults = np.array([mean_idf1(own, usual) for own in scans])
    trials = [{name: factor * getattr(usual, name)} for name in TUNED for factor in (0.5, 2)]
    gains = [[mean_idf1(own, replace(usual, **trial)) for own in scans] - defaults for trial in trials]
    held_out = []
    for number, own in enumerate(scans):
        gain = np.delete(gains, number, 1).mean(1)
        parameters = usual
        for trial in np.argsort(gain):  # the better of a constant's two trials comes last, and stands
            if gain[trial] > LEAST_GAIN:
                parameters = replace(parameters, **trials[trial])
        held_out.append(mean_idf1(own, parameters))
    header("IDF1", *SUITES)
    row("At the defaults", *by_suite(suites, defaults))
    row("Chosen on the other clips", *by_suite(suites, np.array(held_out)))
    row("With the worst single change", *np.min([by_suite(suites, defaults + gain) for gain in gains], 0))


def speed(data: Path) -> None:
    """From the file to a table of positions, against plain subtraction."""
    for suite in "animals", "street":
        paths = [path for own, path in clips(data) if own == suite]
        time_ratios(suite, lambda path: gops.segment_video(path).measure(), subtract, paths)


PARTS = accuracy, ablation, rendered, cross_validation, speed
