"""Tracking label images: the true outlines of real cells, the same when damaged, and a crowded field."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
from identities import Places, Truth
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scoring import header, row
from skimage.measure import regionprops_table
from still import clips, read_truth

import napari_gops as gops
from napari_gops.lazy import LazyStack

FEWEST_DIVISIONS = 5  # in a clip, for their F1 to count
FAULT_RATES = 0.01, 0.05  # of the labels, for each kind of fault
FAULTS = "missed", "fused", "split"


class Tracked(NamedTuple):
    places: Places
    parents: dict[int, int]


class Case(NamedTuple):
    path: Path
    truth: Truth
    parents: dict[int, int]
    labels: np.ndarray

    def scores(self, found: Tracked) -> tuple[float, float]:
        """IDF1, and the F1 of the divisions."""
        return self.truth.scores(found.places)[0], division_f1(self.truth, self.parents, found)


def search_range_of(truth: Truth) -> float:
    """For laptrack: somewhat more than nearly every true step. Ours is told nothing."""
    frame, name, position = truth.places
    order = np.lexsort((frame, name))
    steps = np.linalg.norm(np.diff(position[order], axis=0), axis=1)[np.diff(name[order]) == 0]
    return 1.5 * float(np.quantile(steps, 0.99))


def division_f1(truth: Truth, parents: dict[int, int], found: Tracked) -> float:
    """A hit lies within two frames and two half-axes of the mother."""
    true = _last_rows_of_mothers(truth.places, parents)
    if len(true) < FEWEST_DIVISIONS:
        return np.nan
    given = _last_rows_of_mothers(*found)
    offsets = truth.places.position[true, None] - found.places.position[given]
    is_near = np.linalg.norm(offsets / truth.half_axes[true, None], axis=2) <= 2
    is_near &= np.abs(truth.places.frame[true, None] - found.places.frame[given]) <= 2
    return 2 * is_near[linear_sum_assignment(is_near, maximize=True)].sum() / (len(true) + len(given))


def read_parents(path: Path) -> dict[int, int]:
    pairs = np.load(path.with_suffix(".npz")).get("parents", np.empty(0)).reshape(-1, 2)
    return dict(pairs.astype(int).tolist())


def _last_rows_of_mothers(places: Places, parents: dict[int, int]) -> np.ndarray:
    mothers, n_children = np.unique(list(parents.values()), return_counts=True)
    lives = (np.flatnonzero(places.name == mother) for mother in mothers[n_children > 1])
    return np.array([rows[places.frame[rows].argmax()] for rows in lives if len(rows)], int)


def cases(data: Path) -> Iterator[Case]:
    """Each true ellipse gets a number of its own in each frame. Where two overlap, the nearer one wins."""
    for path in (path for suite, path in clips(data) if suite == "cells"):
        truth = read_truth(path)
        labels = np.zeros(gops.open_video(path).shape[:3], np.uint16)
        nearest = np.ones(labels.shape, np.float32)
        rows = np.random.default_rng(0).permutation(len(truth.half_axes))
        for number, each in enumerate(rows, 1):
            centre = truth.places.position[each]
            low = np.maximum(centre - truth.half_axes[each], 0).astype(int)
            high = np.minimum(centre + truth.half_axes[each] + 2, labels.shape[:0:-1]).astype(int)
            box = np.s_[
                truth.places.frame[each], low[1] : max(high[1], low[1]), low[0] : max(high[0], low[0])
            ]
            y, x = np.indices(labels[box].shape)
            distance = np.linalg.norm((np.dstack([x, y]) + low - centre) / truth.half_axes[each], axis=2)
            labels[box][distance < nearest[box]] = number
            nearest[box] = np.minimum(nearest[box], distance)
        yield Case(path, truth, read_parents(path), labels)


def by_gops(labels: object, video: Path | None = None) -> Tracked:
    result = gops.track_labels(labels, video)
    objects = result.objects.select(result.objects.motion > 1)
    return Tracked(Places(objects.frame, objects.motion, objects.position), result.parents)


def by_laptrack(labels: np.ndarray | LazyStack, search_range: float) -> Tracked:
    tables = (pd.DataFrame(regionprops_table(image, properties=["centroid"])) for image in labels)
    return link_by_laptrack(tables, search_range)


def link_by_laptrack(tables: Iterable[pd.DataFrame], search_range: float) -> Tracked:
    """From each frame's centroids, in the columns that `regionprops_table` gives."""
    from laptrack import LapTrack  # pip install laptrack

    table = pd.concat([part.assign(frame=frame) for frame, part in enumerate(tables)], ignore_index=True)
    cutoff = search_range**2
    tracker = LapTrack(cutoff=cutoff, gap_closing_cutoff=cutoff, splitting_cutoff=cutoff)
    tracks, splits, _ = tracker.predict_dataframe(
        table, ["centroid-1", "centroid-0"], only_coordinate_cols=False
    )
    position = tracks[["centroid-1", "centroid-0"]].to_numpy()
    parents = dict(zip(splits.get("child_track_id", ()), splits.get("parent_track_id", ()), strict=True))
    return Tracked(Places(tracks["frame"].to_numpy(), tracks["track_id"].to_numpy(), position), parents)


def timed(work: Callable, *arguments: object) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def accuracy(data: Path) -> None:
    """IDF1 and divisions from true outlines, with and without the video, beside laptrack and its time."""
    header(
        "Clip", "IDF1", "Divisions", "Without video", "Divisions", "laptrack", "Divisions", "Time over its"
    )
    table = []
    for case in cases(data):
        with_video = by_gops(case.labels, case.path)
        by_laptrack(case.labels[:3], search_range_of(case.truth))  # so that neither is timed while it loads
        ours, our_time = timed(by_gops, case.labels)
        theirs, their_time = timed(by_laptrack, case.labels, search_range_of(case.truth))
        table.append(
            [*case.scores(with_video), *case.scores(ours), *case.scores(theirs), our_time, their_time]
        )
        row(case.path.stem, *table[-1][:-2], our_time / their_time)
    *means, our_time, their_time = np.nanmean(table, 0)
    row("**Mean**", *(f"{mean:.3f}" for mean in means), our_time / their_time)


def damaged(labels: np.ndarray, rate: float) -> tuple[np.ndarray, list[tuple[str, int, np.ndarray]]]:
    """With labels dropped, given to a neighbour that they touch, and cut in two. Also each fault's place."""
    labels = labels.astype(np.int32)
    rng = np.random.default_rng(0)
    faults = []
    for frame, image in enumerate(labels[1:-1], 1):
        numbers = np.unique(image)[1:]
        for number, draw in zip(numbers, rng.random(len(numbers)) / rate, strict=True):
            if draw >= len(FAULTS) or not (own := image == number).any():
                continue
            kind = FAULTS[int(draw)]
            pixels = np.argwhere(own)
            touched = image[(cv2.dilate(own.view(np.uint8), None) > own) & (image > 0)]
            if kind == "split":
                side = (pixels - pixels.mean(0)) @ rng.normal(size=2) > 0
                image[tuple(pixels[side].T)] = image.max() + 1
            elif kind == "missed" or len(touched):
                image[own] = 0 if kind == "missed" else touched[0]
            else:
                continue
            faults.append((kind, frame, pixels.mean(0)[::-1]))
    return labels, faults


def damage(data: Path) -> None:
    """The same with faults in the labels, and the share of the faults that a doubt points to."""
    header(
        "Each fault", "IDF1", "Divisions", "laptrack", "Divisions", *(f"{kind}, listed" for kind in FAULTS)
    )
    for rate in FAULT_RATES:
        table = []
        listed: dict[str, list[bool]] = {kind: [] for kind in FAULTS}
        for case in cases(data):
            labels, faults = damaged(case.labels, rate)
            result = gops.track_labels(labels, case.path)
            objects = result.objects
            ours = Tracked(Places.of(result), result.parents)
            table.append([*case.scores(ours), *case.scores(by_laptrack(labels, search_range_of(case.truth)))])
            doubts = [(doubt.frame, motion) for doubt in result.doubts() for motion in doubt.motions]
            doubted = np.isin(objects.keys(), [motion << 32 | frame for frame, motion in doubts])
            # One frame counts for as much as an object's width.
            width = 2 * np.median(case.truth.half_axes)
            tree = KDTree(np.c_[objects.position, objects.frame * width][doubted])
            for kind, frame, place in faults:
                listed[kind].append(tree.query([*place, frame * width], p=np.inf)[0] <= width)
        row(f"{rate:.0%}", *np.nanmean(table, 0), *(f"{np.mean(own):.0%}" for own in listed.values()))


class Field(LazyStack):
    """Discs that wander round the points of a grid, numbered afresh in each frame."""

    def __init__(self, n_frames: int, shape: tuple[int, int] = (40, 50), cell: int = 20) -> None:
        super().__init__((n_frames, shape[0] * cell, shape[1] * cell), np.uint16)
        self._homes = (np.indices(shape).reshape(2, -1).T[:, ::-1] + 0.5) * cell
        self._rates, self._phases = np.random.default_rng(0).uniform(0.1, 1, (2, *self._homes.shape))
        self._reach = cell / 4

    def _frame(self, index: int) -> np.ndarray:
        places = self._homes + self._reach * np.sin(self._rates * index / 2 + 2 * np.pi * self._phases)
        image = np.zeros(self.shape[1:], self.dtype)
        for number, place in enumerate(
            np.random.default_rng(index).permutation(places).astype(int).tolist(), 1
        ):
            cv2.circle(image, place, 4, number, cv2.FILLED)
        return image


def _on_field(name: str, n_frames: int) -> tuple[float, float, int]:
    """Seconds, peak gigabytes and tracks."""
    work = by_gops if name == "ours" else lambda labels: by_laptrack(labels, 10)
    work(Field(3))
    found, seconds = timed(work, Field(n_frames))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return seconds, peak, len(np.unique(found.places.name))


def growth(_: Path) -> None:
    """2,000 objects in lazy labels, each run in its own process. Drawing them is part of the time."""
    header("Tracker", "Frames", "Time over laptrack's on 100", "Peak memory, GB", "Tracks")
    unit = None
    for name, n_frames in ("laptrack", 100), ("ours", 100), ("ours", 1000):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, peak, n_tracks = pool.apply(_on_field, (name, n_frames))
        unit = unit or seconds
        row(name, n_frames, seconds / unit, peak, n_tracks)


PARTS = accuracy, damage, growth
