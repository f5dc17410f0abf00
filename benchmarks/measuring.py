"""The numbers that users take away, against the truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scoring import header, row

import napari_gops as gops
from napari_gops.motion import synthetic

ZONE = np.array([(150, 100), (360, 100), (360, 280), (150, 280)])
DRIFTING = replace(synthetic.BACKLIGHT, drift=(9, -6), shake=0.5)
SCENES = {
    "One animal": lambda: synthetic.arena(1, 200),
    "Three, one of which rests for half": lambda: synthetic.arena(3, 200, resting=0.5, seed=1),
    "Three that are small and slow": lambda: synthetic.arena(3, 200, radii=(6, 3), speed=0.5, seed=2),
    "Three, with drift and shake": lambda: synthetic.arena(3, 200, DRIFTING, seed=3),
    "Eight that jostle": lambda: synthetic.arena(8, 200, seed=4),
    "Twelve cells": lambda: synthetic.cells(12, 80, n_divisions=0),
    "Twelve slower cells": lambda: synthetic.cells(12, 120, speed=0.5, n_divisions=0, seed=4),
}
# Across the whole picture, as shares of its width and height: five upright, three level and two slanted.
LINES = [
    *([(x / 6, 0), (x / 6, 1)] for x in range(1, 6)),
    *([(0, y), (1, y)] for y in (0.35, 0.45, 0.55)),
    [(0, 0), (1, 1)],
    [(0, 1), (1, 0)],
]
MATCH_SECONDS = 1
CELL_SPEEDS = 1.2, 0.5, 0.3  # pixels a frame
FOLLOWED = 6  # pixels; a cell that is never farther from its true place was followed rightly


def rendered(data: Path) -> None:
    """Distance, speed, zone times and drift in rendered scenes: the worst object of each."""
    header(
        "Scene", "Objects", "Distance, %", "Unsmoothed", "Speed, %", "Time in a zone, frames", "Drift, pixels"
    )
    for title, render in SCENES.items():
        clip = render()
        result = gops.segment_video(clip).with_analysis(
            zones={"zone": ZONE}, remove_drift=True, intensity="off"
        )
        truth = (clip.poses.centre - (clip.shift - clip.shift[0])[:, None]).swapaxes(0, 1)
        table, summary = result.to_dataframe(), result.summary()
        starts = table.groupby("motion")[["x", "y"]].first().to_numpy()
        found, true = linear_sum_assignment(np.linalg.norm(starts[:, None] - truth[:, 0], axis=2))
        summary, truth = summary.iloc[found], truth[true]
        distance = np.linalg.norm(np.diff(truth, axis=1), axis=2).sum(1)
        inside = np.all((truth > ZONE.min(0)) & (truth < ZONE.max(0)), axis=2).sum(1)
        centre = [*np.divide(result.frames.size, 2), 1]
        drift = (result.stabilised().transforms @ centre - centre)[:, :2]
        row(
            title,
            f"{len(starts)} of {clip.poses.centre.shape[1]}",
            100 * np.abs(summary["distance"] / distance - 1).max(),
            100 * np.abs(result.summary(smoothing=0)["distance"].iloc[found] / distance - 1).max(),
            100 * np.abs(summary["mean_speed"] * (len(clip) - 1) / distance - 1).max(),
            int(np.abs(summary["time_in_zone"] - inside).max()),
            np.linalg.norm(drift - (clip.shift - clip.shift[0]), axis=1).max(),
        )


def slow_cells(data: Path) -> None:
    """The distances of rendered cells that touch, on eight seeds for each speed."""
    header("Speed", "Cells followed", "Median error, %", "Within 10%", "Worst, %", "Unsmoothed, worst")
    for speed in CELL_SPEEDS:
        errors = []
        for seed in range(10, 18):
            clip = synthetic.cells(12, 120, speed=speed, n_divisions=0, seed=seed)
            result = gops.segment_video(clip).with_analysis(intensity="off")
            summary = result.summary().set_index("motion")
            for motion, rows in result.to_dataframe().groupby("motion"):
                paths = clip.poses.centre[rows["frame"]].swapaxes(0, 1)
                misses = np.linalg.norm(paths - rows[["x", "y"]].to_numpy(), axis=2).max(1)
                if len(rows) == len(clip) and misses.min() < FOLLOWED:
                    true = np.linalg.norm(np.diff(paths[misses.argmin()], axis=0), axis=1).sum()
                    errors.append(100 * (summary.loc[motion, ["distance", "raw_distance"]] / true - 1))
        own, raw = np.array(errors, float).T
        within = int((np.abs(own) <= 10).sum())
        row(speed, len(own), np.median(own), within, own[np.abs(own).argmax()], raw[np.abs(raw).argmax()])


def random_walks(data: Path) -> None:
    """How often a lone random walk loses distance, and how often jitter round one place gains any."""
    header("Frames", "Walks over 2% short, of 2,000", "Rests with a distance, of 2,000")
    rng = np.random.default_rng(0)
    for n_frames in (15, 30, 100):
        steps = rng.normal(size=(2000, n_frames, 2))
        walks, rests = (pd.concat(map(_summary_of, paths)) for paths in (steps.cumsum(1), steps))
        n_short = (walks["distance"] < 0.98 * walks["raw_distance"]).sum()
        row(n_frames, int(n_short), int((rests["distance"] > 0).sum()))


def _summary_of(path: np.ndarray) -> pd.DataFrame:
    """Of one object that has a track and no outline, which leaves only the path to judge by."""
    tracks = gops.Trajectories.from_array(path[None])
    return gops.segment_trajectories(tracks, 1).assign([0]).summary()


def street_count(data: Path) -> None:
    """Crossings of ten lines in PETS 2009 S2L1, against those of the true boxes' centres."""
    path = data / "street" / "pets09_s2l1.mp4"
    score_crossings(gops.segment_video(path), np.load(path.with_suffix(".npz"))["objects"])


def score_crossings(result: gops.MotionResult, truth: np.ndarray) -> None:
    header("Line", "True", "Found", "Matched", "F1")
    truth, totals = truth[np.lexsort((truth[:, 0], truth[:, 1]))], np.zeros(3, int)
    for start, end in np.multiply(LINES, result.frames.size):
        (dx, dy), (x, y) = end - start, (truth[:, 2:4] - start).T
        side = dx * y - dy * x > 0
        steps = 1 + np.flatnonzero((np.diff(truth[:, 1]) == 0) & (side[1:] != side[:-1]))
        found = result.crossings([start, end])
        is_near = (
            np.abs(result.times[truth[steps, 0].astype(int), None] - found["time"].to_numpy())
            <= MATCH_SECONDS
        )
        fits = is_near & (side[steps, None] == (found["direction"] == "forward").to_numpy())
        counts = len(steps), len(found), int(fits[linear_sum_assignment(fits, maximize=True)].sum())
        totals += counts
        row("({:.0f}, {:.0f}) to ({:.0f}, {:.0f})".format(*start, *end), *counts, _f1(*counts))
    row("All", *totals, _f1(*totals))


def _f1(true: int, found: int, matched: int) -> float:
    return 2 * matched / max(true + found, 1)


PARTS = [rendered, slow_cells, random_walks, street_count]
