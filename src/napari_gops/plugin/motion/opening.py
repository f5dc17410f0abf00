"""Opening files: the slow reading apart from the making of layers, which needs the GUI thread."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer

from napari_gops.io.extensions import RUN_EXTENSION, TRACK_EXTENSIONS, has_extension
from napari_gops.motion.lazy import LazyStack
from napari_gops.motion.trajectories import Trajectories
from napari_gops.plugin.motion.layers import tracks_layer, video_layer, video_layer_of
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress


def read(path: Path) -> Any:
    """A saved run, tracks, or the frames of a video, folder or TIFF stack."""
    if has_extension(path, (RUN_EXTENSION,)):
        from napari_gops import load

        return load(path)
    if has_extension(path, TRACK_EXTENSIONS):
        from napari_gops.io.track_files import read_tracks

        return read_tracks(path)
    from napari_gops.io.frames import open_stack

    return open_stack(path)


def layers_of(content: Any, path: Path) -> list[Layer]:
    if isinstance(content, LazyStack):
        return [video_layer(content, path.stem)]
    if isinstance(content, Trajectories):
        return [tracks_layer(content, path.stem)]
    if content.frames is None:
        return list(Session(content, None).layers)
    video = video_layer_of(content)
    return [video, *Session(content, Source.of(video)).layers]


def open_in_background(viewer: ViewerModel, run: RunControls, paths: Sequence[Path]) -> None:
    def read_all(progress: Progress) -> list[Any]:
        contents = []
        for path in paths:
            progress.report(f"Opening {path.name}")
            contents.append(read(path))
        return contents

    def add(contents: list[Any]) -> None:
        for content, path in zip(contents, paths, strict=True):
            for layer in layers_of(content, path):
                viewer.add_layer(layer)
        run.say(
            " ".join(note for c in contents if isinstance(c, LazyStack) for note in getattr(c, "notes", ()))
        )

    run.start(read_all, add)
