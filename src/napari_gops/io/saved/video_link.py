"""How a saved run finds its video again, and tells it from another of the same name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from napari_gops.io.clips.fingerprints import fingerprint_or_none, holds
from napari_gops.io.clips.hyperstack import PlaneChoice

if TYPE_CHECKING:
    from napari_gops.io.clips.stacks import FileStack


class VideoMark(NamedTuple):
    fingerprint: str
    choice: PlaneChoice = PlaneChoice()
    contents: str | None = None
    """A digest that covers each of its files. Runs before version 3 have none."""
    later_fingerprints: tuple[str, ...] = ()
    """Those of the parts after the first, if the recording is split."""

    def is_of_same_files(self, other: VideoMark) -> bool:
        if self.contents is None or other.contents is None:
            return self.fingerprint == other.fingerprint
        return self.contents == other.contents


def mark_of(stack: FileStack) -> VideoMark | None:
    """Of its files as they were when it was opened, whatever lies there now."""
    if (watch := stack.watch) is None:
        return None
    return VideoMark(watch.fingerprint, stack.choice, watch.contents, watch.later_fingerprints)


def path_from(folder: Path, file: Path) -> str | None:
    try:
        return Path(os.path.relpath(file.resolve(), folder)).as_posix()
    except ValueError:  # on another drive
        return None


def places_of(was: str, from_here: str | None, folder: Path) -> list[Path]:
    """Those that exist of: moved along with the run, left where it was, and put beside the run."""
    moved = (folder / (from_here or was)).resolve()
    return list(filter(os.path.exists, dict.fromkeys((moved, Path(was), folder / moved.name))))


def find_video(was: str, from_here: str | None, folder: Path, fingerprint: str | None) -> Path:
    """The place that holds the run's own video, or else one that holds a namesake, or else where it was."""
    places = places_of(was, from_here, folder)
    # Version 1 kept no fingerprint. What is still at the old place is then the best witness.
    wanted = fingerprint_or_none(Path(was)) if fingerprint is None else fingerprint
    own = [place for place in places if holds(place, wanted)]
    return next(iter(own + places), Path(was))
