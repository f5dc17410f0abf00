"""What re-identification learns from the stretches in which objects are alone: their looks and courses."""

from typing import NamedTuple

import numpy as np

from napari_gops.linking.paths import Paths
from napari_gops.linking.scales import Scales
from napari_gops.linking.tracklets import RECENT
from napari_gops.objects.detections import Detections

N_COURSES = 5000  # stretches of track from which the errors of a steady course are learned
N_EXAMPLES = 500  # of the longest pieces of track, from which appearance is learned
MOST_STRETCHES = 8  # of each such piece
LEAST_ERRORS = 0.05, 0.01  # squared body widths, and those for each crossing time, however steady the courses
TRUSTED = 0.7  # the confidence in a contact from which a piece of track goes on through it


class CourseErrors(NamedTuple):
    """Some lags, and for each the typical squared error of a steady course, in place and in velocity."""

    lags: np.ndarray
    variances: np.ndarray


def descriptors_of(detections: Detections, scales: Scales) -> np.ndarray:
    """For each detection its length and size, as logarithms of the usual width there, and its colours."""
    length = np.sqrt(np.linalg.eigvalsh(detections.covariance)[:, -1])
    width = scales.widths_at(detections.position)
    sizes = np.c_[length, detections.area ** (1 / detections.n_axes)] / width[:, None]
    return np.c_[np.log(sizes), detections.appearance].astype(np.float32)


def stretches_of(tracks: Paths, piece: np.ndarray) -> list[list[np.ndarray]]:
    """Runs of detections of one object alone, for the longest pieces of track. Each row has its `piece`."""
    rows = np.concatenate(list(tracks.rows.values()))
    rows = rows[tracks.is_alone[rows]]
    starts = np.flatnonzero(np.diff(piece[rows], prepend=-1, append=-1))
    n_stretches = (np.diff(starts) / (2 * tracks.scales.crossing_time)).astype(int)
    longest = np.argsort(-np.diff(starts), kind="stable")[: min(N_EXAMPLES, np.count_nonzero(n_stretches))]
    n_stretches = n_stretches.clip(2, MOST_STRETCHES)
    return [
        np.array_split(tracks.detection[rows[starts[i] : starts[i + 1]]], n_stretches[i]) for i in longest
    ]


def sure_pieces(tracks: Paths) -> np.ndarray:
    """Each row's piece. These run through the sure contacts, and so show well how one individual varies."""
    piece = np.zeros(len(tracks.frame), int)
    for rows in tracks.rows.values():
        piece[rows] = np.maximum.accumulate(np.where(tracks.confidence[rows] < TRUSTED, rows, rows[0]))
    return piece


def course_errors(tracks: Paths) -> CourseErrors:
    order = np.argsort(tracks.identity, kind="stable")
    place = tracks.position[order] / tracks.scales.sizes.width
    run = np.cumsum(np.r_[0, (np.diff(tracks.frame[order]) != 1) | (np.diff(tracks.identity[order]) != 0)])
    lags = []
    variances = []
    for lag in 2 ** np.arange(9):
        first = np.arange(0, len(order) - lag - 2 * RECENT, 1 + len(order) // N_COURSES)
        first = first[run[first] == run[first + lag + 2 * RECENT]]
        if len(first) < 10:
            break
        a, b, c, d = (place[first + step] for step in (0, RECENT, RECENT + lag, lag + 2 * RECENT))
        before = (b - a) / RECENT
        after = (d - c) / RECENT
        errors = c - b - (before + after) / 2 * lag, after - before
        lags.append(int(lag))
        variances.append([np.quantile(np.square(error).sum(1), 0.75) for error in errors])
    least = np.divide(LEAST_ERRORS, (1, tracks.scales.crossing_time**2))
    return CourseErrors(np.array(lags or [1]), np.add(variances or [[1, 1]], least))
