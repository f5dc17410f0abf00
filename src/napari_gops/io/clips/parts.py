"""One recording that is split over several files, its parts."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from napari_gops.io.clips.frame_names import listed
from napari_gops.io.clips.part_names import order_notes
from napari_gops.io.clips.part_times import joined_beats, joined_times
from napari_gops.io.clips.stacks import FileStack, PlanewiseStack
from napari_gops.io.clips.watch import JoinedWatch
from napari_gops.io.extensions import IMAGE_EXTENSIONS, TIFF_EXTENSIONS, has_extension

MOST_NOTES = 8  # of the parts' own; a camera's quirk is the same in hundreds of files


class Joined(FileStack):
    """What is known of a recording from its parts. Its `path` is the first one's."""

    def __init__(self, parts: Sequence[FileStack]) -> None:
        first = parts[0]
        shape = (sum(map(len, parts)), *first.shape[1:])
        FileStack.__init__(self, first.path, shape, first.dtype, first.axes)
        self._parts = parts
        self.later_parts = tuple(part.path for part in parts[1:])
        self.files = [file for part in parts for file in part.files]
        self.spacing = first.spacing
        self.unit = first.unit
        self.z_step = first.z_step
        self.channel_names = first.channel_names
        self.n_positions = first.n_positions
        self.position = first.position
        self.times, time_notes = joined_times(parts)
        self.beats = joined_beats(parts)
        self.notes = (*order_notes(self.paths), *time_notes, *_own_notes(parts))
        self.watch = JoinedWatch([part.watch for part in parts if part.watch is not None])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._parts,)


class JoinedStack(Joined, PlanewiseStack):
    """TIFF stacks or folders of frames. Only the one that was read last is open."""

    _parts: Sequence[PlanewiseStack]

    def __init__(self, parts: Sequence[FileStack]) -> None:
        super().__init__(parts)
        self._starts = [0, *accumulate(map(len, parts))]
        self._open = self._parts[0]
        self._lock = threading.Lock()

    def damaged_frames(self, index: tuple[int, ...]) -> tuple[int, ...]:
        starts = zip(self._parts, self._starts, strict=False)
        return tuple(start + frame for part, start in starts for frame in part.damaged_frames(index))

    def close(self) -> None:
        with self._lock:
            self._open.close()

    def _checked_plane(self, place: tuple[int, ...]) -> np.ndarray:
        number = bisect_right(self._starts, place[0]) - 1
        part = self._parts[number]
        with self._lock:
            if part is not self._open:
                self._open.close()
                self._open = part
            return part._checked_plane((place[0] - self._starts[number], *place[1:]))


def check_paths(paths: Sequence[Path]) -> None:
    """All that can be known without opening any of them."""
    if not paths:
        raise ValueError("The list of files is empty. Give the parts of the recording, in order.")
    seen = set()
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist. Check the path.")
        if path.resolve() in seen:
            raise ValueError(f"{path.name} is given twice. Name each part of the recording once, in order.")
        seen.add(path.resolve())
        if (
            len(paths) > 1
            and has_extension(path, IMAGE_EXTENSIONS)
            and not has_extension(path, TIFF_EXTENSIONS)
        ):
            raise ValueError(
                f"{path.name} is a single picture. To use pictures as frames, give their folder."
            )


def check_alike(part: FileStack, first: FileStack) -> None:
    for trait in _TRAITS:
        if trait(part) != trait(first):
            raise ValueError(
                f"{part.path.name} {trait(part)}, and {first.path.name} {trait(first)}. They are not parts "
                "of one recording: open them one by one."
            )


def _size(stack: FileStack) -> str:
    width, height = (stack.shape[stack.axes.index(axis)] for axis in "XY")
    return f"has frames of {width:,} × {height:,} pixels"


def _depth(stack: FileStack) -> str:
    samples = stack.shape[-1] if stack.axes.endswith("S") else 1
    colour = {1: "grey", 4: "colour with alpha"}.get(samples, "colour")
    return f"holds {colour} of {8 * stack.dtype.itemsize} bits ({stack.dtype.name})"


def _scale(stack: FileStack) -> str:
    if stack.spacing is None:
        return "states no pixel size"
    sides = " × ".join(f"{side:.4g}" for side in (*stack.spacing, stack.z_step) if side)
    return f"has a pixel size of {sides} {stack.unit}"


_TRAITS: tuple[Callable[[FileStack], str], ...] = (
    lambda stack: "is a stack of pictures" if isinstance(stack, PlanewiseStack) else "is a video",
    _size,
    _depth,
    lambda stack: f"holds {stack.whole.contents() or 'one channel and plane'}",
    lambda stack: f"has the axes {stack.axes}",
    _scale,
)
"""What the parts must agree in, each as the end of a sentence."""


def _own_notes(parts: Sequence[FileStack]) -> list[str]:
    notes = [(part.path.name, note) for part in parts for note in part.notes]
    rest = list(dict.fromkeys(name for name, _ in notes[MOST_NOTES:]))
    more = f"There are more such notes on {listed(rest)}. Open a file alone to read its own."
    return [note for _, note in notes[:MOST_NOTES]] + [more] * bool(rest)
