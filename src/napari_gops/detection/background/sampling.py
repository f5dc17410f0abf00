"""A first look at some frames: the background model, and the size of things."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from napari_gops.detection.background.coats import FAINT_SPOT, falls_apart, for_spots
from napari_gops.detection.background.drift import AT_REST, DriftParameters, Landmarks, is_panning
from napari_gops.detection.background.foreground import BlobParameters
from napari_gops.detection.background.grouping import group_samples
from napari_gops.detection.background.light import MIN_GAIN, fit_light
from napari_gops.detection.background.light_field import has_creeping_shadow, with_field
from napari_gops.detection.background.model import BackgroundModel, ModelParameters, fit_background
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.shade import boosts_at, boosts_for, dims_objects
from napari_gops.detection.background.sleepers import without_sleepers
from napari_gops.detection.background.states import State, related, under_objects
from napari_gops.detection.background.subtraction import (
    View,
    eight_bit,
    grey_of,
    level_in,
    subtract,
    warped,
)
from napari_gops.detection.background.usual_object import fit_sizes, sample_blobs, strongest_departure
from napari_gops.detection.background.views import ViewParameters, Views
from napari_gops.motion.exposure import are_blank
from napari_gops.motion.frames import Frames
from napari_gops.motion.region import allowed_at
from napari_gops.objects.layout import Layout
from napari_gops.objects.sizes import Sizes
from napari_gops.progress import Progress
from napari_gops.threads import on_all_cores

MOSTLY = 0.6  # of the frames, in which the scenery must be found again for drift to be taken out
WELL_LIT = 0.9  # of the brightness of the brighter frames
OFTEN = 0.25  # of the frames; if so many need a field of light, the rest are given one too
MANY_ARENAS = 12  # in fewer, the search for still animals costs little, and a few specks could pass for most
WALL_SPAN = 0.6  # of an arena's long side; what spans more is its wall, even if it was drawn loosely
N_MIXED = 11  # frames at most, whose median is the reference for such fields


@dataclass(frozen=True)
class SamplingParameters:
    n_frames: int = 32
    """Spread over the clip. An object is found if it leaves its place in one of them."""
    most_drift: float = 0.05
    """Share of the picture's long side beyond which a camera counts as moving."""
    views: ViewParameters = field(default_factory=ViewParameters)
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
    states: tuple[State, ...] = ()
    """How the scene looks at different times, as before and after a knock. `model` is the first one's."""
    fills_arenas: bool = False
    """Whether there are arenas, and subtraction sees as many animals as they should hold in most."""


class _Look(NamedTuple):
    for_sizes: SampledScene
    """It may still have animals in its model, if enough others move to show their size."""
    finish: Callable[[], SampledScene]


def sample_scene(
    frames: Frames,
    span: range,
    working_size: int,
    region: np.ndarray | None,
    parameters: SamplingParameters,
    progress: Progress,
    layout: Layout | None = None,
) -> SampledScene:
    """Frames are first seen at `working_size`, and then at the size that suits the objects.

    Plainly large objects need only the second look. With a `layout`, the animals that never move in its
    arenas are taken out of the model.
    """
    views = Views(frames.size, working_size, parameters.views)
    finest = views.finest
    samples: dict[int, np.ndarray] = {}

    def look(view: View, groups: dict[int, int]) -> _Look:
        progress.check()
        indices = sorted(groups)
        pictures = dict(zip(indices, on_all_cores(view.of, map(samples.get, indices)), strict=True))
        shown = []
        for group in set(groups.values()):
            own = [index for index in indices if groups[index] == group]
            shown += [own[row] for row in _not_blank([pictures[index] for index in own])]
        shown.sort()
        allowed = None if region is None else [allowed_at(region, index, view.size) for index in shown]
        states = np.array([groups[index] for index in shown])
        arenas = None if layout is None else layout.resized(view.size)
        return _look([pictures[index] for index in shown], states, span, view, allowed, arenas, parameters)

    def seen_as(groups: dict[int, int]) -> SampledScene:
        pictures = [samples[index] for index in sorted(groups)]
        usual = views.usual(pictures)
        coarse = usual._replace(size=views.coarsest)
        if layout is None and views.may_be_coarsest(pictures):
            glance = look(coarse, groups).finish()
            if views.surely_suits(glance.sizes, glance.model.noise, coarse):
                return glance
        first = look(usual, groups)
        view = views.suited(first.for_sizes.sizes, first.for_sizes.model.noise, usual)
        return (first if view == usual else look(view, groups)).finish()

    def take_more(stretch: range, count: int) -> None:
        with closing(frames.samples(stretch, count, finest)) as coming:
            for index, sample in coming:
                progress.check()
                samples[index] = sample

    with closing(frames.samples(span, parameters.n_frames, finest)) as coming:
        for done, (index, sample) in enumerate(coming):
            progress.report("Looking at the scene", done, parameters.n_frames)
            samples[index] = sample
            # With few key frames, the samples take as long as the whole clip does to decode.
            if done < parameters.n_frames / 2:
                progress.offer(lambda: seen_as(dict.fromkeys(samples, 0)))
    return seen_as(group_samples(samples, span, take_more))


def _not_blank(pictures: list[np.ndarray]) -> list[int]:
    """Indices of the pictures that show the scene: neither blank nor, like a title, wholly unlike it."""
    shown = np.flatnonzero(~are_blank(pictures)).tolist()
    reference = pictures[shown[_well_lit([pictures[row] for row in shown])]]

    def is_lit(picture: np.ndarray) -> bool:
        light = fit_light(picture, reference)
        return light.gain > MIN_GAIN or with_field(light, picture, reference).gain > MIN_GAIN

    return [row for row in shown if is_lit(pictures[row])]


def _well_lit(pictures: list[np.ndarray]) -> int:
    """One of the usual light, near the middle, and not one that happens to be dark."""
    brightness = np.array([picture[::8, ::8].mean() for picture in pictures])
    lit = np.flatnonzero(brightness >= WELL_LIT * np.quantile(brightness, 2 / 3))
    return int(lit[len(lit) // 2])


def _look(
    pictures: list[np.ndarray],
    groups: np.ndarray,
    span: range,
    view: View,
    allowed: list[np.ndarray] | None,
    layout: Layout | None,
    rules: SamplingParameters,
) -> _Look:
    """`groups` has the state that each picture shows."""
    if layout is not None:
        longest = WALL_SPAN * min(np.ptp(polygon, axis=0).max() for polygon in layout.polygons)
        model = replace(rules.model, longest_crawler=longest, may_flicker=len(layout.polygons) == 1)
        rules = replace(rules, model=model)
    states = []
    cameras = [AT_REST] * len(pictures)
    for group in range(groups.max() + 1):
        rows = np.flatnonzero(groups == group).tolist()
        state, own = _state_of([pictures[row] for row in rows], view, rules)
        states.append(state)
        for row, camera in zip(rows, own, strict=True):
            cameras[row] = camera
    states = related(states, groups, pictures, cameras)
    measured = partial(_measured, pictures, groups, cameras, span, view, allowed, rules)
    sampled, foregrounds = measured(states)
    if layout is None:
        return _Look(sampled, lambda: sampled)

    @cache
    def finish() -> SampledScene:
        cleared, is_filled = without_sleepers(states, groups, pictures, cameras, foregrounds, layout)
        is_changed = any(new is not old for new, old in zip(cleared, states, strict=True))
        return (measured(cleared)[0] if is_changed else sampled)._replace(fills_arenas=is_filled)

    n_moving = np.median([runs.n_blobs for runs in foregrounds])
    is_lively = len(layout.polygons) >= MANY_ARENAS and n_moving > len(layout.polygons) / 2
    return _Look(sampled if is_lively else finish(), finish)


def _measured(
    pictures: list[np.ndarray],
    groups: np.ndarray,
    cameras: list[np.ndarray],
    span: range,
    view: View,
    allowed: list[np.ndarray] | None,
    rules: SamplingParameters,
    states: list[State],
) -> tuple[SampledScene, list[Foreground]]:
    """The scene with the sizes of what departs from its models, and each picture's blobs."""
    scenes = [eight_bit(state.model.picture) for state in states]
    plain = on_all_cores(
        lambda picture, group, camera: subtract(picture, scenes[group], camera, states[group].is_uneven),
        *(pictures, groups, cameras),
    )

    def compared(states: list[State]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        frames = list(zip([states[group] for group in groups], plain, cameras, strict=True))
        residuals = [state.brightened(one, camera).residual for state, one, camera in frames]
        if allowed is not None:
            residuals = list(map(np.multiply, residuals, allowed))
        return residuals, [level_in(state.level, one.light, camera) for state, one, camera in frames]

    residuals, levels = compared(states)
    sizes, foregrounds = fit_sizes(residuals, levels, strongest_departure(residuals, levels), rules.blobs)
    # People's clothes differ too much for their contrast to tell shade from a dark ground.
    may_dim = sizes is not None and not sizes.upright
    boosts = boosts_for([state.model.picture for state in states]) if may_dim else []
    if sizes is not None and boosts:
        shaded = [state.with_boost(boost) for state, boost in zip(states, boosts, strict=True)]
        trial = compared(shaded)
        blobs, _ = sample_blobs(*trial, sizes, rules.blobs)
        own = [boosts[group] for group in groups]
        if dims_objects(blobs, own, sizes):
            states = shaded
            residuals, levels = trial
            if np.any(boosts_at(blobs, own) > 1):
                sizes, foregrounds = fit_sizes(
                    residuals, levels, strongest_departure(residuals, levels), rules.blobs
                )
    main = np.flatnonzero(groups == 0).tolist()
    is_spotted = sizes is not None and falls_apart(
        [plain[row] for row in main],
        [foregrounds[row] for row in main],
        [cameras[row] for row in main],
        states[0].model,
        sizes,
    )
    if is_spotted:
        sizes, _ = fit_sizes(
            residuals, levels, strongest_departure(residuals, levels) * FAINT_SPOT, for_spots(rules.blobs)
        )
    states = under_objects(states, groups, foregrounds)
    is_moved = any(state.floor is not AT_REST for state in states)
    sampled = SampledScene(
        span,
        view,
        states[0].model,
        sizes,
        has_landmarks=is_moved or any(state.has_landmarks for state in states),
        drifts=is_moved or any(state.drifts for state in states),
        is_spotted=is_spotted,
        states=tuple(states),
    )
    return sampled, foregrounds


def _state_of(
    pictures: list[np.ndarray], view: View, rules: SamplingParameters
) -> tuple[State, list[np.ndarray]]:
    """The state that these pictures show, and their cameras."""
    middle = _well_lit(pictures)
    reference = pictures[middle]
    cameras, registered = Landmarks(grey_of(reference), rules.drift).cameras(
        [*map(grey_of, pictures)], middle
    )
    if is_panning(cameras, view.size, rules.most_drift):
        registered = 0  # unless the ground is so plain that it does not matter
    if registered < MOSTLY:
        cameras = [AT_REST] * len(pictures)
    steady = on_all_cores(subtract, pictures, repeat(reference), cameras)

    @cache
    def needs_field(row: int) -> bool:
        picture, _, light = steady[row]
        return light.field is not None or has_creeping_shadow(
            picture, warped(reference, cameras[row], picture)
        )

    # A few frames tell that the light is even, as it mostly is.
    rows = range(len(pictures))
    is_uneven = any(map(needs_field, rows[:: round(1 / OFTEN)])) and sum(
        map(needs_field, rows)
    ) >= OFTEN * len(rows)
    if is_uneven:
        # A large object in the reference would pass for light, and stay in the model.
        few = [
            warped(picture, camera, reference, inverse=True)
            for picture, camera in list(zip(pictures, cameras, strict=True))[:: 1 + len(pictures) // N_MIXED]
        ]
        reference = np.sort(few, axis=0)[len(few) // 2]
        steady = on_all_cores(subtract, pictures, repeat(reference), cameras, repeat(True))
    model = fit_background(
        [
            warped(one.picture, camera, reference, inverse=True)
            for one, camera in zip(steady, cameras, strict=True)
        ],
        rules.model,
    )
    drifts = any(camera is not AT_REST for camera in cameras)
    return State(model, model.level, bool(registered >= MOSTLY), drifts, is_uneven), cameras
