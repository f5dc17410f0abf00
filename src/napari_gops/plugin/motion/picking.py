"""Clicking a motion in the picture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel

from napari_gops.objects.labelling import BACKGROUND
from napari_gops.plugin.layers import to_data, to_world
from napari_gops.plugin.motion.session import Session, sessions_in

REACH = 24  # screen pixels between a click and the point that it picks
JITTER = 4  # screen pixels that the mouse may move within a click


def enable_picking(viewer: ViewerModel) -> None:
    if _on_press not in viewer.mouse_drag_callbacks:
        viewer.mouse_drag_callbacks.append(_on_press)


def _on_press(viewer: ViewerModel, event: Any) -> Iterator[None]:
    """A click chooses the object that it hits. A click anywhere else, or on it again, chooses none."""
    active = viewer.layers.selection.active
    if event.button != 1 or (active is not None and active.mode != "pan_zoom"):
        return
    pressed_at = np.array(event.pos)
    position = event.position
    direction = event.view_direction if viewer.dims.ndisplay == 3 else None
    yield
    while event.type == "mouse_move":
        if np.abs(event.pos - pressed_at).max() > JITTER:
            return
        yield
    for session in sessions_in(viewer):
        if direction is None:
            motion = _motion_at(viewer, session, position)
        elif (masks := session.layers.masks) is not None and masks.visible:
            ray = {"view_direction": direction, "dims_displayed": list(viewer.dims.displayed)}
            motion = int(masks.get_value(position, world=True, **ray) or 0) or None
        else:
            continue
        if motion is None or session.chosen == (motion,) or (motion <= BACKGROUND and session.chosen):
            session.choose()
        else:
            session.choose(motion)


def _motion_at(viewer: ViewerModel, session: Session, position: tuple[float, ...]) -> int | None:
    """By its outline, or else by the nearest of the feature tracks and the objects' positions."""
    layer, plane, result = session.layers.points, session.layers.plane, session.result
    if not any(layer.visible for layer in session.layers):
        return None
    clicked = to_data(layer, position, viewer.dims.units)
    if session.layers.masks is not None:
        pixel = np.round(clicked[list(plane.axes[1:])]).astype(int)
        is_inside = np.all((pixel >= 0) & (pixel < result.masks.shape[1:]))
        if is_inside and (motion := int(result.masks[session.frame][tuple(pixel)])):
            return motion
    tracks, points = result.trajectories.at(session.frame)
    motions = result.labels[tracks]
    if session.overview is not None:
        here = session.overview.objects.select(session.overview.objects.frame == session.frame)
        motions, points = np.r_[motions, here.motion], np.r_[points, here.position]
    if not len(motions):
        return None
    coordinates = plane.coordinates(np.full(len(motions), session.frame), points)
    nearest = np.linalg.norm((coordinates - clicked) * layer.scale, axis=1).argmin()
    gap = np.subtract(*(to_world(layer, end, viewer.dims.units) for end in (coordinates[nearest], clicked)))
    within_reach = np.linalg.norm(gap) * viewer.scene.camera.zoom <= REACH
    return int(motions[nearest]) if within_reach else None
