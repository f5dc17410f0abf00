"""The size and the contrast at which the network sees a clip, from the boxes that were marked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_gops.detection.trained.marks import Marks
from napari_gops.detection.trained.model import MOST_LEVELS, MOST_ZOOM, Profile
from napari_gops.detection.trained.recipe import Recipe
from napari_gops.motion.frames import Frames
from napari_gops.objects.sizes import TALL

VARIED = 2.4  # the ratio of large boxes to small ones from which one level of the pyramid is too few
VARIED_IN_DEPTH = 1.7  # the same where lower boxes are larger, since nearer and farther objects will come
PERSPECTIVE = 0.5  # the correlation of size and row that shows this
SMALLER_YET = 1.2  # the finest level is for objects this many times smaller than the small boxes
LARGER_YET = 0.3  # octaves by which the largest box may exceed the coarsest level's radius
LARGEST_RADIUS = 2  # times the recipe's, however crowded the objects; the network sees little farther
SAME_SCALE = 0.4  # octaves, which is within what training varies
LEAST_CONTRAST = 2.0  # grey levels
LEAST_COLOUR = 3.0  # grey levels by which hues must vary; compression gives a grey picture less


class MarkedClip(NamedTuple):
    frames: Frames
    marks: list[Marks]


def profile_of(clips: Sequence[MarkedClip], recipe: Recipe) -> Profile:
    marked = [marks for clip in clips for marks in clip.marks if len(marks.boxes)]
    radii = np.concatenate([marks.radii for marks in marked])
    small, usual, large = np.quantile(radii, [0.1, 0.5, 0.9])
    if large > VARIED * small or (large > VARIED_IN_DEPTH * small and _in_perspective(marked, radii)):
        zoom = min(SMALLER_YET * recipe.radius / small, 1)
        octaves = np.log2(radii.max() * zoom / recipe.radius) - LARGER_YET
        n_levels = int(np.clip(1 + np.ceil(octaves), 1, MOST_LEVELS))
    else:
        apart = np.median(np.concatenate([marks.neighbour_distances for marks in marked]))
        crowded = recipe.radius / max(recipe.spacing * apart, usual / LARGEST_RADIUS)
        zoom = max(min(recipe.radius / usual, 1), min(crowded, MOST_ZOOM))
        n_levels = 1
    contrast, colour = _contrasts(clips)
    return Profile(
        zoom=zoom,
        n_levels=n_levels,
        radius=usual,
        contrast=max(contrast, LEAST_CONTRAST),
        in_colour=colour > LEAST_COLOUR,
    )


def are_alike(profile: Profile, other: Profile) -> bool:
    """Whether a model of the one can go on learning from the boxes of the other."""
    is_near = abs(np.log2(profile.zoom / other.zoom)) < SAME_SCALE
    return bool(is_near) and (profile.n_levels, profile.in_colour) == (other.n_levels, other.in_colour)


def stand_upright(clips: Sequence[MarkedClip]) -> bool:
    """Whether most boxes are tall, as people's are."""
    boxes = np.concatenate([marks.boxes for clip in clips for marks in clip.marks])
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    return bool(np.quantile(heights / widths, 0.25) > TALL)


def _in_perspective(marked: Sequence[Marks], radii: np.ndarray) -> bool:
    rows = np.concatenate([marks.centres[:, 1] for marks in marked])
    return bool(np.cov(rows, radii, bias=True)[0, 1] > PERSPECTIVE * rows.std() * radii.std())


def _contrasts(clips: Sequence[MarkedClip]) -> tuple[float, float]:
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
