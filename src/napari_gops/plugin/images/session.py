"""A clustering on show: its layers, its history of corrections, and the cluster in focus.

The layers' metadata hold the session, so the docks and scripts all find the same one.
"""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.colormaps import DirectLabelColormap

from napari_gops.io.extensions import CLUSTERS_EXTENSION
from napari_gops.plugin.images.layers import (
    CLEAR,
    SELECTED,
    UNSELECTED,
    Drawing,
    Role,
    is_same_source,
    pictures_layer,
    source_of,
)
from napari_gops.plugin.layers import label_colormap, to_data, to_world
from napari_gops.plugin.work import Work
from napari_gops.runs.clusters import ClusterResult, load_clusters

RESULT, SESSION = "gops_clusters", "gops_clusters_session"  # keys in the layers' metadata
SELECTION = "selection"  # the role of the points that are added for selecting
VEIL = (0, 0, 0, 0.85)  # over the clusters that are not in focus
MOST_ZOOM = 4  # times the view of everything, so that a small cluster keeps its surroundings


class Session(Work):
    extension = CLUSTERS_EXTENSION
    result: ClusterResult

    def __init__(self, drawing: Drawing, source: Layer | None) -> None:
        super().__init__()
        self.drawing, self.result, self.source = drawing, drawing.result, source
        path = self.result.stills.path
        self.name = source.name if source is not None else path.name if path else "features"
        self._saved: ClusterResult | None = self.result
        self.viewer: ViewerModel | None = None
        self.focus: int | None = None
        self.layers = {role: self._new_layer(role, drawn) for role, drawn in drawing.roles.items()}

    @property
    def is_unsaved(self) -> bool:
        return self.result is not self._saved

    def mark_saved(self, result: ClusterResult | None) -> None:
        self._saved = result
        self.changed.emit()

    def is_shown_by(self, layer: Layer) -> bool:
        return layer in self.layers.values()

    def all_layers(self) -> list[Layer]:
        return [layer for layer in (self.source, *self.layers.values()) if layer is not None]

    def attach(self, viewer: ViewerModel) -> None:
        """Add the layers that the viewer lacks, and hide what would show through or around them."""
        self.viewer, is_sheet = viewer, self.drawing.sheet is not None
        for layer in viewer.layers:
            if layer is self.source or (is_sheet and layer.metadata.get(SESSION) not in (None, self)):
                layer.visible = False
        if self.source is not None and "faces" in self.layers:
            self.source.visible = True
        for role, layer in self.layers.items():
            if layer not in viewer.layers:
                viewer.add_layer(layer)
            layer.editable = role == SELECTION
        if is_sheet:
            viewer.tooltip.visible = True
            viewer.reset_view()

    def correct(self, change: ClusterResult | Drawing) -> None:
        """Show a corrected result, or a new run on the same images, as a step that can be undone."""
        self._begin_step()
        self._show(change)

    def _return_to(self, result: ClusterResult) -> None:
        self._show(result)

    def selection(self) -> Layer:
        """The layer with a point on each image, which is made when it is first wanted."""
        if SELECTION not in self.layers:
            self.layers[SELECTION] = self._new_layer(SELECTION, self.drawing.handles())
            self.layers[SELECTION].selected_data.events.items_changed.connect(self._colour_selection)
        return self.layers[SELECTION]

    def selected(self) -> list[int]:
        return sorted(self.layers[SELECTION].selected_data) if SELECTION in self.layers else []

    def restore_selection(self) -> None:
        """A point that was dragged, added or deleted goes back: the layer only pictures the result."""
        if (layer := self.layers.get(SELECTION)) is not None:
            layer.selected_data = set()
            _update(layer, self.drawing.handles())

    def cluster_under_pointer(self) -> int | None:
        """The cluster whose block of the sheet is level with the pointer."""
        if (sheet := self.drawing.sheet) is None or (viewer := self.viewer) is None:
            return None
        down, _ = to_data(self.layers["clusters"], viewer.cursor.position, viewer.dims.units)
        return sheet.cluster_in_row(down // sheet.cell[0])

    def go_to(self, cluster: int | None) -> None:
        """Bring a cluster into view, and veil the others. None shows them all."""
        self.focus = cluster
        self._veil()
        if (viewer := self.viewer) is not None:
            viewer.reset_view()
            if cluster is not None:
                self._look_at(viewer, self.result.members(cluster))
        self.changed.emit()

    def _colour_selection(self) -> None:
        layer = self.layers[SELECTION]
        is_selected = np.isin(np.arange(len(layer.data)), self.selected())
        layer.face_color = np.where(is_selected[:, None], SELECTED, UNSELECTED)

    def _look_at(self, viewer: ViewerModel, members: np.ndarray) -> None:
        in_world = partial(to_world, units=viewer.dims.units)
        layer, centres = self.layers["clusters"], self.drawing.centres[members]
        reach = np.r_[np.zeros(layer.ndim - 2), self.drawing.size, self.drawing.size]
        places = [in_world(layer, place)[-2:] for place in (centres.min(0) - reach, centres.max(0) + reach)]
        if self.drawing.sheet is not None:  # its block begins with its number
            places.append(in_world(layer, (centres[0, 0], 0)))
        surest = in_world(layer, centres[0])[:-2]
        if "faces" in self.layers and self.source is not None and self.result.pictures is not None:
            places += [in_world(self.source, corner)[-2:] for corner in self.source.extent.data]
            surest = in_world(self.source, (self.result.pictures[members[0]], 0, 0))[:-2]
        for axis, position in enumerate(surest, -2 - len(surest)):
            viewer.dims.set_point(axis, position)
        camera, everything = viewer.scene.camera, np.ptp(viewer.layers.extent.world[:, -2:], axis=0)
        camera.center = (np.min(places, axis=0) + np.max(places, axis=0)) / 2
        camera.zoom *= np.clip((everything / np.ptp(places, axis=0)).min(), 1, MOST_ZOOM)

    def _veil(self) -> None:
        if self.drawing.sheet is None:
            shown = self.result.clusters if self.focus is None else [self.focus] * bool(self.focus)
            self.layers["clusters"].colormap = label_colormap(shown)
        elif self.focus is None:
            self.layers["names"].colormap = label_colormap([])
        else:
            clear = dict.fromkeys([0, *(self.result.members(self.focus) + 1).tolist()], CLEAR)
            self.layers["names"].colormap = DirectLabelColormap(color_dict={**clear, None: VEIL})

    def _show(self, change: ClusterResult | Drawing) -> None:
        drawing = change if isinstance(change, Drawing) else Drawing(change, self.source)
        is_new_run = drawing.result.stills is not self.result.stills
        self.drawing, self.result = drawing, drawing.result
        if is_new_run or self.focus not in self.result.labels.tolist():
            self.focus = None
        if is_new_run:
            self._replace_layers()
        else:
            for role, drawn in drawing.roles.items():
                _update(self.layers[role], drawn)
            self.restore_selection()
        for layer in self.layers.values():
            layer.metadata[RESULT] = self.result
        self._veil()
        self.changed.emit()

    def _replace_layers(self) -> None:
        old = self.layers.values()
        self.layers = {role: self._new_layer(role, drawn) for role, drawn in self.drawing.roles.items()}
        if (viewer := self.viewer) is not None:
            for layer in filter(viewer.layers.__contains__, old):
                viewer.layers.remove(layer)
            self.attach(viewer)

    def _new_layer(self, role: str, drawn: Role) -> Layer:
        own = {"name": f"{self.name} {role}", "metadata": {RESULT: self.result, SESSION: self}}
        layer = Layer.create(drawn.data, drawn.fixed | drawn.changing | own, drawn.kind)
        layer.bind_key("Control-Z", lambda _: self.undo(), overwrite=True)
        layer.bind_key("Control-Shift-Z", lambda _: self.redo(), overwrite=True)
        return layer


def _update(layer: Layer, drawn: Role) -> None:
    if drawn.kind != "shapes":  # the faces stay where they are
        editable = layer.editable
        with layer.events.data.blocker() if editable else nullcontext():
            layer.data = drawn.data
        layer.editable = editable
    for name, value in drawn.changing.items():
        setattr(layer, name, value)


def session_of(layer: Layer | None) -> Session | None:
    """The session that this layer pictures."""
    session = None if layer is None else layer.metadata.get(SESSION)
    return session if session is not None and layer in session.layers.values() else None


def present(viewer: ViewerModel, drawing: Drawing, source: Layer | None) -> Session:
    """Show a result, in place of an earlier one on the same images."""
    for session in filter(None, map(session_of, viewer.layers)):
        if is_same_source(session.result.stills.origin, drawing.result.stills.origin):
            session.viewer, session.source = viewer, source
            is_new_run = drawing.result.stills is not session.result.stills
            session.correct(drawing)
            if is_new_run:  # nothing in it is the user's yet
                session.mark_saved(drawing.result)
            break
    else:
        session = Session(drawing, source)
    session.attach(viewer)
    return session


def show_clusters(viewer: ViewerModel, result: ClusterResult) -> list[Layer]:
    """Add a result's layers, in place of those of an earlier result on the same images, and return them."""
    pictures = (
        layer for layer in viewer.layers if hasattr(layer, "multiscale") and RESULT not in layer.metadata
    )
    source = next(
        (layer for layer in pictures if is_same_source(source_of(layer), result.stills.origin)), None
    )
    if source is None and (source := pictures_layer(result.stills)) is not None:
        viewer.add_layer(source)
    return list(present(viewer, Drawing(result, source), source).layers.values())


def open_clusters(path: Path) -> list[Layer]:
    """The layers of a saved clustering, after that of its photos or frames if it has any."""
    result = load_clusters(path)
    source = pictures_layer(result.stills)
    return [*([] if source is None else [source]), *Session(Drawing(result, source), source).layers.values()]
