"""Writing masks, one frame at a time."""

import re
import zlib
from collections.abc import Callable, Iterator, Sized
from contextlib import AbstractContextManager
from pathlib import Path

import cv2
import numpy as np
import tifffile

from napari_gops.io.atomic import atomic_folder, atomic_path, check_not_input, make_folder
from napari_gops.io.clips.folder import FrameFolder, orientation_of
from napari_gops.io.extensions import files_in, has_extension
from napari_gops.lazy import LazyStack
from napari_gops.motion.frames import Frames
from napari_gops.progress import Progress

# Classic TIFF, which ImageJ reads best, ends at 4 GB. Masks shrink at least this much when deflated.
SURE_COMPRESSION = 20
FOLDER_ENDINGS = (".masks", ".colmap")  # version 0.1 did not sign what it wrote to these
_NUMBERED = re.compile(r"\d{6}(\.png){1,2}")
_PNG_HEADER = 33  # bytes: the magic number and the IHDR chunk
_TEXT = b"tEXtSoftware\0napari-gops"
_SIGNATURE = (len(_TEXT) - 4).to_bytes(4) + _TEXT + zlib.crc32(_TEXT).to_bytes(4)
"""A PNG chunk by which a later export knows the files that it may remove."""


def write_mask_stack(path: Path, masks: LazyStack, progress: Progress) -> None:
    def planes() -> Iterator[np.ndarray]:
        for index in range(len(masks)):
            progress.report("Writing masks", index, len(masks))
            yield from masks[index].reshape(-1, *masks.shape[-2:])

    with atomic_path(path) as draft:
        tifffile.imwrite(
            draft,
            planes(),
            shape=masks.shape,
            dtype=masks.dtype,
            photometric="minisblack",
            compression="zlib",
            bigtiff=masks.size * masks.dtype.itemsize > SURE_COMPRESSION * 2**32,
            metadata={"axes": "TYX" if masks.ndim == 3 else "TZYX"},
        )


def write_frame_images(
    folder: Path, frames: Sized, image: Callable[[int], np.ndarray], progress: Progress
) -> None:
    """A PNG for each frame, named after it, in place of any earlier export. Colour is in OpenCV's order."""
    names = [f"{file.stem}.png" for file in _own_files(frames)] or _numbered_names(frames)
    with _replacing(folder, names) as draft:
        for index, name in enumerate(names):
            progress.report("Writing masks", index, len(names))
            _write_png(draft / name, image(index))


def write_colmap_masks(folder: Path, masks: LazyStack, frames: Frames, progress: Progress) -> None:
    """COLMAP ignores black, and looks for the mask of `a.jpg` in `a.jpg.png`.

    It takes a photo's pixels as they are stored, whatever EXIF says. It cannot read a video, so frames that
    are not files already are written to `images/`.
    """
    photos = _own_files(frames)
    names = [photo.name for photo in photos] or _numbered_names(frames)
    pictures = [] if photos else [f"images/{name}" for name in names]
    with _replacing(folder, [*(f"{name}.png" for name in names), *pictures]) as draft:
        for index, name in enumerate(names):
            progress.report("Writing masks", index, len(names))
            still_part = np.where(masks[index] > 0, np.uint8(0), np.uint8(255))
            if photos:
                still_part = orientation_of(photos[index]).undo(still_part)
            else:  # now, while the frame is in the video's cache
                picture = cv2.cvtColor(frames.colour(index, frames.size), cv2.COLOR_RGB2BGR)
                _write_png(make_folder(draft / "images") / name, picture)
            _write_png(draft / f"{name}.png", still_part)


def _own_files(frames: Sized) -> list[Path]:
    """Each frame's file, if the clip is a folder."""
    whole = getattr(frames, "whole", None)
    if whole is None or not isinstance(whole.data, FrameFolder):
        return []
    grid = whole.data.grid
    files = list(grid[(slice(None), *whole.index[1 : grid.ndim])])
    return files if len({file.stem for file in files}) == len(files) else []


def _numbered_names(frames: Sized) -> list[str]:
    return [f"{index:06}.png" for index in range(len(frames))]


def _replacing(folder: Path, names: list[str]) -> AbstractContextManager[Path]:
    """A draft of the folder. Refuses if a picture of the user's would be lost, or taken for a mask."""
    check_not_input(folder)
    targets, is_named_for_us = {folder / name for name in names}, has_extension(folder, FOLDER_ENDINGS)

    def is_in_the_way(file: Path) -> bool:
        return file in targets or bool(_NUMBERED.fullmatch(file.name))

    def is_earlier(file: Path) -> bool:
        return has_extension(file, (".png",)) and (
            _is_signed(file) or (is_named_for_us and is_in_the_way(file))
        )

    for parent in filter(Path.is_dir, {target.parent for target in targets}):
        for file in filter(is_in_the_way, files_in(parent, (".png",))):
            check_not_input(file)
            if not is_earlier(file):
                raise ValueError(
                    f"{parent} holds {file.name}, which napari-gops did not write, or which has been changed "
                    "since. Choose an empty folder."
                )
    return atomic_folder(folder, is_earlier)


def _write_png(path: Path, image: np.ndarray) -> None:
    data = cv2.imencode(".png", image)[1].tobytes()
    path.write_bytes(data[:_PNG_HEADER] + _SIGNATURE + data[_PNG_HEADER:])


def _is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_PNG_HEADER + len(_SIGNATURE))[_PNG_HEADER:] == _SIGNATURE
