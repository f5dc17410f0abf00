"""The "Face clustering" and "Shape clustering" dock widgets."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.layers import Image, Labels, Layer
from napari.utils.history import get_open_history
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog

from napari_gops.faces import FaceSettings
from napari_gops.io.atomic import protecting
from napari_gops.io.extensions import CLUSTERS_EXTENSION
from napari_gops.io.stills.feature_tables import FEATURE_EXTENSIONS
from napari_gops.io.stills.images import ImageFolder
from napari_gops.io.stills.label_images import LabelledObjects
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.dock import Dock, layer_choice
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.guard import guard_of
from napari_gops.plugin.images.correct import Corrections
from napari_gops.plugin.images.layers import Drawing, source_of
from napari_gops.plugin.images.reader import N_LISTED, layer_data
from napari_gops.plugin.images.session import RESULT, Session, open_clusters, present, session_of
from napari_gops.plugin.layout import button, column, counted, folded, paragraph, row
from napari_gops.plugin.recovery_offer import RecoveryOffer
from napari_gops.plugin.run_controls import ERROR_STYLE, RunControls
from napari_gops.progress import Progress
from napari_gops.runs.clusters import ClusterResult
from napari_gops.runs.images import cluster_faces, cluster_features, cluster_shapes
from napari_gops.shapes import ShapeSettings
from napari_gops.subspace.features import FeatureSettings
from napari_gops.subspace.settings import ClusterSettings

REST_MILLISECONDS = 400  # for which the count or the sensitivity must rest before the images are regrouped
PIXELS = "pixels"  # the choice of no features


class ClusterWidget(Dock):
    """Choose the images, press Cluster, correct what is found, and export it."""

    model: type[ClusterSettings]
    cluster_images: Callable[..., ClusterResult]
    expects: str
    sheet_key: str

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self.viewer = inspect.unwrap(napari_viewer)  # through a proxy, no layer would be itself
        self.session: Session | None = None
        self._feature_files: list[Path] = []
        self.source = layer_choice(self.viewer, self._offers, "Images", "The layer to cluster.")
        self.features = layer_choice(
            self.viewer,
            _has_features,
            "Compare",
            "The images themselves, or features from elsewhere with a row for each: a layer's, or a file's.",
            first=lambda: [("The images", PIXELS), *((path.name, path) for path in self._feature_files)],
        )
        self.open_button = button("Open folder…", "Add a folder of images, subfolders included.", self._open)
        self.features_button = button(
            "Open features…",
            "Compare the rows of an .npy or CSV file, such as embeddings from a face network.",
            self._open_features,
        )
        self.form, self.feature_form = SettingsForm(self.model), SettingsForm(FeatureSettings)
        self.controls = RunControls(
            self.viewer, "Cluster", "Group the chosen layer's images.", with_message=False
        )
        self.corrections = Corrections(self.viewer, self.controls)
        self.table, self.warning, self.key = self.corrections.table, paragraph(), paragraph()
        self.warning.native.setStyleSheet(ERROR_STYLE)
        self.save_button = button("Save…", "Keep the clusters, corrections and names, to reopen.", self._save)
        self.csv_button = button("Export CSV…", "Write each image's name and cluster.", self._write_csv)
        self.copy_button = button(
            "Copy to folders…",
            "Copy the files into a folder for each cluster, called by its name, within a new folder. "
            "The originals stay as they are. Needs images that were opened from a folder.",
            self._copy_files,
        )
        exports = row(self.save_button, self.csv_button, self.copy_button)
        self._outcome, self._note = column(self.warning, self.corrections, exports), paragraph()
        self._note.value = self.expects
        self._openers = row(self.open_button, self.features_button)
        grouping = self.form.take("n_clusters", "sensitivity")
        others = *self.form.rest(), *self.feature_form.take("metric")
        self.recovery = RecoveryOffer(
            self.viewer, self.controls, CLUSTERS_EXTENSION, lambda path, _: open_clusters(path), open_dock_for
        )
        super().__init__(
            self.recovery,
            self._note,
            self._openers,
            column(self.source, self.features, *grouping, labels=True),
            folded("More settings", column(*others, labels=True)),
            self.controls,
            self._outcome,
            self.controls.message,
            self.key,
        )
        self._outcome.visible = False
        self._guard = guard_of(self.viewer)
        self.recovery.offer_next()
        self._rest = QTimer(self.native)
        self._rest.setSingleShot(True)
        self._rest.timeout.connect(self._regroup)
        for control in grouping:
            control.changed.connect(self._wait_for_rest)
        for control in (self.features, *self.form.controls.values()):
            control.changed.connect(self._grey_out)
        self.controls.button.clicked.connect(self._cluster)
        self.controls.busy_changed.connect(self._show_busy)
        self.viewer.layers.events.inserted.connect(self._follow_new_layer, position="last")
        self.viewer.layers.selection.events.active.connect(self._follow_selection)
        self._follow_selection()
        self._grey_out()

    @property
    def result(self) -> ClusterResult | None:
        return None if self.session is None else self.session.result

    def accepts(self, layer: Layer) -> bool:
        return isinstance(layer, Image) and layer.ndim == 3

    def _offers(self, layer: Layer) -> bool:
        return self.accepts(layer) and RESULT not in layer.metadata

    def _cluster(self) -> None:
        self._rest.stop()
        with self.controls.reporting_errors():
            layer, cluster = self.source.value, self._chosen_way()
            if layer is None and self.features.value == PIXELS:
                raise ValueError(
                    "There is nothing to cluster. Open a folder, or a sample from the File menu."
                )
            source, is_labels = None if layer is None else source_of(layer), isinstance(layer, Labels)

            def job(progress: Progress) -> Drawing:
                result = cluster(LabelledObjects(source, progress) if is_labels else source, progress)
                progress.report("Drawing")
                return Drawing(result, layer)

            self.controls.start(
                job, lambda done: self._take_up(present(self.viewer, done, layer)), needs=[layer]
            )

    def _chosen_way(self) -> Callable[[Any, Progress], ClusterResult]:
        settings, features, cluster = self.form.settings, self.features.value, self.cluster_images
        if features == PIXELS:
            return lambda images, progress: cluster(images, settings=settings, progress=progress)
        table = features.features.copy() if isinstance(features, Layer) else features
        by_rows = partial(
            cluster_features,
            table,
            settings=FeatureSettings.like(settings, self.feature_form.settings.metric),
        )
        return lambda images, progress: by_rows(images=images, progress=progress)

    def _wait_for_rest(self) -> None:
        self._rest.start(REST_MILLISECONDS)

    def _regroup(self) -> None:
        """The count and the sensitivity act at once on the result of the chosen images."""
        session, asked = self.session, self.form.settings
        if session is None or session not in map(session_of, self.viewer.layers):
            return
        if session.source not in (None, self.source.value) or _grouping(asked) == _grouping(
            session.result.settings
        ):
            return
        if self.controls.busy:
            return self._wait_for_rest()
        job = partial(session.result.regroup, asked.n_clusters, sensitivity=asked.sensitivity)
        self.corrections.in_background(job, lambda moved: f"{counted(moved, 'image')} changed cluster.")

    def _grey_out(self) -> None:
        settings, reasons = self.form.settings, {}
        if by_features := self.features.value != PIXELS:
            own = self.model.model_fields.keys() - ClusterSettings.model_fields.keys()
            reasons = dict.fromkeys(own, "Features are compared, and not the images.")
        is_papers = not by_features and {"plain", "landmarks"} & set(dict(settings).values())
        if settings.n_clusters is not None:
            reasons["sensitivity"] = "The count is given."
        elif settings.method != "default" or is_papers:
            reasons["sensitivity"] = "The paper's ways have none."
        self.form.grey_out(reasons)
        self.feature_form.grey_out({} if by_features else {"metric": "The images are compared."})

    def _follow_new_layer(self, event: Any) -> None:
        if self._offers(event.value):
            self.source.value = event.value

    def _follow_selection(self) -> None:
        """The table and the exports belong to the result whose layer was selected last."""
        self.features.reset_choices()  # a layer may have been given features since it was added
        session = session_of(self.viewer.layers.selection.active)
        if session is not None and isinstance(session.result.settings, self.model | FeatureSettings):
            self._take_up(session)

    def _take_up(self, session: Session) -> None:
        if session is not self.session:
            if self.session is not None:
                self.session.changed.disconnect(self._describe)
            self.session, session.viewer = session, self.viewer
            session.changed.connect(self._describe)
            self._describe()

    def _describe(self) -> None:
        assert self.session is not None
        result = self.session.result
        self.corrections.show_session(self.session)
        self.warning.value, self.warning.visible = result.warning or "", bool(result.warning)
        notes = [note for note in result.notes(N_LISTED) if note != result.warning]
        if self._guard is not None:
            notes += self._guard.notes_on(self.session)
        key = (
            [self.sheet_key] if isinstance(result.settings, self.model) and self.session.drawing.sheet else []
        )
        self.key.value = "\n\n".join([result.summary, *notes, *key])
        self.copy_button.enabled = result.stills.files is not None
        self._outcome.visible, self._note.visible = True, False
        if not self._rest.isActive():  # the controls follow the result, unless the user is moving them
            self.form.settings = ClusterSettings(
                **_grouping(result.settings), method=self.form.settings.method
            )
            self._rest.stop()

    def _show_busy(self, busy: bool) -> None:
        self._outcome.enabled = self._openers.enabled = not busy

    def _open(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.native, "Open a folder", get_open_history()[0]):
            self.controls.start(
                lambda progress: ImageFolder(Path(folder), progress),
                lambda stills: self.viewer.add_layer(Layer.create(*layer_data(stills))),
            )

    def _open_features(self) -> None:
        if path := ask_to_open(self.native, "Open a table of features", FEATURE_EXTENSIONS):
            self._feature_files = [known for known in self._feature_files if known.name != path.name] + [path]
            self.features.reset_choices()
            self.features.value = path

    def _save(self) -> None:
        self._export("Save the clustering", CLUSTERS_EXTENSION, ClusterResult.save)

    def _write_csv(self) -> None:
        self._export("Export the clusters", ".csv", lambda result, path, _: result.write_csv(path))

    def _copy_files(self) -> None:
        self._export("Name a new folder for the clusters", "", ClusterResult.copy_files)

    def _export(
        self, title: str, ending: str, write: Callable[[ClusterResult, Path, Progress], None]
    ) -> None:
        session, inputs = self.session, self._feature_files
        if session is not None and (path := ask_to_save(self.native, title, "clusters", ending)):
            result = session.result

            def job(progress: Progress) -> None:
                with protecting(inputs):
                    write(result, path, progress)

            def say_so(_: None) -> None:
                if ending == CLUSTERS_EXTENSION:
                    session.mark_saved(result)
                self.controls.say(f"Wrote {path}")

            self.controls.start(job, say_so)


class FaceWidget(ClusterWidget):
    model = FaceSettings
    cluster_images = staticmethod(cluster_faces)
    expects = (
        "Groups frontal faces by person, under any lighting: rough crops, or those in photos or a video."
    )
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


def open_dock_for(layer: Layer) -> None:
    """A reader is not told its viewer, so a saved clustering finds its dock once its layers are added."""
    viewer, session = napari.current_viewer(), session_of(layer)
    if viewer is not None and session is not None and layer in viewer.layers:
        session.attach(viewer)
        is_shapes = isinstance(session.result.settings, ShapeSettings) or session.drawing.sheet is None
        viewer.window.add_plugin_dock_widget("napari-gops", f"{'Shape' if is_shapes else 'Face'} clustering")


def _has_features(layer: Layer) -> bool:
    return RESULT not in layer.metadata and hasattr(layer, "features") and not layer.features.empty


def _grouping(settings: ClusterSettings) -> dict[str, Any]:
    return settings.model_dump(include={"n_clusters", "sensitivity"})
