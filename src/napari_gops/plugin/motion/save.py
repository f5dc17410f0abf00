"""Saving, opening and exporting."""

from functools import partial
from typing import Any

from magicgui.widgets import Container, PushButton
from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtWidgets import QMenu

from napari_gops.io.extensions import (
    IMAGE_EXTENSIONS,
    RUN_EXTENSION,
    TIFF_EXTENSIONS,
    TRACK_EXTENSIONS,
    VIDEO_EXTENSIONS,
    has_extension,
)
from napari_gops.io.settings_file import read_settings, write_settings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import button, menu_button, menu_text, row
from napari_gops.plugin.motion.layers import video_layer_of
from napari_gops.plugin.motion.opening import open_in_background
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.presentation import Presentation
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.source import Source, can_be_source, likely_time_axis
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress


class SavePanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.save = button(
            "Save run…",
            "Keep the tracks, corrections, names and settings in one file, to drop on napari another day.",
            lambda: self._export("run"),
        )
        self.export = menu_button("Export", "Write the result for other programs.", self._list_exports)
        self.locate = menu_button(
            "Locate video", "Point to the clip that these tracks came from.", self._list_clips
        )
        super().__init__(viewer, run, row(self.save, self.export), self.locate)
        self.native.layout().addStretch()

    def show_session(self, session: Session | None) -> None:
        super().show_session(session)
        self.locate.visible = session is not None and session.layers.masks is None

    def _list_exports(self, menu: QMenu) -> None:
        from napari_gops.runs.exports import EXPORTS

        for what, kind in EXPORTS.items():
            if what != "run":
                action: Any = menu.addAction(f"{kind.title}…", partial(self._export, what))
                action.setEnabled(self.session.result.frames is not None or not kind.needs_video)

    def _export(self, what: str) -> None:
        from napari_gops.runs.exports import EXPORTS, export

        result, kind = self.session.result, EXPORTS[what]
        if path := ask_to_save(self.native, kind.title, self.session.name, kind.ending):
            self._run.start(partial(export, result, path, what), lambda _: self._run.say(f"Wrote {path}"))

    def _list_clips(self, menu: QMenu) -> None:
        menu.addAction("In a file…", self._locate_file)
        for layer in self._viewer.layers:
            if isinstance(layer, Image) and can_be_source(layer):
                menu.addAction(f"In the layer {menu_text(layer.name)}", partial(self._use_layer, layer))

    def _use_layer(self, layer: Image) -> None:
        session, dims = self.session, self._viewer.dims
        source = Source.on_screen(layer, dims, likely_time_axis(layer, dims))

        def attach(_: Progress) -> Presentation:
            return Presentation(session.result.with_video(source.clip()), source, session)

        self._run.start(attach, lambda presentation: presentation.steps(self._viewer), needs=[layer])

    def _locate_file(self) -> None:
        session = self.session
        title = "Locate the video, or any frame in a folder of frames"
        if not (path := ask_to_open(self.native, title, (*VIDEO_EXTENSIONS, *IMAGE_EXTENSIONS))):
            return
        clip = path if has_extension(path, (*VIDEO_EXTENSIONS, *TIFF_EXTENSIONS)) else path.parent

        def attach(_: Progress) -> Presentation:
            result = session.result.with_video(clip)
            return Presentation(result, Source.of(video_layer_of(result)), session)

        self._run.start(attach, lambda presentation: presentation.steps(self._viewer))


def open_button(viewer: ViewerModel, run: RunControls) -> PushButton:
    def choose() -> None:
        if path := ask_to_open(run.native, "Open", (*VIDEO_EXTENSIONS, RUN_EXTENSION, *TRACK_EXTENSIONS)):
            open_in_background(viewer, run, [path])

    return button("Open…", "Open a video, a saved run or a track file. You can also drop it here.", choose)


def settings_buttons(form: SettingsForm[MotionSettings], run: RunControls) -> Container:
    def save() -> None:
        with run.reporting_errors():
            if path := ask_to_save(run.native, "Settings", "settings", ".json"):
                write_settings(path, form.settings)
                run.say(f"Wrote {path}")

    def load() -> None:
        with run.reporting_errors():
            if path := ask_to_open(run.native, "Load settings", (".json",)):
                form.settings = read_settings(path, MotionSettings)
                run.say(f"Loaded {path}")

    def reset() -> None:
        form.settings = MotionSettings.model_validate({})

    return row(
        button("Save…", "Keep these settings for another clip, or for the command's --settings.", save),
        button("Load…", "Use settings that were saved.", load),
        button("Defaults", "Put every setting back to its default.", reset),
    )
