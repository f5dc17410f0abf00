"""The "Face clustering" and "Shape clustering" dock widgets."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui.widgets import Table
from napari.layers import Image, Labels, Layer
from napari.utils.history import get_open_history
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QFileDialog, QHeaderView

from napari_gops.faces import FaceSettings
from napari_gops.io.colours import label_hex
from napari_gops.io.images import ImageFolder
from napari_gops.io.objects import LabelledObjects
from napari_gops.plugin.dialogs import ask_to_save
from napari_gops.plugin.dock import Dock, layer_choice
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.images.layers import RESULT, Drawing, draw, present, source_of
from napari_gops.plugin.images.reader import layer_data
from napari_gops.plugin.layout import button, column, folded, paragraph, row
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress
from napari_gops.runs.clusters import ClusterResult
from napari_gops.runs.images import cluster_faces, cluster_shapes
from napari_gops.shapes import ShapeSettings
from napari_gops.subspace.settings import ClusterSettings

N_LISTED = 5  # skipped files named in the dock; the CSV has them all
TABLE_HEIGHT = 220  # pixels


class ClusterWidget(Dock):
    """Choose the images, press Cluster, and export what is found."""

    model: type[ClusterSettings]
    cluster_images: Callable[..., ClusterResult]
    expects: str
    sheet_key: str

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self.viewer = inspect.unwrap(napari_viewer)  # through a proxy, no layer would be itself
        self.result: ClusterResult | None = None
        self.source = layer_choice(self.viewer, self._offers, "Images", "The layer to cluster.")
        self.open_button = button("Open folder…", "Add a folder of images, subfolders included.", self._open)
        self.form = SettingsForm(self.model)
        self.controls = RunControls(self.viewer, "Cluster", "Group the chosen layer's images.")
        self.table, self.key = _table(), paragraph()
        self.csv_button = button("Export CSV…", "Write each image's name and cluster.", self._write_csv)
        self.copy_button = button(
            "Copy to folders…",
            "Copy the files into a folder for each cluster, within a new folder that you name. "
            "The originals stay as they are. Needs images that were opened from a folder.",
            self._copy_files,
        )
        self._outcome = column(self.table, self.key, row(self.csv_button, self.copy_button))
        note = paragraph()
        note.value = self.expects
        super().__init__(
            note,
            self.open_button,
            column(self.source, *self.form.take("n_clusters"), labels=True),
            folded("Method", self.form.rest()),
            self.controls,
            self._outcome,
        )
        self._outcome.visible = False
        self.controls.button.clicked.connect(self._cluster)
        self.controls.busy_changed.connect(self._show_busy)
        self.viewer.layers.events.inserted.connect(self._follow_new_layer, position="last")
        self.viewer.layers.selection.events.active.connect(self._follow_selection)
        self._follow_selection()

    def accepts(self, layer: Layer) -> bool:
        return isinstance(layer, Image) and layer.ndim == 3

    def _offers(self, layer: Layer) -> bool:
        return self.accepts(layer) and RESULT not in layer.metadata

    def _cluster(self) -> None:
        with self.controls.reporting_errors():
            layer, settings = self.source.value, self.form.settings
            if layer is None:
                raise ValueError(
                    "There is nothing to cluster. Open a folder, or a sample from the File menu."
                )
            source, is_labels, cluster = source_of(layer), isinstance(layer, Labels), self.cluster_images

            def job(progress: Progress) -> tuple[ClusterResult, Drawing]:
                images = LabelledObjects(source, progress) if is_labels else source
                result = cluster(images, settings=settings, progress=progress)
                progress.report("Drawing")
                return result, draw(result)

            self.controls.start(job, lambda done: present(self.viewer, *done, layer), needs=[layer])

    def _follow_new_layer(self, event: Any) -> None:
        if self._offers(event.value):
            self.source.value = event.value

    def _follow_selection(self) -> None:
        """The table and the exports belong to the result whose layer was selected last."""
        layer = self.viewer.layers.selection.active
        result = None if layer is None else layer.metadata.get(RESULT)
        if result is not None and result is not self.result and isinstance(result.settings, self.model):
            self._describe(result)

    def _describe(self, result: ClusterResult) -> None:
        self.result = result
        clusters = range(1, result.n_clusters + 1)
        self.table.value = {
            "Cluster": list(clusters),
            "Members": np.bincount(result.labels)[1:].tolist(),
            "Confidence": [f"{result.confidence[result.labels == k].mean():.0%}" for k in clusters],
        }
        for cluster in clusters:
            self.table.native.item(cluster - 1, 0).setData(
                Qt.ItemDataRole.DecorationRole, QColor(label_hex(cluster))
            )
        key = [] if isinstance(result.stills, LabelledObjects) else [self.sheet_key]
        self.key.value = "\n\n".join([result.summary, *result.notes(N_LISTED), *key])
        self.copy_button.enabled = result.stills.files is not None
        self._outcome.visible = True

    def _show_busy(self, busy: bool) -> None:
        self._outcome.enabled = self.open_button.enabled = not busy

    def _open(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.native, "Open a folder", get_open_history()[0]):
            self.controls.start(
                lambda progress: ImageFolder(Path(folder), progress),
                lambda stills: self.viewer.add_layer(Layer.create(*layer_data(stills))),
            )

    def _write_csv(self) -> None:
        self._export("Export the clusters", ".csv", lambda result, path, _: result.write_csv(path))

    def _copy_files(self) -> None:
        self._export("Name a new folder for the clusters", "", ClusterResult.copy_files)

    def _export(
        self, title: str, ending: str, write: Callable[[ClusterResult, Path, Progress], None]
    ) -> None:
        result = self.result
        if result is not None and (path := ask_to_save(self.native, title, "clusters", ending)):
            self.controls.start(
                lambda progress: write(result, path, progress), lambda _: self.controls.say(f"Wrote {path}")
            )


class FaceWidget(ClusterWidget):
    model = FaceSettings
    cluster_images = staticmethod(cluster_faces)
    expects = "Groups faces by person, under any lighting. It expects roughly aligned crops of one pose."
    sheet_key = (
        "Each cluster begins with its mean and three basis images. ◆ marks its least sure members. "
        "Hover over a face for its name."
    )


class ShapeWidget(ClusterWidget):
    model = ShapeSettings
    cluster_images = staticmethod(cluster_shapes)
    expects = "Groups silhouettes, or the objects of a Labels layer, by outline, at any rotation and size."
    sheet_key = "◆ marks each cluster's least sure members. Hover over a shape for its name."

    def accepts(self, layer: Layer) -> bool:
        return isinstance(layer, Labels) or super().accepts(layer)


def _table() -> Table:
    table = Table()
    table.read_only = True
    table.native.verticalHeader().hide()
    table.native.verticalHeader().setDefaultSectionSize(22)
    table.native.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    table.native.setFixedHeight(TABLE_HEIGHT)
    return table
