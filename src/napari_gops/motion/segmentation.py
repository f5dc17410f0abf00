"""Trajectories to labels, by the route that the scene calls for.

A rigid scene gets exact geometry. The others get the analysis for a tracker's raw output, where things bend,
tracks are short and many, and the background holds most of them. With its pictures, a still scene goes to
`detection/` instead. `moving/` is imported where it is used, since it loads OpenCV.
"""

from dataclasses import replace

import numpy as np

from napari_gops.motion.rigid import refine_rigid, segment_rigid
from napari_gops.motion.rigid.propagation import spread
from napari_gops.motion.scene import RULES, choose_scene, coverage
from napari_gops.motion.settings import MotionSettings, Scene
from napari_gops.objects.labelling import BACKGROUND, UNASSIGNED, Labelling
from napari_gops.objects.trajectories import Trajectories
from napari_gops.progress import Progress
from napari_gops.subspace.clustering import evenly
from napari_gops.threads import on_one_blas_thread

BUSIEST_WINDOW = 16  # frames
SENSITIVITY_STEP = 0.25
MAX_COMPARED = 400  # tracks; the paper's methods start from every one, so their time grows with the square
COMPARISON_NOTE = (
    'The method "{}" is for comparison, on clean tracks of rigid bodies. On raw tracks such as these, '
    'expect it to cut up the background and to miss bodies. Use "default".'
)


@on_one_blas_thread
def segment(
    tracks: Trajectories, settings: MotionSettings, progress: Progress, *, sampled: bool = False
) -> tuple[Labelling, Scene, list[str]]:
    """The labels, the scene that they were found in, and notes. `sampled` is as in `choose_scene`."""
    usable = np.count_nonzero(tracks.lengths >= 2)
    if usable < (settings.n_motions or 1):
        wanted = f"{settings.n_motions} motions need as many tracks" if usable else "Motion needs tracks"
        raise ValueError(f"{wanted} that are seen in two frames or more, and there are {usable}.")
    scene = choose_scene(tracks, sampled) if settings.scene == "auto" else settings.scene
    if settings.n_motions == 1:
        stepping = tracks.lengths >= 2
        return Labelling(stepping.astype(np.int32), stepping.astype(np.float32)), scene, []
    if settings.method != "default":
        notes = [] if scene == "rigid" else [COMPARISON_NOTE.format(settings.method)]
        return _rigid(tracks, settings, progress), "rigid", notes
    if scene == "rigid":
        return _rigid(tracks, settings, progress), scene, []
    labelling, notes = _moving(tracks, settings.n_motions, settings.sensitivity, progress)
    return labelling, scene, notes


@on_one_blas_thread
def refine(
    tracks: Trajectories, labelling: Labelling, corrected: np.ndarray, scene: Scene, progress: Progress
) -> Labelling:
    """Hold the corrected tracks fixed, and let the rest follow."""
    from napari_gops.motion.moving.corrections import refine_footage

    if scene == "rigid" and coverage(tracks) >= RULES.shared_window:
        return refine_rigid(_all_frames_in_use(tracks), labelling.labels, corrected, progress)
    return refine_footage(tracks, labelling, corrected, progress)


def split(tracks: Trajectories, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Which of one motion's tracks form its smaller half, and how sure that is of each.

    It parts in time if it has a gap, and otherwise by motion.
    """
    first, last = tracks.spans[tracks.lengths > 0].T
    order = np.argsort(first)
    gaps = first[order][1:] - np.maximum.accumulate(last[order])[:-1]
    second, confidence = np.zeros(len(tracks), bool), np.ones(len(tracks), np.float32)
    if gaps.max(initial=0) > 0:
        second = tracks.spans[:, 0] >= first[order][1 + gaps.argmax()]
    elif np.count_nonzero(tracks.lengths >= 2) >= 2:
        labels, confidence = _rigid(tracks, MotionSettings(n_motions=2), progress)
        second = labels > BACKGROUND
    return (~second if second.mean() > 0.5 else second), confidence


def _moving(
    tracks: Trajectories, count: int | None, sensitivity: float, progress: Progress
) -> tuple[Labelling, list[str]]:
    """To reach a `count`, look harder and then split the largest body. Surplus ones are left unassigned."""
    from napari_gops.motion.moving.segmentation import segment_footage

    labels, confidence, notes = segment_footage(tracks, sensitivity, progress)
    if count is None:
        return Labelling(labels, confidence), notes
    while labels.max() < count and sensitivity < 1:
        sensitivity = min(1, sensitivity + SENSITIVITY_STEP)
        keener = segment_footage(tracks, sensitivity, progress)
        if keener.labels.max() > labels.max():
            labels, confidence, notes = keener
    n_found = max(int(labels.max()), BACKGROUND)
    for new in range(n_found + 1, count + 1):
        bodies = np.bincount(labels)[BACKGROUND + 1 :]
        members = np.flatnonzero(labels == (BACKGROUND + 1 + bodies.argmax() if bodies.any() else BACKGROUND))
        labels[members[split(tracks.select(members), progress)[0]]] = new
    if n_found < labels.max():
        notes.append(
            f"Only {n_found - 1} of the {count - 1} objects stood out. The rest come from splitting."
        )
    if n_found > count:
        notes.append(
            f"{n_found - 1} objects were found and {count - 1} asked for, so the smallest are left "
            f"unassigned. The largest of those has {np.bincount(labels)[count + 1 :].max():,} tracks. Raise "
            "the count, or leave it unset."
        )
    kept = labels <= count
    return Labelling(labels * kept, confidence * kept), notes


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
    if coverage(tracks) < RULES.shared_window:
        start = max(0, int(np.convolve(counts, np.ones(BUSIEST_WINDOW)).argmax()) + 1 - BUSIEST_WINDOW)
        ids, tracks = tracks.during(start, start + BUSIEST_WINDOW)
        lasting = tracks.lengths >= np.median(tracks.lengths)
        return ids[lasting], tracks.select(lasting).to_array()
    return ids, _all_frames_in_use(tracks)


def _all_frames_in_use(tracks: Trajectories) -> np.ndarray:
    """The positions, without the frames in which nothing is seen, such as those before the chosen range."""
    rank = np.cumsum(np.bincount(tracks.frames) > 0, dtype=np.int32) - 1
    if rank[-1] + 1 == tracks.n_frames:
        return tracks.to_array()
    return replace(tracks, frames=rank[tracks.frames], n_frames=int(rank[-1]) + 1).to_array()


def _for_all(tracks: Trajectories, chosen: np.ndarray, labelling: Labelling, progress: Progress) -> Labelling:
    """Extend a labelling of the chosen tracks to the rest."""
    known = Labelling(np.full(len(tracks), UNASSIGNED, np.int32), np.zeros(len(tracks), np.float32))
    known.labels[chosen], known.confidence[chosen] = labelling
    waiting = tracks.lengths >= 2
    waiting[chosen] = False
    return spread(tracks, known, waiting, progress) if waiting.any() else known
