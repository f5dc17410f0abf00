"""The file behind a layer. napari's own reader keeps none of its axes, units or times."""

from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Labels, Layer

from napari_gops.io.clips.hyperstack import Hyperstack
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.clips.watch import Watch, WatchedArray
from napari_gops.io.extensions import TIFF_EXTENSIONS, VIDEO_EXTENSIONS, frames_in, has_extension

COMPARED_BYTES = 2**26  # of a stack, which take a moment to read
N_COMPARED_FRAMES = 3  # of a video, where each takes a seek
PATCH = 8  # pixels a side; two decoders differ at edges, but not in the mean of a patch
DECODER_TOLERANCE = 24  # grey levels


class LayerFile(NamedTuple):
    stack: FileStack
    axes: str | None
    """The file's letter for each axis of the layer's data. None if the layer is not the whole file."""
    is_shown: bool = True
    """Whether the layer has the file's pixels. The file may have changed after napari read it."""


class _FirstSight:
    """A layer's file as it was when it was first asked about. What takes its place later is another."""

    def __init__(self, path: Path, data: Any) -> None:
        self.path = path
        self.data = data

    @cached_property
    def file(self) -> LayerFile | None:
        from napari_gops.io.clips.video import open_video  # PyAV and OpenCV are slow to load

        with suppress(ValueError, OSError), open_video(self.path) as stack:  # only what it says is kept
            axes = stack.axes_as_stored(self.data.shape)
            is_shown = axes is not None and (_is_lazy(self.data) or _has_same_pixels(self.data, axes, stack))
            return LayerFile(stack, axes, is_shown)
        return None

    @cached_property
    def file_of_labels(self) -> LayerFile | None:
        """A short axis without a name is guessed to be channels in a picture, but z in labels."""
        from napari_gops.io.clips.labels import open_labels

        file = self.file
        with suppress(ValueError):  # they do have channels
            if file and file.axes and "Z" not in file.axes and open_labels(file.stack).ndim == 4:
                return file._replace(axes=file.axes.replace("C", "Z"))
        return file

    @cached_property
    def watch(self) -> Watch | None:
        """For a folder, or a kind of file that only another plugin reads."""
        from napari_gops.io.clips.folder import has_more_frames

        with suppress(OSError):
            if not self.path.is_dir():
                return Watch(self.path)
            files = frames_in(self.path)
            return Watch(self.path).including(files, partial(has_more_frames, self.path, frozenset(files)))
        return None


_first_sights: WeakKeyDictionary[Layer, _FirstSight] = WeakKeyDictionary()


def file_of(layer: Layer, data: Any, *, tiff_only: bool = False) -> LayerFile | None:
    """A long video is slow to open, so the GUI thread asks with `tiff_only`."""
    if isinstance(data, FileStack):
        return LayerFile(data, data.axes)
    path = layer.source.path
    if path and has_extension(path, TIFF_EXTENSIONS if tiff_only else (*TIFF_EXTENSIONS, *VIDEO_EXTENSIONS)):
        sight = _first_sight(layer, data)
        return sight.file_of_labels if isinstance(layer, Labels) else sight.file
    return None


def watched(layer: Layer, data: Any, file: LayerFile | None) -> Any:
    """The layer's data, which refuses to be read once the file that it is still read from has changed."""
    if isinstance(data, FileStack) or not layer.source.path or not _is_lazy(data):
        return data
    watch = _first_sight(layer, data).watch if file is None else file.stack.watch
    if watch is None:
        return data
    return WatchedArray(data, watch, is_exact=not has_extension(watch.path, VIDEO_EXTENSIONS))


def _first_sight(layer: Layer, data: Any) -> _FirstSight:
    if layer not in _first_sights or _first_sights[layer].data is not data:
        _first_sights[layer] = _FirstSight(Path(str(layer.source.path)).absolute(), data)
    return _first_sights[layer]


def _is_lazy(data: Any) -> bool:
    return isinstance(data, np.memmap) or not isinstance(data, np.ndarray)


def _has_same_pixels(data: np.ndarray, axes: str, stack: FileStack) -> bool:
    """Judged by frames from all through it."""
    is_tiff = has_extension(stack.path, TIFF_EXTENSIONS)
    count = max(2, COMPARED_BYTES * len(stack) // data.nbytes) if is_tiff else N_COMPARED_FRAMES
    if "T" not in axes:
        return True
    layer = Hyperstack(data, axes, (0,) * data.ndim)
    # Another reader fills what is missing in its own way.
    places = np.ndindex(stack.shape[1 : stack.axes.index("Y")])
    missing = {time for place in places for time in stack.damaged_frames((0, *place))}
    times = set(np.linspace(0, len(stack) - 1, min(count, len(stack))).round().astype(int).tolist()) - missing
    pairs = ((layer.frame(time).reshape(stack.shape[1:]), stack[time]) for time in sorted(times))
    if is_tiff:
        return all(np.array_equal(shown, stored, equal_nan=True) for shown, stored in pairs)
    return all(_look_alike(shown, stored) for shown, stored in pairs)


def _look_alike(first: np.ndarray, second: np.ndarray) -> bool:
    import cv2

    difference = cv2.blur(first.astype(np.float32) - second, (PATCH, PATCH))
    return bool(np.abs(difference).max() <= DECODER_TOLERANCE)
