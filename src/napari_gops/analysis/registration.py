"""How one motion lies in each frame, against how it first lay: the drift, if it is the background.

Each frame is fitted to the tracks' homes, their mean places in the first frame's coordinates, and not to the
frame before. So errors add up only as tracks are replaced.
"""

from typing import NamedTuple

import numpy as np

from napari_gops.motion.analysis_settings import Model
from napari_gops.objects.trajectories import Trajectories
from napari_gops.objects.transforms import BLOCK, robust_fit
from napari_gops.progress import Progress

SAMPLE = 256  # tracks that fit each frame; more change little
FEWEST = {"translation": 1, "rigid": 2, "similarity": 2, "affine": 3}  # tracks that fix each model
# Auto takes the simplest model whose miss is within this many times the richest's, or this many pixels.
AS_GOOD, CLOSE_ENOUGH = 1.5, 0.1
TRIALS = 12  # pairs of frames on which it judges
TRIAL_TRACKS = 6  # with fewer, a richer model would fit the noise


class Drift(NamedTuple):
    transforms: np.ndarray
    """As `register` gives them."""
    basis: str
    """What it was judged by: "background", or "objects" if that is blank. "knocks" holds only those."""


def register(tracks: Trajectories, model: Model, aspect: float, progress: Progress) -> np.ndarray:
    """(F, d + 1, d + 1): for each frame, the transform to it from the first frame of its scene, in pixels.

    Where the tracks are not seen it holds still. `aspect` is a pixel's width over its height.
    """
    n_axes = tracks.points.shape[1]
    stretch = np.array([aspect, *[1.0] * (n_axes - 1)])
    model = _simplest_model(tracks, stretch) if model == "auto" else model
    poses = np.empty((tracks.n_frames, n_axes + 1, n_axes + 1))
    homes, pose = np.zeros((len(tracks), n_axes)), np.eye(n_axes + 1)
    counts = np.zeros(len(tracks), int)
    for start in range(0, tracks.n_frames, BLOCK):
        progress.report("Measuring the drift", start, tracks.n_frames)
        members, block = tracks.between(start, min(start + BLOCK, tracks.n_frames))
        for frame, points in enumerate(block.swapaxes(0, 1) * stretch, start):
            if frame in tracks.cuts:
                counts[:], pose = 0, np.eye(n_axes + 1)
            is_seen = ~np.isnan(points[:, 0])
            seen, here = members[is_seen], points[is_seen]
            if len(known := np.flatnonzero(counts[seen])):
                known = known[:: 1 + len(known) // SAMPLE]
                pose = _follow(pose, homes[seen[known]], here[known], model)
            counts[seen] += 1
            homes[seen] += (_apply(np.linalg.inv(pose), here) - homes[seen]) / counts[seen, None]
            poses[frame] = pose
    return np.diag([*1 / stretch, 1]) @ poses @ np.diag([*stretch, 1])


def _follow(pose: np.ndarray, homes: np.ndarray, points: np.ndarray, model: str) -> np.ndarray:
    """Too few tracks for the model can still show a shift."""
    model = model if len(homes) >= FEWEST[model] else "translation"
    return robust_fit(_apply(pose, homes)[None], points[None], model)[0] @ pose


def _simplest_model(tracks: Trajectories, stretch: np.ndarray) -> Model:
    """Judged on frames that lie half a track's life apart, over which a slow turn shows."""
    candidates: tuple[Model, ...] = ("translation", "rigid", "similarity")
    first, last = tracks.spans[tracks.lengths > 1].T
    lag = int(np.median(last - first) + 1) // 2 if len(first) else 0
    misses = []
    for frame in np.unique(
        np.linspace(first.min(initial=0), last.max(initial=0), TRIALS).astype(int)
    ).tolist():
        later = frame + lag if frame + lag < tracks.n_frames else max(frame - lag, 0)
        (these, before), (those, after) = tracks.at(frame), tracks.at(later)
        _, here, there = np.intersect1d(these, those, assume_unique=True, return_indices=True)
        if len(here) >= TRIAL_TRACKS:
            pair = before[here] * stretch, after[there] * stretch
            misses.append([_median_miss(*pair, model) for model in candidates])
    if not misses:
        return "translation"
    typical = np.mean(misses, axis=0)
    return candidates[int(np.argmax(typical <= max(AS_GOOD * typical[-1], CLOSE_ENOUGH)))]


def _median_miss(before: np.ndarray, after: np.ndarray, model: str) -> float:
    (transform,) = robust_fit(before[None], after[None], model)
    return float(np.median(np.linalg.norm(_apply(transform, before) - after, axis=1)))


def _apply(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ transform[:-1, :-1].T + transform[:-1, -1]
