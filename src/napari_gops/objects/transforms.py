"""How each motion shifts, turns and grows from one frame to the next."""

from typing import NamedTuple

import numpy as np

from napari_gops.arrays import N_FITS
from napari_gops.objects.labelling import UNASSIGNED
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress

BLOCK = 64  # frames that are held at once
SAMPLE = 128  # tracks that fit each step; more change little
TOLERANCE = 2  # median misses, at which a track counts half; in 2D that is the usual 2.4 σ of Cauchy weights


class Transforms(NamedTuple):
    """A row for each motion and frame in which it is seen, sorted by motion and then by frame."""

    motion: np.ndarray
    frame: np.ndarray
    n_tracks: np.ndarray
    mean: np.ndarray
    """(rows, d) the mean position of the motion's tracks."""
    low: np.ndarray
    high: np.ndarray
    """(rows, d) the corners of the box round them."""
    linked: np.ndarray
    """Whether any of them goes on to the next frame."""
    transform: np.ndarray
    """(rows, d + 1, d + 1) the similarity that takes them there, or else the identity."""

    def rows_of(self, motion: int) -> slice:
        return slice(*np.searchsorted(self.motion, [motion, motion + 1]))


def fit_transforms(
    tracks: Trajectories, labels: np.ndarray, spacing: np.ndarray, progress: Progress
) -> Transforms:
    """`spacing` is a pixel's size along each axis: a turn is a similarity only in true proportions."""
    blocks = []
    first, last = tracks.spans.T // BLOCK
    n_blocks = tracks.n_frames // BLOCK + 2
    n_alive = np.cumsum(np.bincount(first, minlength=n_blocks) - np.bincount(last + 1, minlength=n_blocks))
    for start in (BLOCK * np.flatnonzero(n_alive)).tolist() or [0]:
        progress.report("Measuring", start, tracks.n_frames)
        members, positions = tracks.between(start, start + BLOCK + 1)
        order = np.argsort(labels[members], kind="stable")
        order = order[labels[members[order]] != UNASSIGNED]
        blocks.append(_fit_block(positions[order], labels[members[order]], start, spacing))
    steps = Transforms(*map(np.concatenate, zip(*blocks, strict=True)))
    order = np.lexsort((steps.frame, steps.motion))
    return Transforms(*(column[order] for column in steps))


def chained(transforms: np.ndarray) -> np.ndarray:
    """For each row, the transform that leads to it from the first."""
    chain = np.empty_like(transforms)
    so_far = np.eye(transforms.shape[-1])
    for row, transform in enumerate(transforms):
        chain[row] = so_far
        so_far = transform @ so_far
    return chain


def moved(transforms: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each point under its own transform."""
    return np.einsum("nij,nj->ni", transforms[:, :-1, :-1], points) + transforms[:, :-1, -1]


def _fit_block(positions: np.ndarray, labels: np.ndarray, start: int, spacing: np.ndarray) -> Transforms:
    """From the (n, BLOCK + 1, d) positions of tracks that are sorted by label."""
    n_axes = positions.shape[2]
    motions, firsts = np.unique(labels, return_index=True)
    seen = ~np.isnan(positions[..., 0].T)
    going_on = seen[:-1] & seen[1:]
    counts = np.add.reduceat(seen[:-1], firsts, axis=1, dtype=np.int64)
    links = np.add.reduceat(going_on, firsts, axis=1, dtype=np.int64)
    sums = np.add.reduceat(np.where(np.isnan(positions), 0, positions), firsts, axis=0, dtype=float)
    frame, group = np.nonzero(counts)
    counts, links = counts[frame, group], links[frame, group]
    linked = links > 0

    # The tracks that go on, listed frame by frame, fall into one run for each row. Sample each run evenly.
    run_starts, listed = np.cumsum(links) - links, np.flatnonzero(going_on) % max(len(labels), 1)
    transform = np.tile(np.eye(n_axes + 1), (len(frame), 1, 1))
    # Runs are padded to the longest that is fitted with them, so those of like length go together.
    size_class = np.frexp(np.minimum(links, SAMPLE))[1]
    for size in np.unique(size_class[linked]):
        (rows,) = (size_class == size).nonzero()
        taken = np.minimum(links[rows, None], SAMPLE)
        places = np.arange(taken.max())
        chosen = listed[run_starts[rows, None] + places % taken * links[rows, None] // taken]
        before, after = (positions[chosen, frame[rows, None] + step] * spacing for step in (0, 1))
        moves = (before != after).any((1, 2))  # a still camera's background needs no fit
        transform[rows[moves]] = robust_fit(
            before[moves], after[moves], "similarity", (places < taken)[moves]
        )
    mean = sums[group, frame] / counts[:, None] * spacing
    low, high = (
        end.reduceat(positions, firsts, axis=0)[group, frame] * spacing for end in (np.fmin, np.fmax)
    )
    return Transforms(motions[group], start + frame, counts, mean, low, high, linked, transform)


def robust_fit(
    before: np.ndarray, after: np.ndarray, model: str, used: np.ndarray | bool = True
) -> np.ndarray:
    """A translation, rigid, similarity or affine transform for each group of (groups, n, d) points.

    Cauchy weights keep a mislabelled or drifting track from moving the whole. They start from the median
    shift, since least squares would turn the body to suit a far-off stray.
    """
    shift = np.median(after - before, axis=1, keepdims=True)
    after = after - shift
    misses = after - before
    for _ in range(N_FITS):
        squares = np.einsum("gnd,gnd->gn", misses, misses)
        limit = TOLERANCE**2 * np.median(squares, axis=1) + 1e-12 * squares.max(1) + np.finfo(float).tiny
        transform = _fit(before, after, used / (1 + squares / limit[:, None]), model)
        misses = before @ transform[:, :-1, :-1].mT + transform[:, None, :-1, -1] - after
    transform[:, :-1, -1] += shift[:, 0]
    return transform


def _fit(before: np.ndarray, after: np.ndarray, weights: np.ndarray, model: str) -> np.ndarray:
    """By weighted least squares; for a turn, after Umeyama (1991)."""
    weights = (weights / weights.sum(1, keepdims=True))[:, None]
    origin = weights @ before
    weighted = (before - origin) * weights.mT
    cross = (after - weights @ after).mT @ weighted
    transform = np.tile(np.eye(before.shape[2] + 1), (len(before), 1, 1))
    if model == "affine":  # what the points do not span is left as it is
        scatter = (before - origin).mT @ weighted
        transform[:, :-1, :-1] += (cross - scatter) @ np.linalg.pinv(scatter, rcond=1e-6)
    elif model != "translation":
        u, singular, vt = np.linalg.svd(cross)
        handedness = np.sign(np.linalg.det(u @ vt))
        u[:, :, -1] *= handedness[:, None]
        singular[:, -1] *= handedness
        spread = np.einsum("gnd,gnd->g", weighted, before - origin)
        # Points that coincide, before or after, show a shift and nothing more.
        shaped = np.minimum(spread, singular.sum(1)) > 1e-14 * np.square(origin).sum((1, 2))
        transform[shaped, :-1, :-1] = (u @ vt)[shaped]
        if model == "similarity":
            transform[shaped, :-1, :-1] *= (singular[shaped].sum(1) / spread[shaped])[:, None, None]
    transform[:, :-1, -1] = (weights @ (after - before @ transform[:, :-1, :-1].mT))[:, 0]
    return transform
