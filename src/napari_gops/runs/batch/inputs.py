"""Which clips the user means, and a name for the results of each."""

import os
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from napari_gops.io.extensions import (
    IMAGE_EXTENSIONS,
    TIFF_EXTENSIONS,
    TRACK_EXTENSIONS,
    VIDEO_EXTENSIONS,
    files_in,
    has_extension,
    natural_key,
)
from napari_gops.io.stacks import TiffStack
from napari_gops.runs.exports import EXPORTS

_OUR_ENDINGS = tuple(kind.ending for kind in EXPORTS.values())


def find_inputs(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and each folder's clips, without repeats."""
    found = []
    for path in paths:
        inside = _clips_in(path) if path.is_dir() else [path]
        if not inside:
            raise ValueError(f"{path} holds no videos, frames or track files. Check the path.")
        found += inside
    return list(dict.fromkeys(Path(os.path.abspath(path)) for path in found))  # noqa: PTH100 (keeps links' names)


def result_names(sources: list[Path]) -> list[str]:
    """Each source's stem or, where stems clash, as much of its path as tells them apart."""
    names = [source.name if source.is_dir() else source.stem for source in sources]
    for longer in (
        lambda source: source.name,
        lambda source: f"{source.parent.name}-{source.name}",
        lambda source: f"{source.parent.name}-{source.name}-{zlib.crc32(bytes(source)):08x}",
    ):
        uses = Counter(name.casefold() for name in names)  # as on macOS and Windows
        names = [
            longer(source) if uses[name.casefold()] > 1 else name
            for source, name in zip(sources, names, strict=True)
        ]
    return names


def _clips_in(folder: Path) -> list[Path]:
    """The first of these that it holds: videos and stacks, frames, track files, subfolders of such."""

    def inputs(extensions: tuple[str, ...]) -> list[Path]:
        return [file for file in files_in(folder, extensions) if not has_extension(file, _OUR_ENDINGS)]

    tiffs = inputs(TIFF_EXTENSIONS)
    if clips := inputs(VIDEO_EXTENSIONS) + (tiffs if any(map(_is_stack, tiffs[:2])) else []):
        return clips
    if len(inputs(IMAGE_EXTENSIONS)) > 1:
        return [folder]
    subfolders = [
        path
        for path in sorted(folder.iterdir(), key=natural_key)
        if path.is_dir() and not (path.name.startswith(".") or has_extension(path, _OUR_ENDINGS))
    ]
    return inputs(TRACK_EXTENSIONS) or [clip for path in subfolders for clip in _clips_in(path)]


def _is_stack(path: Path) -> bool:
    try:
        return len(TiffStack(path)) > 1
    except ValueError:
        return False
