"""Noticing that a recording has changed on disk since it was opened.

A look at a file's size and dates is cheap enough for every frame. Only when those differ are its bytes
compared, so a touch or a true copy passes. A file that is gone has not changed, and fails if it is read.
"""

import hashlib
import zlib
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from napari_gops.io.clips.fingerprints import N_BLOCKS, blocks_of_each, digest_of_blocks, fingerprint
from napari_gops.lazy import LazyStack

ROW_BYTES = 4096


class RecordingChanged(OSError):
    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(
            f"{path.name} has changed on disk since it was opened. If it is still being recorded or copied, "
            "wait until that ends. Then open it again, or put the original back."
        )


class _Stamp(NamedTuple):
    size: int
    inode: int
    written: int
    altered: int
    """On Unix no program can set this date back, as copying tools do the other."""


def _stamp_of(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return _Stamp(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


class _File:
    """One file as it was at first."""

    def __init__(self, path: Path, n_blocks: int) -> None:
        self._path = path
        self._n_blocks = n_blocks
        stamp = _stamp_of(path)
        self.digest = self._digest(stamp)
        self._verdict = (stamp, True)

    def is_as_last_seen(self) -> bool:
        stamp, was_same = self._verdict
        return was_same and _stamp_of(self._path) in (stamp, None)

    def is_same(self) -> bool:
        stamp = _stamp_of(self._path)
        if stamp != self._verdict[0]:
            digest = self._digest(stamp)
            if not digest:
                return True
            self._verdict = (stamp, digest == self.digest)
        return self._verdict[1]

    def _digest(self, stamp: _Stamp | None) -> bytes:
        """Empty if it cannot be read."""
        with suppress(OSError):
            return b"" if stamp is None else digest_of_blocks(self._path, stamp.size, self._n_blocks)
        return b""


class Watch:
    """A recording's file or folder as it was when it was opened."""

    later_fingerprints: tuple[str, ...] = ()
    """Those of the parts after the first, if the recording is split."""

    def __init__(self, path: Path, n_blocks: int = N_BLOCKS) -> None:
        self.path = path
        self._files = {} if path.is_dir() else {path: _File(path, n_blocks)}
        self.fingerprint = fingerprint(path)
        self._folder = path if path.is_dir() else path.parent
        self._folder_stamp: _Stamp | None = None
        self._has_grown: Callable[[], bool] | None = None
        self._checksums: dict[Hashable, int] = {}

    def including(self, files: Sequence[Path], has_grown: Callable[[], bool] | None = None) -> Self:
        """With these as its other files. `has_grown` is asked when files come or go in its folder."""
        others = [file for file in files if file != self.path]
        watch = copy(self)
        watch._files = {file: first for file, first in self._files.items() if file == self.path}
        watch._files |= zip(others, map(_File, others, blocks_of_each(len(others))), strict=True)
        watch._folder_stamp = None
        watch._has_grown = has_grown
        watch._checksums = {}
        return watch

    @property
    def contents(self) -> str:
        """A digest that covers every file, and more of each than the fingerprint does."""
        return hashlib.sha256(b"".join(file.digest for file in self._files.values())).hexdigest()

    def check(self) -> None:
        """Raise `RecordingChanged` if any of its files has changed, or it has more of them."""
        self._check_growth()
        if not all(file.is_same() for file in self._files.values()):
            raise RecordingChanged.at(self.path)

    def check_file(self, file: Path) -> None:
        """As `check`, but the other files are looked at only if this one was written to."""
        self._check_growth()
        first = self._files.get(file) or self._files.get(self.path)
        if first is not None and not first.is_as_last_seen():
            self.check()

    def picture(self, file: Path, place: Hashable, read: Callable[[], np.ndarray]) -> np.ndarray:
        """What `read` takes from this file. It must be what the place gave before, however small the edit."""
        try:
            picture = read()
        finally:  # a change is the true cause of a failure to read
            self.check_file(file)
        checksum = _checksum(picture)
        if self._checksums.setdefault(place, checksum) != checksum:
            raise RecordingChanged.at(self.path)
        return picture

    def _check_growth(self) -> None:
        if self._has_grown is None:
            return
        stamp = _stamp_of(self._folder)
        if stamp not in (self._folder_stamp, None):
            if self._has_grown():
                raise RecordingChanged.at(self.path)
            self._folder_stamp = stamp


class JoinedWatch(Watch):
    """The parts of one recording. Each has its own watch, so that the one which changed is named."""

    def __init__(self, parts: Sequence[Watch]) -> None:
        self.path = parts[0].path
        self.fingerprint = parts[0].fingerprint
        self.later_fingerprints = tuple(part.fingerprint for part in parts[1:])
        self._parts = {part.path: part for part in parts}
        self._checksums = {}

    @property
    def contents(self) -> str:
        return hashlib.sha256("".join(part.contents for part in self._parts.values()).encode()).hexdigest()

    def check(self) -> None:
        for part in self._parts.values():
            part.check()

    def check_file(self, file: Path) -> None:
        self._parts[file].check_file(file)


class WatchedArray(LazyStack):
    """Another reader's lazy array, which fails as ours do once its file has changed."""

    def __init__(self, data: Any, watch: Watch, is_exact: bool) -> None:
        """`is_exact` says that a place always gives the same values, which a video's seek may not."""
        super().__init__(tuple(data.shape), data.dtype)
        self.watch = watch
        self.files = [watch.path]
        self._data = data
        self._is_exact = is_exact

    def __getitem__(self, key: Any) -> np.ndarray:
        def read() -> np.ndarray:
            return np.asarray(self._data[key])

        is_plain = all(isinstance(part, int | np.integer | slice) for part in np.index_exp[key])
        if self._is_exact and is_plain:
            return self.watch.picture(self.watch.path, _place_of(key), read)
        try:
            return read()
        finally:
            self.watch.check_file(self.watch.path)

    def _frame(self, index: int) -> np.ndarray:
        return self[index]


def _checksum(picture: np.ndarray) -> int:
    """Of the sums along and across rows of its bytes, which take a fraction of the time of its own CRC."""
    data = np.ascontiguousarray(picture).reshape(-1).view(np.uint8)
    end = len(data) - len(data) % ROW_BYTES
    words = data[:end].reshape(-1, ROW_BYTES).view(np.uint64)
    return zlib.crc32(words.sum(0).tobytes() + words.sum(1).tobytes() + data[end:].tobytes())


def _place_of(key: Any) -> str:
    """One name for `[3]` and `[3, :, :]`."""
    parts = [part if isinstance(part, slice) else int(part) for part in np.index_exp[key]]
    while parts and parts[-1] == slice(None):
        parts.pop()
    return repr(parts)
