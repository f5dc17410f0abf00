"""From examples on some clips to a trained model."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from napari_gops.detection.trained.crops import batches
from napari_gops.detection.trained.model import MOST_ZOOM, Profile, TrainedModel
from napari_gops.detection.trained.planes import Backdrop, Sample, picture_size, sample_of
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.detection.trained.sheets import Marks, sheet_of
from napari_gops.motion.frames import Frames, Size
from napari_gops.objects.sizes import TALL
from napari_gops.progress import Progress

VARIED = 1.8  # the ratio of large to small boxes from which one level of the pyramid is too few
LARGEST_RADIUS = 2  # times the recipe's, however crowded the objects; the network sees little farther
LEAST_CONTRAST = 2.0  # grey levels
LEAST_COLOUR = 3.0  # grey levels by which hues must vary; compression gives a grey picture less
_SAMPLES: WeakKeyDictionary[Frames, tuple[tuple[range, Size], Sample]] = WeakKeyDictionary()
"""Kept, since a user trains and looks many times over on one clip."""


class Marked(NamedTuple):
    frames: Frames
    marks: list[Marks]


def backdrop_of(frames: Frames, span: range, profile: Profile, progress: Progress) -> Backdrop:
    size = picture_size(frames.size, profile.zoom)
    known, sample = _SAMPLES.get(frames, (None, None))
    if sample is None or known != (span, size):
        sample = sample_of(frames, span, size, progress)
        _SAMPLES[frames] = (span, size), sample
    return Backdrop.of(sample, frames.size, profile)


def teach(
    clips: Sequence[Marked], start: TrainedModel | None, recipe: Recipe, progress: Progress
) -> TrainedModel:
    """It goes on from `start`, unless the boxes now call for another scale."""
    from napari_gops.detection.trained.training import fit

    profile = _profile(clips, recipe)
    if start is not None and _is_like(start.profile, profile):
        profile = start.profile
    else:
        start = None
    pyramids = []
    for frames, marked in clips:
        backdrop = backdrop_of(frames, range(len(frames)), profile, progress)
        for done, marks in enumerate(marked):
            progress.report("Outlining the examples", done, len(marked))
            levels = backdrop.planes(frames.colour(marks.frame, backdrop.size))
            pyramids.append([sheet_of(marks, planes, frames.size, recipe) for planes in levels])
    boxes = np.concatenate([marks.boxes for clip in clips for marks in clip.marks])
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    is_upright = bool(np.quantile(heights / widths, 0.25) > TALL)
    n_steps = recipe.n_steps if start is None else recipe.n_further_steps
    weights = fit(
        batches(pyramids, is_upright, n_steps, recipe),
        n_steps,
        None if start is None else start.weights,
        recipe,
        progress.before(lambda weights, _: TrainedModel(profile, weights)),
    )
    return TrainedModel(profile, weights)


def _is_like(profile: Profile, other: Profile) -> bool:
    """Whether the one's scale lies well within what the other's training covers."""
    is_near = abs(np.log2(profile.zoom / other.zoom)) < 0.3
    return is_near and (profile.n_levels, profile.in_colour) == (other.n_levels, other.in_colour)


def _profile(clips: Sequence[Marked], recipe: Recipe) -> Profile:
    marked = [marks for clip in clips for marks in clip.marks if len(marks.boxes)]
    radii = np.concatenate([marks.radii for marks in marked])
    small, usual, large = np.quantile(radii, [0.1, 0.5, 0.9])
    if large > VARIED * small:
        zoom = min(recipe.radius / small * 1.2, 1)
        n_levels = 1 + max(int(np.ceil(np.log2(radii.max() * zoom / recipe.radius) - 0.3)), 0)
    else:
        apart = np.median(np.concatenate([marks.neighbour_distances for marks in marked]))
        crowded = min(recipe.radius / max(recipe.spacing * apart, 1), LARGEST_RADIUS * recipe.radius / usual)
        zoom = max(min(recipe.radius / usual, 1), min(crowded, MOST_ZOOM))
        n_levels = 1
    contrast, colour = _contrasts(clips)
    return Profile(
        radius=usual,
        zoom=zoom,
        n_levels=n_levels,
        contrast=max(contrast, LEAST_CONTRAST),
        in_colour=colour > LEAST_COLOUR,
    )


def _contrasts(clips: Sequence[Marked]) -> tuple[float, float]:
    """The usual standard deviations of grey and of colour, in and round a box."""
    deviations = []
    for frames, marked in clips:
        for marks in marked:
            picture = frames.colour(marks.frame, frames.size)
            margins = np.outer(marks.radii, [-1, -1, 1, 1]) / 2 + (0, 0, 1, 1)
            for left, top, right, bottom in (marks.boxes + margins).clip(min=0).astype(int).tolist():
                pixels = picture[top:bottom, left:right].reshape(-1, 3).astype(np.float32)
                deviations.append([pixels.mean(1).std(), np.diff(pixels).std(0).max()])
    contrast, colour = np.median(deviations, axis=0).tolist()
    return contrast, colour
