"""The cell clips, against a script of scikit-image's spots and laptrack."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from identities import Places, Truth
from labels import Tracked, link_by_laptrack, search_range_of, timed
from scipy.ndimage import gaussian_laplace
from scoring import header, row
from skimage.feature import blob_log
from still import clips, read_truth
from subtraction import grey_frames

import napari_gops as gops

SIZES = 0.7, 1.4, 3  # the least and the most σ, over the usual cell's, and how many; the default is ten
THRESHOLD = 0.5  # of the usual cell's response


class Script(NamedTuple):
    """What its user would set by eye is taken from the truth, off the clock."""

    sigma: float
    sign: int
    threshold: float
    search_range: float

    @classmethod
    def tuned(cls, path: Path, truth: Truth) -> Self:
        sigma = float(np.median(truth.half_axes)) / np.sqrt(2)
        frame = truth.places.frame[len(truth.places.frame) // 2]
        response = -(sigma**2) * gaussian_laplace(grey_frames(path)[frame] / 255, sigma)
        x, y = truth.places.position[truth.places.frame == frame].astype(int).T
        usual = np.median(response[y.clip(0, len(response) - 1), x.clip(0, response.shape[1] - 1)])
        return cls(sigma, 1 if usual > 0 else -1, THRESHOLD * abs(usual), search_range_of(truth))

    def track(self, path: Path) -> Tracked:
        least, most, count = SIZES
        pictures = (frame * np.float32(self.sign / 255) for frame in grey_frames(path))
        spots = (
            blob_log(own, least * self.sigma, most * self.sigma, count, self.threshold) for own in pictures
        )
        tables = (pd.DataFrame(own[:, :2], columns=["centroid-0", "centroid-1"]) for own in spots)
        return link_by_laptrack(tables, self.search_range)


def _by_gops(path: Path) -> Places:
    result = gops.segment_video(path)
    result.measure()
    return Places.of(result)


def rival(data: Path) -> None:
    """IDF1 and time, from the file to a table of positions. The two take turns, clip by clip."""
    header("Clip", "IDF1", "The script's", "Seconds", "The script's", "Time ratio")
    table = []
    for path in (path for suite, path in clips(data) if suite == "cells"):
        truth = read_truth(path)
        theirs, their_time = timed(Script.tuned(path, truth).track, path)
        ours, our_time = timed(_by_gops, path)
        table.append([truth.scores(ours)[0], truth.scores(theirs.places)[0], our_time, their_time])
        row(path.stem, *table[-1], our_time / their_time)
    means = np.mean(table, 0)
    row("**Mean**", *means, means[2] / means[3])


PARTS = (rival,)
