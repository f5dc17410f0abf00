"""Video to tracks and masks: `NAME.mp4` with the `masks` (F, H, W) of `NAME.npz`."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scoring import error, error_by_confidence, header, row, time_ratios

import napari_gops as gops
from napari_gops.io.clips.frames import as_frames
from napari_gops.motion.masks.from_tracks import MASKS, MaskParameters, Masks
from napari_gops.motion.masks.photometric import pixel_grid
from napari_gops.motion.moving.parameters import MOVING, MovingParameters
from napari_gops.motion.moving.segmentation import segment_footage
from napari_gops.motion.outlines.outliners import box_of

SAMPLES = Path(__file__).parents[1] / "sample_videos"
MASK_STRIDE = 10  # variants are scored on every tenth mask
N_WORST = 6
N_DRAWS, SCATTER = 8, 1.5  # sets of constants, each within this factor of its default

tracks_of = cache(gops.track_features)  # for the parts that vary only what follows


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


def figures(
    tracks: gops.Trajectories, labels: np.ndarray, masks, truth: np.ndarray, stride: int = 1
) -> tuple:
    """The overlap of masks and of tracks, and the share of the object's found tracks that have one label."""
    of_masks = np.mean([overlap(masks[t] > 0, truth[t] > 0) for t in range(0, len(truth), stride)])
    moving, found = true_labels(tracks, truth) > 0, labels > 1
    parts = np.bincount(labels[moving & found])
    return of_masks, overlap(found, moving), parts.max() / parts.sum() if parts.any() else np.nan


def accuracy(data: Path) -> None:
    """DAVIS with its worst clips, the error at each confidence, and the samples."""
    scores, confidence, wrong = {}, [], []
    for file, truth in clips(data / "davis"):
        result = gops.segment_video(file)
        scores[file.stem], assigned = (
            figures(result.trajectories, result.labels, result.masks, truth),
            result.labels > 0,
        )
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


def outlines(data: Path) -> None:
    """DAVIS in colour and in grey, and from a box in the middle frame."""
    _outlines(data, gops.MotionSettings(), grey=True)


def learned(data: Path) -> None:
    """The same in colour with learned outlines, which needs the sam extra."""
    _outlines(data, gops.MotionSettings(outlines="sam"), grey=False)


def mask_j(result: gops.MotionResult, truth: np.ndarray, motion: int | None = None) -> float:
    """Of one motion, or of all."""
    pairs = zip(result.masks, truth, strict=True)
    return np.mean([overlap(mask == motion if motion else mask > 0, true > 0) for mask, true in pairs])


def box_j(result: gops.MotionResult, truth: np.ndarray) -> float:
    """The mask J of what is followed from the true box, in the middle one of the frames that show it."""
    shown = np.flatnonzero(truth.any((1, 2)))
    frame = int(shown[len(shown) // 2])
    followed, motion = result.follow(frame, box=box_of(truth[frame] > 0))
    return mask_j(followed, truth, motion)


def summary(scores: list[float]) -> str:
    """The mean, and that of the worst quarter."""
    return f"{np.mean(scores):.3f} ({np.mean(np.sort(scores)[: max(len(scores) // 4, 1)]):.2f})"


def _outlines(data: Path, settings: gops.MotionSettings, grey: bool) -> None:
    scores = {}
    for file, truth in clips(data / "davis"):
        result = gops.segment_video(file, settings=settings)
        scores[file.stem] = [mask_j(result, truth), box_j(result, truth)]
        if grey:
            frames = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in gops.open_video(file)])
            scores[file.stem].append(mask_j(gops.segment_video(frames, settings=settings), truth))
    header("Outlines", "Mask J", "From a box", *["In grey"] * grey)
    row(settings.outlines, *map(summary, np.transpose(list(scores.values()))))
    for name, cells in scores.items():
        if cells[1] < cells[0]:
            row(f"Worse from a box: {name}", *(f"{figure:.3f}" for figure in cells))


def changed(tuned, changes: dict):
    """A copy with other values of some parameters, each named as `a.b.c`."""
    for path, value in changes.items():
        name, _, rest = path.partition(".")
        tuned = replace(tuned, **{name: changed(getattr(tuned, name), {rest: value}) if rest else value})
    return tuned


VARIANTS = {
    "No subspace of the background": {"subspace.min_parallax": np.inf},
    "Subspace of the known background alone": {"subspace.near_weight": 0},
    "Subspace and camera: the starts alone": {"subspace.mean_shift.max_shifts": 0, "camera.n_shifts": 0},
    "Subspace and camera: no fit term": {"subspace.mean_shift.fit_weight": 0, "camera.fit_weight": 0},
    "Camera without the rim's colours": {"camera.rim_power": 0},
    "Tracks without colour barriers": {"foreground.barrier_weight": 0},
    "Churning groups kept": {"bodies.min_travel": 0},
}
MASK_VARIANTS = {
    "Masks without motion": {"photometric.ratio_weight": 0, "photometric.residual_weight": 0},
    "Masks without colour": {"refinement.colour_weight": 0, "refinement.local_weight": 0},
    "Masks without colour barriers": {"refinement.barrier_weight": 0},
}


def varied(file: Path, truth: np.ndarray, variants: list[tuple[MovingParameters, MaskParameters]]) -> list:
    """One clip's mask J and track IoU under each variant, all by the moving scene's route."""
    frames, tracks = as_frames(file), tracks_of(file)
    labels_under = cache(lambda tuned: segment_footage(tracks, 0.5, gops.Progress(), tuned).labels)
    frames.colour = cache(frames.colour)  # every variant reads the same few frames
    scores = []
    for tuned, masking in variants:
        labels = labels_under(tuned)
        scores.append(
            figures(tracks, labels, Masks(frames, tracks, labels, None, masking), truth, MASK_STRIDE)[:2]
        )
    return scores


def ablation(data: Path) -> None:
    """The subspace, mode seeking and the masks' cues, each left out in turn."""
    variants = {"Default": (MOVING, MASKS)}
    variants |= {name: (changed(MOVING, changes), MASKS) for name, changes in VARIANTS.items()}
    variants |= {name: (MOVING, changed(MASKS, changes)) for name, changes in MASK_VARIANTS.items()}
    real, rendered = [
        np.array([varied(*clip, list(variants.values())) for clip in clips(data / folder)])
        for folder in ("davis", "travelling")
    ]
    header("Variant", "DAVIS: mask J", "Track IoU", "Travelling: mask J", "Track IoU")
    for index, name in enumerate(variants):
        row(name, *(summary(scores) for each in (real, rendered) for scores in each[:, index].T))


def drawn(tuned, random: np.random.Generator):
    """A copy with each constant that is declared a float scaled at random."""
    changes = {}
    for field in fields(tuned):
        if is_dataclass(value := getattr(tuned, field.name)) and field.name != "mean_shift":
            changes[field.name] = drawn(value, random)
        elif field.type is float and field.name != "fit_weight":
            changes[field.name] = value * SCATTER ** random.uniform(-1, 1)
    return replace(tuned, **changes)


def cross_validation(data: Path) -> None:
    """Each DAVIS clip under the random constants that do best on the other clips."""
    random = np.random.default_rng(0)
    draws = [(drawn(MOVING, random), drawn(MASKS, random)) for _ in range(N_DRAWS)]
    scores = np.array([varied(*clip, draws) for clip in clips(data / "davis")])[..., 0]
    chosen = (scores.sum(0) - scores).argmax(1)
    header("Mask J: held out", "Worst draw", "Mean draw", "Best draw")
    held_out, means = scores[np.arange(len(scores)), chosen].mean(), scores.mean(0)
    row(*(f"{mean:.3f}" for mean in (held_out, means.min(), means.mean(), means.max())))


def flow_masks(file: Path) -> Iterator[np.ndarray]:
    """Where dense flow departs from one homography for each frame."""
    capture, solver = (
        cv2.VideoCapture(str(file)),
        cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
    )
    before = cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2GRAY)
    pixels = pixel_grid(before.shape)
    while (frame := capture.read()[1]) is not None:
        after = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        targets = pixels + solver.calc(before, after, None)
        starts, ends = (field[::16, ::16].reshape(-1, 2) for field in (pixels, targets))
        by_camera = cv2.perspectiveTransform(pixels, cv2.findHomography(starts, ends, cv2.RANSAC, 1)[0])
        departure, before = cv2.magnitude(*cv2.split(targets - by_camera)), after
        yield departure > max(1, 2.5 * departure.mean())


def time_ratio(data: Path) -> None:
    """DAVIS from the file to every mask, against thresholded dense flow."""
    files = sorted((data / "davis").glob("*.mp4"))
    time_ratios(
        "DAVIS", lambda file: list(gops.segment_video(file).masks), lambda file: list(flow_masks(file)), files
    )


PARTS = accuracy, outlines, learned, ablation, cross_validation, time_ratio
