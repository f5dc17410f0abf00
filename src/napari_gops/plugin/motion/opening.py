"""Opening files as layers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from napari_gops.io.clips.part_names import describe_parts
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.clips.tiff import TiffStack
from napari_gops.io.extensions import (
    RUN_EXTENSION,
    TIFF_EXTENSIONS,
    TRACK_EXTENSIONS,
    has_extension,
    has_label_ending,
)
from napari_gops.io.units import PIXEL
from napari_gops.objects.trajectories import Origin, Trajectories
from napari_gops.plugin.layers import add_layers
from napari_gops.plugin.motion.layers import source_of, tracks_layer, video_layer
from napari_gops.plugin.motion.session import Session
from napari_gops.plugin.motion.source import ORIGIN
from napari_gops.plugin.run_controls import RunControls
from napari_gops.progress import Progress

if TYPE_CHECKING:
    from napari_gops.runs.result import MotionResult


def open_layers(path: Path, progress: Progress | None = None) -> list[Layer]:
    """The layers of a saved run, a track file, a video, a folder of frames, or a TIFF stack or its labels."""
    from napari_gops.io.clips.video import open_video  # PyAV and OpenCV are slow to load
    from napari_gops.io.tracks.files import read_tracks
    from napari_gops.runs.result import load

    if has_extension(path, TRACK_EXTENSIONS):
        return [_described_tracks(read_tracks(path, progress), path.stem)]
    if has_extension(path, TIFF_EXTENSIONS) and has_label_ending(path):
        with suppress(ValueError):  # it is a picture after all
            return [_described_labels(path)]
    if not has_extension(path, (RUN_EXTENSION,)):
        stack = open_video(path)
        if isinstance(stack, TiffStack) and stack.n_positions > 1:
            return _positions(stack, progress or Progress())
        return [_described_stack(stack, path.stem)]
    return run_layers(load(path), path)


def open_parts(paths: Sequence[Path], progress: Progress | None = None) -> list[Layer]:
    """The files of one recording as one layer."""
    from napari_gops.io.clips.video import open_video

    if len(paths) == 1:
        return open_layers(paths[0], progress)
    stack = open_video(paths)
    return [_described_stack(stack, stack.path.stem)]


def run_layers(result: "MotionResult", path: Path) -> list[Layer]:
    return Session(result, source_of(result), path.absolute()).all_layers()


def notes_on(layers: list[Layer]) -> list[str]:
    """What the user should know about the files behind these layers, such as that one is cut short."""
    files = (layer.metadata.get(ORIGIN) or layer.data for layer in layers)
    return list(dict.fromkeys(note for file in files for note in getattr(file, "notes", ())))


def _described_stack(stack: FileStack, name: str) -> Image:
    """With the file's pixel size and the names of its axes."""
    layer = video_layer(stack, name)
    axes = stack.axes[: layer.ndim]
    if layer.ndim > 3:
        layer.axis_labels = tuple(axes)
    _take_scale(layer, stack, axes)
    return layer


def _described_labels(path: Path) -> Labels:
    from napari_gops.io.clips.labels import open_labels

    labels = open_labels(path)
    if labels.dtype.kind not in "iu":
        raise ValueError("A Labels layer holds only integers.")
    layer = Labels(labels, name=path.stem, multiscale=False)
    layer.editable = False  # they stay on disk
    _take_scale(layer, labels.file, "TZYX" if labels.ndim == 4 else "TYX")
    return layer


def _take_scale(layer: Layer, stack: FileStack | None, axes: str) -> None:
    if stack is not None and stack.spacing is not None:
        sizes = {"X": stack.spacing[0], "Y": stack.spacing[1], "Z": stack.z_step}
        layer.scale = [sizes.get(axis) or 1.0 for axis in axes]
        layer.units = [stack.unit if sizes.get(axis) else PIXEL for axis in axes]


def _positions(stack: TiffStack, progress: Progress) -> list[Layer]:
    """A layer for each, with the file's own on top and alone in view."""
    layers: list[Layer] = []
    for position in sorted(range(stack.n_positions), key=lambda other: (other == stack.position, -other)):
        progress.report("Opening positions", len(layers), stack.n_positions)
        layers.append(_described_stack(stack.at_position(position), f"{stack.path.stem} position {position}"))
        layers[-1].visible = position == stack.position
    return layers


def _described_tracks(tracks: Trajectories, name: str) -> Layer:
    layer, origin = tracks_layer(tracks, name), tracks.origin or Origin()
    layer.units, layer.metadata[ORIGIN] = (PIXEL, *[origin.unit] * (layer.ndim - 1)), origin
    return layer


def open_in_background(
    viewer: ViewerModel,
    run: RunControls,
    paths: Sequence[Path],
    then: Callable[[], object] = bool,
    read: Callable[[Path, Progress], list[Layer]] = open_layers,
) -> None:
    layers: list[Layer] = []

    def read_all(progress: Progress) -> None:
        for path in paths:
            progress.report(f"Opening {path.name}")
            layers.extend(read(path, progress))

    def add(_: None) -> Iterator[None]:
        yield from add_layers(viewer, layers)
        joined = [layer.data.paths for layer in layers if getattr(layer.data, "later_parts", ())]
        run.say(" ".join([*map(describe_parts, joined), *notes_on(layers)]))
        then()

    run.start(read_all, add)
