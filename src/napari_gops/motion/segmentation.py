"""Trajectories to labels, by whichever analysis the tracks can bear.

`rigid` fits exact geometry to vetted tracks that share one window of time. `footage` is for a tracker's raw
output on real footage, where things bend, tracks are short and many, and the background holds most of them.
"""

from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from napari_gops.motion.footage.corrections import refine_footage
from napari_gops.motion.footage.segmentation import segment_footage
from napari_gops.motion.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.motion.rigid import refine_rigid, segment_rigid
from napari_gops.motion.settings import MotionSettings
from napari_gops.motion.spreading import spread
from napari_gops.motion.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.subspace.clustering import evenly

SHARED_WINDOW = 0.3  # tracks share a window if the average one is seen in this share of its frames
DENSE = 1500  # tracks in a frame; with so many coming and going, nobody has vetted them
LASTING = 0.9  # the share of frames in which the average track is seen if they do not come and go
BUSIEST_WINDOW = 16  # frames
SENSITIVITY_STEP = 0.25
MAX_COMPARED = 400  # tracks; the paper's methods start from every one, so their time grows with the square

# The matrices are small, so BLAS's threads would only spin, and take the cores from OpenCV and the viewer.
_on_one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


@_on_one_blas_thread
def segment(tracks: Trajectories, settings: MotionSettings, progress: Progress) -> Labelling:
    usable = np.count_nonzero(tracks.lengths >= 2)
    if usable < (settings.n_motions or 1):
        wanted = f"{settings.n_motions} motions need as many tracks" if usable else "Motion needs tracks"
        raise ValueError(f"{wanted} that are seen in two frames or more, and there are {usable}.")
    if settings.n_motions == 1:
        stepping = tracks.lengths >= 2
        return Labelling(stepping.astype(np.int32), stepping.astype(np.float32))
    if settings.method != "default" or not _is_raw(tracks):
        return _rigid(tracks, settings, progress)
    if settings.n_motions is None:
        return segment_footage(tracks, settings.sensitivity, progress)
    return _so_many_bodies(tracks, settings.n_motions, settings.sensitivity, progress)


@_on_one_blas_thread
def refine(
    tracks: Trajectories, labelling: Labelling, corrected: np.ndarray, progress: Progress
) -> Labelling:
    """Hold the corrected tracks fixed, and let the rest follow."""
    if _is_raw(tracks):
        return refine_footage(tracks, labelling, corrected, progress)
    return refine_rigid(_shared_window(tracks)[1], labelling.labels, corrected, progress)


def split(tracks: Trajectories, progress: Progress) -> np.ndarray:
    """Which of one motion's tracks form its smaller half, in time if it has a gap and otherwise by motion."""
    first, last = tracks.spans[tracks.lengths > 0].T
    order = np.argsort(first)
    gaps = first[order][1:] - np.maximum.accumulate(last[order])[:-1]
    if gaps.max(initial=0) > 0:
        second = tracks.spans[:, 0] >= first[order][1 + gaps.argmax()]
    elif np.count_nonzero(tracks.lengths >= 2) >= 2:
        second = _rigid(tracks, MotionSettings(n_motions=2), progress).labels > BACKGROUND
    else:
        second = np.zeros(len(tracks), bool)
    return ~second if second.mean() > 0.5 else second


def _is_raw(tracks: Trajectories) -> bool:
    if tracks.colours is not None:
        return True
    coverage = _coverage(tracks)
    return coverage < SHARED_WINDOW or (coverage < LASTING and np.bincount(tracks.frames).max() > DENSE)


def _coverage(tracks: Trajectories) -> float:
    """The share of the frames in use in which the average track is seen."""
    return tracks.lengths[tracks.lengths >= 2].mean() / np.count_nonzero(np.bincount(tracks.frames))


def _so_many_bodies(tracks: Trajectories, count: int, sensitivity: float, progress: Progress) -> Labelling:
    """Look harder until there are enough bodies, then split the largest; surplus ones are left unassigned."""
    labels, confidence = segment_footage(tracks, sensitivity, progress)
    while labels.max() < count and sensitivity < 1:
        sensitivity = min(1, sensitivity + SENSITIVITY_STEP)
        keener = segment_footage(tracks, sensitivity, progress)
        if keener.labels.max() > labels.max():
            labels, confidence = keener
    for new in range(max(labels.max(), BACKGROUND) + 1, count + 1):
        bodies = np.bincount(labels)[BACKGROUND + 1 :]
        members = np.flatnonzero(labels == (BACKGROUND + 1 + bodies.argmax() if bodies.any() else BACKGROUND))
        labels[members[split(tracks.select(members), progress)]] = new
    kept = labels <= count
    return Labelling(labels * kept, confidence * kept)


def _rigid(tracks: Trajectories, settings: MotionSettings, progress: Progress) -> Labelling:
    chosen, positions = _shared_window(tracks)
    if settings.method != "default":
        sample = evenly(len(chosen), MAX_COMPARED)
        chosen, positions = chosen[sample], positions[sample]
    labelling = segment_rigid(
        positions,
        settings.n_motions,
        sensitivity=settings.sensitivity,
        method=settings.method,
        progress=progress,
    )
    return _for_all(tracks, chosen, labelling, progress)


def _shared_window(tracks: Trajectories) -> tuple[np.ndarray, np.ndarray]:
    """Tracks that share a window, and their positions in it: the whole clip, or else its busiest part."""
    ids, counts = np.arange(len(tracks)), np.bincount(tracks.frames)
    if _coverage(tracks) < SHARED_WINDOW:
        start = max(0, int(np.convolve(counts, np.ones(BUSIEST_WINDOW)).argmax()) + 1 - BUSIEST_WINDOW)
        ids, tracks = tracks.during(start, start + BUSIEST_WINDOW)
        lasting = tracks.lengths >= np.median(tracks.lengths)
        return ids[lasting], tracks.select(lasting).to_array()
    # Frames in which nothing is seen are left out, such as those before the chosen range.
    rank = np.cumsum(counts > 0, dtype=np.int32) - 1
    return ids, replace(tracks, frames=rank[tracks.frames], n_frames=int(rank[-1]) + 1).to_array()


def _for_all(tracks: Trajectories, chosen: np.ndarray, labelling: Labelling, progress: Progress) -> Labelling:
    """Extend a labelling of the chosen tracks to the rest."""
    known = Labelling(np.full(len(tracks), UNASSIGNED, np.int32), np.zeros(len(tracks), np.float32))
    known.labels[chosen], known.confidence[chosen] = labelling
    waiting = tracks.lengths >= 2
    waiting[chosen] = False
    return spread(tracks, known, waiting, progress) if waiting.any() else known
