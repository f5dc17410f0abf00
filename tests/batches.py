"""Recordings whose times in a zone are known, for batches of them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from arenas import render, walk
from clips import write_video

N_FRAMES = 41
START = 20  # a disc goes right from this x
STEP = 4  # pixels a frame


def film(path, *, rows=(80,)):
    """A dark disc on each row, on a pale floor."""
    paths = [walk((0, START, y), (N_FRAMES - 1, START + STEP * (N_FRAMES - 1), y)) for y in rows]
    cover = render(paths)
    grey = 190 * (1 - cover) + 40 * cover + np.random.default_rng(0).normal(0, 1, cover.shape)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, np.repeat(grey[..., None], 3, axis=-1).astype(np.uint8))


def strip(n_frames, first=10):
    """A zone that the discs are in for so many frames."""
    left = START + STEP * (first - 0.5)
    right = left + STEP * n_frames
    return [(left, 0), (right, 0), (right, 159), (left, 159)]


def write_set_up(path="s.json", **analysis):
    """With a clock of one frame a second, so that a time is a count of frames."""
    Path(path).write_text(json.dumps({"analysis": {"frame_interval": 1, **analysis}}))


def by_file(column, table="out/all-files.summary.csv"):
    """Each file's sum, to the nearest whole number. None where the file has no such value."""
    sums = pd.read_csv(table).groupby("file")[column].sum(min_count=1)
    return {file: None if np.isnan(total) else round(total) for file, total in sums.items()}
