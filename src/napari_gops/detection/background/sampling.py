"""A first look at some frames: the background model, and the size of things."""

from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.detection.background.coats import FAINT_SPOT, falls_apart, for_spots
from napari_gops.detection.background.drift import AT_REST, DriftParameters, Landmarks, largest_shift
from napari_gops.detection.background.foreground import BlobParameters, find_foreground, measure_blobs
from napari_gops.detection.background.light import MIN_GAIN, fit_light
from napari_gops.detection.background.model import BackgroundModel, ModelParameters, fit_background
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.subtraction import (
    FINEST_BLUR,
    View,
    eight_bit,
    grey_of,
    level_in,
    relit,
    subtract,
    warped,
)
from napari_gops.motion.exposure import are_blank
from napari_gops.motion.frames import Frames, fit_within
from napari_gops.motion.region import allowed_at
from napari_gops.objects.detections import Detections
from napari_gops.objects.sizes import Sizes
from napari_gops.progress import Progress
from napari_gops.threads import on_all_cores

MOSTLY = 0.6  # of the frames, in which the scenery must be found again for drift to be taken out
HUE_CHANGE = 24  # grey levels; compression moves the hue by less
BATCH = 4  # frames whose blobs are found at once
WORTH_A_LOOK = 1.22  # the least change of size or blur for which the frames are looked at again
WELL_LIT = 0.9  # of the brightness of the brighter frames
SETTLED = 0.1  # the change in the logarithm of the usual area at which the rounds end
N_ROUNDS = 5  # at most; the sizes shape the blobs, which give better sizes


@dataclass(frozen=True)
class SamplingParameters:
    n_frames: int = 32
    """Spread over the clip. An object is found if it leaves its place in one of them."""
    object_area: float = 600
    """Working pixels that the usual object is scaled to have."""
    sides: tuple[int, int] = (320, 1280)
    """The least and the most working pixels on the long side of a frame."""
    clear: float = 25
    """Frames are smoothed until the usual object's contrast is this many standard deviations of noise."""
    most_blur: float = 0.1
    """The most smoothing, as a share of the usual object's width."""
    most_drift: float = 0.05
    """Share of the picture's long side beyond which a camera counts as moving."""
    drift: DriftParameters = field(default_factory=DriftParameters)
    model: ModelParameters = field(default_factory=ModelParameters)
    blobs: BlobParameters = field(default_factory=BlobParameters)


class SampledScene(NamedTuple):
    span: range
    """The frames to segment."""
    view: View
    model: BackgroundModel
    sizes: Sizes | None
    """None if nothing was seen to move."""
    has_landmarks: bool
    drifts: bool
    is_spotted: bool = False
    """Whether their coats are partly of the ground's shade."""


def sample_scene(
    frames: Frames,
    span: range,
    working_size: int,
    region: np.ndarray | None,
    parameters: SamplingParameters,
    progress: Progress,
) -> SampledScene:
    """Frames are first seen at `working_size`, and then at the size that suits the objects."""
    finest, size = (
        fit_within(frames.size, side) for side in (max(working_size, parameters.sides[1]), working_size)
    )
    indices: list[int] = []
    samples: list[np.ndarray] = []

    def look(view: View) -> SampledScene:
        progress.check()
        pictures = on_all_cores(view.of, samples)
        shown = _not_blank(pictures)
        allowed = None if region is None else [allowed_at(region, indices[row], view.size) for row in shown]
        return _look([pictures[row] for row in shown], span, view, allowed, parameters)

    def so_far() -> SampledScene:
        first = look(View(size, _has_colour(samples)))
        view = _suited_view(first, finest, min(working_size, parameters.sides[0]), parameters)
        return first if view == first.view else look(view)

    with closing(frames.samples(span, parameters.n_frames, finest)) as coming:
        for done, (index, sample) in enumerate(coming):
            progress.report("Looking at the scene", done, parameters.n_frames)
            indices.append(index)
            samples.append(sample)
            # With few key frames, the samples take as long as the whole clip does to decode.
            if done < parameters.n_frames / 2:
                progress.offer(so_far)
    return so_far()


def _has_colour(samples: list[np.ndarray]) -> bool:
    """Whether anything changes in hue. A tinted grey picture is as good in grey, and three times as quick."""
    probes = np.array([sample[::4, ::4] for sample in samples[:: max(len(samples) // 8, 1)]], np.int16)
    return bool(np.count_nonzero(np.ptp(probes[..., ::2] - probes[..., 1:2], axis=0) > HUE_CHANGE) > 4)


def _suited_view(
    first: SampledScene, finest: tuple[int, int], least_side: int, parameters: SamplingParameters
) -> View:
    if first.sizes is None:
        return first.view._replace(size=finest)
    side = max(first.view.size) * np.sqrt(parameters.object_area / first.sizes.area)
    size = fit_within(finest, round(max(side, least_side)))
    if size != finest:  # a video gives colour at an odd size ten times more slowly
        size = size[0] + size[0] % 2, size[1] + size[1] % 2
    scale = size[0] / first.view.size[0]
    if abs(np.log(scale)) < np.log(WORTH_A_LOOK):
        size = first.view.size
        scale = 1
    wanted = FINEST_BLUR * parameters.clear * first.model.noise * max(scale, 0.5) / first.sizes.score
    blur = min(wanted, parameters.most_blur * scale * first.sizes.width)
    return View(size, first.view.in_colour, blur if blur > WORTH_A_LOOK * FINEST_BLUR else FINEST_BLUR)


def _not_blank(pictures: list[np.ndarray]) -> list[int]:
    """Indices of the pictures that show the scene: neither blank nor, like a title, wholly unlike it."""
    shown = np.flatnonzero(~are_blank(pictures)).tolist()
    reference = pictures[shown[_well_lit([pictures[row] for row in shown])]]
    return [row for row in shown if fit_light(pictures[row], reference).gain > MIN_GAIN]


def _well_lit(pictures: list[np.ndarray]) -> int:
    """One of the usual light, near the middle, and not one that happens to be dark."""
    brightness = np.array([picture[::8, ::8].mean() for picture in pictures])
    lit = np.flatnonzero(brightness >= WELL_LIT * np.quantile(brightness, 2 / 3))
    return int(lit[len(lit) // 2])


def _look(
    pictures: list[np.ndarray],
    span: range,
    view: View,
    allowed: list[np.ndarray] | None,
    rules: SamplingParameters,
) -> SampledScene:
    middle = _well_lit(pictures)
    reference = pictures[middle]
    cameras, registered = Landmarks(grey_of(reference), rules.drift).cameras(
        [*map(grey_of, pictures)], middle
    )
    if largest_shift(cameras, view.size) > rules.most_drift:
        registered = 0  # a pan, unless the ground is so plain that it does not matter
    if registered < MOSTLY:
        cameras = [AT_REST] * len(pictures)
    steady = on_all_cores(lambda picture: relit(picture, fit_light(picture, reference)), pictures)
    scene = fit_background(
        [
            warped(picture, camera, reference, inverse=True)
            for picture, camera in zip(steady, cameras, strict=True)
        ],
        rules.model,
    )
    seen = on_all_cores(subtract, pictures, repeat(eight_bit(scene.picture)), cameras)
    residuals = [one.residual if allowed is None else one.residual * allowed[i] for i, one in enumerate(seen)]
    levels = [level_in(scene.level, one.light, camera) for one, camera in zip(seen, cameras, strict=True)]
    strongest = float(np.median([residual.max() for residual in residuals]))
    sizes, foregrounds = _sizes(residuals, levels, strongest, rules.blobs)
    is_spotted = sizes is not None and falls_apart(seen, foregrounds, cameras, scene, sizes)
    if is_spotted:
        sizes, _ = _sizes(residuals, levels, strongest * FAINT_SPOT, for_spots(rules.blobs))
    return SampledScene(
        span,
        view,
        scene,
        sizes,
        has_landmarks=bool(registered >= MOSTLY),
        drifts=any(camera is not AT_REST for camera in cameras),
        is_spotted=is_spotted,
    )


def _sizes(
    residuals: list[np.ndarray], levels: list[np.ndarray], strongest: float, parameters: BlobParameters
) -> tuple[Sizes | None, list[Foreground]]:
    """The usual object's sizes, and each frame's blobs."""
    sizes = None

    def blobs_in(first: int) -> tuple[Detections, list[Foreground]]:
        these = residuals[first : first + BATCH]
        floors = levels[first : first + BATCH]
        if sizes is None:  # until the objects' contrast is known, the strongest departures stand for it
            floors = [cv2.max(level, strongest / 4) for level in floors]
        found = find_foreground(these, floors, sizes, parameters)
        return measure_blobs(first, found, found.values_in(these), None), found.by_frame(len(these))

    for _ in range(N_ROUNDS):
        parts, foregrounds = zip(*on_all_cores(blobs_in, range(0, len(residuals), BATCH)), strict=True)
        blobs = Detections.joined(parts)
        if not len(blobs.area):
            break
        before = sizes
        sizes = Sizes.of(blobs, before)
        if (
            before is not None
        ):  # the contrast sets the outlines, so taking it from those again would feed back
            sizes = sizes._replace(score=before.score)
        if before is not None and abs(np.log(sizes.area / before.area)) < SETTLED:
            break
    return sizes, list(chain(*foregrounds))
