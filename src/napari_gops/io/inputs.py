"""The files behind a path or an array, which nothing may be written over."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_gops.io.clips.tiff import TiffStack
from napari_gops.io.extensions import (
    CLUSTERS_EXTENSION,
    DETECTOR_EXTENSION,
    IMAGE_EXTENSIONS,
    RUN_EXTENSION,
    TIFF_EXTENSIONS,
    TRACK_EXTENSIONS,
    VIDEO_EXTENSIONS,
    frames_in,
    has_extension,
)

_KINDS = {
    "a video": VIDEO_EXTENSIONS,
    "an image": IMAGE_EXTENSIONS,
    "a table or a track file": TRACK_EXTENSIONS,
    "a saved run": (RUN_EXTENSION,),
    "a saved clustering": (CLUSTERS_EXTENSION,),
    "a detector": (DETECTOR_EXTENSION,),
    "a settings file": (".json",),
}


def files_at(path: Path) -> list[Path]:
    """The path itself, and a folder's frames or the other files of a TIFF series."""
    with suppress(ValueError, OSError):
        if path.is_dir():
            return [path, *frames_in(path)]
        if has_extension(path, TIFF_EXTENSIONS):
            with TiffStack(path) as stack:
                return stack.files
    return [path]


def files_behind(array: Any) -> list[Path]:
    """Those of one of our stacks, or of a memory map."""
    mapped = getattr(array, "filename", None)
    return [*getattr(array, "files", ()), *([Path(mapped)] if isinstance(mapped, str | Path) else [])]


def check_same_kind(path: Path, ending: str) -> None:
    """A slip of the name must not turn a video into a table, even one that the run knows nothing of."""
    for kind, extensions in _KINDS.items():
        if has_extension(path, extensions) and not ending.endswith(extensions) and path.is_file():
            raise ValueError(
                f"{path} is {kind}, and would be overwritten. Choose a name that ends in {ending}."
            )
