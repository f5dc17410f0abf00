"""The mouse on the layer of marks: a click or a drag marks, and the other buttons or Space pan."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer

from napari_gops.plugin.motion.picking import JITTER

LEFT = 1
Position = tuple[float, ...]


class Gestures:
    """Positions are the viewer's. `on_click` also learns whether Shift was held."""

    def __init__(
        self,
        viewer: ViewerModel,
        on_click: Callable[[Position, bool], None],
        on_drag: Callable[[Position, Position], None],
        on_drop: Callable[[Position, Position], None],
    ) -> None:
        self._viewer = viewer
        self._on_click = on_click
        self._on_drag = on_drag
        self._on_drop = on_drop

    def attach(self, layer: Layer) -> None:
        layer.mouse_pan = False
        layer.mouse_drag_callbacks.append(self._on_press)
        layer.bind_key("Space", _pan_while_held, overwrite=True)

    def _on_press(self, layer: Layer, event: Any) -> Iterator[None]:
        """Alt and a drag is napari's zoom box."""
        if layer.mouse_pan or not layer.visible or layer.mode != "pan_zoom" or "Alt" in event.modifiers:
            return
        yield from self._mark(event) if event.button == LEFT else self._pan(event)

    def _mark(self, event: Any) -> Iterator[None]:
        pressed_at = np.array(event.pos)
        start = event.position
        has_shift = "Shift" in event.modifiers
        is_dragged = False
        while True:
            yield
            is_dragged = is_dragged or np.abs(event.pos - pressed_at).max() > JITTER
            if event.type != "mouse_move":
                break
            if is_dragged:
                self._on_drag(start, event.position)
        if is_dragged:
            self._on_drop(start, event.position)
        else:
            self._on_click(start, has_shift)

    def _pan(self, event: Any) -> Iterator[None]:
        camera = self._viewer.scene.camera
        held = np.array(event.position)
        yield
        while event.type == "mouse_move":
            shift = (held - event.position)[list(self._viewer.dims.displayed[-2:])]
            camera.center = tuple(camera.center[-2:] + shift)
            yield


def _pan_while_held(layer: Layer) -> Iterator[None]:
    layer.mouse_pan = True
    yield
    layer.mouse_pan = False
