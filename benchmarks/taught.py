"""Detectors that are taught from a few boxes. It needs the `teach` extra."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from identities import Places, Truth
from joblib import Parallel, delayed
from labels import Tracked, division_f1, read_parents
from scoring import header, row
from still import read_truth

import napari_gops as gops

SUITES = "animals", "street", "cells", "travelling"
N_FRAMES = 4
MOST_BOXES = 10  # in a frame; a user who sees more zooms in
OFF = 0.2  # of its half-axes, the most by which an untidy box is misplaced, and too large or small
UNMARKED = 0.1
CURVE = (1, 5), (2, 10)  # frames, and the most boxes in each
OF_A_KIND = (
    ("svds_sperm_1", "svds_sperm_3"),
    ("sleap_flies_centered", "sleap_flies_three"),
    ("fasttrack_zebrafish", "idtracker_zebrafish"),
    ("ctc_gowt1_01", "ctc_sim_01"),
    ("mot16_09", "mot16_11"),
)
GLIMPSE = 20  # frames of a clip of another kind; a detector of small objects is slow on large pictures
POOR = 0.7  # the share found below which a result should carry a warning


def clips(data: Path, suites: tuple[str, ...] = SUITES) -> list[Path]:
    return [path for suite in suites for path in sorted((data / suite).iterdir()) if path.suffix != ".npz"]


def marked(truth: Truth, n_frames: int = N_FRAMES, most: int = MOST_BOXES) -> Iterator[gops.Example]:
    """In frames spread over the clip: all objects, or all in a square round one."""
    frames = np.unique(truth.places.frame[truth.complete[truth.places.frame]])
    places = (np.arange(n_frames) + 0.5) / n_frames
    for frame in frames[(places * (len(frames) - 1)).astype(int)].tolist():
        (rows,) = np.nonzero(truth.places.frame == frame)
        centres = truth.places.position[rows]
        within = None
        if len(rows) > most:
            middle = centres[np.random.default_rng(frame).integers(len(rows))]
            distances = np.abs(centres - middle).max(1)
            reach = np.sort(distances)[most - 1 : most + 1].mean()
            within = np.r_[middle - reach, middle + reach]
            rows = rows[distances < reach]
        centres = truth.places.position[rows]
        yield gops.Example(
            frame, np.c_[centres - truth.half_axes[rows], centres + truth.half_axes[rows]], within
        )


def untidy(examples: Iterator[gops.Example]) -> Iterator[gops.Example]:
    rng = np.random.default_rng(0)
    given = list(examples)
    counts = [len(example.boxes) for example in given]
    is_marked = rng.permutation(sum(counts)) >= round(UNMARKED * sum(counts))
    for example, own in zip(given, np.split(is_marked, np.cumsum(counts)[:-1]), strict=True):
        boxes = np.reshape(example.boxes, (-1, 4))[own]
        half_axes = (boxes[:, 2:] - boxes[:, :2]) / 2
        centres = boxes[:, :2] + half_axes * (1 + rng.uniform(-OFF, OFF, half_axes.shape))
        half_axes *= 1 + rng.uniform(-OFF, OFF, half_axes.shape)
        yield gops.Example(example.frame, np.c_[centres - half_axes, centres + half_axes], example.within)


def _taught(path: Path, examples: Iterator[gops.Example]) -> gops.MotionResult:
    return gops.segment_video(path, detector=gops.train_detector(path, list(examples)))


def _table(
    data: Path,
    titles: list[str],
    measure: Callable[[Path], list[float]],
    n_jobs: int = -1,
    suites: tuple[str, ...] = SUITES,
) -> None:
    header("Clip", *titles)
    paths = clips(data, suites)
    table = []
    for path, figures in zip(
        paths, Parallel(n_jobs, return_as="generator")(map(delayed(measure), paths)), strict=True
    ):
        row(path.stem, *figures)
        table.append(figures)
    for suite in suites:
        own = np.ma.masked_invalid(table)[[path.parent.name == suite for path in paths]]
        row(f"**{suite}**", *(f"{mean:.3f}" for mean in own.mean(0).filled(np.nan)))


def accuracy(data: Path) -> None:
    """IDF1, found and divisions from at most 40 boxes, and the time to train and to segment."""

    def measure(path: Path) -> list[float]:
        truth = read_truth(path)
        clock = [time.perf_counter()]
        detector = gops.train_detector(path, list(marked(truth)))
        clock.append(time.perf_counter())
        result = gops.segment_video(path, detector=detector)
        clock.append(time.perf_counter())
        plain = gops.segment_video(path)
        clock.append(time.perf_counter())
        return [
            truth.scores(Places.of(plain))[0],
            *truth.scores(Places.of(result)),
            division_f1(truth, read_parents(path), Tracked(Places.of(result), result.parents)),
            float(result.found_by == "background"),
            float(result.warning is not None),
            *np.diff(clock).tolist(),
        ]

    titles = ["The button's IDF1", "IDF1", "Found", "Divisions", "With subtraction", "Warned"]
    _table(data, [*titles, "Training, s", "Segmenting, s", "The button, s"], measure, n_jobs=1)


def untidiness(data: Path) -> None:
    """IDF1 from boxes that are up to a fifth off, with one object in ten unmarked."""

    def measure(path: Path) -> list[float]:
        truth = read_truth(path)
        return list(truth.scores(Places.of(_taught(path, untidy(marked(truth))))))

    _table(data, ["IDF1", "Found"], measure)


def curve(data: Path) -> None:
    """IDF1 against the number of boxes."""

    def measure(path: Path) -> list[float]:
        truth = read_truth(path)
        return [truth.scores(Places.of(_taught(path, marked(truth, *size))))[0] for size in CURVE]

    _table(
        data, [f"{n_frames} × {most} boxes" for n_frames, most in CURVE], measure, suites=("street", "cells")
    )


def other_clips(data: Path) -> None:
    """Taught on one clip, and run on another of its kind, and on those of the other kinds."""
    paths = {path.stem: path for path in clips(data)}
    names = [name for pair in OF_A_KIND for name in pair]

    def measure(name: str) -> list[tuple[str, str, float, float, bool]]:
        detector = gops.train_detector(paths[name], list(marked(read_truth(paths[name]))))
        rows = []
        for other in [each for each in names[names.index(name) % 2 == 0 :: 2] if each != name]:
            truth = read_truth(paths[other])
            last = None if _are_of_a_kind(name, other) else GLIMPSE - 1
            settings = gops.MotionSettings(tracker=gops.TrackerSettings(last_frame=last))
            result = gops.segment_video(paths[other], detector=detector, settings=settings)
            is_read = np.arange(len(truth.complete)) <= (last or np.inf)
            scores = truth._replace(complete=truth.complete & is_read).scores(Places.of(result))
            rows.append((name, other, *scores, result.warning is not None))
        return rows

    table = [one for rows in Parallel(-1)(map(delayed(measure), names)) for one in rows]
    header("Taught on", "Run on", "IDF1", "Found", "Warned")
    for one in table:
        if _are_of_a_kind(*one[:2]):
            row(*one)
    header("Found", "Runs", "Warned")
    for title, is_poor in (f"Under {POOR}", True), (f"{POOR} or more", False):
        warned = [one[4] for one in table if (one[3] < POOR) == is_poor]
        row(title, len(warned), sum(warned))


def _are_of_a_kind(one: str, other: str) -> bool:
    return (one, other) in OF_A_KIND or (other, one) in OF_A_KIND


PARTS = accuracy, untidiness, curve, other_clips
