"""What the user should hear about a still scene: what was guessed, what was left out, and what to try."""

import numpy as np

from napari_gops.detection.background.sampling import SampledScene
from napari_gops.detection.background.scan_log import Scanned
from napari_gops.linking.notes import when
from napari_gops.motion.knocks import PAUSE, find_knocks

LIGHT_STEP = 1.5  # the factor, from one frame to the next, that is more than flicker


def of_scan(
    scanned: Scanned, sampled: SampledScene, bad_frames: np.ndarray, flooded: np.ndarray
) -> list[str]:
    notes = []
    start = sampled.span.start
    knocks = find_knocks(scanned.cameras, sampled.view.size)
    if knocks:
        frames = start + np.array([knock.start for knock in knocks])
        notes.append(
            f"The camera or the arena shifts {_times(frames)}. Distances leave that out, and zones and lines "
            f"move with the floor, so draw them on a frame before {frames[0]}."
        )
    rows = np.setdiff1d(sampled.span, bad_frames) - start
    is_step = np.abs(np.diff(np.log(scanned.gains[rows]))) > np.log(LIGHT_STEP)
    # A new state that moves nothing is a new light.
    moves = np.array([state.moved is not None for state in sampled.states])[scanned.states[rows]]
    steps = rows[1:][is_step | ((np.diff(scanned.states[rows]) != 0) & (moves[1:] == moves[:-1]))]
    for knock in knocks:
        steps = steps[(steps < knock.start - PAUSE) | (steps >= knock.stop + PAUSE)]
    # Where the model explains nothing, as in a pan, the gains say nothing of the light.
    if len(steps) and not len(flooded) and sampled.sizes is not None:
        notes.append(
            f"The light changes sharply {_times(start + steps)}. That was allowed for; check the objects "
            "there."
        )
    if any(state.model.has_flicker for state in sampled.states):
        notes.append(
            "Something keeps changing in one place, such as a clock, glare or a shimmer, and was left "
            "out. Objects may be missed while they cross it. If it is an animal, teach a detector."
        )
    if len(flooded):
        notes.append(
            f"Most of the picture differs from the empty scene {when(flooded)}, so objects there are not to "
            'be trusted. Choose frames without the change or, if the camera moves, the scene "moving".'
        )
    return notes


def _times(frames: np.ndarray) -> str:
    return (
        f"at frame {frames[0]}" if len(frames) == 1 else f"{len(frames):,} times, first at frame {frames[0]}"
    )
