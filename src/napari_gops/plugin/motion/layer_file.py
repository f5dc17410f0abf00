"""The file behind an Image layer. napari's own reader keeps none of its axes, units or times."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from napari.layers import Layer

from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.extensions import TIFF_EXTENSIONS, VIDEO_EXTENSIONS, has_extension


class LayerFile(NamedTuple):
    stack: FileStack
    axes: str | None
    """The file's letter for each axis of the layer's data. None if the layer is not the whole file."""


def file_of(layer: Layer, data: Any, *, tiff_only: bool = False) -> LayerFile | None:
    """A long video is slow to open, so the GUI thread asks with `tiff_only`."""
    if isinstance(data, FileStack):
        return LayerFile(data, data.axes)
    path = layer.source.path
    if path and has_extension(path, TIFF_EXTENSIONS if tiff_only else (*TIFF_EXTENSIONS, *VIDEO_EXTENSIONS)):
        with suppress(OSError):
            stack = _opened(Path(path).absolute(), Path(path).stat().st_mtime_ns)
            return stack if stack is None else LayerFile(stack, stack.axes_as_stored(data.shape))
    return None


@lru_cache(maxsize=8)
def _opened(path: Path, version: int) -> FileStack | None:
    from napari_gops.io.clips.video import open_video  # PyAV and OpenCV are slow to load

    with suppress(ValueError), open_video(path) as stack:  # closed at once: only what it says is wanted
        return stack
    return None
