"""A video as a lazy array, and the opening of any recording."""

import os
import threading
from collections.abc import Container, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

import av
import numpy as np

from napari_gops.io.clips.decoding import Numbered, decode_from
from napari_gops.io.clips.fingerprints import N_BLOCKS
from napari_gops.io.clips.folder import open_folder
from napari_gops.io.clips.hyperstack import PlaneChoice
from napari_gops.io.clips.limits import check_length
from napari_gops.io.clips.packet_index import PacketIndex, index_packets
from napari_gops.io.clips.painting import Painter, picture_faults
from napari_gops.io.clips.parts import Joined, JoinedStack, check_alike, check_paths
from napari_gops.io.clips.reel import Check, FrameCache, Reel, VideoFile
from napari_gops.io.clips.stacks import FileStack
from napari_gops.io.clips.tiff import TiffStack
from napari_gops.io.clips.watch import Watch
from napari_gops.io.extensions import TIFF_EXTENSIONS, has_extension
from napari_gops.motion.frames import Size

CACHE_BYTES = 256 * 2**20  # 85 frames of 1080p, which are kept as decoded

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""A recording's file or folder, or its parts in order."""
Indexes = Mapping[str, PacketIndex]
"""Those of video files, by the digest of each one's contents."""


def names_files(source: Any) -> TypeGuard[Paths]:
    """Whether it is for `open_video`, as opposed to an array or a list of frames."""
    items = source if isinstance(source, list | tuple) else [source]
    return any(isinstance(item, str | os.PathLike) for item in items)


def open_video(
    path: Paths,
    *,
    channel: int | str | None = None,
    plane: int | None = None,
    position: int | None = None,
) -> FileStack:
    """Open a video file, a folder of frames or a TIFF stack as a lazy array.

    Parameters
    ----------
    path : str or path, or a list of them
        The file or folder. Nothing is decoded in advance. Several, in order, are the parts of one
        recording, whose frames and times run on from each to the next.
    channel, plane, position : int, optional
        Which channel, z plane and stage position of a microscope's file is the clip, counted from 0.
        A channel may be given by its name. Without them, every channel and plane is kept.

    Returns
    -------
    array
        (F, H, W[, 3]), with any channel and z axes after the first. `axes` names them, `times` gives each
        frame's seconds, and `spacing` a pixel's width and height in `unit`, where the file says so.

    Examples
    --------
    >>> import numpy as np, tifffile, tempfile
    >>> path = tempfile.mkdtemp() + "/cells.tif"
    >>> tifffile.imwrite(path, np.zeros((5, 2, 8, 8), "u2"), imagej=True, metadata={"axes": "TCYX"})
    >>> gops.open_video(path, channel=1).shape
    (5, 8, 8)
    """
    return open_indexed(path, PlaneChoice(channel, plane, position), {})


def open_indexed(path: Paths, choice: PlaneChoice, known: Indexes) -> FileStack:
    """As `open_video`. A file whose index is `known` is not read through."""
    given = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not all(isinstance(each, str | os.PathLike) for each in given):
        raise ValueError("The parts of a recording must all be paths. Give only paths, or only frames.")
    paths = [Path(each).absolute() for each in given]
    check_paths(paths)
    parts = _open_parts(paths, choice.position, known)
    videos = [part for part in parts if isinstance(part, Video)]
    stack = parts[0] if len(parts) == 1 else JoinedVideo(videos) if videos else JoinedStack(parts)
    return stack.picked(choice)


def _open_parts(paths: list[Path], position: int | None, known: Indexes) -> list[FileStack]:
    parts: list[FileStack] = []
    taken: set[Path] = set()
    for path in paths:
        if path.resolve() in taken:  # any file of a TIFF series opens all of it
            continue
        # The parts share the bytes that a watch reads, or hundreds of them would take minutes to open.
        part = _open_part(path, position, max(1, N_BLOCKS // len(paths)), known)
        parts.append(part)
        if len(paths) > 1:
            part.close()
            check_alike(part, parts[0])
            check_length(sum(map(len, parts)))
            taken.update(file.resolve() for file in (part.parts if isinstance(part, TiffStack) else ()))
    return _open_parts(paths[:1], position, known) if len(parts) == 1 < len(paths) else parts


def _open_part(path: Path, position: int | None, n_blocks: int, known: Indexes) -> FileStack:
    if path.is_dir():
        return watched(open_folder(path, position))
    watch = Watch(path, n_blocks)  # first, since a long video may change while its frames are counted
    if has_extension(path, TIFF_EXTENSIONS):
        return watched(TiffStack(path, position), watch)
    return watched(Video(path, known.get(watch.contents)), watch)


def watched(stack: FileStack, watch: Watch | None = None) -> FileStack:
    """The stack, which from now on refuses to read if its files change."""
    watch = watch or Watch(stack.path)
    stack.keep_watch(watch)
    watch.check()
    return stack


class Video(FileStack):
    """Upright (F, H, W, 3) uint8 RGB frames, or (F, H, W) uint16 from grey video of more than 8 bits.

    Any frame can be read at any time and from any thread. A damaged frame repeats the one before it.
    """

    def __init__(self, path: Path, index: PacketIndex | None = None) -> None:
        index = index_packets(path) if index is None else replace(index, path=path)
        with closing(decode_from(index, 0)) as frames:
            first, frame = next(frames, (0, None))  # a recording can begin between key frames
        if frame is None or first >= index.n_frames:
            raise ValueError(f"No frame of {path.name} can be decoded. Check that it plays elsewhere.")
        painter = Painter.for_clip(frame)
        turned = painter.orientation.transposed
        width, height = (frame.height, frame.width) if turned else (frame.width, frame.height)
        count = index.n_frames - first
        if painter.is_deep_grey:
            super().__init__(path, (count, height, width), np.uint16)
        else:
            super().__init__(path, (count, height, width, 3), np.uint8)
        if index.times is not None:
            self.times = index.times[first:] - index.times[first]
            self.lead_in = float(index.times[first] - index.times[0])
        self.notes = tuple(
            f"{path.name} {fault}" for fault in (index.time_fault, *picture_faults(frame)) if fault
        )
        if index.pixel_aspect != 1:
            self.spacing = index.pixel_aspect ** (-1 if turned else 1), 1.0
        if index.cut_short:
            self._note_cut_short()
        capacity = max(2, CACHE_BYTES // sum(plane.buffer_size for plane in frame.planes))
        self._load(Reel([VideoFile(index, first)]), painter, capacity)

    @property
    def indexes(self) -> Indexes:
        return {} if self.watch is None else {self.watch.contents: self._reel.files[0].packets}

    def _load(self, reel: Reel, painter: Painter, capacity: int) -> None:
        self._reel = reel
        self._painter = painter
        self._cache = FrameCache(reel, capacity)
        self._lock = threading.Lock()

    @property
    def key_frames(self) -> list[int]:
        return self._reel.key_frames

    def damaged_frames(self, index: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(self._reel.lost))

    def colour(self, index: int, size: Size) -> np.ndarray:
        """One frame at this size."""
        with self._lock:
            return self._painter.paint(self._cache.get(index, self._check), size)

    def samples(
        self, indices: list[int], size: Size, expected: Container[int] = ()
    ) -> Generator[tuple[int, np.ndarray], None, None]:
        """Those frames, in order.

        Keeping slows decoding, so the frames between are kept only if all fit, or if they are `expected`.
        """
        if indices[-1] - indices[0] < self._cache.capacity:
            yield from ((index, self.colour(index, size)) for index in indices)
            return
        painter = self._painter.twin(grey=False)

        def keep_expected(number: int, frame: av.VideoFrame) -> None:
            if number in expected:
                with self._lock:
                    self._cache.keep(number, frame)

        with closing(FrameCache(self._reel, 1, keep_expected)) as cache:
            for index in indices:
                yield index, painter.paint(cache.get(index, self._check), size)

    def stream(
        self, start: int, stop: int, size: Size, grey: bool = False
    ) -> Generator[np.ndarray, None, None]:
        """Frames at this size, in order."""
        painter = self._painter.twin(grey)
        wanted = range(start, min(stop, len(self)))
        previous = None
        self._check(self._reel.path_of(start))
        with closing(self._decoded(wanted)) as frames:
            for number, frame in frames:
                if frame is previous:
                    self._note_damage(number)
                previous = frame
                if number in wanted:
                    yield painter.paint(frame, size)
                if number + 1 >= wanted.stop:
                    return

    def close(self) -> None:
        with self._lock:
            self._cache.close()

    def _decoded(self, numbers: range) -> Generator[Numbered, None, None]:
        """A clip that fits in the cache is decoded once, however often it is read.

        A longer one gets a decoder of its own, so that scrubbing does not disturb it.
        """
        with self._lock:
            is_kept = len(self) <= self._cache.capacity or self._cache.holds(numbers)
        if not is_kept:
            yield from self._reel.frames_from(numbers.start, self._check)
            return
        for number in numbers:
            with self._lock:
                frame = self._cache.get(number, self._check)
            yield number, frame

    def _note_damage(self, number: int) -> None:
        name = self._reel.path_of(number).name
        note = f"Some frames of {name} cannot be decoded, and repeat the one before."
        if note not in self.notes:
            self.notes += (note,)

    @property
    def _check(self) -> Check:
        """Not a method: a waiting decoder holds it, and would then keep the video and its file open."""
        return (lambda _: None) if self.watch is None else self.watch.check_file

    def _frame(self, index: int) -> np.ndarray:
        return self.colour(index, (self.shape[2], self.shape[1]))


class JoinedVideo(Joined, Video):
    """Video files in a row, which share one cache and one decoder."""

    def __init__(self, parts: Sequence[Video]) -> None:
        first = parts[0]
        for part in parts:
            if part._painter.orientation != first._painter.orientation:
                raise ValueError(
                    f"{part.path.name} is turned or mirrored otherwise than {first.path.name}. They are not "
                    "parts of one recording: open them one by one."
                )
        super().__init__(parts)
        reel = Reel([file for part in parts for file in part._reel.files])
        self._load(reel, first._painter.twin(grey=False), min(part._cache.capacity for part in parts))

    @property
    def indexes(self) -> Indexes:
        videos = (part for part in self._parts if isinstance(part, Video))
        return {digest: index for part in videos for digest, index in part.indexes.items()}
