"""Opening files as layers."""

from collections.abc import Sequence
from pathlib import Path

from napari.components import ViewerModel
from napari.layers import Layer

import napari_gops as gops
from napari_gops.io.extensions import RUN_EXTENSION, TRACK_EXTENSIONS, has_extension
from napari_gops.plugin.motion.layers import tracks_layer, video_layer, video_layer_of
from napari_gops.plugin.motion.presentation import Steps, add_layers
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.source import Source
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress


def open_layers(path: Path, progress: Progress | None = None) -> list[Layer]:
    """The layers of a saved run, a track file, a video, a folder of frames or a TIFF stack."""
    if has_extension(path, TRACK_EXTENSIONS):
        return [tracks_layer(gops.read_tracks(path, progress), path.stem)]
    if not has_extension(path, (RUN_EXTENSION,)):
        return [video_layer(gops.open_video(path), path.stem)]
    result = gops.load(path)
    if result.frames is None:
        return list(Session(result, None).layers)
    video = video_layer_of(result)
    return [video, *Session(result, Source.of(video)).layers]


def notes_on(layers: list[Layer]) -> list[str]:
    """What the user should know about the files behind these layers, such as that one is cut short."""
    return [note for layer in layers for note in getattr(layer.data, "notes", ())]


def open_in_background(viewer: ViewerModel, run: RunControls, paths: Sequence[Path]) -> None:
    layers: list[Layer] = []

    def read_all(progress: Progress) -> None:
        for path in paths:
            progress.report(f"Opening {path.name}")
            layers.extend(open_layers(path, progress))

    def add(_: None) -> Steps:
        yield from add_layers(viewer, layers)
        run.say(" ".join(notes_on(layers)))

    run.start(read_all, add)
