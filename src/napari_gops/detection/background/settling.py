"""One course for the camera through all of the scene's states, and the frames between them."""

import numpy as np

from napari_gops.detection.background.drift import AT_REST
from napari_gops.detection.background.floor import Floor
from napari_gops.detection.background.scan_log import Scanned
from napari_gops.detection.background.states import State
from napari_gops.motion.frames import Size
from napari_gops.motion.knocks import find_knocks, poses_after

LONGEST = 16  # frames on each side of a change; over more, a guessed path would be worse than a cluttered one
AROUND = 128  # frames on each side, which show how much the objects usually cover
CLUTTERED = 2  # times that area


def with_floors(scanned: Scanned, states: tuple[State, ...]) -> Scanned:
    """With cameras from the first state's model, and not from each frame's own, which may be NaN."""
    cameras = scanned.cameras.copy()
    for number, state in enumerate(states):
        own = scanned.states == number
        cameras[own] = _bridged(cameras[own], np.isnan(cameras[own, 0, 0]))
        if state.floor is not AT_REST:
            cameras[own] = cameras[own] @ np.r_[state.floor, [[0, 0, 1]]]
    return scanned._replace(cameras=cameras)


def settled(scanned: Scanned, size: Size) -> Scanned:
    """Without the blobs of the few frames between two states, which no model explains."""
    changes = {*(1 + np.flatnonzero(np.diff(scanned.states))).tolist()}
    changes.update(*find_knocks(scanned.cameras, size))
    if not changes:
        return scanned
    span = scanned.span
    covered = scanned.covered
    is_unsettled = np.zeros(len(span), bool)
    for change in changes:
        before = np.arange(change - 1, max(change - AROUND, 0) - 1, -1)
        after = np.arange(change, min(change + AROUND, len(span)))
        # Either state may show more of the objects, but a short side may be all clutter.
        sides = [side for side in (before, after) if len(side) >= min(LONGEST, len(span) // 2)]
        usual = max(np.median(covered[side]) for side in sides)
        for side in (before[:LONGEST], after[:LONGEST]):
            is_unsettled[side] |= np.logical_and.accumulate(covered[side] > CLUTTERED * usual)
    cameras = _bridged(scanned.cameras, is_unsettled)
    return scanned._replace(cameras=cameras).without_frames(span.start + np.flatnonzero(is_unsettled))


def on_the_floor(scanned: Scanned, size: Size) -> Scanned:
    """With its `floor`, if there was a knock."""
    if not (knocks := find_knocks(scanned.cameras, size)):
        return scanned
    return scanned._replace(floor=Floor.of(poses_after(knocks, scanned.cameras), scanned.span.start, size))


def _bridged(cameras: np.ndarray, is_unknown: np.ndarray) -> np.ndarray:
    """The camera is taken to move evenly across the frames in which it is unknown."""
    if is_unknown.all():
        return np.broadcast_to(AT_REST, cameras.shape)
    cameras = cameras.copy()
    (known,) = np.nonzero(~is_unknown)
    for values in cameras.reshape(len(cameras), -1).T:
        values[is_unknown] = np.interp(np.flatnonzero(is_unknown), known, values[known])
    return cameras
