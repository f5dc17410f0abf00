"""What grows with a clip's length is kept in temporary files, which vanish with the objects that own them."""

import mmap
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Generic, TypeVar

import numpy as np

from napari_gops.progress import Progress

IN_MEMORY = 16 * 2**20  # bytes; so few are not worth a file
ALIGNMENT = 64  # bytes, at multiples of which the columns of a file begin
ELSEWHERE = (
    "Free some space, set the environment variable TMPDIR to a folder on a larger disk, or choose fewer "
    "frames."
)

Item = TypeVar("Item")


class Shelf(Generic[Item]):
    """A list that is appended to, and that holds its items in a file once they are large."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._starts: list[int] = []
        self.n_bytes = 0
        weakref.finalize(self, _discard, self._file)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> Item:
        self._file.seek(self._starts[index])
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))

    def append(self, item: Item) -> None:
        with _writing():
            self._file.seek(self.n_bytes)
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        self._starts.append(self.n_bytes)
        self.n_bytes = self._file.tell()


class Columns:
    """Named arrays that grow part by part."""

    def __init__(self) -> None:
        self._parts = Shelf[dict[str, np.ndarray]]()
        self._n_bytes: dict[str, int] = {}

    def append(self, **part: np.ndarray) -> None:
        """Every part must have the same names and types."""
        self._parts.append(part)
        for name, column in part.items():
            self._n_bytes[name] = self._n_bytes.get(name, 0) + column.nbytes

    def joined(self, progress: Progress) -> dict[str, np.ndarray]:
        """Large ones are read-only views of one file, which take memory only where they are read."""
        if sum(self._n_bytes.values()) < IN_MEMORY:
            parts = list(self._parts)
            return {name: np.concatenate([part[name] for part in parts]) for name in self._n_bytes}
        room = [-(-size // ALIGNMENT) * ALIGNMENT for size in self._n_bytes.values()]
        starts = dict(zip(self._n_bytes, np.cumsum([0, *room]).tolist(), strict=False))
        ends = starts.copy()
        with _writing(), tempfile.TemporaryFile() as file:
            for part in self._parts:
                progress.check()
                for name, column in part.items():
                    file.seek(ends[name])
                    ends[name] += file.write(column.tobytes())
            file.flush()
            whole = np.frombuffer(_Mapping(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        return {
            name: whole[starts[name] : ends[name]].view(column.dtype).reshape(-1, *column.shape[1:])
            for name, column in part.items()
        }


class _Mapping(mmap.mmap):
    """It has a handle of its own, which keeps the nameless file for as long as any array views it."""


def release(array: np.ndarray) -> None:
    """If it is one of some `Columns`, hand back the memory that reading them has taken."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, _Mapping) and hasattr(mmap, "MADV_DONTNEED"):  # Windows does so when it needs to
        owner.madvise(mmap.MADV_DONTNEED)


def check_room(n_bytes: float) -> None:
    """Refuse work whose temporary files would not fit."""
    if n_bytes > IN_MEMORY and n_bytes > (free := shutil.disk_usage(tempfile.gettempdir()).free):
        raise OSError(
            f"This run needs about {n_bytes / 1e9:.2f} GB for temporary files, and {tempfile.gettempdir()} "
            f"has {free / 1e9:.2f} GB. {ELSEWHERE}"
        )


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"A long run keeps its work in {tempfile.gettempdir()}, and cannot write there "
            f"({error.strerror}). {ELSEWHERE}"
        ) from error


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries once more to write
        file.close()
