"""Frames in batches: steadied, less the background model, and grouped into blobs.

Decoding and steadying each have a thread. Subtracting stays on the caller's: on two cores, that is faster.
"""

from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from napari_gops.arrays import offsets_of
from napari_gops.detection.background.coats import for_spots
from napari_gops.detection.background.drift import AT_REST, Landmarks
from napari_gops.detection.background.evidence import Scan
from napari_gops.detection.background.features import ForegroundTracker
from napari_gops.detection.background.foreground import find_foreground, measure_blobs
from napari_gops.detection.background.light import MIN_GAIN, N_PROBES, probes_of
from napari_gops.detection.background.parameters import StillParameters
from napari_gops.detection.background.run_lengths import Foreground
from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.background.states import likeliest_state
from napari_gops.detection.background.subtraction import (
    Subtracted,
    as_rgb,
    eight_bit,
    grey_of,
    level_in,
    subtract,
    warped,
)
from napari_gops.motion.frames import Frames
from napari_gops.motion.journal import WINDOW
from napari_gops.motion.region import allowed_at
from napari_gops.threads import made_ahead

BATCH = 8  # frames that are worked on at once, which spares numpy most of its calls
LEARNING_RATE = (
    0.1  # for each batch, so the background model follows a slow change within a hundred frames or so
)
JOLT = 6, 0.15  # the grey levels by which that share of the picture changes within a batch, at a knock
CLEARANCE = np.ones((7, 7), np.uint8)  # round a blob, where the background model does not learn


class _Steadied(NamedTuple):
    first: int
    pictures: list[np.ndarray]
    states: list[int]
    cameras: list[np.ndarray]
    """From the model of each frame's own state."""
    is_lost: list[bool]
    """Whether each camera is merely the one before, since the scenery was not found."""
    guesses: np.ndarray
    """The latest camera in each state."""


class Batch(NamedTuple):
    first: int
    seen: list[Subtracted]
    foreground: Foreground
    cameras: np.ndarray
    """NaN where the scenery was lost."""
    states: list[int]
    scenes: np.ndarray | None
    """Each state's background model as learned so far, if this batch ends a window."""
    guesses: np.ndarray


def read_batches(
    frames: Frames,
    span: range,
    sampled: SampledScene,
    scenes: np.ndarray,
    guesses: np.ndarray,
    region: np.ndarray | None,
    parameters: StillParameters,
) -> Generator[Batch, None, None]:
    """`scenes` and `guesses` are each state's background model and camera, as the `span` begins."""
    steadied = _steadied(frames, span, sampled, guesses, parameters)
    return _batches(steadied, scenes.copy(), sampled, region, parameters)


def _steadied(
    frames: Frames, span: range, sampled: SampledScene, guesses: np.ndarray, parameters: StillParameters
) -> Generator[_Steadied, None, None]:
    view = sampled.view
    read = frames.stream if sampled.view.in_colour else frames.stream_grey
    scenes = [eight_bit(state.model.picture) for state in sampled.states]
    landmarks = [Landmarks(grey_of(scene), parameters.sampling.drift) for scene in scenes]
    latest = [AT_REST if np.array_equal(guess, AT_REST) else guess for guess in guesses]

    def find(picture: np.ndarray, state: int) -> np.ndarray | None:
        return landmarks[state].find(grey_of(picture), latest[state])

    with closing(read(span.start, span.stop, view.size)) as stream:
        for first in span[::BATCH]:
            pictures = [view.of(frame) for frame in islice(stream, BATCH)]
            states = [likeliest_state(picture, scenes) for picture in pictures]
            # A crowd changes much of the picture too, but leaves the camera at rest.
            is_knocked = (
                latest[states[-1]] is AT_REST
                and _is_jolted(pictures[0], pictures[-1])
                and find(pictures[-1], states[-1]) is not AT_REST
            )
            cameras = []
            is_lost = []
            for row, (picture, number) in enumerate(zip(pictures, states, strict=True)):
                state = sampled.states[number]
                # A camera that the sample of frames saw at rest is only watched, in case it is knocked.
                is_moving = (
                    state.drifts or latest[number] is not AT_REST or is_knocked or len(set(states)) > 1
                )
                found = (
                    find(picture, number)
                    if state.has_landmarks and (is_moving or not row)
                    else latest[number]
                )
                latest[number] = latest[number] if found is None else found
                cameras.append(latest[number])
                is_lost.append(found is None)
            yield _Steadied(first, pictures, states, cameras, is_lost, np.array(latest))


def _is_jolted(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether much of the picture changes, as it does when the camera moves."""
    change = cv2.absdiff(*(probes_of(picture, N_PROBES) for picture in (one, other)))
    return bool(np.mean(change > JOLT[0]) > JOLT[1])


def _batches(
    steadied: Generator[_Steadied, None, None],
    scenes: np.ndarray,
    sampled: SampledScene,
    region: np.ndarray | None,
    parameters: StillParameters,
) -> Generator[Batch, None, None]:
    rules = for_spots(parameters.sampling.blobs) if sampled.is_spotted else parameters.sampling.blobs
    with closing(made_ahead(steadied, 2)) as stream:
        for first, pictures, states, cameras, is_lost, guesses in stream:
            expected = {state: eight_bit(scenes[state]) for state in set(states)}
            seen = []
            brightened = []
            levels = []
            for picture, number, camera in zip(pictures, states, cameras, strict=True):
                state = sampled.states[number]
                seen.append(subtract(picture, expected[number], camera, state.is_uneven))
                brightened.append(state.brightened(seen[-1], camera))
                levels.append(level_in(state.level, seen[-1].light, camera))
            residuals = [
                one.residual
                if region is None
                else one.residual * allowed_at(region, index, sampled.view.size)
                for index, one in enumerate(brightened, first)
            ]
            found = find_foreground(residuals, levels, sampled.sizes, rules)
            covered = found.select(found.frame == len(seen) - 1).mask(scenes.shape[1:3])
            empty = cv2.erode((~covered).view(np.uint8), CLEARANCE)
            empty = warped(empty, cameras[-1], np.zeros_like(empty), inverse=True)
            if seen[-1].light.gain > MIN_GAIN:
                latest = warped(seen[-1].picture, cameras[-1], expected[states[-1]], inverse=True)
                cv2.accumulateWeighted(latest, scenes[states[-1]], LEARNING_RATE, empty)
            ends_window = (first + len(seen) - sampled.span.start) % WINDOW == 0
            learned = scenes.copy() if ends_window else None
            known = np.where(np.array(is_lost)[:, None, None], np.float32(np.nan), cameras)
            yield Batch(first, brightened, found, known, states, learned, guesses)


def measured(batch: Batch, tracker: ForegroundTracker, first_blob: int) -> Scan:
    pictures, residuals, lights = zip(*batch.seen, strict=True)
    found = batch.foreground
    colour = found.values_in(pictures)
    blobs = measure_blobs(batch.first, found, found.values_in(residuals), colour)
    sums = np.add.reduceat(colour, offsets_of(found.length)[:-1], dtype=np.int32)
    means = np.transpose([np.bincount(found.blob, channel) for channel in sums.T]) / blobs.area[:, None]
    found = found._replace(blob=found.blob + first_blob)
    features = tracker.advance(found, colour, len(pictures))
    gains = np.array([light.gain for light in lights])
    return Scan(blobs, as_rgb(means), features, batch.cameras, gains, np.array(batch.states, np.int8))
