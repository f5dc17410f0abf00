"""Video to tracks and masks: `davis/NAME.mp4` with the `masks` (F, H, W) of `NAME.npz`, and the samples."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scoring import error, error_by_confidence, header, row

import napari_gops as gops
from napari_gops.motion import appearance, masks
from napari_gops.motion.footage import camera, departure, foreground, identity, segmentation, trust
from napari_gops.subspace import distance

SAMPLES = Path(__file__).parents[1] / "sample_videos"
MASK_STRIDE = 5  # the ablation scores every fifth mask
N_WORST = 6


def clips(folder: Path) -> Iterator[tuple[Path, np.ndarray]]:
    for file in sorted(folder.glob("*.mp4")):
        yield file, np.load(file.with_suffix(".npz"))["masks"]


def true_labels(tracks: gops.Trajectories, truth: np.ndarray) -> np.ndarray:
    """The value of `truth` that each track lies on for most of its life."""
    x, y = np.rint(tracks.points).astype(int).T
    votes = np.zeros((len(tracks), truth.max() + 1), int)
    np.add.at(votes, (tracks.track_of_rows(), truth[tracks.frames, y, x].astype(int)), 1)
    return votes.argmax(1)


def overlap(found: np.ndarray, truth: np.ndarray) -> float:
    union = np.count_nonzero(found | truth)
    return np.count_nonzero(found & truth) / union if union else 1.0


def figures(result: gops.MotionResult, truth: np.ndarray, stride: int = 1) -> tuple[float, float, float]:
    """The overlap of masks and of tracks, and the share of the object's found tracks that have one label."""
    mask_j = np.mean([overlap(result.masks[t] > 0, truth[t] > 0) for t in range(0, len(truth), stride)])
    moving, found = true_labels(result.trajectories, truth) > 0, result.labels > 1
    parts = np.bincount(result.labels[moving & found])
    return mask_j, overlap(found, moving), parts.max() / parts.sum() if parts.any() else np.nan


def accuracy(data: Path) -> None:
    """DAVIS with its worst clips, the error at each confidence, and the samples."""
    scores, confidence, wrong = {}, [], []
    for file, truth in clips(data / "davis"):
        result = gops.segment_video(file)
        scores[file.stem], assigned = figures(result, truth), result.labels > 0
        confidence += list(result.confidence[assigned])
        wrong += list(((result.labels > 1) != (true_labels(result.trajectories, truth) > 0))[assigned])
    header("DAVIS", "Mask J", "Track IoU", "In one piece")
    row(f"Mean of {len(scores)}", *(f"{mean:.3f}" for mean in np.nanmean(list(scores.values()), 0)))
    for name in sorted(scores, key=scores.get)[:N_WORST]:
        row(name, *scores[name])
    error_by_confidence(np.array(confidence), np.array(wrong), (0, 0.25, 0.5, 0.75, 0.95))

    header("Sample", "Motions", "Found", "Error, %")
    for file, truth in clips(SAMPLES):
        result = gops.segment_video(file)
        wanted = np.maximum(true_labels(result.trajectories, truth), 1)
        row(file.stem, wanted.max(), result.n_motions, error(wanted, result.labels))


def variants() -> dict:
    changed, nothing = patch.multiple, (np.empty(0, int),) * 2
    return {
        "Default": nullcontext(),
        "Camera: no mode seeking, the starts alone": changed(camera, N_SHIFTS=0),
        "Camera: no fit term": changed(distance, FIT_WEIGHT=0.0),
        "Camera: no modes, the median step": changed(camera, N_STARTS=np.inf),
        "Camera: new tracks inherit no trust": changed(
            trust._Tally, odds=lambda _, kinds: np.ones(len(kinds))
        ),
        "No credit for lasting": changed(departure, PERSISTENCE=0),
        "No jump test: speed alone": changed(departure, JUMP_WEIGHT=0.0),
        "No streaming or border rule": changed(departure, beyond_parallax=lambda seen: seen.speed),
        "No allowance for drag": changed(departure, DRAG_SHARE=0.0),
        "No neighbours": changed(foreground, NEIGHBOUR_WEIGHT=0.0),
        "No colour model": changed(foreground, COLOUR_WEIGHT=0.0),
        "No colour at all": changed(appearance, to_lab=np.zeros_like),
        "Minor patches kept": changed(foreground, MINOR_SHARE=0.0),
        "Unsure bodies kept": changed(segmentation, MIN_LOG_ODDS=0.0),
        "Parts not attached": changed(identity, _attached_parts=lambda *_: nothing),
        "No reunions": changed(identity, _reunions=lambda *_: nothing),
        "Outlines not settled": changed(segmentation, outlined=lambda _, labelling, __: labelling),
        "Masks without colour": changed(masks, COLOUR_WEIGHT=0.0),
        "Masks without edges": changed(masks, GuidedFilter=lambda *_: np.asarray),
    }


def ablation(data: Path) -> None:
    """Each stage after tracking left out in turn."""
    tracked = [(file, truth, gops.track_features(file)) for file, truth in clips(data / "davis")]
    header("Variant", "Mask J", "Track IoU", "In one piece")
    for name, variant in variants().items():
        with variant:
            scores = [
                figures(gops.segment_video(file, tracks=tracks), truth, MASK_STRIDE)
                for file, truth, tracks in tracked
            ]
        row(name, *(f"{mean:.3f}" for mean in np.nanmean(scores, 0)))


PARTS = accuracy, ablation
