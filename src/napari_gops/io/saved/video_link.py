"""How a saved run finds its video again, and tells it from another of the same name."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.extensions import frames_in

if TYPE_CHECKING:
    from napari_gops.io.clips.stacks import FileStack

N_PIECES, PIECE_BYTES = 16, 2**14  # so that a fingerprint takes a moment for a file of any size
N_FILES = 3  # of a folder's frames


class VideoMark(NamedTuple):
    fingerprint: str
    choice: PlaneChoice = PlaneChoice()


def fingerprint(path: Path) -> str:
    """A digest of a clip's size and of pieces from all through it. Copying or renaming does not change it."""
    files = frames_in(path) if path.is_dir() else [path]
    digest = hashlib.sha256(str(len(files)).encode())
    for file in files[:: max(1, (len(files) - 1) // (N_FILES - 1))]:
        size = file.stat().st_size
        digest.update(size.to_bytes(8))
        with file.open("rb") as stream:
            for piece in range(N_PIECES):
                stream.seek(max(0, size - PIECE_BYTES) * piece // (N_PIECES - 1))
                digest.update(stream.read(PIECE_BYTES))
    return digest.hexdigest()


def mark_of(stack: FileStack) -> VideoMark | None:
    with suppress(OSError):  # it was deleted once it had been opened
        return VideoMark(fingerprint(stack.path), stack.choice)
    return None


def path_from(folder: Path, file: Path) -> str | None:
    try:
        return Path(os.path.relpath(file.resolve(), folder)).as_posix()
    except ValueError:  # on another drive
        return None


def places_of(was: str, from_here: str | None, folder: Path) -> list[Path]:
    """Those that exist of: moved along with the run, left where it was, and put beside the run."""
    moved = (folder / (from_here or was)).resolve()
    return list(filter(os.path.exists, dict.fromkeys((moved, Path(was), folder / moved.name))))


def find_video(was: str, from_here: str | None, folder: Path, mark: VideoMark | None) -> Path:
    """The place that holds the run's own video, or else one that holds a namesake, or else where it was."""
    places = places_of(was, from_here, folder)
    # Version 1 kept no fingerprint. What is still at the old place is then the best witness.
    wanted = _fingerprint_or_none(Path(was)) if mark is None else mark.fingerprint
    own = [place for place in places if wanted is not None and _fingerprint_or_none(place) == wanted]
    return next(iter(own + places), Path(was))


def _fingerprint_or_none(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        return fingerprint(path)
    return None
