"""Which clips the user means, and a name for the results of each."""

import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from napari_gops.io.clips.part_names import in_recorded_order
from napari_gops.io.clips.tiff import TiffStack, holds_several_frames
from napari_gops.io.clips.video import open_video
from napari_gops.io.extensions import (
    DETECTOR_EXTENSION,
    FIGURE_EXTENSIONS,
    IMAGE_EXTENSIONS,
    RUN_EXTENSION,
    TIFF_EXTENSIONS,
    TRACK_EXTENSIONS,
    VIDEO_EXTENSIONS,
    files_in,
    has_extension,
    natural_key,
)
from napari_gops.io.inputs import files_at
from napari_gops.runs.exports import EXPORTS

PLOT_ENDINGS = tuple(f".plot{extension}" for extension in FIGURE_EXTENSIONS)
_OUR_ENDINGS = (*(kind.ending for kind in EXPORTS.values()), DETECTOR_EXTENSION, *PLOT_ENDINGS)


def find_inputs(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and each folder's clips, without repeats."""
    found = []
    for path in paths:
        inside = _clips_in(path) if path.is_dir() else [path]
        if not inside:
            raise ValueError(f"{path} holds no videos, frames or track files. Check the path.")
        found += inside
    sources, seen = [], set[Path]()
    for path in (Path(os.path.abspath(path)) for path in found):  # noqa: PTH100 (keeps links' names)
        if path not in seen:
            sources.append(path)
            seen.update([path, *_parts_of(path)])
    return sources


def find_recordings(paths: Sequence[Path]) -> list[list[Path]]:
    """The parts of each recording: the files as they are given, and then each folder's clips in order."""
    folders = [path for path in paths if path.is_dir() and _clips_in(path) != [path]]
    named = [Path(os.path.abspath(path)) for path in paths if path not in folders]  # noqa: PTH100
    by_folder = defaultdict(list)
    for clip in find_inputs(folders):
        by_folder[clip.parent].append(clip)
    recordings = [named] * bool(named) + list(map(in_recorded_order, by_folder.values()))
    for part in chain(*recordings):
        if has_extension(part, (*TRACK_EXTENSIONS, RUN_EXTENSION)):
            raise ValueError(f"{part.name} is no video or stack, so it cannot be joined. Leave it out.")
    return recordings


def passed_over(paths: Iterable[Path], sources: list[Path]) -> list[str]:
    """The files in and below these folders that are no part of any source, nor hidden, nor results."""
    taken, left = {file for source in sources for file in files_at(source)}, []
    for folder in filter(Path.is_dir, paths):
        for parent, children, names in os.walk(top := os.path.abspath(folder)):  # noqa: PTH100
            children[:] = filter(_may_be_input, children)
            files = (Path(parent, name) for name in filter(_may_be_input, names))
            left += [str(file.relative_to(top)) for file in files if file not in taken]
    return sorted(left, key=natural_key)


def positions_in(source: Path) -> list[int | None]:
    """Each stage position of a file that has several."""
    with suppress(ValueError, OSError), open_video(source) as stack:
        count = stack.shape[stack.axes.index("P")] if "P" in stack.axes else stack.n_positions
        if count > 1:
            return list(range(count))
    return [None]


def _parts_of(path: Path) -> list[Path]:
    """The files of a series that spans several. They are named as its neighbours, even behind a link."""
    if has_extension(path, TIFF_EXTENSIONS):
        with suppress(ValueError, OSError), TiffStack(path) as stack:
            return [path.with_name(part.name) for part in stack.parts if len(stack.parts) > 1]
    return []


def _may_be_input(name: str) -> bool:
    return not (name.startswith(".") or has_extension(name, _OUR_ENDINGS))


def possible_names(source: Path) -> list[str]:
    """What its results may be called, the shortest first."""
    with_folder = f"{source.parent.name}-{source.name}"
    stem = source.name if source.is_dir() else source.stem
    return [stem, source.name, with_folder, f"{with_folder}-{zlib.crc32(bytes(source)):08x}"]


def result_names(sources: list[Path]) -> list[str]:
    """Each source's stem or, where stems clash, as much of its path as tells them apart."""
    names, *longer_names = map(list, zip(*map(possible_names, sources), strict=True))
    for longer in longer_names:
        uses = Counter(name.casefold() for name in names)  # as on macOS and Windows
        names = [new if uses[old.casefold()] > 1 else old for old, new in zip(names, longer, strict=True)]
    return names


def _clips_in(folder: Path) -> list[Path]:
    """The first of these that it holds: videos and stacks, frames, track files, subfolders of such."""

    def inputs(extensions: tuple[str, ...]) -> list[Path]:
        return [file for file in files_in(folder, extensions) if not has_extension(file, _OUR_ENDINGS)]

    tiffs = inputs(TIFF_EXTENSIONS)
    if clips := inputs(VIDEO_EXTENSIONS) + (tiffs if any(map(holds_several_frames, tiffs[:2])) else []):
        return clips
    if len(inputs(IMAGE_EXTENSIONS)) > 1:
        return [folder]
    subfolders = [
        path
        for path in sorted(folder.iterdir(), key=natural_key)
        if path.is_dir() and _may_be_input(path.name)
    ]
    return inputs(TRACK_EXTENSIONS) or [clip for path in subfolders for clip in _clips_in(path)]
