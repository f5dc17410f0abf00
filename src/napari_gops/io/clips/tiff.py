"""A TIFF stack as a lazy array."""

import threading
import weakref
from bisect import bisect_left, bisect_right
from functools import partial
from itertools import accumulate
from math import prod
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np
from tifffile import TiffFile

from napari_gops.io.clips.acquisition import Acquisition
from napari_gops.io.clips.hyperstack import CHOICES
from napari_gops.io.clips.stacks import PlanewiseStack
from napari_gops.io.clips.tiff_metadata import read_metadata
from napari_gops.io.clips.tiff_series import Block, find_clips, promised_shape
from napari_gops.io.clips.watch import Watch
from napari_gops.io.errors import reading
from napari_gops.io.extensions import TIFF_EXTENSIONS, has_extension

_KIND = "a TIFF stack"


class _OpenTiff:
    """What the positions of one file share."""

    def __init__(self, path: Path) -> None:
        self.lock = threading.Lock()
        with reading(path, _KIND):
            self.file, self.companions = _open(path)
            weakref.finalize(self, self.file.close)
            self.clips = find_clips(self.file)


class TiffStack(PlanewiseStack):
    """One position of a multi-page TIFF, with time first and then any channel or z axes that it has."""

    def __init__(self, path: Path, position: int | None = None, opened: _OpenTiff | None = None) -> None:
        self._opened = opened = opened or _OpenTiff(path)
        self._file, self._asked_position, clips = opened.file, position, opened.clips
        if len(clips) > 1 and not 0 <= (position or 0) < len(clips):
            raise ValueError(f"There is no position {position}. {path.name} has 0 to {len(clips) - 1}.")
        # Each file of a set lists every position, but may hold only one.
        here = [
            n for n, clip in enumerate(clips) if path.name in {file.name for file in clip[0].files or [path]}
        ]
        number = position if position is not None and len(clips) > 1 else next(iter(here), 0)
        self._blocks = blocks = clips[number]
        self._starts = [0, *accumulate(block.shape[0] for block in blocks)]
        super().__init__(
            path, (self._starts[-1], *blocks[0].shape[1:]), blocks[0].series.dtype, blocks[0].axes
        )
        self._stored_time_axis = blocks[0].time_place
        self.stated_axes = blocks[0].series.axes
        """As the file names and orders them, where `axes` has guesses."""
        self.parts = list(dict.fromkeys(file for block in blocks for file in block.files or [path]))
        """The files that hold its pictures."""
        self.files = list(dict.fromkeys([path, *opened.companions, *self.parts]))
        if len(clips) > 1:
            self.n_positions, self.position = len(clips), number
            if position is None and len(here) != 1:
                self.notes += (
                    f"{path.name} holds {len(clips)} positions or series, and only the first is used. "
                    f"Choose another by its position, from 0 to {len(clips) - 1}.",
                )
        if other := {**CHOICES, "Z": "z plane"}.get(blocks[0].time_axis):
            self.notes += (f"{path.name} has no time axis, so its {other}s are taken as frames.",)
        if len(blocks) == len(self) > 1 and self.axes == "TYXS" and blocks[0].series.keyframe.shaped[0] > 1:
            self.notes += (
                f"{path.name} is read as RGB, but may be grey frames that were appended in threes.",
            )
        self._drop_what_is_lost()
        with reading(path, _KIND):
            metadata = read_metadata(self._file, blocks[0].series, number)
        self.times, self.spacing, self.unit = metadata.times(len(self)), metadata.spacing, metadata.unit
        self.z_step, self.channel_names = metadata.z_step, metadata.channel_names
        if metadata.beats is not None and len(metadata.beats) >= len(self):
            self.beats = metadata.beats[: len(self)]
        # Where another axis is taken as time, what is said of each plane and channel no longer fits.
        self._ome_xml = metadata.ome_xml if blocks[0].time_axis == "T" else ""
        self.notes += tuple(f"{path.name}: {note}" for note in metadata.notes)

    def at_position(self, position: int) -> "TiffStack":
        """Without reading the file's lists again."""
        stack = TiffStack(self.path, position, self._opened)
        if self.watch is not None:
            stack.keep_watch(self.watch)
        return stack

    def keep_watch(self, watch: Watch) -> None:
        # tifffile resolves links, so one file may be listed under two names.
        own = self.path.resolve()
        others = [file for file in self.files if file.resolve() != own]
        awaited = [file for file in self._named_files() if not file.exists()]
        self.watch = watch.including(others, partial(_any_exists, awaited) if awaited else None)

    def damaged_frames(self, index: tuple[int, ...]) -> tuple[int, ...]:
        in_time: Any = (slice(None), *index[1 : self.axes.index("Y")])
        present = np.concatenate([block.present[in_time] for block in self._blocks])
        return tuple(np.flatnonzero(~present[: len(self)]).tolist())

    def close(self) -> None:
        self._file.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self._asked_position), {"watch": self.watch}

    def _acquisition(self) -> Acquisition:
        return Acquisition(self.unit, self.times, self._ome_xml, self.position or 0)

    def _named_files(self) -> set[Path]:
        """Those that the description of a series lists. Some may be still to come."""
        if all(block.present.all() for block in self._blocks) or not self._file.ome_metadata:
            return set()
        entries = fromstring(self._file.ome_metadata).findall(".//{*}UUID[@FileName]")
        return {self.path.parent / entry.attrib["FileName"] for entry in entries}

    def _file_of(self, place: tuple[int, ...]) -> Path:
        block, time = self._block_at(place[0])
        return block.file_of((time, *place[1:])) or self.path

    def _drop_what_is_lost(self) -> None:
        with reading(self.path, _KIND):
            promised = prod(promised_shape(self._file)) * self._file.pages.first.size
        is_short = len(self._blocks) == 1 and self.position is None and self.size < promised
        if is_short and len(self) == 1:
            raise ValueError(
                f"{self.path.name} is cut short, and has lost its list of frames. Use another copy."
            )
        self._plane((0,) * self.axes.index("Y"))  # a missing codec is an error, not a short file
        present = np.concatenate([block.present.reshape(block.shape[0], -1) for block in self._blocks])
        count = int(np.flatnonzero(present.any(1))[-1]) + 1  # fewer than planned, if it was stopped early
        if self._is_lost(count - 1):
            count = max(1, bisect_left(range(count), True, key=self._is_lost))
        if is_short or count < len(self):
            self.shape = (count, *self.shape[1:])
            self._note_cut_short()
        if len(gaps := np.flatnonzero(~present[:count].all(1))):
            self.notes += (
                f"{self.path.name} lacks planes in {len(gaps)} frames, from frame {gaps[0]} on. Each "
                "repeats the one before. If the series spans several files, keep them together under their "
                "own names.",
            )

    def _is_lost(self, index: int) -> bool:
        try:
            self._plane((index, *(length - 1 for length in self.shape[1 : self.axes.index("Y")])))
        except ValueError:
            return True
        return False

    def _block_at(self, index: int) -> tuple[Block, int]:
        place = bisect_right(self._starts, index) - 1
        return self._blocks[place], index - self._starts[place]

    def _plane(self, place: tuple[int, ...]) -> np.ndarray:
        block, time = self._block_at(place[0])
        with self._opened.lock, reading(self.path, _KIND):
            self._file.filehandle.open()  # again, if it was closed to let other files be open
            return block.read((time, *place[1:]))


def holds_several_frames(path: Path) -> bool:
    """Whether a TIFF file is a stack or a part of one, and not a single picture. False if it is damaged."""
    try:
        with TiffStack(path) as stack:
            return len(stack) > 1
    except ValueError:
        return False


def _any_exists(files: list[Path]) -> bool:
    return any(file.exists() for file in files)


def _open(path: Path) -> tuple[TiffFile, list[Path]]:
    """The file, and any other that holds its OME-XML."""
    tiff = TiffFile(path)
    xml = tiff.ome_metadata or ""
    pointer = fromstring(xml).find("{*}BinaryOnly") if "BinaryOnly" in xml else None
    if pointer is None or not (master := path.with_name(Path(pointer.attrib["MetadataFile"]).name)).is_file():
        return tiff, []
    tiff.close()
    if has_extension(master, TIFF_EXTENSIONS):
        return TiffFile(master), [master]
    return TiffFile(path, omexml=master.read_text(encoding="utf-8")), [master]
