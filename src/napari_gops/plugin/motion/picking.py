"""Clicking a motion in the picture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel

from napari_gops.plugin.motion.session import Session, sessions_in

REACH = 24  # screen pixels between a click and the point that it picks
JITTER = 4  # screen pixels that the mouse may move within a click


def enable_picking(viewer: ViewerModel) -> None:
    if _on_press not in viewer.mouse_drag_callbacks:
        viewer.mouse_drag_callbacks.append(_on_press)


def _on_press(viewer: ViewerModel, event: Any) -> Iterator[None]:
    """A click shows the nearest point's motion alone, and the next click shows them all."""
    active = viewer.layers.selection.active
    if event.button != 1 or viewer.dims.ndisplay != 2 or (active is not None and active.mode != "pan_zoom"):
        return
    pressed_at, position = np.array(event.pos), event.position
    yield
    while event.type == "mouse_move":
        if np.abs(event.pos - pressed_at).max() > JITTER:
            return
        yield
    for session in sessions_in(viewer):
        session.show_alone(_motion_at(viewer, session, position) if session.focus is None else None)


def _motion_at(viewer: ViewerModel, session: Session, position: tuple[float, ...]) -> int | None:
    tracks, points = session.result.trajectories.at(session.frame)
    if not len(tracks) or not any(layer.visible for layer in session.layers):
        return None
    layer = session.layers.points
    coordinates = session.layers.plane.coordinates(np.full(len(tracks), session.frame), points)
    clicked = np.array(layer.world_to_data(position))
    nearest = np.linalg.norm((coordinates - clicked) * layer.scale, axis=1).argmin()
    gap = np.subtract(layer.data_to_world(coordinates[nearest]), layer.data_to_world(clicked))
    within_reach = np.linalg.norm(gap) * viewer.scene.camera.zoom <= REACH
    return int(session.result.labels[tracks[nearest]]) if within_reach else None
