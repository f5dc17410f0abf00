"""Saving, opening and exporting."""

from collections.abc import Callable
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
from napari_gops.io.saved.settings_file import read_settings, write_settings
from napari_gops.motion.settings import MotionSettings
from napari_gops.plugin.dialogs import ask_for_folder, ask_to_open, ask_to_save
from napari_gops.plugin.form import SettingsForm
from napari_gops.plugin.layout import button, menu_button, menu_text, row
from napari_gops.plugin.motion.folder_job import apply_to_folder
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
        self.batch = button(
            "Apply to a folder…",
            "Segment and measure every clip in a folder with these settings, scale, zones and lines, and "
            "write one table for them all.",
            self._apply_to_folder,
        )
        super().__init__(viewer, run, row(self.save, self.export), self.batch, self.locate)
        self.native.layout().addStretch()

    def show_session(self, session: Session | None) -> None:
        super().show_session(session)
        self.locate.visible = session is not None and session.layers.masks is None

    def _list_exports(self, menu: QMenu) -> None:
        from napari_gops.runs.exports import EXPORTS

        result, groups = self.session.result, dict.fromkeys(kind.group for kind in EXPORTS.values())
        menus: dict[str, Any] = {group: menu.addMenu(group) for group in groups if group}
        for what, kind in EXPORTS.items():
            if what != "run":
                action = menus.get(kind.group, menu).addAction(f"{kind.title}…", partial(self._export, what))
                has_video = result.frames is not None or not kind.needs_video
                action.setEnabled(has_video and not kind.lacks(result.settings.analysis))
        overview = self.session.overview
        if overview is not None and not overview.is_whole and self.session.layers.tracks is not None:
            menu.addAction("All objects, as a Tracks layer", self._add_whole_paths)

    def _export(self, what: str) -> None:
        from napari_gops.runs.exports import EXPORTS, export

        session, result, kind = self.session, self.session.result, EXPORTS[what]

        def finish(_: None) -> None:
            if what == "run":
                session.mark_saved(result)
            self._run.say(f"Wrote {path}")

        if path := ask_to_save(
            self.native, kind.title, session.name, kind.ending, *[".svg"] * kind.ending.endswith(".png")
        ):
            self._run.start(partial(export, result, path, what), finish)

    def _apply_to_folder(self) -> None:
        if folder := ask_for_folder(self.native, "The folder of clips"):
            job = partial(apply_to_folder, self.session.result, folder)
            self._run.start(job, lambda report: self._run.say(report[0], error=report[1]))

    def _add_whole_paths(self) -> None:
        self._run.start(lambda _: self.session.layers.objects.whole_paths(), self._viewer.add_layer)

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
        if path := ask_to_open(
            run.native, "Open", (*VIDEO_EXTENSIONS, *TIFF_EXTENSIONS, RUN_EXTENSION, *TRACK_EXTENSIONS)
        ):
            open_in_background(viewer, run, [path])

    return button("Open…", "Open a video, a saved run or a track file. You can also drop it here.", choose)


def settings_buttons(
    form: SettingsForm[MotionSettings], run: RunControls, on_load: Callable[[], None]
) -> Container:
    def save() -> None:
        with run.reporting_errors():
            if path := ask_to_save(run.native, "Settings", "settings", ".json"):
                write_settings(path, form.settings)
                run.say(f"Wrote {path}")

    def load() -> None:
        with run.reporting_errors():
            if path := ask_to_open(run.native, "Load settings", (".json",)):
                form.settings = read_settings(path, MotionSettings)
                on_load()
                run.say(f"Loaded {path}")

    def reset() -> None:
        form.settings = MotionSettings(analysis=form.kept["analysis"])

    return row(
        button(
            "Save…",
            "Keep these settings, with the scale, zones and lines, for another clip or for the command.",
            save,
        ),
        button("Load…", "Use settings that were saved.", load),
        button("Defaults", "Put these settings back to their defaults.", reset),
    )
