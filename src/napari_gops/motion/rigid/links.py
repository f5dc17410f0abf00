"""Which tracks move alike: GOPS MS in spans of time, and links between the tracks that share its modes.

A small patch of a rigid body moves by an affine map, however strong the perspective. Its tracks then lie
on a plane, which is a linear subspace in homogeneous coordinates. Working in spans lets a track count for
as long as it is seen.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from napari_gops.motion.rigid.parameters import LinkParameters
from napari_gops.progress import Progress
from napari_gops.subspace import grouping
from napari_gops.subspace.clustering import evenly
from napari_gops.subspace.distance import residuals
from napari_gops.subspace.mean_shift import MeanShift
from napari_gops.subspace.points import ROUNDING

# Each span's length as a share of the window, and how many of that length. Long spans show motion best,
# so shorter ones are added only until nearly all tracks (COVERAGE) are seen throughout two spans.
SPANS = ((0.4, 3), (0.2, 6), (0.1, 10))
COVERAGE = 0.97
FRAMES_IN_SPAN = 4
HOMOGENEOUS = 3.0  # well above the spread of the other coordinates, so that angles measure distances
# Exact tracks fit all of their modes equally well, and a graph of equal links has no pieces to cut.
DITHER = 1e-5  # of the tracks' spread: below any tracker's noise, and above rounding

FEWEST_LINKS = 8
FAINT = 1e-6  # joins everything, so that no track is without neighbours


class Links(NamedTuple):
    tracks: np.ndarray
    """(M,) The tracks that were seen throughout some span."""
    affinity: np.ndarray
    """(M, M) The share of their modes that two tracks have in common."""
    graph: np.ndarray
    """(M, M) Each track's strongest links."""


def link_tracks(
    positions: np.ndarray, tuned: LinkParameters, rng: np.random.Generator, progress: Progress
) -> Links:
    dim = positions.shape[2] + 1
    kept, present = [np.zeros((len(positions), 0), np.float32)], [np.zeros(len(positions), np.float32)]
    for seen, span in _spans(positions):
        progress.report("Seeking modes")
        if len(span) <= 2 * dim:
            continue
        observations = _observations(span, tuned.motion_gain)
        fits = mode_residuals(observations, dim, tuned, rng)
        if fits.min() < DITHER**2:
            fits = mode_residuals(rng.normal(observations, DITHER), dim, tuned, rng)
        n_kept = max(round(tuned.kept_modes * fits.shape[1]), dim)
        kept.append(np.zeros((len(positions), fits.shape[1]), np.float32))
        kept[-1][seen] = grouping.smallest(fits, n_kept)
        present.append(seen * np.float32(n_kept**0.5))
    tracks = np.flatnonzero(np.any(present, 0))
    modes, spans = np.concatenate(kept, 1)[tracks], np.array(present)[:, tracks]
    affinity = modes @ modes.T.copy()
    if not len(tracks):
        return Links(tracks, affinity, affinity)
    possible = spans.T.copy() @ spans
    affinity /= possible + tuned.shrinkage * possible.max()
    graph = grouping.strongest_links(affinity**2, max(FEWEST_LINKS, round(tuned.link_share * len(tracks))))
    return Links(tracks, affinity, graph + FAINT)


def mode_residuals(
    observations: np.ndarray, dim: int, tuned: LinkParameters, rng: np.random.Generator
) -> np.ndarray:
    """(N, S) How well each observation fits each of the temporary modes."""
    anchors = rng.permutation(len(observations))[: tuned.n_points]
    mean_shift = MeanShift(dim, 2 * dim, tuned.bandwidth, tuned.n_shifts, fit_weight=tuned.fit_weight)
    modes = mean_shift.temporary_modes(observations, anchors=anchors).bases
    return np.maximum(residuals(observations, modes).T, ROUNDING, order="C")


def _spans(positions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Which tracks are seen at a span's few frames, and their positions there."""
    n_frames = positions.shape[1]
    visible = np.isfinite(positions[..., 0])
    covered = np.zeros(len(positions))
    for share, count in SPANS:
        length = max(round(share * n_frames), 2)
        starts = evenly(n_frames - length + 1, count)
        for frames in starts[:, None] + evenly(length, FRAMES_IN_SPAN):
            seen = visible[:, frames].all(1)
            covered += seen
            yield seen, positions[:, frames][seen]
        if length == 2 or (covered >= 2).mean() > COVERAGE:
            return


def _observations(span: np.ndarray, motion_gain: float) -> np.ndarray:
    # Steps, not positions: a tracker's error accumulates, so the steps' errors are the independent ones.
    movement = _standardised(np.diff(span, axis=1).reshape(len(span), -1))
    place = _standardised(span[:, 0] + span[:, -1])
    return np.column_stack([place, motion_gain * movement, np.full(len(span), HOMOGENEOUS)])


def _standardised(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(0)
    return rows / np.sqrt(np.vdot(rows, rows) / len(rows) + ROUNDING)
