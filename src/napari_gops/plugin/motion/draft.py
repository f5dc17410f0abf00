"""Outlines that are not yet a result: those of a run that is under way, or of a preview."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.layers import Labels, Layer

from napari_gops.plugin.motion.canvas import Canvas
from napari_gops.plugin.motion.layers import outlines_layer
from napari_gops.plugin.motion.session import KEY, session_for
from napari_gops.plugin.motion.source import Source

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult

DRAFT = "draft"  # in the layer's metadata, in place of a session


def is_draft(layer: Layer) -> bool:
    return layer.metadata.get(KEY) == DRAFT


class Draft:
    """One layer, since each costs napari a tenth of a second. While it shows, it hides other outlines."""

    def __init__(self, viewer: ViewerModel, kind: str) -> None:
        self._viewer, self._kind = viewer, kind
        self.layer: Labels | None = None
        self._source: Source | None = None
        self._hidden: list[Layer] = []

    def show(self, result: "MotionResult", source: Source) -> None:
        if not source.is_same(self._source) or self.layer not in self._viewer.layers:
            self.clear()
        canvas = Canvas(source, source.plane, source.layer.name, {KEY: DRAFT})
        if self.layer is None:
            self._source = source
            self.layer = outlines_layer(canvas, self._kind, canvas.embedded(result.masks))
            self._add(self.layer, source)
        else:
            self.layer.data = canvas.embedded(result.masks)
        self.layer.editable = False

    def clear(self) -> None:
        for _ in self.clearing():
            pass

    def clearing(self) -> Iterator[None]:
        """In steps, between which the window can handle its events."""
        while self._hidden:
            self._hidden.pop().visible = True
            yield
        layer, self.layer, self._source = self.layer, None, None
        if layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _add(self, layer: Labels, source: Source) -> None:
        layers = self._viewer.layers
        session = session_for(self._viewer, source.layer)
        rivals = [*(session.layers if session else ()), *[source.layer] * source.is_labels]
        self._hidden = [layer for layer in rivals if layer.visible]
        for hidden in self._hidden:
            hidden.visible = False
        active = layers.selection.active  # on which a region may be half drawn
        self._viewer.add_layer(layer)
        layers.selection.active = active
