"""Saving, opening and exporting."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import PushButton
from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtWidgets import QMenu

from napari_gops.io.extensions import (
    DETECTOR_EXTENSION,
    FIGURE_EXTENSIONS,
    IMAGE_EXTENSIONS,
    RUN_EXTENSION,
    TIFF_EXTENSIONS,
    TRACK_EXTENSIONS,
    VIDEO_EXTENSIONS,
    has_extension,
)
from napari_gops.plugin.dialogs import ask_to_open, ask_to_save
from napari_gops.plugin.layout import add_action, button, menu_button, menu_text, row
from napari_gops.plugin.motion.axes import likely_time_axis
from napari_gops.plugin.motion.layers import video_source_of
from napari_gops.plugin.motion.lesson_files import may_replace
from napari_gops.plugin.motion.panel import Panel
from napari_gops.plugin.motion.presentation import Presentation
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.source import Source, can_be_source
from napari_gops.plugin.motion.study.desk import StudyDesk
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress


class SavePanel(Panel):
    def __init__(self, viewer: ViewerModel, run: RunControls) -> None:
        self.save = button(
            "Save run…",
            "Keep the tracks, corrections, names, settings and detector in one file, to open another day.",
            lambda: self._export("run"),
        )
        self.export = menu_button("Export", "Write the result for other programs.", self._list_exports)
        self.locate = menu_button(
            "Locate video", "Point to the clip that these tracks came from.", self._list_clips
        )
        self.study = StudyDesk(viewer, run)
        self.batch = self.study.batch
        self.for_all = self.study.for_all
        super().__init__(viewer, run, row(self.save, self.export), self.study, self.locate)
        self.native.layout().addStretch()

    def show_session(self, session: Session | None) -> None:
        super().show_session(session)
        self.study.show_session(session)
        self.locate.visible = session is not None and session.result.frames is None

    def _list_exports(self, menu: QMenu) -> None:
        from napari_gops.runs.exports import EXPORTS

        result, groups = self.session.result, dict.fromkeys(kind.group for kind in EXPORTS.values())
        menus: dict[str, Any] = {group: menu.addMenu(group) for group in groups if group}
        for what, kind in EXPORTS.items():
            if what != "run":
                why_not = result.why_not(what)
                if kind.lacks(result.settings.analysis):
                    why_not = f"This needs {kind.needs}. Draw them with Zones."
                add_action(
                    menus.get(kind.group, menu), f"{kind.title}…", partial(self._export, what), why_not
                )
        overview = self.session.overview
        if overview is not None and not overview.is_whole and self.session.layers.tracks is not None:
            menu.addAction("All objects, as a Tracks layer", self._add_whole_paths)

    def _export(self, what: str) -> None:
        from napari_gops.runs.exports import EXPORTS, export

        session, result, kind = self.session, self.session.result, EXPORTS[what]

        def finish(_: None) -> None:
            self._run.say(f"Wrote {path}")
            if what == "run":
                session.mark_saved(result, path)

        path = ask_to_save(
            self.native,
            kind.title,
            session.name,
            kind.ending,
            *FIGURE_EXTENSIONS[1:] * kind.ending.endswith(".png"),
        )
        if path and (what != "run" or may_replace(self.native, path, result.detector)):
            self._run.start(partial(export, result, path, what), finish)

    def _add_whole_paths(self) -> None:
        self._run.start(lambda _: self.session.layers.objects.whole_paths(), self._viewer.add_layer)

    def _list_clips(self, menu: QMenu) -> None:
        menu.addAction("In a file…", self._locate_file)
        for layer in self._viewer.layers:
            if isinstance(layer, Image) and can_be_source(layer):
                menu.addAction(f"In the layer {menu_text(layer.name)}", partial(self._use_layer, layer))

    def _use_layer(self, layer: Image) -> None:
        session, dims = self.session, self._viewer.dims
        labels = session.source if session.result.found_by == "labels" else None
        if labels is not None and labels.can_be_shown_by(layer):
            video = labels.with_videos([layer], dims).videos[0]
        else:
            video = Source.on_screen(layer, dims, likely_time_axis(layer, dims))
        self._attach(video.clip, video)

    def _locate_file(self) -> None:
        title = "Locate the video, or any frame in a folder of frames"
        if not (path := ask_to_open(self.native, title, (*VIDEO_EXTENSIONS, *IMAGE_EXTENSIONS))):
            return
        clip = path if has_extension(path, (*VIDEO_EXTENSIONS, *TIFF_EXTENSIONS)) else path.parent
        parts = self.session.result.video_paths
        is_a_part = len(parts) > 1 and clip.name in {part.name for part in parts}
        paths = [clip.with_name(part.name) for part in parts] if is_a_part else [clip]
        self._attach(lambda: paths, None)

    def _attach(self, clip: Callable[[], Any], video: Source | None) -> None:
        """`video` is the layer that shows the clip, if there is one."""
        session = self.session

        def attach(_: Progress) -> Presentation:
            result = session.result.with_video(clip())
            source = video or video_source_of(result)
            if session.source is not None and session.source.is_labels:
                if not session.source.can_be_shown_by(source.layer):
                    raise ValueError("Its axes are not the labels'. Open it as a layer that has the same.")
                source = replace(session.source, videos=(source,))
            return Presentation(result, source, session)

        self._run.start(attach, lambda shown: shown.steps(self._viewer), needs=[video and video.layer])


def open_button(run: RunControls, open_files: Callable[[list[Path]], None]) -> PushButton:
    def choose() -> None:
        known = (*VIDEO_EXTENSIONS, *TIFF_EXTENSIONS, RUN_EXTENSION, DETECTOR_EXTENSION, *TRACK_EXTENSIONS)
        if path := ask_to_open(run.native, "Open", known):
            open_files([path])

    return button(
        "Open…", "Open a video, a saved run, a detector or a track file. You can also drop it here.", choose
    )
